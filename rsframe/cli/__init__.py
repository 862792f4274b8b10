"""The `rsframe` command."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import polars as pl
from cyclopts import CycloptsError

from rsframe import errors
from rsframe.cli.output import note
from rsframe.engine.faults import cause
from rsframe_commands import app

_BAD_DATA, _BAD_OPTIONS, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141
_EXIT_CODES = {
    errors.OptionError: _BAD_OPTIONS,
    errors.DriftError: 3,
    errors.WriteError: 4,
    errors.LimitError: 5,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code. A user's mistake is one line, with no traceback."""
    # Results hold users' text and Greek letters, which the locale's encoding may lack.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # A job that is told to stop cleans up as it does after Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(action="always", category=errors.RsframeWarning):
            warnings.showwarning = _show_warning
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(f"{error} See rsframe --help.", _BAD_OPTIONS)
    except errors.RsframeError as error:
        return _fail(str(error), _EXIT_CODES.get(type(error), _BAD_DATA))
    except pl.exceptions.PolarsError as error:
        return _fail(f"{cause(error)}.", _BAD_DATA)
    except KeyboardInterrupt as error:
        return _fail(str(error) or "Interrupted. No partial file was left.", _INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(str(message))


def _fail(message: str, code: int) -> int:
    note(f"Error: {message}")
    return code
