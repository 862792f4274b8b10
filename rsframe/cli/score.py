"""`rsframe score`."""

import rsframe as rs
from rsframe.cli.inputs import load_saved
from rsframe.cli.options import Data, FileOptions, Names, Output, ScaleOptions, VerdictOptions
from rsframe.cli.output import Format, emit
from rsframe.cli.parsing import given
from rsframe.errors import OptionError
from rsframe.io.atomic import output_path, refuse_inputs, replacing


def score(
    model: str,
    data: Data,
    /,
    *,
    output: Output,
    keep: Names = None,
    outputs: Names = None,
    prefix: str | None = None,
    otherwise: str | None = None,
    explain: int | None = None,
    resume: bool = False,
    report: str | None = None,
    max_unknown: float = 0.5,
    format: Format = "table",
    verdicts: VerdictOptions = VerdictOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Score files with a saved model or rule set, keeping the rows in order.

    Parameters
    ----------
    model
        A saved model or rule set.
    output
        One .parquet, .csv, .ndjson, .arrow or .xlsx file, or else a folder that mirrors the inputs.
    keep
        The columns to carry over: all by default, and none if no name follows.
    outputs
        Only these of the new columns, such as prediction or p_yes.
    prefix
        Goes before the name of each new column.
    otherwise
        For a rule set, the class of a row that no rule matches.
    explain
        Add this many of each row's strongest reasons.
    resume
        Skip the parts of a folder that the same model made from the same input.
    report
        Write the run's report to this JSON file.
    max_unknown
        Stop if a column's share of null and unseen values has risen by more than this. 1 also
        turns off the warnings of drift.
    format
        How to print the report.
    """
    saved, source = load_saved(model, rs.Model, rs.DecisionAlgorithm), files.open(data)
    refuse_inputs([output_path(path) for path in (output, report) if path], [model, *source.files])
    if report and (output_path(report) == output_path(output) or output_path(report).is_dir()):
        raise OptionError("--report needs a file of its own, not the output or a folder.")
    columns = {"outputs": outputs, "prefix": prefix, "otherwise": otherwise, "explain": explain}
    options = given(columns) | verdicts.arguments() | {"resume": resume, "max_unknown": max_unknown}
    with scale.arguments() as where:
        result = saved.score_parquet(source, output, keep, **options, **where)
    if report:
        with replacing(report) as temporary:
            temporary.write_text(result.to_json() + "\n", encoding="utf-8")
    if format == "json":
        print(result.to_json())
    else:
        emit(result.predicted, format, [str(result)])
