"""From paths, globs, folders and URLs to the data files that they mean."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from rsframe.engine.faults import reading_file
from rsframe.engine.scans import Storage, remote_paths
from rsframe.errors import ReadError, listing
from rsframe.io.logged import refuse_logged
from rsframe.io.text import EXCEL_SUFFIXES, TEXT_SUFFIXES
from rsframe.urls import is_url, shown

type Format = Literal["parquet", "ipc", "json", "text"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((*TEXT_SUFFIXES, *EXCEL_SUFFIXES), "text"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), "ipc"),
    **dict.fromkeys((".ndjson", ".jsonl", ".json"), "json"),
}
_COMPRESSION = re.compile(r"\.(gz|zst)$")
_MAGIC: dict[bytes, Format] = {b"PAR1": "parquet", b"ARRO": "ipc"}
# What lies beside data without being data. Any other unknown file in a folder is an error,
# because skipping it could silently lose rows.
_NOTES = re.compile(
    r"(^(readme|license|notice)(\.txt)?|^(thumbs\.db|desktop\.ini|manifest)"
    r"|_\$folder\$|\.(md|rst|ya?ml|toml|log|crc|tmp|html|pdf|png|py|ipynb|sql|rough|metadata"
    r"|manifest|names|_copying_))$",
    re.IGNORECASE,
)
_DATA_OR_NOTES = (".txt", ".json")
_WILDCARD = re.compile(r"[*?\[]")
_FILE_URL = re.compile(r"file:(//localhost(?=/)|//|(?=/))", re.IGNORECASE)


@dataclass(frozen=True)
class Listed:
    """A data file, and the folder that the user's path or glob starts from."""

    path: str
    root: str
    format: Format


def is_hidden(name: str) -> bool:
    """Spark's rule for names that are not data, and Excel's lock files."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def named_format(name: str) -> Format | None:
    """The format that a name's suffix stands for."""
    return _FORMATS.get(os.path.splitext(_COMPRESSION.sub("", name.lower()))[1])  # noqa: PTH122


def data_stem(name: str) -> str:
    """A file's name without the suffixes that tell its format."""
    bare = _COMPRESSION.sub("", name)
    return bare.removesuffix(Path(bare).suffix) if named_format(name) else name


def plain_location(location: str | os.PathLike[str]) -> str:
    """A path, glob or URL as text, with a ``file:`` URL turned into its path."""
    spelled = os.fspath(location)
    if not spelled:
        raise ReadError("The path is empty. Give a file, a folder or a glob.")
    if scheme := _FILE_URL.match(spelled):
        from urllib.request import url2pathname

        return url2pathname(spelled[scheme.end() :])
    return spelled


def folder_at(location: str) -> str | None:
    """The folder that a location names, or None if it is a glob or a file."""
    if is_url(location):
        return None if _WILDCARD.search(location) or _is_object(location) else location.rstrip("/")
    return str(path) if (path := _absolute(location)).is_dir() else None


def list_files(locations: Sequence[str], storage: Storage) -> list[Listed]:
    """The files at each location in the order of their paths. One reached twice is listed once."""
    found = [(location, *_search(location, storage)) for location in locations]
    refuse_logged((path for _, _, paths in found for path in paths), storage)
    files: dict[object, Listed] = {}
    resolved = cache(Path.resolve)
    for location, root, paths in found:
        if not paths:
            raise ReadError(
                f"No data files found at {shown(location)}. rsframe reads Parquet, Arrow IPC, "
                "JSON, CSV, ARFF and Excel files, and skips names that start with '_' or '.'."
            )
        here = [Listed(path, root, _format(path)) for path in paths]
        examples = {file.format: file.path for file in here}
        if len(examples) > 1 and folder_at(location):
            raise ReadError(
                f"{root} mixes file formats, as in {listing(examples.values())}, which may be "
                "copies of the same rows. Pick the files with a glob or a list."
            )
        for file in here:
            # Of a link such as `latest` and the partition that it leads to, the second has the key.
            first = files.setdefault(identity := _identity(file.path, resolved), file)
            if file.path.count("=") > first.path.count("="):
                files[identity] = file
    return list(files.values())


def _identity(path: str, resolved: Callable[[Path], Path]) -> object:
    """Equal for two ways to one file. Linked into two partitions, a file is two sets of rows."""
    if is_url(path):
        return path
    status = (file := Path(path)).stat()
    inode = (status.st_dev, status.st_ino) if status.st_ino else file.resolve()
    return inode, *(folder for folder in resolved(file.parent).parts if "=" in folder)


def _search(location: str, storage: Storage) -> tuple[str, list[str]]:
    """The folder that a location starts from, and the data files that it reaches."""
    with reading_file(location):
        return _remote(location, storage) if is_url(location) else _local(location)


def _absolute(location: str) -> Path:
    return Path(os.path.normpath(Path(location).expanduser().absolute()))


def _local(location: str) -> tuple[str, list[str]]:
    path = _absolute(location)
    if path.is_dir():
        return str(path), _data_among(_walk(path))
    if path.exists() or not _WILDCARD.search(location):
        return str(path.parent), [str(path)]
    # Only what the user typed is a pattern: the working folder may have brackets in its name.
    root, pattern = _split_glob(Path(location).expanduser().as_posix())
    base, asks_for_hidden = _absolute(root), any(map(is_hidden, pattern.split("/")))
    found: set[Path] = set()
    for match in glob.iglob(pattern, root_dir=base, recursive=True):  # noqa: PTH207
        if asks_for_hidden or not any(map(is_hidden, Path(match).parts)):
            found.update(_walk(base / match) if (base / match).is_dir() else [base / match])
    return str(base), _data_among(found)


def _walk(folder: Path) -> Iterator[Path]:
    for entry in list(os.scandir(folder)):
        if not is_hidden(entry.name):
            yield from _walk(Path(entry)) if entry.is_dir() else [Path(entry)]


def _data_among(found: Iterable[Path]) -> list[str]:
    """The files that hold rows, in order. A .txt or .json file beside another format is a note."""
    formats = {file: named_format(file.name) for file in found if not _NOTES.search(file.name)}
    # Spark and Hive write an empty file for a task that had no rows.
    files = [f for f, named in formats.items() if named not in (None, "json") or f.stat().st_size]
    sure = {formats[file] for file in files if file.suffix not in _DATA_OR_NOTES}
    return sorted(str(file) for file in files if not sure or formats[file] in sure)


def _format(path: str) -> Format:
    if is_url(path):
        return named_format(shown(path)) or "parquet"
    with reading_file(path):
        if not stat.S_ISREG((file := Path(path)).stat().st_mode):
            raise ReadError(f"Cannot read {path}: it is not a regular file. Save it to one first.")
        if (found := named_format(path)) is None:
            with file.open("rb") as content:
                found = _MAGIC.get(content.read(4))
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


def _is_object(url: str) -> bool:
    """Whether a URL names one file. A folder that is named like a file must end in a slash."""
    is_named = named_format(url) and not url.endswith("/") and not _WILDCARD.search(url)
    return url.startswith("http") or bool(is_named)


def _remote(url: str, storage: Storage) -> tuple[str, list[str]]:
    address = shown(url)
    named = named_format(address)
    if named == "text":
        raise ReadError(f"Cannot read {address}: text and Excel files must be local. Download it.")
    if _is_object(url):
        return address.rpartition("/")[0], [url]
    if named not in (None, "parquet"):
        raise ReadError(f"Cannot list {address}: remote folders and globs must hold Parquet files.")
    pattern = url if _WILDCARD.search(url) else f"{url.rstrip('/')}/**/*"
    root = _split_glob(pattern)[0]
    return shown(root).rstrip("/"), [
        path
        for path in remote_paths(pattern, storage)
        if not any(map(is_hidden, path.removeprefix(root).split("/")))
        and not _NOTES.search(path.rpartition("/")[2])
        and named_format(path) in (None, "parquet")
    ]
