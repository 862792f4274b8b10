"""Notice a last row that is about the table, and not part of it."""

import math
import re

import polars as pl

from rsframe.errors import ReadError, listing
from rsframe.io.text.kinds import NUMBERS, Kind
from rsframe.io.text.options import spell
from rsframe.io.text.profile import Survey

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale?|totaal|suma|razem|итого|合计|合計):?",
    re.IGNORECASE,
)


def refuse_footer(found: Survey) -> None:
    """Refuse a file that ends in totals or a note, which would be counted as one more case."""
    cells = {at: cell.strip() for at, cell in enumerate(found.last_row) if cell and cell.strip()}
    if found.height > 2 and (_is_note(found, cells) or _is_totals(found, cells)):
        raise ReadError(
            f"{found.grid.path} ends in a row that looks like totals or a note: "
            f"{listing(cells.values(), 5)}. Pass {spell('skip_footer', 1)} to leave it out, "
            f"or {spell('skip_footer', 0)} if it is data."
        )


def _is_note(found: Survey, cells: dict[int, str]) -> bool:
    """A lone phrase, beside two or more columns that have no other gap."""
    filled = [profile.count(profile.rows.keys() - {Kind.EMPTY}) for profile in found.profiles]
    is_phrase = list(cells) == [min(found.grid.header.names)] and " " in cells[min(cells)]
    return is_phrase and filled.count(found.height - 1) > 1


def _is_totals(found: Survey, cells: dict[int, str]) -> bool:
    """Numbers beside a word for total, or beside no label at all if they are the sums."""
    numbers = {at: cell for at, cell in cells.items() if re.fullmatch(r"\W*\d[\d\W]*", cell)}
    labels = {at: cell for at, cell in cells.items() if at not in numbers}
    if not numbers or len(labels) > 1:
        return False
    for at, label in labels.items():
        return bool(_TOTAL.fullmatch(label)) and _total(found, at, pl.first() == label) == 1
    has_gap = any(at not in cells for at in found.grid.header.names)
    return has_gap and found.height > 3 and all(_is_sum(found, at) for at in numbers)


def _is_sum(found: Survey, at: int) -> bool:
    if not found.profiles[at].kinds <= NUMBERS:
        return False
    last = pl.Series([found.last_row[at]]).cast(pl.Float64, strict=False).item()
    if not last:
        return False
    number = pl.first().cast(pl.Float64, strict=False)
    is_sum = math.isclose(_total(found, at, number), 2 * last, rel_tol=1e-6)
    return is_sum and _total(found, at, number == last) == 1


def _total(found: Survey, at: int, term: pl.Expr) -> float:
    """The sum of `term` over one column."""
    cells = found.grid.scan().select(pl.nth(at).str.strip_chars())
    return float(cells.select(term.sum()).collect().item())
