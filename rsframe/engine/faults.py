"""Plain words for the failures that Polars and the operating system report."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from rsframe.errors import ReadError

# Some corrupt pages make Polars panic, and a panic is not an `Exception`.
READ_FAILURES = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def system_cause(error: BaseException) -> str | None:
    """The operating system's words for a failure, which Polars passes on only as text."""
    if code := re.search(r"\(os error (\d+)\)", str(error)):
        return os.strerror(int(code[1]))
    return (error.strerror or str(error)) if isinstance(error, OSError) else None


def cause(error: BaseException) -> str:
    """The first line of a failure, without the query plan that Polars appends."""
    words = system_cause(error) or str(error).strip() or type(error).__name__
    return words.splitlines()[0].rstrip(".")


@contextmanager
def reading_file(path: str) -> Iterator[None]:
    """Blame `path` for any failure of Polars or the operating system."""
    try:
        yield
    except READ_FAILURES as error:
        raise ReadError(f"Cannot read {path}: {cause(error)}.") from error
