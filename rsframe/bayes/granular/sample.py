"""The terms of the sample's own rows, each computed as if that row had not been counted."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.bayes.granular.recipe import Group
from rsframe.bayes.granular.terms import Floats, class_shares, group_term, single_term, smooth

MAX_CELLS = 4096
# The most cells that one attribute has in a group: the finest of these that fits is used.
RESOLUTIONS = (32, 16, 12, 8, 6, 5, 4)


class Sample:
    """Coded rows, all of which are counted, and the first `scored` of which are scored."""

    def __init__(
        self,
        codes: NDArray[np.integer[Any]],
        sizes: Sequence[int],
        ordered: Sequence[int],
        labels: NDArray[np.integer[Any]],
        weights: Floats,
        n_classes: int,
        scored: int,
    ) -> None:
        self.codes, self.sizes, self.ordered = codes, sizes, ordered
        self.labels, self.weights = labels.astype(np.intp), weights
        self.n_classes, self.scored = n_classes, scored
        self.class_counts = np.bincount(self.labels, weights, n_classes).astype(float)
        self._own = np.zeros((n_classes, scored), np.float32)
        self._own[self.labels[:scored], np.arange(scored)] = np.minimum(weights[:scored], 1)
        self._shares = class_shares(self.class_counts[:, None] - self._own).astype(np.float32)
        self._axes: dict[tuple[int, int], tuple[tuple[int, ...] | None, int]] = {}
        self._columns: dict[Any, Any] = {}
        self._margins: dict[Any, Floats] = {}

    def single(self, attribute: int) -> Group:
        return Group((attribute,), (None,), (int(self.ordered[attribute]),))

    def group(self, attributes: tuple[int, ...]) -> Group | None:
        """Return the attributes on the finest cells that fit one table, if any do."""
        for limit in RESOLUTIONS:
            if math.prod(self._width(j, limit) for j in attributes) <= MAX_CELLS:
                cells, ordered = zip(*(self._axis(j, limit) for j in attributes), strict=True)
                return Group(attributes, cells, ordered)
        return None

    def _width(self, j: int, limit: int) -> int:
        return int(self.sizes[j] - self.ordered[j] + min(self.ordered[j], limit))

    def _axis(self, j: int, limit: int) -> tuple[tuple[int, ...] | None, int]:
        if (j, limit) not in self._axes:
            size, bins = int(self.sizes[j]), int(self.ordered[j])
            if bins <= limit:
                self._axes[j, limit] = None, bins
            else:
                cells = np.r_[np.arange(bins) * limit // bins, limit + np.arange(size - bins)]
                self._axes[j, limit] = tuple(cells.tolist()), limit
        return self._axes[j, limit]

    def _column(self, j: int, cells: tuple[int, ...] | None) -> Any:
        if (j, cells) not in self._columns:
            lookup = np.arange(self.sizes[j]) if cells is None else np.array(cells)
            known = self.codes[j] < self.sizes[j]
            width = int(lookup.max(initial=0)) + 1
            column = np.append(lookup, 0).astype(np.min_scalar_type(width)).take(self.codes[j])
            self._columns[j, cells] = column, width, None if known.all() else known
        return self._columns[j, cells]

    def _counts(self, group: Group, bandwidth: float) -> Any:
        columns = [self._column(*a) for a in zip(group.attributes, group.cells, strict=True)]
        shape = [width for _, width, _ in columns]
        size = math.prod(shape)
        cell = np.zeros(len(self.labels), np.int32)
        weights = self.weights
        for column, width, known in columns:
            cell *= width
            cell += column
            if known is not None:
                weights = weights * known
        counts = np.bincount(self.labels * size + cell, weights, self.n_classes * size)
        smoothed = smooth(counts.astype(np.float32).reshape(-1, *shape), group.ordered, bandwidth)
        rows = smoothed.reshape(-1, size).take(cell[: self.scored], axis=1)
        rows -= self._own
        np.maximum(rows, 0, out=rows)
        if weights is not self.weights:
            rows *= weights[: self.scored] > 0
        return rows

    def term(self, group: Group, bandwidth: float) -> Floats:
        """Return the group's leave-one-out term, as classes by scored rows."""
        counts = self._counts(group, bandwidth)
        if len(group.attributes) == 1:
            return single_term(counts, self._shares)
        singles = np.zeros_like(counts)
        for j, cells, bins in zip(group.attributes, group.cells, group.ordered, strict=True):
            key = j, cells, bandwidth if bins else 0
            if key not in self._margins:
                self._margins[key] = self.term(Group((j,), (cells,), (bins,)), bandwidth)
            singles += self._margins[key]
        return group_term(counts, singles, self._shares)
