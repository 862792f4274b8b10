"""Data files, and the plan that reads several of them as one table."""

import glob
import os
import pickle
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, cast

import polars as pl
import polars.selectors as cs

from rsframe.columns import column
from rsframe.dtypes import common_dtype, converted, nan_as_null
from rsframe.engine.faults import reading_file
from rsframe.errors import ColumnError
from rsframe.io.listing import Format, Listed, is_url, without_query
from rsframe.io.partitions import Partition, parsed, partition_of, table_root
from rsframe.io.text import TextOptions, scan_text, text_columns

Schema = dict[str, pl.DataType]
Storage = dict[str, Any] | None


@dataclass(frozen=True)
class Part:
    """A file, or a range of its rows."""

    path: str
    format: Format
    root: str
    """The folder that holds the table, above any partition folders."""
    origin: str
    """The folder that the user's path or glob starts from: `root`, or a partition in it."""
    partition: Partition
    schema: Schema
    """The stored columns. For a text file the dtypes stay Null until a job says what it needs."""
    rows: range | None = None
    text: pl.LazyFrame | None = field(default=None, compare=False)
    """The scan of a text file, kept because planning one takes a pass over the file."""

    @property
    def columns(self) -> list[str]:
        return list({**self.schema, **self.partition})

    def __getstate__(self) -> dict[str, Any]:
        try:
            pickle.dumps(self.text)
        except pl.exceptions.ComputeError:
            # The scan reads a scratch copy that only this process has open, so its rows travel.
            return vars(self) | {"text": cast(pl.LazyFrame, self.text).collect().lazy()}
        return vars(self)


def open_part(file: Listed, text: TextOptions, storage: Storage) -> Part:
    """Read a file's columns."""
    root = table_root(file.root)
    partition = partition_of(without_query(file.path)[len(root) :])
    part = Part(file.path, file.format, root, file.root, partition, {})
    with reading_file(file.path):
        if file.format == "text":
            return replace(part, schema=dict.fromkeys(text_columns(file.path, text), pl.Null()))
        return replace(part, schema=dict(scan_stored([part], storage).collect_schema()))


def respelled(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Give headers that differ only in letter case one spelling, unless one file has both."""
    spellings: dict[str, str] = {}
    twins = set()
    for part in parts:
        if part.format == "text":
            folded = Counter(name.casefold() for name in part.schema)
            twins |= {name for name, count in folded.items() if count > 1}
            spellings = {name.casefold(): name for name in part.schema} | spellings

    def spelled(name: str) -> str:
        return name if name.casefold() in twins else spellings[name.casefold()]

    return tuple(
        replace(part, schema={spelled(name): dtype for name, dtype in part.schema.items()})
        if part.format == "text"
        else part
        for part in parts
    )


def with_text_scans(
    parts: Sequence[Part], options: TextOptions, expect: Mapping[str, pl.DataType | None] | None
) -> tuple[Part, ...]:
    """The parts, with dtypes for the text files among them that are chosen over all of those."""
    paths = [part.path for part in parts if part.format == "text"]
    scans = iter(scan_text(paths, options, expect) if paths else ())

    def scanned(part: Part) -> Part:
        frame = next(scans)
        names = zip(frame.collect_schema(), part.schema, strict=True)
        return replace(part, text=frame.rename({old: new for old, new in names if old != new}))

    return tuple(scanned(part) if part.format == "text" else part for part in parts)


def scan_stored(
    parts: Sequence[Part], storage: Storage, hive: Schema | None = None
) -> pl.LazyFrame:
    """One scan of files that have the same format and schema, and are not text."""
    first, paths = parts[0], [part.path for part in parts]
    if first.format == "ndjson":
        return _scan_ndjson(parts, storage)
    scan = pl.scan_parquet if first.format == "parquet" else pl.scan_ipc
    frame = scan(
        paths, glob=False, hive_partitioning=bool(hive), hive_schema=hive, storage_options=storage
    )
    return frame if first.rows is None else frame.slice(first.rows.start, len(first.rows))


def _scan_ndjson(parts: Sequence[Part], storage: Storage) -> pl.LazyFrame:
    # This scan always reads its paths as patterns. Every line has a say in the schema, because
    # a key that first appears late would otherwise be dropped.
    paths = [part.path if is_url(part.path) else glob.escape(part.path) for part in parts]
    return pl.scan_ndjson(
        paths, schema=parts[0].schema or None, infer_schema_length=None, storage_options=storage
    )


@dataclass(frozen=True)
class Run:
    """Neighbouring files that one scan reads."""

    parts: list[Part]
    frame: pl.LazyFrame
    schema: Schema

    def conformed(self, schema: Schema) -> pl.LazyFrame:
        """The rows with exactly `schema`: columns that these files lack are null."""
        if list(self.schema.items()) == list(schema.items()):
            return self.frame
        present = self.frame.with_columns(
            (
                converted(cs.by_name(name).as_expr(), self.schema[name], dtype)
                if name in self.schema
                else pl.lit(None, dtype)
            ).alias(name)
            for name, dtype in schema.items()
            if self.schema.get(name) != dtype
        )
        return present.select(cs.by_name(schema))


def plan_runs(parts: Sequence[Part], keys: Schema, storage: Storage) -> list[Run]:
    """Scan parts in order, in as few scans as their schemas allow, with their partition columns.

    `keys` has the dtype of each partition column.
    """

    def likeness(part: Part) -> tuple[object, ...]:
        alone = part.format == "text" or part.rows is not None
        folders = list(part.partition) if _polars_reads_keys(part, keys) else part.partition
        return part.format, list(part.schema.items()), folders, alone and object()

    runs = []
    for _, group in groupby(parts, likeness):
        alike = list(group)
        first = alike[0]
        # A key that the file also stores is read from the file, where its dtype is exact.
        added = {key: keys[key] for key in first.partition if key not in first.schema}
        with reading_file(first.path):
            if _polars_reads_keys(first, keys):
                frame = scan_stored(alike, storage, added)
            else:
                frame = scan_stored(alike, storage) if first.text is None else first.text
                for key, dtype in added.items():
                    value = parsed(pl.lit(first.partition[key], pl.String), dtype)
                    frame = frame.with_columns(value.alias(key))
            runs.append(Run(alike, frame, dict(frame.collect_schema())))
    return runs


def _polars_reads_keys(part: Part, keys: Schema) -> bool:
    """Whether Polars' own partition reading, which lets a filter skip files, would be right.

    It takes every ``key=value`` in a path, even above the table or over a stored column, and
    does not read an empty value as null.
    """
    return (
        part.format in ("parquet", "ipc")
        and 0 < len(part.partition) == part.path.count("=")
        and f"={os.sep}" not in part.path
        and all(
            key not in part.schema
            and f"{key}=" in part.path
            and keys[key] in (pl.String, pl.Int64, pl.Date, pl.Boolean)
            for key in part.partition
        )
    )


def common_schema(runs: Sequence[Run], columns: Sequence[str], needed: Mapping[str, Any]) -> Schema:
    """One dtype for each column. Where files differ in kind it is text, or an error if needed."""
    schema = {}
    for name in columns:
        holders = [run for run in runs if name in run.schema]
        dtype = common_dtype([run.schema[name] for run in holders])
        if dtype is None and name in needed:
            holders = [run for run in holders if _has_values(run, name)]
            dtype = common_dtype([run.schema[name] for run in holders])
            if dtype is None:
                raise _conflict(name, holders)
        schema[name] = pl.String() if dtype is None else dtype
    return schema


def _has_values(run: Run, name: str) -> bool:
    with reading_file(run.parts[0].path):
        values = nan_as_null(column(name), run.schema[name])
        return not run.frame.select(values).drop_nulls().head(1).collect().is_empty()


def _conflict(name: str, runs: Sequence[Run]) -> ColumnError:
    first = runs[0]
    clashing = (run for run in runs if common_dtype([first.schema[name], run.schema[name]]) is None)
    other = next(clashing, runs[-1])
    return ColumnError(
        f"Column {name!r} is {other.schema[name]} in {other.parts[0].path}, but "
        f"{first.schema[name]} in {first.parts[0].path}. Write both with the same dtype."
    )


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
    if part.format != "parquet" or part.rows is not None or is_url(part.path):
        return None
    import pyarrow.parquet as pq

    with reading_file(part.path), Path(part.path).open("rb") as file:
        try:
            footer = pq.read_metadata(file)
        except (ValueError, NotImplementedError):  # a type that only Polars reads, such as Int128
            return None
    return [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
