"""Find the header among a file's first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from rsframe.errors import ReadError, listing
from rsframe.io.text.kinds import MISSING, tidy
from rsframe.io.text.options import TextOptions, spell

SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-+]?[.,]?[0-9][0-9.,/:-]*([eE][-+]?[0-9]+)?")


class Record(NamedTuple):
    """The cells of a row that is not blank, and the lines that it covers, counted from 1."""

    cells: list[str]
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Header:
    """What the first rows of a file say about the rest."""

    names: dict[int, str]
    """The columns by position."""
    lines: int
    """The lines above the data."""
    width: int
    """The fields in a row."""
    index: range = range(0)
    """The positions of the row numbers that pandas and R write, which are not data."""
    declared: dict[int, pl.DataType] = field(default_factory=dict)
    """The dtypes by position, in a format that states them."""


def find_header(path: Path, sample: Sequence[Record], options: TextOptions) -> Header:
    """Name the columns, or say why the first row cannot be trusted to."""
    if not sample:
        below = " below the skipped lines" if options.get("skip_rows") else ""
        raise ReadError(f"{path} is empty{below}: it has no header and no rows.")
    rows = [Record(list(map(str.strip, cells)), *lines) for cells, *lines in sample]
    rows[0].cells[:] = map(tidy, rows[0].cells)
    top, width = rows[0], max(len(row.cells) for row in rows)
    used = [at for at in range(width) if any(any(row.cells[at : at + 1]) for row in rows)]
    if not options.get("has_header", True):
        names = {at: f"column_{at + 1}" for at in range(max(len(top.cells), used[-1] + 1))}
        return Header(names, top.first_line - 1, width)

    if _has_row_names(rows):
        top = rows[0] = top._replace(cells=["", *top.cells])
    if "skip_rows" not in options:
        _refuse_title(path, rows, used)
    if "has_header" not in options and _looks_like_data(rows):
        raise ReadError(
            f"{path} seems to have no header: line {top.first_line} ({listing(top.cells, 5)}) "
            f"looks like the rows below it. Pass {spell('has_header', False)} if it is data, "
            f"or {spell('has_header', True)} if these are the names."
        )
    if len(rows) > 1 and _filled(top) > 1 and all(len(row.cells) == 1 for row in rows[1:]):
        raise ReadError(
            f"{path} has {len(top.cells)} fields in line {top.first_line} and one in the lines "
            f"below. Pass {spell('separator')}, or {spell('skip_rows')} if that line is a title."
        )
    index = range(next(at for at in range(width) if not _is_index(rows, at)))
    named = [at for at in used if at < len(top.cells) and at not in index]
    names = {at: top.cells[at] or f"column_{at + 1}" for at in named}
    way_out = f"{spell('skip_rows', top.last_line)} if the names are in the next row"
    require_distinct(path, names.values(), f"Rename them, or pass {way_out}.")
    return Header(names, top.last_line, width, index)


def require_distinct(path: Path, names: Iterable[str], fix: str) -> None:
    """Refuse a file that gives two columns one name."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ReadError(f"{path} has more than one column named {listing(repeated)}. {fix}")


def _has_row_names(rows: Sequence[Record]) -> bool:
    """Whether each row starts with a name of its own that the header has no field for, as in R."""
    top, *below = (row.cells for row in rows)
    if len(top) < 2 or not all(top) or any(len(row) != len(top) + 1 for row in below):
        return False
    if not any(row[-1] for row in below) or len({row[0] for row in below} - {""}) < len(below):
        return False
    # The 05 of a bare 1,05 is no field, and a title has a header below it.
    if any(re.fullmatch("0[0-9]+", row[-1]) for row in below):
        return False
    if any(_NUMBER.fullmatch(cell) for row in below for cell in row):
        return any(_NUMBER.fullmatch(cell) or cell == "NA" for cell in below[0])
    return not any(" " in name or _NUMBER.fullmatch(name) for name in top)


def _is_index(rows: Sequence[Record], at: int) -> bool:
    """Whether a column has no name and numbers its rows. R spells a repeat of row 7 as 7.1."""
    numbers = (
        re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", "".join(row.cells[at : at + 1]))
        for row in rows[1:]
    )
    return not rows[0].cells[at] and all(numbers)


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _refuse_title(path: Path, rows: Sequence[Record], used: Sequence[int]) -> None:
    top = rows[0]
    fullest = max(rows, key=_filled)
    unnamed = [at for at in used if at >= len(top.cells) or not top.cells[at]]
    # pandas and R leave the column of row labels unnamed.
    if unnamed in ([], used[:1]) or _filled(fullest) <= _filled(top):
        return
    if any(_NUMBER.fullmatch(cell) for cell in fullest.cells) and _filled(top) > len(used) / 2:
        return  # The fullest row is data, and the first one names most of it.
    raise ReadError(
        f"{path} seems to have a title above its header: line {top.first_line} has only "
        f"{listing(filter(None, top.cells), 3)}, and line {fullest.first_line} has "
        f"{listing(fullest.cells, 5)}. Pass {spell('skip_rows', fullest.first_line - 1)} to "
        f"take the names from there, or {spell('skip_rows', top.first_line - 1)} to keep the "
        f"first. If the fields are split wrongly, pass {spell('separator')}."
    )


def _looks_like_data(rows: Sequence[Record]) -> bool:
    numbers, recurring = [], 0
    for at, name in enumerate(rows[0].cells):
        below = [row.cells[at] for row in rows[1:] if at < len(row.cells) and row.cells[at]]
        if not name or not below:
            continue
        if _NUMBER.fullmatch(name):
            numbers.append(name)
        elif name in below:
            recurring += 1
        elif name.lower() not in MISSING and all(map(_NUMBER.fullmatch, below)):
            return False  # A word above numbers is a name.
    if numbers:
        return not _are_numbered_names(numbers)
    return recurring > _filled(rows[0]) / 2


def _are_numbered_names(numbers: list[str]) -> bool:
    """Whether these count the columns from 0, as pandas does, or are rising years or dates."""
    counted = numbers == [str(at) for at in range(len(numbers))]
    dated = all(re.fullmatch(r"(19|20)\d\d(-\d\d){0,2}", number) for number in numbers)
    return len(numbers) > 1 and (counted or (dated and numbers == sorted(set(numbers))))
