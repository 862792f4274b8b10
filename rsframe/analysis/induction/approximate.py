"""Approximate rules, which leave out the exceptions of noisy data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsframe.analysis.induction.budget import Budget
from rsframe.analysis.induction.catalogue import Catalogue
from rsframe.analysis.induction.conditions import Premise, Rule, matching, renumbered
from rsframe.analysis.induction.covering import (
    Covering,
    one_against_rest,
    with_neighbours_joined,
    without_redundant,
)
from rsframe.analysis.induction.demands import Demands
from rsframe.analysis.reducts.criterion import class_sizes
from rsframe.analysis.reducts.greedy import held_out_search
from rsframe.analysis.reducts.held_out import LeaveOneOut, as_observations
from rsframe.analysis.reducts.partition import Ints, Partition, project
from rsframe.counting.arrays import CountArrays
from rsframe.measures.thresholds import reaches
from rsframe.options import require_number, require_whole
from rsframe.runtime.progress import Advance

# Without `min_support`, a rule must add this share of its class.
DEFAULT_COVERAGE = 0.005
# A class is given up once failures in a row have visited its share of this many values.
_PATIENCE_WORK = 60_000_000
# How far the grid of `exactly_summable` may move a sum of fractional weights, relative to it.
_GRID_ERROR = 1e-9


@dataclass(frozen=True)
class Limits:
    """The options that make an algorithm approximate."""

    min_certainty: float | None = None
    min_lift: float | None = None
    min_support: float | None = None
    max_conditions: int | None = None

    def __post_init__(self) -> None:
        if self.min_certainty is not None:
            require_number("min_certainty", self.min_certainty, 0, 1)
        if self.min_lift is not None:
            require_number("min_lift", self.min_lift)
        if self.min_support is not None:
            require_number("min_support", self.min_support)
        if self.max_conditions is not None:
            require_whole("max_conditions", self.max_conditions, 1)

    def demands(self, class_size: float, catalogue: Catalogue, scale: float | None) -> Demands:
        """The demands on the rules of one class, in a table from `exactly_summable`."""
        frequency = class_size / catalogue.arrays.weights.sum()
        lifted = None if self.min_lift is None else self.min_lift * frequency
        certainty = max((c for c in (self.min_certainty, lifted) if c is not None), default=None)
        leeway = 1 if scale is None else 1 - _GRID_ERROR
        if certainty is not None:
            is_one = reaches(certainty, leeway) and reaches(1, certainty * leeway)
            certainty = 1.0 if is_one else certainty * leeway
        given = self.min_support
        support = DEFAULT_COVERAGE * class_size if given is None else given * (scale or 1)
        return Demands(
            class_size=class_size,
            frequency=frequency,
            certainty=certainty,
            support=support * leeway,
            conditions=self.max_conditions or len(catalogue.arrays.codes),
            chance=math.log(len(catalogue) + 1) + 1,
            allow_flukes=given is not None,
        )


def approximate_rules(
    arrays: CountArrays, target: int | None, limits: Limits, advance: Advance
) -> list[Rule]:
    """Few rules within the limits, which cover what they can of each class."""
    seen = arrays if target is None else one_against_rest(arrays, target)
    everything = range(len(arrays.codes))
    # The attributes that predict best go first: their table is small, and shows joint effects.
    focus = sorted(held_out_search(LeaveOneOut.of(seen), len(everything)).attributes)
    observed, scale = exactly_summable(arrays)
    stages: list[tuple[Sequence[int], Catalogue]] = [
        (everything, Catalogue.of(observed, sets=True))
    ]
    if 0 < len(focus) < len(everything):
        stages.insert(0, (focus, Catalogue.of(project(observed, focus), sets=True)))

    sizes = class_sizes(observed)
    advice = "Raise min_support or min_certainty, or lower max_conditions."
    budget = Budget(len(arrays.labels), advice, advance)
    rules = []
    labels = np.flatnonzero(sizes).tolist() if target is None else [target]
    for label in labels:
        demands = limits.demands(sizes[label], stages[-1][1], scale)
        if demands.certainty is not None and demands.certainty > 1:
            continue
        premises: list[Premise] = []
        for attributes, catalogue in stages:
            table = catalogue.arrays
            covering = Covering(catalogue, table.labels == label, demands)
            for premise in premises:
                covering.close(matching(premise, table.codes, len(table.labels)))
            if demands.certainty == 1:
                covering.close(_boundary_members(table, label))
            patience = patience_for(table, len(labels))
            found = budget.spend(covering.rules(patience), covering.remaining)
            premises += [renumbered(premise, attributes) for premise in found]
        kept = without_redundant(premises, arrays, arrays.labels == label)
        joined = with_neighbours_joined(kept, observed, label, demands)
        rules += [Rule(premise, label) for premise in joined]
    return rules


def patience_for(arrays: CountArrays, n_classes: int) -> int:
    """How many failures in a row end the search for one of so many classes."""
    affordable = _PATIENCE_WORK // (n_classes * len(arrays.labels) * len(arrays.codes) + 1)
    return min(max(affordable, 2), 30)


def exactly_summable(arrays: CountArrays) -> tuple[CountArrays, float | None]:
    """The weights as observations, rounded to a grid on which every sum is exact.

    Also gives the observations for each unit of weight, or None if the weights count rows.
    """
    observed, whole = as_observations(arrays)
    if whole:
        return observed, None
    total = float(len(arrays.labels))
    step = 2.0 ** (math.ceil(math.log2(total * (len(arrays.codes) + 1))) - 52)
    weights = np.maximum(np.rint(observed.weights / step), 1) * step
    return replace(arrays, weights=weights), total / float(arrays.weights.sum())


def _boundary_members(arrays: CountArrays, label: int) -> Ints:
    """The entries of a class that no certain rule can match."""
    mixed = Partition.whole(arrays).refine(range(len(arrays.codes)), varied=arrays.labels)
    return mixed.positions.compress(mixed.labels == label)
