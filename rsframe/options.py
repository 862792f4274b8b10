"""Checks of arguments. Each raises an `OptionError` that names the option and what it takes."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real

from rsframe.errors import OptionError, listing


def require_choice(option: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among an option's choices."""
    allowed = list(choices)
    if value not in allowed:
        raise OptionError(f"{option} must be one of {listing(allowed)}, not {value!r}.")


def require_whole(option: str, value: object, least: int = 0, most: float = math.inf) -> int:
    """A whole number within bounds, as a Python integer."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise OptionError(f"{option} must be a whole number {_bounds(least, most)}, not {value!r}.")
    return int(value)


def require_number(option: str, value: object, least: float = 0, most: float = math.inf) -> float:
    """A finite number within bounds, as a Python float."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (math.isfinite(number) and least <= number <= most):
        raise OptionError(f"{option} must be a number {_bounds(least, most)}, not {value!r}.")
    return number


def require_known(given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a keyword argument that is not a known option, and name the nearest that is.

    >>> require_known(["seperator"], ["separator", "encoding"])
    Traceback (most recent call last):
    rsframe.errors.OptionError: Unknown option 'seperator'. Did you mean 'separator'?
    """
    names = sorted(known)
    for option in given:
        if option not in names:
            advice = f"The options are {listing(names, most=40)}."
            for nearest in get_close_matches(option, names, n=1):
                advice = f"Did you mean {nearest!r}?"
            raise OptionError(f"Unknown option {option!r}. {advice}")


def _bounds(least: float, most: float) -> str:
    return f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
