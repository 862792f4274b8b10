"""`rsframe explore`."""

from typing import Literal

import rsframe as rs
from rsframe.cli.options import ColumnOptions, Data, FileOptions
from rsframe.cli.output import check_output, check_page, note
from rsframe.errors import OptionError, import_extra


def explore(
    data: Data,
    /,
    *,
    target: str | None = None,
    html: str | None = None,
    xlsx: str | None = None,
    format: Literal["table", "json"] = "table",
    columns: ColumnOptions = ColumnOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Report, in plain words, where a class is common and what explains it.

    Parameters
    ----------
    target
        The class to report on. By default the rarer of two.
    html
        Also write the report, with plots, as one page that works offline.
    xlsx
        Also write the report's tables as a workbook, a sheet each.
    format
        How to print the report.
    """
    source = files.open(data)
    check_page(html, source.files)
    if xlsx:
        if not xlsx.lower().endswith(".xlsx"):
            raise OptionError(f"--xlsx takes a name that ends in .xlsx, not {xlsx!r}.")
        check_output(xlsx, source.files)
        import_extra("xlsxwriter", "excel")
    found = rs.explore(source, target=target, **columns.arguments(source))
    print(found.to_json() if format == "json" else found)
    for path, write in ((html, found.to_html), (xlsx, found.to_excel)):
        if path:
            write(path)
            note(f"Wrote {path}")
