"""Lay attributes out on grids of a bounded number of cells."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

MAX_CELLS = 4096
# A group takes the finest of these that fits: so many cells for an ordered attribute, and four
# times as many for a nominal one, whose values lose more by merging.
RESOLUTIONS = (64, 32, 16, 12, 8, 6, 5, 4)


@dataclass(frozen=True, eq=False)
class Axis:
    """One attribute at one resolution, with the cell of each row and whether it is known."""

    attribute: int
    cells: tuple[int, ...] | None
    size: int
    ordered: int
    rows: Integers
    known: Mask | None


@dataclass(frozen=True)
class Grid:
    """The cells of one table."""

    axes: tuple[Axis, ...]

    @property
    def attributes(self) -> tuple[int, ...]:
        return tuple(axis.attribute for axis in self.axes)

    @property
    def ordered(self) -> tuple[int, ...]:
        return tuple(axis.ordered for axis in self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def locate(self) -> tuple[Integers, Mask | None]:
        """Return each row's flat cell, and which rows really have one (None for all)."""
        cell = self.axes[0].rows.astype(np.int32)
        for axis in self.axes[1:]:
            cell *= axis.size
            cell += axis.rows
        masks = [axis.known for axis in self.axes if axis.known is not None]
        return cell, np.all(masks, axis=0) if masks else None


class Grids:
    """Makes the grids of a coded sample. Equal attributes give equal grids."""

    def __init__(
        self, codes: Integers, sizes: Sequence[int], ordered: Sequence[int], n_classes: int
    ) -> None:
        self._codes = codes
        self._sizes = [int(size) for size in sizes]
        self._ordered = [int(bins) for bins in ordered]
        # A table holds a number for each cell and class, so many classes get fewer cells.
        self._max_cells = min(MAX_CELLS, max(32 * MAX_CELLS // n_classes, 256))
        self._axes: dict[tuple[int, int], Axis] = {}
        self.singles = [Grid((self._axis(j, size),)) for j, size in enumerate(self._sizes) if size]

    def group(self, attributes: Iterable[int]) -> Grid | None:
        """Return the finest grid of the attributes that fits one table, if any does."""
        attributes = sorted(attributes)
        for resolution in RESOLUTIONS:
            shape = [self._size(j, resolution) for j in attributes]
            if math.prod(shape) <= self._max_cells:
                return Grid(tuple(map(self._axis, attributes, shape)))
        return None

    def _size(self, attribute: int, resolution: int) -> int:
        size, bins = self._sizes[attribute], self._ordered[attribute]
        return size - bins + min(bins, resolution) if bins else min(size, 4 * resolution)

    def _axis(self, attribute: int, size: int) -> Axis:
        if (attribute, size) in self._axes:
            return self._axes[attribute, size]
        codes, full, bins = self._codes[attribute], self._sizes[attribute], self._ordered[attribute]
        cells, merged = np.arange(full), full - size
        if bins:
            cells = np.where(cells < bins, cells * (bins - merged) // bins, cells - merged)
        elif merged:
            # The commonest values keep a cell each, and the others share the last.
            support = np.bincount(codes.astype(np.intp), minlength=full)[:full]
            cells[np.argsort(-support, kind="stable")] = np.minimum(cells, size - 1)
        known = codes < full
        self._axes[attribute, size] = Axis(
            attribute,
            cells=tuple(cells.tolist()) if merged else None,
            size=size,
            ordered=bins - merged if bins else 0,
            rows=np.append(cells, 0).astype(np.min_scalar_type(size))[codes],
            known=None if known.all() else known,
        )
        return self._axes[attribute, size]
