"""How a column was spread in training, and how far other rows have moved from that.

A column's values fall into at most twenty cells, with one more for null and one for unseen values.
The population stability index of two sets of rows is the sum over the cells of (q − p)·ln(q / p),
where p and q are the cell's shares of each.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.dtypes import is_missing
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import gathered
from rsframe.prediction.predictor import Predictor

NULL, UNSEEN, CELLS = 20, 21, 22
type Floats = NDArray[np.float64]

_LEAST_SHARE = 1e-4
# A rule set keeps no counts, and is taken to have met no unseen value in this many rows.
_ASSUMED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Baseline:
    """An attribute, and what the training rows held of it."""

    attribute: Attribute
    cell_of: NDArray[np.uint8]
    """The cell of each code from `Attribute.code_with_null`."""
    counts: Floats | None = None
    """The training rows in each cell, or None for a rule set."""
    novelty: float = 0
    """The share of unseen values that rows like the training rows would have."""

    @classmethod
    def of(cls, attribute: Attribute, codes: NDArray[Any] | None) -> Self:
        """From the training rows with each code, of which the last is null."""
        if codes is None:
            known = np.zeros(0 if attribute.values is None else attribute.size, np.uint8)
            return cls(attribute, np.append(known, np.array([NULL, UNSEEN], np.uint8)))
        # Weights below 1 would make many rows look like few.
        rows = codes / min(1, codes[codes > 0].min())
        cell_of = np.full(len(rows) + 1, UNSEEN, np.uint8)
        # An attribute may list values that no training row had, and those are unseen.
        is_known = (rows[:-1] > 0) | (attribute.cuts is not None)
        cell_of[:-2][is_known], cell_of[-2] = _merged(rows[:-1][is_known]), NULL
        # Good and Turing: new values are about as common as those that were seen just once.
        is_open = attribute.cuts is None and is_known.sum() > NULL
        novelty = ((rows[:-1] > 0) & (rows[:-1] < 2)).sum() / rows.sum() if is_open else 0
        counts = np.bincount(cell_of[:-1], rows, CELLS).astype(np.float64)
        return cls(attribute, cell_of, counts, float(novelty))

    @property
    def rows(self) -> float:
        return _ASSUMED_ROWS if self.counts is None else float(self.counts.sum())

    @property
    def null(self) -> float | None:
        """The share of nulls in training."""
        return None if self.counts is None else float(self.counts[NULL]) / self.rows

    @cached_property
    def known(self) -> frozenset[object] | None:
        """The values of the training rows, or None if no value can be unseen."""
        if self.attribute.values is None or self.attribute.cuts is not None:
            return None
        return frozenset(self.attribute.listing.filter(self.cell_of[:-2] != UNSEEN).to_list())

    def cell(self, values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """The cell of each value."""
        if self.attribute.values is None:
            return is_missing(values, dtype).cast(pl.UInt8) * NULL
        return gathered(pl.Series(self.cell_of), self.attribute.code_with_null(values, dtype))

    def expected(self, found: Floats) -> Floats:
        """The training rows in each cell, with as many of `found`'s unseen as are natural."""
        assert self.counts is not None
        natural = np.minimum(self.novelty, found[..., UNSEEN] / np.maximum(found.sum(axis=-1), 1))
        expected = np.broadcast_to(self.counts, found.shape).copy()
        known = max(self.counts[:NULL].sum(), 1)
        expected[..., :NULL] *= 1 - natural[..., None] * self.rows / known
        expected[..., UNSEEN] = natural * self.rows
        return expected


_BASELINES: WeakKeyDictionary[Predictor, list[Baseline]] = WeakKeyDictionary()


def baselines_of(predictor: Predictor) -> list[Baseline]:
    """A baseline for each attribute, kept for as long as the predictor lives."""
    if predictor not in _BASELINES:
        training = predictor.training
        _BASELINES[predictor] = [
            Baseline.of(attribute, training.codes[at] if training else None)
            for at, attribute in enumerate(predictor.attributes)
        ]
    return _BASELINES[predictor]


def stability_terms(expected: Floats, found: Floats) -> Floats:
    """Each cell's part of the population stability index, from its rows in two sets.

    The logarithm of an empty cell would be infinite, so it counts as half a row, or as a share of
    0.0001 if that is more, but never as more than the same cell of the other set.

    >>> stability_terms(np.array([50, 50]), np.array([80, 20])).sum().round(3).item()
    0.416
    """
    sizes = [np.maximum(rows.sum(axis=-1, keepdims=True), 1) for rows in (expected, found)]
    p, q = expected / sizes[0], found / sizes[1]
    least_p, least_q = (np.maximum(0.5 / size, _LEAST_SHARE) for size in sizes)
    p, q = np.maximum(p, np.minimum(least_p, q)), np.maximum(q, np.minimum(least_q, p))
    return np.asarray((q - p) * np.log(np.divide(q, p, out=np.ones_like(q), where=p > 0)))


def chance(expected: Floats, found: Floats) -> float:
    """How often two samples of one population would differ this much, by the G-test."""
    from scipy.special import chdtrc, rel_entr

    table = np.array([expected, found])[:, expected + found > 0]
    alike = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(chdtrc(max(table.shape[1] - 1, 1), max(2 * rel_entr(table, alike).sum(), 0)))


def _merged(rows: Floats) -> NDArray[np.intp]:
    """A cell for each value or bin. Many are merged with their neighbours, to cells of like size.

    The index of hundreds of cells would measure mostly noise.
    """
    if len(rows) <= NULL:
        return np.arange(len(rows))
    # A very common value needs only one cell, which leaves the others to the rest.
    for _ in range(10):
        rows = np.minimum(rows, rows.sum() / NULL)
    middles = (np.cumsum(rows) - rows / 2) / (rows.sum() or 1)
    return np.asarray(np.minimum(middles * NULL, NULL - 1), np.intp)
