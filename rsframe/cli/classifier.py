"""`rsframe fit`, `evaluate` and `score`."""

from typing import Annotated

from cyclopts import Parameter

import rsframe as rs
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Method,
    ModelOptions,
    Names,
    ScaleOptions,
    VerdictOptions,
    note_bins,
    prior_of,
)
from rsframe.cli.output import Format, emit, note
from rsframe.errors import OptionError, ReadError
from rsframe.io.atomic import output_path, refuse_inputs, replacing
from rsframe.runtime.cluster import connected

Output = Annotated[str, Parameter(alias="-o")]


def fit(
    data: Data,
    /,
    *,
    output: Output,
    method: Method = "naive",
    prior: str = "blended",
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    settings: ModelOptions = ModelOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Fit a classifier and save it.

    Parameters
    ----------
    output
        The model file to write.
    method
        Granular takes longer to fit, and is usually more accurate.
    prior
        blended, rough, frequency, uniform, or masses such as yes=1,no=3.
    format
        How to print the priors.
    """
    options = columns.arguments() | settings.arguments()
    source = files.open(data)
    refuse_inputs([output_path(output)], source.files)
    with scale.arguments() as where:
        model = rs.fit(source, method=method, prior=prior_of(prior), **options, **where)
    model.save(output)
    note_bins(list(model.bins.cuts))
    emit(model.priors(), format, [str(model)])
    note(f"Saved the model as {output}")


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
            _load_model(model),
            files.open(data),
            decision=columns.decision,
            weight=columns.weight,
            **verdicts.arguments(),
        )
    emit(result.metrics, format, [str(result)])


def score(
    model: str,
    data: Data,
    /,
    *,
    output: Output,
    keep: Names = None,
    prefix: str = "",
    explain: int = 0,
    resume: bool = False,
    report: str | None = None,
    max_unknown: float = 0.5,
    scheduler: str | None = None,
    format: Format = "table",
    verdicts: VerdictOptions = VerdictOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Score files into Parquet, in order.

    Parameters
    ----------
    model
        A saved model.
    output
        One .parquet file, or else a folder that mirrors the inputs.
    keep
        The columns to carry over: all by default, and none if no name follows.
    prefix
        Goes before the name of each new column.
    explain
        Add this many of each row's strongest reasons.
    resume
        Skip the parts of a folder that the same model made from the same input.
    report
        Write the run's report to this JSON file.
    max_unknown
        Stop if a column's share of null and unseen values has risen by more than this.
    scheduler
        The address of a Dask scheduler, whose workers share the file system.
    format
        How to print the report.
    """
    fitted, source = _load_model(model), files.open(data)
    refuse_inputs([output_path(path) for path in (output, report) if path], [model, *source.files])
    if report and (output_path(report) == output_path(output) or output_path(report).is_dir()):
        raise OptionError("--report needs a file of its own, not the output or a folder.")
    with connected(scheduler) as client:
        result = fitted.score_parquet(
            source,
            output,
            keep,
            prefix=prefix,
            explain=explain,
            resume=resume,
            max_unknown=max_unknown,
            client=client,
            **verdicts.arguments(),
        )
    if report:
        with replacing(report) as temporary:
            temporary.write_text(result.to_json() + "\n", encoding="utf-8")
    if format == "json":
        print(result.to_json())
    else:
        emit(result.predicted, format, [str(result)])


def _load_model(path: str) -> "rs.Model":
    saved = rs.load(path)
    if not isinstance(saved, rs.Model):
        raise ReadError(f"{path} holds a {type(saved).__name__}, not a model. Make one with fit.")
    return saved
