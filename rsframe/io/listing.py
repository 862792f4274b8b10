"""From a path, glob, folder or URL to the data files that it means."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import polars as pl

from rsframe.engine.faults import reading_file
from rsframe.errors import ReadError, listing
from rsframe.io.text import EXCEL_SUFFIXES, TEXT_SUFFIXES

Format = Literal["parquet", "ipc", "ndjson", "text"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((*TEXT_SUFFIXES, *EXCEL_SUFFIXES), "text"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), "ipc"),
    **dict.fromkeys((".ndjson", ".jsonl", ".json"), "ndjson"),
}
_COMPRESSION = re.compile(r"\.(gz|zst)$")
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARRO": "ipc"}
# What lies beside data without being data. Any other unknown file in a folder is an error,
# because skipping it could silently lose rows.
_NOTES = re.compile(
    r"(^(readme|license|notice)(\.txt)?|\.(md|rst|ya?ml|toml|log|crc|tmp|html|pdf|png|py"
    r"|ipynb|sql|rough|_copying_))$",
    re.IGNORECASE,
)
_DATA_OR_NOTES = (".txt", ".json")
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Listed:
    """A data file, and the folder that the user's path or glob starts from."""

    path: str
    root: str
    format: Format


def is_url(path: str) -> bool:
    """Whether a path is remote."""
    return "://" in path


def without_query(path: str) -> str:
    """A path without the query of a signed URL, which is no part of its name, and a secret."""
    return path.partition("?")[0] if path.startswith(("http://", "https://")) else path


def is_hidden(name: str) -> bool:
    """Spark's rule for names that are not data, and Excel's lock files."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def list_files(location: str, storage_options: dict[str, Any] | None) -> list[Listed]:
    """The files at a location, in the order of their paths. Finding none is an error."""
    if location.startswith("file://"):
        location = unquote(location.removeprefix("file://"))
    if not location:
        raise ReadError("The path is empty. Give a file, a folder or a glob.")
    with reading_file(location):
        files = _remote(location, storage_options) if is_url(location) else _local(location)
    if not files:
        raise ReadError(
            f"No data files found at {location}. rsframe reads Parquet, Arrow IPC, NDJSON, CSV "
            "and Excel files, and skips names that start with '_' or '.'."
        )
    return files


def data_stem(name: str) -> str:
    """A file's name without the suffixes that tell its format."""
    bare = _COMPRESSION.sub("", name)
    return bare.removesuffix(Path(bare).suffix) if named_format(name) else name


def _local(location: str) -> list[Listed]:
    path = Path(os.path.normpath(Path(location).expanduser().absolute()))
    if path.is_dir():
        return _folder(path)
    if path.exists() or not _WILDCARD.search(location):
        return [Listed(str(path), str(path.parent), _format(path))]
    # Only what the user typed is a pattern: the working folder may have brackets in its name.
    root, pattern = _split_glob(Path(location).expanduser().as_posix())
    base = Path(os.path.normpath(Path(root).absolute()))
    asks_for_hidden = any(map(is_hidden, pattern.split("/")))
    found: set[Path] = set()
    for match in glob.iglob(pattern, root_dir=base, recursive=True):  # noqa: PTH207
        if asks_for_hidden or not any(map(is_hidden, Path(match).parts)):
            found.update(_walk(base / match) if (base / match).is_dir() else [base / match])
    return [Listed(str(file), str(base), _format(file)) for file in _data_among(found)]


def _folder(folder: Path) -> list[Listed]:
    files = [Listed(str(file), str(folder), _format(file)) for file in _data_among(_walk(folder))]
    examples = {file.format: file.path for file in files}
    if len(examples) > 1:
        raise ReadError(
            f"{folder} mixes file formats, as in {listing(examples.values())}, which may be "
            "copies of the same rows. Pick the files with a glob or a list."
        )
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for entry in list(os.scandir(folder)):
        if entry.name in ("_delta_log", ".hoodie"):
            raise ReadError(
                f"{folder} is a table with a transaction log, whose files include deleted rows. "
                "Open it with its own reader, such as pl.scan_delta, and pass the LazyFrame."
            )
        if not is_hidden(entry.name):
            yield from _walk(Path(entry)) if entry.is_dir() else [Path(entry)]


def _data_among(found: Iterable[Path]) -> list[Path]:
    """The files that hold rows, in order. A .txt or .json file beside another format is a note."""
    files = [file for file in sorted(found, key=str) if not _NOTES.search(file.name)]
    sure = {named_format(file.name) for file in files if file.suffix not in _DATA_OR_NOTES}
    return [
        file
        for file in files
        if (not sure or named_format(file.name) in sure)
        # Spark writes an empty file of JSON lines for a task that had no rows.
        and (named_format(file.name) != "ndjson" or file.stat().st_size)
    ]


def named_format(name: str) -> Format | None:
    """The format that a name's suffix stands for."""
    return _FORMATS.get(Path(_COMPRESSION.sub("", name.lower())).suffix)


def _format(path: Path) -> Format:
    with reading_file(str(path)):
        if path.exists() and not path.is_file():
            raise ReadError(f"Cannot read {path}: it is not a regular file. Save it to one first.")
        with path.open("rb") as file:
            found = named_format(path.name) or _MAGIC.get(file.read(4))
    if found == "text" and _COMPRESSION.search(path.name.lower()):
        raise ReadError(f"Cannot read {path}: it is compressed text. Decompress it first.")
    if found is None:
        raise ReadError(
            f"Cannot tell the format of {path}. Give it one of the suffixes "
            f"{listing(sorted(_FORMATS), most=30)}, or leave it out with a glob."
        )
    return found


def _split_glob(pattern: str) -> tuple[str, str]:
    """The folder before the first wildcard, and the rest."""
    wildcard = _WILDCARD.search(pattern)
    cut = pattern.rfind("/", 0, wildcard.start() if wildcard else None) + 1
    return pattern[:cut], pattern[cut:]


def _remote(url: str, storage_options: dict[str, Any] | None) -> list[Listed]:
    address = without_query(url)
    named = named_format(address)
    if named and (url.startswith("http") or not _WILDCARD.search(url)):
        if named == "text":
            raise ReadError(f"Cannot read {url}: CSV and Excel files must be local. Download it.")
        # A folder may be named like a file, as Spark's often are, and then ends in a slash.
        if not url.endswith("/"):
            return [Listed(url, address.rpartition("/")[0], named)]
    if named not in (None, "parquet"):
        raise ReadError(f"Cannot list {url}: remote folders and globs must hold Parquet files.")
    pattern = url if _WILDCARD.search(url) else f"{url.rstrip('/')}/**/*.parquet"
    root = _split_glob(pattern)[0]
    # Polars lists a store only as part of a scan. With no columns, it reads just the footers.
    paths = pl.scan_parquet(
        pattern,
        schema={},
        extra_columns="ignore",
        hive_partitioning=False,
        hidden_file_prefix=("_", "."),
        include_file_paths="path",
        storage_options=storage_options,
    )
    return [
        Listed(path, root.rstrip("/"), "parquet")
        for path in paths.unique().collect().to_series().sort()
        if not any(map(is_hidden, path.removeprefix(root).split("/")))
    ]
