"""What a cell's text looks like."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto

import polars as pl


class Kind(StrEnum):
    """The kinds of text that decide a column's type."""

    EMPTY = auto()
    NULL = auto()  # one of the user's null values
    MISSING = auto()  # ?, NA: missing among numbers, and a label among labels
    WHOLE = auto()  # 12
    FLOAT = auto()  # 1e9, inf: no decimal mark
    POINT = auto()  # 1.5, 1,234.5
    COMMA = auto()  # 1,5, 1.234,5
    POINT_OR_GROUP = auto()  # 1.234
    COMMA_OR_GROUP = auto()  # 1,234
    POINT_GROUPS = auto()  # 1.234.567
    COMMA_GROUPS = auto()  # 1,234,567
    PADDED = auto()  # 007
    LONG = auto()  # a whole number past Int64
    BOOLEAN = auto()
    DATE = auto()
    TIME = auto()
    RANGE = auto()  # 5+, 5more, 10-19
    MEASURE = auto()  # 12 kg, <0.5, about 3, (4.50)
    CODE = auto()  # N14228
    WORD = auto()


MISSING = frozenset(
    {"?", "??", "-", "--", "---", "–", "—", ".", "..", "...", "na", "n/a", "n.a.", "<na>", "nan"}
    | {"-nan", "nat", "null", "(null)", r"\n", "none", "nil", "missing", "unknown", "(blank)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
SYMBOL = r"[\p{Sc}%]"
GAP = "[ \u00a0\u202f'\u2019]"

_DIGITS = "(0|[1-9][0-9]*)"
_LEAD = "[1-9][0-9]{0,2}"
_EXPONENT = "([eE][-+]?[0-9]+)"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_AMOUNT = r"-?\d[\d.,]*"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d",
    r"[0-3]\d\.[01]\d\.\d\d",
    rf"\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?",
    rf"{_MONTH} \d\d?, \d{{4}}",
)

# In each table, the first pattern that fits names the kind.
_PLAIN_NUMBERS = {
    Kind.WHOLE: "-?(0|[1-9][0-9]{0,17})",
    Kind.POINT_OR_GROUP: rf"-?{_LEAD}\.[0-9]{{3}}",
    Kind.POINT: rf"-?([0-9]+\.[0-9]*|\.[0-9]+){_EXPONENT}?",
    Kind.FLOAT: f"-?([0-9]+{_EXPONENT}|inf|Inf|INF|Infinity)",
    Kind.LONG: f"-?{_DIGITS}",
    Kind.PADDED: "-?[0-9]+",
}
_DRESSED_NUMBERS = {
    Kind.WHOLE: f"0|[1-9][0-9]{{0,17}}|{_LEAD}({GAP}[0-9]{{3}}){{1,5}}",
    Kind.POINT_OR_GROUP: rf"{_LEAD}\.[0-9]{{3}}",
    Kind.COMMA_OR_GROUP: f"{_LEAD},[0-9]{{3}}",
    Kind.POINT_GROUPS: rf"{_LEAD}(\.[0-9]{{3}}){{2,5}}",
    Kind.COMMA_GROUPS: f"{_LEAD}(,[0-9]{{3}}){{2,5}}",
    Kind.POINT: rf"([0-9]*|{_LEAD}((,|{GAP})[0-9]{{3}})+)\.[0-9]+{_EXPONENT}?",
    Kind.COMMA: rf"([0-9]*|{_LEAD}((\.|{GAP})[0-9]{{3}})+),[0-9]+{_EXPONENT}?",
}
_OTHERS = {
    Kind.EMPTY: "",
    Kind.MISSING: f"(?i){'|'.join(map(re.escape, sorted(MISSING)))}",
    Kind.BOOLEAN: "(?i)true|false",
    Kind.WORD: r"\D+",
    Kind.DATE: rf"({'|'.join(_DAYS)})([T ]\d\d?:\d\d[\d:.+ APMUTCZ-]*)?",
    Kind.TIME: r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?",
}
_REST = {
    Kind.RANGE: r"\d+ ?(\+|(or )?more|plus|- ?\d+)",
    Kind.MEASURE: (
        rf"([<>≤≥~]=? ?|[a-z]+\.? )?{_AMOUNT}( [^\d\s]{{1,7}}|[a-z°µ*-][^\d\s]{{0,2}})?"
        rf"|\({SYMBOL}?{_AMOUNT}\)|(USD|EUR|GBP|CHF) {_AMOUNT}"
    ),
    Kind.CODE: "(?s).*",
}
# The usual forms of the kinds that have many different values. All of them are plain.
USUAL_FORMS = {
    Kind.WHOLE: f"^{_PLAIN_NUMBERS[Kind.WHOLE]}$",
    Kind.POINT: f"^{_PLAIN_NUMBERS[Kind.POINT]}$",
    Kind.CODE: "^[A-Za-z_]+[0-9][A-Za-z0-9_-]*$",
}
NUMBERS = frozenset(_PLAIN_NUMBERS | _DRESSED_NUMBERS)


def tidy_cells(cells: pl.Expr) -> pl.Expr:
    """Cells without the spaces around them, and with one spelling for each accent and space."""
    return cells.str.strip_chars().str.replace_all("\u00a0", " ", literal=True).str.normalize("NFC")


def classify(cells: pl.DataFrame, null_values: Sequence[str]) -> pl.DataFrame:
    """Tidy the column `text`, and add its `kind`, its `symbol` and whether it was `plain`.

    A plain cell is one that Polars reads rightly as it stands. Each pattern sees only
    the cells that the ones before it left, so plain numbers cost one or two.
    """
    text = pl.col("text")
    rest = cells.with_columns(plain=True, symbol=pl.lit(None, pl.String))
    parts: list[pl.DataFrame] = []

    def take(tests: Iterator[tuple[Kind, pl.Expr]], **columns: pl.Expr) -> None:
        nonlocal rest
        for kind, test in tests:
            if parts and rest.is_empty():
                return
            fits = rest.select(test).to_series()
            parts.append(rest.filter(fits).with_columns(kind=pl.lit(kind.value), **columns))
            rest = rest.filter(~fits)

    def plain_tests() -> Iterator[tuple[Kind, pl.Expr]]:
        yield Kind.NULL, text.is_in(null_values)
        for kind, test in _tests(_PLAIN_NUMBERS):
            if kind is Kind.LONG:
                yield Kind.WHOLE, test & text.cast(pl.Int64, strict=False).is_not_null()
            yield kind, test

    take(plain_tests())
    rest = rest.with_columns(tidy_cells(text), plain=text)
    rest = rest.with_columns(plain=pl.col("plain") == text)
    if not rest["plain"].all():
        take(plain_tests())
    take(_tests(_OTHERS))
    dressed = _tests(_DRESSED_NUMBERS, r"([-+−]?(\p{Sc}\s?)?|\p{Sc}\s?-)", rf"(\s?{SYMBOL})?")
    take(dressed, plain=pl.lit(False), symbol=text.str.extract(SYMBOL, 0))
    take(_tests(_REST))
    return pl.concat(parts)


def _tests(
    patterns: dict[Kind, str], before: str = "", after: str = ""
) -> Iterator[tuple[Kind, pl.Expr]]:
    for kind, pattern in patterns.items():
        yield kind, pl.col("text").str.contains(f"^{before}({pattern}){after}$")
