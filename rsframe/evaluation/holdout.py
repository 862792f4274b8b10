"""Measure a fitted model on labelled rows."""

from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from rsframe.bayes.model import Model
from rsframe.counting.arguments import Columns
from rsframe.counting.folds import FOLD, ROW
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import CLASS, open_universe
from rsframe.dtypes import kind_of, shared_dtype
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision, sort_keys
from rsframe.encoding.inputs import inputs_of, needs_of
from rsframe.errors import ColumnError, DataError, OptionError, listing
from rsframe.evaluation.coding import numbered
from rsframe.evaluation.result import REPEAT, Evaluation
from rsframe.evaluation.trial import Trial, Verdicts
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.measures.thresholds import ThresholdsLike


def evaluate(
    model: Model,
    source: SourceLike,
    *,
    decision: Columns | None = None,
    weight: str | pl.Expr | None = None,
    thresholds: ThresholdsLike = None,
    target_class: Any = None,
    **read: Unpack[ReadOptions],
) -> Evaluation:
    """Measure a model on labelled rows, in a stream. Rows of a class it never saw count as wrong.

    Parameters
    ----------
    decision
        The true classes. By default, the columns named as the model's decision is.
    source, weight, **read
        As for `fit`. Rows without a label are left out.
    thresholds, target_class
        As for `Model.score`. They add the share deferred and the accuracy on the rest.

    Examples
    --------
    >>> from rsframe import fit
    >>> model = fit(pl.DataFrame({"a": [0, 0, 1, 1], "y": ["no", "no", "yes", "yes"]}), "y")
    >>> result = evaluate(model, pl.DataFrame({"a": [0, 1], "y": ["no", "maybe"]}))
    >>> result.confusion.rows()
    [('maybe', 'yes', 1), ('no', 'no', 1)]
    """
    if not isinstance(model, Model):
        raise OptionError(f"evaluate takes a model from fit or load, not a {type(model).__name__}.")
    learned, opened = model._learned, open_source(source, **read)
    verdicts = Verdicts.of(thresholds, target_class, learned.decision)
    needs = dict(needs_of(learned.attributes, opened))
    if decision is None and learned.decision.computed:
        raise OptionError(
            f"The model predicts an expression of {listing(model.decision)}, which a saved model "
            "cannot repeat. Give that expression, or a column that holds its value, as decision."
        )
    decision = model.decision if decision is None else decision
    names = [decision] if isinstance(decision, str) else decision
    hints = {}
    if isinstance(names, list | tuple):
        pairs = zip(names, learned.decision.frame().dtypes, strict=False)
        hints = {opened.find(name): dtype for name, dtype in pairs if isinstance(name, str)}
    universe = open_universe(opened, decision, list(needs), weight=weight, hints=needs | hints)
    survey = take_survey(universe.keeping([]))
    if not survey.rows:
        raise DataError(f"No row has a value for {listing(universe.decision_names)} to check.")
    classes, known, found = _all_classes(learned.decision, survey.decision)
    if verdicts is not None and verdicts.target is not None:
        verdicts = replace(verdicts, target=known[verdicts.target])

    typed = inputs_of(learned.attributes, universe.source).columns
    label = survey.decision.attribute.code(*universe.decision)
    rows = universe.select(
        *(values.alias(str(at)) for at, (values, _) in enumerate(typed)),
        gathered(found.extend_constant(None, 1), label).alias(CLASS),
        pl.row_index(ROW),
    )
    inputs = [(pl.col(str(at)), dtype) for at, (_, dtype) in enumerate(typed)]
    trial = Trial(replace(learned, decision=numbered(known)), rows, inputs)
    with universe.reading():
        return Evaluation.of(classes, [trial], pl.DataFrame({REPEAT: 0, FOLD: 0}), verdicts, {})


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
    both = pl.DataFrame(columns).to_struct() if len(columns) > 1 else columns[0]
    distinct = both.unique().to_frame(CLASS).sort(sort_keys(pl.col(CLASS), both.dtype))[CLASS]
    decision = Decision(known.names, both.dtype, Attribute(known.names[0], distinct))
    codes = pl.select(decision.attribute.code(pl.lit(both), both.dtype)).to_series()
    return decision, codes.head(ours.height), codes.tail(theirs.height)
