"""The files that a batch job writes, each stamped with how it was made."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.batch.portions import Portion, file_state, joined, ungrouped
from rsframe.engine import settings
from rsframe.engine.faults import READ_FAILURES
from rsframe.errors import ReadError
from rsframe.io.atomic import sink, swapping, temporary_path
from rsframe.io.source import Needs
from rsframe.runtime.progress import Advance, is_shown
from rsframe.runtime.runtime import Runtime

FOOTER_KEY = "rsframe.batch"
PART_IN_PROGRESS = ".part"
Stamp = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What to do to the rows. It must pickle to run on a cluster."""

    transform: Callable[[pl.LazyFrame], pl.LazyFrame]
    """Gives one row for each row, in order, and looks at no other row."""
    needs: Needs
    stamp: Mapping[str, Any]
    """JSON that differs between any two jobs whose results could differ."""
    runtime: Runtime

    @contextmanager
    def streaming(self, ahead: int | None = 2) -> Iterator[None]:
        """Keep to the memory limit, and read no more than `ahead` row groups before the writer."""
        bound = settings.applied(settings.reading_ahead(ahead)) if ahead else nullcontext()
        with self.runtime.bounded(), bound:
            yield


@dataclass(frozen=True)
class Output:
    """A Parquet file to write, from one portion or several."""

    path: Path
    portions: tuple[Portion, ...]
    stamp: Stamp
    omit: tuple[str, ...] = ()
    """Partition columns, which the names of its folders already hold."""

    @property
    def rows(self) -> int:
        return sum(portion.rows for portion in self.portions)


def write_outputs(
    job: Job, outputs: Sequence[Output], advance: Advance | None = None, into: Path | None = None
) -> None:
    """Stream one output, or compute a group of small ones together and write each.

    This is the whole of a task, on one machine or on a worker. Running it twice does no harm.
    A caller that has a temporary file for the one output already gives it as `into`.
    """
    portions = [portion for output in outputs for portion in output.portions]
    source = joined(portions)
    frames = [job.transform(source.frame(job.needs))]
    # A LazyFrame may hold a join or a sort, which short batches would only slow down.
    with job.streaming(2 if source.parts else None):
        if len(outputs) > 1:
            with source.reading(job.needs):
                frames = [frame.lazy() for frame in ungrouped(frames[0].collect(), portions)]
        for output, frame in zip(outputs, frames, strict=True):
            frame = frame.drop(cs.by_name(output.omit, require_all=False))
            if advance and is_shown(job.runtime.progress):
                frame = _counted(frame, advance)
            own = temporary_path(output.path.parent, PART_IN_PROGRESS)
            with nullcontext(into) if into else swapping(own, output.path) as temporary:
                with source.reading(job.needs):
                    sink(frame, temporary, footer(output.stamp))
                _require_unchanged(output, temporary)


def _require_unchanged(output: Output, written: Path) -> None:
    """Refuse to publish rows from an input that changed as it was read."""
    for portion in output.portions:
        if portion.path and portion.state != file_state(portion.path):
            raise ReadError(
                f"{portion.path} changed during the run. Run again when it is complete."
            )
    if output.portions[0].state is None:
        rows = pl.scan_parquet(written, glob=False, hive_partitioning=False).select(pl.len())
        if (found := rows.collect().item()) != output.rows:
            raise ReadError(
                f"The input gave {output.rows:,} rows when it was checked, and {found:,} when it "
                "was scored. Nothing was replaced. Write it to Parquet, and score that."
            )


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


def _counted(frame: pl.LazyFrame, advance: Advance) -> pl.LazyFrame:
    def count(batch: pl.DataFrame) -> pl.DataFrame:
        advance(batch.height)
        return batch

    return frame.map_batches(count, streamable=True)
