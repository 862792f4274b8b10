"""A source as a row of measured pieces, with small ones bundled to share a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import polars as pl

from rsframe.engine.faults import reading_file
from rsframe.errors import ReadError
from rsframe.io.listing import is_url
from rsframe.io.parts import Part, row_groups
from rsframe.io.source import Needs, Source

# Below this size, planning a query costs about as much as running it.
_SMALL_ROWS = 20_000
# A bundle is held in memory, at some 16 bytes a cell and more for long text.
_BUNDLE_CELLS = 2_000_000
_BUNDLE_BYTES = 16 << 20
_DECODED_CELLS = 16_000_000


@dataclass(frozen=True)
class Piece:
    """A file, a range of its rows, or a frame, with its size."""

    source: Source
    rows: int
    state: tuple[int, int, int] | None
    """A local file's size and times of change, taken before any of its rows were read."""

    @property
    def path(self) -> str | None:
        return self.source.files[0] if self.source.files else None


def measure(source: Source, needs: Needs, at_least: int = 1) -> list[Piece]:
    """Cut a source into pieces and count their rows, from footers where there are any."""
    return [_measured(piece, needs) for piece in source.pieces(at_least, needs)]


def joined(pieces: Sequence[Piece]) -> Source:
    """The source that reads `pieces` one after another, in bounded memory."""
    parts = tuple(cut for piece in pieces for cut in _digestible(piece))
    return replace(pieces[0].source, parts=parts)


def bundle(pieces: Sequence[Piece]) -> list[range]:
    """Positions of neighbours that fit in memory together. A large piece stands alone."""
    bundles: list[range] = []
    cells = size = 0
    for at, piece in enumerate(pieces):
        # Claiming the whole allowance keeps a large piece apart from both its neighbours.
        small = piece.rows < _SMALL_ROWS
        more_cells = piece.rows * len(piece.source.columns) if small else _BUNDLE_CELLS + 1
        more_size = piece.state[0] if piece.state else 0
        cells, size = cells + more_cells, size + more_size
        if bundles and cells <= _BUNDLE_CELLS and size <= _BUNDLE_BYTES:
            bundles[-1] = range(bundles[-1].start, at + 1)
        else:
            bundles.append(range(at, at + 1))
            cells, size = more_cells, more_size
    return bundles


def unbundle(frame: pl.DataFrame, pieces: Sequence[Piece]) -> list[pl.DataFrame]:
    """Each piece's rows in a result that has a row for each row of the bundle."""
    starts = [0, *accumulate(piece.rows for piece in pieces)]
    if frame.height != starts[-1]:
        raise ReadError(f"{pieces[0].path} or a file after it changed while it was being read.")
    return [frame.slice(start, piece.rows) for start, piece in zip(starts, pieces, strict=False)]


def windows(piece: Piece, count: int, length: int) -> Source:
    """Evenly spread runs of a Parquet file's rows. Other formats cannot skip, and come whole."""
    parts = piece.source.parts
    if not parts or parts[0].format != "parquet" or piece.rows <= 2 * count * length:
        return joined([piece])
    rows = parts[0].rows or range(piece.rows)
    starts = ((2 * at + 1) * piece.rows // (2 * count) - length // 2 for at in range(count))
    cuts = tuple(replace(parts[0], rows=rows[start : start + length]) for start in starts)
    return replace(piece.source, parts=cuts)


def file_state(path: str) -> tuple[int, int, int] | None:
    """What changes when a local file does. A copy can keep the first two, but not the last."""
    if is_url(path):
        return None
    with reading_file(path):
        status = Path(path).stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digestible(piece: Piece) -> Sequence[Part]:
    """Polars decodes a row group all at once, so huge ones are read in slices."""
    most = max(1, _DECODED_CELLS // max(1, len(piece.source.columns)))
    if piece.rows <= most or not piece.source.parts:
        return piece.source.parts
    (part,) = piece.source.parts
    if max(row_groups(replace(part, rows=None)) or [0]) <= most:
        return [part]
    rows = part.rows or range(piece.rows)
    return [replace(part, rows=rows[start : start + most]) for start in range(0, len(rows), most)]


def _measured(piece: Source, needs: Needs) -> Piece:
    state = file_state(piece.files[0]) if piece.files else None
    if piece.parts and (groups := row_groups(piece.parts[0])) is not None:
        return Piece(piece, sum(groups), state)
    with piece.reading(needs):
        return Piece(piece, piece.frame(needs).select(pl.len()).collect().item(), state)
