"""One data file: its columns, its scan, and its ranges of rows."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import polars as pl

from rsframe.columns import column
from rsframe.engine.faults import reading_file
from rsframe.engine.scans import Storage, parquet_notes, unclamped_schema
from rsframe.io.conventions import Conventions, arrow_conventions, conventions_of
from rsframe.io.footers import are_alike, check_parquet, group_sizes, ipc_schema, parquet_footer
from rsframe.io.listing import Format, Listed
from rsframe.io.partitions import Partition, partition_of, table_root
from rsframe.io.text import TextFile, TextOptions, Typing, as_cells, open_files
from rsframe.urls import is_url, shown

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

type Schema = dict[str, pl.DataType]


@dataclass(frozen=True)
class Part:
    """A file, or a range of its rows."""

    path: str = field(repr=False)
    format: Format
    root: str
    """The folder that holds the table, above any partition folders."""
    origin: str
    """The folder that the user's path or glob starts from: `root`, or a partition in it."""
    partition: Partition
    schema: Schema = field(default_factory=dict)
    """The file's columns. For a text file the dtypes stay Null until a job says what it needs."""
    stored: Schema = field(default_factory=dict)
    """The columns as they are stored, before `conventions` apply."""
    conventions: Conventions = field(default_factory=Conventions)
    rows: range | None = None
    held: pl.LazyFrame | None = field(default=None, compare=False)
    """The rows of a JSON array, which Polars cannot scan."""
    text: TextFile | None = field(default=None, compare=False)
    typing: Typing | None = field(default=None, compare=False)
    """How `text` is read, kept because finding that out takes a pass."""
    tidied: tuple[str, ...] = ()
    """The columns whose text is tidied, because it must match that of text files beside it."""
    empty_rows: int = 0
    """The rows of a text file that hold only separators, which are left out."""

    @property
    def columns(self) -> list[str]:
        return list({**self.schema, **self.partition})


def open_parts(files: Sequence[Listed], text: TextOptions, storage: Storage) -> list[Part]:
    """Read the columns of each file. A Parquet file like the one before it needs only a glance."""
    parts: list[Part] = []
    previous = None
    texts = iter(open_files([file.path for file in files if file.format == "text"], text))
    for file in files:
        path, root = file.path, table_root(file.root)
        part = Part(path, file.format, root, file.root, partition_of(shown(path)[len(root) :]))
        footer = _footer(part)
        if file.format == "text":
            opened = next(texts)
            schema: Schema = dict.fromkeys(opened.header.names.values(), pl.Null())
            part = replace(part, schema=schema, text=opened)
        elif footer and previous and are_alike(footer, previous):
            last = parts[-1]
            part = replace(
                part, schema=last.schema, stored=last.stored, conventions=last.conventions
            )
        else:
            with reading_file(path):
                if footer:
                    check_parquet(path, footer)
                part = _with_columns(part, storage)
        parts.append(part)
        previous = footer
    return parts


def _with_columns(part: Part, storage: Storage) -> Part:
    path, is_local = part.path, not is_url(part.path)
    if part.format == "json" and is_local and _is_json_array(path):
        with reading_file(f"{path} as a JSON array of records"):
            part = replace(part, held=pl.read_json(path, infer_schema_length=None).lazy())
    arrow = ipc_schema(path) if part.format == "ipc" and is_local else None
    frame = scan_parts([part], storage)
    stored, notes = dict(frame.collect_schema()), {}
    if part.format == "parquet":
        notes = parquet_notes(path, storage)
        stored = unclamped_schema(path, stored, notes, storage)
    conventions = (
        arrow_conventions(frame, arrow) if arrow else conventions_of(frame, notes.get("pandas"))
    )
    return replace(part, schema=conventions.schema(stored), stored=stored, conventions=conventions)


def scan_parts(parts: Sequence[Part], storage: Storage, hive: Schema | None = None) -> pl.LazyFrame:
    """One scan of files that are stored alike. `hive` has the keys to read from their folders."""
    first, paths = parts[0], [part.path for part in parts]
    options: dict[str, Any] = {"storage_options": storage}
    if first.typing is not None:
        frame = first.typing.scan([part.text for part in parts if part.text])
    elif first.held is not None:
        frame = first.held
    elif first.format == "json":
        # This scan always reads its paths as patterns. Every line has a say in the schema, because
        # a key that first appears late would otherwise be dropped.
        paths = [path if is_url(path) else glob.escape(path) for path in paths]
        frame = pl.scan_ndjson(
            paths, schema=first.stored or None, infer_schema_length=None, **options
        )
    else:
        options |= {"glob": False, "hive_partitioning": bool(hive), "hive_schema": hive}
        if first.format == "ipc":
            frame = pl.scan_ipc(paths, **options)
        else:
            frame = pl.scan_parquet(paths, schema=first.stored or None, **options)
    frame = first.conventions.applied(frame)
    if first.tidied:
        frame = frame.with_columns(as_cells(column(name).cast(pl.String)) for name in first.tidied)
    return frame if first.rows is None else frame.slice(first.rows.start, len(first.rows))


def split_part(part: Part, count: int) -> list[Part]:
    """Up to `count` ranges of whole row groups, of about equal size, for a local Parquet file."""
    sizes = row_groups(part) if count > 1 else None
    if not sizes:
        return [part]
    starts = [0, *accumulate(sizes)]
    edges = sorted({starts[len(sizes) * piece // count] for piece in range(count + 1)})
    if len(edges) < 3:
        return [part]
    return [replace(part, rows=range(start, stop)) for start, stop in pairwise(edges)]


def row_groups(part: Part) -> list[int] | None:
    """The rows in each row group, if the part is a whole local Parquet file."""
    footer = _footer(part) if part.rows is None else None
    return group_sizes(footer) if footer else None


def _footer(part: Part) -> FileMetaData | None:
    return parquet_footer(part.path) if part.format == "parquet" and not is_url(part.path) else None


def _is_json_array(path: str) -> bool:
    import pyarrow as pa

    with pa.input_stream(path) as file:
        return file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
