"""How a cross-validation splits its rows: at random, or by a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from rsframe.bayes.options import Settings
from rsframe.columns import column, free_name
from rsframe.counting.arguments import Columns, inputs_read, resolve
from rsframe.counting.counts import Counts
from rsframe.counting.dealing import deal_copies_together, deal_folds
from rsframe.counting.folds import MAX_FOLDS, Folds, given_folds
from rsframe.counting.sample import Sample
from rsframe.counting.universe import Universe, open_universe
from rsframe.engine.streaming import batches_of
from rsframe.errors import OptionError
from rsframe.io.source import Source
from rsframe.options import require_whole
from rsframe.preparation.repeats import repeats_are_copies
from rsframe.preparation.route import Prepared, Request, open_conditions
from rsframe.runtime.runtime import Runtime


@dataclass(frozen=True, eq=False)
class Opened:
    """The rows of a cross-validation, in an order that is the same on every pass."""

    rows: Source | Counts
    decision: Columns | None
    by: Columns | None
    runtime: Runtime
    labels: Universe | None = None
    """If a column gives the folds, the rows with that column as their one condition."""
    hidden: Sequence[str] = ()
    """The columns behind the folds, which a default `by` must not use."""


@dataclass(frozen=True, eq=False)
class Splitting:
    """The arguments of `cross_validate` that make the folds."""

    folds: int | str | pl.Expr
    repeats: int
    seed: int

    def __post_init__(self) -> None:
        require_whole("seed", self.seed)
        require_whole("repeats", self.repeats, 1)
        if not isinstance(self.folds, str | pl.Expr):
            require_whole("folds, unless it is a column,", self.folds, 2, MAX_FOLDS)
        elif self.repeats > 1:
            raise OptionError("Folds from a column cannot be repeated. Leave repeats out.")

    def open(
        self,
        rows: Source | Counts,
        decision: Columns | None,
        by: Columns | None,
        settings: Settings,
        runtime: Runtime,
    ) -> Opened:
        """Fix the order of the rows, and set any column of folds apart."""
        if isinstance(rows, Counts):
            if isinstance(self.folds, str | pl.Expr):
                raise OptionError("A table has no column of folds. Give the rows, or a number.")
            return Opened(rows, decision, by, runtime)
        request = Request(decision, by, settings.weight, prior_by=settings.prior_by)
        universe = open_conditions(rows, request)[0]
        if not isinstance(self.folds, str | pl.Expr):
            return Opened(_run_once(rows, [*universe.needs], runtime), decision, by, runtime)

        found = resolve(rows, self.folds, "folds")
        if len(found) != 1:
            raise OptionError("folds takes one column. Combine several with pl.concat_str.")
        ((name, values),) = found.items()
        read = inputs_read(rows, [values])
        rows = _run_once(rows, [*universe.needs, *read], runtime)
        values = values.alias(free_name(name, universe.decision_names))
        assert decision is not None
        labels = open_universe(rows, decision, values, weight=settings.weight)
        return Opened(rows, decision, by, runtime, labels, read if by is None else ())

    def folds_of(self, opened: Opened, prepared: Prepared, sample: Sample) -> list[Folds]:
        """The folds of each repeat. `sample` has all the conditions, and shows any copied rows."""
        if opened.labels is not None:
            return [given_folds(opened.labels, prepared.survey.decision)]
        names = [*prepared.choose(sample).attributes]
        deal = partial(deal_folds, prepared.survey)
        if repeats_are_copies(replace(sample, columns={n: sample.columns[n] for n in names})):
            deal = partial(deal_copies_together, prepared.survey, names)
        with opened.runtime.step("Dealing the folds"):
            return [deal(self.folds, self.seed, repeat) for repeat in range(self.repeats)]


def _run_once(source: Source, used: Sequence[str], runtime: Runtime) -> Source:
    """A query's rows in a fixed order. Folds go by position, and a join may reorder every run."""
    if not isinstance(query := source.data, pl.LazyFrame):
        return source
    with source.reading(), runtime.step("Running the query"):
        rows = runtime.keep(batches_of(query.select(map(column, dict.fromkeys(used))))).frame
    # The unused columns stay in name, for the arguments that mention them.
    schema = query.collect_schema()
    blanks = (pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in used)
    return replace(source, data=rows.with_columns(blanks).select(map(column, schema)))
