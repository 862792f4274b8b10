"""The kernel: which rows relate to which, as blocks of a matrix of bits.

A block covers a few thousand columns. For each attribute and value it keeps one bit for each
column that the value relates to, and a row of the matrix is the AND of its attributes' bit sets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.reducts.partition import Ints, Mask
from rsframe.analysis.relations.reach import Reach

type Words = NDArray[np.uint64]
type Comparison = tuple[Reach, Ints]
"""An attribute's reach, and its code in each entry."""

WORD_BITS = 64
BLOCK_BITS = 2_048
# So many words of the matrix stay in the processor's cache while the attributes are ANDed.
_CACHED_WORDS = 32_768
# Attributes with few values share one look-up of up to this many bit sets.
_FUSED_SETS = 512


@dataclass(frozen=True, eq=False)
class Block:
    """Some entries as columns of the matrix. `slots` gives each its bit, in rising order."""

    entries: Ints
    slots: Ints

    @property
    def words(self) -> int:
        return int(self.slots[-1]) // WORD_BITS + 1


def blocks_of(entries: Ints, slots: Ints) -> Iterator[Block]:
    """Columns cut into blocks. Slots rise, and leave no whole word empty."""
    starts = np.searchsorted(slots, np.arange(0, slots[-1] + 1, BLOCK_BITS))
    for part in np.split(np.arange(len(slots)), starts[1:]):
        yield Block(entries.take(part), slots.take(part) % BLOCK_BITS)


def related(
    comparisons: Sequence[Comparison], rows: Ints, block: Block
) -> Iterator[tuple[Ints, Words]]:
    """Some of the rows at a time, with a bit for each column of the block that relates to each.

    Rows that relate to no column may be left out. The words are overwritten at the next step.
    """
    tables = []
    for reach, codes in comparisons:
        sets, set_of_code, is_live = _bit_sets(reach, codes.take(block.entries), block)
        # Columns come sorted, so a block often has none of the values that a row relates to.
        if is_live.mean() < 0.9:
            rows = rows[is_live.take(codes.take(rows))]
        if not len(rows):
            return
        tables.append((sets, set_of_code, codes))
    first, *others = _fused([(sets, of.take(codes.take(rows))) for sets, of, codes in tables])
    step = _CACHED_WORDS // block.words
    buffers = np.empty((2, min(step, len(rows)), block.words), np.uint64)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        bits, more = buffers[:, : len(rows[part])]
        # "clip" skips the buffering that checked indices need.
        first[0].take(first[1][part], axis=0, out=bits, mode="clip")
        for sets, index in others:
            bits &= sets.take(index[part], axis=0, out=more, mode="clip")
        yield rows[part], bits


def _bit_sets(reach: Reach, codes: Ints, block: Block) -> tuple[Words, Ints, Mask]:
    """The different sets of columns that codes relate to, each code's set, and if that has any."""
    # A code's level is the number of smaller codes that the block holds.
    level = np.zeros(len(reach.low) + 1, np.int32)
    level[1:][codes] = 1
    np.cumsum(level, out=level)
    below = np.zeros((level[-1] + 1, block.words), np.uint64)
    words, bits = np.divmod(block.slots, WORD_BITS)
    places = (level.take(codes) + 1) * block.words + words
    np.add.at(below.reshape(-1), places, np.uint64(1) << bits.astype(np.uint64))
    np.cumsum(below, axis=0, out=below)

    low, high = level.take(reach.low), level.take(reach.high)
    is_new = np.ones(len(low), np.bool_)
    is_new[1:] = (low[1:] != low[:-1]) | (high[1:] != high[:-1])
    firsts = np.flatnonzero(is_new)
    sets: Words = below.take(high.take(firsts), axis=0)
    sets ^= below.take(low.take(firsts), axis=0)
    has_nulls = reach.nulls_match and level[-1] > level[-2]
    if has_nulls:
        sets |= below[-1] ^ below[level[-2]]
    set_of_code = np.arange(len(firsts)).repeat(np.diff(firsts, append=len(low)))
    return sets, set_of_code, (low < high) | has_nulls


def _fused(tables: list[tuple[Words, Ints]]) -> list[tuple[Words, Ints]]:
    """Look-ups of bit sets by row, with the small ones merged so that fewer are needed."""
    fused: list[tuple[Words, Ints]] = []
    for sets, index in sorted(tables, key=lambda table: len(table[0])):
        if fused and len(fused[-1][0]) * len(sets) <= min(_FUSED_SETS, len(index) // 4):
            earlier, earlier_index = fused.pop()
            index = earlier_index * len(sets) + index
            sets = (earlier[:, None] & sets).reshape(-1, sets.shape[1])
        fused.append((sets, index))
    return fused


class Scale:
    """Weighs sets of a block's columns, word by word."""

    def __init__(self, block: Block, weights: NDArray[np.float64]) -> None:
        starts = np.flatnonzero(np.diff(block.slots // WORD_BITS, prepend=-1))
        self._heaviest = np.maximum.reduceat(weights, starts)
        # A word of equal weights needs only its bits counted. The others are looked up by byte.
        self._uneven = np.flatnonzero(np.minimum.reduceat(weights, starts) < self._heaviest)
        by_bit = np.zeros((block.words, WORD_BITS))
        by_bit.reshape(-1)[block.slots] = weights
        patterns = np.arange(256) >> np.arange(8)[:, None] & 1
        self._by_byte = (by_bit[self._uneven].reshape(-1, 8) @ patterns).reshape(-1)

    def weigh(self, bits: Words) -> NDArray[np.float64]:
        """The weight of the columns in each word."""
        weights: NDArray[np.float64] = np.bitwise_count(bits) * self._heaviest
        if len(self._uneven):
            octets = bits.take(self._uneven, axis=1).view(np.uint8)
            found = self._by_byte.take(octets + np.arange(0, len(self._by_byte), 256))
            weights[:, self._uneven] = found.reshape(len(bits), -1, 8) @ np.ones(8)
        return weights
