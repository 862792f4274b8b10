"""Dates spelled by a pattern of Java's SimpleDateFormat, as ARFF declares them."""

import re

import polars as pl

from rsframe.errors import ReadError

_DAY = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "E": "%A"}
_CLOCK = {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%3f", "Z": "%#z", "X": "%#z"}
_FIELDS = _DAY | _CLOCK
# Polars reads only whole dates and times, so what a pattern leaves out is added to each value.
_DEFAULTS = {"y": "1970", "M": "01", "d": "01", "H": "00", "m": "00"}


def date_dtype(pattern: str) -> pl.DataType:
    """Date, Time or Datetime: whichever holds all that a pattern spells."""
    letters = _letters(pattern)
    if letters.isdisjoint("Hhms"):
        return pl.Date()
    if letters.isdisjoint("yMd"):
        return pl.Time()
    return pl.Datetime("us", None if letters.isdisjoint("ZX") else "UTC")


def read_java_dates(cells: pl.Expr, pattern: str) -> pl.Expr:
    """The cells in the pattern's `date_dtype`, or null where they do not fit it.

    >>> pl.select(read_java_dates(pl.lit("03/2024"), "MM/yyyy")).item()
    datetime.date(2024, 3, 1)
    """

    def translated(match: re.Match[str]) -> str:
        run, letter = match[0], match[1]
        if not letter:
            return (run.strip("'") or "'").replace("%", "%%")
        if letter not in _FIELDS:
            raise ReadError(f"The date pattern {pattern!r} has {run}, which rsframe cannot read.")
        return _FIELDS.get(run, _FIELDS[letter])

    given = {letter.replace("h", "H") for letter in _letters(pattern)}
    left_out = {letter: value for letter, value in _DEFAULTS.items() if letter not in given}
    spelling = re.sub(r"([A-Za-z])\1*|'[^']*'|%", translated, " ".join([pattern, *left_out]))
    filled = cells + " ".join(["", *left_out.values()])
    return filled.str.to_datetime(spelling, time_unit="us", strict=False).cast(date_dtype(pattern))


def _letters(pattern: str) -> set[str]:
    return set(re.sub("'[^']*'", "", pattern))
