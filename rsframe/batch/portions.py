"""A source as a row of measured portions, with small ones grouped to share a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import polars as pl

from rsframe.engine.faults import reading_file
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


def windows(portion: Portion, count: int, length: int) -> Source:
    """Evenly spread runs of a Parquet file's rows. Other formats cannot skip, and come whole."""
    parts = portion.source.parts
    can_skip = parts and parts[0].format == "parquet" and portion.source.where is None
    if not can_skip or portion.rows <= 2 * count * length:
        return joined([portion])
    rows = parts[0].rows or range(portion.rows)
    starts = ((2 * at + 1) * portion.rows // (2 * count) - length // 2 for at in range(count))
    cuts = tuple(replace(parts[0], rows=rows[start : start + length]) for start in starts)
    return replace(portion.source, parts=cuts)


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
