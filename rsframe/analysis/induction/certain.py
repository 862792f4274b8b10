"""Sequential covering with certain rules, where each entry counts once.

A table may need thousands of such rules. They need no weights and no statistics, so sets of
entries can be Python integers with a bit for each, and counts outside the class never change.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache, reduce
from itertools import accumulate
from operator import and_

import numpy as np

from rsframe.analysis.induction.catalogue import Catalogue
from rsframe.analysis.induction.conditions import Premise, conjoin
from rsframe.analysis.induction.covering import first_best
from rsframe.analysis.reducts.partition import Floats, Ints, Mask

# The entries outside the class that meet a premise are remembered if there are this many.
_WORTH_KEEPING = 64
_KEPT_BYTES = 1 << 26


class CertainSearch:
    """Finds certain rules for one set of a table's entries after another."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._length = catalogue, len(catalogue.arrays.labels)
        self._logs = np.log(np.arange(self._length + 1).clip(1))
        self._meeting = lru_cache(_KEPT_BYTES // (self._length + 200) + 64)(self._entries_meeting)
        self._condition = cache(catalogue.__getitem__)
        self._kept: dict[frozenset[int], tuple[Ints, Ints]] = {}
        self._room = 0

    def cover(self, members: Mask, others: Mask) -> Iterator[tuple[Premise, float]]:
        """Premises that match none of `others`, each with the members that are left after it.

        Together they match all the members, each of which some premise must part from `others`.
        """
        self._kept, self._room = {}, _KEPT_BYTES
        left, outside = np.flatnonzero(members), np.flatnonzero(others)
        left_bits, other_bits = _as_bits(members), _as_bits(others)
        inside, start = self._catalogue.count(left), (outside, self._catalogue.count(outside))
        while len(left):
            chosen = self._pruned(self._grown(left, inside, *start), left_bits, other_bits)
            bits = reduce(and_, (self._meeting(at)[1] for at in chosen), left_bits)
            left_bits ^= bits
            is_matched = _as_mask(bits, self._length).take(left)
            matched, left = left[is_matched], left[~is_matched]
            inside = inside - self._catalogue.count(matched)
            yield conjoin(map(self._condition, chosen)), len(left)

    def _grown(self, members: Ints, inside: Ints, others: Ints, outside: Ints) -> list[int]:
        """Add the condition with the best FOIL gain until none of `others` is left."""
        chosen: list[int] = []
        while len(others):
            best = self._most_informative(inside, outside, len(members), len(others))
            chosen.append(best)
            if not outside[best]:
                break
            holds = self._meeting(best)[0]
            if inside[best] < len(members):
                members = members[holds.take(members)]
                inside = self._catalogue.count(members)
            others, outside = self._narrowed(chosen, others, holds, outside[best])
        return chosen

    def _narrowed(self, chosen: list[int], others: Ints, holds: Mask, n: int) -> tuple[Ints, Ints]:
        """The `n` others that meet the last condition too, and their counts."""
        key = frozenset(chosen) if n >= _WORTH_KEEPING else None
        if key in self._kept:
            return self._kept[key]
        others = others.compress(holds.take(others))
        found = others, self._catalogue.count(others)
        if key and self._room > 0:
            self._kept[key] = found
            self._room -= others.nbytes + found[1].nbytes
        return found

    def _most_informative(self, inside: Ints, outside: Ints, members: int, others: int) -> int:
        logs = self._logs
        gains: Floats = logs.take(inside)
        gains -= logs.take(inside + outside)
        gains += math.log1p(others / members)
        gains *= inside
        # A condition that keeps no member, or sheds no other entry, gains nothing.
        if gains[best := first_best(gains)] > 1e-9:
            return best
        usable = np.flatnonzero((inside > 0) & (outside < others))
        return int(usable[first_best(gains.take(usable).round(9))])

    def _pruned(self, chosen: list[int], left: int, others: int) -> list[int]:
        """Drop needless conditions one by one, each time that whose loss adds the most members."""
        sets = {at: self._meeting(at)[1] for at in chosen}
        spare = chosen
        while True:
            # A condition that is needed now stays needed, so only the spare ones are tried again.
            needed = reduce(and_, (sets[at] for at in sets if at not in spare), left | others)
            before = accumulate((sets[at] for at in spare[:-1]), and_, initial=needed)
            after = [*accumulate((sets[at] for at in spare[:0:-1]), and_, initial=needed)][::-1]
            without = zip(spare, map(and_, before, after, strict=True), strict=False)
            gains = {at: wide.bit_count() for at, wide in without if not wide & others}
            if not gains:
                return list(sets)
            dropped = max(gains, key=gains.__getitem__)
            del sets[dropped], gains[dropped]
            if not (spare := list(gains)):
                return list(sets)

    def _entries_meeting(self, at: int) -> tuple[Mask, int]:
        condition = self._condition(at)
        holds = condition.holds(self._catalogue.arrays.codes[condition.attribute])
        return holds, _as_bits(holds)


def _as_bits(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def _as_mask(bits: int, length: int) -> Mask:
    packed = np.frombuffer(bits.to_bytes(length // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").view(np.bool_)
