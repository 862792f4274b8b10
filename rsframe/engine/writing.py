"""The Parquet writer's unstable options."""

from collections.abc import Callable
from typing import IO

import polars as pl

type Footer = dict[str, str] | Callable[[], dict[str, str]] | None
"""Entries for a file's footer, or a function that gives them once all its rows are written."""

# Left to itself, Polars would serve all the slices of a file from one read of the whole.
SLICES_APART = pl.QueryOptFlags(comm_subplan_elim=False)
_ROW_GROUP_CELLS = 5_000_000
_NARROW_COLUMNS = 40


def sink_parquet(frame: pl.LazyFrame, file: IO[bytes], footer: Footer) -> None:
    """Stream a frame into an open file, in bounded memory."""
    # The writer holds several row groups at once, so those of a wide table must be shorter.
    width = len(frame.collect_schema())
    frame.sink_parquet(
        file,
        # Snappy takes little over half the time of zstd, for files a few percent larger.
        compression="snappy",
        row_group_size=max(1024, _ROW_GROUP_CELLS // width) if width > _NARROW_COLUMNS else None,
        metadata=(lambda _: footer()) if callable(footer) else footer,
        optimizations=SLICES_APART,
        engine="streaming",
    )
