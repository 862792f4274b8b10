"""Sequential covering, as in LEM2: grow a rule, prune it, set its rows aside, and go on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rsframe.analysis.induction.catalogue import MOST_VALUES, Catalogue
from rsframe.analysis.induction.conditions import Condition, Premise, conjoin, matching
from rsframe.analysis.induction.demands import Demands, Weights
from rsframe.analysis.induction.matcher import Matcher
from rsframe.analysis.reducts.partition import Floats, Ints, Mask
from rsframe.counting.arrays import CountArrays

# An entry's state is _OUTSIDE or _INSIDE the class, plus _CLOSED once a rule has dealt with it.
_OUTSIDE, _INSIDE, _CLOSED = 0, 1, 2


class Covering:
    """The search for the rules of one class.

    Sums of the weights must be exact in floating point, so that tallies can be subtracted and a
    weight of 0 means no rows.
    """

    def __init__(self, catalogue: Catalogue, members: Mask, demands: Demands) -> None:
        self._catalogue, self._demands = catalogue, demands
        self._codes, self._weights = catalogue.arrays.codes, catalogue.arrays.weights
        self._states = members.astype(np.uint8)
        self._inside = catalogue.tally(np.flatnonzero(members))
        self._outside = catalogue.totals - self._inside
        self.remaining = float(self._weights[members].sum())

    def close(self, entries: Ints) -> None:
        """Set entries aside: later rules neither gain nor lose by them."""
        states = self._states.take(entries)
        inside, outside = entries[states == _INSIDE], entries[states == _OUTSIDE]
        self._inside -= self._catalogue.tally(inside)
        self._outside -= self._catalogue.tally(outside)
        self._states[entries] = states | _CLOSED
        self.remaining -= self._weight(inside)

    def rules(self, patience: int) -> Iterator[tuple[Premise, float]]:
        """Premises, each with the weight that is still to be covered after it.

        They end when the class is covered, or `patience` attempts in a row have failed.
        """
        failures = 0
        while self._demands.large_enough(self.remaining):
            conditions, reached = self._grow()
            premise = None if conditions is None else self._prune(conditions)
            if premise is not None:
                failures = 0
                self.close(matching(premise, self._codes, len(self._states)))
                yield premise, self.remaining
            elif (failures := failures + 1) < patience:
                self.close(reached)  # or the next attempt would take the same path
            else:
                return

    def _grow(self) -> tuple[list[Condition] | None, Ints]:
        """Conditions that are certain enough, if any, and the members that the search ended on."""
        demands, catalogue = self._demands, self._catalogue
        members = np.flatnonzero(self._states == _INSIDE)
        others = np.flatnonzero(self._states == _OUTSIDE)
        inside, outside = self._inside, self._outside
        now = self.remaining, self._weight(others)
        conditions: list[Condition] = []
        passed_over, passed_support = None, 0.0
        while now[1] > 0:
            offered = catalogue.candidates(inside, outside, now, demands.chance)
            inside, outside = offered.inside, offered.outside
            usable = np.flatnonzero(demands.large_enough(inside) & (outside < now[1]))
            used = {condition.attribute for condition in conditions}
            if len(used) >= demands.conditions:
                usable = usable[np.isin(offered.attribute[usable], list(used))]
            if not len(usable):
                break
            inside, outside = inside.take(usable), outside.take(usable)
            best = _most_informative(inside, outside, now)
            narrow = float(inside[best]), float(outside[best])
            if demands.certain_enough(*now) and not demands.worth_narrowing(narrow, now):
                break
            # The most informative path may be a dead end, so remember the widest finished rule.
            finished = inside * demands.certain_enough(inside, outside)
            if finished.max() > passed_support:
                passed_support = float(finished.max())
                passed_over = [*conditions, offered[int(usable[finished.argmax()])]]
            condition = offered[int(usable[best])]
            conditions.append(condition)
            codes = self._codes[condition.attribute]
            members = members.compress(condition.holds(codes.take(members)))
            others = others.compress(condition.holds(codes.take(others)))
            inside, outside, now = catalogue.tally(members), catalogue.tally(others), narrow
        return conditions if demands.certain_enough(*now) else passed_over, members

    def _prune(self, conditions: list[Condition]) -> Premise | None:
        """Drop the conditions that are not needed. None if the rule falls short after all."""
        demands = self._demands
        while True:
            own, widened = self._weights_by_state(conditions)
            spare = [
                at
                for at, wide in enumerate(widened)
                if self._holds_up(wide)
                and not demands.worth_narrowing(_open_weights(own), _open_weights(wide))
            ]
            if not spare:
                break
            del conditions[max(spare, key=lambda at: widened[at][_INSIDE])]
        fluke = demands.is_fluke(_open_weights(own), map(_open_weights, widened))
        return conjoin(conditions) if self._holds_up(own) and not fluke else None

    def _holds_up(self, weights: Floats) -> bool:
        """Whether a rule is certain enough both on its new rows and on the whole table."""
        certain_enough = self._demands.certain_enough
        whole = weights[:_CLOSED] + weights[_CLOSED:]
        return bool(certain_enough(*_open_weights(weights)) & certain_enough(*_open_weights(whole)))

    def _weights_by_state(self, conditions: list[Condition]) -> tuple[Floats, list[Floats]]:
        """The weights that a rule matches, and that it would match without each condition."""
        held = np.zeros(len(self._states), np.min_scalar_type(len(conditions)))
        for condition in conditions:
            held += condition.holds(self._codes[condition.attribute]).view(np.uint8)
        near = np.flatnonzero(held >= max(len(conditions) - 1, 0))
        states, weights = self._states.take(near), self._weights.take(near)

        def by_state(chosen: Mask) -> Floats:
            return np.bincount(states, weights * chosen, 2 * _CLOSED).astype(np.float64)

        own = by_state(held.take(near) == len(conditions))
        missed = (~each.holds(self._codes[each.attribute].take(near)) for each in conditions)
        return own, [own + by_state(chosen) for chosen in missed]

    def _weight(self, entries: Ints) -> float:
        return float(self._weights.take(entries).sum())


def one_against_rest(arrays: CountArrays, target: int) -> CountArrays:
    """The same entries in two classes: 1 for the target, and 0 for all the others."""
    return replace(arrays, labels=(arrays.labels == target).astype(np.uint8), n_classes=2)


def with_neighbours_joined(
    premises: Sequence[Premise], arrays: CountArrays, label: int, demands: Demands
) -> list[Premise]:
    """Join rules that differ only in one condition.

    Neighbouring ranges join unless one is clearly the poorer. Values join in a set only where both
    rules are certain, or a fluke could hide behind a sound rule.
    """

    def weights(premise: Premise) -> Weights:
        entries = matching(premise, arrays.codes, len(arrays.labels))
        sides = np.bincount(arrays.labels.take(entries) != label, arrays.weights.take(entries), 2)
        return float(sides[0]), float(sides[1])

    def may_join(parts: Sequence[Premise], whole: Weights, bins: int) -> bool:
        if not bins:
            return whole[1] == 0
        return not any(demands.worth_narrowing(weights(part), whole) for part in parts)

    kept = list(premises)
    for attribute, bins in enumerate(arrays.ordered):
        runs: dict[Premise, list[Condition]] = {}
        for premise in kept:
            for at, own in enumerate(premise):
                if own.attribute == attribute and (own.high < bins or not bins):
                    runs.setdefault(premise[:at] + premise[at + 1 :], []).append(own)
        for rest, ranges in runs.items():
            lower, *later = sorted(ranges)
            for upper in later:
                if both := _either(lower, upper, bins, arrays.sizes[attribute]):
                    *parts, whole = (conjoin([*rest, each]) for each in (lower, upper, both))
                    if may_join(parts, weights(whole), bins):
                        kept[kept.index(parts[0])] = whole
                        kept.remove(parts[1])
                        lower = both
                        continue
                lower = upper
    return kept


def _either(lower: Condition, upper: Condition, bins: int, size: int) -> Condition | None:
    """Two conditions as one range or one small set, if there is one that leaves something out."""
    if bins:
        joins = lower.high + 1 == upper.low and upper.high - lower.low + 1 < bins
        return lower._replace(high=upper.high) if joins else None
    codes = {*lower.codes, *upper.codes}
    fits = len(codes) <= min(MOST_VALUES, size - 2)
    return Condition.among(lower.attribute, codes) if fits else None


def without_redundant(
    premises: Sequence[Premise], arrays: CountArrays, members: Mask
) -> list[Premise]:
    """Drop the rules whose members other rules also cover, trying the smallest first."""
    entries = np.flatnonzero(members)
    own = [codes.take(entries) for codes in arrays.codes]
    found = list(Matcher(premises, arrays.sizes).matches(own, len(entries)))
    rows = np.concatenate([each.rows + each.block.start for each in found])
    numbers = np.concatenate([each.premises for each in found])
    sizes = np.bincount(numbers, minlength=len(premises))
    covered = np.split(rows.take(np.argsort(numbers, kind="stable")), np.cumsum(sizes))
    times = np.bincount(rows)
    redundant = set()
    for at in np.argsort(sizes, kind="stable").tolist():
        if times.take(covered[at]).min() > 1:
            times[covered[at]] -= 1
            redundant.add(at)
    return [premise for at, premise in enumerate(premises) if at not in redundant]


def _open_weights(weights: Floats) -> Weights:
    return float(weights[_INSIDE]), float(weights[_OUTSIDE])


def _most_informative(inside: Floats, outside: Floats, now: Weights) -> int:
    """Quinlan's FOIL gain: the members kept, times the rise in their log certainty."""
    gains = inside * np.log(inside / (inside + outside) / (now[0] / sum(now)))
    return first_best(gains)


def first_best(gains: Floats) -> int:
    """The place of the first gain that ties with the largest, however the two were rounded."""
    most = gains.item(gains.argmax())
    return int((gains >= most - 1e-9 * abs(most)).argmax())
