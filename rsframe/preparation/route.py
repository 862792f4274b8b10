"""From a source and the arguments that name its columns, to the attributes that a job counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from rsframe.binning.choice import SAMPLE_ROWS, Binning, Discretize, choose_binning
from rsframe.binning.cuts import Method
from rsframe.columns import named
from rsframe.counting.arguments import Columns, each_column, is_computed, resolve
from rsframe.counting.counts import Counts
from rsframe.counting.passes import within
from rsframe.counting.recount import as_universe, conditions_named
from rsframe.counting.sample import Sample, take_sample
from rsframe.counting.survey import MAX_CLASSES, Survey, take_survey
from rsframe.counting.universe import Universe, open_universe
from rsframe.encoding.attribute import Attribute
from rsframe.errors import ColumnError, OptionError, listing
from rsframe.io.source import Source
from rsframe.options import require_whole
from rsframe.preparation.screening import Reason, ruled_out_by_dtype, ruled_out_by_values, suspects
from rsframe.runtime.runtime import Runtime


@dataclass(frozen=True, eq=False)
class Request:
    """What a job asks of the columns. The first fields are the user's arguments of those names."""

    decision: Columns | None
    by: Columns | None = None
    weight: str | pl.Expr | None = None
    missing: str = "value"
    discretize: Discretize | Method = None
    numeric: Columns | None = None
    nominal: Columns | None = None
    seed: int = 0
    prior_by: Columns | None = None
    ignore: Columns | None = None

    screens: bool = True
    """Whether a default `by` leaves out keys, dates and the like."""
    default_bins: Method | None = None
    """What "auto" means, which then also serves the columns that given cuts do not cover."""
    scores_later: bool = False
    """If so, no condition may be an expression, which scoring could not repeat."""
    most_classes: int = MAX_CLASSES


@dataclass(frozen=True, eq=False)
class Chosen:
    """The attributes by name, and the columns that were left out."""

    attributes: dict[str, Attribute]
    left_out: dict[str, Reason]

    def among(self, names: Sequence[str]) -> list[Attribute]:
        """The attributes of those of the columns that were kept."""
        return [self.attributes[name] for name in names if name in self.attributes]


@dataclass(frozen=True, eq=False)
class Prepared:
    """Surveyed rows, whose attributes a sample has still to settle."""

    survey: Survey
    binning: Binning
    by: list[str]
    prior_by: list[str] | None
    optional: list[str]
    """The conditions that nobody named, which may still prove to be keys."""
    left_out: dict[str, Reason]
    seed: int
    weights_are_rows: bool
    """Whether the source is a table, whose weights are the numbers of rows that it counted."""

    @property
    def unsettled(self) -> list[str]:
        """The columns that `choose` must see a sample of."""
        if self.binning.is_joint:
            return list(self.survey.attributes)
        names = [*self.binning.candidates(self.survey), *suspects(self.survey, self.optional)]
        return list(dict.fromkeys(names))

    def sample(self, names: Sequence[str] | None = None, rows: int = SAMPLE_ROWS) -> Sample:
        """A seeded sample of the named columns, or by default of the `unsettled` ones."""
        return take_sample(self.survey, self.unsettled if names is None else names, rows, self.seed)

    def choose(self, sample: Sample) -> Chosen:
        """Leave out the keys, and learn bins for the numeric columns."""
        optional = set(self.optional)
        doubted = [name for name in self.unsettled if name in optional]
        keys = ruled_out_by_values(doubted, sample, weights_are_rows=self.weights_are_rows)
        names = [name for name in self.survey.attributes if name not in keys]
        sample = replace(sample, columns={n: c for n, c in sample.columns.items() if n not in keys})
        attributes = self.survey.attributes | self.binning.learn(sample, self.to_bin(names))
        stamped = self.survey.universe.stamped
        return Chosen({name: stamped(attributes[name]) for name in names}, self.left_out | keys)

    def to_bin(self, names: Sequence[str]) -> list[str]:
        """Those of the columns that may need cuts."""
        candidates = set(self.binning.candidates(self.survey))
        return [name for name in names if name in candidates]


def prepare(source: Source | Counts, request: Request, runtime: Runtime) -> Prepared:
    """Resolve the arguments, leave out what dtypes rule out, and survey the rows."""
    seed = require_whole("seed", request.seed)
    if isinstance(source, Counts):
        request, universe, by, prior_by = _open_table(source, request, runtime)
    else:
        universe, by, prior_by = open_conditions(source, request)
        universe = within(universe, runtime)

    binning = choose_binning(universe, request.discretize, request.numeric, request.nominal)
    if request.default_bins and request.discretize and binning.method in (None, Method()):
        binning = replace(binning, method=request.default_bins)

    optional, left_out = [], {}
    if request.screens and request.by is None:
        wanted = {*binning.named, *(prior_by or ())}
        optional = [name for name in by if name not in wanted]
        left_out = ruled_out_by_dtype(universe, optional) | _passed_over(universe, request)
        by, optional = ([name for name in each if name not in left_out] for each in (by, optional))
        universe = universe.keeping(name for name in universe.conditions if name not in left_out)
    if request.scores_later:
        _refuse_nested(universe)

    survey = take_survey(universe, most_classes=request.most_classes, skip=binning.given)
    weights_are_rows = isinstance(source, Counts) and not source.origin.weighted
    return Prepared(survey, binning, by, prior_by, optional, left_out, seed, weights_are_rows)


def open_conditions(
    source: Source, request: Request
) -> tuple[Universe, list[str], list[str] | None]:
    """The universe of every column that the job reads, and the names in `by` and `prior_by`."""
    if request.decision is None:
        raise OptionError("This needs a decision: the column to explain or predict.")

    def universe_by(by: Columns | None) -> Universe:
        assert request.decision is not None
        return open_universe(
            source,
            request.decision,
            by,
            weight=request.weight,
            missing=request.missing,
            but=ignored,
        )

    ignored = _ignored(source, request)
    universe = universe_by(request.by)
    given = {name: values for name, (values, _) in universe.conditions.items()}
    for_prior = None
    if request.prior_by is not None:
        reserved = [name for name in universe.needs if name not in given]
        for_prior = resolve(source, request.prior_by, "prior_by", but=reserved)
    if request.scores_later:
        _refuse_expressions(given | (for_prior or {}))
    if for_prior and for_prior.keys() - given.keys():
        universe = universe_by(list(given | for_prior))
    return universe, list(given), None if for_prior is None else list(for_prior)


def _open_table(
    counts: Counts, request: Request, runtime: Runtime
) -> tuple[Request, Universe, list[str], list[str] | None]:
    """As `open_conditions`, with a table's counts as weighted rows that keep their bins."""
    if request.decision is not None or request.weight is not None:
        raise OptionError("A table has its own decision and counts. Leave those arguments out.")
    limit = runtime.memory_limit or counts.runtime.memory_limit
    counts = replace(counts, runtime=replace(runtime.local(), memory_limit=limit))
    # In order, so that samples do not depend on how the group-by happened to run.
    whole = as_universe(counts.sorted())
    by_name: dict[str, Any] = {
        option: named(conditions_named(counts, columns, option))
        for option in ("by", "prior_by", "numeric", "nominal")
        if (columns := getattr(request, option)) is not None
    }
    weight = whole.source.columns[-1]
    request = replace(request, decision=whole.decision_names, weight=weight, **by_name)
    universe, by, prior_by = open_conditions(whole.source, request)
    universe = replace(
        universe,
        bins={name: each for name, each in whole.bins.items() if name in universe.conditions},
        runtime=counts.runtime,
        origin=counts.origin,
        computed_decision=counts.decision.computed,
    )
    return request, universe, by, prior_by


def _ignored(source: Source, request: Request) -> list[str]:
    # One at a time, as a column may be ignored for two reasons.
    return [
        name for each in each_column(request.ignore) for name in resolve(source, each, "ignore")
    ]


def _passed_over(universe: Universe, request: Request) -> dict[str, Reason]:
    """The columns that no default `by` takes, if the job has no other use for them."""
    source = universe.source
    ignored = _ignored(source, request)
    reasons = dict.fromkeys(source.partition_columns, Reason.PARTITION)
    reasons |= dict.fromkeys(sorted(source.mixed), Reason.OBJECTS)
    return {name: why for name, why in reasons.items() if name not in {*universe.needs, *ignored}}


def _refuse_expressions(conditions: dict[str, pl.Expr]) -> None:
    for name, values in conditions.items():
        if is_computed(name, values):
            raise OptionError(
                f"A model's attributes are columns, and {name!r} is an expression, which scoring "
                "could not repeat. Add it with with_columns first."
            )


def _refuse_nested(universe: Universe) -> None:
    if nested := [name for name, (_, dtype) in universe.conditions.items() if dtype.is_nested()]:
        raise ColumnError(f"{listing(nested)} holds lists or structs. Unnest it, or leave it out.")
