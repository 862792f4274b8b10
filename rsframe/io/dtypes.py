"""One dtype for a column that files store in different ways."""

from collections.abc import Collection
from typing import Literal

import polars as pl

from rsframe.measures.columns import zero_unless

_TIME_UNITS: tuple[Literal["ns", "us", "ms"], ...] = ("ns", "us", "ms")


def common_dtype(dtypes: Collection[pl.DataType]) -> pl.DataType | None:
    """The dtype that holds the values of all of `dtypes`, or None if they differ in kind.

    >>> common_dtype([pl.Int8(), pl.UInt8(), pl.Null()])
    Int16
    >>> common_dtype([pl.Int8(), pl.String()]) is None
    True
    """
    distinct = list(dict.fromkeys(dtype for dtype in dtypes if dtype != pl.Null))
    if len(distinct) < 2:
        return distinct[0] if distinct else pl.Null()
    kinds = {_kind(dtype) for dtype in distinct}
    if len(kinds) > 1:
        return None
    if kinds == {"text"}:
        return pl.String()
    # Instants are equal or not whatever zone they are shown in, so the first zone serves for all.
    zones = [getattr(dtype, "time_zone", None) for dtype in distinct]
    same_zone = [pl.Datetime("us", zones[0])] if all(zones) else distinct
    empties = [pl.LazyFrame(schema={"column": dtype}) for dtype in same_zone]
    try:
        common = pl.concat(empties, how="vertical_relaxed").collect_schema()["column"]
    except pl.exceptions.PolarsError:
        return None
    # Polars takes the coarsest unit of time, which would merge values that differ.
    units = {getattr(dtype, "time_unit", None) for dtype in distinct}
    finest = next((unit for unit in _TIME_UNITS if unit in units), _TIME_UNITS[0])
    if isinstance(common, pl.Datetime):
        return pl.Datetime(finest, common.time_zone)
    return pl.Duration(finest) if isinstance(common, pl.Duration) else common


def converted(column: pl.Expr, held: pl.DataType, wanted: pl.DataType) -> pl.Expr:
    """A column in the common dtype, which is text where the files differ in kind."""
    if held == wanted:
        return column
    if held == pl.Float32 and wanted == pl.Float64:
        # By way of its digits, so that 0.1 stays 0.1 and does not become 0.10000000149.
        return column.cast(pl.String).cast(wanted)
    if held.is_integer() and wanted.is_float():
        rounded = column.cast(wanted).cast(held, strict=False).ne_missing(column)
        return column.cast(wanted) + zero_unless(rounded, "integer too large for a float")
    if held.is_float() and not wanted.is_float():
        column = column.fill_nan(None)
    if wanted == pl.String and held.is_nested():
        as_json = pl.struct(value=column).struct.json_encode()
        bare = as_json.str.strip_prefix('{"value":').str.strip_suffix("}")
        return pl.when(column.is_not_null()).then(bare)
    if wanted == pl.String and held == pl.Duration:
        return column.dt.to_string()
    return column.cast(wanted)


def _kind(dtype: pl.DataType) -> object:
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum):
        return "text"
    return "number" if dtype.is_numeric() else dtype.base_type()
