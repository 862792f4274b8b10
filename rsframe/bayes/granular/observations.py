"""The sample in a form that does not depend on how its rows were ordered or weighted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.cells import CodedRows
from rsframe.counting.sample import Sample
from rsframe.preparation.repeats import repeats_are_copies

type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]

FOLDS = 5
# Single precision could not follow the evidence of more rows than this.
_MOST_WEIGHT = 1e9


@dataclass(frozen=True, eq=False)
class Observations:
    """Distinct rows in a seeded order, each with the number of observations that it stands for."""

    codes: Integers
    labels: NDArray[np.intp]
    weights: Floats
    n_classes: int
    are_copies: bool
    """Whether a heavy row is one observation that was copied, and not many that are alike."""

    @classmethod
    def of(cls, rows: CodedRows, n_classes: int, rng: np.random.Generator) -> Observations:
        """Add up equal rows, so that a row of weight 3 and three equal rows give one model."""
        # Sorting by a seeded hash brings equal rows together and shuffles the rest.
        hashes = np.full(len(rows.labels), rng.integers(2**63), np.uint64)
        for column in (*rows.codes, rows.labels.astype(np.uint64)):
            hashes += column
            hashes *= np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        order = np.argsort(hashes)
        starts = np.flatnonzero(np.diff(hashes[order], prepend=~hashes[order[:1]]))
        first, weights = order[starts], np.add.reduceat(rows.weights[order], starts)
        codes, labels = rows.codes.take(first, axis=1), rows.labels[first]

        columns = {str(at): pl.Series(column) for at, column in enumerate(codes)}
        sample = Sample(columns, labels, weights, len(labels))
        are_copies = bool(weights.max() > 1) and repeats_are_copies(sample)
        if are_copies:
            # The total becomes Kish's effective number of rows.
            weights = weights * (weights.sum() / np.square(weights).sum())
        weights /= max(weights.sum() / _MOST_WEIGHT, 1)
        return cls(codes, labels, weights, n_classes, are_copies)

    def __len__(self) -> int:
        return len(self.labels)

    def folds(self, rng: np.random.Generator) -> Iterator[Floats]:
        """For each of the FOLDS, the weight that it holds out of each row.

        Rows are dealt to the folds in turn, class by class. The further observations that a heavy
        row stands for go to folds at random, but copies stay with their row.
        """
        turn = np.empty(len(self), np.intp)
        turn[np.argsort(self.labels.astype(np.uint16), kind="stable")] = np.arange(len(self))
        further = np.maximum(np.ceil(self.weights) - 1, 0).astype(np.int64) * (not self.are_copies)
        dealt = self.weights - further
        for fold in range(FOLDS):
            drawn = rng.binomial(further, 1 / (FOLDS - fold))
            further -= drawn
            yield dealt * (turn % FOLDS == fold) + drawn
