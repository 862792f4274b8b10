"""A fitted model as a `Predictor`: its prediction, probabilities, verdict and reasons."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rsframe.bayes import storage
from rsframe.bayes.conditions import Wording
from rsframe.bayes.learned import Learned
from rsframe.bayes.reasons import Reasons
from rsframe.bayes.scorer import Posterior, Scorer
from rsframe.columns import Typed
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.errors import ColumnError, listing
from rsframe.measures.thresholds import Thresholds, ThresholdsLike, as_thresholds
from rsframe.options import require_known, require_whole
from rsframe.prediction.formula import SumOfTables
from rsframe.prediction.memo import Memo
from rsframe.prediction.options import ScoreOptions
from rsframe.prediction.predictor import TrainingCounts
from rsframe.prediction.stages import Stages

VERDICT = pl.Enum(["accept", "defer", "reject"])
_MOST_REASONS = 100


@dataclass(frozen=True, eq=False)
class ModelPredictor:
    """Scores rows with what a fit has learned."""

    learned: Learned
    memo: Memo = field(default_factory=Memo, init=False, repr=False)
    _reasons: dict[int | None, Reasons] = field(default_factory=dict, init=False, repr=False)

    @property
    def attributes(self) -> Sequence[Attribute]:
        return self.learned.attributes

    @property
    def decision(self) -> Decision:
        return self.learned.decision

    @property
    def formula(self) -> SumOfTables:
        terms = [(term.axes, term.table) for term in self.learned.terms]
        return SumOfTables(self.learned.log_prior, terms)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer.of(self.learned)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.learned)

    @cached_property
    def fingerprint(self) -> str:
        counts, header = storage.to_saved(self.learned)
        digest = hashlib.sha256(json.dumps(header).encode())
        for values in counts:
            digest.update(values.to_numpy().tobytes())
        return digest.hexdigest()

    @cached_property
    def training(self) -> TrainingCounts:
        codes = []
        for attribute, counts in zip(self.attributes, self.learned.counts, strict=False):
            rows = counts.sum(axis=1)
            codes.append(np.append(rows[: attribute.size], rows[attribute.size :].sum()))
        return TrainingCounts(self.learned.classes["size"].to_numpy(), codes)

    def outputs(
        self,
        inputs: Sequence[Typed],
        stages: Stages,
        thresholds: ThresholdsLike = None,
        target_class: Any = None,
        explain: int = 0,
        **unknown: Any,
    ) -> dict[str, pl.Expr]:
        require_known(unknown, ScoreOptions.__annotations__)
        explain = require_whole("explain", explain or 0, 0, _MOST_REASONS)
        labels = self.decision.labels()
        if twice := [label for label, times in Counter(labels).items() if times > 1]:
            raise ColumnError(f"Two classes would both be written {listing(twice)}. Rename one.")
        target = None if target_class is None else self.decision.position(target_class)
        posterior = self.scorer.posterior(inputs, stages, reread=explain > 0)
        scores = {"prediction": stages.look_up(self.decision.classes, posterior.label)}
        scores |= {f"p_{name}": p for name, p in zip(labels, posterior.probabilities, strict=True)}
        if thresholds is not None:
            scores |= _verdict(self.learned, posterior, stages, as_thresholds(thresholds), target)
        if explain:
            if target not in self._reasons:
                self._reasons[target] = Reasons.of(self.wording, target)
            found = self._reasons[target].strongest(posterior, stages, explain)
            scores |= {f"reason_{place}": text for place, text in enumerate(found, start=1)}
        return scores


def _verdict(
    learned: Learned, posterior: Posterior, stages: Stages, limits: Thresholds, target: int | None
) -> dict[str, pl.Expr]:
    """Yao and Zhou's three-way decision: the regions, with a probability in place of μ."""
    if target is None:
        curve, stated = learned.calibration.predicted, pl.max_horizontal(posterior.probabilities)
        frequency = stages.look_up(pl.Series(learned.frequencies), posterior.label)
    else:
        curve, stated = learned.calibration.classes[target], posterior.probabilities[target]
        frequency = pl.lit(learned.frequencies[target])
    (calibrated,) = stages.add([curve.at(stated, stages.look_up)])
    amounts = calibrated, 1.0, frequency, 1.0
    accepted, rejected = limits.positive(*amounts), limits.negative(*amounts)
    if target is None:
        code = (~accepted).cast(pl.UInt8)
    elif limits.factor is None and limits.alpha == limits.beta:
        # One threshold leaves nothing to defer, not even a probability that is exactly on it.
        code = rejected.cast(pl.UInt8) * 2
    else:
        code = (~accepted).cast(pl.UInt8) + rejected.cast(pl.UInt8)
    return {"calibrated": calibrated, "verdict": code.cat.to(VERDICT)}
