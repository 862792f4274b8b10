"""Notice a last row that is about the table, and not part of it."""

import re
from collections.abc import Sequence

import polars as pl

from rsframe.errors import ReadError, listing
from rsframe.io.text.files import FILE, TextFile, is_blank, scan_cells
from rsframe.io.text.options import spell

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale?|totaal|suma|razem|итого|合计|合計):?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\W*\d[\d\W]*")


def refuse_footer(file: TextFile, last_row: Sequence[str | None]) -> None:
    """Refuse a file that ends in totals or a note, which would be counted as one more case."""
    cells = {str(at): cell.strip() for at, cell in enumerate(last_row) if cell and cell.strip()}
    if cells and (test := _test_for_footer(file, cells)) is not None:
        rows = scan_cells([file]).drop(FILE).filter(~is_blank(pl.all()))
        if rows.select(pl.all().str.strip_chars()).select(test & (pl.len() > 2)).collect().item():
            raise ReadError(
                f"{file.path} ends in a row that looks like totals or a note: "
                f"{listing(cells.values(), 5)}. Pass {spell('skip_footer', 1)} to leave it out, "
                f"or {spell('skip_footer', 0)} if it is data."
            )


def _test_for_footer(file: TextFile, cells: dict[str, str]) -> pl.Expr | None:
    """What must hold of the whole file for its last cells to be a footer, if they can be one."""
    named = [str(at) for at in file.header.names]
    labels = {at: cell for at, cell in cells.items() if not _FIGURE.fullmatch(cell)}
    if list(cells) == named[:1] and " " in cells[named[0]]:
        # A note is a lone phrase, beside two or more columns that have no other gap.
        return pl.sum_horizontal((pl.all().fill_null("") == "").sum() == 1) > 1
    if len(labels) == 1 < len(cells):
        ((at, label),) = labels.items()
        return (pl.col(at) == label).sum() == 1 if _TOTAL.fullmatch(label) else None
    if labels or all(at in cells for at in named):
        return None
    return pl.all_horizontal(pl.len() > 3, *(_ends_in_its_sum(pl.col(at)) for at in cells))


def _ends_in_its_sum(cells: pl.Expr) -> pl.Expr:
    numbers = cells.cast(pl.Float64, strict=False)
    last = numbers.last()
    is_sum = numbers.sum().is_close(2 * last, rel_tol=1e-6)
    return is_sum & (last != 0) & ((numbers == last).sum() == 1)
