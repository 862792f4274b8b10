"""What kind of column a dtype is, and how columns of two dtypes match by value."""

from collections.abc import Collection
from typing import Literal

import polars as pl

from rsframe.columns import fields, zero_unless
from rsframe.errors import ColumnError

_TIME_UNITS: tuple[Literal["ns", "us", "ms"], ...] = ("ns", "us", "ms")


# Beyond any 64-bit integer, and within Int128.
_HUGE = 1e30


def is_text(dtype: pl.DataType) -> bool:
    """String, Categorical and Enum are three ways to store the same values."""
    return type(dtype) in (pl.String, pl.Categorical, pl.Enum)


def is_ordered(dtype: pl.DataType) -> bool:
    """Whether values of this dtype can be binned."""
    return dtype.is_numeric() or dtype.is_temporal()


def is_printable(dtype: pl.DataType) -> bool:
    """Whether a text file's cells can be read as this dtype, and it is not text itself."""
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)


def kind_of(dtype: pl.DataType) -> str:
    """Columns of one kind can hold equal values, and columns of two kinds cannot."""
    if is_text(dtype):
        return "text"
    if dtype.is_numeric():
        return "numbers"
    if isinstance(dtype, pl.Datetime):
        return "dates" if dtype.time_zone is None else "datetimes with a time zone"
    if dtype == pl.Date:
        return "dates"
    return f"{dtype.base_type()} values"


def require_match(name: str, found: pl.DataType, wanted: pl.DataType) -> None:
    """Refuse a column in which every value would be unseen because of its dtype."""
    if found != wanted and pl.Null not in (found, wanted) and kind_of(found) != kind_of(wanted):
        raise ColumnError(
            f"Column {name!r} holds {kind_of(found)} ({found.base_type()}), but it was fitted on "
            f"{kind_of(wanted)} ({wanted.base_type()}). Cast the column, or fit again."
        )


def nan_as_null(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values with one spelling of missing."""
    return values.fill_nan(None) if dtype.is_float() else values


def is_missing(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Null or NaN. A struct, as a decision of several columns, is missing if any field is."""
    if isinstance(dtype, pl.Struct):
        return pl.any_horizontal(is_missing(*field) for field in fields(values, dtype))
    return nan_as_null(values, dtype).is_null()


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
    kinds = {kind_of(dtype) for dtype in distinct}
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


def shared_dtype(name: str, first: pl.DataType, second: pl.DataType) -> pl.DataType:
    """The dtype in which two columns can be put together, or an error that names them."""
    common = common_dtype([first, second])
    if common is None:
        raise ColumnError(
            f"Column {name!r} holds {kind_of(first)} ({first.base_type()}) on one side and "
            f"{kind_of(second)} ({second.base_type()}) on the other. Cast one of them."
        )
    return common


def equal_in(values: pl.Expr, found: pl.DataType, wanted: pl.DataType) -> pl.Expr:
    """Each value in the wanted dtype, or null if that dtype has no equal value."""
    if found == wanted:
        return values
    if wanted.is_float() and found.is_float():
        return converted(values, found, wanted)
    cast = values.cast(wanted, strict=False)
    if found == pl.Null or wanted.is_float() or (found.is_integer() and wanted.is_integer()):
        return cast
    return pl.when(cast.cast(found, strict=False) == values).then(cast)


def comparable(values: pl.Expr, found: pl.DataType, cuts: pl.Series) -> tuple[pl.Expr, pl.Series]:
    """Values and cuts in one dtype, with every value still on its side of every cut."""
    if found == cuts.dtype:
        return values, cuts
    if cuts.dtype.is_integer() and found.is_numeric():
        if found.is_float():
            values = values.cast(pl.Float64).clip(-_HUGE, _HUGE)
        return (values if found.is_integer() else values.floor()).cast(pl.Int128), cuts.cast(
            pl.Int128
        )
    # In the narrower float, a cut at 0.7 is met by the value that prints as 0.7.
    if found == pl.Float32 and cuts.dtype.is_float() and cuts.cast(found).is_unique().all():
        return values, cuts.cast(found)
    if cuts.dtype.is_decimal():
        return values.cast(pl.Float64), cuts.cast(pl.Float64)
    return values.cast(cuts.dtype), cuts
