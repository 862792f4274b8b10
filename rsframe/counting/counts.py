"""The one table behind everything: how many rows of each class fall in each granule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from rsframe.counting.arrays import CountArrays
from rsframe.counting.survey import list_values
from rsframe.counting.universe import CLASS, COUNT, Universe, universe_of
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision, sort_keys
from rsframe.encoding.packing import Packing
from rsframe.errors import ColumnError, listing
from rsframe.measures.columns import free_name


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows of packed granule keys, a CLASS code and a COUNT, with what the codes mean."""

    frame: pl.LazyFrame
    attributes: tuple[Attribute, ...]
    decision: Decision

    @cached_property
    def packing(self) -> Packing:
        return packing_of(self.attributes)

    @property
    def names(self) -> list[str]:
        """The names of the conditions."""
        return [attribute.name for attribute in self.attributes]

    @property
    def keys(self) -> list[str]:
        """The columns that tell granules apart. With no conditions there are none."""
        return self.packing.names

    def conditions(self) -> list[pl.Expr]:
        """The user's condition columns, from the keys."""
        digits = zip(self.attributes, self.packing.unpack(), strict=True)
        return [attribute.decode(digit) for attribute, digit in digits]

    def decisions(self) -> list[pl.Expr]:
        """The user's decision columns, from CLASS."""
        return self.decision.columns(pl.col(CLASS))

    def class_order(self) -> list[pl.Expr]:
        """What to sort by for classes in order."""
        if self.decision.attribute.values is None:
            return sort_keys(pl.col(CLASS), self.decision.dtype)
        return [pl.col(CLASS)]

    def in_order(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """A frame with these keys and CLASS, sorted by conditions and then by decision."""
        digits = [*map(pl.col, self.keys), *self.class_order()]
        radices = [*self.packing.spans, *[self.decision.attribute.radix] * len(self.class_order())]
        # One word sorts much faster than two.
        return frame.sort(Packing.of(radices).pack(digits), nulls_last=True)

    def free_name(self, name: str) -> str:
        """The name for a result column beside the conditions and the decision."""
        return free_name(name, [*self.names, *self.decision.names])

    def collected(self) -> Counts:
        """The same counts, run once and kept."""
        return replace(self, frame=self.frame.collect().lazy())

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where the named conditions stand."""
        known = {name: at for at, name in enumerate(self.names)}
        if absent := [name for name in names if name not in known]:
            raise ColumnError(
                f"The table has no attribute {listing(absent)}. It has {listing(known, most=30)}."
            )
        return [known[name] for name in names]

    def select(self, names: Sequence[str]) -> Counts:
        """The plan that counts the same rows on some of the conditions."""
        digits, positions = self.packing.unpack(), self.positions(names)
        attributes = tuple(self.attributes[at] for at in positions)
        keys = packing_of(attributes).pack([digits[at] for at in positions])
        frame = self.frame.group_by(*keys, CLASS).agg(pl.col(COUNT).sum())
        return replace(self, frame=frame, attributes=attributes)

    def rows(self) -> pl.LazyFrame:
        """The counts in the data's own terms: conditions, decision, and the count last."""
        count = pl.col(COUNT).alias(self.free_name(COUNT))
        return self.frame.select(*self.conditions(), *self.decisions(), count)

    def universe(self) -> Universe:
        """The counts as weighted rows, to count again in another way."""
        bins = [attribute for attribute in self.attributes if attribute.cuts is not None]
        return universe_of(
            self.rows(), self.decision.names, self.names, self.free_name(COUNT), bins
        )

    def listed(self) -> Counts:
        """The same counts with no raw attribute, so that every value has a small code."""
        raw = [attribute.name for attribute in self.attributes if attribute.values is None]
        if not raw:
            return self
        universe = self.universe()
        found = list_values(universe, raw, most=None)
        attributes = [found.get(attribute.name, attribute) for attribute in self.attributes]
        return replace(
            self,
            frame=encoded(universe, attributes, self.decision).frame,
            attributes=tuple(attributes),
        )

    def arrays(self) -> CountArrays:
        """The counts in memory, with the codes of `listed()`."""
        counts = self.listed()
        digits = [digit.alias(str(at)) for at, digit in enumerate(counts.packing.unpack())]
        columns = counts.frame.select(*digits, CLASS, COUNT).collect().get_columns()
        *codes, labels, weights = (values.to_numpy() for values in columns)
        return CountArrays(
            codes=codes,
            sizes=[attribute.size + 1 for attribute in counts.attributes],
            ordered=[0 if each.cuts is None else each.size for each in counts.attributes],
            labels=labels,
            weights=weights,
            n_classes=len(self.decision.classes),
        )


def packing_of(attributes: Sequence[Attribute]) -> Packing:
    """How the codes of these attributes pack into granule keys."""
    return Packing.of([attribute.radix for attribute in attributes])


def encoded(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """A universe's rows as keys and class codes, not yet grouped. COUNT is there if weights are."""
    keys = packing_of(attributes).pack([universe.code(attribute) for attribute in attributes])
    label = decision.attribute.code(*universe.decision).alias(CLASS)
    return Counts(universe.select(*keys, label), tuple(attributes), decision)


def count(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """The plan that counts a universe: one group-by on packed keys."""
    rows = encoded(universe, attributes, decision)
    return replace(rows, frame=rows.frame.group_by(*rows.keys, CLASS).agg(universe.total()))
