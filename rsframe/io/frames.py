"""Tables of pandas, Arrow and plain Python as Polars frames."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import polars as pl

from rsframe.engine.faults import READ_FAILURES, cause
from rsframe.engine.scans import scan_dataset
from rsframe.errors import DataError
from rsframe.io.conventions import arrow_conventions, conventions_of, meant_columns

if TYPE_CHECKING:
    import pyarrow as pa

_UNCONVERTIBLE = (ValueError, TypeError, NotImplementedError, OverflowError, *READ_FAILURES)
_ODD_OFFSET = re.compile(r"[+-]\d\d:(?!00)\d\d")


@dataclass(frozen=True, eq=False)
class Converted:
    """A table as a Polars frame, with what the frame's dtypes cannot say. See `Source`."""

    frame: pl.DataFrame | pl.LazyFrame
    nominal: frozenset[str] = frozenset()
    mixed: frozenset[str] = frozenset()
    files: tuple[str, ...] = ()


def convert(table: Any, *, index: bool = True) -> Converted:
    """Any table that is not a path. With `index=False` a pandas frame's index is left out."""
    pandas = sys.modules.get("pandas")
    with _converting(f"the {type(table).__name__}"):
        if isinstance(table, pl.DataFrame | pl.LazyFrame):
            return Converted(table)
        if pandas and isinstance(table, pandas.DataFrame):
            return _from_columns(meant_columns(table, index=index))
        if hasattr(table, "scanner"):
            return _from_dataset(table)
        if hasattr(table, "__arrow_c_stream__"):
            return _from_stream(table)
        if isinstance(table, Mapping) and any(map(_is_column, table.values())):
            return _from_columns([(str(name), values) for name, values in table.items()])
        records = [table] if isinstance(table, Mapping) else table
        if isinstance(records, Sequence) and all(isinstance(row, Mapping) for row in records):
            names = dict.fromkeys(name for row in records for name in row)
            return _from_columns([(str(n), [row.get(n) for row in records]) for n in names])
    raise DataError(
        f"Cannot read a {type(table).__name__}. Give a Polars, pandas or Arrow table, a dict of "
        "columns, a list of dicts, or a path, glob, folder or list of files."
    )


def lacks_zone(arrow_type: pa.DataType) -> bool:
    """Whether timestamps have an offset such as +05:30, for which Polars has no time zone."""
    return bool(_ODD_OFFSET.fullmatch(getattr(arrow_type, "tz", None) or ""))


@contextmanager
def _converting(what: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except _UNCONVERTIBLE as error:
        raise DataError(f"Cannot convert {what}: {cause(error)}.{advice}") from error


def _is_column(values: object) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str | bytes)


def _from_columns(columns: Sequence[tuple[str, Any]]) -> Converted:
    series, nominal, mixed = [], set(), set()
    for name, values in columns:
        if not _is_column(values) or isinstance(values, Mapping):
            raise DataError(f"Column {name!r} is a {type(values).__name__}. Give a list of values.")
        if str(getattr(values, "dtype", None)) == "category":
            nominal.add(name)
        try:
            series.append(_series(name, values))
        except _UNCONVERTIBLE:
            series.append(pl.Series(name, list(map(_spelled, values)), pl.String))
            mixed.add(name)
    frame = pl.DataFrame(series).lazy()
    meant = conventions_of(frame).applied(frame)
    return Converted(meant.collect(), frozenset(nominal), frozenset(mixed - nominal))


def _series(name: str, values: Any) -> pl.Series:
    import pyarrow as pa

    if isinstance(values, pl.Series):
        return values.alias(name)
    values = values.sparse.to_dense() if hasattr(values, "sparse") else values
    array: Any = pa.array(values, from_pandas=True)
    # Arrow goes by the first value, and after a date would cut the hours off a datetime.
    if array.type == pa.date32() and any(isinstance(value, datetime) for value in values):
        raise TypeError("dates are mixed with datetimes")
    return pl.Series(name, array.cast(_zoned(array.type)) if lacks_zone(array.type) else array)


def _spelled(value: object) -> str | None:
    pandas = sys.modules.get("pandas")
    is_missing = pandas.isna(value) is True if pandas else value is None or value != value
    return None if is_missing else str(value)


def _from_stream(stream: Any) -> Converted:
    import pyarrow as pa

    # Read once and for all: an Arrow stream is empty the second time.
    table = pa.table(stream)
    if not table.num_rows and not isinstance(stream, Sized):
        raise DataError(
            f"The {type(stream).__name__} gave no rows. A stream can be read only once, so open "
            "it again, or read it into a table first."
        )
    table = (
        table.cast(_readable(table.schema)) if any(map(lacks_zone, table.schema.types)) else table
    )
    series = []
    for name, values in zip(table.column_names, table.columns, strict=True):
        with _converting(f"column {name!r} ({values.type})", " Cast or drop it."):
            series.append(pl.Series(name, values))
    frame = pl.DataFrame(series).lazy()
    conventions = arrow_conventions(frame, table.schema)
    return Converted(conventions.applied(frame).collect(), conventions.nominal)


def _from_dataset(dataset: Any) -> Converted:
    files = tuple(getattr(dataset, "files", ()))
    if files and any(map(lacks_zone, dataset.schema.types)):
        fragments, schema = list(dataset.get_fragments()), _readable(dataset.schema)
        dataset = type(dataset)(fragments, schema, dataset.format, dataset.filesystem)
    frame = scan_dataset(dataset)
    conventions = arrow_conventions(frame, dataset.schema)
    return Converted(conventions.applied(frame), conventions.nominal, files=files)


def _readable(schema: pa.Schema) -> pa.Schema:
    for at, field in enumerate(schema):
        schema = schema.set(at, field.with_type(_zoned(field.type)))
    return schema


def _zoned(arrow_type: Any) -> Any:
    import pyarrow as pa

    return pa.timestamp(arrow_type.unit, "UTC") if lacks_zone(arrow_type) else arrow_type
