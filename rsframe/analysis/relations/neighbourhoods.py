"""The rows related to each row, summed up by class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from rsframe.analysis.reducts.partition import Floats, Ints, Mask, Partition, merged
from rsframe.analysis.relations.bitsets import (
    WORD_BITS,
    Block,
    Comparison,
    Scale,
    Words,
    blocks_of,
    related,
)
from rsframe.analysis.relations.reach import Reach
from rsframe.counting.arrays import CountArrays
from rsframe.errors import LimitError
from rsframe.runtime.progress import Advance

MOST_ROWS = 1_000_000
"""The most distinct rows that are all compared with each other. The work is their square."""

# Small groups of rows are compared side by side, until there are about this many.
_TILE_ROWS = 2_048
# The most weights of a class in a neighbourhood that are held at once.
_MOST_CELLS = 1 << 20


def require_within_limit(group_sizes: Ints) -> None:
    """Refuse groups of distinct rows that have too many pairs to compare."""
    if (pairs := np.square(group_sizes, dtype=np.float64).sum()) > MOST_ROWS**2:
        raise LimitError(
            f"This relation would compare {pairs:.1e} pairs of distinct rows, and the limit is "
            f"that of {MOST_ROWS:,} rows. Use a sample, such as table.sample(200_000), or bin the "
            "attributes so that fewer rows differ."
        )


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Entries of the counts, with how each attribute relates them.

    If the classes are `ordered`, a larger label is a higher class.
    """

    arrays: CountArrays
    reaches: Sequence[Reach]
    ordered: bool

    def __len__(self) -> int:
        return len(self.arrays.labels)

    def on(self, attributes: Sequence[int]) -> Neighbourhoods:
        """The same entries, compared on some of the attributes."""
        reaches = [self.reaches[at] for at in attributes]
        return Neighbourhoods(self.arrays.on(attributes), reaches, self.ordered)

    def distinct(self) -> tuple[Neighbourhoods, Ints]:
        """With equal entries merged, and the new entry that each old one went into."""
        arrays, places = merged(self.arrays, range(len(self.reaches)))
        return replace(self, arrays=arrays), places

    def among(self, entries: Ints) -> Neighbourhoods:
        """Only these entries."""
        return replace(self, arrays=self.arrays.take(entries))

    def class_weights(
        self, advance: Advance, *, both_ways: bool = False, only_conflicts: bool = False
    ) -> Iterator[tuple[Ints, list[Floats]]]:
        """Some entries at a time, with the weight of each class among the rows related to each.

        `both_ways` adds the same under the reversed relation. `only_conflicts` is enough for
        Pawlak's regions, and quicker: each entry then weighs 1, and ordered classes count only
        if they are below the entry's or, the other way, above it.
        """
        n_classes = self.arrays.n_classes
        for entries, comparisons in self._tiles():
            labels = self.arrays.labels.take(entries).astype(np.intp)
            weights = np.ones(len(entries))
            if not only_conflicts:
                weights *= self.arrays.weights.take(entries)
            if only_conflicts and self.ordered:
                comparisons.insert(0, (self._lower_classes, labels))
            ways = [comparisons]
            if both_ways:
                ways.append([(reach.reversed(), codes) for reach, codes in comparisons])
            parts = -(-len(entries) * n_classes // _MOST_CELLS)
            for rows in np.array_split(np.arange(len(entries)), parts):
                found = np.zeros((len(ways), len(rows), n_classes))
                passed = shown = 0
                for way, totals in zip(ways, found, strict=True):
                    for columns in _add_weights(way, rows, labels, weights, totals):
                        passed += columns
                        done = len(rows) * passed // (len(ways) * len(entries))
                        advance(done - shown)
                        shown = done
                yield entries.take(rows), list(found)

    def in_conflict(self, advance: Advance) -> Mask:
        """Which entries are in a pair that the relation holds of, though the classes disagree.

        Under dominance that is a row which dominates one of a higher class.
        """
        found = np.zeros(len(self), np.bool_)
        for entries, comparisons in self._tiles():
            flags = np.zeros(len(entries), np.bool_)
            for block, parts in self._conflicts(entries, comparisons):
                columns = np.zeros(block.words, np.uint64)
                for rows, bits in parts:
                    if bits.any():
                        flags[rows] |= bits.max(axis=1) > 0
                        columns |= np.bitwise_or.reduce(bits, axis=0)
                marks = np.unpackbits(columns.view(np.uint8), bitorder="little").view(np.bool_)
                flags[block.entries] |= marks.take(block.slots)
                advance(len(block.entries))
            found[entries] = flags
        return found

    def count_conflicts(self) -> int:
        """The number of the pairs that `in_conflict` looks for."""
        return sum(
            int(np.bitwise_count(bits).sum())
            for tile in self._tiles()
            for _, parts in self._conflicts(*tile)
            for _, bits in parts
        )

    def _conflicts(
        self, entries: Ints, comparisons: list[Comparison]
    ) -> Iterator[tuple[Block, Iterator[tuple[Ints, Words]]]]:
        """The matrix with only the columns of a lower class than the row's, block by block.

        Where classes have no order the relation is symmetric, so those still show every pair.
        """
        labels, rows = self.arrays.labels.take(entries), np.arange(len(entries))
        for block in blocks_of(np.argsort(labels, kind="stable"), rows):
            yield block, related([(self._lower_classes, labels), *comparisons], rows, block)

    @property
    def _lower_classes(self) -> Reach:
        classes = np.arange(self.arrays.n_classes + 1)
        return Reach(np.zeros_like(classes), classes)

    @cached_property
    def _groups(self) -> Ints:
        """A number for each entry, shared by those that agree on all that must be equal."""
        equal = [at for at, reach in enumerate(self.reaches) if reach.is_equality]
        return Partition.whole(self.arrays).refine(equal).by_entry()

    def _tiles(self) -> Iterator[tuple[Ints, list[Comparison]]]:
        """Sets of entries that relate to none outside, with their codes on what is to compare."""
        order = np.argsort(self._groups, kind="stable")
        starts = np.flatnonzero(np.diff(self._groups.take(order), prepend=-1))
        sizes = np.diff(starts, append=len(order))
        require_within_limit(sizes)
        opens_tile = (np.diff(starts // _TILE_ROWS, prepend=-1) > 0) | (sizes > _TILE_ROWS)
        unequal = [at for at, reach in enumerate(self.reaches) if not reach.is_equality]
        for start, end in pairwise([*starts[opens_tile], len(order)]):
            entries = order[start:end]
            groups = np.cumsum(np.diff(self._groups.take(entries), prepend=-1) > 0) - 1
            comparisons: list[Comparison] = [(Reach.equal(int(groups[-1]) + 2), groups)]
            for at in unequal:
                reach, codes = self.reaches[at], self.arrays.codes[at].take(entries)
                is_sparse = len(reach.low) > 2 * len(entries)
                comparisons.append(reach.among(codes) if is_sparse else (reach, codes))
            yield entries, comparisons


def _add_weights(
    comparisons: list[Comparison], rows: Ints, labels: Ints, weights: Floats, totals: Floats
) -> Iterator[int]:
    """Add up each class in the neighbourhoods of a run of rows. Yields the columns as they pass."""
    # Each class starts a word of its own, and equal weights stand together.
    columns = np.lexsort((weights, labels))
    sizes = np.bincount(labels)
    padding = -sizes % WORD_BITS
    slots = np.arange(len(columns)) + (np.cumsum(padding) - padding).take(labels.take(columns))
    for block in blocks_of(columns, slots):
        scale = Scale(block, weights.take(block.entries))
        classes, firsts = np.unique(labels.take(block.entries), return_index=True)
        first_words = block.slots.take(firsts) // WORD_BITS
        for some, bits in related(comparisons, rows, block):
            sums = np.add.reduceat(scale.weigh(bits), first_words, axis=1)
            totals[np.ix_(some - rows[0], classes)] += sums
        yield len(block.entries)
