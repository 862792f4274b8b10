"""The errors and the warning that rsframe raises."""

import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class RsframeError(Exception):
    """Base of every error that rsframe raises on purpose."""


class OptionError(RsframeError, ValueError):
    """An argument has a value that makes no sense."""


class DataError(RsframeError, ValueError):
    """The data cannot be used as it is."""


class ColumnError(DataError):
    """A column is missing, or has a dtype that cannot do its job."""


class DriftError(DataError):
    """A batch holds far more null and unseen values than the training rows did."""


class LimitError(RsframeError):
    """The job is past one of the stated limits."""


class ReadError(RsframeError):
    """A file is missing, corrupt or ambiguous."""


class WriteError(RsframeError):
    """Output could not be written. Earlier output is still whole."""


class MissingExtraError(RsframeError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class RsframeWarning(UserWarning):
    """The result follows the request, but may not be what was meant."""


def warn(message: str) -> None:
    """Issue an `RsframeWarning` that points at the caller's line, not at one of ours."""
    package, frame, level = __name__.partition(".")[0], sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == package:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RsframeWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 12) -> str:
    """Spell out values for a message, cutting a long list short.

    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    spelled = [repr(item) for item in items]
    rest = f" and {len(spelled) - most:,} more" if len(spelled) > most else ""
    return ", ".join(spelled[:most]) + rest


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. Install rsframe with its "
            f'"{extra}" extra: pip install ".[{extra}]" in a clone of rsframe.'
        ) from error
