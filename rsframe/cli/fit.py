"""`rsframe fit`."""

from typing import Literal

import rsframe as rs
from rsframe.cli.options import ColumnOptions, Data, FileOptions, ModelOptions, Output, ScaleOptions
from rsframe.cli.output import Format, emit, note, note_bins
from rsframe.cli.parsing import prior_of
from rsframe.io.atomic import output_path, refuse_inputs


def fit(
    data: Data,
    /,
    *,
    output: Output,
    method: Literal["granular", "naive"] = "granular",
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
        Naive Bayes fits faster, and is usually less accurate.
    prior
        blended, rough, frequency, uniform, or masses such as yes=1,no=3.
    format
        How to print the priors.
    """
    source = files.open(data)
    options = columns.arguments(source) | settings.arguments(source)
    refuse_inputs([output_path(output)], source.files)
    with scale.arguments() as where:
        model = rs.fit(source, method=method, prior=prior_of(prior), **options, **where)
    model.save(output)
    note_bins(list(model.bins.cuts))
    emit(model.priors(), format, [str(model)])
    note(f"Saved the model as {output}")
