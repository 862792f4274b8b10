"""Plain words for the failures that Polars and the operating system report."""

import ctypes
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from rsframe.errors import ReadError
from rsframe.urls import is_url, shown

# Some corrupt pages make Polars panic, and a panic is not an `Exception`.
READ_FAILURES = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


def system_error(error: BaseException) -> OSError | None:
    """The operating system's failure behind an error, if there is one.

    Polars keeps no field for its number, and leaves only Rust's "(os error N)" in the message.
    """
    if isinstance(error, OSError) and error.errno is not None:
        return error
    if found := re.search(r"\(os error (\d+)\)", str(error)):
        code = int(found[1])
        # There the number is one of Windows' own, which Python translates.
        if sys.platform == "win32":
            return ctypes.WinError(code)
        return OSError(code, os.strerror(code))
    return error if isinstance(error, OSError) else None


def system_cause(error: BaseException) -> str | None:
    """The operating system's words for a failure, if it was one of its own."""
    failure = system_error(error)
    return None if failure is None else shown(failure.strerror or str(failure))


def cause(error: BaseException) -> str:
    """The first line of a failure, without the query plan that Polars appends, or any secret."""
    words = system_cause(error) or shown(str(error)).strip() or type(error).__name__
    return words.splitlines()[0].rstrip(".")


@contextmanager
def reading_file(path: str) -> Iterator[None]:
    """Blame `path` for any failure of Polars or the operating system."""
    try:
        yield
    except READ_FAILURES as error:
        # A traceback would print the original error, with the secrets of its URLs.
        is_safe = not is_url(path) and shown(str(error)) == str(error)
        refusal = ReadError(f"Cannot read {shown(path)}: {cause(error)}.")
        raise refusal from (error if is_safe else None)
