"""Decide a column's type from its profile, or say what is ambiguous."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import polars as pl

from rsframe.errors import ReadError, listing
from rsframe.io.text.dates import is_zoned, read_dates
from rsframe.io.text.kinds import GAP, NUMBERS, SYMBOL, Kind
from rsframe.io.text.options import TextOptions, spell
from rsframe.io.text.profile import MOST_VALUES, Profile

_WITH_POINT = {Kind.POINT, Kind.COMMA_GROUPS}
_WITH_COMMA = {Kind.COMMA, Kind.POINT_GROUPS}
# Up to this many different whole numbers may be the levels of a scale, beside "more" or "other".
_MOST_LEVELS = 12


@dataclass(frozen=True)
class Reading:
    """How to type a column: `convert` takes tidy text, and `native` is for plain cells."""

    convert: Callable[[pl.Expr], pl.Expr]
    native: pl.DataType | None = None


TEXT = Reading(lambda cells: cells, pl.String())


@dataclass(frozen=True)
class Column:
    """A column over all files, and what is known about it from outside."""

    name: str
    profile: Profile
    expected: pl.DataType | None
    options: TextOptions
    # Whether any column has a decimal comma, and whether commas also separate fields.
    comma_nearby: bool
    comma_separated: bool

    def doubt(self, kinds: Collection[Kind], problem: str, fix: str) -> ReadError:
        """The error for values of these kinds, which stand for {} in `problem`."""
        path = next(path for kind, path in self.profile.files.items() if kind in kinds)
        found = problem.replace("{}", listing(self.profile.seen(kinds)[:3]), 1)
        if self.expected is None:
            fix += f" To keep the column as labels, pass {spell('text_columns', self.name)}."
        return ReadError(f"Column {self.name!r} of {path} {found}. {fix}")


def choose_reading(column: Column) -> Reading:
    """The one reading that fits all of a column's values."""
    profile, expected, kinds = column.profile, column.expected, column.profile.kinds
    if isinstance(expected, pl.String | pl.Categorical | pl.Enum):
        return TEXT
    if not kinds:
        if expected is None:
            return TEXT
        return Reading(lambda cells: cells.replace_strict({}, default=None, return_dtype=expected))
    wants_dates = isinstance(expected, pl.Date | pl.Datetime)
    date_format = column.options.get("date_format")
    if date_format and profile.fits_date_format and (wants_dates or expected is None):
        return Reading(partial(read_dates, formats=[date_format], expected=expected))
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
        return not others and bool(profile.kinds - {Kind.PADDED, Kind.LONG, Kind.WHOLE})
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


def _refuse_strays(column: Column, allowed: Collection[Kind], what: str) -> None:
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


def _numbers(column: Column) -> Reading:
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
    dtype: pl.DataType = pl.Int64()
    if percent or kinds & {*fractions, Kind.FLOAT, Kind.LONG}:
        dtype = pl.Float64()
    if expected is not None and expected.is_float():
        dtype = expected  # 0.1 as Float32 is not 0.1 as Float64, and may lie across a cut.
    elif isinstance(expected, pl.Decimal):
        dtype = pl.Decimal(38, expected.scale)
    elif expected is not None and kinds - {Kind.WHOLE} == {Kind.LONG}:
        dtype = pl.Int128()

    def convert(cells: pl.Expr) -> pl.Expr:
        bare = cells.str.replace_all(rf"{SYMBOL}|{GAP}|\s|{'[.]' if comma else ','}", "")
        bare = bare.str.replace_many([",", "−"], [".", "-"])
        return (bare + "e-2" if percent else bare).cast(dtype, strict=False)

    is_native = dtype in (pl.Int64, pl.Float64, pl.Float32)
    return Reading(
        convert, dtype if is_native and not (comma and Kind.POINT_OR_GROUP in kinds) else None
    )


def _has_decimal_comma(column: Column) -> bool:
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


def _dates(column: Column) -> Reading:
    days = column.profile.days
    fix = f"Give their spelling, as in {spell('date_format', '%d/%m/%Y')}, or mend them."
    if Kind.DATE not in column.profile.kinds:
        raise column.doubt(column.profile.kinds, "should hold dates, but has {}", fix)
    _refuse_strays(column, {Kind.DATE}, "dates")
    if len(days) > 1:
        choices = [min(formats, key=len) for formats in days.values()]
        fix = f"Pass {' or '.join(spell('date_format', choice) for choice in choices)}."
        raise column.doubt({Kind.DATE}, "has dates such as {}: day or month may be first", fix)
    formats = sorted(spelling for formats in days.values() for spelling in formats)
    if len(set(map(is_zoned, formats))) != 1:
        problem = "has dates such as {}, but no one known spelling makes all of them valid"
        raise column.doubt({Kind.DATE}, problem, fix)
    convert = partial(read_dates, formats=formats, expected=column.expected)
    is_iso = formats == ["%Y-%m-%d"] and not isinstance(column.expected, pl.Datetime)
    return Reading(convert, pl.Date() if is_iso else None)


def _booleans(column: Column) -> Reading:
    bits = column.profile.values[Kind.WHOLE] <= {"0", "1"}
    _refuse_strays(column, {Kind.BOOLEAN, Kind.WHOLE} if bits else {Kind.BOOLEAN}, "true or false")
    truth = {"true": True, "1": True, "false": False, "0": False}
    return Reading(
        lambda cells: cells.str.to_lowercase().replace_strict(truth, default=None),
        None if Kind.WHOLE in column.profile.kinds else pl.Boolean(),
    )


def _read_times(cells: pl.Expr) -> pl.Expr:
    return pl.coalesce(cells.str.to_time(clock, strict=False) for clock in ("%T%.f", "%R"))


def _refuse_case_twins(column: Column) -> None:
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
            kinds = [kind for kind, values in column.profile.values.items() if twins[0] in values]
            problem = f"has labels that differ only in case: {listing(twins)}"
            raise column.doubt(kinds, problem, "Spell them alike if they mean the same.")
