"""The options that settle what a text or Excel file leaves open."""

import io
from collections.abc import Sequence
from typing import TypedDict

from rsframe.errors import OptionError
from rsframe.options import require_known, require_whole

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".psv", ".data", ".test", ".arff")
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


def check_options(options: TextOptions) -> None:
    """Refuse an option that no file could make sense of."""
    require_known(options, TextOptions.__annotations__)
    for name in ("skip_rows", "skip_footer"):
        require_whole(spell(name), options.get(name, 0))
    separator = given_separator(options) or ","
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise OptionError(
            f"{spell('separator')} takes one ASCII character, or 'tab', not {separator!r}."
        )
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=options.get("encoding", "utf-8"))
    except LookupError:
        raise OptionError(
            f"{spell('encoding')} takes a name such as 'cp1252' or 'utf-16', "
            f"not {options['encoding']!r}."
        ) from None


def given_separator(options: TextOptions) -> str | None:
    """The separator that was asked for. A tab is hard to type in a shell, so it has names."""
    separator = options.get("separator")
    return "\t" if separator in ("tab", r"\t") else separator


def as_list(values: str | Sequence[str]) -> list[str]:
    """An option that takes one text or several."""
    return [values] if isinstance(values, str) else [str(value) for value in values]


def spell(option: str, value: str | int | None = None) -> str:
    """An option as Python and as the command line spell it.

    >>> spell("skip_rows", 2)
    'skip_rows=2 (--skip-rows 2)'
    >>> spell("has_header", False)
    'has_header=False (--no-has-header)'
    """
    flag = option.replace("_", "-")
    if value is None:
        return f"{option}= (--{flag})"
    if isinstance(value, bool):
        return f"{option}={value} (--{'' if value else 'no-'}{flag})"
    return f"{option}={value!r} (--{flag} {value!r})"
