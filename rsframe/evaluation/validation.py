"""Cross-validation: prepare the rows, split them, fit each fold, and score what it held out."""

from functools import partial
from inspect import signature
from typing import Any

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes.options import SETTINGS
from rsframe.counting.arguments import Columns
from rsframe.evaluation.contest import Contest, scored_folds
from rsframe.evaluation.methods import candidates_of, is_comparison
from rsframe.evaluation.result import Evaluation
from rsframe.evaluation.splitting import Splitting
from rsframe.evaluation.trial import Goal
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.options import require_known
from rsframe.preparation.screening import report_left_out
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

_READ_OPTIONS = ReadOptions.__optional_keys__


def cross_validate(
    source: SourceLike | DecisionTable,
    decision: Columns | None = None,
    folds: int | str | pl.Expr = 10,
    repeats: int = 1,
    seed: int = 0,
    *,
    by: Columns | None = None,
    thresholds: ThresholdsLike = None,
    target_class: Any = None,
    memory_limit: MemoryLimit = None,
    progress: bool | None = None,
    **options: Any,
) -> Evaluation:
    """Predict each fold's rows with a model that is fitted, bins and all, on the other folds.

    Parameters
    ----------
    source, decision, by, memory_limit, progress
        As for `fit`.
    folds
        The number of stratified folds, up to 1,000. Or a column or expression that labels each
        row's fold, for splits by time or group. It is then left out of a default `by`.
    repeats
        How many times to shuffle the folds anew.
    seed
        Shuffles the folds, and is passed on to `fit`.
    thresholds, target_class
        As for `Model.score`. They add the share deferred and the accuracy on the rest.
    **options
        The other options of `fit`, except `client`. `method` and `prior` may be lists, which are
        compared on the same folds.

    Examples
    --------
    >>> frame = pl.DataFrame({"a": [0, 1, 1], "y": ["no", "no", "yes"], "n": [60, 10, 30]})
    >>> result = cross_validate(frame, "y", weight="n")
    >>> result.metrics["accuracy"].item(), result.baseline
    (0.9, 0.7)
    >>> result.confusion.rows()
    [('no', 'no', 60), ('no', 'yes', 10), ('yes', 'yes', 30)]
    """
    require_known(options, [*signature(cross_validate).parameters, *SETTINGS, *_READ_OPTIONS])
    read: Any = {name: options.pop(name) for name in _READ_OPTIONS & options.keys()}
    splitting = Splitting(folds, repeats, seed)
    candidates = candidates_of(options | {"seed": seed})
    runtime = Runtime.of(memory_limit, progress=progress)

    with runtime.bounded():
        rows = source._counts if isinstance(source, DecisionTable) else open_source(source, **read)
        opened = splitting.open(rows, decision, by, candidates[0].settings, runtime)
        # Each method has its own default bins.
        contests = [Contest.of(opened, candidate) for candidate in candidates]
        first = contests[0]
        goal = Goal.of(thresholds, target_class, first.prepared.survey.decision)
        splits = splitting.folds_of(opened, first.prepared, first.sample)
        fitted = [fold for contest in contests for fold in contest.fit(splits, goal)]

        left_out = {name: str(why) for fold in fitted for name, why in fold.left_out.items()}
        report_left_out(left_out)
        keys = pl.concat(fold.key for fold in fitted)
        if not is_comparison(options):
            keys = keys.drop("method", "prior")
        scored = partial(scored_folds, fitted, goal, runtime)
        return Evaluation.of(first.prepared.survey.decision, goal, scored, keys, left_out)
