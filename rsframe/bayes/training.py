"""The training rows of a fit: its arguments resolved, and the first pass made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes import granular
from rsframe.bayes.columns import possible_identifiers, unfit_dtypes, without_unfit
from rsframe.bayes.options import Settings
from rsframe.binning.choice import SAMPLE_ROWS, Binning, Discretize, choose_binning
from rsframe.binning.cuts import Method
from rsframe.columns import named
from rsframe.counting.arguments import Columns, is_computed, resolve
from rsframe.counting.passes import within
from rsframe.counting.recount import as_universe
from rsframe.counting.survey import Survey, take_survey
from rsframe.counting.universe import Universe, open_universe
from rsframe.encoding.attribute import Attribute
from rsframe.errors import DataError, OptionError, listing, warn
from rsframe.io.source import Source
from rsframe.runtime.memory import MemoryLimit, limit_in_bytes
from rsframe.runtime.runtime import Runtime

if TYPE_CHECKING:
    from distributed import Client

MAX_CLASSES = 1_000


@dataclass(frozen=True, eq=False)
class Training:
    """A surveyed universe, with the part that each of its conditions is to play."""

    survey: Survey
    binning: Binning
    by: list[str]
    prior_by: list[str] | None
    optional: list[str]
    """The conditions that nobody named, which may still prove to be identifiers."""
    left_out: dict[str, str]

    def sample_wanted(self, settings: Settings) -> tuple[list[str], int]:
        """The columns that the method must see a sample of, and how many rows."""
        if settings.method == "granular":
            return list(self.survey.attributes), granular.SAMPLE_ROWS
        suspects = possible_identifiers(self.survey, self.optional)
        return list(dict.fromkeys([*self.binning.candidates(self.survey), *suspects])), SAMPLE_ROWS


def training_universe(
    source: Source | DecisionTable,
    decision: Columns | None,
    by: Columns | None,
    prior_by: Columns | None,
    weight: str | pl.Expr | None,
    memory_limit: int | None = None,
) -> tuple[Universe, list[str], list[str] | None]:
    """The universe with every column that the fit reads, and the names in `by` and `prior_by`."""
    bins: Mapping[str, Attribute] = {}
    computed = False
    if isinstance(source, DecisionTable):
        if decision is not None or weight is not None:
            raise OptionError("A table has its own decision and counts. Leave those arguments out.")
        memory_limit = memory_limit or source._counts.runtime.memory_limit
        counts = replace(source._counts, runtime=Runtime(memory_limit))
        # In order, so that samples do not depend on how the group-by happened to run.
        whole, computed = as_universe(counts.sorted()), counts.decision.computed
        source, decision, bins = whole.source, whole.decision_names, whole.bins
        weight = whole.source.columns[-1]
    elif decision is None:
        raise OptionError("fit needs a decision: the column to predict.")
    universe = open_universe(source, decision, by, weight=weight)
    given = {name: values for name, (values, _) in universe.conditions.items()}
    decided = [name for name in universe.needs if name not in given]
    for_prior = {} if prior_by is None else resolve(source, prior_by, "prior_by", but=decided)
    for name, values in [*given.items(), *for_prior.items()]:
        if is_computed(name, values):
            raise OptionError(
                f"A model's attributes are columns, and {name!r} is an expression, which scoring "
                "could not repeat. Add it with with_columns first."
            )
    if for_prior.keys() - given.keys():
        universe = open_universe(source, decision, list(given | for_prior), weight=weight)
    universe = replace(
        universe,
        bins={name: each for name, each in bins.items() if name in universe.conditions},
        runtime=Runtime(memory_limit),
        computed_decision=computed or universe.computed_decision,
    )
    return universe, list(given), None if prior_by is None else list(for_prior)


def open_training(
    source: Source | DecisionTable,
    decision: Columns | None,
    by: Columns | None,
    settings: Settings,
    *,
    prior_by: Columns | None = None,
    discretize: Discretize = "auto",
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    weight: str | pl.Expr | None = None,
    memory_limit: MemoryLimit = None,
    client: Client | None = None,
) -> Training:
    """Resolve the arguments of `fit` that name columns, and survey the rows."""
    limit = limit_in_bytes(memory_limit)
    if isinstance(source, DecisionTable):
        by, prior_by, numeric, nominal = (
            None if columns is None else named(source.resolve(columns, "An argument of fit"))
            for columns in (by, prior_by, numeric, nominal)
        )
    universe, names, prior_names = training_universe(source, decision, by, prior_by, weight, limit)
    if not isinstance(source, DecisionTable):
        universe = within(universe, Runtime(limit, client))
    binning = choose_binning(universe, discretize, numeric, nominal)
    if discretize is not None and binning.method in (None, Method()):
        binning = _automatic(binning, settings)
    spoken_for = {*binning.named, *(prior_names or ())}
    optional = [name for name in names if by is None and name not in spoken_for]
    left_out = unfit_dtypes(universe, optional)
    universe = without_unfit(universe, left_out)

    survey = take_survey(universe, most_classes=MAX_CLASSES, skip=binning.given)
    if not survey.rows:
        raise DataError(f"No row has a value for {listing(universe.decision_names)} to fit on.")
    if survey.weights_look_like_shares:
        warn(
            f"The weights of {survey.rows:,} rows add up to {survey.class_sizes.sum():.4g}, so "
            "they look like shares. The classifier reads them as counts, and smoothing will swamp "
            "them. Multiply them by the number of cases."
        )
    names, optional = ([n for n in each if n not in left_out] for each in (names, optional))
    return Training(survey, binning, names, prior_names, optional, left_out)


def _automatic(binning: Binning, settings: Settings) -> Binning:
    if settings.method == "naive":
        return replace(binning, method=Method())
    # The granular method smooths between neighbouring bins, so it does best on a fine grid.
    grid = Method("quantile", granular.GRID_BINS, many_values=granular.ORDERED_FROM)
    return replace(binning, method=grid)
