"""`rsframe measure`."""

import polars.selectors as cs

import rsframe as rs
from rsframe.cli.inputs import load_saved, true_classes
from rsframe.cli.options import Data, FileOptions, Names, TableFile
from rsframe.cli.output import Format, check_output, deliver


def measure(
    rules: str,
    data: Data,
    /,
    *,
    decision: Names = None,
    weight: str | None = None,
    output: TableFile = None,
    format: Format = "table",
    files: FileOptions = FileOptions(),
) -> None:
    """Count a saved rule set's rules again, on other labelled rows.

    Parameters
    ----------
    rules
        A saved rule set.
    decision
        The true classes. By default, the decision that the rules were found for.
    weight
        A column of row counts.
    output
        Write the table to this .parquet, .csv, .ndjson, .arrow or .xlsx file instead.
    format
        How to print the rules.
    """
    saved, source = load_saved(rules, rs.DecisionAlgorithm), files.open(data)
    check_output(output, [rules, *source.files])
    found = saved.measure(source, decision=true_classes(saved, decision, source), weight=weight)
    deliver(found.drop(cs.by_name(saved.attributes)), output, format)
