"""Keep a table from falling, or from rising, along an attribute's bins.

Every table of the attribute is held to this in every line, so it holds for their sum in any row,
whichever other values that row has or lacks.
"""

from collections.abc import Sequence

import numpy as np

from rsframe.bayes.granular.bases import Basis
from rsframe.bayes.granular.observations import Floats


def made_monotone(values: Floats, weights: Floats, sides: Sequence[Basis]) -> Floats:
    """Values near these, by weight, that follow each side's direction. Both have one logit."""
    shape = [side.length for side in sides]
    table, weights = values.reshape(shape).astype(np.float64), weights.reshape(shape)
    for axis, side in enumerate(sides):
        if side.column.direction:
            lines, mass = (_lines(each, axis, len(side.places), side) for each in (table, weights))
            lines[...] = _isotonic(lines, mass + 1e-3)
    level_out(table, sides, [len(side.places) for side in sides])
    return table.reshape(1, -1).astype(np.float32)


def level_out(table: Floats, sides: Sequence[Basis], bins: Sequence[int]) -> None:
    """Remove any dips left along the leading `bins` of each side, in place.

    Unlike isotonic regression, doing so along one side cannot make new dips along another.
    """
    for axis, side in enumerate(sides):
        if side.column.direction:
            lines = _lines(table, axis, bins[axis], side)
            highest_before = np.maximum.accumulate(lines, axis=-1)
            lowest_after = np.minimum.accumulate(lines[..., ::-1], axis=-1)[..., ::-1]
            lines[...] = (highest_before + lowest_after) / 2


def _lines(table: Floats, axis: int, bins: int, side: Basis) -> Floats:
    """A view with the side's bins last, in the order in which the values must rise."""
    return table.swapaxes(axis, -1)[..., :bins][..., :: side.column.direction]


def _isotonic(lines: Floats, weights: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    # Each line is lifted above the one before, so that one call fits them all apart.
    lifts = np.arange(lines[..., 0].size).reshape(*lines.shape[:-1], 1) * (np.ptp(lines) + 1)
    fitted = isotonic_regression((lines + lifts).ravel(), weights=weights.ravel())
    return np.asarray(fitted.x.reshape(lines.shape) - lifts)
