"""The one value that tells every step of a job where, and within what, it runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from rsframe.runtime.memory import MemoryLimit, bounded, limit_in_bytes, room_for_counts
from rsframe.runtime.progress import DISPLAY, Advance, Step, is_shown
from rsframe.runtime.scratch import Kept, keep

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, eq=False)
class Runtime:
    """A job's memory limit in bytes, its Dask client, and whether it shows progress.

    With `progress` None, it shows when standard error is a terminal.
    """

    memory_limit: int | None = None
    client: Client | None = None
    progress: bool | None = None

    @classmethod
    def of(
        cls,
        memory_limit: MemoryLimit = None,
        client: Client | None = None,
        progress: bool | None = None,
    ) -> Runtime:
        """Check the user's arguments of these names."""
        return cls(limit_in_bytes(memory_limit), client, progress)

    def local(self) -> Runtime:
        """The same without the cluster, for a result that stays in this process."""
        return replace(self, client=None)

    def bounded(self) -> AbstractContextManager[None]:
        """Keep the queries that run inside within the memory limit."""
        return bounded(self.memory_limit)

    def keep(self, batches: Iterable[pl.DataFrame]) -> Kept:
        """Keep a stream of frames in memory or, if it outgrows its share, in a scratch file."""
        with self.bounded():
            return keep(batches, room_for_counts(self.memory_limit))

    @contextmanager
    def step(self, label: str, total: int | None = None, unit: str = "") -> Iterator[Advance]:
        """Show a step of the job, below any step that it runs within.

        Call what this yields with each further amount that is done, out of `total` if it is known.
        """
        step = Step(label, total, unit)
        shown = is_shown(self.progress)
        with DISPLAY.showing(step, requested=bool(self.progress)) if shown else nullcontext():
            yield step.advance

    def __reduce__(self) -> tuple[type[Runtime], tuple[int | None, None, bool]]:
        """A worker keeps to the limit. The cluster and the display stay with the caller."""
        return Runtime, (self.memory_limit, None, False)
