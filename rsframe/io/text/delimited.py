"""Open CSV and its relatives."""

import codecs
import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from rsframe.errors import ReadError, listing
from rsframe.io.text.grid import Grid
from rsframe.io.text.header import SAMPLE_ROWS, Row, find_header
from rsframe.io.text.options import TextOptions, given_separator, spell

# In order of preference: a name is likelier to hold a comma than a tab or a semicolon.
_SEPARATORS = "\t;,|"
_LONGEST_CELL = 1 << 26


def open_delimited(path: Path, options: TextOptions) -> Grid:
    """Find a file's separator and header, from its first rows."""
    with _lines(path, options) as lines:
        head = "".join(line for _, line in islice(lines, SAMPLE_ROWS))
    if "\0" in head.lstrip().partition("\n")[0]:
        raise ReadError(_not_text(path, options))
    declared = re.match(r"sep=(.)[\r\n]", head)
    separator = given_separator(options) or (declared[1] if declared else _find_separator(head))
    with _lines(path, options) as lines:
        sample = list(islice(_rows(path, lines, separator), SAMPLE_ROWS))
    return Grid(path, find_header(path, sample, options), separator)


def needs_copy(grid: Grid, options: TextOptions) -> bool:
    """Whether it is plain from the start that Polars cannot scan the file where it lies."""
    if codecs.lookup(options.get("encoding", "utf-8")).name not in ("utf-8", "utf-8-sig"):
        return True
    with grid.path.open(encoding="utf-8", newline="") as file:
        lone_return = any(line.endswith("\r") for line in islice(file, grid.header.lines + 1))
    return lone_return or grid.separator == " "


def regular_copy(grid: Grid, options: TextOptions) -> Grid:
    """Write the data rows to a nameless scratch file, in UTF-8 with regular quotes and line ends.

    Polars takes no space beside a quote, no quote inside a bare field and one kind of line end.
    """
    width = max(grid.header.names) + 1
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - closed once its scan holds it
    text = io.TextIOWrapper(copy, encoding="utf-8", newline="")
    writer = csv.writer(text, delimiter=grid.separator)
    try:
        with _lines(grid.path, options) as lines:
            for row in _rows(grid.path, lines, grid.separator):
                if row.first_line <= grid.header.lines:
                    continue
                if "".join(row.cells[width:]).strip():
                    raise ReadError(_too_long(grid.path, row, width))
                writer.writerow(row.cells[:width])
    except BaseException:
        text.close()
        raise
    text.detach().seek(0)
    return replace(grid, header=replace(grid.header, width=width), copy=copy)


@contextmanager
def _lines(path: Path, options: TextOptions) -> Iterator[Iterator[tuple[int, str]]]:
    """The numbered lines below the skipped ones."""
    limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding=options.get("encoding", "utf-8"), newline="") as file:
            lines = enumerate((line.removeprefix("\ufeff") for line in file), start=1)
            yield islice(lines, options.get("skip_rows", 0), None)
    except UnicodeError as error:
        raise ReadError(_not_text(path, options)) from error
    finally:
        csv.field_size_limit(limit)


def _find_separator(head: str) -> str:
    # Only the first split line is shown: below it, decimal commas and short rows mislead.
    outline = re.sub(f'("[^"]*"|[^{_SEPARATORS}\r\n])+', "x", head).splitlines()
    split = [line for line in outline if "x" in line and line != "x"]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(split[0] if split else ",", _SEPARATORS).delimiter


def _rows(path: Path, lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    space_after_quote = re.compile(f'(?<!")" +(?={re.escape(separator)}|\r|$)')
    covered: list[int] = []

    def feed() -> Iterator[str]:
        for number, line in lines:
            if number > 1 or not re.fullmatch(r"sep=.[\r\n]+", line):
                covered.append(number)
                yield space_after_quote.sub('"', line)

    try:
        for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
            if "".join(cells).strip():
                yield Row(cells, covered[0], covered[-1])
            covered.clear()
    except csv.Error as error:
        raise ReadError(
            f"{path} has a quote in line {covered[0]} that does not close at the end of its "
            f"field ({error}). Mend the line: a quote inside a quoted field is written twice. "
            f"If {separator!r} is not what separates the fields, pass {spell('separator')}."
        ) from error


def _not_text(path: Path, options: TextOptions) -> str:
    return (
        f"{path} is not {options.get('encoding', 'UTF-8')} text. Name its encoding: Windows "
        f"programs often need {spell('encoding', 'cp1252')} or {spell('encoding', 'utf-16')}."
    )


def _too_long(path: Path, row: Row, width: int) -> str:
    return (
        f"{path} has {len(row.cells)} fields in line {row.first_line}, where the table has "
        f"{width}: {listing(row.cells[width:], 3)} is left over. Put quotes around a value that "
        f"holds the separator, or pass {spell('separator')} or {spell('skip_rows')} if the "
        "header was misread."
    )
