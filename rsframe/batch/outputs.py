"""The files that a batch job writes, each stamped with how it was made."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.batch.portions import Portion, file_state, joined, ungrouped
from rsframe.display.formats import PARQUET, FileFormat
from rsframe.engine import settings
from rsframe.engine.faults import READ_FAILURES, reading_file
from rsframe.errors import ReadError
from rsframe.io.atomic import sink, swapping, temporary_path
from rsframe.io.source import Needs
from rsframe.runtime.progress import Advance
from rsframe.runtime.runtime import Runtime

FOOTER_KEY = "rsframe.batch"
_COUNTS_KEY = "rsframe.batch.predicted"
COUNTED = "rsframe.counted"
PART_IN_PROGRESS = ".part"
type Stamp = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What to do to the rows. It must pickle to run on a cluster."""

    transform: Callable[[pl.LazyFrame], pl.LazyFrame]
    """Gives one row for each row, in order, and looks at no other row.

    The values of its column `COUNTED` are counted on the way.
    """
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
    """A file to write, from one portion or several."""

    path: Path
    portions: tuple[Portion, ...]
    stamp: Stamp
    omit: tuple[str, ...] = (COUNTED,)
    """Columns to leave out, such as those that the names of its folders already hold."""
    format: FileFormat = PARQUET

    @property
    def rows(self) -> int:
        return sum(portion.rows for portion in self.portions)


def write_outputs(
    job: Job, outputs: Sequence[Output], advance: Advance | None = None, into: Path | None = None
) -> Counter[str]:
    """Stream one output, or compute a group of small ones together and write each.

    This is the whole of a task, on one machine or on a worker. Running it twice does no harm.
    A caller that has a temporary file for the one output already gives it as `into`.
    Returns the rows with each value of `COUNTED`, by its `repr`.
    """
    portions = [portion for output in outputs for portion in output.portions]
    source = joined(portions)
    frames = [job.transform(source.frame(job.needs))]
    total: Counter[str] = Counter()
    # A LazyFrame may hold a join or a sort, which short batches would only slow down.
    with job.streaming(2 if source.parts else None):
        if len(outputs) > 1:
            with source.reading(job.needs):
                frames = [frame.lazy() for frame in ungrouped(frames[0].collect(), portions)]
        for output, frame in zip(outputs, frames, strict=True):
            own = temporary_path(output.path.parent, PART_IN_PROGRESS)
            with nullcontext(into) if into else swapping(own, output.path) as temporary:
                with source.reading(job.needs):
                    counts = write_counted(frame, output, temporary, advance)
                _require_unchanged(output, counts.total())
            total += counts
    return total


def write_counted(
    frame: pl.LazyFrame, output: Output, path: Path, advance: Advance | None
) -> Counter[str]:
    """Stream rows into a file, and count their values of `COUNTED`."""
    counts: Counter[str] = Counter()
    lock = Lock()

    def count(batch: pl.DataFrame) -> pl.DataFrame:
        found = {repr(value): rows for value, rows in batch[COUNTED].value_counts().iter_rows()}
        with lock:
            counts.update(found)
            if advance:
                advance(batch.height)
        return batch

    frame = frame.map_batches(count, streamable=True, projection_pushdown=False)
    frame = frame.drop(cs.by_name(output.omit, require_all=False))
    if output.format == PARQUET:
        sink(
            frame,
            path,
            lambda: {FOOTER_KEY: json.dumps(output.stamp), _COUNTS_KEY: json.dumps(counts)},
        )
    else:
        output.format.write(frame, path)
    return counts


def _require_unchanged(output: Output, rows: int) -> None:
    """Refuse to publish rows from an input that changed as it was read."""
    for portion in output.portions:
        if portion.path and portion.state != file_state(portion.path):
            raise ReadError(
                f"{portion.path} changed during the run. Run again when it is complete."
            )
    if rows != output.rows:
        raise ReadError(
            f"The input gave {output.rows:,} rows when it was checked, and {rows:,} when it was "
            "scored. Nothing was replaced. Write it to Parquet, and score that."
        )


def read_stamp(path: Path) -> Stamp | None:
    """A file's stamp: empty for a Parquet file without one, and None if there is no such file."""
    try:
        with path.open("rb") as file:
            stamp = json.loads(pl.read_parquet_metadata(file).get(FOOTER_KEY, "{}"))
    except (*READ_FAILURES, ValueError):
        return None
    return stamp if isinstance(stamp, dict) else {}


def read_counts(path: Path) -> Counter[str]:
    """What `write_counted` found when it wrote a Parquet file."""
    with reading_file(str(path)), path.open("rb") as file:
        return Counter(json.loads(pl.read_parquet_metadata(file)[_COUNTS_KEY]))
