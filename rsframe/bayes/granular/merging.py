"""Merge the neighbouring cells of a table that say the same."""

from dataclasses import dataclass

import numpy as np

from rsframe.bayes.granular.observations import Floats, Integers


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's known cells, with the logits first, and the curvature of the loss in each."""

    values: Floats
    curvatures: Floats

    @property
    def worth(self) -> float:
        """About how much the loss would rise if all the cells were one."""
        values, curvatures = (
            each.reshape(len(each), -1) for each in (self.values, self.curvatures)
        )
        means = np.average(values, axis=1, weights=curvatures, keepdims=True)
        return float(np.vdot(curvatures, np.square(values - means))) / 2

    def in_order(self, side: int, order: Integers) -> Cells:
        return Cells(self.values.take(order, side + 1), self.curvatures.take(order, side + 1))

    def merged(self, side: int, run: int, tolerance: float, most: int) -> tuple[Cells, Integers]:
        """The table with fewer of a side's first `run` cells, and where each cell has gone.

        Neighbours merge while that adds less than `tolerance` to the loss, or while there are more
        than `most`. Two cells always stay.
        """
        values, mass = (each.swapaxes(0, side + 1) for each in (self.values, self.curvatures))
        others = values.shape[1:]
        values, mass = (each.reshape(len(each), -1) for each in (values, mass))
        cell_of = np.arange(len(values))
        while run > 1 and len(values) > 2:
            left, right = mass[: run - 1], mass[1:run]
            costs = (left * right / (left + right) * np.diff(values[:run], axis=0) ** 2).sum(1) / 2
            joins = _cheapest_apart(costs, tolerance, len(values) - most)
            if not joins.any():
                break
            is_start = np.ones(len(values), bool)
            is_start[1:run] = ~joins
            starts = np.flatnonzero(is_start)
            totals, mass = np.add.reduceat(values * mass, starts), np.add.reduceat(mass, starts)
            values, run = totals / mass, run - int(joins.sum())
            cell_of = (np.cumsum(is_start) - 1)[cell_of]
        values, mass = (each.reshape(-1, *others).swapaxes(0, side + 1) for each in (values, mass))
        return Cells(values, mass), cell_of


def _cheapest_apart(costs: Floats, tolerance: float, excess: int) -> np.ndarray:
    """Which gaps to close in one round: cheap ones, of which no two are side by side."""
    ranks = np.empty(len(costs) + 2, np.intp)
    # Alternate gaps win ties, so that a flat run halves in each round.
    ranks[1 + np.lexsort((np.arange(len(costs)) % 2, costs))] = np.arange(len(costs))
    ranks[0] = ranks[-1] = len(costs)
    own = ranks[1:-1]
    is_wanted = (costs < tolerance) | (own < (excess + 1) // 2)
    return np.asarray(is_wanted & (own < ranks[:-2]) & (own < ranks[2:]))
