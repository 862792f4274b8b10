"""Write a table as the kind of file that its suffix names. A new format is a line of `FORMATS`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import polars as pl
import polars.selectors as cs

from rsframe.display.spreadsheet import require_sheet_size, sink_csv, sink_workbook
from rsframe.errors import OptionError, listing
from rsframe.io.atomic import PathLike, replacing, sink, sinking

type Frame = pl.DataFrame | pl.LazyFrame


@dataclass(frozen=True)
class FileFormat:
    """How to write a frame to a path, and any check of its rows and columns before the work."""

    write: Callable[[pl.LazyFrame, Path], None]
    require_size: Callable[[int, int], None] | None = None


def _streamed(write: Callable[[pl.LazyFrame, IO[bytes]], object]) -> FileFormat:
    def to_path(frame: pl.LazyFrame, path: Path) -> None:
        with sinking(path) as file:
            write(frame, file)

    return FileFormat(to_path)


def _sink_ndjson(frame: pl.LazyFrame, file: IO[bytes]) -> None:
    frame.with_columns(cs.binary().bin.encode("hex")).sink_ndjson(file, engine="streaming")


PARQUET = FileFormat(sink)
_EXCEL = FileFormat(lambda frame, path: sink_workbook({"Sheet1": frame}, path), require_sheet_size)

FORMATS = {
    ".parquet": PARQUET,
    ".csv": _streamed(sink_csv),
    ".tsv": _streamed(partial(sink_csv, separator="\t")),
    **dict.fromkeys([".ndjson", ".jsonl"], _streamed(_sink_ndjson)),
    **dict.fromkeys(
        [".arrow", ".feather"], _streamed(partial(pl.LazyFrame.sink_ipc, engine="streaming"))
    ),
    ".xlsx": _EXCEL,
}


def format_of(target: PathLike) -> FileFormat:
    """The format that a file's suffix names. Call this before long work, to refuse a bad name."""
    name = Path(target).name
    if (found := FORMATS.get(Path(name).suffix.lower())) is None:
        raise OptionError(f"Cannot tell how to write {name}. End it in one of {listing(FORMATS)}.")
    return found


def write_table(
    table: Frame | Mapping[str, Frame], target: PathLike, inputs: Iterable[PathLike] = ()
) -> None:
    """Write a frame whole or not at all, and never over one of `inputs`.

    Several named frames become the sheets of a workbook. Any other format takes the first.
    """
    form = format_of(target)
    tables = table if isinstance(table, Mapping) else {"Sheet1": table}
    sheets = {name: frame.lazy() for name, frame in tables.items()}
    if form.require_size:
        for frame in sheets.values():
            form.require_size(frame.select(pl.len()).collect().item(), len(frame.collect_schema()))
    with replacing(target, inputs) as temporary:
        if form is _EXCEL:
            sink_workbook(sheets, temporary)
        else:
            form.write(next(iter(sheets.values())), temporary)
