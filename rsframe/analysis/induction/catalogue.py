"""Every condition that a rule can gain, all counted in one pass over the entries."""

from functools import cached_property

import numpy as np

from rsframe.analysis.induction.conditions import Condition
from rsframe.analysis.reducts.partition import Floats, Ints
from rsframe.counting.arrays import CountArrays

_BLOCK_CELLS = 1 << 16


class Catalogue:
    """The conditions that a rule can gain: each value, and for bins each "up to" and "from".

    Every value of every attribute has a slot. A tally gives the weight in each slot, and a
    condition's weight is the sum over a run of slots.
    """

    def __init__(self, arrays: CountArrays) -> None:
        self.arrays = arrays
        runs = [np.empty((3, 0), np.intp)]
        for attribute, (size, bins) in enumerate(zip(arrays.sizes, arrays.ordered, strict=True)):
            inner, values = np.arange(1, bins - 1), np.arange(size)
            # Ranges stand first, so that they win a tie with a single bin.
            low = np.concatenate([np.zeros_like(inner), inner, values])
            high = np.concatenate([inner, np.full_like(inner, bins - 1), values])
            runs.append(np.stack([np.full_like(low, attribute), low, high]))
        self.attribute, self._low, self._high = np.concatenate(runs, axis=1)

        offsets = np.cumsum([0, *arrays.sizes])
        self._n_slots = int(offsets[-1])
        self._first = offsets[self.attribute] + self._low
        self._past = offsets[self.attribute] + self._high + 1
        dtype = np.min_scalar_type(self._n_slots)
        self._slots = np.empty((len(arrays.labels), len(arrays.codes)), dtype)
        for attribute, codes in enumerate(arrays.codes):
            self._slots[:, attribute] = codes.astype(dtype) + int(offsets[attribute])

    def __len__(self) -> int:
        return len(self.attribute)

    def __getitem__(self, at: int) -> Condition:
        return Condition(int(self.attribute[at]), int(self._low[at]), int(self._high[at]))

    def tally(self, entries: Ints) -> Floats:
        """For each condition, the weight of the given entries that meet it."""
        width = self._slots.shape[1]
        block = max(_BLOCK_CELLS, self._n_slots) // max(width, 1) + 1
        sums = np.zeros(self._n_slots + 1)
        for start in range(0, len(entries), block):
            some = entries[start : start + block]
            weights = self.arrays.weights.take(some).repeat(width)
            sums[1:] += np.bincount(self._slots.take(some, axis=0).ravel(), weights, self._n_slots)
        np.cumsum(sums, out=sums)
        tally: Floats = sums.take(self._past) - sums.take(self._first)
        return tally

    @cached_property
    def totals(self) -> Floats:
        """The tally of all the entries."""
        return self.tally(np.arange(len(self._slots)))
