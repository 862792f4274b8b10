"""What a cell's text looks like."""

import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum, auto

import polars as pl


class Kind(StrEnum):
    """The kinds of text that decide a column's type."""

    EMPTY = auto()  # nothing, or one of the user's null values
    MISSING = auto()  # ?, NA: missing among numbers, and a label among labels
    WHOLE = auto()  # 12
    BIG = auto()  # a whole number that a float may round
    LONG = auto()  # a whole number past Int64
    BIG_POINT = auto()  # a big whole number with .0 after it
    PADDED = auto()  # 007
    FLOAT = auto()  # 1e9, inf: no decimal mark
    POINT = auto()  # 1.5, 1,234.5
    COMMA = auto()  # 1,5, 1.234,5
    POINT_OR_GROUP = auto()  # 1.234
    COMMA_OR_GROUP = auto()  # 1,234
    POINT_GROUPS = auto()  # 1.234.567
    COMMA_GROUPS = auto()  # 1,234,567
    BOOLEAN = auto()
    DATE = auto()
    TIME = auto()
    RANGE = auto()  # 5+, 5more, 10-19
    MEASURE = auto()  # 12 kg, <0.5, about 3, (4.50)
    CODE = auto()  # N14228
    WORD = auto()


ABSENT = frozenset({Kind.EMPTY, Kind.MISSING})
INTEGERS = frozenset({Kind.WHOLE, Kind.BIG, Kind.LONG, Kind.PADDED})
MISSING = frozenset(
    {"?", "??", "-", "--", "---", "–", "—", ".", "..", "...", "na", "n/a", "n.a.", "<na>", "nan"}
    | {"-nan", "nat", "null", "(null)", r"\n", "none", "nil", "missing", "unknown", "(blank)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
SYMBOL = r"[\p{Sc}%]"
GAP = "[ \u00a0\u202f'\u2019]"

_LEAD = "[1-9][0-9]{0,2}"
_EXPONENT = "([eE][-+]?[0-9]+)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_AMOUNT = r"-?\d[\d.,]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|[0-3]\d\.[01]\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?, \d{{4}}"
)
# The first pattern that fits names the kind. These are the numbers that no cast reads.
_GROUPED = {
    Kind.WHOLE: f"{_LEAD}({GAP}[0-9]{{3}}){{1,4}}",
    Kind.BIG: f"{_LEAD}({GAP}[0-9]{{3}}){{5}}",
    Kind.COMMA_OR_GROUP: f"{_LEAD},[0-9]{{3}}",
    Kind.POINT_GROUPS: rf"{_LEAD}(\.[0-9]{{3}}){{2,5}}",
    Kind.COMMA_GROUPS: f"{_LEAD}(,[0-9]{{3}}){{2,5}}",
    Kind.POINT: rf"{_LEAD}((,|{GAP})[0-9]{{3}})+\.[0-9]+{_EXPONENT}",
    Kind.COMMA: rf"([0-9]*|{_LEAD}((\.|{GAP})[0-9]{{3}})+),[0-9]+{_EXPONENT}",
}
_NOT_NUMBERS = {
    Kind.EMPTY: "",
    Kind.MISSING: f"(?i){'|'.join(map(re.escape, sorted(MISSING)))}",
    Kind.BOOLEAN: "(?i)true|false",
    Kind.FLOAT: "-?(inf|Inf|INF|Infinity)",
    Kind.WORD: r"\D+",
    Kind.DATE: rf"({_DAYS})([T ]\d\d?:\d\d[\d:.+ APMUTCZ-]*)?",
    Kind.TIME: r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?",
}
_NEAR_NUMBERS = {
    Kind.RANGE: r"\d+ ?(\+|(or )?more|plus|- ?\d+)",
    Kind.MEASURE: (
        rf"([<>≤≥~]=? ?|[a-z]+\.? )?{_AMOUNT}( [^\d\s]{{1,7}}|[a-z°µ*-][^\d\s]{{0,2}})?"
        rf"|\({SYMBOL}?{_AMOUNT}\)|(USD|EUR|GBP|CHF) {_AMOUNT}"
    ),
}
NUMBERS = frozenset({*INTEGERS, *_GROUPED, Kind.FLOAT, Kind.BIG_POINT, Kind.POINT_OR_GROUP})
# The usual forms of the kinds that have many different values. All of them are plain.
USUAL_FORMS = {
    Kind.WHOLE: "^-?(0|[1-9][0-9]{0,14})$",
    Kind.BIG: "^-?[1-9][0-9]{15,17}$",
    Kind.POINT: rf"^-?[0-9]{{1,15}}\.[0-9]*{_EXPONENT}$",
    Kind.CODE: "^[A-Za-z_]+[0-9][A-Za-z0-9_-]*$",
}


def tidy(text: str) -> str:
    """Text without the spaces around it, and with one spelling for each accent and space."""
    return unicodedata.normalize("NFC", text.strip().replace("\u00a0", " "))


def tidy_cells(cells: pl.Expr) -> pl.Expr:
    """`tidy`, for a column."""
    return cells.str.strip_chars().str.replace_all("\u00a0", " ", literal=True).str.normalize("NFC")


def as_cells(text: pl.Expr) -> pl.Expr:
    """Text as it would come back from a text file: tidy, and null if empty."""
    return tidy_cells(text).replace("", None)


def classify(cells: pl.DataFrame, null_values: Sequence[str]) -> pl.DataFrame:
    """Tidy the column `text`, and add its `kind`, its `symbol` and whether it was `plain`.

    A plain cell is one that Polars' parser reads rightly as it stands.
    """
    text, digits, kind = pl.col("text"), pl.col("digits"), pl.col("kind")
    tidied = pl.when(text.is_in(null_values)).then(text).otherwise(tidy_cells(text))
    cells = cells.with_columns(tidied, plain=tidied == text)
    others = {Kind.EMPTY: text.is_in(null_values)}, _fitting(text, _NOT_NUMBERS)
    cells = cells.with_columns(kind=_first_true(*others))

    # A number without its sign and its currency or percent symbol.
    bare = text.str.replace(r"^(\p{Sc}\s?-|[-+−]?(\p{Sc}\s?)?)", "").str.replace(
        rf"\s?{SYMBOL}$", ""
    )
    cells = cells.with_columns(digits=pl.when(kind.is_null()).then(bare))
    is_whole, number = digits.str.contains("^[0-9]+$"), digits.cast(pl.Float64, strict=False)
    is_number = number.is_not_null() & ~digits.str.contains("^[-+]")
    by_cast = {
        Kind.PADDED: is_whole & digits.str.contains("^0."),
        Kind.WHOLE: is_whole & (number < 1e15),
        Kind.BIG: is_whole & ((number < 9e18) | text.cast(pl.Int64, strict=False).is_not_null()),
        Kind.LONG: is_whole,
        Kind.BIG_POINT: digits.str.contains(r"^[0-9]{16,}\.0*$"),
        Kind.POINT_OR_GROUP: digits.str.contains(rf"^{_LEAD}\.[0-9]{{3}}$"),
        Kind.POINT: is_number & digits.str.contains(".", literal=True),
        Kind.FLOAT: is_number,
    }
    found = _first_true(by_cast, _fitting(digits, _GROUPED), _fitting(text, _NEAR_NUMBERS))
    cells = cells.with_columns(kind=pl.when(kind.is_null()).then(found).otherwise(kind))
    unparsed = text.cast(pl.Float64, strict=False).is_null() | text.str.starts_with("+")
    is_dressed = kind.is_in(list(NUMBERS)).fill_null(False) & unparsed
    return cells.with_columns(
        kind=kind.fill_null(Kind.CODE.value),
        plain=pl.col("plain") & ~is_dressed,
        symbol=pl.when(is_dressed).then(text.str.extract(SYMBOL, 0)),
    )


def _fitting(text: pl.Expr, patterns: dict[Kind, str]) -> dict[Kind, pl.Expr]:
    return {kind: text.str.contains(f"^({pattern})$") for kind, pattern in patterns.items()}


def _first_true(*tables: dict[Kind, pl.Expr]) -> pl.Expr:
    """The first kind whose test a cell passes, or null."""
    found = pl.lit(None, pl.String)
    for kind, test in reversed([each for table in tables for each in table.items()]):
        found = pl.when(test).then(pl.lit(kind.value)).otherwise(found)
    return found
