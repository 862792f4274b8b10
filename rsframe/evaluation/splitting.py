"""How a cross-validation splits its rows: at random, or by a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import polars as pl

from rsframe.columns import column, free_name
from rsframe.counting.arguments import inputs_read, resolve
from rsframe.counting.counts import Counts
from rsframe.counting.folds.assignment import MAX_FOLDS, Folds, given_folds
from rsframe.counting.folds.dealing import deal_copies_together, deal_folds
from rsframe.counting.sample import Sample
from rsframe.counting.universe import Universe
from rsframe.errors import OptionError
from rsframe.io.source import Source
from rsframe.options import require_choice, require_whole
from rsframe.preparation.repeats import repeats_are_copies
from rsframe.preparation.route import Prepared, Request, open_conditions
from rsframe.runtime.runtime import Runtime
from rsframe.runtime.scratch import stored


@dataclass(frozen=True, eq=False)
class Splitting:
    """The arguments of `cross_validate` that make the folds."""

    folds: int | str | pl.Expr
    repeats: int
    seed: int
    forward: bool
    labels: Universe | None = None
    """If a column gives the folds, the rows with that column as their one condition."""

    def __post_init__(self) -> None:
        require_choice("forward", self.forward, (True, False))
        require_whole("seed", self.seed)
        require_whole("repeats", self.repeats, 1)
        if not isinstance(self.folds, str | pl.Expr):
            require_whole("folds, unless it is a column,", self.folds, 2, MAX_FOLDS)
            if self.forward:
                raise OptionError('forward needs a column of periods, as in folds="month".')
        elif self.repeats > 1:
            raise OptionError("Folds from a column cannot be repeated. Leave repeats out.")

    @property
    def columns(self) -> list[str]:
        """The columns that give the folds, and those that choose the rows."""
        return [] if self.labels is None else [*self.labels.needs]

    def open(
        self, rows: Source | Counts, request: Request, runtime: Runtime
    ) -> tuple[Source | Counts, Splitting]:
        """The rows in an order that is the same on every pass, and this with its `labels`."""
        if isinstance(rows, Counts):
            if isinstance(self.folds, str | pl.Expr):
                raise OptionError("A table has no column of folds. Give the rows, or a number.")
            return rows, self
        universe = open_conditions(rows, request)[0]
        if not isinstance(self.folds, str | pl.Expr):
            return _run_once(rows, [*universe.needs], runtime), self
        found = resolve(rows, self.folds, "folds")
        if len(found) != 1:
            raise OptionError("folds takes one column. Combine several with pl.concat_str.")
        ((name, values),) = found.items()
        rows = _run_once(rows, [*universe.needs, *inputs_read(rows, [values])], runtime)
        values = values.alias(free_name(name, universe.decision_names))
        labels = open_conditions(rows, Request(request.decision, values, request.weight))[0]
        return rows, replace(self, labels=labels)

    def folds_of(self, prepared: Prepared, sample: Sample) -> list[Folds]:
        """The folds of each repeat. `sample` has all the conditions, and shows any copied rows."""
        survey = prepared.survey
        if self.labels is not None:
            return [given_folds(self.labels, survey.decision, self.forward)]
        names, deal = [*prepared.choose(sample).attributes], partial(deal_folds, survey)
        if repeats_are_copies(replace(sample, columns={n: sample.columns[n] for n in names})):
            deal = partial(deal_copies_together, survey, names)
        with survey.universe.runtime.step("Dealing the folds"):
            return [deal(cast(int, self.folds), self.seed, at) for at in range(self.repeats)]


def _run_once(source: Source, used: Sequence[str], runtime: Runtime) -> Source:
    """A query's rows in a fixed order. Folds go by position, and a join may reorder every run."""
    if not isinstance(query := source.data, pl.LazyFrame):
        return source
    with source.reading(), runtime.step("Running the query"):
        rows = stored(query.select(map(column, dict.fromkeys(used))))
    # The unused columns stay in name, for the arguments that mention them.
    schema = query.collect_schema()
    blanks = (pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in used)
    return replace(source, data=rows.with_columns(blanks).select(map(column, schema)))
