"""Cell-by-cell corrections for what a weight on a whole table cannot express.

Counts describe each group alone. Where groups overlap or attributes are correlated, one weight
cannot take out what is said twice, and the residuals keep a pattern across a table's cells.
"""

from collections.abc import Iterable

import numpy as np

from rsframe.bayes.granular.grids import MAX_CELLS, Grid, Integers
from rsframe.bayes.granular.terms import Floats, smooth
from rsframe.bayes.granular.weights import Loss

# One pass over the tables for each bandwidth. A table is given up after several failures in a row.
BANDWIDTHS = (0.3, 0.1, 0.02, 0.2, 0.05, 0.02, 0.1, 0.03)
PATIENCE = 3
RIDGE = 5.0
MAX_STEP = 0.6
MIN_STEP_GAIN = 1.5  # nats
# Classes × rows × passes. Many classes get fewer passes.
MAX_WORK = 4_000_000


def corrections(
    grids: Iterable[Grid], scores: Floats, loss: Loss
) -> tuple[dict[Grid, Floats], Floats]:
    """Return the corrections that help, as classes by cells, and the corrected held-out scores.

    Each half of the rows fits its own corrections by smoothed Newton steps, and a step is taken
    only as far as it helps the other half. The result is the mean of the two.
    """
    half = np.arange(scores.shape[1]) % 2
    inside, outside = scores.copy(), scores.copy()
    posterior_inside = posterior_outside = loss.at(scores)[1]
    failures = {grid: 0 for grid in grids if grid.size <= MAX_CELLS}
    found: dict[Grid, Floats] = {}
    # A table's first step must gain more than the luckiest of so many useless ones would.
    by_chance = 2 * np.log(len(failures) + 4)
    for bandwidth in BANDWIDTHS[: max(1, MAX_WORK // scores.size)]:
        for grid in [grid for grid, count in failures.items() if count < PATIENCE]:
            cell, known = grid.locate()
            own, other = cell + half * grid.size, cell + (1 - half) * grid.size
            if known is not None:
                own[~known] = other[~known] = 2 * grid.size
            curvature = posterior_inside * (1 - posterior_inside) * loss.weights
            step = _totals(loss.residuals(posterior_inside), own, grid, bandwidth)
            step /= _totals(curvature, own, grid, bandwidth) + RIDGE

            change = step.take(other, axis=1)
            (descent,), (factor,) = loss.slopes(change[None], posterior_outside)
            length = float(np.clip(descent / (factor @ factor + 1e-9), 0, MAX_STEP))
            if length * descent / 2 < (MIN_STEP_GAIN if grid in found else by_chance):
                failures[grid] += 1
                continue
            failures[grid] = 0
            outside += length * change
            inside += length * step.take(own, axis=1)
            posterior_inside, posterior_outside = loss.at(inside)[1], loss.at(outside)[1]
            mean = step[:, :-1].reshape(-1, 2, grid.size).mean(axis=1)
            found[grid] = found.get(grid, 0) + length * mean
    return found, outside


def _totals(values: Floats, cell: Integers, grid: Grid, bandwidth: float) -> Floats:
    """Sum and smooth over the cells of both halves. A last cell, for unknown values, stays 0."""
    sums = np.array([np.bincount(cell, row, 2 * grid.size + 1) for row in values], np.float32)
    smoothed = smooth(sums[:, :-1].reshape(-1, *grid.shape), grid.ordered, bandwidth)
    sums[:, :-1], sums[:, -1] = smoothed.reshape(len(values), -1), 0
    return sums
