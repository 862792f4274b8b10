"""How well granules predict rows that they have not seen.

Each row is predicted from the other rows of its granule, smoothed toward the class frequencies,
and scored by log loss. An attribute that only tells rows apart leaves each row with fewer others
to learn from, so it makes this loss worse, where it would make entropy or γ better.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rsframe.analysis.reducts.criterion import class_sizes
from rsframe.analysis.reducts.partition import Floats, Ints, Partition, Tallies
from rsframe.counting.arrays import CountArrays

# Each set of attributes is scored at the best of these strengths of smoothing, in rows.
_SMOOTHINGS = (0.25, 2.0, 16.0, 128.0)
_SMALLEST_SAMPLE = 4_000


class Effort(NamedTuple):
    """What a search may spend on each size of group."""

    groups: int
    visits: int
    """Of an entry of the counts, by all the groups together."""


def as_observations(arrays: CountArrays) -> tuple[CountArrays, bool]:
    """The counts with weights that say how much evidence there is, and whether they were whole.

    Whole weights count rows. Fractional ones do not say how many rows they stand for, so each
    entry is then one observation.
    """
    weights = arrays.weights.astype(np.float64, copy=False)
    whole = arrays.weights.dtype.kind != "f" or bool((weights == np.rint(weights)).all())
    return replace(arrays, weights=weights if whole else weights / weights.mean()), whole


def margin(tried: int) -> float:
    """The gain in nats that the best of `tried` useless candidates seldom reaches."""
    return 2 * math.log(max(tried, 1)) + 2


def first_least(losses: Sequence[float]) -> int:
    """The position of the first loss that ties with the least."""
    least = min(losses)
    return next(at for at, loss in enumerate(losses) if loss <= least + 1e-12 * abs(least))


@dataclass(frozen=True)
class LeaveOneOut:
    """The leave-one-out log loss of partitions of `arrays`."""

    arrays: CountArrays
    whole: bool
    class_sizes: Floats

    @classmethod
    def of(cls, arrays: CountArrays) -> LeaveOneOut:
        observed, whole = as_observations(arrays)
        return cls(observed, whole, class_sizes(observed))

    def loss(self, part: Partition, attributes: Sequence[int] = ()) -> float:
        """The loss in nats if further attributes split the partition."""
        if self.whole:
            return self._loss(part.cells(attributes), 1.0)
        part = part.refine(attributes)
        cells = part.cells()
        return self._loss(cells, part.cells(weights=part.weights**2 + 1e-300).inside / cells.inside)

    def loss_by_each(self, part: Partition, attributes: Sequence[int]) -> list[float]:
        if self.whole:
            return [self._loss(cells, 1.0) for cells in part.cells_by_each(attributes)]
        return [self.loss(part, [attribute]) for attribute in attributes]

    def helpful_group(
        self, part: Partition, ranked: Sequence[int], largest: int, effort: Effort
    ) -> Sequence[int]:
        """Attributes that help together where none helps alone, as with XOR, or none.

        Pairs are tried, then triples and so on, each size on a sample that keeps it within
        the effort. The best of the sample must then prove itself on all of `part`.
        """
        loss, tried = self.loss(part), 0
        for groups in _groups(ranked, largest, effort.groups):
            tried += len(groups)
            sample = self._sample(part, max(effort.visits // len(groups), _SMALLEST_SAMPLE))
            best = groups[first_least([self.loss(sample, group) for group in groups])]
            if self.loss(part, best) < loss - margin(tried):
                return best
        return ()

    def _loss(self, cells: Tallies, held: Floats | float) -> float:
        # The class frequencies leave the row out too, or a granule of one row would gain by them.
        sizes = self.class_sizes + 0.5
        prior = (sizes.take(cells.label) - held) / (sizes.sum() - held)
        unaided = _total(cells.inside, np.log(1 / prior))
        if (cells.granule == cells.granule[:1]).all():
            return unaided
        # A row alone in its granule gets the frequencies, whatever the smoothing.
        shared = np.flatnonzero(cells.size > held)
        alike, others = ((each - held).take(shared).clip(0) for each in (cells.inside, cells.size))
        weights, alike = cells.inside.take(shared), alike / prior.take(shared)
        return unaided + min(
            _total(weights, np.log((others + smoothing) / (alike + smoothing)))
            for smoothing in _SMOOTHINGS
        )

    def _sample(self, part: Partition, size: int) -> Partition:
        if len(part) <= size:
            return part
        kept = np.flatnonzero(part.take(self._lots) < size / len(part) * 2**32)
        arrays = self.arrays.take(part.positions.take(kept))
        return Partition(arrays, None, part.ids.take(kept), part.count)

    @cached_property
    def _lots(self) -> Ints:
        """A random number for each granule, drawn from its values so that order does not matter."""
        lots = np.zeros(len(self.arrays.labels), np.uint32)
        for codes in self.arrays.codes:
            np.add(lots, codes, out=lots, casting="unsafe")
            lots *= 0x9E3779B1
            lots ^= lots >> 15
        return lots


def _total(weights: Floats, losses: Floats) -> float:
    # Not `@`, whose threads spin for a core on a busy machine and can take ten times as long.
    return float(np.einsum("i,i", weights, losses))


def _groups(ranked: Sequence[int], largest: int, most: int) -> Iterator[list[tuple[int, ...]]]:
    """Pairs, triples and so on of as many of the leading attributes as is affordable."""
    for size in range(2, min(largest, len(ranked)) + 1):
        pool = size
        while pool < len(ranked) and math.comb(pool + 1, size) <= most:
            pool += 1
        # Large groups from part of the attributes would be a shot in the dark.
        if size > 3 and pool < len(ranked):
            return
        yield list(combinations(sorted(ranked[:pool]), size))
