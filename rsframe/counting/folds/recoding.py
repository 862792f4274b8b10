"""Attributes that read one shared coding of a column, though each fold has its own cuts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from rsframe.counting.cells import Array
from rsframe.encoding.attribute import Attribute, Slot
from rsframe.encoding.cells import gathered
from rsframe.encoding.packing import unsigned


@dataclass(frozen=True, eq=False)
class Recoded(Attribute):
    """An attribute that reads the codes of a finer one, in place of the column's values."""

    code_of: pl.Series | None = None
    """This attribute's code for each finer code, or None if they are the same."""

    @classmethod
    def of(cls, attribute: Attribute, finer: Attribute) -> Recoded:
        own = {field.name: getattr(attribute, field.name) for field in fields(Attribute)}
        if attribute is finer:
            return cls(**own)
        # A finer bin lies within one of ours, so its lower edge shows which.
        values = (finer.listing if finer.cuts is None else finer.cuts).extend_constant(None, 1)
        codes = pl.select(attribute.code(pl.lit(values), values.dtype)).to_series()
        if finer.cuts is not None:
            codes = pl.zeros(1, codes.dtype, eager=True).append(codes).rechunk()
        return cls(**own, code_of=codes)

    def code(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        return values if self.code_of is None else gathered(self.code_of, values)

    def slot(self, values: pl.Expr, found: pl.DataType) -> Slot:
        return Slot(values, None if self.code_of is None else self.code_of.to_numpy())

    def code_with_null(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        # The finer attribute lists every value, so none can be taken for null.
        return self.code(values, found)

    def recoded(self, codes: Array) -> Array:
        """Our codes, from an array of finer ones."""
        return codes if self.code_of is None else self.code_of.to_numpy()[codes]

    def merged(self, counts: Array) -> Array:
        """Counts with a row for each finer code, summed to a row for each of ours."""
        if self.code_of is None:
            return counts
        merged = np.zeros((self.size + 1, *counts.shape[1:]), counts.dtype)
        np.add.at(merged, self.code_of.to_numpy(), counts)
        return merged


def finest(attributes: Sequence[Attribute]) -> Attribute:
    """The coding of a column that tells apart whatever any of its attributes does."""
    first = attributes[0]
    if all(each is first for each in attributes):
        return first
    if listed := [each for each in attributes if each.cuts is None]:
        return listed[0]
    cuts = pl.concat([each.cuts for each in attributes if each.cuts is not None])
    return Attribute.binned(first.name, cuts.unique().sort())


def coarsest(attributes: Sequence[Recoded]) -> Recoded:
    """The coding of a column that tells apart only what all of its attributes do."""
    merging = [each.code_of.to_numpy() for each in attributes if each.code_of is not None]
    if not merging:
        return attributes[0]
    codes = np.cumsum(np.diff(merging, prepend=0).all(axis=0))
    size = int(codes[-1])
    code_of = pl.Series(codes, dtype=unsigned(size + 1))
    return Recoded(attributes[0].name, pl.int_range(size, eager=True), code_of=code_of)
