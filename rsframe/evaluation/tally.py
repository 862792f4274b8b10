"""What scored rows come down to: counts that add up, so that no more than a batch is in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from rsframe.counting.cells import Array
from rsframe.counting.universe import CLASS, COUNT
from rsframe.evaluation.ranking import Ranking
from rsframe.evaluation.trial import MATCHED, PREDICTION, Goal, probability_of

LOSS = "loss"
LEAST_PROBABILITY = 1e-6
# Losses are summed as whole numbers of these units, so that the order of rows changes nothing.
UNITS_PER_NAT = 2**40

# How many distinct probabilities a tally keeps, and how many at least for each class.
_FOR_ALL_CLASSES, _FOR_A_CLASS = 2**17, 2**12


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the metrics need to know of some scored rows."""

    outcomes: pl.DataFrame
    """COUNT and the summed LOSS for each CLASS, PREDICTION, and any `verdict` or MATCHED."""
    rankings: Mapping[int, Ranking] | None
    """For each ranked class that the model knows. A rule set has None."""

    @classmethod
    def of(cls, scored: pl.DataFrame, goal: Goal) -> Tally:
        """Count rows from `Trial.scored`."""
        if MATCHED in scored:
            return cls(_outcomes(scored, np.ones(scored.height)), None)
        labels, own = scored[CLASS].to_numpy(), np.zeros(scored.height)
        weights = scored[COUNT].to_numpy() if COUNT in scored else None
        rankings, columns = {}, scored.to_dict()
        for code in range(len(goal.decision.classes)):
            if (column := columns.get(probability_of(code))) is not None:
                stated, is_member = column.to_numpy(), labels == code
                own[is_member] = stated[is_member]
                if code in goal.ranked:
                    rankings[code] = Ranking.of(stated, is_member, weights).within(_most(goal))
        return cls(_outcomes(scored, own), rankings)

    @classmethod
    def total(cls, parts: Iterable[Tally], goal: Goal) -> Tally:
        """The tally of all the parts' rows."""
        # Sums of equally many parts are added in pairs, as in binary counting. A running total
        # would pool its first rows again for every part, and the errors would pile up.
        sums: list[Tally] = []
        for number, part in enumerate(parts, 1):
            sums.append(part)
            while number % 2 == 0:
                sums[-2:], number = [sums[-2]._plus(sums[-1], goal)], number // 2
        return reduce(lambda later, earlier: earlier._plus(later, goal), reversed(sums))

    def ranking(self, code: int) -> Ranking:
        """A class's ranking. If the model does not know the class, every row has probability 0."""
        if self.rankings and code in self.rankings:
            return self.rankings[code]
        labels, counts = (self.outcomes[name].to_numpy() for name in (CLASS, COUNT))
        return Ranking.of(np.zeros(len(labels)), labels == code, counts)

    def _plus(self, other: Tally, goal: Goal) -> Tally:
        both, keys = pl.concat([self.outcomes, other.outcomes]), pl.exclude(COUNT, LOSS)
        outcomes = both.group_by(keys).sum().sort(keys)
        if self.rankings is None or other.rankings is None:
            return Tally(outcomes, None)
        rankings = {
            code: (self.ranking(code) + other.ranking(code)).within(_most(goal))
            for code in {*self.rankings, *other.rankings}
        }
        return Tally(outcomes, rankings)


def _most(goal: Goal) -> int:
    return max(_FOR_ALL_CLASSES // len(goal.ranked), _FOR_A_CLASS)


def _outcomes(scored: pl.DataFrame, own: Array) -> pl.DataFrame:
    """`Tally.outcomes`, given the probability of each row's own class."""
    nats = -pl.lit(pl.Series(own)).clip(LEAST_PROBABILITY).log()
    loss, count = (nats * UNITS_PER_NAT).round().cast(pl.Int128), pl.len().cast(pl.Int64)
    if COUNT in scored:
        loss, count = loss * pl.col(COUNT), pl.sum(COUNT)
    keys = [name for name in (CLASS, PREDICTION, "verdict", MATCHED) if name in scored]
    cells = scored.with_columns(loss.alias(LOSS)).lazy().group_by(keys)
    outcomes = cells.agg(count.alias(COUNT), pl.sum(LOSS)).sort(keys)
    return outcomes.cast({CLASS: pl.Int64, PREDICTION: pl.Int64}).collect()
