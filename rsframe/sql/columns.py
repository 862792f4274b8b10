"""An attribute's column in a query: its codes, and whether it meets a rule's clause."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from rsframe.dtypes import comparable, is_text
from rsframe.encoding.attribute import Attribute
from rsframe.io.text import as_cells
from rsframe.prediction.formula import Clause
from rsframe.sql.dialects import Dialect
from rsframe.sql.expressions import by_interval, by_value, case, chained, one_of
from rsframe.sql.spelling import CONTROL, holds_nanoseconds, literals, string, type_name

# What Polars strips from text: the characters with Unicode's White_Space property.
_SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


def reading(dialect: Dialect, attribute: Attribute, column: str) -> str:
    """A column's values in the form in which a `Column` compares them."""
    dtype = attribute.dtype
    if attribute.size and is_text(dtype):
        text = dialect.exact_text.format(column)
        return _tidied(dialect, attribute, text) if attribute.from_text else text
    if dialect.name == "sqlite" and dtype in (pl.Date, pl.Datetime, pl.Time):
        return _iso_text(dtype, column)
    return column


@dataclass(frozen=True)
class Column:
    """Tests on `values`, which is the `reading` of an attribute's column or a name for it."""

    dialect: Dialect
    attribute: Attribute
    values: str

    def code(self, unseen: int) -> str:
        """The attribute's code, as `Attribute.code` gives it, with `unseen` for a new value."""
        attribute = self.attribute
        if attribute.cuts is None:
            found = self._by_width(lambda narrow: self._position(unseen, narrow))
        else:
            cuts, bins = attribute.cuts, range(attribute.size)
            found = self._by_width(
                lambda narrow: by_interval(self._subject, self._edges(cuts, narrow), bins)
            )
        return case([(self._is_missing, attribute.size)], found)

    def meets(self, clause: Clause) -> str:
        """A condition that is never null, so that NOT gives the other rows."""
        if clause.range is None and clause.values.is_empty():
            return self._is_missing if clause.null else "FALSE"
        holds = self._by_width(lambda narrow: self._holds(clause, narrow))
        if clause.null:
            return f"({self._is_missing} OR {holds})"
        return f"(NOT {self._is_missing} AND {holds})"

    @property
    def _is_missing(self) -> str:
        tests = [f"{self.values} IS NULL"]
        if self.attribute.dtype.is_numeric() and self.dialect.is_nan:
            tests.append(self.dialect.is_nan.format(self.values))
        return f"({' OR '.join(tests)})"

    @property
    def _subject(self) -> str:
        dtype = self.attribute.dtype
        if dtype.is_float():
            return f"CAST({self.values} AS {type_name(self.dialect, 'DOUBLE')})"
        if dtype == pl.Time and self.dialect.nanoseconds:
            return f"CAST({self.values} AS TIME{self.dialect.nanoseconds})"
        if dtype.is_numeric() and self.dialect.name == "sqlite":
            return f"CAST({self.values} AS NUMERIC)"
        return self.values

    def _by_width(self, write: Callable[[bool], str]) -> str:
        """Where Float64 was fitted and the table holds Float32, 0.7 must still meet 0.7."""
        wide = write(False)
        if self.attribute.dtype != pl.Float64 or not self.dialect.is_float32:
            return wide
        narrow, test = write(True), self.dialect.is_float32.format(self.values)
        return wide if narrow == wide else case([(test, narrow)], wide)

    def _position(self, unseen: int, narrow: bool) -> str:
        listed, dialect = self.attribute.listing, self.dialect
        if listed.dtype == pl.Float32:
            ends = pl.DataFrame({"low": _least_double(listed), "high": _least_double(listed, 1)})
            edges = self._literals(pl.Series(ends.to_numpy().ravel()))
            results = [each for code in range(len(listed)) for each in (unseen, code)]
            if listed[-1] == np.inf:
                return by_interval(self._subject, edges[:-1], results)
            return by_interval(self._subject, edges, [*results, unseen])
        spellings = self._spellings(listed, narrow)
        is_plain = is_text(listed.dtype) and not any(map(CONTROL.search, listed))
        if dialect.position and is_plain and spellings:
            texts = ", ".join(text for text, _ in spellings)
            return f"COALESCE({dialect.position.format(self.values, texts)}, {unseen})"
        return by_value(self._subject, spellings, unseen)

    def _holds(self, clause: Clause, narrow: bool) -> str:
        tests = self._equals(clause.values, narrow)
        if clause.range is not None:
            (low, high, closed), within = clause.range, []
            if low is not None:
                within.append(f"{self._subject} >= {self._edges(low, narrow)[0]}")
            if high is not None:
                below = f"{self._subject} < {self._edges(high, narrow)[0]}"
                within.append(chained("OR", [below, *(self._equals(high, narrow) * closed)]))
            tests.append(chained("AND", within, "TRUE"))
        return chained("OR", tests, "FALSE")

    def _equals(self, values: pl.Series, narrow: bool) -> list[str]:
        """Tests of which one holds if the column has any of these values."""
        if values.is_empty():
            return []
        if values.dtype == pl.Float32:
            greatest = -_least_double(-values)
            ends = map(self._literals, (_least_double(values), greatest))
            return [f"{self._subject} BETWEEN {a} AND {b}" for a, b in zip(*ends, strict=True)]
        spellings = [text for text, _ in self._spellings(values, narrow)]
        return [one_of(self._subject, spellings)] if spellings else []

    def _spellings(self, values: pl.Series, narrow: bool) -> list[tuple[str, int]]:
        """Each constant that the column can equal, with the position of the value it stands for."""
        places = list(range(len(values)))
        if narrow:
            narrowed = values.cast(pl.Float32)
            survives = narrowed.cast(pl.String).cast(pl.Float64) == values
            values, places = narrowed.filter(survives), survives.arg_true().to_list()
        elif is_text(values.dtype) and self.attribute.from_text and not self.dialect.normalize:
            apart = {unicodedata.normalize("NFD", text): at for at, text in enumerate(values)}
            both = apart | {text: at for at, text in enumerate(values)}
            values, places = pl.Series(list(both), dtype=pl.String), list(both.values())
        return list(zip(self._literals(values), places, strict=True))

    def _edges(self, cuts: pl.Series, narrow: bool) -> list[str]:
        """For each cut, the least value of the subject that is not below it."""
        if narrow:
            return self._literals(comparable(pl.lit(None), pl.Float32(), cuts)[1])
        if _counts_nanoseconds(cuts.dtype) and not holds_nanoseconds(self.dialect, cuts.dtype):
            microseconds_above = -(-cuts.to_physical() // 1000)
            return self._literals((microseconds_above * 1000).cast(cuts.dtype))
        return self._literals(_least_double(cuts) if cuts.dtype == pl.Float32 else cuts)

    def _literals(self, values: pl.Series) -> list[str]:
        return literals(self.dialect, values, self.attribute.name)


def _counts_nanoseconds(dtype: pl.DataType) -> bool:
    return dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns"


def _least_double(values: pl.Series, steps: int = 0) -> pl.Series:
    """The least Float64 that rounds to each Float32, or to the Float32 `steps` above it.

    Not every database has Float32, and this compares as if the column had been cast to it.
    """
    with np.errstate(over="ignore"):
        narrow = values.to_numpy()
        narrow = np.nextafter(narrow, np.float32(np.inf)) if steps else narrow
        ends = np.nextafter(narrow, np.float32(-np.inf)), narrow
        # Rounding treats an infinity as if it were 2 to the power of 128.
        middle = sum(end.astype(np.float64).clip(-(2.0**128), 2.0**128) for end in ends) / 2
        least = np.where(np.float32(middle) == narrow, middle, np.nextafter(middle, np.inf))
    return pl.Series(np.where(narrow == -np.inf, -np.inf, least))


def _tidied(dialect: Dialect, attribute: Attribute, text: str) -> str:
    """Text as the reader of text files gives it, unless it is a known value as it stands."""
    trimmed = dialect.trim.format(text, string(dialect, _SPACES))
    spaced = f"REPLACE({trimmed}, {string(dialect, chr(0xA0))}, ' ')"
    tidied = f"NULLIF({(dialect.normalize or '{}').format(spaced)}, '')"
    known = attribute.listing.cast(pl.String)
    untidy = known.filter(pl.select(as_cells(pl.lit(known))).to_series().ne_missing(known))
    if untidy.is_empty():
        return tidied
    return case([(one_of(text, literals(dialect, untidy, attribute.name)), text)], tidied)


def _iso_text(dtype: pl.DataType, column: str) -> str:
    """SQLite keeps moments as ISO 8601 text. This gives one spelling, in UTC, that sorts."""
    if dtype == pl.Date:
        return f"DATE({column})"
    function, width = ("TIME", 8) if dtype == pl.Time else ("DATETIME", 19)
    # The fraction is kept apart, because these functions round it to milliseconds.
    rest = f"SUBSTR({column}, {width + 1})"
    whole = f"{function}(SUBSTR({column}, 1, {width}) || LTRIM({rest}, '.0123456789'))"
    return f"({whole} || RTRIM(SUBSTR(PRINTF('%.9f', '0' || {rest}), 2), '.0'))"
