"""The window sums that the `.rough` expressions pass to the measures."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from rsframe.errors import OptionError
from rsframe.measures.columns import (
    Typed,
    as_weight,
    column,
    fields,
    guarded_weight,
    is_missing,
    named,
    nan_as_null,
    with_dtypes,
)

By: TypeAlias = str | pl.Expr | Iterable[str | pl.Expr]
Weight: TypeAlias = str | pl.Expr | None


@dataclass(frozen=True, eq=False)
class Rows:
    """A set or decision with its conditions and weights, once their dtypes are known."""

    value: pl.Expr
    dtype: pl.DataType
    keys: list[pl.Expr]
    weight: pl.Expr | None

    @property
    def belongs(self) -> pl.Expr:
        """Whether the row is in the universe."""
        known = ~is_missing(self.value, self.dtype)
        return known if self.weight is None else known & (self.weight > 0)

    def within(self, value: pl.Expr) -> pl.Expr:
        """A value for the rows of the universe, and null for the others."""
        return pl.when(self.belongs).then(value)

    def total(self, chosen: pl.Expr) -> pl.Expr:
        """The weight of the rows where a Boolean is true."""
        if self.weight is None:
            return chosen.sum().cast(pl.Int64)
        return (self.weight * chosen).sum()

    def per_granule(self, aggregate: pl.Expr, *finer: pl.Expr) -> pl.Expr:
        """An aggregate of each row's granule, or of the part of it that also agrees on `finer`."""
        keys = [*self.keys, *finer]
        return aggregate.over(keys) if keys else aggregate


def over_rows(value: pl.Expr, by: By, weight: Weight, build: Callable[[Rows], pl.Expr]) -> pl.Expr:
    """The expression that `build` makes, under the name of `value`."""
    conditions = [by] if isinstance(by, str | pl.Expr) or not isinstance(by, Iterable) else by
    # In a struct, a selector is one set of keys. On its own it would repeat the whole expression.
    keys = pl.struct(*map(_key, enumerate(conditions)), pl.lit(0).alias("rsframe.always"))

    def resolved(typed: list[Typed]) -> pl.Expr:
        (subject, dtype), (granule, granule_dtype), *weights = typed
        assert isinstance(granule_dtype, pl.Struct)
        parts = [nan_as_null(*field) for field in fields(granule, granule_dtype)[:-1]]
        counts = guarded_weight(as_weight(*weights[0])) if weights else None
        return build(Rows(subject, dtype, parts, counts)).alias(subject.meta.output_name())

    weights = [] if weight is None else [column(weight) if isinstance(weight, str) else weight]
    return with_dtypes([value, keys, *weights], resolved)


def once(formula: Callable[..., pl.Expr], **windows: pl.Expr) -> pl.Expr:
    """Apply a formula to windows. Polars would run a window again at each mention of it."""
    result = formula(**{name: pl.field(name) for name in windows}).alias("result")
    return pl.struct(named(windows)).struct.with_fields(result).struct.field("result")


def once_with_windows(formula: Callable[..., pl.Expr], **windows: pl.Expr) -> pl.Expr:
    """`once`, for a formula with windows of its own, which would otherwise nest the given ones."""
    result = formula(**{name: pl.element().struct.field(name) for name in windows})
    return pl.struct(named(windows)).implode().list.eval(result).explode()


def _key(numbered: tuple[int, object]) -> pl.Expr:
    at, condition = numbered
    if isinstance(condition, str):
        return column(condition).alias(f"rsframe.{at}")
    if not isinstance(condition, pl.Expr):
        raise OptionError(f"by takes names, selectors or expressions, not {condition!r}.")
    if condition.meta.has_multiple_outputs():
        return condition.name.prefix(f"rsframe.{at}.")
    return condition.alias(f"rsframe.{at}")
