"""Frames that are computed once and read many times, however large they are.

Large ones go to a scratch file that has no name, so the system frees the space when the last plan
that reads it is dropped, or when the process ends in any way.
"""

import threading
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from tempfile import TemporaryFile, gettempdir

import polars as pl

from rsframe.engine.streaming import batches_of, scan_batches
from rsframe.io.atomic import writing

_ROOM = 2**24
_BLOCK_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Kept:
    """A frame's rows, in memory or on disk, and the bytes that they take when collected."""

    frame: pl.LazyFrame
    height: int
    size: int
    on_disk: bool


def stored(plan: pl.LazyFrame) -> pl.LazyFrame:
    """Run a plan, and scan its result."""
    return keep(batches_of(plan), _ROOM).frame


def stored_batches(batches: Iterable[pl.DataFrame]) -> pl.LazyFrame:
    """Scan a stream of one or more frames, put end to end."""
    return keep(batches, _ROOM).frame


def keep(batches: Iterable[pl.DataFrame], room: int) -> Kept:
    """A stream of one or more frames: in memory if it fits in `room` bytes, or else on disk."""
    rest, held, size = iter(batches), [], 0
    for batch in rest:
        held.append(batch)
        size += int(batch.estimated_size())
        if size > room:
            return _written(batch.schema, chain(_drained(held), rest))
    whole = pl.concat(held)
    return Kept(whole.lazy(), whole.height, size, on_disk=False)


def to_bytes(frame: pl.DataFrame) -> bytes:
    """A frame in the form in which it is stored or sent. `pl.read_ipc` reads it."""
    buffer = BytesIO()
    frame.write_ipc(buffer)
    return buffer.getvalue()


def _drained(held: list[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    while held:
        yield held.pop(0)


def _written(schema: pl.Schema, batches: Iterable[pl.DataFrame]) -> Kept:
    height = size = 0
    with writing(f"a scratch file in {gettempdir()} (TMPDIR chooses the folder)"):
        blocks = _Blocks()
        try:
            for batch in batches:
                more = int(batch.estimated_size())
                for block in batch.iter_slices(max(batch.height * _BLOCK_BYTES // (more + 1), 1)):
                    blocks.append(block)
                height, size = height + batch.height, size + more
        except BaseException:
            # A traceback that is kept, as in a notebook, would keep the file too.
            blocks.close()
            raise
    # Polars' own scans map an open file into memory, where every page that
    # has been read counts against the process, and cannot keep a named file alive.
    frame = scan_batches(blocks.read, schema)
    return Kept(frame, height, size, on_disk=True)


class _Blocks:
    """Frames end to end in a scratch file, which several queries may read at once."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._places: list[tuple[int, int]] = []
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def append(self, block: pl.DataFrame) -> None:
        self._places.append((self._file.tell(), self._file.write(to_bytes(block))))
        self._file.flush()

    def read(self) -> Iterator[pl.DataFrame]:
        for start, length in self._places:
            with self._lock:
                self._file.seek(start)
                content = self._file.read(length)
            yield pl.read_ipc(content)
