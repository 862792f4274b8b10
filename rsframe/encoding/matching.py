"""Match a column by value to one of another dtype."""

import polars as pl

from rsframe.errors import ColumnError
from rsframe.io import dtypes

# Beyond any 64-bit integer, and within Int128.
_HUGE = 1e30


def is_text(dtype: pl.DataType) -> bool:
    """String, Categorical and Enum are three ways to store the same values."""
    return type(dtype) in (pl.String, pl.Categorical, pl.Enum)


def is_ordered(dtype: pl.DataType) -> bool:
    """Whether values of this dtype can be binned."""
    return dtype.is_numeric() or dtype.is_temporal()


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


def common_dtype(name: str, first: pl.DataType, second: pl.DataType) -> pl.DataType:
    """The dtype in which two columns can be put together."""
    common = dtypes.common_dtype([first, second])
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
        return dtypes.converted(values, found, wanted)
    converted = values.cast(wanted, strict=False)
    if found == pl.Null or wanted.is_float() or (found.is_integer() and wanted.is_integer()):
        return converted
    return pl.when(converted.cast(found, strict=False) == values).then(converted)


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
