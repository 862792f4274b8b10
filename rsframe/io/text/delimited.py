"""Open CSV and its relatives."""

import codecs
import csv
import importlib.util
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rsframe.errors import ReadError, listing
from rsframe.io.text.files import Copy, TextFile
from rsframe.io.text.header import SAMPLE_ROWS, Record, find_header
from rsframe.io.text.options import TextOptions, given_separator, spell

# In order of preference: a name is likelier to hold a comma than a tab or a semicolon.
_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r"sep=(.)[\r\n]")
_LONGEST_CELL = 1 << 26

type Line = tuple[int, str]
"""A line's number, counted from 1, and its text."""


def _own_parser() -> Any:
    """An instance of the standard CSV parser whose limit on a cell is ours, not the process's."""
    spec: Any = importlib.util.find_spec("_csv")
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(_LONGEST_CELL)
    return parser


_PARSER = _own_parser()


def open_delimited(path: Path, options: TextOptions, previous: TextFile | None) -> TextFile:
    """Find a file's separator and header, and copy it if Polars plainly cannot scan it."""
    with numbered_lines(path, options) as lines:
        skipped = list(islice(lines, options.get("skip_rows", 0)))
        first = list(islice(lines, SAMPLE_ROWS))
        if previous and _starts_like(previous, path, first, options):
            file = TextFile(path, previous.header, previous.separator)
        else:
            separator = _separator(path, "".join(line for _, line in first), options)
            sample = _sample(path, chain(first, lines), separator, SAMPLE_ROWS)
            file = TextFile(path, find_header(path, sample, options), separator)
    is_utf8 = codecs.lookup(options.get("encoding", "utf-8")).name in ("utf-8", "utf-8-sig")
    lone_return = any(line.endswith("\r") for _, line in skipped + first)
    is_regular = is_utf8 and file.separator != " " and not lone_return
    return file if is_regular else regular_copy(file, options)


def _starts_like(other: TextFile, path: Path, lines: Iterable[Line], options: TextOptions) -> bool:
    """Whether a few rows show the header of another file, which spares a longer look."""
    header = other.header
    try:
        sample = _sample(path, lines, other.separator, 4)
        is_plain = {len(row.cells) for row in sample} == {header.width}
        if is_plain and sample[0].cells == [*header.names.values()]:
            return sample[0].last_line == header.lines
        return find_header(path, sample, options) == header
    except ReadError:
        return False


def regular_copy(file: TextFile, options: TextOptions) -> TextFile:
    """Write the data rows again, in UTF-8 with regular quotes and line ends.

    Polars takes no space beside a quote, no quote inside a bare field and one kind of line end.
    """
    width, copy = max(file.header.names) + 1, Copy()
    with copy.writing() as content, numbered_lines(file.path, options) as lines:
        writer = csv.writer(codecs.getwriter("utf-8")(content), delimiter=file.separator)
        for row in _records(file.path, islice(lines, file.header.lines, None), file.separator):
            if "".join(row.cells[width:]).strip():
                raise ReadError(_too_long(file.path, row, width))
            writer.writerow(row.cells[:width])
    return replace(file, header=replace(file.header, width=width), copy=copy)


@contextmanager
def numbered_lines(path: Path, options: TextOptions) -> Iterator[Iterator[Line]]:
    """A file's lines, decompressed if its suffix says so."""
    content: Any
    if (suffix := path.suffix.lower()) in (".gz", ".zst"):
        import pyarrow as pa

        content = pa.input_stream(path, "gzip" if suffix == ".gz" else "zstd")
    else:
        content = path.open("rb")
    try:
        with io.TextIOWrapper(content, options.get("encoding", "utf-8"), newline="") as file:
            yield enumerate((line.removeprefix("\ufeff") for line in file), start=1)
    except UnicodeError as error:
        raise ReadError(_not_text(path, options)) from error


def _separator(path: Path, head: str, options: TextOptions) -> str:
    if "\0" in head.lstrip().partition("\n")[0]:
        raise ReadError(_not_text(path, options))
    declared = _DECLARATION.match(head)
    return given_separator(options) or (declared[1] if declared else _likeliest_separator(head))


def _likeliest_separator(head: str) -> str:
    """Of the separators in the first line that has any, the one that the lines below bear out."""
    outline = re.sub('"[^"]*"', "x", head).replace("\r", "\n").split("\n")
    lines = [line for line in outline if line.strip(f" {_SEPARATORS}")]
    start = next((at for at, line in enumerate(lines) if set(line) & set(_SEPARATORS)), None)
    if start is None:
        return ","
    top, below = lines[start], lines[start + 1 :]

    def support(separator: str) -> float:
        named, counts = top.count(separator), [line.count(separator) for line in below]
        if all(0 < count <= named for count in counts):  # Short rows are allowed.
            return 1
        return sum(count in (named, named + 1) for count in counts) / len(counts)

    # Right beside a comma, a semicolon or a bar is part of a name.
    candidates = re.sub("[\t;|](?=,)|(?<=,)[\t;|]", "", top)
    best = max((separator for separator in _SEPARATORS if separator in candidates), key=support)
    # In a file of one column, some values may hold what looks like a separator.
    holders = sum(best in line for line in below)
    return best if 2 * holders > len(below) or len(lines) == 1 or (holders and not start) else ","


def _sample(path: Path, lines: Iterable[Line], separator: str, rows: int) -> list[Record]:
    filled = (row for row in _records(path, lines, separator) if "".join(row.cells).strip())
    return list(islice(filled, rows))


def _records(path: Path, lines: Iterable[Line], separator: str) -> Iterator[Record]:
    space_after_quote = re.compile(f'(?<!")" +(?={re.escape(separator)}|\r|$)')
    covered: list[int] = []

    def feed() -> Iterator[str]:
        for number, line in lines:
            if number > 1 or not _DECLARATION.match(line):
                covered.append(number)
                yield space_after_quote.sub('"', line) if '" ' in line else line

    try:
        for cells in _PARSER.reader(
            feed(), delimiter=separator, skipinitialspace=True, strict=True
        ):
            yield Record(cells, covered[0], covered[-1])
            covered.clear()
    except _PARSER.Error as error:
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


def _too_long(path: Path, row: Record, width: int) -> str:
    return (
        f"{path} has {len(row.cells)} fields in line {row.first_line}, where the table has "
        f"{width}: {listing(row.cells[width:], 3)} is left over. Put quotes around a value that "
        f"holds the separator, or pass {spell('separator')} or {spell('skip_rows')} if the "
        "header was misread."
    )
