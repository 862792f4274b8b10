"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


@contextmanager
def progress_bar(label: str, rows: int, show: bool | None) -> Iterator[Advance | None]:
    """Yield a function to call with each number of rows done, or None if no bar is shown.

    By default the bar shows when standard error is a terminal.
    """
    if not (sys.stderr is not None and sys.stderr.isatty() if show is None else show):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    counter = TextColumn("{task.completed:,} of {task.total:,} rows")
    with Progress(*Progress.get_default_columns(), counter, console=Console(stderr=True)) as bar:
        task = bar.add_task(label, total=rows)
        yield lambda done: bar.advance(task, done)
