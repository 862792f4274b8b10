"""One predictor on labelled rows, with every class written as a code of the evaluation's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from rsframe.bayes.predictor import VERDICT
from rsframe.columns import Typed
from rsframe.counting.folds.assignment import ROW
from rsframe.counting.universe import CLASS, COUNT
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision
from rsframe.errors import OptionError
from rsframe.measures.thresholds import Thresholds, ThresholdsLike, as_thresholds
from rsframe.prediction.predictor import Predictor
from rsframe.prediction.stages import Stages

PREDICTION = "prediction"


@dataclass(frozen=True, eq=False)
class Goal:
    """The class that the user cares about, as a code, and the thresholds of any verdicts."""

    target: int | None = None
    thresholds: Thresholds | None = None

    @classmethod
    def of(cls, thresholds: ThresholdsLike, target_class: Any, known: Decision) -> Goal:
        """Check the user's arguments of these names."""
        if target_class is not None and thresholds is None:
            raise OptionError("target_class names the class of a verdict, so it needs thresholds.")
        return cls(
            None if target_class is None else known.position(target_class),
            None if thresholds is None else as_thresholds(thresholds),
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """A predictor, and how it fits the rows that test it."""

    predictor: Predictor
    inputs: Sequence[Typed]
    """The rows' column for each of its attributes."""
    codes: pl.Series
    """The code of each of its classes. The rows may have classes that it does not know."""

    def scored(self, rows: pl.LazyFrame, goal: Goal) -> pl.LazyFrame:
        """The rows' ROW, CLASS and any COUNT, with PREDICTION, `p_<code>` and any verdict."""
        decision, stages, codes = self.predictor.decision, Stages(pl.col, gathered), [*self.codes]
        options: dict[str, Any] = {}
        verdict: dict[str, pl.Expr] = {}
        if goal.thresholds is not None and goal.target is None:
            options = {"thresholds": goal.thresholds}
        elif goal.thresholds is not None and goal.target in codes:
            target_class = decision.classes[codes.index(goal.target)]
            options = {"thresholds": goal.thresholds, "target_class": target_class}
        elif goal.thresholds is not None:
            # The training rows lack the class, so the model gives it no chance.
            verdict = {"calibrated": pl.lit(0.0), "verdict": pl.lit("reject", VERDICT)}
        outputs = self.predictor.outputs(self.inputs, stages, **options)

        own_code = decision.attribute.code(outputs[PREDICTION], decision.classes.dtype)
        scores = {PREDICTION: gathered(self.codes, own_code)}
        for code, label in zip(codes, decision.labels(), strict=True):
            scores[probability_of(code)] = outputs[f"p_{label}"]
        verdict |= {name: outputs[name] for name in ("calibrated", "verdict") if name in outputs}
        kept = (name for name in (ROW, CLASS, COUNT) if name in rows.collect_schema())
        return stages.on_frame(rows).select(*kept, **scores, **verdict)


def probability_of(code: int) -> str:
    """The name of a class's column in scored rows."""
    return f"p_{code}"
