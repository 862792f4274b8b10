"""Which of many premises each row meets, 64 premises to a machine word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.induction.conditions import Premise
from rsframe.analysis.reducts.partition import Ints

# A block of rows has this many words, which keeps it in the processor's cache.
_BLOCK_WORDS = 1 << 15
_ONE = np.uint64(1)


class Matches(NamedTuple):
    """The pairs of a row and a premise that it meets, for a block of rows, by row and premise."""

    block: slice
    rows: Ints
    """Counted from the start of the block."""
    premises: Ints


class Matcher:
    """For each code of each attribute, a bit for each premise that allows it.

    A row meets the premises whose bits are set for all of its codes.
    """

    def __init__(self, premises: Sequence[Premise], sizes: Sequence[int]) -> None:
        """The codes of attribute j are below `sizes[j]`."""
        everything = np.arange(len(premises))
        self._all = np.zeros(len(premises) // 64 + 1, np.uint64)
        np.bitwise_or.at(self._all, everything // 64, _bits(everything))
        runs = defaultdict(list)
        for at, premise in enumerate(premises):
            for attribute, low, high, also in premise:
                runs[attribute].append((at, low, high + 1))
                for code in also:
                    runs[attribute].append((at, code, code + 1))
        self._tables = {at: self._table(np.array(runs[at]), sizes[at]) for at in runs}

    def _table(self, runs: Ints, size: int) -> tuple[Ints, NDArray[np.uint64]]:
        """Each code's row of the table, and the table. Codes that no premise parts share a row."""
        premises, starts, stops = runs.T
        edges = np.unique(np.concatenate([[0], starts, stops]))
        # A premise's bit flips where each of its runs starts and stops, and starts as 0.
        named = np.unique(premises)
        flipping = np.concatenate([named, premises, premises])
        places = np.searchsorted(edges, np.concatenate([np.zeros_like(named), starts, stops]))
        flips = np.zeros((len(edges), len(self._all)), np.uint64)
        flips[0] = self._all
        np.bitwise_xor.at(flips, (places, flipping // 64), _bits(flipping))
        rows = np.searchsorted(edges, np.arange(size), side="right") - 1
        return rows, np.bitwise_xor.accumulate(flips, axis=0)

    def matches(self, codes: Sequence[Ints], length: int, most: int = 1 << 15) -> Iterator[Matches]:
        """The matches of `length` rows, in at least one block of at most `most` rows."""
        step = min(_BLOCK_WORDS // len(self._all) + 1, most)
        for start in range(0, max(length, 1), step):
            block = slice(start, min(start + step, length))
            met = np.tile(self._all, (block.stop - start, 1))
            for attribute, (rows, table) in self._tables.items():
                met &= table.take(rows.take(codes[attribute][block]), axis=0)
            yield Matches(block, *_set_bits(met))


def _bits(numbers: Ints) -> NDArray[np.uint64]:
    return _ONE << (numbers % 64).astype(np.uint64)


def _set_bits(words: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    """The row and the number of every set bit, in order."""
    places = np.flatnonzero(words.ravel() != 0)
    rows, columns = np.divmod(places, words.shape[1])
    left = words.take(places)
    counts = np.bitwise_count(left).astype(np.intp)
    numbers = (columns * 64).repeat(counts)
    slots = np.cumsum(counts) - counts
    while len(left):
        lowered = left - _ONE
        numbers[slots] += np.bitwise_count(~left & lowered)
        left &= lowered
        more = np.flatnonzero(left != 0)
        left, slots = left.take(more), slots.take(more) + 1
    return rows.repeat(counts), numbers
