"""The terms of a sample's own rows, each computed as if that row had not been counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsframe.bayes.granular.grids import Axis, Grid, Integers, Mask
from rsframe.bayes.granular.terms import Floats, class_shares, group_term, single_term, smooth
from rsframe.bayes.granular.weights import Loss


class Term(NamedTuple):
    """A grid's counts, smoothed at one bandwidth."""

    grid: Grid
    bandwidth: float


Blend = dict[Term, float]


class Sample:
    """Labelled rows. All of them are counted, and the first `rows` are scored.

    Scores are single precision, as classes by rows: the search is bound by memory traffic.
    """

    def __init__(self, labels: Integers, weights: Floats, n_classes: int, rows: int) -> None:
        self._labels, self._weights, self._n_classes = labels, weights, n_classes
        class_counts = np.bincount(labels, weights, n_classes).astype(np.float64)[:, None]
        mass = weights[:rows].astype(np.float32)
        observed = (labels[:rows] == np.arange(n_classes)[:, None]) * mass
        self.loss = Loss(np.log(class_shares(class_counts)).astype(np.float32), observed, mass)
        self._own = np.minimum(observed, 1)
        self._shares = class_shares(class_counts - self._own).astype(np.float32)
        self._margins: dict[tuple[Axis, float], Floats] = {}

    def leave_one_out(self, term: Term) -> Floats:
        """Return what the term adds to the score of each row."""
        cell, known = term.grid.locate()
        counts = self._counts_of_others(term, cell, known)
        if len(term.grid.axes) == 1:
            return single_term(counts, self._shares)
        singles = np.zeros_like(counts)
        for axis in term.grid.axes:
            singles += self._margin(axis, term, known)
        return group_term(counts, singles, self._shares)

    def scores(self, blends: Sequence[Blend]) -> Floats:
        """Return the summed leave-one-out terms of each blend."""
        scores = np.zeros((len(blends), *self._own.shape), np.float32)
        for term in dict.fromkeys(term for blend in blends for term in blend):
            values = self.leave_one_out(term)
            self._margins.clear()  # over all the rows, they would fill the memory
            for total, blend in zip(scores, blends, strict=True):
                if term in blend:
                    total += blend[term] * values
        return scores

    def _margin(self, axis: Axis, term: Term, known: Mask | None) -> Floats:
        """Return one attribute's term, from the rows that the whole group counts."""
        key = axis, term.bandwidth if axis.ordered else 0.0
        if known is None and key in self._margins:
            return self._margins[key]
        counts = self._counts_of_others(Term(Grid((axis,)), term.bandwidth), axis.rows, known)
        margin = single_term(counts, self._shares)
        if known is None:
            self._margins[key] = margin
        return margin

    def _counts_of_others(self, term: Term, cell: Integers, known: Mask | None) -> Floats:
        grid, rows = term.grid, self._own.shape[1]
        table = np.bincount(
            self._labels * grid.size + cell,
            self._weights if known is None else self._weights * known,
            self._n_classes * grid.size,
        ).astype(np.float32)
        smoothed = smooth(table.reshape(-1, *grid.shape), grid.ordered, term.bandwidth)
        counts = smoothed.reshape(-1, grid.size).take(cell[:rows], axis=1)
        counts -= self._own
        np.maximum(counts, 0, out=counts)
        if known is not None:
            counts *= known[:rows]
        return counts
