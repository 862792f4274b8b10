"""Polars' unstable calls that move a query's rows to and from Python in batches."""

from collections.abc import Callable, Iterator

import polars as pl
from polars.io.plugins import register_io_source


def batches_of(plan: pl.LazyFrame, rows: int | None = None) -> Iterator[pl.DataFrame]:
    """A plan's result as a stream of one or more frames, of `rows` rows each if that is given."""
    batches = iter(plan.collect_batches(chunk_size=rows, engine="streaming"))
    first = next(batches, None)
    yield pl.DataFrame(schema=plan.collect_schema()) if first is None else first
    yield from batches


def feeding(
    plan: pl.LazyFrame, consume: Callable[[pl.DataFrame], None], rows: int | None = None
) -> pl.LazyFrame:
    """A plan that hands each batch to `consume`, in order. It can share a scan with other plans."""
    return plan.sink_batches(consume, chunk_size=rows, lazy=True)


def scan_batches(read: Callable[[], Iterator[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """A LazyFrame over the frames that `read` yields. Each query calls `read` anew."""

    def scan(
        columns: list[str] | None, test: pl.Expr | None, rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in read():
            if rows is not None:
                batch = batch.head(rows)
                rows -= batch.height
            if test is not None:
                batch = batch.filter(test)
            yield batch if columns is None else pl.DataFrame(map(batch.get_column, columns))
            if rows == 0:
                return

    return register_io_source(scan, schema=schema, explain_name="rsframe scratch")
