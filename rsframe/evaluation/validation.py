"""Cross-validation: prepare the rows, split them, fit each fold, and score what it held out."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes.options import SETTINGS
from rsframe.bayes.rows import prepare_training, sample_wanted
from rsframe.counting.arguments import Columns, each_column
from rsframe.counting.folds.assignment import FOLD, Folds
from rsframe.evaluation.fold_rows import FoldRows, rows_of_folds
from rsframe.evaluation.methods import (
    RULE_OPTIONS,
    ModelMethod,
    RuleMethod,
    is_comparison,
    methods_of,
)
from rsframe.evaluation.result import Evaluation, Run
from rsframe.evaluation.splitting import Splitting
from rsframe.evaluation.trial import Goal
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.options import require_known
from rsframe.preparation.route import Request
from rsframe.preparation.screening import report_left_out
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

_READ_OPTIONS = ReadOptions.__optional_keys__
_OPTIONS = SETTINGS | RULE_OPTIONS | _READ_OPTIONS


def cross_validate(
    source: SourceLike | DecisionTable,
    decision: Columns | None = None,
    folds: int | str | pl.Expr = 10,
    repeats: int = 1,
    seed: int = 0,
    *,
    by: Columns | None = None,
    ignore: Columns | None = None,
    forward: bool = False,
    thresholds: ThresholdsLike = None,
    target_class: Any = None,
    memory_limit: MemoryLimit = None,
    progress: bool | None = None,
    **options: Any,
) -> Evaluation:
    """Predict each fold's rows with a model that is fitted, bins and all, on the other folds.

    Parameters
    ----------
    source, decision, by, ignore, memory_limit, progress
        As for `fit`.
    folds
        The number of stratified folds, up to 1,000. Or a column or expression that labels each
        row's fold, for splits by time or group. It is then left out of a default `by`.
    repeats
        How many times to shuffle the folds anew.
    seed
        Shuffles the folds, and is passed on to `fit`.
    forward
        With a column of periods as `folds`, predict each period from the earlier ones only.
    target_class
        The class that the ranking metrics, gains and any verdicts concern. For the metrics and
        gains, the default is the rarer of two.
    thresholds
        As for `Model.score`. They add the share deferred and the accuracy on the rest.
    **options
        The other options of `fit`, except `client`. `method` and `prior` may be lists, which are
        compared on the same folds. `method="rules"` takes those of `DecisionTable.algorithm`.

    Examples
    --------
    >>> frame = pl.DataFrame({"a": [0, 1, 1], "y": ["no", "no", "yes"], "n": [60, 10, 30]})
    >>> result = cross_validate(frame, "y", weight="n")
    >>> result.metrics["accuracy"].item(), result.baseline
    (0.9, 0.7)
    >>> result.confusion.rows()
    [('no', 'no', 60), ('no', 'yes', 10), ('yes', 'yes', 30)]
    """
    require_known(options, [*signature(cross_validate).parameters, *_OPTIONS])
    read: Any = {name: options.pop(name) for name in _READ_OPTIONS & options.keys()}
    splitting = Splitting(folds, repeats, seed, forward)
    methods = methods_of(options | {"seed": seed}, thresholds)
    runtime = Runtime.of(memory_limit, progress=progress)

    with runtime.bounded():
        rows = source._counts if isinstance(source, DecisionTable) else open_source(source, **read)
        request = Request(decision, by, options.get("weight"), prior_by=options.get("prior_by"))
        rows, splitting = splitting.open(rows, request, runtime)
        ignore = [*each_column(ignore), *(splitting.columns if by is None else ())]

        runs, splits, left_out = list[Run](), list[Folds](), dict[str, str]()
        for method in methods:
            # Each method has its own default bins and its own size of sample.
            prepared = prepare_training(rows, decision, by, method.settings, runtime, ignore)
            survey = prepared.survey
            goal = Goal.of(survey.decision, survey.class_sizes.to_numpy(), target_class, thresholds)
            wanted, size = sample_wanted(prepared, method.settings)
            sample = prepared.sample([*survey.attributes], size)
            splits = splits or splitting.folds_of(prepared, sample)
            for repeat, split in enumerate(splits):
                training = rows_of_folds(prepared, split.share(survey, sample, wanted, seed))
                runs += _fit_folds(method, training, goal, repeat)
                left_out |= {k: str(why) for x in training for k, why in x.chosen.left_out.items()}

    report_left_out(left_out)
    if not is_comparison(options):
        runs = [run._replace(choice=()) for run in runs]
    title = "Forward validation" if forward else "Cross-validation"
    return Evaluation.of(runs, goal, runtime, left_out, title)


def _fit_folds(
    method: ModelMethod | RuleMethod, training: Sequence[FoldRows], goal: Goal, repeat: int
) -> list[Run]:
    """For each prior, the plans that score every fold with a fit on its training rows."""
    scored: dict[str | None, list[pl.LazyFrame]] = {}
    encoded = training[0].encoded
    with training[0].runtime.step(f"Fitting ({method.name})", len(training), "folds") as advance:
        for rows in training:
            held_out = encoded.rows.filter(pl.col(FOLD) == rows.fold)
            for prior, trial in method.trials(rows).items():
                scored.setdefault(prior, []).append(trial.scored(held_out, goal))
            advance(1)
    names = encoded.folds.names[encoded.folds.tested]
    return [Run(plans, names, repeat, (method.name, prior)) for prior, plans in scored.items()]
