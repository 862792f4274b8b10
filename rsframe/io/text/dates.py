"""Find how a column spells its dates, and read them."""

from collections.abc import Sequence

import polars as pl

from rsframe.errors import OptionError
from rsframe.io.text.options import spell

DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y"),
)
_CLOCKS = (
    *("", "T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z"),
    *("T%H:%M", " %H:%M", "T%H:%M%#z", " %I:%M:%S %p", " %I:%M %p"),
)


def iso_formats(dtype: pl.DataType | None) -> list[str]:
    """The spellings of a Date or a Datetime that start with the year."""
    zoned = bool(getattr(dtype, "time_zone", None))
    clocks = [""] if dtype == pl.Date else [each for each in _CLOCKS if is_zoned(each) == zoned]
    return [DAY_FORMATS[0] + clock for clock in clocks]


def day_formats_used(dates: pl.Series, day: str) -> set[str] | None:
    """The formats that read all of `dates` with this spelling of the day, or None."""
    # The first date's clock is likely that of the rest, and a failed parse is slow.
    first = day_formats_used(dates.head(1), day) if len(dates) > 1 else set()
    if first is None:
        return None
    # %Y would take the 24 of 01/02/24 for the year 24.
    if not dates.str.contains("^[^:]*[0-9]{4}").all():
        return None
    used = set()
    for clock in sorted(_CLOCKS, key=lambda clock: day + clock not in first):
        unread = _parse(dates, day + clock).is_null()
        if not unread.all():
            used.add(day + clock)
        dates = dates.filter(unread)
        if dates.is_empty():
            return used
    return None


def all_fit(texts: pl.Series, date_format: str) -> bool:
    """Whether the user's format reads all of `texts`."""
    try:
        return not _parse(texts, date_format).has_nulls()
    except pl.exceptions.PolarsError as error:
        raise OptionError(
            f"{spell('date_format')} takes a format such as '%d/%m/%Y', not {date_format!r}."
        ) from error


def is_zoned(date_format: str) -> bool:
    """Whether the format has an offset from UTC."""
    return any(code in date_format for code in ("%z", "%:z", "%#z", "%+"))


def read_dates(
    cells: pl.Expr, formats: Sequence[str], expected: pl.DataType | None, second_digits: int
) -> pl.Expr:
    """Dates, or datetimes if a format has a clock or they are `expected`. No digit is lost."""
    unit = expected.time_unit if isinstance(expected, pl.Datetime) else "us"
    if second_digits > {"ms": 3, "us": 6, "ns": 9}[unit]:
        unit = "us" if second_digits <= 6 else "ns"
    moments = pl.coalesce(
        cells.str.to_datetime(spelling, time_unit=unit, strict=False) for spelling in formats
    )
    if isinstance(expected, pl.Datetime):
        if expected.time_zone and is_zoned(formats[0]):
            return moments.dt.convert_time_zone(expected.time_zone)
        return moments.dt.replace_time_zone(expected.time_zone, ambiguous="earliest")
    has_clock = any(f"%{code}" in spelling for spelling in formats for code in "MTRXcs+")
    return moments if has_clock else moments.dt.date()


def _parse(texts: pl.Series, date_format: str) -> pl.Series:
    return texts.str.to_datetime(date_format, time_unit="us", strict=False, cache=False)
