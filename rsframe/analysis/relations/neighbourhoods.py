"""The rows related to each row, summed up by class."""

from __future__ import annotations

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

    def require_within_limit(self) -> None:
        """Refuse work that would take too long."""
        sizes = np.bincount(self._groups).astype(np.float64)
        if (pairs := sizes @ sizes) > MOST_ROWS**2:
            raise LimitError(
                f"This relation would compare {pairs:.1e} pairs of distinct rows, and the limit is "
                f"that of {MOST_ROWS:,} rows. Use a sample, such as table.sample(200_000), or bin "
                "the attributes so that fewer rows differ."
            )

    def class_weights(
        self, advance: Advance, *, weighted: bool, both_ways: bool = False
    ) -> Iterator[tuple[Ints, list[Floats]]]:
        """Some entries at a time, with the weight of each class among the rows related to each.

        `both_ways` adds the same under the reversed relation. Without `weighted` the figures only
        show which classes are there, and come sooner.
        """
        n_classes = self.arrays.n_classes
        for entries, comparisons in self._tiles():
            labels = self.arrays.labels.take(entries).astype(np.intp)
            weights = self.arrays.weights.take(entries) if weighted else np.ones(len(entries))
            ways = [comparisons]
            if both_ways:
                ways.append([(reach.reversed(), codes) for reach, codes in comparisons])
            parts = -(-len(entries) * n_classes // _MOST_CELLS)
            for rows in np.array_split(np.arange(len(entries)), parts):
                found = []
                for way in ways:
                    found.append(np.zeros((len(rows), n_classes)))
                    columns = _add_weights(way, rows, labels, weights, found[-1])
                    _report(columns, len(entries), len(rows) // len(ways), advance)
                advance(len(rows) % len(ways))
                yield entries.take(rows), found

    def in_conflict(self, advance: Advance = lambda _: None) -> Mask:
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
        labels, classes = self.arrays.labels.take(entries), np.arange(self.arrays.n_classes + 1)
        lower_class = Reach(np.zeros_like(classes), classes), labels
        rows = np.arange(len(entries))
        for block in blocks_of(np.argsort(labels, kind="stable"), rows):
            yield block, related([lower_class, *comparisons], rows, block)

    @cached_property
    def _groups(self) -> Ints:
        """A number for each entry, shared by those that agree on all that must be equal."""
        equal = [at for at, reach in enumerate(self.reaches) if reach.is_equality]
        return Partition.whole(self.arrays).refine(equal).by_entry()

    def _tiles(self) -> Iterator[tuple[Ints, list[Comparison]]]:
        """Sets of entries that relate to none outside, with their codes on what is to compare."""
        self.require_within_limit()
        order = np.argsort(self._groups, kind="stable")
        starts = np.flatnonzero(np.diff(self._groups.take(order), prepend=-1))
        sizes = np.diff(starts, append=len(order))
        opens_tile = (np.diff(starts // _TILE_ROWS, prepend=-1) > 0) | (sizes > _TILE_ROWS)
        unequal = [at for at, reach in enumerate(self.reaches) if not reach.is_equality]
        for start, end in pairwise([*starts[opens_tile], len(order)]):
            entries = order[start:end]
            groups = np.cumsum(np.diff(self._groups.take(entries), prepend=-1) > 0) - 1
            comparisons = [(Reach.equal(int(groups[-1]) + 2), groups)]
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
        scale = Scale(block, weights.take(block.entries).astype(np.float64))
        classes, firsts = np.unique(labels.take(block.entries), return_index=True)
        first_words = block.slots.take(firsts) // WORD_BITS
        for some, bits in related(comparisons, rows, block):
            sums = np.add.reduceat(scale.weigh(bits), first_words, axis=1)
            totals[np.ix_(some - rows[0], classes)] += sums
        yield len(block.entries)


def _report(columns: Iterator[int], n_columns: int, worth: int, advance: Advance) -> None:
    """Run a pass over the columns, and show it as `worth` rows of progress."""
    done = 0
    for passed in columns:
        advance((done + passed) * worth // n_columns - done * worth // n_columns)
        done += passed
