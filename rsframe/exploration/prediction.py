"""How well the default model predicts the decision, on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rsframe.bayes.fitting import fit
from rsframe.bayes.model import Model
from rsframe.binning.bins import Bins
from rsframe.columns import column
from rsframe.evaluation import Evaluation, cross_validate
from rsframe.evaluation.holdout import evaluate_scores
from rsframe.exploration.rows import ExploredRows

FOLDS = 5
_SIGNIFICANCE = 0.01
# The granular method's time grows with rows × classes.
_MOST_ROWS, _FEWEST_ROWS, _MOST_SCORES = 20_000, 3_000, 100_000
# A typical row is picked among this many of its class.
_MOST_EXAMPLES = 501


@dataclass(frozen=True, eq=False)
class ModelTrial:
    """The default model of a sample, with the figures of the rows that its fit held out."""

    rows: ExploredRows
    """The exploration's rows, with a sample that is small enough to fit quickly."""
    target: Any
    """The target class, or None if the sample has no row of it."""
    model: Model
    held_out: Evaluation
    innocent: list[str]
    """The columns that are no likely leak, if there are both kinds."""
    without_leaks: Evaluation | None

    def cross_validated(self, method: str, by: Sequence[str] | None = None) -> Evaluation:
        """A full cross-validation, in which each fold learns its own bins."""
        sample, table = self.rows.sample, self.rows.table
        folds, options = min(FOLDS, sample.height), _options(self.rows)
        by = by or table.attributes
        return cross_validate(
            sample, table.decision, folds, by=by, method=method, target_class=self.target, **options
        )

    def typical_row(self) -> pl.DataFrame:
        """The row of the target class to which the model gives the median probability of it."""
        sample, decision = self.rows.sample, self.model._predictor.decision
        if self.target is None:
            return sample.head(1)
        code = decision.position(self.target)
        label = zip(decision.names, decision.frame()[code], strict=True)
        members = sample.filter(column(name) == pl.lit(value).first() for name, value in label)
        members = members.gather_every(-(-members.height // _MOST_EXAMPLES))
        chances = self.model.score(members, keep=[], max_unknown=1).to_series(1 + code)
        return members[int(np.argsort(chances.to_numpy(), kind="stable")[members.height // 2])]


def try_model(rows: ExploredRows, target: Any, leaks: Sequence[str]) -> ModelTrial:
    """Fit the default model once, and once more without the likely leaks if there are any."""
    rows, names = _with_smaller_sample(rows), rows.table.attributes

    def fitted(by: Sequence[str]) -> Model:
        return fit(rows.sample, rows.table.decision, by, **_options(rows))

    model = fitted(names)
    target = target if target in model.classes else None
    innocent = [name for name in names if name not in leaks] if leaks else []
    without_leaks = _held_out(fitted(innocent), target) if innocent else None
    return ModelTrial(rows, target, model, _held_out(model, target), innocent, without_leaks)


def beats_guessing(evaluation: Evaluation) -> bool:
    """Whether guessing would seldom be right as often, by the binomial test."""
    from scipy.special import betainc

    rows = observations(evaluation)
    right = round(evaluation.metrics["accuracy"].item() * rows)
    return bool(betainc(right, rows - right + 1, evaluation.baseline) < _SIGNIFICANCE)


def ranks_better_than_chance(evaluation: Evaluation) -> bool:
    """Whether a random order would seldom reach the AUC, by the Mann-Whitney test."""
    from scipy.special import ndtr

    rows, members = observations(evaluation), members_tested(evaluation)
    auc = evaluation.metrics["auc"].item()
    if auc is None or not 0 < members < rows:
        return False
    spread = np.sqrt((rows + 1) / (12 * members * (rows - members)))
    return bool(ndtr((0.5 - auc) / spread) < _SIGNIFICANCE)


def observations(evaluation: Evaluation) -> int:
    """The rows tested. Fractional weights stand for no number of rows, so each row counts once."""
    counts = evaluation.confusion["count"]
    return int(counts.sum()) if counts.dtype.is_integer() else evaluation.predictions.height


def members_tested(evaluation: Evaluation) -> int:
    """How many of the `observations` are of the target class."""
    cells = evaluation.confusion.select("actual", "count").rows()
    weight = sum(count for actual, count in cells if actual == evaluation.target_class)
    return round(observations(evaluation) * float(weight / sum(count for _, count in cells)))


def _with_smaller_sample(rows: ExploredRows) -> ExploredRows:
    classes = len(rows.prepared.survey.class_sizes)
    most, sample = min(max(_MOST_SCORES // classes, _FEWEST_ROWS), _MOST_ROWS), rows.sample
    if sample.height > most:
        random = np.random.default_rng([rows.request.seed, 1])
        sample = sample[np.sort(random.choice(sample.height, most, replace=False))]
    if rows.weight is not None and (mean := sample[rows.weight].to_numpy().mean()) < 1:
        # Such weights are shares, and the classifier would read them as next to no evidence.
        sample = sample.with_columns(sample[rows.weight] / mean)
    return replace(rows, sample=sample)


def _held_out(model: Model, target: Any) -> Evaluation:
    held = model._learned.held_out_scores()
    return evaluate_scores(
        model._learned.decision, held.labels, held.probabilities(), held.weights, target
    )


def _options(rows: ExploredRows) -> dict[str, Any]:
    binning, request, kept = rows.prepared.binning, rows.request, rows.table.attributes
    return {
        "discretize": Bins.among(binning.given.values()) if binning.given else request.discretize,
        "numeric": [name for name in kept if name in binning.numeric],
        "nominal": [name for name in kept if name in binning.nominal],
        "weight": rows.weight,
        "seed": request.seed,
        "progress": rows.prepared.survey.universe.runtime.progress,
    }
