"""`rsframe explore`."""

from typing import Literal

import rsframe as rs
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Names,
)
from rsframe.cli.output import note
from rsframe.errors import import_extra
from rsframe.io.atomic import output_path, refuse_inputs


def explore(
    data: Data,
    /,
    *,
    html: str | None = None,
    ignore: Names = None,
    format: Literal["table", "json"] = "table",
    columns: ColumnOptions = ColumnOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Report, in plain words, what explains a column.

    Parameters
    ----------
    html
        Also write the report, with plots, as one page that works offline.
    ignore
        Columns to leave out, such as one that leaks the decision.
    format
        How to print the report.
    """
    options, source = columns.arguments(), files.open(data)
    if html:
        refuse_inputs([output_path(html)], source.files)
        import_extra("plotly", "plot")
    found = rs.explore(source, ignore=ignore or [], **options)
    print(found.to_json() if format == "json" else found)
    if html:
        found.to_html(html)
        note(f"Wrote {html}")
