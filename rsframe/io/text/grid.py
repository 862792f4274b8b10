"""A file as a grid of cells that Polars can scan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import polars as pl

from rsframe.io.text.header import Header


@dataclass(frozen=True)
class Grid:
    """Delimited UTF-8 text: the file at `path`, or a regular `copy` of its data rows.

    The columns of a scan are named by position ("0", "1", ...), so that users' names
    never pass for patterns.
    """

    path: Path
    header: Header
    separator: str
    copy: IO[bytes] | None = None
    height: int | None = None

    def scan(
        self,
        dtypes: Mapping[str, pl.DataType] | None = None,
        null_values: dict[str, str] | None = None,
    ) -> pl.LazyFrame:
        """The data rows, as text but for the columns in `dtypes`."""
        text = {str(at): pl.String() for at in range(self.header.width)}
        cells = pl.scan_csv(
            self.copy or self.path,
            has_header=False,
            separator=self.separator,
            skip_lines=0 if self.copy else self.header.lines,
            schema=text | dict(dtypes or {}),
            null_values=null_values or None,
            missing_columns="insert",
            glob=False,
        )
        return cells if self.height is None else cells.head(self.height)

    def without_footer(self, rows: int) -> "Grid":
        """The grid without its last `rows` rows that are not blank."""
        if not rows:
            return self
        filled = self.scan().with_row_index().filter(~is_blank(pl.exclude("index")))
        footer = filled.select("index").tail(rows).collect().to_series()
        return replace(self, height=footer[0] if len(footer) else 0)


def is_blank(cells: pl.Expr) -> pl.Expr:
    """Whether all of a row's cells are empty or hold only spaces."""
    return pl.all_horizontal(cells.str.strip_chars().fill_null("") == "")
