"""Time rsframe and a peer on one job, after checking that they agree."""

import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from timeit import timeit

import psutil

# The sides take turns for this many seconds, so that a busy spell slows both. The best times count.
_BUDGET = 5.0
_MOST_TURNS = 15


@dataclass(frozen=True)
class Timed:
    """A call's result and time, the process's peak memory during it, and how to run it again."""

    result: object
    seconds: float
    peak: int = 0
    again: Callable[[], object] | None = None


def run(module, job):
    with tempfile.TemporaryDirectory() as folder:
        getattr(import_module(f"bench.{module}"), job)(Path(folder))


def timed(call, *arguments):
    peak, done = [0], threading.Event()

    def watch(process=psutil.Process()):  # noqa: B008
        while not done.wait(0.005):
            peak[0] = max(peak[0], process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    result = call(*arguments)
    seconds = time.perf_counter() - start
    done.set()
    most = max(peak[0], psutil.Process().memory_info().rss)
    return Timed(result, seconds, most, partial(call, *arguments))


def raced(*sides):
    """The sides with their best times after taking turns. Slow ones have only their first run."""
    best = [side.seconds for side in sides]
    quick = [at for at, side in enumerate(sides) if side.again and side.seconds < _BUDGET]
    end = time.perf_counter() + _BUDGET
    for _ in range(_MOST_TURNS):
        for at in quick:
            best[at] = min(best[at], timeit(sides[at].again, number=1))
        if time.perf_counter() > end:
            break
    return [replace(side, seconds=seconds) for side, seconds in zip(sides, best, strict=True)]


HEADER = "| job | rsframe | peak memory | peer | its time | ratio |\n|---|--:|--:|---|--:|--:|"


def report(job, ours, peer="", theirs=None):
    """Print one row of the table, and return its times. The ratio is the peer's over ours."""
    ours, theirs = raced(ours, theirs) if theirs else (*raced(ours), None)
    memory = f"{ours.peak / 1e9:.2f} GB" if ours.peak else ""
    cells = [job, _seconds(ours.seconds), memory, peer, "", ""]
    if theirs:
        ratio = theirs.seconds / ours.seconds
        cells[4:] = _seconds(theirs.seconds), f"{ratio:.{2 if ratio < 3 else 1}f}×"
    print("| " + " | ".join(cells) + " |", flush=True)
    return ours.seconds, theirs and theirs.seconds


def _seconds(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e3:.{1 if seconds < 0.01 else 0}f} ms"
