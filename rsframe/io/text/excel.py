"""Open a workbook's sheet as text, so that it is typed by the same rules as a CSV file."""

from pathlib import Path
from typing import Any

import polars as pl

from rsframe.errors import ReadError, import_extra, listing
from rsframe.io.text.files import Copy, TextFile, is_blank
from rsframe.io.text.header import SAMPLE_ROWS, Header, Record, find_header
from rsframe.io.text.options import TextOptions, spell


def open_sheet(path: Path, options: TextOptions) -> TextFile:
    """The chosen sheet's data rows, as a copy in tab-separated text."""
    cells = _cells(path, options)
    header = _header(path, cells, options)
    copy = Copy()
    with copy.writing() as file:
        cells.slice(header.lines).write_csv(file, include_header=False, separator="\t")
    return TextFile(path, header, "\t", copy)


def _header(path: Path, cells: pl.DataFrame, options: TextOptions) -> Header:
    sample = []
    if cells.width:
        numbered = cells.with_row_index(offset=1).slice(options.get("skip_rows", 0))
        filled = numbered.filter(~is_blank(pl.exclude("index"))).head(SAMPLE_ROWS).fill_null("")
        sample = [Record(row, line, line) for line, *row in filled.rows()]
    return find_header(path, sample, options)


def _cells(path: Path, options: TextOptions) -> pl.DataFrame:
    fastexcel = import_extra("fastexcel", "excel")
    try:
        book = fastexcel.read_excel(path)
        sheet = _choose_sheet(path, book, options.get("sheet"))
        texts, numbers = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise ReadError(f"{path} cannot be read as a workbook: {cause}") from error
    mark = "," if options.get("decimal_comma") else "."
    return pl.DataFrame([_spell_cells(text, numbers[text.name], mark) for text in texts])


def _choose_sheet(path: Path, book: Any, wanted: str | int | None) -> str:
    names: list[str] = book.sheet_names
    if wanted is not None:
        # The command line gives a position as text.
        choices = {str(at): name for at, name in enumerate(names, start=1)}
        choices |= {name.casefold(): name for name in names}
        if str(wanted).casefold() not in choices:
            raise ReadError(
                f"{path} has no sheet {wanted!r}. Pass {spell('sheet')} with one of "
                f"{listing(names)}, or a position counted from 1."
            )
        return choices[str(wanted).casefold()]
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None) for name in names)
    shown = (sheet for sheet in sheets if sheet.visible == "visible" and sheet.height)
    first = next(shown, None)
    if first is None:
        return names[0]
    if first.width == 1 and (table := next((sheet for sheet in shown if sheet.width > 1), None)):
        raise ReadError(
            f"{path} starts with the sheet {first.name!r}, which looks like notes. Choose among "
            f"{listing(names)}, as in {spell('sheet', table.name)}."
        )
    return str(first.name)


def _spell_cells(texts: pl.Series, numbers: pl.Series, decimal_mark: str) -> pl.Series:
    text, number = pl.col("text"), pl.col("number")
    # As text, a number comes rounded to nine places, and a time of day comes on Excel's day 0.
    is_rounded = text.cast(pl.Float64, strict=False) != number
    exact = pl.when(is_rounded).then(number.cast(pl.String)).otherwise(text)
    marked = exact.str.replace(".", decimal_mark, literal=True)
    spelled = pl.when(number.is_not_null()).then(marked).otherwise(text)
    spelled = spelled.str.replace(r"^1899-12-3[01] (\d\d:)", "${1}")
    spelled = spelled.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    cells = pl.DataFrame({"text": texts, "number": numbers})
    return cells.select(spelled.alias(texts.name)).to_series()
