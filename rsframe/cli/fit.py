"""`rsframe fit`."""

import rsframe as rs
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Method,
    ModelOptions,
    Output,
    ScaleOptions,
    note_bins,
    prior_of,
)
from rsframe.cli.output import Format, emit, note
from rsframe.io.atomic import output_path, refuse_inputs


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
