"""Measure a fitted model or a rule set on labelled rows."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from typing import Any, Unpack

import numpy as np
import polars as pl

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.batch.guard import warn_if_broken
from rsframe.bayes.model import Model
from rsframe.columns import numbered
from rsframe.counting.arguments import Columns, inputs_read, is_computed, open_argument, resolve
from rsframe.counting.cells import Array
from rsframe.counting.folds.assignment import ROW
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import CLASS, COUNT, Universe, open_universe
from rsframe.dtypes import kind_of, shared_dtype
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision, sort_keys
from rsframe.encoding.inputs import inputs_of, label_attributes, needs_of
from rsframe.errors import ColumnError, DataError, OptionError, listing
from rsframe.evaluation.result import Evaluation, Run
from rsframe.evaluation.trial import PREDICTION, Goal, Trial, probability_of
from rsframe.io.source import ReadOptions, Source, SourceLike
from rsframe.measures.thresholds import ThresholdsLike, reaches
from rsframe.prediction.predictor import Predictor
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime


def evaluate(
    model: Model | DecisionAlgorithm,
    source: SourceLike,
    *,
    decision: Columns | None = None,
    weight: str | pl.Expr | None = None,
    thresholds: ThresholdsLike = None,
    target_class: Any = None,
    memory_limit: MemoryLimit = None,
    progress: bool | None = None,
    **read: Unpack[ReadOptions],
) -> Evaluation:
    """Measure a model or a rule set on labelled rows, in a stream.

    Rows of a class that it never saw count as wrong. A row that no rule matches gets the class
    that was largest where the rules were found.

    Parameters
    ----------
    decision
        The true classes. By default, the columns named as the model's decision is.
    source, weight, memory_limit, progress, **read
        As for `fit`. Rows without a label are left out.
    thresholds, target_class
        As for `cross_validate`.

    Examples
    --------
    >>> from rsframe import fit
    >>> model = fit(pl.DataFrame({"a": [0, 0, 1, 1], "y": ["no", "no", "yes", "yes"]}), "y")
    >>> result = evaluate(model, pl.DataFrame({"a": [0, 1], "y": ["no", "maybe"]}))
    >>> result.confusion.rows()
    [('maybe', 'yes', 1), ('no', 'no', 1)]
    """
    if not isinstance(model, Model | DecisionAlgorithm):
        raise OptionError(
            f"evaluate takes a model or a rule set, not a {type(model).__name__}. "
            "rs.load reads a saved one."
        )
    predictor: Predictor = model._predictor
    runtime = Runtime.of(memory_limit, progress=progress)
    otherwise = None if isinstance(model, Model) else model._largest_class
    if otherwise is not None and thresholds is not None:
        raise OptionError("A rule set gives no probabilities, so it takes no thresholds.")
    # The target is the rarer class in training, so that it is the same for every batch.
    is_largest = np.arange(len(predictor.decision.classes)) == otherwise
    sizes = is_largest if predictor.training is None else predictor.training.classes
    goal = Goal.of(predictor.decision, sizes, target_class, thresholds)

    universe = _labelled(predictor, open_argument(source, read, evaluate), decision, weight)
    survey = take_survey(replace(universe, runtime=runtime).keeping([]))
    if not survey.rows:
        raise DataError(f"No row has a value for {listing(universe.decision_names)} to check.")
    classes, known, found = _all_classes(predictor.decision, survey.decision)
    target = None if goal.target is None else known[goal.target]
    goal = replace(goal, decision=classes, target=target)

    typed = inputs_of(predictor.attributes, universe.source).columns
    label = survey.decision.attribute.code(*universe.decision)
    rows = universe.select(
        *numbered(values for values, _ in typed),
        gathered(found.extend_constant(None, 1), label).alias(CLASS),
        pl.row_index(ROW),
    )
    inputs = [(pl.col(str(at)), dtype) for at, (_, dtype) in enumerate(typed)]
    scored = Trial(predictor, inputs, known, otherwise).scored(rows, goal)
    with survey.universe.reading():
        warn_if_broken(predictor, universe.source)
        return Evaluation.of([Run([scored])], goal, runtime, {})


def evaluate_scores(
    decision: Decision,
    labels: Array,
    probabilities: Array,
    weights: Array,
    target_class: Any = None,
    left_out: Mapping[str, str] | None = None,
) -> Evaluation:
    """Measure held-out rows that have been scored already.

    `labels` holds class codes, and `probabilities` has a row for each and a column for each class.
    """
    is_likeliest = reaches(probabilities, probabilities.max(axis=1, keepdims=True))
    columns = {CLASS: labels, PREDICTION: is_likeliest.argmax(axis=1)}
    columns |= {probability_of(code): each for code, each in enumerate(probabilities.T)}
    if (weights != 1).any():
        columns[COUNT] = weights if (weights % 1).any() else weights.astype(np.int64)
    scored = pl.DataFrame(columns).with_row_index(ROW)
    goal = Goal.of(decision, np.bincount(labels, weights, len(decision.classes)), target_class)
    return Evaluation.of([Run([scored.lazy()])], goal, Runtime(), left_out or {})


def _labelled(
    predictor: Predictor, source: Source, decision: Columns | None, weight: str | pl.Expr | None
) -> Universe:
    """The source's labelled rows. Labels match the classes as values match an attribute's."""
    known = predictor.decision
    if decision is None and known.computed:
        raise OptionError(
            f"The model predicts an expression of {listing(known.names)}, which a saved model "
            "cannot repeat. Give that expression, or a column that holds its value, as decision."
        )
    if decision is None:
        decision = [*needs_of(label_attributes(known, known.names), source)]
    given = resolve(source, decision, "decision")
    needs = needs_of(predictor.attributes, source)
    hints, columns = dict(needs), [*given.values()]
    if len(given) == len(known.names) and not any(starmap(is_computed, given.items())):
        weighed = inputs_read(
            source, resolve(source, [] if weight is None else weight, "weight").values()
        )
        labels = label_attributes(known, [*given])
        hints |= needs_of(labels, source)
        source = source.settled(dict.fromkeys(weighed) | hints)
        # `_all_classes` has the plainer message for labels of the wrong kind.
        with suppress(ColumnError):
            matched = zip(given, inputs_of(labels, source).columns, strict=True)
            columns = [values.alias(name) for name, (values, _) in matched]
    return open_universe(source, columns, [*needs], weight=weight, hints=hints)


def _all_classes(known: Decision, found: Decision) -> tuple[Decision, pl.Series, pl.Series]:
    """The model's classes and the rows' together, and the code there of each one's classes."""
    ours, theirs = known.frame(), found.frame()
    if list(map(kind_of, ours.dtypes)) != list(map(kind_of, theirs.dtypes)):
        raise ColumnError(
            f"The model predicts {listing(map(kind_of, ours.dtypes))}, and {listing(found.names)} "
            f"holds {listing(map(kind_of, theirs.dtypes))}. Cast the labels, or pass the decision "
            "that the model was fitted with."
        )
    columns = []
    for first, second in zip(ours, theirs, strict=True):
        dtype = shared_dtype(second.name, first.dtype, second.dtype)
        columns.append(pl.concat([first.cast(dtype), second.cast(dtype)]))
    both = pl.DataFrame(columns).to_struct() if len(columns) > 1 else columns[0].alias(CLASS)
    distinct = both.unique().to_frame(CLASS).sort(sort_keys(pl.col(CLASS), both.dtype))[CLASS]
    decision = Decision(known.names, both.dtype, Attribute(known.names[0], distinct))
    codes = pl.select(decision.attribute.code(pl.lit(both), both.dtype)).to_series()
    if len(distinct) == len(both):
        raise DataError(
            f"None of the labels in {listing(found.names)} is a class of the model. The labels "
            f"are {listing(found.classes, most=5)}, and the classes are "
            f"{listing(known.classes, most=5)}. Spell them as in training, or name the right "
            "column as decision."
        )
    return decision, codes.head(ours.height), codes.tail(theirs.height)
