"""Unstable calls that spare Polars work in planning a query."""

from collections.abc import Sequence

import polars as pl

# Below this many rows, starting the streaming engine costs more than its small batches save.
_FEWEST_STREAMED_ROWS = 30_000
_AS_WRITTEN = pl.QueryOptFlags.none()


def collect_as_written(plan: pl.LazyFrame, rows: int) -> pl.DataFrame:
    """Run a row-wise plan on a frame of `rows` rows in memory, without the optimiser."""
    is_small = rows < _FEWEST_STREAMED_ROWS
    return plan.collect(engine="in-memory" if is_small else "streaming", optimizations=_AS_WRITTEN)


def is_struct_of(struct: pl.Expr, columns: Sequence[pl.Expr]) -> bool:
    """Whether an expression is `pl.struct(columns)`."""
    return bool(columns) and struct.meta.eq(pl.struct(columns))
