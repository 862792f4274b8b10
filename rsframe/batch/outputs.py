"""The files that a batch job writes, each stamped with how it was made."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.batch.pieces import Piece, file_state, joined, unbundle
from rsframe.engine.faults import READ_FAILURES
from rsframe.errors import ReadError
from rsframe.io.atomic import replacing, sink
from rsframe.io.source import Needs
from rsframe.runtime.progress import Advance

FOOTER_KEY = "rsframe.batch"
Stamp = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What to do to the rows. It must pickle to run on a cluster."""

    transform: Callable[[pl.LazyFrame], pl.LazyFrame]
    """Gives one row for each row, in order, and looks at no other row."""
    needs: Needs
    stamp: Mapping[str, Any]
    """JSON that differs between any two jobs whose results could differ."""


@dataclass(frozen=True)
class Output:
    """A Parquet file to write, from one piece or several."""

    path: Path
    pieces: tuple[Piece, ...]
    stamp: Stamp
    omit: tuple[str, ...] = ()
    """Partition columns, which the names of its folders already hold."""

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)


def write_outputs(job: Job, outputs: Sequence[Output], advance: Advance | None = None) -> None:
    """Stream one output, or compute a bundle of small ones together and write each.

    This is the whole of a task, on one machine or on a worker. Running it twice does no harm.
    """
    pieces = [piece for output in outputs for piece in output.pieces]
    source = joined(pieces)
    result = job.transform(source.frame(job.needs))
    if len(outputs) == 1:
        frames = [result]
    else:
        with source.reading(job.needs):
            frames = [frame.lazy() for frame in unbundle(result.collect(), pieces)]
    for output, frame in zip(outputs, frames, strict=True):
        if output.omit:
            frame = frame.drop(cs.by_name(output.omit, require_all=False))
        with replacing(output.path) as temporary:
            with source.reading(job.needs):
                sink(_watched(frame, advance), temporary, footer(output.stamp))
            require_unchanged(output.pieces)


def require_unchanged(pieces: Sequence[Piece]) -> None:
    """Refuse to publish rows from a file that was being rewritten as they were read."""
    for piece in pieces:
        if piece.path and piece.state != file_state(piece.path):
            raise ReadError(f"{piece.path} changed during the run. Run again when it is complete.")


def footer(stamp: Stamp) -> dict[str, str]:
    """A stamp as an entry for a Parquet footer."""
    return {FOOTER_KEY: json.dumps(stamp)}


def read_stamp(path: Path) -> Stamp | None:
    """A file's stamp: empty for a Parquet file without one, and None if there is no such file."""
    try:
        with path.open("rb") as file:
            stamp = json.loads(pl.read_parquet_metadata(file).get(FOOTER_KEY, "{}"))
    except (*READ_FAILURES, ValueError):
        return None
    return stamp if isinstance(stamp, dict) else {}


def _watched(frame: pl.LazyFrame, advance: Advance | None) -> pl.LazyFrame:
    if advance is None:
        return frame

    def count(batch: pl.DataFrame) -> pl.DataFrame:
        advance(batch.height)
        return batch

    return frame.map_batches(count, streamable=True)
