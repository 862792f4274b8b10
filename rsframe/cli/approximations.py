"""`rsframe approximations`."""

from rsframe.cli.inputs import CountedTable
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Missing,
    Names,
    RelationOptions,
    ScaleOptions,
    TableFile,
)
from rsframe.cli.output import Format, check_output, deliver
from rsframe.cli.parsing import threshold_pair
from rsframe.display.document import Block
from rsframe.display.text import number


def approximations(
    data: Data,
    /,
    *,
    thresholds: Names = None,
    missing: Missing = "value",
    output: TableFile = None,
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    relating: RelationOptions = RelationOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Count the rows that surely and possibly belong to each class, and give γ.

    Parameters
    ----------
    thresholds
        ALPHA BETA: a row is surely in a class at a share of ALPHA, and surely out at BETA.
    missing
        Take null as a value, drop its rows, or let it match any value.
    output
        Write the table to this .parquet, .csv, .ndjson, .arrow or .xlsx file instead.
    format
        How to print the table.
    """
    source, regions = files.open(data), threshold_pair(thresholds)
    relation = relating.relation(source, missing)
    check_output(output, source.files)
    table = CountedTable.of(source, columns, scale, missing, relation).announced()
    view = table if relation is None else table.under(relation)
    found = view.approximations(thresholds=regions)
    readable: list[Block] = [found]
    if format == "table" and not output:
        readable.append(f"Dependency γ = {number(view.dependency(thresholds=regions))}")
    deliver(found, output, format, readable)
