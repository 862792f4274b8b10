"""`rsframe score`."""

from rsframe.cli.inputs import load_model
from rsframe.cli.options import (
    Data,
    FileOptions,
    Names,
    Output,
    VerdictOptions,
)
from rsframe.cli.output import Format, emit
from rsframe.errors import OptionError
from rsframe.io.atomic import output_path, refuse_inputs, replacing
from rsframe.runtime.cluster import connected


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
    fitted, source = load_model(model), files.open(data)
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
