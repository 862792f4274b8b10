"""A column's values or bins, numbered."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.dtypes import comparable, equal_in, is_missing, is_text, nan_as_null, require_match
from rsframe.encoding.packing import constant, narrowed, unsigned
from rsframe.engine.expressions import bin_number

# With fewer cuts a search is as quick as a look-up, and a wider table would leave the cache.
_FEWEST_TABLED_CUTS, _MOST_SLOTS = 8, 2**14
_WITHIN_INT64 = pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32


class Slot(NamedTuple):
    """A small number for each row that is cheap to compute, and the code that each stands for."""

    number: pl.Expr
    code_of: NDArray[np.intp] | None = None
    """None where the number is the code itself."""


@dataclass(frozen=True, eq=False)
class Attribute:
    """A condition or decision, with the code that each of its values gets.

    Code i stands for `values[i]`, and code `size` for null, NaN and any value not listed. The
    list may hold values that never occur. With `cuts`, it holds the labels of the bins. Where
    `values` is None the attribute is raw: its values are too many to list, and are their own codes.

    Examples
    --------
    >>> age = Attribute.binned("age", pl.Series([30, 60]))
    >>> code = age.code(pl.col("age"), pl.Int64())
    >>> pl.DataFrame({"age": [30, None]}).select(code=code, bin=age.decode(code)).rows()
    [(1, '[30, 60)'), (3, None)]
    """

    name: str
    values: pl.Series | None = None
    cuts: pl.Series | None = None
    from_text: bool = False
    """Whether it was fitted on a text file, whose reader tidied the text and chose the dtype."""

    @classmethod
    def binned(cls, name: str, cuts: pl.Series) -> Attribute:
        """Left-closed bins between ascending cuts."""
        labels = [interval(*ends) for ends in pairwise([None, *spelled(cuts), None])]
        return cls(name, pl.Series(labels, dtype=pl.Enum(labels)), cuts)

    @classmethod
    def listed(cls, name: str, values: pl.Series) -> Attribute:
        """The given distinct values, in order. Text comes back as an Enum, which is cheap."""
        if is_text(values.dtype) and values.dtype != pl.Enum:
            values = values.cast(pl.String).cast(pl.Enum(values.cast(pl.String)))
        return cls(name, values)

    @property
    def listing(self) -> pl.Series:
        """The values of an attribute that is not raw."""
        assert self.values is not None
        return self.values

    @cached_property
    def size(self) -> int:
        """The number of values, which is also the code of null."""
        return len(self.listing)

    @property
    def radix(self) -> int | None:
        """The number of codes, or None for a raw attribute."""
        return None if self.values is None else self.size + 1

    @cached_property
    def dtype(self) -> pl.DataType:
        """The dtype of the column that was fitted, with all text as String."""
        dtype = (self.listing if self.cuts is None else self.cuts).dtype
        return pl.String() if is_text(dtype) else dtype

    def code(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        """The codes of a column whose dtype is `found`."""
        if self.values is None:
            return nan_as_null(values, found)
        dtype = unsigned(self.size + 1)
        if self.size:
            require_match(self.name, found, self.dtype)
        if not self.size or found == pl.Null:
            return values.is_null().cast(dtype) * 0 + self.size
        # min_horizontal skips nulls, so it guards against those and strays in one step.
        unknown = constant(self.size, self.size + 1)
        return narrowed(pl.min_horizontal(self._position(values, found), unknown), dtype)

    def code_with_null(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        """As `code`, but a value that is not listed gets `size + 1`, apart from null."""
        code = self.code(values, found)
        if found == pl.Null:
            return code
        return code + ((code == self.size) & ~is_missing(values, found)).cast(pl.UInt8)

    def slot(self, values: pl.Expr, found: pl.DataType) -> Slot:
        """As `code`, for a caller that looks the codes up in tables anyway.

        Whole numbers between close cuts are their own slots, which saves the search for a bin.
        """
        if self._slots is None or found not in _WITHIN_INT64:
            return Slot(self.code(values, found))
        low, high, code_of = self._slots
        # These are far quicker than `clip`. Null comes out as `high`, and then moves one further.
        number = values if found == pl.Int64 else values.cast(pl.Int64)
        number = pl.max_horizontal(pl.min_horizontal(number, high), low)
        number = narrowed(number - low if low else number, pl.UInt16())
        return Slot(number + values.is_null(), code_of)

    def decode(self, code: pl.Expr) -> pl.Expr:
        """The values or bin labels that codes stand for, under the attribute's name."""
        if self.values is not None:
            code = pl.lit(self.values.extend_constant(None, 1)).gather(code)
        return code.alias(self.name)

    def interval(self, first: int, last: int) -> str:
        """The bins from `first` to `last` as one interval, such as `[30, 60)`."""
        return interval(self._ends[first], self._ends[last + 1])

    def inequality(self, first: int, last: int) -> str:
        """The bins from `first` to `last` as a condition, such as `30 <= age < 60`."""
        name, low, high = self.name, self._ends[first], self._ends[last + 1]
        if low is None:
            return f"{name} is not null" if high is None else f"{name} < {high}"
        return f"{name} >= {low}" if high is None else f"{low} <= {name} < {high}"

    @cached_property
    def _ends(self) -> list[str | None]:
        assert self.cuts is not None
        return [None, *spelled(self.cuts), None]

    @cached_property
    def _slots(self) -> tuple[int, int, NDArray[np.intp]] | None:
        """Two numbers in the outer bins, and the codes of those from one to the other, and null."""
        if self.cuts is None or len(self.cuts) < _FEWEST_TABLED_CUTS or not self.dtype.is_integer():
            return None
        low, high = self.cuts[0] - 1, self.cuts[-1]
        if high - low >= _MOST_SLOTS or max(-low, high) >= 2**62:
            return None
        low = 0 if low > 0 and high < 2**8 else low
        codes = np.searchsorted(self.cuts.to_list(), np.arange(low, high + 1), side="right")
        return low, high, np.append(codes, self.size)

    def _position(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        """A value's place in the list. Null, or a place past the end, if it has none."""
        if self.cuts is not None:
            if found.is_float() and self.dtype.is_float():
                # NaN falls in the top bin. Moving it on by one is cheaper than making it null.
                return bin_number(*comparable(values, found, self.cuts)) + values.is_nan()
            return bin_number(*comparable(nan_as_null(values, found), found, self.cuts))
        if is_text(found):
            return values.cast(self._enum, strict=False).to_physical()
        values = equal_in(values, found, self.dtype)
        if self._start is not None:
            # Values below the start wrap round to places far past the end.
            offset = values if self.dtype == pl.Int64 else values.cast(pl.Int64, strict=False)
            return (offset - self._start if self._start else offset).reinterpret(signed=False)
        places = pl.int_range(self.size, dtype=pl.UInt32, eager=True)
        return values.replace_strict(self.listing, places, default=None)

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.listing.cast(pl.String))

    @cached_property
    def _start(self) -> int | None:
        """The first value, if the values are a run of whole numbers that subtraction can code."""
        if not (self.dtype.is_integer() or self.dtype == pl.Boolean):
            return None
        first, last = int(self.listing[0]), int(self.listing[-1])
        is_run = last - first + 1 == self.size and first >= -(2**63) and last < 2**63
        return first if is_run else None


def spelled(values: pl.Series) -> list[str]:
    """Values as text that loses nothing, so that two different cuts never read alike."""
    if values.dtype == pl.Duration:
        return values.dt.to_string("polars").to_list()
    if values.dtype.is_temporal():
        patterns = {pl.Date: "%F", pl.Time: "%T%.f", pl.Datetime: "%F %T%.f"}
        zone = "%:z" if getattr(values.dtype, "time_zone", None) else ""
        return values.dt.to_string(patterns[values.dtype.base_type()] + zone).to_list()  # type: ignore[index]
    texts = values.cast(pl.String)
    return (texts.str.strip_suffix(".0") if values.dtype.is_float() else texts).to_list()


def interval(low: str | None, high: str | None) -> str:
    """The label of a left-closed bin, where None is an open end."""
    return f"{'(-inf' if low is None else '[' + low}, {'inf' if high is None else high})"
