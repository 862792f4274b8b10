"""The rows and columns that a job is about, from the arguments that name them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import polars as pl
import polars.selectors as cs

from rsframe.encoding.attribute import Attribute
from rsframe.errors import ColumnError, OptionError, listing, require_choice
from rsframe.io.faults import cause
from rsframe.io.source import Needs, Source, open_source
from rsframe.measures.columns import Typed, as_weight, column, is_missing, named

Columns: TypeAlias = str | pl.Expr | Iterable[str | pl.Expr]
"""Names, selectors or expressions."""

CLASS = "class"
COUNT = "count"

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Universe:
    """A source with its conditions, decision and weight picked out. Nothing has been read."""

    source: Source
    needs: Needs
    frame: pl.LazyFrame
    conditions: dict[str, Typed]
    decision: Typed
    """The one decision column, or a struct of several."""
    decision_names: tuple[str, ...]
    weight: pl.Expr | None = None
    belongs: pl.Expr | None = None
    """Which of the source's rows are in the universe, or None if all are."""
    bins: Mapping[str, Attribute] = field(default_factory=dict)
    """The conditions that hold bin labels already, because the rows come from a table."""

    def select(self, *exprs: pl.Expr) -> pl.LazyFrame:
        """The given columns for the universe's rows, with COUNT beside them if rows have weights.

        The expressions come before the filter. Next to the scan, a cast of text reads Parquet's
        dictionary and not each row.
        """
        weight = [] if self.weight is None else [self.weight.alias(COUNT)]
        if self.belongs is None:
            return self.frame.select(*exprs, *weight)
        marked = self.frame.select(*exprs, *weight, belongs=self.belongs)
        return marked.filter("belongs").drop("belongs")

    def total(self) -> pl.Expr:
        """The aggregation that counts the rows from `select`."""
        rows = pl.len().cast(pl.Int64) if self.weight is None else pl.col(COUNT).sum()
        return rows.alias(COUNT)

    def coder(self, attribute: Attribute) -> Attribute:
        """The attribute as it must read these rows, which may hold its bins' labels."""
        return replace(attribute, cuts=None) if attribute.name in self.bins else attribute

    def code(self, attribute: Attribute) -> pl.Expr:
        """The codes of the condition that an attribute is named for."""
        return self.coder(attribute).code(*self.conditions[attribute.name])

    def keeping(self, names: Iterable[str]) -> Universe:
        """The same rows with fewer conditions."""
        return replace(self, conditions={name: self.conditions[name] for name in names})

    def map(self, job: Callable[..., Result], *for_each_piece: Sequence[Any]) -> list[Result]:
        """Run a pass over each piece of the universe, in order. Its results must merge."""
        with self.source.reading(self.needs):
            return list(map(job, [self], *for_each_piece))


def open_universe(
    source: Source,
    decision: Columns,
    by: Columns | None = None,
    *,
    weight: str | pl.Expr | None = None,
    missing: str = "value",
    hints: Needs | None = None,
) -> Universe:
    """Resolve the column arguments. `hints` gives the dtypes that text files should be read as."""
    require_choice("missing", missing, ("value", "drop"))
    decided = resolve(source, decision, "decision")
    if not decided:
        raise OptionError("decision must name at least one column.")
    weighed = {} if weight is None else resolve(source, weight, "weight")
    reserved = _inputs(source, [*decided.values(), *weighed.values()])
    if by is None:
        left_out = {*reserved, *decided, *source.partition_columns}
        chosen = {name: column(name) for name in source.columns if name not in left_out}
    else:
        chosen = resolve(source, by, "by", but=reserved)
    if both := chosen.keys() & decided.keys():
        raise ColumnError(
            f"{listing(sorted(both))} cannot be both a condition and the decision. Take it out of "
            "by, or give the decision another name with alias."
        )
    used = [*reserved, *_inputs(source, chosen.values())]
    needs = {name: (hints or {}).get(name) for name in used}
    source = source.settled(needs)
    frame = source.frame(needs)
    outcome = pl.struct(named(decided)) if len(decided) > 1 else next(iter(decided.values()))
    *typed, outcome_typed = _typed(frame, [*chosen.values(), outcome])
    tests = [~is_missing(*outcome_typed)]
    if missing == "drop":
        tests += [~is_missing(*condition) for condition in typed]
    counts = as_weight(*_typed(frame, list(weighed.values()))[0]) if weighed else None
    if counts is not None:
        # Bad weights stay in, so that they are found and reported.
        tests.append(counts.ne_missing(0))
    conditions = dict(zip(chosen, typed, strict=True))
    belongs = pl.all_horizontal(tests)
    return Universe(
        source, needs, frame, conditions, outcome_typed, tuple(decided), counts, belongs
    )


def universe_of(
    rows: pl.LazyFrame,
    decision: Sequence[str],
    by: Sequence[str],
    weight: str,
    bins: Iterable[Attribute] = (),
) -> Universe:
    """Counted rows as a universe again, with the bins that their labels came from."""
    universe = open_universe(open_source(rows), decision, by, weight=weight)
    return replace(universe, bins={attribute.name: attribute for attribute in bins})


def resolve(
    source: Source, columns: Columns, option: str, but: Sequence[str] = ()
) -> dict[str, pl.Expr]:
    """An argument's columns by name. A selector never picks those in `but`."""
    found: list[tuple[str, pl.Expr]] = []
    alone = isinstance(columns, str | pl.Expr) or not isinstance(columns, Iterable)
    for item in [columns] if alone else columns:  # type: ignore[union-attr]
        if isinstance(item, str):
            found.append((source.find(item), column(source.find(item))))
        elif not isinstance(item, pl.Expr):
            raise OptionError(f"{option} takes names, selectors or expressions, not {item!r}.")
        elif item.meta.has_multiple_outputs():
            found += _expanded(source, item, but)
        else:
            found.append((item.meta.output_name(), item))
    if twice := [name for name, times in Counter(name for name, _ in found).items() if times > 1]:
        raise ColumnError(f"{option} names {listing(twice)} twice. Use alias to tell them apart.")
    return dict(found)


def _expanded(source: Source, many: pl.Expr, but: Sequence[str]) -> list[tuple[str, pl.Expr]]:
    if not (cs.is_selector(many) or many.meta.is_column_selection()):
        raise OptionError(f"Give one expression for each column, or a plain selector, not {many}.")
    try:
        names = source.frame({}).select(many).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise ColumnError(f"Cannot select {many}: {cause(error)}.") from error
    return [(name, column(name)) for name in names if name not in but]


def _inputs(source: Source, exprs: Iterable[pl.Expr]) -> list[str]:
    """The source's columns that the expressions read."""
    names = []
    for expr in exprs:
        names += expr.meta.root_names()
        if expr.meta.has_multiple_outputs():
            names += source.frame({}).select(expr).collect_schema()
    return [source.find(name) for name in dict.fromkeys(names)]


def _typed(frame: pl.LazyFrame, exprs: list[pl.Expr]) -> list[Typed]:
    try:
        schema = frame.select(e.alias(str(at)) for at, e in enumerate(exprs)).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise ColumnError(f"Cannot evaluate the columns: {cause(error)}.") from error
    if pl.Object in schema.dtypes():
        raise ColumnError("A column holds Python objects, which cannot be compared. Cast it.")
    return list(zip(exprs, schema.dtypes(), strict=True))
