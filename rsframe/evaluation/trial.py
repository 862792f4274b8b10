"""One model on one set of held-out rows: its predictions, and the counts that measure them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import polars as pl

from rsframe.bayes.learned import Learned
from rsframe.bayes.predictor import VERDICT, ModelPredictor
from rsframe.columns import Typed
from rsframe.counting.folds import FOLD, ROW
from rsframe.counting.universe import CLASS, COUNT
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision
from rsframe.errors import OptionError
from rsframe.measures.thresholds import Thresholds, ThresholdsLike, as_thresholds
from rsframe.prediction.scoring import score_plan
from rsframe.prediction.stages import balanced

LEAST_PROBABILITY = 1e-6
# Losses are summed as whole numbers of these units, so that the order of rows changes nothing.
UNITS_PER_NAT = 2**40

_BATCH_CELLS = 2**25


@dataclass(frozen=True, eq=False)
class Verdicts:
    """How to reach three-way decisions: for the class coded `target`, or for the predicted one."""

    thresholds: Thresholds
    target: int | None

    @classmethod
    def of(cls, thresholds: ThresholdsLike, target_class: Any, known: Decision) -> Verdicts | None:
        if thresholds is not None:
            target = None if target_class is None else known.position(target_class)
            return cls(as_thresholds(thresholds), target)
        if target_class is not None:
            raise OptionError("target_class names the class of a verdict, so it needs thresholds.")
        return None


@dataclass(frozen=True, eq=False)
class Trial:
    """A model whose classes are codes, and rows with their ROW, true CLASS and perhaps COUNT."""

    learned: Learned
    rows: pl.LazyFrame
    inputs: Sequence[Typed]
    fold: int | None = None
    """If given, only the rows with this FOLD are the trial's. `in_pieces` picks them out."""

    def scored(self, verdicts: Verdicts | None) -> pl.LazyFrame:
        """ROW, CLASS, COUNT and the scorer's columns."""
        schema, scorer = self.rows.collect_schema(), ModelPredictor(self.learned)
        kept = {name: pl.col(name) for name in (ROW, CLASS, COUNT) if name in schema}
        plan = scorer, self.rows, self.inputs, kept, gathered
        if verdicts is None:
            return score_plan(*plan)
        if verdicts.target is None or verdicts.target in self.learned.decision.classes:
            return score_plan(*plan, thresholds=verdicts.thresholds, target_class=verdicts.target)
        # The training rows lack the class, so the model gives it no chance.
        return score_plan(*plan).with_columns(calibrated=0.0, verdict=pl.lit("reject", VERDICT))

    def tally(self, verdicts: Verdicts | None) -> pl.DataFrame:
        """COUNT and the summed `loss` for each CLASS, `prediction` and any `verdict`."""
        scored, classes = self.scored(verdicts), self.learned.decision.classes
        chance = balanced(add, [pl.col(f"p_{code}") * (pl.col(CLASS) == code) for code in classes])
        loss = (chance.clip(LEAST_PROBABILITY).log() * -UNITS_PER_NAT).round().cast(pl.Int128)
        rows = pl.len().cast(pl.Int64)
        if COUNT in self.rows.collect_schema():
            loss, rows = loss * pl.col(COUNT), pl.sum(COUNT)
        keys = [CLASS, "prediction", *(["verdict"] if verdicts else [])]
        cells = scored.with_columns(loss=loss).group_by(keys).agg(rows.alias(COUNT), pl.sum("loss"))
        return cells.with_columns(pl.col(CLASS, "prediction").cast(pl.Int64)).collect()


def in_pieces(trials: Sequence[Trial]) -> Iterator[tuple[int, Trial]]:
    """Each trial's position, with the trial on a part of its rows. Shared rows are read once."""
    sharing: dict[int, list[tuple[int, Trial]]] = {}
    for at, trial in enumerate(trials):
        if trial.fold is None:
            yield at, trial
        else:
            sharing.setdefault(id(trial.rows), []).append((at, trial))
    for members in sharing.values():
        rows = members[0][1].rows
        for batch in rows.collect_batches(
            chunk_size=_BATCH_CELLS // (len(rows.collect_schema()) + 16)
        ):
            parts = batch.partition_by(FOLD, as_dict=True)
            for at, trial in members:
                if (part := parts.get((trial.fold,))) is not None:
                    yield at, replace(trial, rows=part.lazy(), fold=None)
