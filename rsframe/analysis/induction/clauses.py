"""Conditions in a column's own values, from which words, Polars filters and SQL are all made."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from rsframe.analysis.induction.compared import Compared
from rsframe.analysis.induction.conditions import Condition
from rsframe.columns import Typed, column
from rsframe.dtypes import comparable, equal_in, is_missing, is_text, nan_as_null, require_match
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.matching import matched
from rsframe.engine.expressions import with_dtypes


class Range(NamedTuple):
    """`low <= x < high`, or `low <= x <= high` if it is `closed`.

    Each end is a Series of one value, which keeps its dtype, or None where there is no bound.
    """

    low: pl.Series | None
    high: pl.Series | None
    closed: bool = False


@dataclass(frozen=True, eq=False)
class Clause:
    """A column's value lies in `range`, or is one of `values`, or is null if `null` says so.

    NaN counts as null, and lies in no range. A range of an Enum is given as its `values`.
    """

    attribute: Attribute
    range: Range | None
    values: pl.Series
    null: bool

    @classmethod
    def of(cls, attribute: Attribute, condition: Condition) -> Clause:
        """What a condition on this attribute's codes means."""
        _, low, high, also = condition
        null, cuts, none = attribute.size, attribute.cuts, attribute.listing.clear()
        if isinstance(attribute, Compared):
            if low == high:
                places = [code // 2 for code in condition.codes if code != null]
                return cls(attribute, None, attribute.listing.gather(places), condition.holds(null))
            first = attribute.listing.slice(low // 2, 1) if low else None
            last = attribute.listing.slice(high // 2, 1) if high < null - 1 else None
            return cls(attribute, Range(first, last, closed=True), none, null in also)
        if cuts is None or low == null:
            places = [code for code in condition.codes if code != null]
            return cls(attribute, None, attribute.listing.gather(places), condition.holds(null))
        first = cuts.slice(low - 1, 1) if low else None
        last = cuts.slice(high, 1) if high < null - 1 else None
        return cls(attribute, Range(first, last), none, null in also)

    def filter(self) -> pl.Expr:
        """Whether each row of a frame meets the clause. It is never null."""
        return with_dtypes([column(self.attribute.name)], lambda typed: self._test(typed[0]))

    def _test(self, given: Typed) -> pl.Expr:
        values, found = matched(self.attribute, given)
        if self.attribute.size:
            require_match(self.attribute.name, found, self.attribute.dtype)
        tests = [is_missing(values, found) & self.null]
        if found != pl.Null and len(self.values):
            tests.append(_is_among(values, found, self.values))
        if found != pl.Null and self.range is not None:
            tests.append(_is_within(nan_as_null(values, found), found, self.range))
        return pl.any_horizontal(tests).fill_null(False)


def _is_among(values: pl.Expr, found: pl.DataType, allowed: pl.Series) -> pl.Expr:
    if is_text(found):
        return values.cast(pl.String).is_in(allowed.cast(pl.String).implode())
    return equal_in(values, found, allowed.dtype).is_in(allowed.implode())


def _is_within(values: pl.Expr, found: pl.DataType, ends: Range) -> pl.Expr:
    within = values.is_not_null()
    if ends.low is not None:
        numbers, low = comparable(values, found, ends.low)
        within &= numbers >= pl.lit(low).first()
    if ends.high is not None:
        numbers, high = comparable(values, found, ends.high)
        below = numbers < pl.lit(high).first()
        within &= below | _is_among(values, found, ends.high) if ends.closed else below
    return within
