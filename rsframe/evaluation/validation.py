"""Cross-validation: prepare the rows, split them, fit each fold, and score what it held out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes.options import SETTINGS
from rsframe.bayes.rows import prepare_training, sample_wanted
from rsframe.counting.arguments import Columns
from rsframe.counting.folds.assignment import FOLD, Folds
from rsframe.counting.sample import Sample
from rsframe.engine.streaming import batches_of
from rsframe.evaluation.fold_rows import rows_of_folds
from rsframe.evaluation.methods import Candidate, candidates_of, is_comparison
from rsframe.evaluation.result import REPEAT, Evaluation
from rsframe.evaluation.splitting import Splitting
from rsframe.evaluation.trial import Goal, Trial
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.options import require_known
from rsframe.preparation.route import Prepared, Request
from rsframe.preparation.screening import report_left_out
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

_READ_OPTIONS = ReadOptions.__optional_keys__
_BATCH_CELLS = 2**25


class _Fitted(NamedTuple):
    """A fold's predictor, ready to score."""

    key: pl.DataFrame
    """One row: `method`, `prior`, REPEAT and the fold's name."""
    trial: Trial
    rows: pl.LazyFrame
    """The encoded rows of all the folds."""
    fold: int
    left_out: Mapping[str, str]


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
        common = candidates[0].settings
        request = Request(decision, by, common.weight, prior_by=common.prior_by)
        rows, splitting = splitting.open(rows, request, runtime)
        ignore = splitting.columns if by is None else None

        fitted, splits = list[_Fitted](), list[Folds]()
        for candidate in candidates:
            # Each method has its own default bins and its own size of sample.
            prepared = prepare_training(rows, decision, by, candidate.settings, runtime, ignore)
            goal = Goal.of(thresholds, target_class, prepared.survey.decision)
            size = sample_wanted(prepared, candidate.settings)[1]
            sample = prepared.sample([*prepared.survey.attributes], size)
            splits = splits or splitting.folds_of(prepared, sample)
            fitted += _fit_folds(candidate, prepared, sample, splits, goal)

    left_out = {name: str(why) for each in fitted for name, why in each.left_out.items()}
    report_left_out(left_out)
    keys = pl.concat(each.key for each in fitted).cast({REPEAT: pl.Int64})
    if not is_comparison(options):
        keys = keys.drop("method", "prior")
    scored = partial(_scored, fitted, goal, runtime)
    return Evaluation.of(prepared.survey.decision, goal, scored, keys, left_out)


def _fit_folds(
    candidate: Candidate, prepared: Prepared, sample: Sample, splits: Sequence[Folds], goal: Goal
) -> list[_Fitted]:
    """A fit for each prior, repeat and fold, in that order."""
    survey, method = prepared.survey, candidate.settings.method
    wanted = sample_wanted(prepared, candidate.settings)[0]
    sample = replace(sample, columns={name: sample.columns[name] for name in wanted})
    total = sum(map(len, splits))
    by_prior: dict[str, list[_Fitted]] = {}
    with survey.universe.runtime.step(f"Fitting ({method})", total, "folds") as advance:
        for repeat, folds in enumerate(splits):
            for rows in rows_of_folds(prepared, folds.split(survey, sample, prepared.seed)):
                for prior, trial in candidate.trials(rows, goal).items():
                    marks = {"method": method, "prior": prior, REPEAT: repeat}
                    key = pl.DataFrame(marks | {FOLD: folds.names[[rows.fold]]})
                    fitted = _Fitted(key, trial, rows.encoded.rows, rows.fold, rows.chosen.left_out)
                    by_prior.setdefault(prior, []).append(fitted)
                advance(1)
    return [each for same_prior in by_prior.values() for each in same_prior]


def _scored(
    fitted: Sequence[_Fitted], goal: Goal, runtime: Runtime
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each fold's held-out rows, scored, in batches. Rows that folds share are read once."""
    sharing: dict[int, dict[int, _Fitted]] = {}
    for at, each in enumerate(fitted):
        sharing.setdefault(id(each.rows), {})[at] = each
    with runtime.bounded(), runtime.step("Scoring", unit="rows") as advance:
        for members in sharing.values():
            first = next(iter(members.values()))
            width = len(first.rows.collect_schema()) + 16 + len(first.trial.codes)
            for batch in batches_of(first.rows, _BATCH_CELLS // width):
                parts = batch.partition_by(FOLD, as_dict=True)
                for at, each in members.items():
                    if (part := parts.get((each.fold,))) is not None:
                        yield at, each.trial.scored(part.lazy(), goal).collect()
                advance(batch.height)
