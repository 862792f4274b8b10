"""Data files, and the plan that reads several of them as one table."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.errors import ColumnError
from rsframe.io.dtypes import common_dtype, converted
from rsframe.io.faults import reading_file
from rsframe.io.listing import Format, Listed, is_url
from rsframe.io.partitions import Partition, parsed, partition_of, table_root
from rsframe.io.text import TextOptions, text_columns

Schema = dict[str, pl.DataType]
Storage = dict[str, Any] | None


@dataclass(frozen=True)
class Part:
    """A file, or a range of its rows."""

    path: str
    format: Format
    root: str
    """The folder that holds the table, above any partition folders."""
    partition: Partition
    schema: Schema
    """The stored columns. For a text file the dtypes stay Null until a job says what it needs."""
    rows: range | None = None

    @property
    def columns(self) -> list[str]:
        return list({**self.schema, **self.partition})


def open_part(file: Listed, text: TextOptions, storage: Storage) -> Part:
    """Read a file's columns."""
    root = table_root(file.root)
    partition = partition_of(file.path[len(root) :].partition("?" if is_url(root) else "\0")[0])
    part = Part(file.path, file.format, root, partition, {})
    with reading_file(file.path):
        if file.format == "text":
            return replace(part, schema=dict.fromkeys(text_columns(file.path, text), pl.Null()))
        return replace(part, schema=dict(scan_stored([part], storage).collect_schema()))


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


def plan_runs(
    parts: Sequence[Part], texts: Mapping[str, pl.LazyFrame], keys: Schema, storage: Storage
) -> list[Run]:
    """Scan parts in order, in as few scans as their schemas allow, with their partition columns.

    `texts` has the scan of each text file, and `keys` the dtype of each partition column.
    """

    def likeness(part: Part) -> tuple[object, ...]:
        alone = part.format == "text" or part.rows is not None
        folders = list(part.partition) if _polars_reads_keys(part, keys) else part.partition
        return part.format, list(part.schema.items()), folders, alone and part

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
                if first.format == "text":
                    frame = pl.concat(texts[part.path] for part in alike)
                else:
                    frame = scan_stored(alike, storage)
                for key, dtype in added.items():
                    value = parsed(pl.lit(first.partition[key], pl.String), dtype)
                    frame = frame.with_columns(value.alias(key))
            runs.append(Run(alike, frame, dict(frame.collect_schema())))
    return runs


def _polars_reads_keys(part: Part, keys: Schema) -> bool:
    """Whether Polars' own partition reading, which lets a filter skip files, would be right.

    It takes every ``key=value`` in a path, even above the table or over a stored column.
    """
    return (
        part.format in ("parquet", "ipc")
        and 0 < len(part.partition) == part.path.count("=")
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
        return not run.frame.select(cs.by_name(name)).drop_nulls().head(1).collect().is_empty()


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
    if count < 2 or part.format != "parquet" or part.rows is not None or is_url(part.path):
        return [part]
    import pyarrow.parquet as pq

    with reading_file(part.path):
        footer = pq.read_metadata(part.path)
    sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    starts = [0, *accumulate(sizes)]
    edges = sorted({starts[len(sizes) * piece // count] for piece in range(count + 1)})
    return [replace(part, rows=range(start, stop)) for start, stop in pairwise(edges)] or [part]
