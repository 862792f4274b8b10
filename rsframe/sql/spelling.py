"""Names and values as SQL text. Nothing of the user's reaches a query except through here."""

import math
import re
from fractions import Fraction
from functools import cache
from typing import Any

import polars as pl

from rsframe.dtypes import is_text
from rsframe.errors import ColumnError, OptionError, import_extra
from rsframe.sql.dialects import Dialect
from rsframe.sql.expressions import concatenated

CONTROL = re.compile(r"([\x00-\x1f\x7f-\x9f])")
_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^.]+'
_EXACT_INTEGERS = 2**53


def identifier(dialect: Dialect, name: str) -> str:
    """A name in quotes, or an error if the database would not keep it as it is."""
    size = len(name.encode()) if dialect.name == "postgres" else len(name)
    if size > dialect.longest_name:
        raise ColumnError(
            f"The name {name!r} is longer than the {dialect.longest_name} characters that "
            f"{dialect.name} keeps. Shorten it, or leave it out with outputs or keep."
        )
    is_variable = "${" in name and _has_variables(dialect)
    if "\0" in name or is_variable or not (name or dialect.name == "sqlite"):
        raise ColumnError(f"{name!r} cannot be a name in {dialect.name}. Rename it.")
    # SQLite reads a name in double quotes as a string if there is no such column.
    quoting = "mysql" if dialect.name == "sqlite" else dialect.name
    return _written(quoting, _sqlglot().exp.to_identifier(name, quoted=True))


def table_name(dialect: Dialect, table: str) -> str:
    """A table's name, with dots after its catalog and schema. A part may be in quotes."""
    if not isinstance(table, str) or not table:
        raise OptionError(f"table must be the name of a table or view, not {table!r}.")
    is_dotted = re.fullmatch(rf"(?>{_PART})(\.(?>{_PART})){{0,2}}", table)
    names = []
    for part in re.findall(_PART, table) if is_dotted else [table]:
        if len(part) > 2 and (quote := part[0]) == part[-1] and quote in '"`':
            part = part[1:-1].replace(quote * 2, quote)
        elif part.isidentifier() and not dialect.folds_case:
            # Quotes would make the case count, so it is first folded as in a typed query.
            bare = _sqlglot().exp.to_identifier(part, quoted=False)
            part = _generator(dialect.name).dialect.normalize_identifier(bare).name
        names.append(identifier(dialect, part))
    return ".".join(names)


def string(dialect: Dialect, text: str) -> str:
    """Text as a constant."""
    if dialect.character and CONTROL.search(text):
        parts = [
            dialect.character.format(ord(part)) if at % 2 else string(dialect, part)
            for at, part in enumerate(CONTROL.split(text))
            if part
        ]
        return f"({concatenated(dialect, parts)})"
    quoted = _written(dialect.name, _sqlglot().exp.Literal.string(text))
    if dialect.name == "postgres" and "\\" in text:
        # This form reads the same whatever standard_conforming_strings is set to.
        return "E" + quoted.replace("\\", "\\\\")
    return quoted.replace("${", r"$\{") if _has_variables(dialect) else quoted


def double(value: float) -> str:
    """A finite float. Without an exponent, most databases would read it as a decimal."""
    digits = repr(float(value))
    return digits if "e" in digits else digits.removesuffix(".0") + "e0"


@cache
def type_name(dialect: Dialect, standard: str) -> str:
    """The dialect's name for a type that DuckDB calls `standard`."""
    cast = _sqlglot().transpile(f"CAST(x AS {standard})", read="duckdb", write=dialect.name)[0]
    return str(cast.removeprefix("CAST(x AS ").removesuffix(")"))


def literals(dialect: Dialect, values: pl.Series, column: str) -> list[str]:
    """Each of a column's values as a constant, or an error if the database cannot hold it."""
    try:
        return _literals(dialect, values)
    except _UnspeakableError as error:
        raise ColumnError(
            f"Column {column!r} holds {error}, which a query for {dialect.name} cannot match "
            "exactly. Convert the column or leave it out, and fit again."
        ) from None


def holds_nanoseconds(dialect: Dialect, dtype: pl.DataType) -> bool:
    """Whether the database can keep all the digits of such moments. SQLite keeps them as text."""
    is_plain = dtype != pl.Duration and not getattr(dtype, "time_zone", None)
    return dialect.name == "sqlite" or (is_plain and bool(dialect.nanoseconds))


class _UnspeakableError(Exception):
    """Names the kind of value that a dialect has no constant for."""


def _literals(dialect: Dialect, values: pl.Series) -> list[str]:
    dtype, is_sqlite = values.dtype, dialect.name == "sqlite"
    if values.is_empty():
        return []
    if is_text(dtype):
        if dialect.name == "postgres" and any("\0" in value for value in values):
            raise _UnspeakableError("text with a NUL character")
        return [string(dialect, value) for value in values]
    if dtype == pl.Boolean:
        return ["TRUE" if value else "FALSE" for value in values]
    if dtype == pl.Binary:
        return [dialect.binary.format(value.hex()) for value in values]
    if dtype.is_float():
        return [_float(dialect, value) for value in values]
    if dtype.is_integer():
        if is_sqlite and values.cast(pl.Int64, strict=False).has_nulls():
            raise _UnspeakableError("integers of more than 64 bits")
        return [str(value) for value in values]
    if dtype.is_decimal():
        if not is_sqlite:
            form = "BIGNUMERIC '{:f}'" if dialect.name == "bigquery" else "{:f}"
            return [form.format(value) for value in values]
        if any(Fraction(repr(float(value))) != value for value in values):
            raise _UnspeakableError("decimals with more digits than a float")
        return [_float(dialect, float(value)) for value in values]
    if dtype == pl.Duration and dialect.duration:
        if dtype == pl.Duration("ns") and (values.to_physical() % 1000 != 0).any():
            raise _UnspeakableError("nanoseconds")
        return [dialect.duration.format(value) for value in values.dt.total_microseconds()]
    if dtype in (pl.Date, pl.Datetime) or (dtype == pl.Time and dialect.has_time):
        return _moments(dialect, values)
    raise _UnspeakableError(f"{dtype.base_type()} values")


def _float(dialect: Dialect, value: float) -> str:
    if math.isinf(value):
        if not dialect.infinity:
            raise _UnspeakableError("an infinity")
        return dialect.infinity.format("-" * (value < 0))
    if dialect.name != "sqlite":
        return double(value)
    # SQLite can misread the last bit of a decimal fraction, but its arithmetic is exact.
    top, bottom = Fraction(repr(value)).as_integer_ratio()
    if max(abs(top), bottom) <= _EXACT_INTEGERS:
        return f"{top}.0" if bottom == 1 else f"({top} / {bottom}.0)"
    power = max(math.frexp(value)[1] - 53, -1074)
    return f"({int(math.ldexp(value, -power))} * POWER(2, {power}))"


def _moments(dialect: Dialect, values: pl.Series) -> list[str]:
    """Dates, times and datetimes. Those with a time zone are written in UTC."""
    kind, zone, pattern = "TIMESTAMP", "", "%F %T%.9f"
    if values.dtype == pl.Date:
        kind, pattern = "DATE", "%F"
    elif values.dtype == pl.Time:
        kind, pattern = "TIME", "%T%.9f"
    elif getattr(values.dtype, "time_zone", None):
        kind, zone, values = "TIMESTAMPTZ", "+00:00", values.dt.convert_time_zone("UTC")
    if kind != "TIME" and not values.dt.year().is_between(1, 9999).fill_null(False).all():
        raise _UnspeakableError("years outside 1 to 9999")
    texts = values.dt.to_string(pattern)
    if kind != "DATE":
        texts = texts.str.strip_chars_end("0").str.strip_suffix(".")
    if dialect.name == "sqlite":
        return [f"'{text}'" for text in texts]
    name = type_name(dialect, kind)
    has_nanoseconds = texts.str.contains(r"\.\d{7}").any()
    if has_nanoseconds and not holds_nanoseconds(dialect, values.dtype):
        raise _UnspeakableError("nanoseconds")
    if has_nanoseconds or kind == "TIME":
        name += dialect.nanoseconds
    if dialect.name == "mysql":
        # A cast would round to whole seconds, where a typed constant keeps its digits.
        return [f"{kind.removesuffix('TZ')} '{text}{zone}'" for text in texts]
    return [f"CAST('{text}{zone}' AS {name})" for text in texts]


def _has_variables(dialect: Dialect) -> bool:
    """Whether `${name}` is replaced before the query is parsed, even within quotes."""
    return dialect.name in ("spark", "databricks")


def _written(dialect: str, node: Any) -> str:
    return str(_generator(dialect).sql(node))


@cache
def _generator(dialect: str) -> Any:
    return _sqlglot().Dialect.get_or_raise(dialect).generator()


@cache
def _sqlglot() -> Any:
    return import_extra("sqlglot", "sql")
