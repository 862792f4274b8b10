"""CSV files and Excel workbooks, in which a user's text stays text and never runs as a formula."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from rsframe.columns import column
from rsframe.display.phrases import value_text
from rsframe.dtypes import is_text
from rsframe.engine.streaming import batches_of
from rsframe.errors import LimitError, import_extra

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"  # noqa: RUF001
# Signs alone, as in the labels + and --, and plain numbers cannot call anything.
_HARMLESS = r"^(?:[+\-]+|[+\-](?:\d+[.,]?\d*|\.\d+)(?:[eE][+\-]?\d+)?%?)$"

_MOST_ROWS = 2**20 - 1
_MOST_COLUMNS = 2**14
_MOST_CHARACTERS = 2**15 - 1
_MOST_DIGITS = 15
# Excel has no earlier year, and counts a 29 February in this one.
_FIRST_DAY = date(1900, 3, 1).toordinal()
_CLOCKS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}


def as_csv(frame: pl.DataFrame) -> str:
    """The frame as CSV, with an apostrophe before any text that a spreadsheet would run.

    >>> print(as_csv(pl.DataFrame({"=x": ["=1+1", "+", "-5"]})), end="")
    '=x
    '=1+1
    +
    -5
    """
    sink_csv(frame.lazy(), file := BytesIO())
    return file.getvalue().decode()


def sink_csv(frame: pl.LazyFrame, file: IO[bytes], separator: str = ",") -> None:
    """Stream a frame into a file, in the form of `as_csv`."""
    schema = frame.collect_schema()
    names = pl.select(_inert(pl.lit(pl.Series(schema.names(), dtype=pl.String))))
    file.write(names.transpose().write_csv(include_header=False, separator=separator).encode())
    file.flush()
    cells = frame.select(_cell(name, dtype, inert=True) for name, dtype in schema.items())
    cells.sink_csv(file, include_header=False, separator=separator, engine="streaming")


def require_sheet_size(rows: int, columns: int) -> None:
    """Refuse a table that is too large for a sheet."""
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise LimitError(
            f"An Excel sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, and this "
            f"table is {rows:,} by {columns:,}. Write a .csv or .parquet file instead."
        )
    import_extra("xlsxwriter", "excel")


def sink_workbook(sheets: Mapping[str, pl.LazyFrame], path: Path) -> None:
    """Stream each frame into a sheet of that name. A value that Excel would change becomes text."""
    xlsxwriter = import_extra("xlsxwriter", "excel")
    with TemporaryDirectory() as scratch, path.open("wb") as file:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        with xlsxwriter.Workbook(file, options) as book:
            styles = {kind: book.add_format({"num_format": form}) for kind, form in _CLOCKS.items()}
            for name, frame in sheets.items():
                _fill(book.add_worksheet(name), frame, styles, book.add_format({"bold": True}))


def _fill(sheet: Any, frame: pl.LazyFrame, styles: Mapping[type, Any], bold: Any) -> None:
    schema = frame.collect_schema()
    sheet.set_row(0, None, bold)
    sheet.freeze_panes(1, 0)
    for place, (name, dtype) in enumerate(schema.items()):
        is_wide = is_text(dtype) or dtype == pl.Datetime
        sheet.set_column(place, place, min(max(len(name) + 4, 20 if is_wide else 12), 50))
        _write_text(sheet, 0, place, name, name)
    names, row = schema.names(), 0
    for batch in batches_of(frame.select(_cell(name, dtype) for name, dtype in schema.items())):
        for values in batch.iter_rows():
            row += 1
            for place, value in enumerate(values):
                if _is_kept_by_excel(value):
                    sheet.write(row, place, value, styles.get(type(value)))
                elif value is not None:
                    _write_text(sheet, row, place, str(value), names[place])
    sheet.autofilter(0, 0, row, max(len(names) - 1, 0))


def _is_kept_by_excel(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return len(str(abs(value))) <= _MOST_DIGITS
    if isinstance(value, Decimal):
        return len(value.as_tuple().digits) <= _MOST_DIGITS or value == Decimal(f"{value:.15g}")
    if isinstance(value, date):
        return value.toordinal() >= _FIRST_DAY and getattr(value, "tzinfo", None) is None
    return isinstance(value, time)


def _write_text(sheet: Any, row: int, place: int, text: str, name: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise LimitError(
            f"An Excel cell holds {_MOST_CHARACTERS:,} characters, and a value of {name[:50]!r} "
            f"has {len(text):,}. Leave the column out, or write a .csv or .parquet file instead."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would copy such a string into the file as markup.
        sheet.write_rich_string(row, place, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, place, text)


def _cell(name: str, dtype: pl.DataType, *, inert: bool = False) -> pl.Expr:
    """A column in a dtype that a cell can hold."""
    if is_text(dtype):
        text = column(name).cast(pl.String)
    elif dtype.is_nested() or dtype in (pl.Duration, pl.Binary):
        text = value_text(column(name), dtype)
    else:
        return column(name)
    return (_inert(text) if inert else text).alias(name)


def _inert(text: pl.Expr) -> pl.Expr:
    is_safe = ~text.str.contains(_FORMULA) | text.str.contains(_HARMLESS)
    return pl.when(is_safe).then(text).otherwise(pl.lit("'") + text)
