"""From counts to rules: exact ones for each class distribution, approximate ones for each class."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rsframe.analysis.induction.conditions import Catalogue, Premise, matching
from rsframe.analysis.induction.covering import Covering, with_neighbours_joined, without_redundant
from rsframe.analysis.induction.standard import Standard
from rsframe.analysis.reducts.criterion import Criterion, class_sizes
from rsframe.analysis.reducts.greedy import held_out_search, preserving_search
from rsframe.analysis.reducts.held_out import HeldOut, as_observations
from rsframe.analysis.reducts.partition import Ints, Partition, project
from rsframe.counting.arrays import CountArrays
from rsframe.errors import LimitError

MOST_PREMISES = 20_000
MOST_WORK = 10**9  # premises × entries
# Without `min_support`, a rule must add this share of its class.
DEFAULT_COVERAGE = 0.005

# An exact search is repeated on all attributes up to this many premises × entries × attributes.
_SECOND_TRY_WORK = 2 * 10**9
# A class is given up once failures in a row have visited its share of this many values.
_PATIENCE_WORK = 60_000_000
_RECENT = 20


class Rule(NamedTuple):
    """If the premise holds, then the class with this code."""

    premise: Premise
    label: int


@dataclass(frozen=True)
class Limits:
    """The options that make an algorithm approximate."""

    min_certainty: float | None = None
    min_lift: float | None = None
    min_support: float | None = None
    max_conditions: int | None = None


def exact_rules(arrays: CountArrays, target: int | None) -> list[Rule]:
    """Rules that each match granules of one class distribution, and together match them all."""
    seen = arrays if target is None else _one_against_rest(arrays, target)
    criterion = Criterion.of(seen, "entropy")
    signatures = criterion.signatures
    wanted = np.unique(signatures if target is None else signatures[arrays.labels == target])
    concepts = replace(arrays, labels=signatures, n_classes=int(signatures.max()) + 1)

    # A reduct shrinks a large table and sees through parity. All attributes allow shorter rules.
    everything = range(len(arrays.codes))
    reduct = sorted(preserving_search(criterion, 0.0, len(everything)).attributes)
    found = _cover_concepts(concepts, reduct, wanted)
    work = len(found) * len(signatures) * len(everything)
    if len(reduct) < len(everything) and work <= _SECOND_TRY_WORK:
        found = min(found, _cover_concepts(concepts, everything, wanted), key=_length)

    present = np.unique(signatures.astype(np.int64) * arrays.n_classes + arrays.labels)
    classes: dict[int, list[int]] = {}
    for signature, label in zip(*np.divmod(present, arrays.n_classes), strict=True):
        classes.setdefault(int(signature), []).append(int(label))
    return [
        Rule(premise, label)
        for premise, signature in found
        for label in (classes[signature] if target is None else [target])
    ]


def _cover_concepts(concepts: CountArrays, attributes: Sequence[int], wanted: Ints) -> list[Rule]:
    granules = project(concepts, attributes)
    granules = replace(granules, weights=np.ones(len(granules.labels)))
    budget = _Budget(
        len(granules.labels),
        "An exact algorithm spells out every exception. Set min_certainty or min_support for a "
        "short approximate one, or bin or select() attributes first.",
    )
    budget.check(len(wanted))
    catalogue = Catalogue(granules)
    standard = Standard(1.0, 0.0, 1.0, 1.0, len(attributes), math.inf, allow_flukes=True)
    rules: list[Rule] = []
    # The largest come first, because they show soonest that there will be too many rules.
    sizes = np.bincount(granules.labels)[wanted]
    later = int(sizes.sum())
    for at in np.argsort(-sizes, kind="stable"):
        concept, later = int(wanted[at]), later - int(sizes[at])
        members = granules.labels == concept
        premises = budget.spend(Covering(catalogue, members, standard), patience=1, later=later)
        for premise in without_redundant(premises, granules.codes, members):
            rules.append(Rule(_renumbered(premise, attributes), concept))
    return rules


def approximate_rules(arrays: CountArrays, target: int | None, limits: Limits) -> list[Rule]:
    """Few rules within the limits, which cover what they can of each class."""
    seen = arrays if target is None else _one_against_rest(arrays, target)
    everything = range(len(arrays.codes))
    # The attributes that predict best go first: their table is small, and shows joint effects.
    focus = sorted(held_out_search(HeldOut.of(seen), len(everything)).attributes)
    observed, scale = _exactly_summable(arrays)
    stages: list[tuple[Sequence[int], Catalogue]] = [(everything, Catalogue(observed))]
    if 0 < len(focus) < len(everything):
        stages.insert(0, (focus, Catalogue(project(observed, focus))))

    sizes = class_sizes(observed)
    advice = "Raise min_support or min_certainty, or lower max_conditions."
    budget = _Budget(len(arrays.labels), advice)
    rules = []
    labels = np.flatnonzero(sizes).tolist() if target is None else [target]
    for label in labels:
        standard = _standard(limits, sizes[label], sizes.sum(), scale, stages[-1][1])
        if standard.certainty is not None and standard.certainty > 1:
            continue
        premises: list[Premise] = []
        for attributes, catalogue in stages:
            table = catalogue.arrays
            covering = Covering(catalogue, table.labels == label, standard)
            for premise in premises:
                covering.close(matching(premise, table.codes, len(table.labels)))
            if standard.certainty == 1:
                covering.close(_boundary_members(table, label))
            patience = _PATIENCE_WORK // (len(labels) * len(table.labels) * len(attributes) + 1)
            found = budget.spend(covering, min(max(patience, 2), 30))
            premises += [_renumbered(premise, attributes) for premise in found]
        kept = without_redundant(premises, arrays.codes, arrays.labels == label)
        joined = with_neighbours_joined(kept, observed, label, standard)
        rules += [Rule(premise, label) for premise in joined]
    return rules


def _standard(
    limits: Limits, class_size: float, total: float, scale: float, catalogue: Catalogue
) -> Standard:
    frequency = class_size / total
    lifted = None if limits.min_lift is None else round(limits.min_lift * frequency, 15)
    given = limits.min_support
    return Standard(
        class_size=class_size,
        frequency=frequency,
        certainty=max((c for c in (limits.min_certainty, lifted) if c is not None), default=None),
        support=DEFAULT_COVERAGE * class_size if given is None else given * scale,
        conditions=limits.max_conditions or len(catalogue.arrays.codes),
        chance=math.log(len(catalogue) + 1) + 1,
        allow_flukes=given is not None,
    )


class _Budget:
    """Refuses a search as soon as it is plain that it needs too many rules."""

    def __init__(self, entries: int, advice: str) -> None:
        self._entries, self._advice = entries, advice
        self._most = min(MOST_PREMISES, max(MOST_WORK // entries, 500))
        self._spent, self._covered = 0, 0.0

    def spend(self, covering: Covering, patience: int, later: float = 0) -> list[Premise]:
        """Run a covering, with the weight `later` still to be covered after it."""
        premises = []
        recent: deque[float] = deque(maxlen=_RECENT)
        left = covering.remaining
        for premise in covering.rules(patience):
            premises.append(premise)
            recent.append(left - covering.remaining)
            left = covering.remaining
            self._spent += 1
            self._covered += recent[-1]
            # Rules get smaller as the search goes on, so these are low estimates of what is ahead.
            here = left * _RECENT / sum(recent) if len(recent) == _RECENT else 0
            after = later * self._spent / self._covered if self._spent > self._most / 20 else 0
            self.check(self._spent + here + after)
        return premises

    def check(self, premises: float) -> None:
        if premises > self._most:
            raise LimitError(
                f"This algorithm is heading for more than {self._most:,} rules, the limit for "
                f"{self._entries:,} distinct rows. {self._advice}"
            )


def _exactly_summable(arrays: CountArrays) -> tuple[CountArrays, float]:
    """Weights in observations, on a grid where no tally rounds, and observations per weight."""
    observed, whole = as_observations(arrays)
    if whole:
        return observed, 1.0
    total = float(len(arrays.labels))
    step = 2.0 ** (math.ceil(math.log2(total * (len(arrays.codes) + 1))) - 52)
    weights = np.maximum(np.rint(observed.weights / step), 1) * step
    return replace(arrays, weights=weights), total / float(arrays.weights.sum())


def _boundary_members(arrays: CountArrays, label: int) -> Ints:
    """The entries of a class that no certain rule can match."""
    mixed = Partition.whole(arrays).refine(range(len(arrays.codes)), varied=arrays.labels)
    return mixed.positions.compress(mixed.labels == label)


def _one_against_rest(arrays: CountArrays, target: int) -> CountArrays:
    return replace(arrays, labels=(arrays.labels == target).astype(np.uint8), n_classes=2)


def _renumbered(premise: Premise, attributes: Sequence[int]) -> Premise:
    return tuple(each._replace(attribute=attributes[each.attribute]) for each in premise)


def _length(rules: list[Rule]) -> tuple[int, int]:
    return len(rules), sum(len(rule.premise) for rule in rules)
