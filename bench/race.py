"""Time rsframe and a peer on one job, after checking that they agree."""

import tempfile
import threading
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import psutil

# A side runs again until it has used this many seconds, and its best time counts.
_BUDGET = 3.0
_MOST_RUNS = 9


@dataclass(frozen=True)
class Timed:
    """A call's result and best time, and the process's peak memory during its first run."""

    result: object
    seconds: float
    peak: int = 0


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
    times = []
    while len(times) < _MOST_RUNS and sum(times) < _BUDGET:
        result = None
        start = time.perf_counter()
        result = call(*arguments)
        times.append(time.perf_counter() - start)
        done.set()
    return Timed(result, min(times), max(peak[0], psutil.Process().memory_info().rss))


HEADER = "| job | rsframe | peak memory | peer | its time | ratio |\n|---|--:|--:|---|--:|--:|"


def report(job, ours, peer="", theirs=None):
    """Print one row of the table. The ratio is the peer's time over ours."""
    memory = f"{ours.peak / 1e9:.2f} GB" if ours.peak else ""
    cells = [job, _seconds(ours.seconds), memory, peer, "", ""]
    if theirs:
        ratio = theirs.seconds / ours.seconds
        cells[4:] = _seconds(theirs.seconds), f"{ratio:.{2 if ratio < 3 else 1}f}×"
    print("| " + " | ".join(cells) + " |", flush=True)


def _seconds(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e3:.{1 if seconds < 0.01 else 0}f} ms"
