"""Beam search for the best group among the rows that no earlier group holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.induction.catalogue import Catalogue
from rsframe.analysis.induction.conditions import Condition, Premise, conjoin, matching
from rsframe.analysis.induction.demands import Weights, contrast
from rsframe.analysis.reducts.partition import Floats, Ints, Mask
from rsframe.measures.thresholds import reaches

# A segment's odds of the class are at least this many times the overall odds.
_ODDS = 1.5
# Quality is size to this power, times the rise in the rate. At 1/2 it would be a z-score, whose
# best groups are half the table.
_SIZE_POWER = 0.4
# Quality shrinks by these factors for each condition, and for each further bound or value in one.
_CONDITION_COST, _WORD_COST = 0.95, 0.975
# The least evidence, in nats, that a value needs to join a set.
_VALUE_EVIDENCE = 2
_BEAM = 6
_TRIES = 12


class Group(NamedTuple):
    """A premise and its quality."""

    quality: float
    premise: Premise


@dataclass(frozen=True, eq=False)
class Narrowings:
    """For each attribute that a premise leaves free, the best condition to add, best first."""

    clear: list[Group]
    """Those whose condition does more than chance could."""
    any: list[Group]


def is_well_above(inside: Any, outside: Any, overall: Weights, odds: float = _ODDS) -> Any:
    """Whether groups with these weights have so many times the overall odds of the class."""
    return (inside > 0) & (inside * float(overall[1]) >= odds * outside * float(overall[0]))


def is_unlike(rows: Mask, others: Iterable[Mask], weights: NDArray[Any]) -> bool:
    """Whether a group shares with each of the others at most half of the rows that either has."""
    return all(2 * weights[rows & each].sum() <= weights[rows | each].sum() for each in others)


class GroupSearch:
    """Finds one group after another. Each is judged by the rows that it adds to the others."""

    def __init__(self, catalogue: Catalogue, support: float, conditions: int) -> None:
        """The class has label 1. A group must add `support` of it, in so many `conditions`."""
        self._catalogue, self._support, self._conditions = catalogue, support, conditions
        self._arrays = arrays = catalogue.arrays
        self._open = np.arange(len(arrays.labels))
        self._overall = self._weights(self._open)
        # The evidence in nats that the luckiest condition on any attribute may well show.
        self._chance = float(np.log(len(arrays.codes) + 1)) + 4
        self._taken: list[Mask] = []
        self._narrowings: dict[Premise, Narrowings] = {}
        last = np.array(arrays.ordered, np.intp).take(catalogue.attribute) - 1
        self._bounded = (catalogue.low > 0) & (catalogue.high < last)

    def groups(self) -> Iterator[Premise]:
        """Premises from the best on, until no further one is clearly above the overall rate."""
        while (premise := self._best()) is not None:
            yield premise
            self._taken.append(self._rows(premise))
            self._open = self._open[~self._taken[-1].take(self._open)]
            self._narrowings.clear()

    def _best(self) -> Premise | None:
        found = list(self._narrowed(()).clear)
        # A first condition need not help by itself: it may only do so together with another.
        beam = self._narrowed(()).any
        for _ in range(1, self._conditions):
            level = {g for _, premise in beam[:_BEAM] for g in self._narrowed(premise).clear}
            best = {premise: quality for quality, premise in sorted(level)}
            beam = sorted(map(Group, best.values(), best, strict=True), reverse=True)
            found += beam
        chosen = None
        for group in sorted(found, reverse=True)[:_TRIES]:
            if group.quality <= (chosen.quality if chosen else 0):
                break
            polished = self._polished(group)
            if polished and polished > (chosen or Group(0, ())) and self._fits(polished.premise):
                chosen = polished
        return chosen and chosen.premise

    def _polished(self, group: Group) -> Group | None:
        """Choose each condition again, given the others. None if one of them is not needed."""
        for attribute in [each.attribute for each in group.premise]:
            rest = tuple(each for each in group.premise if each.attribute != attribute)
            for option in self._narrowed(rest).clear:
                if any(each.attribute == attribute for each in option.premise):
                    group = option
                    break
            else:
                return None
        return group

    def _fits(self, premise: Premise) -> bool:
        """Whether the whole group is well above the overall rate, and unlike each earlier one."""
        rows = self._rows(premise)
        is_above = is_well_above(*self._weights(np.flatnonzero(rows)), self._overall)
        return is_above and is_unlike(rows, self._taken, self._arrays.weights)

    def _narrowed(self, premise: Premise) -> Narrowings:
        if premise not in self._narrowings:
            self._narrowings[premise] = self._narrow(premise)
        return self._narrowings[premise]

    def _narrow(self, premise: Premise) -> Narrowings:
        catalogue, entries = self._catalogue, self._open
        for condition in premise:
            codes = self._arrays.codes[condition.attribute]
            entries = entries.compress(condition.holds(codes.take(entries)))
        now = self._weights(entries)
        if not all(now):
            return Narrowings([], [])
        is_member = self._arrays.labels.take(entries) == 1
        inside, outside = (
            catalogue.tally(entries.compress(side)) for side in (is_member, ~is_member)
        )
        offered = catalogue.candidates(inside, outside, now, _VALUE_EVIDENCE)
        usable = np.flatnonzero(
            reaches(offered.inside, self._support)
            & (offered.inside * now[1] > offered.outside * now[0])
            & ~np.isin(offered.attribute, [each.attribute for each in premise])
        )
        inside, outside = offered.inside.take(usable), offered.outside.take(usable)
        words = np.append(self._bounded, [len(each) - 1 for each in offered.sets]).take(usable)
        words = words + sum(map(self._words, premise))
        quality = self._quality(inside, outside) * _WORD_COST**words
        quality *= _CONDITION_COST ** len(premise)

        def best(places: Ints) -> list[Group]:
            places = places.take(np.argsort(-quality.take(places), kind="stable"))
            firsts = np.unique(offered.attribute.take(usable.take(places)), return_index=True)[1]
            return [
                Group(float(quality[at]), conjoin([*premise, offered[usable[at]]]))
                for at in places.take(np.sort(firsts))
            ]

        is_clear = contrast((inside, outside), now) > self._chance
        unproven = [] if premise else best(np.arange(len(usable)))
        return Narrowings(best(np.flatnonzero(is_clear)), unproven)

    def _quality(self, inside: Floats, outside: Floats) -> Floats:
        """Grows with a group's size and with its rate, less one standard error."""
        size, overall = inside + outside, self._overall[0] / sum(self._overall)
        rate = (inside + overall) / (size + 1)
        rise = rate - np.sqrt(rate * (1 - rate) / size) - overall
        quality: Floats = size**_SIZE_POWER * rise
        # A group that is not yet well above stays in the beam, behind all that are.
        return np.where(is_well_above(inside, outside, self._overall), quality, quality / 10)

    def _words(self, condition: Condition) -> int:
        bins = self._arrays.ordered[condition.attribute]
        return len(condition.also) + (condition.low > 0 and condition.high < bins - 1)

    def _rows(self, premise: Premise) -> Mask:
        rows = np.zeros(len(self._arrays.labels), np.bool_)
        rows[matching(premise, self._arrays.codes, len(rows))] = True
        return rows

    def _weights(self, entries: Ints) -> Weights:
        arrays = self._arrays
        outside, inside = np.bincount(arrays.labels.take(entries), arrays.weights.take(entries), 2)
        return float(inside), float(outside)
