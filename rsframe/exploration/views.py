"""How far the attributes determine the decision, and how much of that is an artefact."""

from dataclasses import dataclass

import polars as pl

from rsframe.analysis import approximations
from rsframe.analysis.table import DecisionTable
from rsframe.counting.universe import COUNT
from rsframe.measures.thresholds import Thresholds

_TOLERANCES = (0.1, 0.05, 0.02, 0.01, 0.001, 0.0001)


@dataclass(frozen=True)
class View:
    """The rows, granulated on some attributes.

    Attributes
    ----------
    attributes, granules
        The attributes' names, and the number of granules that they make.
    dependency
        γ: the share of rows in granules of one class.
    tolerant
        γ when a granule may hold the exploration's `tolerance` of exceptions.
    alone, shuffled
        The share of rows that are alone in their granule, and the mean γ under shuffled labels.
        Both are None where the weights are fractions, which are not rows that could be shuffled.
    """

    attributes: list[str]
    granules: int
    dependency: float
    tolerant: float
    alone: float | None
    shuffled: float | None

    @property
    def is_inflated(self) -> bool:
        """Whether chance alone would give a sizeable γ."""
        return self.shuffled is not None and self.shuffled >= 0.1

    @property
    def is_noisy(self) -> bool:
        """Whether a few exceptions hide much of the dependency."""
        return self.tolerant - self.dependency >= 0.1 and not self.is_inflated


@dataclass(frozen=True, eq=False)
class Settling:
    """How far all the attributes, and then the chosen ones alone, settle the decision."""

    views: list[View]
    tolerance: float
    focus: DecisionTable
    """The table of the last view."""


def settling(table: DecisionTable, chosen: list[str]) -> Settling:
    """Measure a table on all its attributes, and on the chosen ones if they are fewer."""
    tables = [table, table.select(chosen)] if 0 < len(chosen) < len(table.attributes) else [table]
    sizes = tables[-1].approximations()[:, len(table.decision)].to_numpy()
    tolerance = _tolerance_for(sizes.max() / sizes.sum())
    return Settling([_view_of(each, tolerance) for each in tables], tolerance, tables[-1])


def _view_of(table: DecisionTable, tolerance: float) -> View:
    counts = table._counts
    granules = counts.run(counts.frame.group_by(counts.keys).len().select(pl.len())).item()
    is_counted = counts.frame.collect_schema()[COUNT].is_integer()
    alone, shuffled = approximations.chance(counts) if is_counted else (None, None)
    # The last digits are rounding error, which would keep a certain 1 from reading as 100%.
    shuffled = shuffled and round(shuffled, 6)
    tolerant = table.dependency(thresholds=Thresholds.variable_precision(tolerance))
    return View(table.attributes, granules, table.dependency(), tolerant, alone, shuffled)


def _tolerance_for(largest_share: float) -> float:
    """The share of exceptions to allow.

    It is at most half of what the largest class leaves, or a granule that is no different from
    the whole table would count as settled.
    """
    return next((each for each in _TOLERANCES if each <= (1 - largest_share) / 2 + 1e-12), 0.0)
