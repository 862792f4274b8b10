"""An attribute's cells, and the patterns across them from which its tables are built.

Before it sees the classes, the learner expects a table to vary little between neighbouring bins,
and to be near 0 for a value with few rows. That is a Gaussian prior on the table. Its eigenvectors
are the patterns, from a plain trend to the finest wiggle, and its eigenvalues say how much of each
pattern to expect.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsframe.bayes.granular.observations import Floats, Integers, Observations

# The prior variance of each kind of variation in one attribute's table, before any is learned.
LEVEL = 1.0
SMOOTH = 0.3
ROUGH = 0.1
JAGGED = 0.4
NOMINAL = 0.3

MOST_GROUP_CELLS = 4096
MOST_GROUP_SCORES = 65_536
MOST_CELLS_PER_ROW = 16
# An ordered attribute in a group gets the most of these cells that fit, a nominal one twice that.
RESOLUTIONS = (64, 48, 32, 24, 16, 12, 8, 6, 4)
_MOST_ORDERED_CELLS = 256
_MOST_MIXED_VALUES = 64
# Finer wiggles than these are too small to tell whether a table is worth trying.
_PROBES = 32


@dataclass(frozen=True)
class Column:
    """What the learner knows of an attribute. Its codes are its values, then perhaps null."""

    codes: int
    """The number of codes before the unknown one, which is the last."""
    learned: int
    """How many leading codes to learn from. The others count as unknown."""
    bins: int = 0
    """How many leading codes are ordered bins."""
    direction: int = 0
    """1 or -1 if the odds of the second class may only rise, or only fall, with the bins."""


@dataclass(frozen=True, eq=False)
class Basis:
    """One attribute at one resolution. Its cells are ordered bins, other values and the unknown."""

    attribute: int
    column: Column
    cell_of: Integers
    """The cell of each code."""
    rows: Integers
    """The cell of each observation."""
    shares: Floats
    """The share of the observations in each known cell."""
    places: Floats
    """Where each ordered cell lies, from 0 to 1."""

    @property
    def length(self) -> int:
        return len(self.shares) + 1

    @property
    def patterns(self) -> Floats | None:
        """Cells by patterns, the constant first. None where each cell is its own pattern."""
        return self._prior[0]

    @cached_property
    def squares(self) -> Floats | None:
        return None if self.patterns is None else np.square(self.patterns)

    @property
    def spectra(self) -> Floats:
        """For each kind of variation, the variance that it gives to each pattern.

        The kinds are the level, then for bins a smooth and a rough curve, and last jumps by cell.
        """
        return self._prior[1]

    @cached_property
    def probes(self) -> tuple[Floats | None, Floats | None]:
        """The patterns by which to judge a table, each at its expected size, and their squares."""
        if self.patterns is None:
            return None, None
        judged = slice(1, 1 + _PROBES if len(self.places) else None)
        spectrum = self.spectra[1 + (len(self.spectra) > 2), judged]
        probes = self.patterns[:, judged] * np.sqrt(spectrum)
        return probes, np.square(probes)

    @property
    def variances(self) -> Floats:
        """How much of each kind of variation to expect."""
        kinds = [SMOOTH, ROUGH, JAGGED / len(self.places)] if len(self.places) > 2 else [NOMINAL]
        return np.array([LEVEL, *kinds], np.float32)

    @cached_property
    def _prior(self) -> tuple[Floats | None, Floats]:
        known, bins = len(self.shares), len(self.places)
        if known > _MOST_MIXED_VALUES and not bins:
            return None, np.array([[0] * (known + 1), [1] * known + [0]], np.float32)
        covariance = np.eye(known) * (2 if bins else 1)
        covariance[:bins, :bins] = 2 * np.exp(-np.abs(self.places[:, None] - self.places))
        # Centred, so that the constant is a pattern by itself.
        covariance -= self.shares @ covariance
        covariance -= (covariance @ self.shares)[:, None]
        root = np.sqrt(self.shares)
        values, vectors = np.linalg.eigh(root[:, None] * covariance * root)
        values, vectors = np.maximum(values[:0:-1], 1e-12), vectors[:, :0:-1]

        patterns = np.zeros((known + 1, known), np.float32)
        patterns[:, 0], patterns[:-1, 1:] = 1, vectors / root[:, None]
        kinds = [values**2 / values[0], values, self.shares @ vectors**2] if bins > 2 else [values]
        spectra = np.zeros((len(kinds) + 1, known), np.float32)
        spectra[0, 0], spectra[1:, 1:] = 1, kinds
        return patterns, spectra


class Bases:
    """Makes the bases of single attributes and of groups, each only once."""

    def __init__(self, observations: Observations, columns: Sequence[Column]) -> None:
        self._observations, self._columns = observations, columns
        self._counts = [
            np.bincount(codes, observations.weights, column.codes)[: column.learned].astype(float)
            for codes, column in zip(observations.codes, columns, strict=True)
        ]
        self._made: dict[tuple[int, int], Basis] = {}
        # A table holds a number for each cell and class, so many classes get fewer cells.
        affordable = min(
            MOST_GROUP_SCORES // observations.n_classes, MOST_CELLS_PER_ROW * len(observations)
        )
        self._most_cells = min(max(affordable, 256), MOST_GROUP_CELLS)
        self.singles = {
            at: self._basis(at, _MOST_ORDERED_CELLS if column.bins else column.learned)
            for at, column in enumerate(columns)
            if np.count_nonzero(self._counts[at]) > 1
        }

    def group(self, attributes: Sequence[int]) -> tuple[Basis, ...] | None:
        """The finest bases of the attributes that fit one table, if any do."""
        for resolution in RESOLUTIONS:
            cells = [
                min(
                    self.singles[at].length - 1,
                    resolution if self._columns[at].bins else 2 * resolution,
                    _MOST_MIXED_VALUES,
                )
                for at in attributes
            ]
            if math.prod(cells) <= self._most_cells:
                return tuple(map(self._basis, attributes, cells, strict=True))
        return None

    def _basis(self, at: int, most: int) -> Basis:
        column, counts = self._columns[at], self._counts[at]
        key = at, min(most, column.bins or int(np.count_nonzero(counts)))
        if key not in self._made:
            if column.bins:
                cells, places = _ordered_cells(counts, column.bins, most)
            else:
                cells, places = _nominal_cells(counts, most), np.empty(0)
            unknown = int(cells.max()) + 1
            cell_of = np.full(column.codes + 1, unknown, np.min_scalar_type(unknown))
            cell_of[np.flatnonzero(cells >= 0)] = cells[cells >= 0]
            shares = np.bincount(cell_of[: len(counts)], counts, unknown + 1)[:-1] / counts.sum()
            # Given cuts can leave a bin empty, and the patterns divide by its share.
            shares += 1e-7
            rows = cell_of.take(self._observations.codes[at])
            self._made[key] = Basis(at, column, cell_of, rows, shares / shares.sum(), places)
        return self._made[key]


def _ordered_cells(counts: Floats, bins: int, most: int) -> tuple[Integers, Floats]:
    """Each code's cell, with at most `most` for the bins, and the places of those cells."""
    rows = counts[:bins] + 1e-9
    # Halfway between its rank among the rows and among the bins: a common value is not far off.
    places = ((np.cumsum(rows) - rows / 2) / rows.sum() + (np.arange(bins) + 0.5) / bins) / 2
    cells = np.arange(bins)
    if bins > most:
        cells = np.unique((places * most).astype(np.intp), return_inverse=True)[1]
    null = np.where(counts[bins:] > 0, cells[-1] + 1, -1)
    return np.append(cells, null), np.bincount(cells, places) / np.bincount(cells)


def _nominal_cells(counts: Floats, most: int) -> Integers:
    """A cell for each of the commonest values and one for the rest, or -1 for a value not seen."""
    cells = np.full(len(counts), -1)
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    cells[seen] = np.minimum(np.arange(len(seen)), most - 1)
    return cells
