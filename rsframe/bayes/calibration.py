"""How often a probability that the model states comes true, on rows that it has not seen."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.bayes.held_out import HeldOutScores
from rsframe.binning.methods import quantile_splits
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import LookUp

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Curve:
    """A rising step function from stated probability to the share of rows where it came true."""

    cuts: tuple[float, ...]
    levels: tuple[float, ...]

    @classmethod
    def fit(cls, stated: Floats, came_true: NDArray[np.bool_], weights: Floats) -> Curve:
        """Isotonic regression on about √n bins of equal weight."""
        from scipy.optimize import isotonic_regression

        # Rounding keeps probabilities that differ only in their last bits in one bin.
        values, ranks = np.unique(stated.round(12), return_inverse=True)
        rows, hits = np.bincount(ranks, weights), np.bincount(ranks, weights * came_true)
        bins = max(math.isqrt(int(min(rows.sum(), 1e5))), 1)
        starts = np.array([0, *quantile_splits(rows.astype(np.float64), bins)])
        rows, hits = np.add.reduceat(rows, starts), np.add.reduceat(hits, starts)
        # The first pass pools bins. The second adds Jeffreys' half row, so that a small pool
        # without an error does not claim certainty.
        for half_row in (0.0, 0.5):
            fitted = isotonic_regression((hits + half_row) / (rows + 2 * half_row), weights=rows)
            pools = fitted.blocks[:-1]
            starts, levels = starts[pools], fitted.x[pools]
            rows, hits = np.add.reduceat(rows, pools), np.add.reduceat(hits, pools)
        cuts = (values[starts[1:] - 1] + values[starts[1:]]) / 2
        return cls(tuple(cuts.tolist()), tuple(levels.tolist()))

    def at(self, stated: pl.Expr, look_up: LookUp) -> pl.Expr:
        """The calibrated probability."""
        steps = Attribute.binned("stated", pl.Series(self.cuts, dtype=pl.Float64))
        return look_up(pl.Series(self.levels), steps.code(stated, pl.Float64()))


@dataclass(frozen=True)
class Calibration:
    """A curve for the predicted class, whichever it is, and one for each class by itself."""

    predicted: Curve
    classes: tuple[Curve, ...]

    @classmethod
    def fit(cls, held_out: HeldOutScores) -> Calibration:
        """From scores that include the prior."""
        stated, labels = held_out.probabilities(), held_out.labels
        weights = held_out.weights.astype(np.float64)
        predicted = Curve.fit(stated.max(axis=1), stated.argmax(axis=1) == labels, weights)
        classes = (Curve.fit(p, labels == label, weights) for label, p in enumerate(stated.T))
        return cls(predicted, tuple(classes))

    def to_json(self) -> list[dict[str, Any]]:
        curves = (self.predicted, *self.classes)
        return [{"cuts": list(curve.cuts), "levels": list(curve.levels)} for curve in curves]

    @classmethod
    def from_json(cls, plain: list[dict[str, Any]]) -> Calibration:
        predicted, *classes = (Curve(tuple(c["cuts"]), tuple(c["levels"])) for c in plain)
        return cls(predicted, tuple(classes))
