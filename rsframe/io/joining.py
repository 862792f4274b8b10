"""Several files as one table, though their columns and dtypes may differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import polars as pl
import polars.selectors as cs

from rsframe.columns import column
from rsframe.dtypes import common_dtype, converted, is_text, nan_as_null
from rsframe.engine.faults import reading_file
from rsframe.engine.scans import Storage
from rsframe.errors import ColumnError
from rsframe.io.partitions import parsed, polars_reads
from rsframe.io.parts import Part, Schema, scan_parts
from rsframe.io.text import TextOptions, scan_files
from rsframe.urls import shown

type Needs = Mapping[str, pl.DataType | None]
"""The columns that a job uses, each with the dtype that a model knows it by, or None."""


def with_text_typed(
    parts: Sequence[Part], options: TextOptions, expect: Needs | None
) -> tuple[Part, ...]:
    """The parts, with dtypes for the text files among them that are chosen over all of those."""
    files = [part.text for part in parts if part.text]
    if not files:
        return tuple(parts)
    scans = iter(scan_files(files, options, expect))

    def typed(part: Part) -> Part:
        if part.text:
            file, typing, empty_rows = next(scans)
            return replace(part, text=file, typing=typing, empty_rows=empty_rows)
        texts = [name for name in expect or () if is_text(part.schema.get(name, pl.Null()))]
        schema = part.schema | dict.fromkeys(texts, pl.String())
        return replace(part, schema=schema, tidied=tuple(texts))

    return tuple(map(typed, parts))


@dataclass(frozen=True)
class Run:
    """Neighbouring files that one scan reads."""

    parts: list[Part]
    frame: pl.LazyFrame
    schema: Schema

    def conformed(self, schema: Schema) -> pl.LazyFrame:
        """The rows with exactly `schema`: columns and fields that these files lack are null."""
        if list(self.schema.items()) == list(schema.items()):
            return self.frame
        changed = (
            self._column(name, dtype).alias(name)
            for name, dtype in schema.items()
            if self.schema.get(name) != dtype
        )
        return self.frame.with_columns(changed).select(cs.by_name(schema))

    def _column(self, name: str, dtype: pl.DataType) -> pl.Expr:
        if name not in self.schema:
            return pl.lit(None, dtype)
        if dtype.is_nested():  # only a lenient cast adds the fields that a struct lacks
            return column(name).cast(dtype, strict=False)
        return converted(column(name), self.schema[name], dtype)


def plan_runs(parts: Sequence[Part], keys: Schema, storage: Storage) -> list[Run]:
    """Scan parts in order, in as few scans as their schemas allow, with their partition columns.

    `keys` has the dtype of each partition column.
    """

    def is_hive(part: Part) -> bool:
        return (
            part.format in ("parquet", "ipc")
            and part.partition.keys().isdisjoint(part.stored | part.schema)
            and polars_reads(part.path, part.partition, keys)
        )

    def likeness(part: Part) -> object:
        if part.text:
            return part.typing, part.text.layout, part.partition, part.rows and object()
        if part.held is not None or part.rows is not None or part.conventions.counter is not None:
            return object()
        folders = list(part.partition) if is_hive(part) else part.partition
        return part.format, list(part.stored.items()), part.conventions, folders

    runs = []
    for _, group in groupby(parts, likeness):
        alike = list(group)
        first = alike[0]
        # A key that the file also stores is read from the file, where its dtype is exact.
        added = {key: keys[key] for key in first.partition if key not in first.schema}
        with reading_file(first.path):
            if is_hive(first):
                frame = scan_parts(alike, storage, added)
            else:
                frame = scan_parts(alike, storage)
                for key, dtype in added.items():
                    value = parsed(pl.lit(first.partition[key], pl.String), dtype)
                    frame = frame.with_columns(value.alias(key))
            schema = dict(frame.collect_schema()) if first.text else first.schema | added
            runs.append(Run(alike, frame, schema))
    return runs


def common_schema(runs: Sequence[Run], columns: Sequence[str], needs: Needs) -> Schema:
    """One dtype for each column. Where files differ in kind it is text, or an error if needed."""

    def common(name: str, holders: Sequence[Run]) -> pl.DataType | None:
        dtypes = [run.schema[name] for run in holders]
        # Impala and older writers store text as bytes, with nothing to say that it is text.
        if any(map(is_text, [*dtypes, needs.get(name) or pl.Null()])):
            dtypes = [pl.String() if dtype == pl.Binary else dtype for dtype in dtypes]
        return common_dtype(dtypes)

    schema = {}
    for name in columns:
        holders = [run for run in runs if name in run.schema]
        dtype = common(name, holders)
        if dtype is None and name in needs:
            holders = [run for run in holders if _has_values(run, name)]
            if (dtype := common(name, holders)) is None:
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
        f"Column {name!r} is {other.schema[name]} in {shown(other.parts[0].path)}, but "
        f"{first.schema[name]} in {shown(first.parts[0].path)}. Write both with the same dtype."
    )
