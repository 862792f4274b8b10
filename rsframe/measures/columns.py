"""The policies for names, missing values and weights, as expressions that every way in shares."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import polars as pl
import polars.selectors as cs

from rsframe.errors import ColumnError

Typed = tuple[pl.Expr, pl.DataType]


def column(name: str) -> pl.Expr:
    """The column of exactly this name, even one that `pl.col` would read as a pattern."""
    return cs.by_name(name).as_expr() if name.startswith(("^", "*")) else pl.col(name)


def free_name(name: str, taken: Collection[str]) -> str:
    """The name for a result column, which yields to the user's columns."""
    while name in taken:
        name += "_rough"
    return name


def with_dtypes(exprs: Sequence[pl.Expr], build: Callable[[list[Typed]], pl.Expr]) -> pl.Expr:
    """Build an expression once Polars knows the dtypes. The call is marked unstable there."""
    return pl.pipe_with_dtype(exprs, build)


def named(exprs: Mapping[str, pl.Expr]) -> list[pl.Expr]:
    """Expressions under their keys. As keyword arguments, a name could collide with an option."""
    return [expr.alias(name) for name, expr in exprs.items()]


def numbered(exprs: Iterable[pl.Expr]) -> list[pl.Expr]:
    """Expressions named "0", "1" and so on, whatever they were called."""
    return [expr.alias(str(at)) for at, expr in enumerate(exprs)]


def fields(struct: pl.Expr, dtype: pl.DataType) -> list[Typed]:
    """A struct's fields, or any other column by itself."""
    if not isinstance(dtype, pl.Struct):
        return [(struct, dtype)]
    # By position, because `struct.field` reads a name as a pattern.
    renamed = struct.struct.rename_fields([str(at) for at in range(len(dtype.fields))])
    return [
        (renamed.struct.field(str(at)), _instance(field.dtype))
        for at, field in enumerate(dtype.fields)
    ]


def nan_as_null(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values with one spelling of missing."""
    return values.fill_nan(None) if dtype.is_float() else values


def is_missing(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Null or NaN. A struct, as a decision of several columns, is missing if any field is."""
    if isinstance(dtype, pl.Struct):
        return pl.any_horizontal(is_missing(*field) for field in fields(values, dtype))
    return nan_as_null(values, dtype).is_null()


def as_weight(weight: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Weights in 64 bits: integers stay exact, and the rest become floats."""
    if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
        raise ColumnError(f"A weight must be a number, but the weight column is {dtype}.")
    return weight.cast(pl.Float64 if dtype.is_float() or dtype.is_decimal() else pl.Int64)


def is_bad_weight(weight: pl.Expr) -> pl.Expr:
    """Negative, null, NaN or infinite."""
    return ~((weight >= 0) & weight.is_finite()).fill_null(False)


def guarded_weight(weight: pl.Expr) -> pl.Expr:
    """Weights that stop the query if one is bad, for plans that run after rsframe has returned."""
    return weight + zero_unless(is_bad_weight(weight), "weight: negative, null or inf")


def zero_unless(fault: pl.Expr, complaint: str) -> pl.Expr:
    """Zeros that stop the query at a fault, with an error that quotes up to 30 characters."""
    # A cast that fails is the one native way to raise.
    return pl.when(fault).then(pl.lit(complaint)).cast(pl.UInt8).fill_null(0)


def _instance(dtype: pl.DataType | pl.datatypes.DataTypeClass) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()
