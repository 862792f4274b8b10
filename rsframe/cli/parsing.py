"""Words of the command line as Python values."""

from contextlib import suppress
from typing import Any

import polars as pl

from rsframe.engine.faults import cause
from rsframe.errors import ColumnError, OptionError, listing
from rsframe.io.source import Source


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set, so that the library's own defaults serve for the others."""
    return {name: value for name, value in options.items() if value is not None}


def column_or_sql(text: str, source: Source) -> str | pl.Expr:
    """The column of this name if there is one, or else the text as SQL, named as it was written."""
    with suppress(ColumnError):
        return source.find(text)
    with suppress(pl.exceptions.PolarsError):
        parsed = pl.sql_expr(text).meta.undo_aliases()
        # A misspelt name parses too, and is better told which columns there are.
        if parsed.meta.root_names() and not parsed.meta.is_column():
            return sql_expression(text, source).alias(text)
    return text


def sql_expression(text: str, source: Source) -> pl.Expr:
    """A SQL expression over the source's columns."""
    try:
        parsed = pl.sql_expr(text)
    except pl.exceptions.PolarsError as error:
        raise OptionError(f"Cannot read {text!r} as SQL: {cause(error)}.") from error
    for name in parsed.meta.root_names():
        if name not in source.columns:
            raise ColumnError(
                f"As SQL, {text!r} reads a column {name!r}, which is not in {source.label}. The "
                f"columns are {listing(source.columns, most=30)}. In SQL, text goes in single "
                "quotes, and a name with spaces or signs in double quotes."
            )
    return parsed


def column_pairs(items: list[str], source: Source, option: str, form: str) -> dict[str, str]:
    """Items of the form COLUMN=VALUE, where a column's name or the value may hold an = too."""
    found = {}
    for item in items:
        names = [name for name in source.columns if item.startswith(f"{name}=")]
        name = max(names, key=len) if names else next(iter(pairs([item], option, form)))
        found[name] = item[len(name) + 1 :]
    return found


def number(text: str, option: str) -> float:
    """A number from the command line."""
    try:
        return float(text)
    except ValueError:
        raise OptionError(f"{option} needs a number, not {text!r}.") from None


def pairs(items: list[str], option: str, form: str) -> dict[str, str]:
    """Items of the form NAME=VALUE. They are not quoted back, as they may be secrets."""
    if not all("=" in item for item in items):
        raise OptionError(f"{option} takes items of the form {form}.")
    return dict(item.split("=", 1) for item in items)


def threshold_pair(items: list[str] | None) -> tuple[float, float] | None:
    """`--thresholds 0.9 0.1` or `--thresholds 0.9,0.1`."""
    if items is None:
        return None
    numbers = [number(part, "--thresholds") for item in items for part in item.split(",")]
    if len(numbers) != 2:
        raise OptionError("--thresholds takes two numbers, alpha and beta, such as 0.9 0.1.")
    return numbers[0], numbers[1]


def prior_of(text: str) -> str | dict[str, float]:
    """A prior's name, or CLASS=MASS items joined by commas."""
    if "=" not in text:
        return text
    # From the right, because a class such as <=50K has an equals sign of its own.
    items = (item.rpartition("=") for item in text.split(","))
    return {name: number(mass, "--prior") for name, _, mass in items}
