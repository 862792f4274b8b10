"""A source as a row of measured portions, with small ones grouped to share a query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import accumulate
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from rsframe.engine.faults import reading_file
from rsframe.engine.streaming import batches_of
from rsframe.errors import ReadError
from rsframe.io.parts import Part, row_groups
from rsframe.io.source import Needs, Source
from rsframe.urls import is_url, shown

# Below this size, planning a query costs about as much as running it.
_SMALL_ROWS = 20_000
# A group is held in memory, at some 16 bytes a cell and more for long text.
_GROUP_CELLS = 2_000_000
_GROUP_BYTES = 16 << 20
_DECODED_CELLS = 16_000_000
# A window of a Parquet file costs about half as much as a row group, whatever its length.
_WINDOW_ROWS = 4096
_ROWS_PER_WINDOW = 1_000_000
_SAMPLE_ROWS = 32_768
_DRAWN_CELLS = 2_000_000


class Detail(IntEnum):
    """Which of a portion's rows are looked at, from the cheapest to the surest."""

    WINDOWS = 0
    """A few runs of rows, with the rest skipped. Sorted rows can mislead it."""
    SPREAD = 1
    """Rows drawn at random while all are read."""
    ALL = 2


@dataclass(frozen=True)
class Portion:
    """A file, a range of its rows, or a frame, with its size."""

    source: Source
    rows: int
    state: tuple[int, int, int] | None
    """A local file's size and times of change, taken before any of its rows were read."""

    @property
    def path(self) -> str | None:
        """The file, in the form that may be shown."""
        return shown(self.source.files[0]) if self.source.files else None


def measure(source: Source, needs: Needs, at_least: int = 1) -> list[Portion]:
    """Cut a source into portions and count their rows, from footers where there are any."""
    return [_measured(portion, needs) for portion in source.pieces(at_least, needs)]


def joined(portions: Sequence[Portion]) -> Source:
    """The source that reads `portions` one after another, in bounded memory."""
    parts = tuple(cut for portion in portions for cut in _digestible(portion))
    return replace(portions[0].source, parts=parts)


def grouped(portions: Sequence[Portion]) -> list[range]:
    """Positions of neighbours that fit in memory together. A large portion stands alone."""
    groups: list[range] = []
    cells = size = 0
    for at, portion in enumerate(portions):
        # Claiming the whole allowance keeps a large portion apart from both its neighbours.
        small = portion.rows < _SMALL_ROWS
        more_cells = portion.rows * len(portion.source.columns) if small else _GROUP_CELLS + 1
        more_size = portion.state[0] if portion.state else 0
        cells, size = cells + more_cells, size + more_size
        if groups and cells <= _GROUP_CELLS and size <= _GROUP_BYTES:
            groups[-1] = range(groups[-1].start, at + 1)
        else:
            groups.append(range(at, at + 1))
            cells, size = more_cells, more_size
    return groups


def ungrouped(frame: pl.DataFrame, portions: Sequence[Portion]) -> list[pl.DataFrame]:
    """Each portion's rows in a result that has a row for each row of the group."""
    starts = [0, *accumulate(portion.rows for portion in portions)]
    if frame.height != starts[-1]:
        raise ReadError(f"{portions[0].path} or a file after it changed while it was being read.")
    return [
        frame.slice(start, portion.rows) for start, portion in zip(starts, portions, strict=False)
    ]


def sample_of(
    portion: Portion, names: Sequence[str], total: int, detail: Detail
) -> tuple[pl.DataFrame, Detail] | None:
    """Some rows of one portion among `total` rows, and how they were drawn. None means all."""
    if detail == Detail.ALL:
        return None
    source, wanted = portion.source, max(_SAMPLE_ROWS * portion.rows // total, _WINDOW_ROWS)
    if portion.rows <= wanted:
        return None
    windows = _windows(portion, total) if detail == Detail.WINDOWS else []
    share = min(wanted / (len(windows) * _WINDOW_ROWS or portion.rows), 1)
    random, drawn, at_once = np.random.default_rng(0), [], _DRAWN_CELLS // len(names) + 1
    with source.reading():
        if isinstance(source.data, pl.DataFrame):
            batches: Iterable[pl.DataFrame] = [source.data.select(cs.by_name(names))]
        elif windows:
            # In one query Polars would open them all at once, each with its row group in memory.
            scans = (replace(source, parts=(part,)).frame() for part in windows)
            batches = (scan.select(cs.by_name(names)).collect() for scan in scans)
        else:
            batches = batches_of(joined([portion]).frame().select(cs.by_name(names)), at_once)
        for batch in batches:
            places = random.choice(len(batch), random.binomial(len(batch), share), replace=False)
            drawn.append(_detached(batch[np.sort(places)] if share < 1 else batch))
    return pl.concat(drawn), Detail.WINDOWS if windows else Detail.SPREAD


def _detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy whose text does not keep all the text of its batch in memory."""
    return rows.with_columns(cs.string() + "") if pl.String in rows.dtypes else rows


def _windows(portion: Portion, total: int) -> list[Part]:
    """Evenly spread runs of a file's rows, or none if they would save no reading.

    Any stretch of over a third of the file meets one.
    """
    parts, count = portion.source.parts, min(total // _ROWS_PER_WINDOW, 64)
    count = max(count * portion.rows // total, 2)
    can_skip = parts and parts[0].format in ("parquet", "ipc") and portion.source.where is None
    if not can_skip or portion.rows <= 24 * count * _WINDOW_ROWS:
        return []
    rows = parts[0].rows or range(portion.rows)
    starts = (at * len(rows) // (count + 1) - _WINDOW_ROWS // 2 for at in range(1, count + 1))
    return [replace(parts[0], rows=rows[start : start + _WINDOW_ROWS]) for start in starts]


def file_state(path: str) -> tuple[int, int, int] | None:
    """What changes when a local file does. A copy can keep the first two, but not the last."""
    if is_url(path):
        return None
    with reading_file(path):
        status = Path(path).stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digestible(portion: Portion) -> Sequence[Part]:
    """Polars decodes a row group all at once, so huge ones are read in slices."""
    most = max(1, _DECODED_CELLS // max(1, len(portion.source.columns)))
    parts = portion.source.parts
    if not parts or (portion.rows <= most and portion.source.where is None):
        return parts
    (part,) = parts
    sizes = row_groups(replace(part, rows=None)) or [0]
    if max(sizes) <= most:
        return [part]
    rows = part.rows or range(sum(sizes))
    return [replace(part, rows=rows[start : start + most]) for start in range(0, len(rows), most)]


def _measured(portion: Source, needs: Needs) -> Portion:
    state = file_state(portion.files[0]) if portion.files else None
    if (
        portion.parts
        and portion.where is None
        and (groups := row_groups(portion.parts[0])) is not None
    ):
        return Portion(portion, sum(groups), state)
    with portion.reading(needs):
        return Portion(
            portion, portion.frame(needs).select(pl.len()).collect(engine="streaming").item(), state
        )
