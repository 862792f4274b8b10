"""`rsframe segments`."""

from rsframe.cli.inputs import CountedTable
from rsframe.cli.options import ColumnOptions, Data, FileOptions, ScaleOptions, TableFile
from rsframe.cli.output import Format, check_output, deliver_rules


def segments(
    data: Data,
    /,
    *,
    target: str | None = None,
    top: int = 10,
    max_conditions: int = 3,
    min_support: float | None = None,
    output: TableFile = None,
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Find large groups of rows in which a class is common, and test them on held-out rows.

    Parameters
    ----------
    target
        The class to look for. By default the rarer of two.
    top
        The most segments to give.
    max_conditions
        The most columns that a segment may name.
    min_support
        The fewest rows of the class that a segment may hold.
    output
        Write the rules to a .parquet, .csv, .ndjson, .arrow or .xlsx file instead, or save
        them as a .rough file to score with.
    format
        How to print the segments.
    """
    source = files.open(data)
    check_output(output, source.files, saves_rules=True)
    # The search finds its own ranges, on rows that it does not test on.
    table = CountedTable.of(source, columns, scale, binning="none").announced()
    found = table.segments(target, top, max_conditions, min_support, columns.seed)
    deliver_rules(found, output, format, found._blocks())
