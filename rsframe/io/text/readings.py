"""Decide a column's type from its profile, or say what is ambiguous."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from rsframe.dtypes import is_printable, is_text
from rsframe.errors import listing
from rsframe.io.text.dates import is_zoned, iso_formats, read_dates
from rsframe.io.text.kinds import GAP, INTEGERS, NUMBERS, SYMBOL, Kind
from rsframe.io.text.options import TextOptions, spell
from rsframe.io.text.profile import MOST_VALUES, Profile

_WITH_POINT = {Kind.POINT, Kind.BIG_POINT, Kind.COMMA_GROUPS}
_WITH_COMMA = {Kind.COMMA, Kind.POINT_GROUPS}
_MAYBE_LONG = {Kind.BIG, Kind.BIG_POINT, Kind.LONG, Kind.POINT_GROUPS, Kind.COMMA_GROUPS}
# Up to this many different whole numbers may be the levels of a scale, beside "more" or "other".
_MOST_LEVELS = 12


@dataclass(frozen=True)
class Reading:
    """How to type a column: `convert` takes tidy text, and `native` is for plain cells."""

    convert: Callable[[pl.Expr], pl.Expr]
    native: pl.DataType | None = None
    is_typed: bool = True
    """If so, NA and the like are null. Among labels they are labels."""


TEXT = Reading(lambda cells: cells, pl.String(), is_typed=False)


class AmbiguityError(Exception):
    """No one reading fits a column. `problem` follows the column's name, and shows `values`."""

    def __init__(self, values: Sequence[str], problem: str, fix: str) -> None:
        self.values, self.fix = values[:3], fix
        self.problem = problem.replace("{}", listing(self.values), 1)


@dataclass(frozen=True)
class Evidence:
    """All that bears on the type of one column."""

    profile: Profile
    cells: Callable[[], pl.LazyFrame]
    """Scans its tidy `text` again, for the few questions that a profile cannot answer."""
    expected: pl.DataType | None
    options: TextOptions = field(default_factory=TextOptions)
    comma_nearby: bool = False
    """Whether any column of the files has a decimal comma."""
    comma_separated: bool = False

    def doubt(self, kinds: Collection[Kind], problem: str, fix: str) -> AmbiguityError:
        """The error for values of these kinds, which stand for {} in `problem`."""
        return AmbiguityError(self.profile.seen(kinds), problem, fix)


def choose_reading(column: Evidence) -> Reading:
    """The one reading that fits all of a column's values."""
    profile, expected, kinds = column.profile, column.expected, column.profile.kinds
    if expected is not None and (is_text(expected) or expected == pl.Binary):
        return TEXT
    if not kinds and (expected is None or not is_printable(expected)):
        return TEXT
    wants_dates = isinstance(expected, pl.Date | pl.Datetime)
    date_format = column.options.get("date_format")
    if date_format and profile.fits_date_format and (wants_dates or expected is None):
        return _dates_in([date_format], column)
    if expected is not None and expected.is_numeric():
        return _numbers(column)
    if wants_dates or _mostly(profile, Kind.DATE):
        return _dates(column)
    if expected == pl.Boolean or kinds == {Kind.BOOLEAN}:
        return _booleans(column)
    if expected == pl.Time or kinds == {Kind.TIME}:
        _refuse_strays(column, {Kind.TIME}, "times")
        return Reading(_read_times)
    if _is_numeric(profile):
        return _numbers(column)
    _refuse_case_twins(column)
    return TEXT


def _mostly(profile: Profile, kind: Kind) -> bool:
    return profile.rows[kind] > 0.75 * profile.count(profile.kinds)


def _is_numeric(profile: Profile) -> bool:
    """Whether a person would call this a column of numbers, even if some cells are not."""
    others = profile.kinds - NUMBERS
    if profile.kinds & {Kind.PADDED, Kind.LONG}:
        # As numbers, 007 would be 7, and long identifiers would be rounded into one another.
        return not others and bool(profile.kinds - INTEGERS)
    if not others:
        return True
    rows, strays = profile.count(NUMBERS), profile.count(others)
    numbers, labels = len(profile.seen(NUMBERS)), len(profile.seen(others))
    measures = profile.values[Kind.MEASURE]
    if len(measures) > _MOST_LEVELS and profile.rows[Kind.MEASURE] > 0.9 * strays:
        # Units make quantities; more than one point makes versions and addresses.
        return all(measure.count(".") < 2 for measure in measures)
    if len(profile.values[Kind.CODE]) > 2 and profile.rows[Kind.CODE] > strays / 2:
        return False  # Tickets and part numbers, of which some have no letter.
    if numbers > _MOST_LEVELS:
        return labels <= 3 or rows > 3 * strays or (rows > strays and numbers > 2 * labels)
    if others == {Kind.RANGE} or rows <= strays:
        return False
    has_fractions = bool(profile.kinds & {Kind.POINT, Kind.COMMA, Kind.POINT_OR_GROUP})
    is_rare = strays <= max(1, rows / 100) or (strays == labels and rows >= 3 * strays)
    return has_fractions or is_rare


def _refuse_strays(column: Evidence, allowed: Collection[Kind], what: str) -> None:
    strays = column.profile.kinds.difference(allowed)
    if not strays:
        return
    rows = column.profile.count(strays)
    raise column.doubt(
        strays,
        f"should hold {what}, but has {{}} ({rows:,} {'row' if rows == 1 else 'rows'})",
        f"Mend such cells, or pass {spell('null_values', column.profile.seen(strays)[0])} if that "
        f"means missing, {spell('skip_footer')} for totals or notes at the end, or "
        f"{spell('skip_rows')} for a header of two rows.",
    )


def _numbers(column: Evidence) -> Reading:
    profile, expected, kinds = column.profile, column.expected, column.profile.kinds
    _refuse_strays(column, NUMBERS, "numbers")
    if expected is None and Kind.PADDED in kinds:
        raise column.doubt({Kind.PADDED}, "has fractions, but also codes such as {}", "Mend them.")
    percent = "%" in profile.symbols
    if len(profile.symbols) > 1 or (percent and profile.symbols["%"] < profile.count(NUMBERS)):
        problem = f"mixes units: only some of its numbers have {min(profile.symbols)!r}"
        raise column.doubt(NUMBERS, problem, "Write them in one unit.")
    comma = _has_decimal_comma(column)
    fractions = {Kind.COMMA, Kind.COMMA_OR_GROUP} if comma else {Kind.POINT, Kind.POINT_OR_GROUP}

    def bare(cells: pl.Expr) -> pl.Expr:
        digits = cells.str.replace_all(rf"{SYMBOL}|{GAP}|\s|{'[.]' if comma else ','}", "")
        digits = digits.str.replace_many([",", "−"], [".", "-"])
        return digits + "e-2" if percent else digits

    dtype: pl.DataType = (
        pl.Float64() if percent or kinds & {*fractions, Kind.FLOAT, Kind.BIG_POINT} else pl.Int64()
    )
    if isinstance(expected, pl.Decimal) and not (percent or Kind.FLOAT in kinds):
        places = bare(pl.col("text")).str.extract(r"\.([0-9]*[1-9])").str.len_bytes().max()
        dtype = pl.Decimal(
            38, max(expected.scale, column.cells().select(places).collect().item() or 0)
        )
    elif dtype.is_integer() and kinds & {Kind.BIG, Kind.LONG}:
        dtype = pl.Int128() if Kind.LONG in kinds else dtype
    elif expected is not None and expected.is_float():
        dtype = expected  # 0.1 as Float32 is not 0.1 as Float64, and may lie across a cut.
    if kinds & _MAYBE_LONG and dtype != pl.Int64:
        _refuse_rounding(column, bare(pl.col("text")).str.replace(r"\.0*$", ""), dtype)
    is_native = dtype in (pl.Int64, pl.Float64, pl.Float32)
    return Reading(
        lambda cells: bare(cells).cast(dtype, strict=False),
        dtype if is_native and not (comma and Kind.POINT_OR_GROUP in kinds) else None,
    )


def _refuse_rounding(column: Evidence, digits: pl.Expr, dtype: pl.DataType) -> None:
    """Refuse a long whole number that the column's dtype would turn into another."""
    number = digits.cast(pl.Float64 if dtype.is_float() else dtype, strict=False)
    is_exact = number.cast(pl.Int128, strict=False) == digits.cast(pl.Int128, strict=False)
    # Some programs print a large float as its shortest digits, filled up with zeros.
    shortest = number.cast(pl.String).str.replace_all(r"e.*|\.", "")
    is_printed = shortest.str.strip_chars("+-0") == digits.str.strip_chars("+-0")
    is_long = digits.str.contains("^[-+]?[0-9]{16,}$")
    rounded = column.cells().filter(is_long & ~(is_exact | is_printed).fill_null(False))
    if values := rounded.head(3).collect()["text"].to_list():
        problem = f"needs {dtype} for its numbers, which cannot hold {{}} exactly"
        raise AmbiguityError(values, problem, "Write them all as whole numbers, or round them.")


def _has_decimal_comma(column: Evidence) -> bool:
    kinds = column.profile.kinds
    either = (
        f"Pass {spell('decimal_comma', True)} if commas mark decimals and points thousands, "
        f"or {spell('decimal_comma', False)} for the reverse."
    )
    comma = column.options.get("decimal_comma")
    if comma is None:
        comma = Kind.COMMA in kinds and not column.comma_separated
        unsure = {Kind.COMMA_OR_GROUP, *_WITH_COMMA}
        if column.comma_nearby:
            unsure.add(Kind.POINT_OR_GROUP)
        if not comma and not kinds & _WITH_POINT and kinds & unsure:
            raise column.doubt(kinds & unsure, "has numbers such as {}", either)
    if misfits := kinds & (_WITH_POINT if comma else _WITH_COMMA):
        problem = f"has {{}}, though its decimal mark is a {'comma' if comma else 'point'}"
        raise column.doubt(misfits, problem, f"Use one notation. {either}")
    return comma


def _dates(column: Evidence) -> Reading:
    days = column.profile.days
    fix = f"Give their spelling, as in {spell('date_format', '%d/%m/%Y')}, or mend them."
    if not column.profile.kinds:
        return _dates_in(iso_formats(column.expected), column)
    if Kind.DATE not in column.profile.kinds:
        raise column.doubt(column.profile.kinds, "should hold dates, but has {}", fix)
    _refuse_strays(column, {Kind.DATE}, "dates")
    if len(days) > 1:
        choices = sorted(min(formats, key=len) for formats in days.values())
        fix = f"Pass {' or '.join(spell('date_format', choice) for choice in choices)}."
        raise column.doubt({Kind.DATE}, "has dates such as {}: day or month may be first", fix)
    formats = sorted(spelling for formats in days.values() for spelling in formats)
    if len(set(map(is_zoned, formats))) != 1:
        problem = "has dates such as {}, but no one known spelling makes all of them valid"
        raise column.doubt({Kind.DATE}, problem, fix)
    return _dates_in(formats, column)


def _dates_in(formats: list[str], column: Evidence) -> Reading:
    expected, digits = column.expected, column.profile.second_digits
    is_iso = formats == ["%Y-%m-%d"] and not isinstance(expected, pl.Datetime)
    convert = partial(read_dates, formats=formats, expected=expected, second_digits=digits)
    return Reading(convert, pl.Date() if is_iso else None)


def _booleans(column: Evidence) -> Reading:
    bits = column.profile.values[Kind.WHOLE] <= {"0", "1"}
    _refuse_strays(column, {Kind.BOOLEAN, Kind.WHOLE} if bits else {Kind.BOOLEAN}, "true or false")
    truth = {"true": True, "1": True, "false": False, "0": False}
    return Reading(
        lambda cells: cells.str.to_lowercase().replace_strict(truth, default=None),
        None if Kind.WHOLE in column.profile.kinds else pl.Boolean(),
    )


def _read_times(cells: pl.Expr) -> pl.Expr:
    return pl.coalesce(cells.str.to_time(clock, strict=False) for clock in ("%T%.f", "%R"))


def _refuse_case_twins(column: Evidence) -> None:
    labels = column.profile.seen(column.profile.kinds)
    if len(labels) > MOST_VALUES:
        return  # Names, free text and identifiers.
    spellings = defaultdict(list)
    for label in labels:
        # Among many short codes, such as letters or chemical symbols, case carries meaning.
        if len(label) > 2 or len(labels) <= _MOST_LEVELS:
            spellings[label.casefold()].append(label)
    for twins in spellings.values():
        if len(twins) > 1:
            problem = "has labels that differ only in case: {}"
            raise AmbiguityError(twins, problem, "Spell them alike if they mean the same.")
