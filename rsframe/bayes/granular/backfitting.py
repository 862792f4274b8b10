"""Fit a sum of tables by log loss: each in turn takes a Newton step on what the others leave."""

from collections.abc import Sequence

import numpy as np

from rsframe.bayes.granular.monotone import made_monotone
from rsframe.bayes.granular.observations import Floats, Observations
from rsframe.bayes.granular.tables import Grid, Table, typical_level

# Far from its optimum a Newton step overshoots, so no score moves more than this at once.
MOST_CHANGE = 4.0
SCREENED_ROWS = 40_000
SCREENED_SCORES = 2_000_000


class Fit:
    """The scores of the observations under a sum of tables, which learns from `weights`.

    Scores are logits by rows, in single precision: the work is bound by memory traffic. Two classes
    have one logit, that of the second against the first.
    """

    def __init__(self, observations: Observations, weights: Floats) -> None:
        self.observations, self.weights = observations, weights.astype(np.float32)
        classes = observations.n_classes
        self.logits = 1 if classes == 2 else classes
        self._observed = observations.labels == np.arange(classes)[-self.logits :, None]
        sizes = np.log(np.bincount(observations.labels, observations.weights, classes) + 0.5)
        start = np.diff(sizes) if classes == 2 else sizes - sizes.max()
        self.start = start.astype(np.float32)[:, None]
        self.scores = np.tile(self.start, len(observations))
        self.tables: list[Table] = []
        self.level = 1.0
        self._refresh()

    def include(self, tables: Sequence[Table]) -> None:
        """Add tables with the values that they have."""
        self.tables += tables
        for table in tables:
            self.scores += table.values.take(table.cells, axis=1)
        self._refresh()

    def remove_last(self) -> None:
        table = self.tables.pop()
        self.scores -= table.values.take(table.cells, axis=1)
        self._refresh()

    def sweep(self, *, rate: float = 1.0, adapts: bool = True) -> None:
        """Improve every table once."""
        for table in self.tables:
            self.improve(table, rate=rate, adapts=adapts)
        if adapts:
            self.level = typical_level(t for t in self.tables if len(t.grid.sides) == 1)

    def improve(self, table: Table, *, rate: float = 1.0, adapts: bool = True) -> None:
        """Take `rate` of a Newton step on one table, and if it `adapts`, update its variances."""
        grid, cells = table.grid, table.cells.astype(np.intp)
        curvatures = grid.totals(cells, self.curvatures)
        diagonal, precision = grid.onto_squares(curvatures), table.precision()
        slopes = grid.totals(cells, self.slopes)
        amounts, values, descent = table.newton_step(slopes, curvatures, diagonal, precision)
        change = values.take(cells, axis=1)
        length = 1.0
        if self.logits > 1:
            # The step treats each class alone, though they compete for the same probability.
            bend = self._curvature_along(change) + float(np.vdot(amounts, amounts * precision))
            length = min(descent / (max(bend, 0) + 1e-9), 1.5)
        length = min(length, MOST_CHANGE / (float(np.abs(values).max()) + 1e-9))
        if adapts:
            noise = self._noise_ratio(float(curvatures.sum()))
            table.adapt(table.amounts + length * amounts, diagonal, precision, noise, self.level)

        length *= rate
        if grid.is_monotone:
            before = table.values
            table.set_values(made_monotone(before + length * values, curvatures, grid.sides))
            change = (table.values - before).take(cells, axis=1)
        else:
            table.amounts += length * amounts
            table.values += length * values
            change *= length
        self.scores += change
        self._refresh()

    def evidence(self, grid: Grid) -> tuple[float, float]:
        """`Grid.evidence` for what the tables leave unexplained, judged by the first rows."""
        rows = min(SCREENED_ROWS, SCREENED_SCORES // self.logits)
        cells, slopes = grid.locate(rows).astype(np.intp), self.slopes[:, :rows]
        noise = slopes * self._noise_factor[:, :rows]
        return grid.evidence(grid.totals(cells, slopes), grid.totals(cells, noise))

    def loss(self, weights: Floats) -> float:
        """The summed log loss of the rows under other weights."""
        rows = np.flatnonzero(weights)
        return log_loss(
            self.scores.take(rows, axis=1), self.observations.labels[rows], weights[rows]
        )

    def _refresh(self) -> None:
        self._chances = chances = _probabilities(self.scores)
        residuals = self._observed - chances
        self.slopes = residuals * self.weights
        self._noise_factor = self.slopes if self.observations.are_copies else residuals
        self.curvatures = 1 - chances
        self.curvatures *= chances
        self.curvatures *= self.weights

    def _curvature_along(self, change: Floats) -> float:
        expected = self._chances * change
        variances = np.einsum("cr,cr->r", expected, change) - np.square(expected.sum(axis=0))
        return float(variances @ self.weights)

    def _noise_ratio(self, curvature: float) -> float:
        """The squared residuals over what the probabilities imply.

        It falls below 1 as the tables take up degrees of freedom, which each table must allow for
        when it judges its own.
        """
        ratio = float(np.vdot(self.slopes, self._noise_factor)) / (curvature + 1e-9)
        return ratio * (1 - 1 / self.logits if self.logits > 1 else 1)


def by_class(scores: Floats) -> Floats:
    """Logits on the first axis as a score for each class on the last, with a mean of 0."""
    scores = np.moveaxis(scores, 0, -1)
    if scores.shape[-1] == 1:
        return np.asarray(scores * np.array([-0.5, 0.5], np.float32))
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True))


def log_loss(scores: Floats, labels: np.ndarray, weights: Floats) -> float:
    """The summed log loss of logits by rows."""
    chances = _probabilities(scores)
    right = (
        np.abs(1 - labels - chances[0])
        if len(scores) == 1
        else chances[labels, np.arange(len(labels))]
    )
    return float(-np.log(right + 1e-7) @ weights)


def _probabilities(scores: Floats) -> Floats:
    if len(scores) == 1:
        return np.asarray(np.tanh(scores * 0.5) * 0.5 + 0.5)
    chances = scores - scores.max(axis=0)
    # The floor avoids subnormal numbers, on which arithmetic is many times slower.
    np.exp(np.maximum(chances, -30, out=chances), out=chances)
    chances /= chances.sum(axis=0)
    return np.asarray(chances)
