"""Expressions that Polars marks unstable."""

from collections.abc import Callable, Sequence

import polars as pl

from rsframe.columns import Typed


def with_dtypes(exprs: Sequence[pl.Expr], build: Callable[[list[Typed]], pl.Expr]) -> pl.Expr:
    """Build an expression later, once Polars knows the dtypes of `exprs`."""
    return pl.pipe_with_dtype(exprs, build)


def bin_number(values: pl.Expr, cuts: pl.Series) -> pl.Expr:
    """The number of each value's left-closed bin, from 0. NaN falls in the top bin."""
    return values.bin_intervals(cuts, labels=False)


def is_row_wise(expr: pl.Expr, schema: pl.Schema) -> bool:
    """Whether an expression gives each row a value that depends on no other row."""
    return expr.meta.is_row_separable(schema=schema)


def is_one_value(expr: pl.Expr, schema: pl.Schema) -> bool:
    """Whether an expression gives a single value, as an aggregate does."""
    return expr.meta.is_scalar(schema=schema)
