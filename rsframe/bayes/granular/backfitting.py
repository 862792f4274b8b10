"""Fit a sum of tables by log loss: each in turn takes a Newton step on what the others leave."""

from collections.abc import Sequence

import numpy as np

from rsframe.bayes.granular.monotone import made_monotone
from rsframe.bayes.granular.observations import Floats, Observations
from rsframe.bayes.granular.tables import Grid, Pairs, Table, typical_level

# Far from its optimum a Newton step overshoots, so no score moves more than this at once.
MOST_CHANGE = 4.0
SCREENED_ROWS = 40_000
SCREENED_SCORES = 2_000_000
# A table rests while its step would save less loss than this, plus a share of the total curvature.
LEAST_GAIN, LEAST_GAIN_SHARE = 0.01, 1e-4
LONGEST_STEP = 1.5


class Fit:
    """The scores of the observations under a sum of tables, which learns from `weights`.

    Scores are logits by rows, in single precision: the work is bound by memory traffic. Two classes
    have one logit, that of the second against the first.
    """

    def __init__(self, observations: Observations, weights: Floats, level: float = 1.0) -> None:
        self.observations, self.weights = observations, weights.astype(np.float32)
        classes = observations.n_classes
        self.logits = 1 if classes == 2 else classes
        is_of_class = observations.labels == np.arange(classes)[-self.logits :, None]
        self._observed = is_of_class.astype(np.float32)
        sizes = np.log(np.bincount(observations.labels, observations.weights, classes) + 0.5)
        start = np.diff(sizes) if classes == 2 else sizes - sizes.max()
        self.start = start.astype(np.float32)[:, None]
        self.scores: Floats = np.tile(self.start, len(observations))
        self.tables: list[Table] = []
        self.level = level
        self._chances, self._residuals = np.empty_like(self.scores), np.empty_like(self.scores)
        # As the two halves of complex numbers, slopes and curvatures are summed in one pass.
        self._derivatives = np.empty(self.scores.shape, np.complex64)
        self.slopes, self.curvatures = self._derivatives.real, self._derivatives.imag
        self._screened: Pairs | None = None
        self._refresh()
        self._noise = self._noise_ratio()

    def include(self, tables: Sequence[Table]) -> None:
        """Add tables with the values that they have."""
        self.tables += tables
        for table in tables:
            self.scores += table.values.take(table.cells, axis=1)
        self._refresh()

    def revalue(self, values: Sequence[Floats]) -> None:
        """Give the tables other values, after which they cannot be improved."""
        tables, self.tables, self.scores[:] = self.tables, [], self.start
        for table, own in zip(tables, values, strict=True):
            table.values = own
        self.include(tables)

    def remove_last(self) -> None:
        table = self.tables.pop()
        self.scores -= table.values.take(table.cells, axis=1)
        self._refresh()

    def sweep(self, *, rate: float = 1.0, adapts: bool = True) -> None:
        """Improve every table once, but for those that had next to nothing to gain last time."""
        least = LEAST_GAIN + LEAST_GAIN_SHARE * float(self.curvatures.sum())
        moving = []
        for table in self.tables:
            if table.last_gain < least:
                table.last_gain += least / 2
            else:
                moving.append(table)
        scores, before = self.scores.copy(), [(table.amounts, table.values) for table in moving]
        self._noise = self._noise_ratio()
        for table in moving:
            self.improve(table, rate=rate, adapts=adapts)
        if rate == 1 and not any(table.grid.is_monotone for table in moving):
            self._go_further(moving, before, self.scores - scores)
        if adapts:
            self.level = typical_level(t for t in self.tables if len(t.grid.sides) == 1)

    def improve(self, table: Table, *, rate: float = 1.0, adapts: bool = True) -> None:
        """Take `rate` of a Newton step on one table, and if it `adapts`, update its variances."""
        grid, cells = table.grid, table.cells.astype(np.intp)
        slopes, curvatures = grid.totals(cells, self._derivatives)
        diagonal, precision = grid.onto_squares(curvatures), table.precision
        amounts, values, descent = table.newton_step(slopes, curvatures, diagonal)
        length, change = 1.0, None
        if self.logits > 1:
            # The step treats each class alone, though they compete for the same probability.
            change = values.take(cells, axis=1, mode="wrap")
            bend = self._curvature_along(change) + float(np.vdot(amounts, amounts * precision))
            length = min(descent / (max(bend, 0) + 1e-9), LONGEST_STEP)
        length = min(length, MOST_CHANGE / (float(np.abs(values).max()) + 1e-9))
        table.last_gain = descent / 2 if rate == 1 else np.inf
        if adapts:
            table.adapt(table.amounts + length * amounts, diagonal, self._noise, self.level)

        length *= rate
        before = table.values
        if grid.is_monotone:
            table.set_values(made_monotone(before + length * values, curvatures, grid.sides))
        else:
            table.amounts, table.values = table.amounts + length * amounts, before + length * values
        if change is None:
            change = (table.values - before).take(cells, axis=1, mode="wrap")
        else:
            change *= length
        self.scores += change
        self._refresh()

    def evidence(self, grid: Grid) -> tuple[float, float]:
        """`Grid.evidence` for what the tables leave unexplained, judged by the first rows."""
        rows = min(SCREENED_ROWS, SCREENED_SCORES // self.logits)
        if self._screened is None:
            self._screened = self._derivatives[:, :rows].copy()
            self._screened.imag = self._squared_slopes(rows)
        cells = grid.locate(rows).astype(np.intp)
        return grid.evidence(*grid.totals(cells, self._screened))

    def loss(self, weights: Floats) -> float:
        """The summed log loss of the rows under other weights."""
        misses = self._residuals[0] if self.logits == 1 else self._residuals.max(axis=0)
        chances = np.maximum(1 - np.abs(misses), 1e-7)
        return float(-np.log(chances) @ weights.astype(np.float32, copy=False))

    def _go_further(
        self, tables: Sequence[Table], before: Sequence[tuple[Floats, Floats]], change: Floats
    ) -> None:
        """Go on in the direction of a whole sweep, as far as a Newton step says.

        Tables that overlap hand an effect over a little in each sweep, always the same way.
        """
        slope, bend = float(np.vdot(self._residuals * self.weights, change)), 1e-9
        for table, (amounts, _) in zip(tables, before, strict=True):
            step = table.amounts - amounts
            slope -= float(np.vdot(table.amounts, step * table.precision))
            bend += float(np.vdot(step, step * table.precision))
        length = min(slope / (bend + max(self._curvature_along(change), 0)), LONGEST_STEP)
        if length > 0.05:
            for table, (amounts, values) in zip(tables, before, strict=True):
                table.amounts = table.amounts + length * (table.amounts - amounts)
                table.values = table.values + length * (table.values - values)
            change *= length
            self.scores += change
            self._refresh()

    def _refresh(self) -> None:
        chances, spare = _probabilities(self.scores, self._chances), self._residuals
        np.subtract(1, chances, out=spare)
        spare *= chances
        np.multiply(spare, self.weights, out=self.curvatures)
        np.subtract(self._observed, chances, out=self._residuals)
        np.multiply(self._residuals, self.weights, out=self.slopes)
        self._screened = None

    def _curvature_along(self, change: Floats) -> float:
        if self.logits == 1:
            return float(np.vdot(self.curvatures * change, change))
        expected = self._chances * change
        variances = np.einsum("cr,cr->r", expected, change) - np.square(expected.sum(axis=0))
        return float(variances @ self.weights)

    def _squared_slopes(self, rows: int | None = None) -> Floats:
        """What each row adds to the variance of a sum of slopes. Copies all err together."""
        other = self.slopes if self.observations.are_copies else self._residuals
        return self.slopes[:, :rows] * other[:, :rows]

    def _noise_ratio(self) -> float:
        """The squared residuals over what the probabilities imply.

        It falls below 1 as the tables take up degrees of freedom, which each table must allow for
        when it judges its own.
        """
        ratio = float(self._squared_slopes().sum() / (self.curvatures.sum() + 1e-9))
        return ratio * (1 - 1 / self.logits if self.logits > 1 else 1)


def by_class(scores: Floats) -> Floats:
    """Logits on the first axis as a score for each class on the last, with a mean of 0."""
    scores = np.moveaxis(scores, 0, -1)
    if scores.shape[-1] == 1:
        return np.asarray(scores * np.array([-0.5, 0.5], np.float32))
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True))


def _probabilities(scores: Floats, out: Floats) -> Floats:
    if len(scores) == 1:
        np.tanh(np.multiply(scores, 0.5, out=out), out=out)
        out *= 0.5
        out += 0.5
    else:
        np.subtract(scores, scores.max(axis=0), out=out)
        # The floor avoids subnormal numbers, on which arithmetic is many times slower.
        np.exp(np.maximum(out, -30, out=out), out=out)
        out *= 1 / out.sum(axis=0)
    return out
