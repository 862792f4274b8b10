"""One predictor on labelled rows, with every class written as a code of the evaluation's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from rsframe.bayes.predictor import VERDICT
from rsframe.columns import Typed
from rsframe.counting.cells import Array
from rsframe.counting.folds.assignment import ROW
from rsframe.counting.universe import CLASS, COUNT
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision
from rsframe.measures.thresholds import Thresholds, ThresholdsLike, as_thresholds
from rsframe.prediction.predictor import Predictor
from rsframe.prediction.stages import Stages

PREDICTION = "prediction"
MATCHED = "matched"


@dataclass(frozen=True, eq=False)
class Goal:
    """The classes of an evaluation, the one that matters most, and any verdicts' thresholds."""

    decision: Decision
    target: int | None
    """The code of the class that the user named, or else of the rarer of two."""
    is_named: bool
    thresholds: Thresholds | None

    @classmethod
    def of(
        cls,
        decision: Decision,
        class_sizes: Array,
        target_class: Any = None,
        thresholds: ThresholdsLike = None,
    ) -> Goal:
        """Check the user's arguments. Of two classes of one size, the later is the target."""
        target = int(class_sizes[1] <= class_sizes[0]) if len(class_sizes) == 2 else None
        return cls(
            decision,
            target if target_class is None else decision.position(target_class),
            target_class is not None,
            None if thresholds is None else as_thresholds(thresholds),
        )

    @property
    def judged(self) -> int | None:
        """The class that verdicts are about, or None if each is about its row's prediction."""
        return self.target if self.is_named else None

    @property
    def ranked(self) -> Sequence[int]:
        """The classes whose probabilities are ranked."""
        return range(len(self.decision.classes)) if self.judged is None else [self.judged]


@dataclass(frozen=True, eq=False)
class Trial:
    """A predictor, and how it fits the rows that test it."""

    predictor: Predictor
    inputs: Sequence[Typed]
    """The rows' column for each of its attributes."""
    codes: pl.Series
    """The code of each of its classes. The rows may have classes that it does not know."""
    otherwise: int | None = None
    """For a rule set, the place among its classes of the one for rows that no rule matches."""

    def scored(self, rows: pl.LazyFrame, goal: Goal) -> pl.LazyFrame:
        """The rows' ROW, CLASS and any COUNT, with PREDICTION and what else the predictor gives.

        That is MATCHED for a rule set. A model gives `p_<code>`, and with thresholds a verdict.
        """
        decision, stages = self.predictor.decision, Stages(pl.col, gathered)
        if self.otherwise is None:
            scores = self._of_model(stages, goal)
        else:
            otherwise = decision.classes[self.otherwise]
            outputs = self.predictor.outputs(self.inputs, stages, otherwise=otherwise)
            scores = {PREDICTION: outputs[PREDICTION], MATCHED: outputs["rules"].list.len() > 0}
        place = decision.attribute.code(scores[PREDICTION], decision.classes.dtype)
        scores[PREDICTION] = gathered(self.codes, place)
        kept = (name for name in (ROW, CLASS, COUNT) if name in rows.collect_schema())
        return stages.on_frame(rows).select(*kept, **scores)

    def _of_model(self, stages: Stages, goal: Goal) -> dict[str, pl.Expr]:
        decision, codes = self.predictor.decision, self.codes.to_list()
        options: dict[str, Any] = {"thresholds": goal.thresholds}
        verdict = {}
        if goal.judged in codes:
            options["target_class"] = decision.classes[codes.index(goal.judged)]
        elif goal.judged is not None:
            # The training rows lack the class, so the model gives it no chance.
            verdict = {"calibrated": pl.lit(0.0), "verdict": pl.lit("reject", VERDICT)}
        outputs = self.predictor.outputs(
            self.inputs, stages, **(options if goal.thresholds else {})
        )
        scores = {PREDICTION: outputs[PREDICTION]}
        for code, label in zip(codes, decision.labels(), strict=True):
            scores[probability_of(code)] = outputs[f"p_{label}"]
        if goal.thresholds is not None:
            scores |= verdict or {name: outputs[name] for name in ("calibrated", "verdict")}
        return scores


def probability_of(code: int) -> str:
    """The name of a class's column in scored rows."""
    return f"p_{code}"
