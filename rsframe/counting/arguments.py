"""Arguments that name columns, as one expression for each."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from inspect import signature
from typing import Any

import polars as pl

from rsframe.columns import Typed, column
from rsframe.engine.expressions import with_dtypes
from rsframe.engine.faults import cause
from rsframe.errors import ColumnError, OptionError, listing
from rsframe.io.source import ReadOptions, Source, SourceLike, open_source
from rsframe.options import require_known

type Columns = str | pl.Expr | Iterable[str | pl.Expr]
"""Names, selectors or expressions."""


def open_argument(source: SourceLike, read: ReadOptions, caller: Callable[..., Any]) -> Source:
    """Open the source of a function that passes its unknown keywords on as options for reading."""
    if not read.keys() <= ReadOptions.__optional_keys__:
        require_known(read, [*signature(caller).parameters, *ReadOptions.__optional_keys__])
    return open_source(source, **read)


def each_column(columns: Columns | None) -> list[str | pl.Expr]:
    """An argument that is one name or expression, several or None, as a list."""
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        return list(columns)
    return [] if columns is None else [columns]


def resolve(
    source: Source, columns: Columns, option: str, but: Sequence[str] = ()
) -> dict[str, pl.Expr]:
    """An argument's columns by name. A selector never picks those in `but`."""
    found: list[tuple[str, pl.Expr]] = []
    for item in each_column(columns):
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
