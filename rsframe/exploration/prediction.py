"""How well the decision can be predicted, against always guessing the largest class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rsframe.bayes.fitting import fit
from rsframe.bayes.model import Model
from rsframe.binning.bins import Bins
from rsframe.evaluation import Evaluation, cross_validate
from rsframe.exploration.rows import ExploredRows
from rsframe.measures.rules import share

FOLDS = 5
GRANULAR, WITHOUT_LEAKS = "granular naive Bayes", "granular, without the likely leaks"

_SIGNIFICANCE = 0.01
# The granular method's time grows with rows × classes.
_MOST_ROWS, _FEWEST_ROWS, _MOST_SCORES = 20_000, 3_000, 100_000


def tested_rows(rows: ExploredRows, seed: int) -> ExploredRows:
    """The same, with a sample that is small enough to fit many models on."""
    most = min(max(_MOST_SCORES // len(rows.prepared.survey.class_sizes), _FEWEST_ROWS), _MOST_ROWS)
    sample = rows.sample
    if sample.height > most:
        drawn = np.random.default_rng([seed, 1]).choice(sample.height, most, replace=False)
        sample = sample[np.sort(drawn)]
    if rows.weight is not None and (mean := sample[rows.weight].to_numpy().mean()) < 1:
        # Such weights are shares, and the classifier would read them as next to no evidence.
        sample = sample.with_columns(sample[rows.weight] / mean)
    return replace(rows, sample=sample)


def compare(rows: ExploredRows, leaks: Sequence[str], seed: int) -> tuple[Evaluation, pl.DataFrame]:
    """The granular method's evaluation, and the `accuracy` and `recall` of each `method`.

    Bins are learned anew in each fold, so that no model has seen anything of its test rows.
    """
    names, folds = rows.table.attributes, min(FOLDS, rows.sample.height)
    tried = {"naive Bayes": (names, "naive"), GRANULAR: (names, "granular")}
    if leaks and (others := [name for name in names if name not in leaks]):
        tried[WITHOUT_LEAKS] = others, "granular"
    results = {
        label: cross_validate(
            rows.sample, rows.table.decision, folds, by=by, **_options(rows, method, seed)
        )
        for label, (by, method) in tried.items()
    }
    best = results[GRANULAR]
    scores = [("guess the largest class", best.baseline, 1 / best.confusion["actual"].n_unique())]
    for label, result in results.items():
        scores.append((label, result.metrics["accuracy"].item(), result.metrics["recall"].item()))
    return best, pl.DataFrame(scores, ["method", "accuracy", "recall"], orient="row")


def granular_model(rows: ExploredRows, seed: int) -> Model:
    """The granular method, fitted on the whole sample."""
    table = rows.table
    return fit(rows.sample, table.decision, table.attributes, **_options(rows, "granular", seed))


def by_class(evaluation: Evaluation) -> pl.DataFrame:
    """`actual`, its `rows`, and the share of them that were `found`, the largest class first."""
    count = pl.col("count")
    right = count.filter(pl.col("actual") == pl.col("predicted")).sum()
    classes = evaluation.confusion.group_by("actual", maintain_order=True)
    found = classes.agg(rows=count.sum(), found=share(right, count.sum()))
    return found.sort("rows", descending=True, maintain_order=True)


def beats_guessing(evaluation: Evaluation) -> bool:
    """Whether guessing would seldom be right as often, by the binomial test."""
    from scipy.special import betainc

    counts = evaluation.confusion["count"]
    # Fractional weights do not say how many rows they stand for, so each row counts once.
    rows = int(counts.sum()) if counts.dtype.is_integer() else evaluation.predictions.height
    right = round(evaluation.metrics["accuracy"].item() * rows)
    return bool(betainc(right, rows - right + 1, evaluation.baseline) < _SIGNIFICANCE)


def _options(rows: ExploredRows, method: str, seed: int) -> dict[str, Any]:
    binning, kept = rows.prepared.binning, rows.table.attributes
    return {
        "method": method,
        "discretize": Bins.among(binning.given.values())
        if binning.given
        else rows.request.discretize,
        "numeric": [name for name in kept if name in binning.numeric],
        "nominal": [name for name in kept if name in binning.nominal],
        "weight": rows.weight,
        "seed": seed,
    }
