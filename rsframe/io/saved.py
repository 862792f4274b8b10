"""The file that holds a saved model or table: Parquet counts, with JSON in the footer.

The footer's ``rsframe`` entry is an object with these keys.

- ``format``: the version of this layout, 2. Version 1 differs only in its models.
- ``kind``: what was saved.
- ``header``: all that the object needs beside its counts.
- ``checksum``: SHA-256 of the whole file but these 64 digits. Polars writes Parquet with no
  check of its own, so without it a flipped bit would be read as a different count.
"""

import hashlib
import json
import mmap
from pathlib import Path
from typing import Any

import polars as pl

from rsframe.engine.faults import READ_FAILURES, cause
from rsframe.errors import ReadError, WriteError
from rsframe.io.atomic import PathLike, output_path, replacing, sink

FORMAT_VERSION = 2
_FOOTER_KEY = "rsframe"
_MAGIC = b"PAR1"
_BLANK_CHECKSUM = "0" * 64


def write_saved(
    path: PathLike, kind: str, counts: pl.DataFrame | pl.LazyFrame, header: dict[str, Any]
) -> None:
    """Save counts and a JSON header. Only an earlier saved file or an empty one is replaced."""
    target = output_path(path)
    with replacing(path) as temporary:
        if target.exists() and target.stat().st_size and not is_saved(target):
            raise WriteError(
                f"Cannot write {path}: it exists and is not a saved rsframe model or table. "
                "Choose another name, or remove the file first."
            )
        footer = {
            "checksum": _BLANK_CHECKSUM,
            "format": FORMAT_VERSION,
            "kind": kind,
            "header": header,
        }
        sink(counts.lazy(), temporary, {_FOOTER_KEY: json.dumps(footer)})
        # The checksum is known only now, and has the same length as the blank that it replaces.
        content = _checksum(temporary, _BLANK_CHECKSUM)
        with temporary.open("r+b") as file:
            file.seek(_checksum_offset(temporary, _BLANK_CHECKSUM))
            file.write(content.encode())


def read_saved(path: PathLike) -> tuple[str, pl.LazyFrame, dict[str, Any]]:
    """Check a saved file, and return its kind, its counts and its header."""
    file = Path(path).expanduser().absolute()
    try:
        with file.open("rb") as stream:
            start = stream.read(len(_MAGIC))
    except OSError as error:
        raise ReadError(f"Cannot read {path}: {cause(error)}.") from error
    foreign = ReadError(f"{path} is not a saved rsframe model or table.")
    damaged = ReadError(f"{path} is truncated or damaged. Copy or save it again.")
    if not _MAGIC.startswith(start):
        raise foreign
    try:
        entry = _footer_entry(file)
        if entry is None:
            raise foreign
        footer = json.loads(entry)
        if footer["format"] > FORMAT_VERSION:
            raise ReadError(
                f"{path} has format version {footer['format']}, and this rsframe reads version "
                f"{FORMAT_VERSION}. Upgrade rsframe."
            )
        if footer["checksum"] != _checksum(file, footer["checksum"]):
            raise damaged
        counts = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        return footer["kind"], counts, footer["header"]
    except (*READ_FAILURES, ValueError, KeyError, TypeError) as error:
        raise damaged from error


def _footer_entry(path: Path) -> str | None:
    with path.open("rb") as file:
        return pl.read_parquet_metadata(file).get(_FOOTER_KEY)


def is_saved(path: Path) -> bool:
    """Whether a file is a saved model or table."""
    try:
        return _footer_entry(path) is not None
    except READ_FAILURES:
        return False


def _checksum_offset(path: Path, checksum: str) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        marker = b'{"checksum": "'
        at = content.rfind(marker + checksum.encode())
    if at < 0:
        raise ValueError("The footer has no checksum.")
    return at + len(marker)


def _checksum(path: Path, written: str) -> str:
    """SHA-256 of every byte of the file but the checksum `written` in it."""
    start = _checksum_offset(path, written)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(min(start - file.tell(), 1 << 20)):
            digest.update(block)
        file.seek(start + len(_BLANK_CHECKSUM))
        digest.update(file.read())
    return digest.hexdigest()
