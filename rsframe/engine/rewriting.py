"""Change the columns that a finished expression reads. Polars has no call for that."""

import io
from collections.abc import Iterable

import polars as pl


def with_columns_replaced(
    expr: pl.Expr, replacements: Iterable[tuple[pl.Expr, pl.Expr]]
) -> pl.Expr:
    """The expression with each (column, replacement) applied, if it can be serialised.

    In the binary form a part has the same bytes wherever it stands, so it can be swapped in place.
    The JSON form would lose infinite literals.
    """
    try:
        tree = expr.meta.serialize()
        for column, replacement in replacements:
            tree = tree.replace(column.meta.serialize(), replacement.meta.serialize())
        return pl.Expr.deserialize(io.BytesIO(tree))
    except pl.exceptions.PolarsError:  # it calls a Python function that does not pickle
        return expr
