"""Count the groups that a search found on the whole table, and test them on the held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.analysis.induction.conditions import Premise
from rsframe.analysis.induction.demands import Weights, contrast
from rsframe.analysis.induction.segments.columns import Reading
from rsframe.analysis.induction.segments.search import is_unlike, is_well_above
from rsframe.analysis.induction.segments.split import Seen
from rsframe.analysis.reducts.partition import Mask
from rsframe.columns import numbered
from rsframe.counting.counts import Counts
from rsframe.counting.universe import CLASS, COUNT
from rsframe.encoding.packing import Packing
from rsframe.measures.thresholds import reaches

# On the held-out rows a segment keeps this many times the overall odds.
_HELD_OUT_ODDS = 1.25
# Evidence in nats that chance gives about once in 250 tests, and once in 20.
_STRONG, _SOME = 3.5, 1.35


@dataclass(frozen=True, eq=False)
class Overlaps:
    """The table's rows in kinds: by whether they have the class, and which groups they are in."""

    within: Mask
    """A row for each group, and a column for each kind."""
    members: Mask
    """Whether each kind has the class."""
    weights: NDArray[Any]
    held_out: NDArray[Any]
    """The part of each kind's weight that the search did not see."""

    @classmethod
    def of(
        cls,
        counts: Counts,
        label: int,
        seen: Seen,
        columns: Sequence[Reading],
        groups: Sequence[Premise],
    ) -> Overlaps:
        """Count the whole table in one pass, and take away the seen rows to leave the rest."""
        used = {each.attribute for premise in groups for each in premise}
        digits, keys = counts.packing.unpack(), Packing.of([2] * (len(groups) + 1))
        codes = [columns[at].code(digits[at]).alias(str(at)) for at in used]
        tests = (pl.col(CLASS) == label, *map(_holds, groups))
        kind = keys.pack([test.cast(pl.UInt8) for test in tests])
        whole, part = (
            rows.select(*codes, CLASS, COUNT).group_by(kind).agg(pl.col(COUNT).sum())
            for rows in (counts.frame, seen.entries.lazy())
        )
        both = whole.join(part, keys.names, "left", suffix=" seen").sort(keys.names)
        rest = (pl.col(COUNT) - pl.col(f"{COUNT} seen").fill_null(0)).clip(0)
        found = counts.run(both.select(numbered([pl.col(COUNT), rest, *keys.unpack()])))
        weights, held_out, *flags = (values.to_numpy() for values in found)
        members, *within = np.array(flags, np.bool_)
        return cls(np.array(within, np.bool_).reshape(-1, len(members)), members, weights, held_out)

    def counts_of(self, groups: list[int]) -> NDArray[Any]:
        """The groups' supports and sizes on the whole table, and then on the held-out rows."""
        within = self.within[groups]
        parts = (self.weights, self.held_out)
        return np.array([rows @ part for part in parts for rows in (within & self.members, within)])

    def sides(self, rows: Mask | bool, weights: NDArray[Any]) -> Weights:
        """The weight of some rows, inside the class and outside it."""
        return weights[rows & self.members].sum(), weights[rows & ~self.members].sum()


def _holds(premise: Premise) -> pl.Expr:
    return pl.all_horizontal(each.holds(pl.col(str(each.attribute))) for each in premise)


def confirmed(overlaps: Overlaps, unit: float, support: float) -> list[int]:
    """The groups that hold on the held-out rows, and are unlike those kept before them."""
    weights, held_out = overlaps.weights, overlaps.held_out / unit
    overall, rest = overlaps.sides(True, weights), overlaps.sides(True, held_out)
    kept: list[int] = []
    uncovered = np.ones(len(weights), np.bool_)
    for at, rows in enumerate(overlaps.within):
        own, tested = overlaps.sides(rows, weights), overlaps.sides(rows, held_out)
        added, left = (overlaps.sides(each, held_out) for each in (rows & uncovered, uncovered))
        if (
            reaches(own[0], support)
            and is_well_above(*own, overall, _HELD_OUT_ODDS)
            and is_well_above(*tested, overall, _HELD_OUT_ODDS)
            and _is_above(tested, rest, _STRONG + math.log(len(overlaps.within)))
            # Or it could pass on the strength of the rows that it shares with a better group.
            and _is_above(added, left, _SOME)
            and is_unlike(rows, overlaps.within[kept], weights)
        ):
            kept.append(at)
            uncovered &= ~rows
    return kept


def _is_above(part: Weights, whole: Weights, evidence: float) -> bool:
    """A likelihood-ratio test, with Yates's correction for the few rows of a small group."""
    part = part[0] - 0.5, part[1] + 0.5
    return bool(is_well_above(*part, whole, odds=1) and contrast(part, whole) > evidence)
