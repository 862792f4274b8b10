"""The part of a table's rows that a search may see. The rest are held out to test its results."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.counts import Counts
from rsframe.counting.universe import CLASS, COUNT

_MOST_SEARCHED = 2 / 3
# The search sees about so many rows, and fewer of a table with more values than `_MOST_CELLS`.
_ROWS = 60_000
_LEAST_ROWS = 10_000
_MOST_CELLS = 1_500_000
# It sees more, up to `_MOST_ROWS`, if that is what it takes to find so many of a rare class.
_CLASS_ROWS = 3_000
_MOST_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Totals:
    """What a table holds in all."""

    sizes: NDArray[Any]
    """The weight of each class."""
    label: int
    """The class that segments are for."""
    entries: int
    is_whole: bool
    unit: float
    """The weight that counts as one row of evidence."""

    @classmethod
    def of(cls, counts: Counts, label: int | None) -> Totals:
        """With no `label`, the class is the smallest."""
        weight = pl.col(COUNT)
        summary = weight.sum(), pl.len(), (weight == weight.floor()).all().alias("whole")
        classes = counts.run(counts.frame.group_by(CLASS).agg(summary))
        sizes = np.zeros(len(counts.decision.classes), classes[COUNT].to_numpy().dtype)
        sizes[classes[CLASS].to_numpy()] = classes[COUNT].to_numpy()
        is_whole = classes["whole"].all()
        label = int(sizes.argmin()) if label is None else label
        unit = 1 if is_whole else _row_weight(counts, label, sizes)
        return cls(sizes, label, int(classes["len"].sum()), is_whole, unit)

    @property
    def rate(self) -> float:
        """The class's share of the table."""
        return float(self.sizes[self.label] / self.sizes.sum())

    @property
    def members(self) -> float:
        """The rows of the class."""
        return float(self.sizes[self.label] / self.unit)


@dataclass(frozen=True, eq=False)
class Seen:
    """The entries that have a share in the search's part of the rows."""

    entries: pl.DataFrame
    """As in `Counts.frame`, with only the weight that is in this part."""
    members: NDArray[np.bool_]
    """Whether an entry is of the class."""
    searched: NDArray[np.float64]
    """The weights in rows. Where the class is rare, some of the other rows stand for them all."""


def draw(counts: Counts, totals: Totals, seed: int) -> Seen:
    """Draw each row with the same chance, whatever order the entries are in."""
    rows, members = totals.members / totals.rate, totals.members
    wanted = np.clip(_MOST_CELLS / max(len(counts.attributes), 1), _LEAST_ROWS, _ROWS)
    chance = min(_MOST_SEARCHED, np.clip(_CLASS_ROWS * rows / members, wanted, _MOST_ROWS) / rows)

    lot = pl.col(CLASS).hash(seed)
    for key in counts.keys:
        lot = (lot ^ pl.col(key).hash(seed)).hash(seed)
    pieces = (pl.col(COUNT) / totals.unit).round().clip(1).cast(pl.Int64)
    # Most entries of a large table are set aside here, before they are unpacked or sorted.
    entries = counts.run(
        counts.frame.with_columns(lot=lot / 2.0**64, pieces=pieces)
        .filter(pl.col("lot") < pl.col("pieces") * chance)
        # Class 0 of granule 1 has the lot of class 1 of granule 0.
        .sort("lot", CLASS)
    )
    # The lot says how many of an entry's rows are passed over before the first that is drawn.
    passed = np.log1p(-entries["lot"].to_numpy()) // np.log1p(-chance)
    entries = entries.with_columns(later=pl.col("pieces") - 1 - pl.Series(passed).cast(pl.Int64))
    entries = entries.filter(pl.col("later") >= 0)
    random = np.random.default_rng(seed)
    drawn = 1 + random.binomial(entries["later"].to_numpy(), chance)

    piece = 1 if totals.is_whole else (entries[COUNT] / entries["pieces"]).to_numpy()
    is_member = (entries[CLASS] == totals.label).to_numpy()
    kept = np.where(is_member, 1, min(1, wanted / max(chance * (rows - members), 1)))
    searched = random.binomial(drawn, kept) / kept * piece / totals.unit
    entries = entries.select(*counts.keys, CLASS, pl.Series(COUNT, drawn * piece))
    # Multiples of 1/1024 add up exactly, so that one tally can be taken from another.
    return Seen(entries, is_member, np.rint(searched * 1024) / 1024)


def _row_weight(counts: Counts, label: int, sizes: NDArray[Any]) -> float:
    """How much a row weighs, which a table of fractional weights does not record.

    If the class were spread at random, the squared excess of the class in each granule would add
    up to this weight times the variance of the whole table. Any real pattern makes the estimate
    larger, and so the tests more careful.
    """
    total = float(sizes.sum())
    rate = sizes[label] / total
    excess = (pl.col(COUNT) * ((pl.col(CLASS) == label).cast(pl.Float64) - rate)).sum()
    granules = counts.frame.group_by(counts.keys).agg(excess)
    squares = counts.run(granules.select(pl.col(COUNT).pow(2).sum())).item()
    # Rounded, because a sum of floats differs in its last digits from run to run.
    return float(f"{max(squares / (total * rate * (1 - rate) or 1), total / 1e9):.6g}")
