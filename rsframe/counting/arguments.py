"""Arguments that name columns, as one expression for each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import polars as pl

from rsframe.columns import Typed, column
from rsframe.engine.expressions import with_dtypes
from rsframe.engine.faults import cause
from rsframe.errors import ColumnError, OptionError, listing
from rsframe.io.source import Source

Columns: TypeAlias = str | pl.Expr | Iterable[str | pl.Expr]
"""Names, selectors or expressions."""

_TESTS_FOR_NAN = re.compile(r"(_nan|finite)\(")


def resolve(
    source: Source, columns: Columns, option: str, but: Sequence[str] = ()
) -> dict[str, pl.Expr]:
    """An argument's columns by name. A selector never picks those in `but`."""
    found: list[tuple[str, pl.Expr]] = []
    alone = isinstance(columns, str | pl.Expr) or not isinstance(columns, Iterable)
    for item in [columns] if alone else columns:  # type: ignore[union-attr]
        if not isinstance(item, str | pl.Expr):
            raise OptionError(f"{option} takes names, selectors or expressions, not {item!r}.")
        expr = column(source.find(item)) if isinstance(item, str) else item
        if expr.meta.has_multiple_outputs():
            picked = _expanded(source, expr).items()
            found += [each for each in picked if isinstance(item, str) or each[0] not in but]
        else:
            found.append((expr.meta.output_name(), expr))
    if twice := [name for name, times in Counter(name for name, _ in found).items() if times > 1]:
        raise ColumnError(f"{option} names {listing(twice)} twice. Use alias to tell them apart.")
    return dict(found)


def is_computed(name: str, expr: pl.Expr) -> bool:
    """Whether a resolved column is anything but the source's column of that name."""
    bare = expr.meta.undo_aliases()
    return not bare.meta.is_column_selection() or bare.meta.output_name() != name


def inputs_read(source: Source, exprs: Iterable[pl.Expr]) -> list[str]:
    """The source's columns that resolved expressions read."""
    names = dict.fromkeys(name for expr in exprs for name in expr.meta.root_names())
    return [source.find(name) for name in names]


def blind_to_nan(source: Source, columns: dict[str, pl.Expr]) -> list[str]:
    """The inputs of computed columns, less those of any that tests for NaN itself."""
    computed = [expr for name, expr in columns.items() if is_computed(name, expr)]
    aware = inputs_read(source, (expr for expr in computed if _TESTS_FOR_NAN.search(str(expr))))
    return [name for name in inputs_read(source, computed) if name not in aware]


def _expanded(source: Source, many: pl.Expr) -> dict[str, pl.Expr]:
    """What Polars makes of an expression with a selector in it."""
    found = {}

    def note(typed: list[Typed]) -> pl.Expr:
        expr = typed[0][0]
        found[expr.meta.output_name()] = expr
        return expr

    try:
        source.frame({}).select(with_dtypes([many], note)).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise ColumnError(f"Cannot select {many}: {cause(error)}.") from error
    return found
