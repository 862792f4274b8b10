"""Progress on standard error: a line for each step that is running, in any thread."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

type Advance = Callable[[int], None]

# A job that ends within this many seconds draws nothing, and never imports rich.
_DELAY = 0.7


@dataclass(eq=False)
class Step:
    """A part of a job, and how much of it is done. `total` is None where it is not known."""

    label: str
    total: int | None
    unit: str
    done: int = 0
    started: float = field(default_factory=monotonic)

    def advance(self, amount: int) -> None:
        self.done += amount

    def __str__(self) -> str:
        if self.total is None:
            return f"{self.done:,} {self.unit}" if self.done else ""
        return f"{self.done:,} of {self.total:,} {self.unit}"


class _Display:
    """The one display of the process. Its first step opens it, and its last closes it."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._live: Live | None = None

    @contextmanager
    def showing(self, step: Step, *, requested: bool) -> Iterator[None]:
        """Draw a step. A display that was requested opens at once, and its last line stays."""
        try:
            with self._lock:
                self.steps.append(step)
                if requested:
                    self._open(transient=False)
                elif self._timer is None:
                    self._timer = threading.Timer(_DELAY, self._open)
                    self._timer.daemon = True
                    self._timer.start()
            yield
        finally:
            with self._lock:
                if self.steps == [step]:
                    self._close()
                self.steps.remove(step)

    def _open(self, transient: bool = True) -> None:
        from rich.console import Console
        from rich.live import Live

        with self._lock:
            if self.steps and self._live is None:
                self._live = Live(
                    console=Console(stderr=True),
                    get_renderable=self._lines,
                    transient=transient,
                    redirect_stdout=False,
                )
                self._live.start(refresh=True)

    def _close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._live is not None:
            self._live.stop()
        self._timer = self._live = None

    def _lines(self) -> Table:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        lines = Table.grid(padding=(0, 1))
        for depth, step in enumerate(self.steps[:]):
            elapsed = timedelta(seconds=int(monotonic() - step.started))
            bar = ProgressBar(step.total, step.done, width=20)
            lines.add_row(Text("  " * depth + step.label), bar, Text(f"{elapsed} {step}"))
        return lines


DISPLAY = _Display()


def is_shown(progress: bool | None) -> bool:
    """Whether progress shows. By default it does when standard error is a terminal."""
    # While the display is open, rich stands in for the stream.
    stream = getattr(sys.stderr, "rich_proxied_file", sys.stderr)
    return stream is not None and stream.isatty() if progress is None else progress
