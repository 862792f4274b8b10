"""`rsframe evaluate`."""

from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import rsframe as rs
from rsframe.cli.inputs import load_saved, true_classes
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    ModelOptions,
    Names,
    RuleLimits,
    TableFile,
    VerdictOptions,
)
from rsframe.cli.output import Format, check_output, check_page, deliver, note, write_page
from rsframe.cli.parsing import column_or_sql, given, prior_of
from rsframe.display.document import Heading, Plot
from rsframe.errors import OptionError

_Method = Literal["granular", "naive", "rules"]
_CURVES = ["roc", "gains", "calibration"]


def evaluate(
    data: Data,
    /,
    *,
    model: str | None = None,
    folds: str | None = None,
    forward: bool = False,
    repeats: int | None = None,
    method: Annotated[list[_Method] | None, Parameter(consume_multiple=True)] = None,
    prior: Names = None,
    gains: int | None = None,
    html: str | None = None,
    memory_limit: str | None = None,
    output: TableFile = None,
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    settings: ModelOptions = ModelOptions(),
    limits: RuleLimits = RuleLimits(),
    verdicts: VerdictOptions = VerdictOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Cross-validate a classifier, or measure a saved model or rule set on labelled rows.

    Parameters
    ----------
    model
        A saved model or rule set to measure, instead of cross-validating.
    folds
        The number of stratified folds, by default 10, or a column or SQL for each row's fold.
    forward
        With a column of periods as --folds, predict each from the earlier ones only.
    repeats
        How many times to shuffle the folds anew.
    method
        One or more, compared on the same folds. By default granular.
    prior
        One or more of blended, rough, frequency and uniform. By default blended.
    gains
        Give the gains table with this many bins, in place of the metrics.
    html
        Also write the confusion matrix and the ROC, gains and calibration curves as a page.
    memory_limit
        The most memory to use, such as 2GB.
    output
        Write the table to this .parquet, .csv, .ndjson, .arrow or .xlsx file instead.
    format
        How to print the metrics.
    """
    source = files.open(data)
    inputs = [*source.files, *([model] if model else [])]
    check_output(output, inputs)
    check_page(html, inputs)
    options: dict[str, Any] = verdicts.arguments() | {"memory_limit": memory_limit}
    fitting: dict[str, Any] = settings.arguments(source) | given(vars(limits))
    fitting |= given({"repeats": repeats, "forward": forward or None})
    if folds is not None:
        fitting["folds"] = int(folds) if folds.isdecimal() else column_or_sql(folds, source)
    for name, several in (("method", method), ("prior", [*map(prior_of, prior or [])])):
        if several:
            fitting[name] = several if len(several) > 1 else several[0]

    if model is None:
        result = rs.cross_validate(source, **columns.arguments(source), **fitting, **options)
        if columns.discretize != "none":
            note("Any numeric columns were binned, on the training folds alone.")
    elif fitting or columns != ColumnOptions(columns.decision, weight=columns.weight):
        raise OptionError("--model measures a model as it is. Leave out the options for fitting.")
    else:
        saved = load_saved(model, rs.Model, rs.DecisionAlgorithm)
        decision = true_classes(saved, columns.decision, source)
        result = rs.evaluate(saved, source, decision=decision, weight=columns.weight, **options)

    if gains is None:
        deliver(result.metrics, output, format, [str(result)])
    else:
        deliver(result.gains(gains), output, format)
    if html:
        kinds = ["confusion", *(_CURVES if result.metrics["auc"].count() else [])]
        figures = [Plot(partial(result.plot, kind=kind), is_small=True) for kind in kinds]
        write_page(html, "Evaluation", [*result._blocks(), Heading("Figures"), *figures])
