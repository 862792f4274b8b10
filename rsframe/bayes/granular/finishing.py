"""From a fit to the tables of a model: small, centred and rounded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsframe.bayes.granular.backfitting import Fit, by_class
from rsframe.bayes.granular.bases import Basis
from rsframe.bayes.granular.merging import Cells
from rsframe.bayes.granular.monotone import level_out
from rsframe.bayes.granular.observations import Floats, Integers
from rsframe.bayes.granular.tables import Table
from rsframe.encoding.cells import Axes, Axis

# What one merge may add to the summed log loss L: the lesser of these multiples of √L and of L.
TOLERANCE, MOST_TOLERANCE = 0.005, 0.0002
# A table must save this much loss, which chance often does, or else this share of what is at stake.
LEAST_WORTH, LEAST_WORTH_SHARE = 1.5, 0.001
# The curvature that each row has at least, and that all the rows have on top of that.
LEAST_CURVATURE, SHARED_CURVATURE = 0.003, 50
SCORECARD_ROWS = 10
MOST_GROUP_NUMBERS = 80_000
DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Scores:
    """What each cell of some axes adds to the log score of each class. Unknown cells add 0."""

    axes: Axes
    table: Floats


@dataclass(frozen=True, eq=False)
class _Merged:
    sides: Sequence[Basis]
    cells: Cells
    cell_of: list[Integers]
    """For each side, where its known cells have gone."""


def finished(fit: Fit, is_scorecard: bool) -> list[Scores]:
    """The fit's tables, single attributes first, without the cells and tables that say nothing."""
    loss = fit.loss(fit.weights)
    tolerance = min(TOLERANCE * math.sqrt(loss), MOST_TOLERANCE * loss)
    # Rows that are sure of their class still mind a large change, which their curvature hides.
    floor = LEAST_CURVATURE + SHARED_CURVATURE / len(fit.weights)
    curvatures = fit.curvatures + floor / fit.logits * fit.weights
    tables = sorted(fit.tables, key=lambda table: (len(table.grid.sides), table.grid.attributes))
    known = [(table.grid.sides, _known_cells(table, curvatures)) for table in tables]
    at_stake = loss + sum(cells.worth for _, cells in known) / 10
    least_worth = min(LEAST_WORTH, LEAST_WORTH_SHARE * at_stake)
    while True:
        merged = [_merge(sides, cells, tolerance, is_scorecard) for sides, cells in known]
        merged = [each for each in merged if each.cells.worth > max(tolerance, least_worth)]
        if sum(m.cells.values.size for m in merged if len(m.sides) > 1) <= MOST_GROUP_NUMBERS:
            break
        tolerance = 2 * tolerance + 1e-3
    if not merged:
        return []

    # Each table is centred, and the level that is left is shared out by the tables' worth. So a
    # row with nothing known gets the prior, and an unknown value moves a row neither way.
    means = [_mean(each.cells) for each in merged]
    level = np.average(fit.scores - fit.start, axis=1, weights=curvatures)
    worths = np.array([each.cells.worth for each in merged])
    return [
        _scores(each, share * level - mean)
        for each, mean, share in zip(merged, means, worths / worths.sum(), strict=True)
    ]


def _known_cells(table: Table, curvatures: Floats) -> Cells:
    grid = table.grid
    by_cell = grid.totals(table.cells.astype(np.intp), curvatures.astype(np.complex64))[0] + 1e-6
    known = (slice(None), *[slice(-1)] * len(grid.sides))
    return Cells(*(each.reshape(-1, *grid.shape)[known] for each in (table.values, by_cell)))


def _merge(sides: Sequence[Basis], cells: Cells, tolerance: float, is_scorecard: bool) -> _Merged:
    maps = []
    for at, side in enumerate(sides):
        order: Integers = np.arange(side.length - 1)
        run = len(side.places)
        if is_scorecard and not run and len(order) > SCORECARD_ROWS:
            order, run = _by_effect(cells), len(order)
            cells = cells.in_order(at, order)
        cells, cell_of = cells.merged(
            at, run, tolerance, SCORECARD_ROWS if is_scorecard else len(order)
        )
        maps.append(cell_of[np.argsort(order)])
    return _Merged(sides, cells, maps)


def _by_effect(cells: Cells) -> Integers:
    """One attribute's values in the order of their main effect on the classes."""
    main = np.linalg.eigh(cells.values * cells.curvatures @ cells.values.T)[1][:, -1]
    return np.argsort(main @ cells.values, kind="stable")


def _mean(cells: Cells) -> Floats:
    sides = tuple(range(1, cells.values.ndim))
    return np.asarray(np.average(cells.values, axis=sides, weights=cells.curvatures))


def _scores(merged: _Merged, shift: Floats) -> Scores:
    values = (merged.cells.values.T.astype(np.float64) + shift).T
    pairs = list(zip(merged.sides, merged.cell_of, strict=True))
    bins = [len(np.unique(cell_of[: len(side.places)])) for side, cell_of in pairs]
    level_out(values[0], merged.sides, bins)
    table = np.pad(by_class(values).round(DECIMALS), [(0, 1)] * len(pairs) + [(0, 0)])
    axes = []
    for at, (side, cell_of) in enumerate(pairs):
        unknown = table.shape[at] - 1
        by_code = np.append(cell_of, unknown)[side.cell_of]
        is_all_learned = side.column.learned == side.column.codes
        if is_all_learned and np.count_nonzero(by_code < unknown) == unknown:
            # No two codes share a cell, so the codes can be the cells, which saves a look-up.
            table = table.take(by_code, axis=at)
            axes.append(Axis(side.attribute, len(by_code)))
        else:
            axes.append(Axis(side.attribute, unknown + 1, tuple(by_code.tolist())))
    return Scores(tuple(axes), table)
