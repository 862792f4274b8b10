"""Conditions and rules in words."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from rsframe.display.text import number, printable
from rsframe.dtypes import is_text

# Text that could pass for a null, for nothing, or for more of the sentence is quoted.
_NEEDS_QUOTES = r'^$|^null$|^\s|\s$|"| and | then '
# A true-or-false column that is named by its own formula, as the command line names `delay > 15`.
_READS_AS_A_TEST = re.compile(
    r"\S\s*[<>=]\s*\S|\s(in\s*\(|i?like\s|between\s|is\s+(not\s+)?null)", re.I
)


def value_text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Any value as text. Null stays null."""
    if is_text(dtype):
        text = value.cast(pl.String)
        quoted = pl.format('"{}"', text.str.replace_all('"', '\\"', literal=True))
        return pl.when(text.str.contains(_NEEDS_QUOTES)).then(quoted).otherwise(text)
    if dtype == pl.Duration:
        return value.dt.to_string("polars")
    if dtype == pl.Binary:
        return value.bin.encode("hex")
    if dtype.is_nested():
        wrapped = pl.struct(v=value).struct.json_encode()
        return pl.when(value.is_not_null()).then(wrapped.str.slice(5).str.head(-1))
    return value.cast(pl.String)


def phrase(name: str, value: pl.Expr, dtype: pl.DataType, *, binned: bool = False) -> pl.Expr:
    """One condition: `age = old`, `age in [30, 60)` or `age is null`."""
    if dtype == pl.Boolean and _READS_AS_A_TEST.search(name):
        test = pl.when(value).then(pl.lit(name)).when(~value).then(pl.lit(f"not ({name})"))
        return test.fill_null(pl.lit(f"({name}) is null"))
    stated = pl.lit(f"{name} {'in' if binned else '='} ") + value_text(value, dtype)
    return stated.fill_null(pl.lit(f"{name} is null"))


def conjunction(phrases: Sequence[pl.Expr]) -> pl.Expr:
    """Phrases joined by "and". Null ones are left out, and none at all read "anything"."""
    joined = pl.concat_str(phrases or [pl.lit("")], separator=" and ", ignore_nulls=True)
    return joined.replace("", "anything")


def sentence(premise: str, conclusion: str, measures: Mapping[str, float | None]) -> str:
    """A rule with its measures.

    >>> sentence("disease = no", "test = -", {"support": 320, "certainty": 1.0})
    'if disease = no then test = -  (support 320, certainty 1)'
    """
    figures = ", ".join(f"{name} {number(x)}" for name, x in measures.items() if x is not None)
    return printable(f"if {premise} then {conclusion}  ({figures})")
