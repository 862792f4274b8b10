"""The conditions that speak most for a class in each row."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

import numpy as np
import polars as pl

from rsframe.bayes import effects
from rsframe.bayes.conditions import Wording
from rsframe.bayes.learned import Floats, Term
from rsframe.bayes.scorer import Posterior
from rsframe.encoding.attribute import Slot
from rsframe.encoding.cells import CLASS_AXIS, Axis, cell_key
from rsframe.encoding.packing import balanced, unsigned
from rsframe.prediction.stages import Stages

# Smaller effects than this are rounding.
_LEAST_EFFECT = 1e-12


@dataclass(frozen=True, eq=False)
class Reasons:
    """Every possible reason, ranked from 1 for the weakest. Rank 0 is "no reason".

    A row's best reason is then a maximum of small integers, and only the winners become text.
    """

    terms: Sequence[Term]
    target: int | None
    """The code of the class to speak for, or None for each row's predicted class."""
    ranks: Sequence[pl.Series]
    """For each term, the rank of each cell. Without a target, a cell has a rank for each class."""
    texts: pl.Series
    """The condition of each rank."""

    @classmethod
    def of(cls, wording: Wording, target: int | None) -> Reasons:
        frequencies = wording.learned.frequencies
        terms = [term for term in wording.learned.terms if term.axes]
        if target is None:
            parts = [effects.lead(term.table, frequencies) for term in terms]
        else:
            parts = [_above_average(term, frequencies, target)[..., None] for term in terms]
        strengths = np.concatenate([[], *(part.ravel() for part in parts)])
        candidates = np.flatnonzero(strengths > _LEAST_EFFECT)
        order = candidates[np.argsort(-strengths[candidates], kind="stable")][::-1]
        ranks = np.zeros(len(strengths), np.uint32)
        ranks[order] = np.arange(1, len(order) + 1)
        tables = np.split(ranks, np.cumsum([part.size for part in parts], dtype=int))[:-1]

        texts = pl.concat([pl.Series([None], dtype=pl.String), *map(wording.conditions, terms)])
        cells = order // (len(frequencies) if target is None else 1)
        return cls(
            terms,
            target,
            [pl.Series(table).cast(unsigned(len(order))) for table in tables],
            texts.gather(np.concatenate([[0], cells + 1])),
        )

    def strongest(self, posterior: Posterior, stages: Stages, most: int) -> list[pl.Expr]:
        """The text of each row's `most` best reasons, or null where it has fewer."""
        found = [self._rank(*pair, posterior, stages) for pair in zip(self.terms, self.ranks)]  # noqa: B905
        found = stages.add(found or [pl.lit(0, pl.UInt8)])
        best = stages.add([pl.max_horizontal(found)])
        while len(best) < most:
            # Unsigned differences wrap round, which puts the ranks below the last one on top.
            below = pl.max_horizontal(rank - best[-1] for rank in found) + best[-1]
            best += stages.add([below * (below < best[-1])])
        return [stages.look_up(self.texts, rank) for rank in best]

    def _rank(self, term: Term, ranks: pl.Series, posterior: Posterior, stages: Stages) -> pl.Expr:
        if self.target is None:
            predicted = Axis(CLASS_AXIS, term.table.shape[-1])
            slots = ChainMap({CLASS_AXIS: Slot(posterior.label)}, posterior.slots)
            return stages.look_up(ranks, cell_key((*term.axes, predicted), slots, stages.look_up))
        key = cell_key(term.axes, posterior.slots, stages.look_up)
        rank = stages.look_up(ranks, key)
        table = np.maximum(term.table.reshape(len(ranks), -1), -effects.DECISIVE)
        gaps = table[:, [self.target]] - table
        if (gaps[ranks.to_numpy() > 0] >= 0).all():
            return rank
        # With three or more classes a cell may favour the target, and a rival still more. Whether
        # it raises the target's probability then depends on how likely that rival is in the row.
        gains = np.expm1(np.minimum(gaps, effects.DECISIVE))
        (key,) = stages.add([key])
        shares = [
            chance * stages.look_up(pl.Series(gains[:, label]), key)
            for label, chance in enumerate(posterior.probabilities)
            if label != self.target
        ]
        return rank * (balanced(add, shares) >= 0)


def _above_average(term: Term, frequencies: Floats, target: int) -> Floats:
    """Each cell's score on the target's scorecard, or 0 if the average training row has as much."""
    scores = effects.log_odds(np.maximum(term.table, -effects.DECISIVE), frequencies)[..., target]
    average = np.average(scores, weights=term.counts.sum(axis=-1))
    return np.where(scores > average + _LEAST_EFFECT, scores, 0)
