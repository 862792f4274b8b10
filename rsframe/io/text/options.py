"""The options that settle what a text or Excel file leaves open."""

from collections.abc import Sequence
from typing import TypedDict

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".psv", ".data")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class TextOptions(TypedDict, total=False):
    """How to read a text or Excel file. A clean file needs none of these.

    Attributes
    ----------
    separator
        The character between fields. By default a comma, semicolon, tab or bar is found.
    encoding
        Any encoding that Python knows. By default UTF-8.
    skip_rows
        Lines above the header, such as a title.
    has_header
        Whether the first row names the columns. If not, they are `column_1`, `column_2`, ...
    decimal_comma
        True reads `1.234,5` as a number, and False reads `1,234.5`.
    null_values
        Further values that mean missing, in every column.
    date_format
        How dates are spelled, such as `%d/%m/%Y`.
    text_columns
        Columns to keep as text, whatever they look like.
    sheet
        The name of a workbook's sheet, or its position counted from 1.
    skip_footer
        Rows to leave out at the end, such as totals. Blank rows do not count.
    """

    separator: str
    encoding: str
    skip_rows: int
    has_header: bool
    decimal_comma: bool
    null_values: str | Sequence[str]
    date_format: str
    text_columns: str | Sequence[str]
    sheet: str | int
    skip_footer: int
