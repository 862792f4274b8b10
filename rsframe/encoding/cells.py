"""Small tables over a few attributes, and the fusing of several into one look-up."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.encoding.packing import pack, unsigned

LookUp: TypeAlias = Callable[[pl.Series, pl.Expr], pl.Expr]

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

    The last of its `length` cells is for unknown values.
    """

    attribute: int
    length: int
    cell_of: tuple[int, ...] | None = None

    def cell(self, code: pl.Expr, look_up: LookUp) -> pl.Expr:
        if self.cell_of is None:
            return code
        return look_up(pl.Series(self.cell_of, dtype=unsigned(self.length)), code)


Axes: TypeAlias = tuple[Axis, ...]


def shape(axes: Axes) -> list[int]:
    """The shape of a table on these axes."""
    return [axis.length for axis in axes]


def cell_key(axes: Axes, cell: Callable[[Axis], pl.Expr]) -> pl.Expr:
    """A row's place in a flattened table."""
    return pack([cell(axis) for axis in axes], shape(axes)) if axes else pl.lit(0, pl.UInt8)


@dataclass(frozen=True)
class Bundle:
    """One larger table that holds several, so that one key serves them all."""

    axes: Axes
    members: dict[int, Axes]

    def spread(self, member: int, table: NDArray[Any]) -> NDArray[Any]:
        """A member's table, with classes last, shaped to broadcast over the bundle."""
        places = [self.axes.index(axis) for axis in self.members[member]]
        lengths = [axis.length if at in places else 1 for at, axis in enumerate(self.axes)]
        return table.transpose(*np.argsort(places), len(places)).reshape(*lengths, -1)

    def margin(self, member: int, table: NDArray[Any]) -> NDArray[Any]:
        """A member's counts, summed out of the bundle's. Classes are last in both."""
        places = [self.axes.index(axis) for axis in self.members[member]]
        return np.asarray(np.einsum(table, list(range(table.ndim)), [*places, len(self.axes)]))


def fuse(tables: Sequence[Axes], capacity: int) -> list[Bundle]:
    """Put tables into few bundles of at most `capacity` cells, the largest tables first."""
    bundles: list[Bundle] = []
    sizes: list[int] = []
    for member in sorted(range(len(tables)), key=lambda at: -math.prod(shape(tables[at]))):
        axes = tables[member]
        growths = []
        for at in range(max(len(bundles) - _OPEN_BUNDLES, 0), len(bundles)):
            added = tuple(axis for axis in axes if axis not in bundles[at].axes)
            growth = math.prod(shape(added))
            if sizes[at] * growth <= capacity and len(bundles[at].axes + added) <= _MOST_AXES:
                growths.append((growth, at, added))
        if growths:
            growth, at, added = min(growths)
            bundles[at] = Bundle(bundles[at].axes + added, bundles[at].members | {member: axes})
            sizes[at] *= growth
        else:
            bundles.append(Bundle(axes, {member: axes}))
            sizes.append(math.prod(shape(axes)))
    return bundles
