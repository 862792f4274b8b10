"""The sets of attributes on which two granules differ, if a reduct must keep the two apart.

A reduct holds an attribute from each such set, so only the smallest sets matter. They come from
granules that agree on much. On a long table those are found by refining the granules until they
are small, and not by comparing every pair.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.reducts.criterion import Criterion
from rsframe.analysis.reducts.partition import Ints, Partition

type Sets = NDArray[np.uint32]
"""A column of 32-bit words for each set, with a bit for each attribute."""

# Pairs are compared once there are this few, for each entry or in all.
_PAIRS_PER_ENTRY = 4
_FEW_PAIRS = 20_000
_PAIRS_AT_ONCE = 1 << 17
# Supersets do no harm but to slow the search, so only those of so many small sets are weeded out.
_WEEDING_SETS = 2_048


class Differences:
    """Gathers the difference sets of unsettled granules, on the attributes in `free`.

    `watch` is called now and then, with this object. It may raise to give up.
    """

    def __init__(
        self, criterion: Criterion, free: Sequence[int], watch: Callable[[Differences], None]
    ) -> None:
        self.work = 0
        """The pairs compared and the entries refined so far."""
        self._criterion, self._free, self._watch = criterion, free, watch
        self._width = -(-len(free) // 32) * 32
        self._sets: Sets = np.empty((self._width // 32, 0), np.uint32)
        self._waiting: list[Sets] = []

    def __len__(self) -> int:
        return len(self._sets.T)

    def as_flags(self) -> NDArray[np.bool_]:
        """A row for each set found so far, the smallest first, and a flag for each attribute."""
        self._absorb()
        octets = np.ascontiguousarray(self._sets.T).view(np.uint8)
        return np.unpackbits(octets, axis=1, count=len(self._free), bitorder="little").view(
            np.bool_
        )

    def gather(self, part: Partition, differing: int = 0, start: int = 0) -> None:
        """Find the sets of the pairs in these granules that differ on the bits of `differing`.

        The granules agree on every other attribute before `start`.
        """
        sizes = np.bincount(part.ids)
        pairs = int(sizes @ (sizes - 1)) // 2
        # Refining usually saves most pairs. Where it does not, they are all compared after all.
        too_much = self.work + pairs
        if pairs > _PAIRS_PER_ENTRY * len(part) + _FEW_PAIRS:
            for bit in range(start, len(self._free)):
                if self._holds_a_set(differing):
                    return
                if self.work > too_much:
                    break
                self.work += len(part)
                if len(finer := self._criterion.unsettled([self._free[bit]], part)):
                    self.gather(finer, differing, bit + 1)
                differing |= 1 << bit
            else:
                self._waiting.append(self._as_words(differing))
                return
        self._compare(part)

    def _compare(self, part: Partition) -> None:
        columns = [part.take(part.arrays.codes[attribute]) for attribute in self._free]
        rows = np.zeros((len(part), self._width), np.result_type(*{c.dtype for c in columns}))
        rows[:, : len(columns)] = np.transpose(columns)
        for first, second in _conflicting_pairs(part, self._criterion.signatures):
            differ = rows.take(first, axis=0) != rows.take(second, axis=0)
            words = np.packbits(differ, bitorder="little").view(np.uint32).reshape(len(first), -1)
            self._waiting.append(_without_supersets(words.T, self._sets))
            self.work += len(first)
            if sum(sets.shape[1] for sets in self._waiting) > len(self) // 4:
                self._absorb()
            self._watch(self)

    def _absorb(self) -> None:
        """Merge the waiting sets into the known ones."""
        rest = np.hstack([self._sets, *self._waiting])
        rest = rest.take(np.lexsort([*rest, _sizes(rest)]), axis=1)
        rest = rest[:, np.diff(rest, prepend=np.uint32(0)).any(axis=0)]
        kept: list[Sets] = []
        while rest.shape[1] and (room := _WEEDING_SETS - sum(sets.shape[1] for sets in kept)) > 0:
            sizes = _sizes(rest)
            smallest, rest = np.hsplit(rest, [min(np.searchsorted(sizes, sizes[0], "right"), room)])
            kept.append(smallest)
            rest = _without_supersets(rest, smallest)
        self._sets, self._waiting = np.hstack([*kept, rest]), []

    def _holds_a_set(self, attributes: int) -> bool:
        return not (self._sets & ~self._as_words(attributes)).any(axis=0).all()

    def _as_words(self, attributes: int) -> Sets:
        return np.frombuffer(attributes.to_bytes(self._width // 8, "little"), np.uint32)[:, None]


def _sizes(sets: Sets) -> Ints:
    sizes: Ints = np.bitwise_count(sets).sum(axis=0, dtype=np.int32)
    return sizes


def _without_supersets(sets: Sets, known: Sets) -> Sets:
    """The sets that hold none of the first known ones."""
    lacking, known, start = np.ascontiguousarray(~sets), known[:, :_WEEDING_SETS], 0
    while start < known.shape[1] and lacking.shape[1]:
        # Small sets come first and remove the most, so that ever more are tried at once.
        some = known[:, start : start + max(_PAIRS_AT_ONCE // lacking.shape[1], 8), None]
        absent = some[0] & lacking[0]
        for known_words, words in zip(some[1:], lacking[1:], strict=True):
            absent |= known_words & words
        lacking = lacking.compress(absent.min(axis=0) > 0, axis=1)
        start += some.shape[1]
    return ~lacking


def _conflicting_pairs(part: Partition, signatures: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The positions of all pairs of entries that share a granule and differ in signature."""
    signatures = part.take(signatures)
    keys = part.ids * (int(signatures.max()) + 1) + signatures
    order = np.argsort(keys)
    # Each entry pairs with the stretch from the end of its signature to the end of its granule.
    begin, end = _run_ends(keys.take(order)), _run_ends(part.ids.take(order))
    paired = np.flatnonzero(end > begin)
    batches = np.cumsum((end - begin).take(paired)) // _PAIRS_AT_ONCE
    for some in np.split(paired, np.flatnonzero(np.diff(batches)) + 1):
        partners = end.take(some) - begin.take(some)
        second = np.arange(partners.sum()) + (end.take(some) - np.cumsum(partners)).repeat(partners)
        yield order.take(some).repeat(partners), order.take(second)


def _run_ends(ordered: Ints) -> Ints:
    ends = np.flatnonzero(np.diff(ordered, append=-1)) + 1
    return ends.repeat(np.diff(ends, prepend=0))
