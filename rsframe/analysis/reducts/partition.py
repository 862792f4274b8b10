"""Granules as one number for each entry of the counts, refined an attribute at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.counting.arrays import CountArrays

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

# Direct addressing beats sorting while the keys span at most this many slots for each entry.
_DENSE_SLOTS = 3
# Attributes are counted together while their joint table stays in the processor's cache.
_FUSED_CELLS = 1 << 17


@dataclass(frozen=True)
class Tallies:
    """The weight of each class that occurs in each granule."""

    granule: Ints
    label: Ints
    inside: Floats

    @cached_property
    def size(self) -> Floats:
        """The size of each cell's granule."""
        sizes: Floats = np.bincount(self.granule, self.inside).astype(float, copy=False)
        return sizes.take(self.granule)

    @cached_property
    def classes(self) -> Ints:
        """The number of classes in each cell's granule."""
        return np.bincount(self.granule).take(self.granule)


@dataclass(frozen=True)
class Partition:
    """Some entries of the counts, each with the number of its granule.

    Granules are numbered in the order of their values, so the order of the entries never shows.
    The numbers are below `count`, and some may be unused.
    """

    arrays: CountArrays
    entries: Ints | None  # None stands for all of them, and saves a copy of each column
    ids: Ints
    count: int

    @classmethod
    def whole(cls, arrays: CountArrays) -> Partition:
        """Every entry, in one granule."""
        return cls(arrays, None, np.zeros(len(arrays.labels), np.intp), 1)

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, values: NDArray[Any]) -> NDArray[Any]:
        """Of one value for each entry of the counts, those of this partition's entries."""
        return values if self.entries is None else values.take(self.entries)

    @property
    def positions(self) -> Ints:
        """Where this partition's entries stand in the counts."""
        return np.arange(len(self)) if self.entries is None else self.entries

    def by_entry(self) -> Ints:
        """The granule of each entry of the counts, for a partition that has them all."""
        ids = np.empty(len(self), np.intp)
        ids[self.positions] = self.ids
        return ids

    @cached_property
    def labels(self) -> Ints:
        return self.take(self.arrays.labels)

    @cached_property
    def weights(self) -> Floats:
        return self.take(self.arrays.weights).astype(np.float64, copy=False)

    def refine(self, attributes: Sequence[int], varied: Ints | None = None) -> Partition:
        """Split the granules by further attributes.

        With `varied`, a value for each entry of the counts, only the granules that hold more than
        one such value are kept. The others could be split forever without changing it.
        """
        part, start = self, 0
        while True:
            room = 2**63 // (max(part.count, 1) << len(part).bit_length())
            word = _leading(attributes[start:], self.arrays.sizes, room)
            part, start = part._split(word), start + len(word)
            if varied is not None:
                part = part.select(part._varies(part.take(varied)))
            if start == len(attributes) or not len(part):
                return part

    def select(self, granules: Mask) -> Partition:
        """The entries of the chosen granules."""
        kept = np.flatnonzero(granules.take(self.ids))
        if len(kept) == len(self):
            return self
        chosen = np.flatnonzero(granules)
        ids = _ranks(chosen, self.count).take(self.ids.take(kept))
        entries = kept if self.entries is None else self.entries.take(kept)
        return Partition(self.arrays, entries, ids, len(chosen))

    def cells(self, attributes: Sequence[int] = (), weights: Floats | None = None) -> Tallies:
        """Count the classes in the granules that further attributes would give."""
        n_classes = self.arrays.n_classes
        if self._span(attributes) * n_classes >= 2**63:
            return self.refine(attributes).cells()
        weights = self.weights if weights is None else weights
        keys = self._keys(attributes) * n_classes
        keys += self.labels
        span = self._span(attributes) * n_classes
        if span <= _DENSE_SLOTS * len(self):
            return _table_cells(np.bincount(keys, weights), n_classes)
        order, keys = _sort(keys, span)
        starts = np.flatnonzero(_starts(keys))
        keys = keys.take(starts)
        granule = keys // n_classes
        inside = np.add.reduceat(weights.take(order), starts)
        return Tallies(_run_numbers(_starts(granule)), keys - granule * n_classes, inside)

    def cells_by_each(self, attributes: Sequence[int]) -> Iterator[Tallies]:
        """`cells([attribute])` for each attribute. One pass counts several where that fits."""
        sizes, n_classes = self.arrays.sizes, self.arrays.n_classes
        room = min(_FUSED_CELLS, len(self) // 8) // max(self.count * n_classes, 1)
        start = 0
        while start < len(attributes):
            group = _leading(attributes[start:], sizes, room)
            start += len(group)
            if len(group) == 1:
                yield self.cells(group)
                continue
            keys = self._keys(group) * n_classes
            keys += self.labels
            table: Floats = np.bincount(keys, self.weights, self._span(group) * n_classes)
            for attribute in group:
                table = table.reshape(self.count, sizes[attribute], -1)
                own = table.reshape(self.count, sizes[attribute], -1, n_classes)
                yield _table_cells(np.einsum("gvrc->gvc", own).ravel(), n_classes)
                table = table.sum(axis=1)

    def _span(self, attributes: Sequence[int]) -> int:
        span = self.count
        for attribute in attributes:
            span *= self.arrays.sizes[attribute]
        return span

    def _keys(self, attributes: Sequence[int]) -> Ints:
        # The narrowest dtype that holds the keys moves the least memory.
        span = self._span(attributes) * self.arrays.n_classes
        keys: Ints = self.ids.astype(np.int32 if span < 2**31 else np.int64)
        for attribute in attributes:
            keys *= self.arrays.sizes[attribute]
            np.add(keys, self.take(self.arrays.codes[attribute]), out=keys, casting="unsafe")
        return keys

    def _split(self, attributes: Sequence[int]) -> Partition:
        if not attributes or not len(self):
            return self
        keys, span = self._keys(attributes), self._span(attributes)
        if span <= len(self):
            return Partition(self.arrays, self.entries, keys.astype(np.intp), span)
        order, keys = _sort(keys, span)
        ids = _run_numbers(_starts(keys))
        entries = order if self.entries is None else self.entries.take(order)
        return Partition(self.arrays, entries, ids, int(ids[-1]) + 1)

    def _varies(self, values: Ints) -> Mask:
        one_of = np.empty(self.count, values.dtype)
        one_of[self.ids] = values
        varies = np.zeros(self.count, np.bool_)
        varies[self.ids.take(np.flatnonzero(one_of.take(self.ids) != values))] = True
        return varies


def project(arrays: CountArrays, attributes: Sequence[int]) -> CountArrays:
    """The same rows counted on some of the attributes, in the order of their values."""
    return merged(arrays, attributes)[0]


def merged(arrays: CountArrays, attributes: Sequence[int]) -> tuple[CountArrays, Ints]:
    """`project`, and the new entry that each old one went into."""
    with_class = replace(
        arrays, codes=[*arrays.codes, arrays.labels], sizes=[*arrays.sizes, arrays.n_classes]
    )
    part = Partition.whole(with_class).refine([*attributes, len(arrays.codes)])
    weights: NDArray[Any] = np.zeros(part.count, arrays.weights.dtype)
    np.add.at(weights, part.ids, part.take(arrays.weights))
    one_of = np.empty(part.count, np.intp)
    one_of[part.ids] = part.positions
    used = np.flatnonzero(weights)
    distinct = arrays.on(attributes).take(one_of.take(used))
    return replace(distinct, weights=weights.take(used)), _ranks(used, part.count).take(
        part.by_entry()
    )


def _leading(attributes: Sequence[int], sizes: list[int], room: int) -> Sequence[int]:
    """The leading attributes whose values make at most `room` combinations, and at least one."""
    span = 1
    for taken, attribute in enumerate(attributes):
        span *= sizes[attribute]
        if taken and span > room:
            return attributes[:taken]
    return attributes


def _table_cells(table: NDArray[Any], n_classes: int) -> Tallies:
    keys = np.flatnonzero(table > 0)
    granule = keys // n_classes
    return Tallies(granule, keys - granule * n_classes, table.take(keys).astype(float, copy=False))


def _sort(keys: Ints, span: int) -> tuple[Ints, Ints]:
    """The order that sorts keys below `span`, and the sorted keys."""
    bits = len(keys).bit_length()
    if span << bits > 2**63:
        order = np.argsort(keys)
        return order, keys.take(order)
    # Sorting values with their positions in the low bits is several times faster than argsort.
    packed = keys.astype(np.int64, copy=False) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed & ((1 << bits) - 1), packed >> bits


def _starts(ordered: Ints) -> Mask:
    starts = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def _run_numbers(starts: Mask) -> Ints:
    numbers = starts.astype(np.intp)
    numbers[:1] = 0
    return np.cumsum(numbers, out=numbers)


def _ranks(chosen: Ints, span: int) -> Ints:
    ranks = np.empty(span, np.intp)
    ranks[chosen] = np.arange(len(chosen))
    return ranks
