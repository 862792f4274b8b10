"""`rsframe evaluate`."""

from typing import Annotated

from cyclopts import Parameter

import rsframe as rs
from rsframe.cli.inputs import load_model
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Method,
    ModelOptions,
    Names,
    VerdictOptions,
    prior_of,
)
from rsframe.cli.output import Format, emit, note
from rsframe.errors import OptionError


def evaluate(
    data: Data,
    /,
    *,
    model: str | None = None,
    folds: str = "10",
    repeats: int = 1,
    method: Annotated[list[Method] | None, Parameter(consume_multiple=True)] = None,
    prior: Names = None,
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    settings: ModelOptions = ModelOptions(),
    verdicts: VerdictOptions = VerdictOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Cross-validate a classifier, or measure a saved one on labelled rows.

    Parameters
    ----------
    model
        A saved model to measure, instead of cross-validating.
    folds
        The number of stratified folds, or a column that labels each row's fold.
    repeats
        How many times to shuffle the folds anew.
    method
        One or more, compared on the same folds. By default naive.
    prior
        One or more of blended, rough, frequency and uniform. By default blended.
    format
        How to print the metrics.
    """
    if model is None:
        options = columns.arguments() | settings.arguments() | verdicts.arguments()
        for name, given in (("method", method), ("prior", [*map(prior_of, prior or [])])):
            if given:
                options[name] = given if len(given) > 1 else given[0]
        split = int(folds) if folds.isdecimal() else folds
        result = rs.cross_validate(files.open(data), folds=split, repeats=repeats, **options)
        if options["discretize"]:
            note("Any numeric columns were binned, on the training folds alone.")
    else:
        labels = ColumnOptions(columns.decision, weight=columns.weight)
        fitting = (method, prior, folds, repeats, settings, columns)
        if fitting != (None, None, "10", 1, ModelOptions(), labels):
            raise OptionError(
                "--model measures a model as it is. Leave out the options for fitting."
            )
        result = rs.evaluate(
            load_model(model),
            files.open(data),
            decision=columns.decision,
            weight=columns.weight,
            **verdicts.arguments(),
        )
    emit(result.metrics, format, [str(result)])
