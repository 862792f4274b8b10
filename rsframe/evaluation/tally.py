"""What scored rows come down to: counts that add up, so that no more than a batch is in memory."""

from __future__ import annotations

from dataclasses import dataclass
from operator import add

import polars as pl

from rsframe.counting.universe import CLASS, COUNT
from rsframe.evaluation.trial import PREDICTION, probability_of
from rsframe.prediction.stages import balanced

LOSS = "loss"
LEAST_PROBABILITY = 1e-6
# Losses are summed as whole numbers of these units, so that the order of rows changes nothing.
UNITS_PER_NAT = 2**40

_OUTCOMES = (CLASS, PREDICTION, "verdict")


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the metrics need to know of some scored rows."""

    outcomes: pl.DataFrame
    """COUNT and the summed LOSS for each CLASS, PREDICTION and any `verdict`."""

    @classmethod
    def of(cls, scored: pl.DataFrame, n_classes: int) -> Tally:
        """Count rows from `Trial.scored`."""
        stated = [code for code in range(n_classes) if probability_of(code) in scored]
        own = [pl.col(probability_of(code)) * (pl.col(CLASS) == code) for code in stated]
        nats = -balanced(add, own).clip(LEAST_PROBABILITY).log()
        loss, count = (nats * UNITS_PER_NAT).round().cast(pl.Int128), pl.len().cast(pl.Int64)
        if COUNT in scored:
            loss, count = loss * pl.col(COUNT), pl.sum(COUNT)
        keys = [name for name in _OUTCOMES if name in scored]
        cells = scored.lazy().with_columns(loss.alias(LOSS)).group_by(keys)
        outcomes = cells.agg(count.alias(COUNT), pl.sum(LOSS)).sort(keys)
        return cls(outcomes.cast({CLASS: pl.Int64, PREDICTION: pl.Int64}).collect())

    def __add__(self, other: Tally) -> Tally:
        keys, both = pl.exclude(COUNT, LOSS), pl.concat([self.outcomes, other.outcomes])
        return Tally(both.group_by(keys, maintain_order=True).sum())
