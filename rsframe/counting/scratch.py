"""Frames that are computed once and read many times, however large they are.

They go to scratch files that have no name, so the system frees the space when the last scan of one
is dropped, or when the process ends in any way.
"""

from collections.abc import Iterator
from tempfile import TemporaryFile, gettempdir
from typing import IO

import polars as pl

from rsframe.io.atomic import writing

_BYTES_IN_MEMORY = 2**24


def stored(plan: pl.LazyFrame) -> pl.LazyFrame:
    """Run a plan, and scan its result."""
    with writing(f"a scratch file in {gettempdir()}"), TemporaryFile() as file:
        plan.sink_ipc(file)
        return _scan(file)


def stored_batches(batches: Iterator[pl.DataFrame]) -> pl.LazyFrame:
    """Scan a stream of one or more frames, put end to end."""
    from pyarrow import ipc

    with writing(f"a scratch file in {gettempdir()}"), TemporaryFile() as file:
        first = next(batches).to_arrow()
        with ipc.new_file(file, first.schema) as writer:
            writer.write_table(first)
            for batch in batches:
                writer.write_table(batch.to_arrow())
        return _scan(file)


def _scan(file: IO[bytes]) -> pl.LazyFrame:
    is_small = file.tell() <= _BYTES_IN_MEMORY
    file.seek(0)
    # The scan keeps a handle of its own on the file.
    return pl.read_ipc(file.read()).lazy() if is_small else pl.scan_ipc(file)
