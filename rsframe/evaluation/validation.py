"""Cross-validation: its arguments, and the trials that they ask for."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeVar, Unpack, cast

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes.fitting import report_left_out
from rsframe.bayes.options import Prior, Settings
from rsframe.bayes.training import Training, open_training
from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns
from rsframe.counting.folds import FOLD, MAX_FOLDS, Folds, deal_folds, given_folds
from rsframe.errors import OptionError
from rsframe.evaluation.learning import fold_trials
from rsframe.evaluation.opening import open_rows
from rsframe.evaluation.result import REPEAT, Evaluation
from rsframe.evaluation.trial import Trial, Verdicts
from rsframe.io.source import ReadOptions, Source, SourceLike, open_source
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.runtime.memory import MemoryLimit, bounded, limit_in_bytes

Option = TypeVar("Option")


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
    method: str | list[str] = "naive",
    prior: Prior | list[Prior] = "blended",
    prior_by: Columns | None = None,
    smoothing: float | str = 1.0,
    discretize: Discretize = "auto",
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    missing: str | None = None,
    weight: str | pl.Expr | None = None,
    memory_limit: MemoryLimit = None,
    **read: Unpack[ReadOptions],
) -> Evaluation:
    """Predict each fold's rows with a model that is fitted, bins and all, on the other folds.

    Parameters
    ----------
    folds
        The number of stratified folds, up to 1,000. Or a column or expression that labels each
        row's fold, for splits by time or group. It is then left out of a default `by`.
    repeats
        How many times to shuffle the folds anew.
    seed
        Shuffles the folds, and is passed on to `fit`.
    thresholds, target_class
        As for `Model.score`. They add the share deferred and the accuracy on the rest.
    method, prior
        As for `fit`, or lists of those to compare on the same folds.
    weight
        A whole weight is shared among the folds as the rows that it stands for would be. If any
        weight is a fraction, rows go whole to one fold.
    source, decision, by, memory_limit, **read
        As for `fit`.
    prior_by, smoothing, discretize, numeric, nominal, missing
        As for `fit`, and applied to each fold's training rows.

    Examples
    --------
    >>> frame = pl.DataFrame({"a": [0, 1, 1], "y": ["no", "no", "yes"], "n": [60, 10, 30]})
    >>> result = cross_validate(frame, "y", weight="n")
    >>> result.metrics["accuracy"].item(), result.baseline
    (0.9, 0.7)
    >>> result.confusion.rows()
    [('no', 'no', 60), ('no', 'yes', 10), ('yes', 'yes', 30)]
    """
    methods: list[str] = _several("method", method)
    priors: list[Prior] = _several("prior", prior)
    variants = [[Settings.of(m, p, smoothing, missing, seed) for p in priors] for m in methods]
    is_given = isinstance(folds, str | pl.Expr)
    _require_whole("seed", seed, 0)
    _require_whole("repeats", repeats, 1)
    if not is_given:
        _require_whole("folds, unless it is a column,", folds, 2, MAX_FOLDS)
    elif repeats > 1 or isinstance(source, DecisionTable):
        raise OptionError("Folds from a column cannot be repeated, nor taken from a table.")

    with bounded(limit_in_bytes(memory_limit)):
        rows: Source | DecisionTable
        if isinstance(source, DecisionTable):
            rows, labelled = source, None
        else:
            opened = open_source(source, **read)
            rows, labelled = open_rows(opened, folds, decision, by, prior_by, weight)
        # Each method has its own default bins.
        trainings = [
            open_training(
                rows,
                decision,
                by,
                settings[0],
                prior_by=prior_by,
                discretize=discretize,
                numeric=numeric,
                nominal=nominal,
                weight=weight,
                memory_limit=memory_limit,
            )
            for settings in variants
        ]
        survey = trainings[0].survey
        verdicts = Verdicts.of(thresholds, target_class, survey.decision)
        if labelled is None:
            splits = [deal_folds(survey, cast(int, folds), seed, at) for at in range(repeats)]
        else:
            splits = [given_folds(labelled, survey.decision)]
        trials, keys, left_out = _trials(trainings, variants, splits, verdicts is not None)
        report_left_out(left_out)
        if not (isinstance(method, list | tuple) or isinstance(prior, list | tuple)):
            keys = keys.drop("method", "prior")
        return Evaluation.of(survey.decision, trials, keys, verdicts, left_out)


def _trials(
    trainings: Sequence[Training],
    variants: Sequence[Sequence[Settings]],
    splits: Sequence[Folds],
    calibrates: bool,
) -> tuple[list[Trial], pl.DataFrame, dict[str, str]]:
    """A trial for each method, prior, repeat and fold; those keys; and the columns left out."""
    trials: list[Trial] = []
    keys: list[pl.DataFrame] = []
    left_out: dict[str, str] = {}
    for training, settings in zip(trainings, variants, strict=True):
        runs = [fold_trials(training, settings, split, calibrates) for split in splits]
        for at, prior in enumerate(_prior_names([each.prior for each in settings])):
            for repeat, (found, identifiers) in enumerate(runs):
                trials += found[at]
                marks = {"method": settings[at].method, "prior": prior, REPEAT: repeat}
                keys.append(pl.DataFrame(marks | {FOLD: splits[repeat].names}))
                left_out |= training.left_out | identifiers
    return trials, pl.concat(keys).cast({REPEAT: pl.Int64}), left_out


def _several(option: str, value: Option | list[Option]) -> list[Option]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not values or any(each in values[:at] for at, each in enumerate(values)):
        raise OptionError(f"A list for {option} needs at least one item, and none twice.")
    return values


def _require_whole(option: str, value: object, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        bounds = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise OptionError(f"{option} must be a whole number {bounds}, not {value!r}.")


def _prior_names(priors: Sequence[Prior]) -> list[str]:
    names: list[str] = []
    for at, prior in enumerate(priors):
        name = str(prior) if isinstance(prior, str | Mapping) else getattr(prior, "__name__", "")
        names.append(name if name and name not in names else f"prior {at}")
    return names
