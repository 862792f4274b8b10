"""The rows and columns that a job is about, from the arguments that name them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import polars as pl
import polars.selectors as cs

from rsframe.columns import Typed, column, free_name, named, numbered
from rsframe.counting.arguments import Columns, inputs_read, is_computed, resolve
from rsframe.dtypes import is_missing
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.inputs import is_from_text
from rsframe.engine.faults import cause
from rsframe.engine.trees import digest, tests_for_nan
from rsframe.errors import ColumnError, DataError, OptionError, listing
from rsframe.io.source import Needs, Source
from rsframe.measures.weights import as_weight
from rsframe.options import require_choice
from rsframe.runtime.cluster import Cluster
from rsframe.runtime.runtime import Runtime

CLASS = "class"
COUNT = "count"


@dataclass(frozen=True)
class Origin:
    """How a table came from its source, as far as its counts no longer show it."""

    formulas: Mapping[str, str] = field(default_factory=dict)
    """A digest of the expression behind each computed condition or decision."""
    weighted: bool = False
    """Whether the source had weights, so that the counts are not numbers of its rows."""
    ranked: frozenset[str] = frozenset()
    """The conditions that were Enums, whose order is the user's. Counted text is an Enum too."""
    from_text: bool = False
    """Whether the source was text files, whose reader tidied the text and chose the dtypes."""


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
    runtime: Runtime = field(default_factory=Runtime)
    cluster: Cluster | None = None
    prelude: Sequence[pl.Expr] = ()
    """The columns that `frame` adds to the source's, or changes."""
    origin: Origin = field(default_factory=Origin)
    computed_decision: bool = False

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

    def stamped(self, attribute: Attribute) -> Attribute:
        """An attribute that was made from these rows, with a note of how they were read."""
        is_new = self.origin.from_text and not attribute.from_text
        return replace(attribute, from_text=True) if is_new else attribute

    def keeping(self, names: Iterable[str]) -> Universe:
        """The same rows with fewer conditions."""
        return replace(self, conditions={name: self.conditions[name] for name in names})

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Where queries on these rows run: within the memory limit, and with faults explained."""
        try:
            with self.runtime.bounded(), self.source.reading(self.needs):
                yield
        except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError) as error:
            raise DataError(f"Cannot evaluate the columns: {cause(error)}.") from error


def open_universe(
    source: Source,
    decision: Columns,
    by: Columns | None = None,
    *,
    weight: str | pl.Expr | None = None,
    missing: str = "value",
    but: Sequence[str] = (),
    hints: Needs | None = None,
) -> Universe:
    """Resolve the column arguments.

    No column in `but` is a condition. `hints` gives the dtypes that text files should be read as.
    """
    require_choice("missing", missing, ("value", "drop"))
    decided = resolve(source, decision, "decision")
    if not decided:
        raise OptionError("decision must name at least one column.")
    weighed = {} if weight is None else resolve(source, weight, "weight")
    reserved = inputs_read(source, [*decided.values(), *weighed.values()])
    if by is None:
        left_out = {*reserved, *decided, *source.partition_columns, *source.mixed}
        chosen = resolve(source, [name for name in source.columns if name not in left_out], "by")
    else:
        chosen = resolve(source, by, "by", but=reserved)
    chosen = {name: expr for name, expr in chosen.items() if name not in but}
    if both := chosen.keys() & decided.keys():
        raise ColumnError(
            f"{listing(sorted(both))} cannot be both a condition and the decision. Take it out of "
            "by, or give the decision another name with alias."
        )
    used = [*reserved, *inputs_read(source, chosen.values())]
    needs = {name: (hints or {}).get(name) for name in used}
    source = source.settled(needs)
    computed = {name: expr for name, expr in (decided | chosen).items() if is_computed(name, expr)}
    prelude, evaluated = _with_nan_as_null(source, computed)
    frame = source.frame(needs).with_columns(prelude) if prelude else source.frame(needs)
    decided, chosen = ({n: evaluated.get(n, e) for n, e in x.items()} for x in (decided, chosen))
    formulas = {name: found for name, expr in computed.items() if (found := digest(expr))}
    outcome = pl.struct(named(decided)) if len(decided) > 1 else next(iter(decided.values()))
    *typed, outcome_typed = _typed(frame, [*chosen.values(), outcome])
    if outcome_typed[1] == pl.Object:
        raise ColumnError("The decision holds Python objects, which cannot be compared. Cast it.")
    tests = [~is_missing(*outcome_typed)]
    if missing == "drop":
        tests += [~is_missing(*condition) for condition in typed]
    counts = as_weight(*_typed(frame, list(weighed.values()))[0]) if weighed else None
    if counts is not None:
        # Bad weights stay in, so that they are found and reported.
        tests.append(counts.ne_missing(0))
    conditions = dict(zip(chosen, typed, strict=True))
    ranked = frozenset(name for name, (_, dtype) in conditions.items() if dtype == pl.Enum)
    belongs = pl.all_horizontal(tests)
    return Universe(
        source,
        needs,
        frame,
        conditions,
        outcome_typed,
        tuple(decided),
        counts,
        belongs,
        prelude=prelude,
        origin=Origin(formulas, bool(weighed), ranked, is_from_text(source)),
        computed_decision=bool(computed.keys() & decided.keys()),
    )


def _with_nan_as_null(
    source: Source, computed: dict[str, pl.Expr]
) -> tuple[list[pl.Expr], dict[str, pl.Expr]]:
    """Columns that make NaN null in the expressions' inputs, and what then replaces an expression.

    To Polars NaN is a number above all others, and so passes `x > 15`. An expression that tests
    for NaN itself is evaluated in the same step, where it still sees the source's own values.
    """
    aware = [name for name, expr in computed.items() if tests_for_nan(expr)]
    inputs = inputs_read(source, (expr for name, expr in computed.items() if name not in aware))
    if not inputs:
        return [], {}
    early = {name: free_name(f"rsframe.{at}", source.columns) for at, name in enumerate(aware)}
    prelude = [(cs.by_name(inputs) & cs.float()).fill_nan(None)]
    prelude += [computed[name].alias(place) for name, place in early.items()]
    return prelude, {name: column(place).alias(name) for name, place in early.items()}


def _typed(frame: pl.LazyFrame, exprs: list[pl.Expr]) -> list[Typed]:
    try:
        schema = frame.select(numbered(exprs)).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise ColumnError(f"Cannot evaluate the columns: {cause(error)}.") from error
    return list(zip(exprs, schema.dtypes(), strict=True))
