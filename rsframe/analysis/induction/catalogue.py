"""Every condition that a rule can gain, all counted in one pass over the entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.induction.conditions import Condition
from rsframe.analysis.induction.demands import Weights, evidence
from rsframe.analysis.reducts.partition import Floats, Ints
from rsframe.counting.arrays import CountArrays

MOST_VALUES = 5
"""The most values in a set."""

_BLOCK_CELLS = 1 << 16
# A value is not worth its mention in a set unless it adds this much to the set's first value.
_LEAST_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Menu:
    """The conditions on one attribute: runs of codes, each from a `low` to a `high`."""

    low: Ints
    high: Ints
    sets: bool = False
    """Whether the runs of one code may also be put together in sets."""
    or_null: bool = False
    """Whether null, the last code, meets each of them."""

    @classmethod
    def of(cls, size: int, ordered: int, *, sets: bool = False) -> Menu:
        """Each of `size` codes alone, and "up to" and "from" each of the first `ordered` codes."""
        inner, values = np.arange(1, ordered - 1), np.arange(size)
        # Ranges stand first, so that they win a tie with a single bin.
        low = np.concatenate([np.zeros_like(inner), inner, values])
        high = np.concatenate([inner, np.full_like(inner, ordered - 1), values])
        return cls(low, high, sets and not ordered)


class Catalogue:
    """The conditions of a menu for each attribute.

    Every code of every attribute has a slot. One pass gives the weight in each slot, and a
    condition's weight is the sum over a run of slots.
    """

    def __init__(self, arrays: CountArrays, menus: Sequence[Menu]) -> None:
        self.arrays = arrays
        lengths = [len(menu.low) for menu in menus]
        self.attribute = np.arange(len(menus)).repeat(lengths)
        self.low = np.concatenate([self.attribute[:0], *(menu.low for menu in menus)])
        self.high = np.concatenate([self.attribute[:0], *(menu.high for menu in menus)])
        self._or_null = np.array([menu.or_null for menu in menus], np.bool_).repeat(lengths)
        in_sets = np.array([menu.sets for menu in menus], np.bool_).repeat(lengths)
        self._members = np.flatnonzero(in_sets & (self.low == self.high))

        # Slot 0 stays empty, so that a running sum over the slots starts at 0.
        offsets = np.cumsum([0, *arrays.sizes])
        self._n_slots = int(offsets[-1]) + 1
        self._first = offsets[self.attribute] + self.low
        self._past = offsets[self.attribute] + self.high + 1
        self._null = offsets[self.attribute + 1] if self._or_null.any() else None
        dtype = np.min_scalar_type(self._n_slots)
        self._slots = np.empty((len(arrays.labels), len(arrays.codes)), dtype)
        self._block = max(_BLOCK_CELLS, self._n_slots) // max(len(menus), 1) + 1
        for attribute, codes in enumerate(arrays.codes):
            self._slots[:, attribute] = codes.astype(dtype) + int(offsets[attribute] + 1)

    @classmethod
    def of(cls, arrays: CountArrays, *, sets: bool = False) -> Catalogue:
        """Each value, ranges of ordered values and, if asked for, sets of the others."""
        shapes = zip(arrays.sizes, arrays.ordered, strict=True)
        return cls(arrays, [Menu.of(size, ordered, sets=sets) for size, ordered in shapes])

    def __len__(self) -> int:
        return len(self.attribute)

    def __getitem__(self, at: int) -> Condition:
        attribute = int(self.attribute[at])
        also = (self.arrays.sizes[attribute] - 1,) if self._or_null[at] else ()
        return Condition(attribute, int(self.low[at]), int(self.high[at]), also)

    def tally(self, entries: Ints) -> Floats:
        """For each condition, the weight of the given entries that meet it."""
        sums = np.zeros(self._n_slots)
        for start in range(0, len(entries), self._block):
            some = entries[start : start + self._block]
            weights = self.arrays.weights.take(some).repeat(self._slots.shape[1])
            sums += np.bincount(self._slots.take(some, axis=0).ravel(), weights, self._n_slots)
        return self._over_runs(sums)

    def count(self, entries: Ints) -> Ints:
        """For each condition, the number of the given entries that meet it."""
        sums = np.bincount(self._slots.take(entries[: self._block], 0).ravel(), None, self._n_slots)
        for start in range(self._block, len(entries), self._block):
            slots = self._slots.take(entries[start : start + self._block], 0)
            sums += np.bincount(slots.ravel(), None, self._n_slots)
        return self._over_runs(sums)

    def _over_runs(self, slots: NDArray[Any]) -> NDArray[Any]:
        sums = np.add.accumulate(slots)
        runs: NDArray[Any] = sums.take(self._past) - sums.take(self._first)
        if self._null is not None:
            runs += self._or_null * slots.take(self._null)
        return runs

    @cached_property
    def totals(self) -> Floats:
        """The tally of all the entries."""
        return self.tally(np.arange(len(self._slots)))

    def candidates(
        self, inside: Floats, outside: Floats, now: Weights, chance: float
    ) -> Candidates:
        """The conditions with these tallies, and the sets that the tallies suggest.

        `now` is the weight of the entries that were tallied, inside the class and outside it. To
        join a set, a value needs more than `chance` nats of evidence that its own rate is higher.
        """
        sets = self._sets(inside, outside, now, chance) if len(self._members) else []
        if not sets:
            return Candidates(self, [], self.attribute, inside, outside)
        return Candidates(
            self,
            sets,
            np.append(self.attribute, [self.attribute[each[0]] for each in sets]),
            np.append(inside, [inside[each].sum() for each in sets]),
            np.append(outside, [outside[each].sum() for each in sets]),
        )

    @cached_property
    def _luck(self) -> Floats:
        """For each value that may join a set, the evidence that the luckiest of its like shows."""
        attributes = self.attribute.take(self._members)
        luck: Floats = np.log(np.bincount(attributes).take(attributes))
        return luck

    def _sets(
        self, inside: Floats, outside: Floats, now: Weights, chance: float
    ) -> list[list[int]]:
        """For each attribute, its best two values, its best three and so on."""
        rate = now[0] / sum(now)
        hits, misses = inside.take(self._members), outside.take(self._members)
        above = np.flatnonzero(hits > rate * (hits + misses))
        strength = evidence(hits.take(above), misses.take(above), rate)
        clear = strength > np.maximum(self._luck.take(above), chance)
        members = self._members.take(above[clear])
        ranked = members.take(np.lexsort([-strength[clear], self.attribute.take(members)]))
        sets = []
        for _, (first, *others) in groupby(ranked.tolist(), self.attribute.item):
            best = [first, *(at for at in others if inside[at] >= _LEAST_SHARE * inside[first])]
            sets += [best[:size] for size in range(2, min(len(best), MOST_VALUES) + 1)]
        return sets


@dataclass(frozen=True, eq=False)
class Candidates:
    """A catalogue's conditions and then some sets, with their weights in and outside a class."""

    catalogue: Catalogue
    sets: list[list[int]]
    """The places in the catalogue of each set's values."""
    attribute: Ints
    inside: Floats
    outside: Floats

    def __getitem__(self, at: int) -> Condition:
        if at < len(self.catalogue):
            return self.catalogue[at]
        codes = self.catalogue.low[self.sets[at - len(self.catalogue)]]
        return Condition.among(int(self.attribute[at]), codes.tolist())
