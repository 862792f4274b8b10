"""What a subset of the attributes must keep, and how far short of that it falls.

Each criterion gives every granule a *signature*: its class distribution for entropy, and its only
class or "mixed" for dependency. A subset keeps the criterion exactly if and only if it never
merges granules of different signatures, so exact answers never rest on comparing sums of floats.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.reducts.partition import Floats, Ints, Partition, Tallies
from rsframe.counting.arrays import CountArrays
from rsframe.measures.regions import dependency
from rsframe.measures.thresholds import PAWLAK, Thresholds

CRITERIA = ("entropy", "dependency")

# Shares of fractional weights that are this close, relative to their size, are the same share.
_SAME_SHARE = 1e-10


def entropy_losses(cells: Tallies) -> Floats:
    """Each cell's part of N · H(decision | granule), in nats."""
    losses: Floats = cells.inside * np.log(cells.size / cells.inside)
    return losses


def class_sizes(arrays: CountArrays) -> Floats:
    """The weight of each class."""
    return np.bincount(arrays.labels, arrays.weights, arrays.n_classes).astype(np.float64)


@dataclass(frozen=True)
class Criterion:
    """A criterion as a loss that adds up over granules: entropy, or weight outside all regions."""

    name: str
    thresholds: Thresholds
    arrays: CountArrays
    class_sizes: Floats
    signatures: NDArray[np.unsignedinteger[Any]]  # for each entry, that of its finest granule
    mixed: Partition  # the granules on all the attributes that hold several classes

    @classmethod
    def of(cls, arrays: CountArrays, name: str, thresholds: Thresholds = PAWLAK) -> Criterion:
        mixed = Partition.whole(arrays).refine(range(len(arrays.codes)), varied=arrays.labels)
        by_shares = name == "entropy" or not thresholds.exact
        kinds = _distributions(mixed).take(mixed.ids) if by_shares else np.zeros(len(mixed), int)
        dtype = np.min_scalar_type(arrays.n_classes + int(kinds.max(initial=0)))
        signatures = arrays.labels.astype(dtype)
        signatures[mixed.positions] = arrays.n_classes + kinds
        return cls(name, thresholds, arrays, class_sizes(arrays), signatures, mixed)

    @property
    def n_attributes(self) -> int:
        return len(self.arrays.codes)

    @property
    def total(self) -> float:
        """The weight of all the rows."""
        return float(self.class_sizes.sum())

    @property
    def least_loss(self) -> float:
        """The loss with all the attributes."""
        return self.loss(self.mixed.cells())

    def unsettled(self, attributes: Sequence[int], within: Partition | None = None) -> Partition:
        """The granules on these attributes that merge different signatures."""
        part = Partition.whole(self.arrays) if within is None else within
        return part.refine(attributes, varied=self.signatures)

    def loss(self, cells: Tallies) -> float:
        return float(self._losses(cells).sum())

    def excess(self, unsettled: Partition) -> float:
        """How much more these granules lose than their rows do on all the attributes."""
        if not len(unsettled):
            return 0.0
        floor = 0.0
        if len(self.mixed):
            entries = np.zeros(len(self.signatures), np.bool_)
            entries[unsettled.positions] = True
            covered = np.zeros(self.mixed.count, np.bool_)
            covered[self.mixed.ids] = self.mixed.take(entries)
            floor = self.loss(self.mixed.select(covered).cells())
        return self.loss(unsettled.cells()) - floor

    def value(self, loss: float) -> float:
        """A loss in the criterion's own terms: bits of conditional entropy, or γ."""
        if self.name == "entropy":
            return loss / self.total / math.log(2)
        return dependency(self.total - loss, self.total)

    def _losses(self, cells: Tallies) -> Floats:
        if self.name == "entropy":
            return entropy_losses(cells)
        sizes = self.class_sizes
        positive = self.thresholds.positive(
            cells.inside, cells.size, sizes.take(cells.label), sizes.sum(), cells.classes == 1
        )
        losses: Floats = cells.inside[np.bincount(cells.granule, positive).take(cells.granule) == 0]
        return losses


def _distributions(mixed: Partition) -> Ints:
    """A number for each granule, equal where the class distributions are."""
    cells = mixed.cells()
    kinds = np.zeros(mixed.count, np.int64)
    if not len(mixed):
        return kinds
    starts = np.flatnonzero(np.diff(cells.granule, prepend=-1))
    lengths = np.diff(starts, append=len(cells.granule))
    if mixed.arrays.weights.dtype.kind == "f":
        seen, inverse = np.unique(cells.inside / cells.size, return_inverse=True)
        jumps = np.diff(seen, prepend=0) > _SAME_SHARE * seen
        shares = np.cumsum(jumps.astype(np.intp)).take(inverse)
    else:
        counts = cells.inside.astype(np.int64)
        lowest_terms = counts // np.gcd.reduceat(counts, starts).repeat(lengths)
        shares = np.unique(lowest_terms, return_inverse=True)[1]
    tokens = np.unique(shares * mixed.arrays.n_classes + cells.label, return_inverse=True)[1]
    # Number each granule's sequence of (class, share) by its ever longer prefixes.
    numbers = np.zeros(len(starts), np.int64)
    longer, used = np.arange(len(starts)), 0
    for position in range(lengths.max()):
        longer = longer[lengths[longer] > position]
        prefixes = numbers[longer] * len(tokens) + tokens[starts[longer] + position]
        distinct, inverse = np.unique(prefixes, return_inverse=True)
        numbers[longer], used = used + inverse, used + len(distinct)
    kinds[np.unique(mixed.ids)] = numbers
    return kinds
