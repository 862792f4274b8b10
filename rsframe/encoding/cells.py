"""Small tables over a few attributes, and the fusing of several into one look-up."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.encoding.attribute import Slot
from rsframe.encoding.packing import balanced, constant, narrowed, pack, unsigned

type LookUp = Callable[[pl.Series, pl.Expr], pl.Expr]

CLASS_AXIS = -1
"""Stands for the attribute of an axis that has a cell for each class."""

# Only the latest bundles take more tables, so that fusing thousands takes linear time.
_OPEN_BUNDLES = 12
# Constant columns add axes without adding cells, and NumPy allows only so many.
_MOST_AXES = 15


def gathered(table: pl.Series, key: pl.Expr) -> pl.Expr:
    """The fastest look-up, for plans that rsframe runs itself."""
    return pl.lit(table).gather(key)


def listed(table: pl.Series, key: pl.Expr) -> pl.Expr:
    """A look-up that lets a later `filter` or `head` reach the scan, for plans that users get."""
    return pl.lit(table.to_list(), pl.List(table.dtype)).list.get(key)


class Axis(NamedTuple):
    """One side of a table: an attribute's codes, or cells that each stand for several codes.

    In a model's tables, the last of its `length` cells is for unknown values.
    """

    attribute: int
    length: int
    cell_of: tuple[int, ...] | None = None

    def cells(self) -> NDArray[np.intp]:
        """The cell of each code."""
        return np.arange(self.length) if self.cell_of is None else np.array(self.cell_of)

    def joined(self, other: Axis) -> Axis:
        """The shortest axis that tells apart all the codes that either of the two does."""
        if self.cell_of is None or other.cell_of is None or self == other:
            return other if other.cell_of is None else self
        cells: dict[tuple[int, int], int] = {}
        pairs = zip(self.cell_of, other.cell_of, strict=True)
        cell_of = tuple(cells.setdefault(pair, len(cells)) for pair in pairs)
        return Axis(self.attribute, len(cells), cell_of)

    def within(self, coarser: Axis) -> NDArray[np.intp]:
        """For each cell, the cell that holds it on an axis that this one was joined from."""
        found = np.zeros(self.length, np.intp)
        found[self.cells()] = coarser.cells()
        return found


type Axes = tuple[Axis, ...]


def shape(axes: Axes) -> list[int]:
    """The shape of a table on these axes."""
    return [axis.length for axis in axes]


def cell_key(axes: Axes, slots: Mapping[int, Slot], look_up: LookUp) -> pl.Expr:
    """A row's place in a flattened table, from its slot for each attribute."""
    if not axes:
        return pl.lit(0, pl.UInt8)
    sides, lengths = [(axis, slots[axis.attribute]) for axis in axes], shape(axes)
    is_direct = [axis.cell_of is None and slot.code_of is None for axis, slot in sides]
    if all(is_direct):
        return pack([slot.number for _, slot in sides], lengths)
    size, parts = math.prod(lengths), []
    for at, (axis, slot) in enumerate(sides):
        stride = math.prod(lengths[at + 1 :])
        if is_direct[at]:
            parts.append(narrowed(slot.number, unsigned(size)) * constant(stride, size))
        else:
            # One look-up takes a row from its slot to its code, its cell, and its part of the key.
            cells = axis.cells() if slot.code_of is None else axis.cells()[slot.code_of]
            parts.append(look_up(pl.Series(cells * stride).cast(unsigned(size)), slot.number))
    return balanced(add, parts)


@dataclass(frozen=True)
class Bundle:
    """One larger table that holds several, so that one key serves them all.

    It has one axis for each attribute, which is joined from those of its members.
    """

    axes: Axes
    members: dict[int, Axes]

    def place(self, attribute: int) -> int:
        """The position of an attribute's axis."""
        return [axis.attribute for axis in self.axes].index(attribute)

    def spread(self, member: int, table: NDArray[Any]) -> NDArray[Any]:
        """A member's table, with classes last, shaped to broadcast over the bundle."""
        places = [self.place(axis.attribute) for axis in self.members[member]]
        for at, (axis, place) in enumerate(zip(self.members[member], places, strict=True)):
            if axis != self.axes[place]:
                table = table.take(self.axes[place].within(axis), axis=at)
        lengths = [axis.length if at in places else 1 for at, axis in enumerate(self.axes)]
        return table.transpose(*np.argsort(places), len(places)).reshape(*lengths, -1)

    def margin(self, member: int, table: NDArray[Any]) -> NDArray[Any]:
        """A member's counts, summed out of the bundle's. Classes are last in both."""
        places = [self.place(axis.attribute) for axis in self.members[member]]
        table = np.einsum(table, list(range(table.ndim)), [*places, len(self.axes)])
        for at, (axis, place) in enumerate(zip(self.members[member], places, strict=True)):
            if axis != self.axes[place]:
                finer = np.moveaxis(table, at, 0)
                table = np.zeros((axis.length, *finer.shape[1:]), finer.dtype)
                for cell, counts in zip(self.axes[place].within(axis), finer, strict=True):
                    table[cell] += counts
                table = np.ascontiguousarray(np.moveaxis(table, 0, at))
        return np.asarray(table)


def fuse(tables: Sequence[Axes], capacity: int) -> list[Bundle]:
    """Put tables into few bundles of at most `capacity` cells, the largest tables first."""
    sides: list[dict[int, Axis]] = []
    members: list[dict[int, Axes]] = []
    sizes: list[int] = []
    for member in sorted(range(len(tables)), key=lambda at: -math.prod(shape(tables[at]))):
        axes, fitting = tables[member], []
        for at in range(max(len(sides) - _OPEN_BUNDLES, 0), len(sides)):
            size, changed = sizes[at], {}
            for axis in axes:
                if held := sides[at].get(axis.attribute):
                    size, axis = size // held.length, held.joined(axis)
                size, changed[axis.attribute] = size * axis.length, axis
            if size > capacity and size > sizes[at]:
                continue
            if (width := len(sides[at].keys() | changed.keys())) <= _MOST_AXES:
                # Each new axis costs every row a step, so the fewest come before the least growth.
                fitting.append((width - len(sides[at]), size / sizes[at], at, size, changed))
        if fitting:
            *_, at, size, changed = min(fitting)
            sides[at] |= changed
            members[at][member], sizes[at] = axes, size
        else:
            sides.append({axis.attribute: axis for axis in axes})
            members.append({member: axes})
            sizes.append(math.prod(shape(axes)))
    return [Bundle(tuple(own.values()), held) for own, held in zip(sides, members, strict=True)]
