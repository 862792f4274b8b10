"""`rsframe drift`."""

import rsframe as rs
from rsframe.cli.inputs import load_saved
from rsframe.cli.options import Data, FileOptions, TableFile
from rsframe.cli.output import Format, check_output, deliver


def drift(
    model: str,
    data: Data,
    /,
    *,
    output: TableFile = None,
    format: Format = "table",
    files: FileOptions = FileOptions(),
) -> None:
    """Compare each column of new rows with the rows that a model was fitted on.

    Parameters
    ----------
    model
        A saved model or rule set.
    output
        Write the table to this .parquet, .csv, .ndjson, .arrow or .xlsx file instead.
    format
        How to print the table.
    """
    saved, source = load_saved(model, rs.Model, rs.DecisionAlgorithm), files.open(data)
    check_output(output, [model, *source.files])
    worst_first = saved.drift(source).sort("psi", "unseen", descending=True, maintain_order=True)
    deliver(worst_first, output, format)
