"""The binning methods, on one column's sorted rows.

Methods that use only the order of values return *splits*: split k lies between the distinct
values k − 1 and k. Methods that use distances return fractions of the column's range.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Places = NDArray[np.intp]

# MDLP tries every split while splits × classes stay under this. Past it, it tries evenly spaced
# ones and then all those around the best.
_MDLP_CELLS = 2**15
_KMEANS_STEPS = 300


@dataclass(frozen=True, eq=False)
class SortedRows:
    """Rows in order of value. `ranks` numbers the distinct values from 0."""

    ranks: Places
    labels: Places
    weights: Floats

    @cached_property
    def value_weights(self) -> Floats:
        """The weight of each distinct value."""
        return np.bincount(self.ranks, self.weights).astype(np.float64)


def quantile_splits(weights: Floats, bins: int) -> list[int]:
    """Bins of equal weight, as nearly as ties allow.

    Each cut shares out what is left, so a value that fills several quantiles costs only one bin.

    >>> quantile_splits(np.array([80.0, 5, 5, 5, 5]), 3)
    [1, 3]
    """
    if len(weights) <= bins:
        return list(range(1, len(weights)))
    # A memoryview gives plain floats, which the loop handles several times faster than NumPy's.
    below = np.concatenate([[0.0], np.cumsum(weights)]).data.cast("B").cast("d")
    splits, last = [], 0
    for bins_left in range(bins, 1, -1):
        target = below[last] + (below[-1] - below[last]) / bins_left
        after = bisect_left(below, target, hi=len(weights))
        nearest = after - 1 if target - below[after - 1] <= below[after] - target else after
        # Each later bin needs a value of its own.
        last = min(max(nearest, last + 1), len(weights) - bins_left + 1)
        splits.append(last)
    return splits


def mdlp_splits(rows: SortedRows) -> list[int]:
    """Fayyad and Irani's method: split by class entropy while the gain pays for the cut."""
    if not len(rows.ranks):
        return []
    n_classes, n_values = int(rows.labels.max()) + 1, int(rows.ranks[-1]) + 1
    splits, pending = [], [(0, n_values)]
    while pending:
        low, high = pending.pop()
        if high - low > 1:
            split, left, right = _best_split(rows, low, high, n_classes)
            if _pays_for_itself(left, right):
                splits.append(split)
                pending += [(low, split), (split, high)]
    return sorted(splits)


def width_fractions(bins: int) -> Floats:
    """Bins of equal width."""
    return np.arange(1, bins) / bins


def canopy_fractions(places: Floats, weights: Floats, radius: float) -> Floats:
    """Canopy-K-means on ascending distinct places, with the radius in standard deviations.

    Canopies choose the number of clusters and their first centres, k-means moves the centres,
    and the cuts lie midway between them.
    """
    mean = np.average(places, weights=weights)
    reach = radius * math.sqrt(np.average((places - mean) ** 2, weights=weights))
    ends = [0]
    while ends[-1] < len(places):
        ends.append(int(np.searchsorted(places, places[ends[-1]] + reach, side="right")))
    edges = np.array(ends)
    for _ in range(_KMEANS_STEPS):
        starts = edges[:-1]
        centres = np.add.reduceat(places * weights, starts) / np.add.reduceat(weights, starts)
        midway: Floats = (centres[:-1] + centres[1:]) / 2
        moved = np.unique(np.concatenate([[0], np.searchsorted(places, midway), [len(places)]]))
        if np.array_equal(moved, edges):
            break
        edges = moved
    return midway


def _best_split(
    rows: SortedRows, low: int, high: int, n_classes: int
) -> tuple[int, Floats, Floats]:
    """The split of values low..high with the least entropy, and the class counts on each side."""
    start, stop = np.searchsorted(rows.ranks, [low, high])
    ranks, labels, weights = (a[start:stop] for a in (rows.ranks, rows.labels, rows.weights))
    first, last = low + 1, high - 1
    while True:
        stride = -(-(last - first + 1) // max(_MDLP_CELLS // n_classes, 16))
        tried = np.arange(first, last + 1, stride)
        stretch = np.clip((ranks - first) // stride + 1, 0, len(tried))
        cells = np.bincount(
            labels * (len(tried) + 1) + stretch, weights, n_classes * (len(tried) + 1)
        )
        below = cells.reshape(n_classes, -1).cumsum(axis=1)
        left, right = below[:, :-1], below[:, -1:] - below[:, :-1]
        disorder = _bits(left) + _bits(right)
        # Ties go to the lowest cut, whatever the rounding.
        best = int(np.argmax(disorder <= disorder.min() + 1e-9))
        cut = int(tried[best])
        if stride == 1:
            return cut, left[:, best], right[:, best]
        first, last = max(first, cut - stride), min(last, cut + stride)


def _pays_for_itself(left: Floats, right: Floats) -> bool:
    """The minimum description length test."""
    parts = (left + right, left, right)
    rows = float(parts[0].sum())
    if rows <= 1 or min(left.sum(), right.sum()) <= 0:
        return False
    classes = [int(np.count_nonzero(part)) for part in parts]
    bits = [float(_bits(part)) for part in parts]
    whole, *sides = (k * b / part.sum() for k, b, part in zip(classes, bits, parts, strict=True))
    cost = math.log2(rows - 1) + math.log2(3 ** classes[0] - 2) - whole + sum(sides)
    return classes[0] > 1 and bool(bits[0] - bits[1] - bits[2] > cost)


def _bits(counts: Floats) -> Floats:
    """Rows × class entropy, for counts with the classes on the first axis."""

    def x_log_x(x: Floats) -> Floats:
        return x * np.log2(np.maximum(x, np.finfo(float).tiny))

    return np.asarray(x_log_x(counts.sum(axis=0)) - x_log_x(counts).sum(axis=0))
