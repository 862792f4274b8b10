"""Row weights: their dtype, and which are unsound."""

import polars as pl

from rsframe.columns import zero_unless
from rsframe.errors import ColumnError


def as_weight(weight: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Weights in 64 bits: integers stay exact, and the rest become floats."""
    if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
        raise ColumnError(f"A weight must be a number, but the weight column is {dtype}.")
    return weight.cast(pl.Float64 if dtype.is_float() or dtype.is_decimal() else pl.Int64)


def is_bad_weight(weight: pl.Expr) -> pl.Expr:
    """Negative, null, NaN or infinite."""
    return ~((weight >= 0) & weight.is_finite()).fill_null(False)


def guarded_total(weight: pl.Expr, roughly: pl.Expr) -> pl.Expr:
    """Weights that stop the query if their sum could wrap. `roughly` holds them as floats."""
    return weight + zero_unless(roughly.sum() >= 2**63, "weights add up past 64 bits")


def guarded_weight(weight: pl.Expr) -> pl.Expr:
    """Weights that stop the query if one is bad, for plans that run after rsframe has returned."""
    return weight + zero_unless(is_bad_weight(weight), "weight: negative, null or inf")
