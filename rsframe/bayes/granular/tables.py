"""One table while it is learned: its Newton step, and how much variation it is allowed.

Arrays have the logits on their first axis, and cells or patterns, flattened, on their second.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from rsframe.bayes.granular.bases import Basis
from rsframe.bayes.granular.observations import Floats, Integers

# A group's variance to expect, and the share of it that each of its sides allows for being
# level, for a rough curve or a difference between values, and for jumps from bin to bin.
GROUP_VARIANCE = 0.3
GROUP_KINDS = np.array([0.3, 1.0, 0.1], np.float32)
# How many patterns' worth of evidence the expected variances count for.
SINGLE_TRUST = 1.0
GROUP_TRUST = 0.15
SOLVER_STEPS = 3

type Pairs = NDArray[np.complex64]

_TRIAL_VARIANCES = (4.0 ** np.arange(-3, 4)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of a table on some attributes."""

    sides: tuple[Basis, ...]

    @cached_property
    def attributes(self) -> tuple[int, ...]:
        return tuple(side.attribute for side in self.sides)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(side.length for side in self.sides)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def is_monotone(self) -> bool:
        return any(side.column.direction for side in self.sides)

    def locate(self, rows: int | None = None) -> Integers:
        """The cell of each observation, or of the first `rows`."""
        cells = self.sides[0].rows[:rows].astype(np.min_scalar_type(self.size), copy=False)
        for side in self.sides[1:]:
            cells = cells * side.length + side.rows[:rows]
        return cells

    def totals(self, cells: NDArray[np.intp], pairs: Pairs) -> tuple[Floats, Floats]:
        """Two values for each observation, each summed by cell."""
        sums = np.zeros((len(pairs), self.size), np.complex64)
        for total, row in zip(sums, pairs, strict=True):
            np.add.at(total, cells, row)
        return sums.real.copy(), sums.imag.copy()

    def onto_patterns(self, totals: Floats) -> Floats:
        return _along_sides(totals, [side.patterns for side in self.sides])

    def onto_squares(self, totals: Floats) -> Floats:
        return _along_sides(totals, [side.squares for side in self.sides])

    def onto_cells(self, amounts: Floats) -> Floats:
        patterns = [side.patterns for side in self.sides]
        return _along_sides(amounts, [each if each is None else each.T for each in patterns])

    def evidence(self, slopes: Floats, noise: Floats) -> tuple[float, float]:
        """The log Bayes factor for a table here, and the variance at which it is greatest.

        `slopes` are the cells' summed residuals, and `noise` is what chance gives their squares.
        Only patterns that vary along every side count, since smaller tables can hold the others.
        """
        patterns, squares = zip(*(side.probes for side in self.sides), strict=True)
        signal = np.square(_along_sides(slopes, patterns)).ravel()
        widening = _TRIAL_VARIANCES[:, None] * _along_sides(noise, squares).ravel() + 1
        factors = ((1 / widening) @ signal * _TRIAL_VARIANCES - np.log(widening).sum(axis=1)) / 2
        best = factors.argmax()
        return float(factors[best]), float(_TRIAL_VARIANCES[best])


class Table:
    """A grid's values, as amounts of its patterns. Each kind of variation has its own variance."""

    def __init__(self, grid: Grid, logits: int, variance: float = GROUP_VARIANCE) -> None:
        self.grid, self.cells = grid, grid.locate()
        if len(grid.sides) == 1:
            self._spectra = [grid.sides[0].spectra]
            self.expected = variances = grid.sides[0].variances
        else:
            # A group leaves smooth trends to the single attributes.
            self._spectra = [
                np.delete(side.spectra, 1, axis=0) if len(side.spectra) > 2 else side.spectra
                for side in grid.sides
            ]
            kinds = [len(spectra) for spectra in self._spectra]
            shares = reduce(np.multiply.outer, [GROUP_KINDS[:n] for n in kinds]).ravel()
            if not grid.is_monotone:
                # What varies along one side only belongs in that attribute's own table.
                shares[np.count_nonzero(np.indices(kinds), axis=0).ravel() < 2] = 0
            self.expected, variances = shares * GROUP_VARIANCE, shares * variance
        patterns = math.prod(spectra.shape[1] for spectra in self._spectra)
        self.amounts = np.zeros((logits, patterns), np.float32)
        self.values: Floats = np.zeros((logits, grid.size), np.float32)
        self.variation = self.freedom = np.zeros_like(variances)
        self.last_gain = math.inf
        self.expect(variances)

    def expect(self, variances: Floats) -> None:
        """Set the variances, and from them how strongly each pattern is pulled toward 0."""
        self.variances = variances
        self.precision = 1 / (_along_sides(variances[None], self._spectra) + 1e-12)

    def newton_step(
        self, slopes: Floats, curvatures: Floats, diagonal: Floats
    ) -> tuple[Floats, Floats, float]:
        """The change in the amounts and in the values, and the slope of the objective along it.

        A few steps of conjugate gradients suffice, because the patterns are nearly independent.
        """
        grid, precision = self.grid, self.precision
        descent = left = grid.onto_patterns(slopes) - self.amounts * precision
        amounts, values = np.zeros(left.shape, np.float32), np.zeros(slopes.shape, np.float32)
        scaling = 1 / (diagonal + precision)
        direction = left * scaling
        progress = float(np.vdot(left, direction))
        for steps_left in reversed(range(SOLVER_STEPS)):
            if progress < 1e-6:
                break
            by_cell = grid.onto_cells(direction)
            bent, pulled = curvatures * by_cell, precision * direction
            length = progress / float(np.vdot(by_cell, bent) + np.vdot(direction, pulled))
            amounts += length * direction
            values += length * by_cell
            if not steps_left or length * progress < 0.05:
                break
            left = left - length * (grid.onto_patterns(bent) + pulled)
            scaled = left * scaling
            before, progress = progress, float(np.vdot(left, scaled))
            direction = scaled + progress / before * direction
        return amounts, values, float(np.vdot(descent, amounts))

    def adapt(self, amounts: Floats, diagonal: Floats, noise: float, level: float) -> None:
        """MacKay's update: each variance becomes its kind's variation per pattern that it moves.

        `noise` scales what chance would give, and `level` the variances that were expected.
        """
        precision = self.precision
        used = np.square(amounts * precision).sum(axis=0)
        free = (diagonal * precision / (diagonal + precision)).sum(axis=0)
        by_kind = _along_sides(np.array([used, free]), [spectra.T for spectra in self._spectra])
        self.variation = np.square(self.variances) * by_kind[0]
        self.freedom = self.variances * by_kind[1] * noise
        single = len(self.grid.sides) == 1
        trust, expected = (SINGLE_TRUST, level) if single else (GROUP_TRUST, 1)
        self.expect((self.variation + trust * expected * self.expected) / (self.freedom + trust))

    def set_values(self, values: Floats) -> None:
        """Take values that did not come from amounts, and find the amounts."""
        shares = [np.append(side.shares, 0).astype(np.float32) for side in self.grid.sides]
        weighted = values * reduce(np.multiply.outer, shares).ravel()
        self.values, self.amounts = values, self.grid.onto_patterns(weighted)


def typical_level(singles: Iterable[Table]) -> float:
    """By what factor the single attributes' variances tend to differ from the expected.

    Where most attributes say nothing, that teaches the learner to expect little of each.
    """
    kinds = np.hstack([[t.variation[1:] / t.expected[1:], t.freedom[1:]] for t in singles])
    variation, freedom = kinds
    certainty = freedom / (freedom + 1)
    logs = np.log(variation / (freedom + 1e-9) + 0.02)
    return float(np.exp(certainty @ logs / (certainty.sum() + 1)))


def _along_sides(array: Floats, matrices: Sequence[Floats | None]) -> Floats:
    """Multiply each row by the Kronecker product of the matrices, one side at a time."""
    if len(matrices) == 1:
        return array if matrices[0] is None else array @ matrices[0]
    rows = len(array)
    for matrix in reversed(matrices):
        assert matrix is not None
        array = matrix.T @ array.reshape(-1, len(matrix)).T
    return np.ascontiguousarray(array.reshape(-1, rows).T)
