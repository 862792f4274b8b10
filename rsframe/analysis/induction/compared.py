"""Numbers and dates that rules compare with, where a table only lists them."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from rsframe.encoding.attribute import Attribute


@dataclass(frozen=True, eq=False)
class Compared(Attribute):
    """An attribute with a code for each listed value, and one for each gap between and beyond.

    The i-th value has code 2i + 1. So a run of codes says `x >= 3` or `x <= 5`, and no number is
    unseen. The ascending values are both its `values` and its `cuts`.

    Examples
    --------
    >>> rooms = Compared.of(Attribute("rooms", pl.Series([2, 4])))
    >>> code = rooms.code(pl.col("rooms"), pl.Float64())
    >>> pl.DataFrame({"rooms": [1.0, 2, 3.5, 4, 9, None]}).select(code).to_series().to_list()
    [0, 1, 2, 3, 4, 5]
    """

    @classmethod
    def of(cls, listed: Attribute) -> Compared:
        """From an attribute that lists its values in ascending order."""
        return cls(listed.name, listed.values, listed.values, from_text=listed.from_text)

    @cached_property
    def size(self) -> int:
        return 2 * len(self.listing) + 1

    @cached_property
    def points(self) -> Attribute:
        """The listed values alone."""
        return Attribute(self.name, self.values, from_text=self.from_text)

    def _position(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        is_listed = self.points.code(values, found) < self.points.size
        return super()._position(values, found) * 2 - is_listed.cast(pl.UInt32)
