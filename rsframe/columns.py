"""Refer to columns and struct fields by their exact names, and name new ones."""

from collections.abc import Collection, Iterable, Mapping

import polars as pl
import polars.selectors as cs

type Typed = tuple[pl.Expr, pl.DataType]


def column(name: str) -> pl.Expr:
    """The column of exactly this name, even one that `pl.col` would read as a pattern."""
    return cs.by_name(name).as_expr() if name.startswith(("^", "*")) else pl.col(name)


def free_name(name: str, taken: Collection[str]) -> str:
    """The name for a result column, which yields to the user's columns."""
    while name in taken:
        name += "_rough"
    return name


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


def zero_unless(fault: pl.Expr, complaint: str) -> pl.Expr:
    """Zeros that stop the query at a fault, with an error that quotes up to 30 characters."""
    # A cast that fails is the one native way to raise.
    return pl.when(fault).then(pl.lit(complaint)).cast(pl.UInt8).fill_null(0)


def _instance(dtype: pl.DataType | pl.datatypes.DataTypeClass) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()
