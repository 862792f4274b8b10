"""One coding of the rows that every fold's attributes can read, though their cuts differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision
from rsframe.encoding.packing import unsigned
from rsframe.io.source import open_source
from rsframe.measures.columns import Typed


@dataclass(frozen=True, eq=False)
class Recoded(Attribute):
    """An attribute that reads the codes of a finer one, in place of the column's values."""

    code_of: pl.Series | None = None
    """This attribute's code for each finer code, or None if they are the same."""

    @classmethod
    def of(cls, attribute: Attribute, finer: Attribute) -> Recoded:
        if attribute is finer:
            return cls(attribute.name, attribute.values, attribute.cuts)
        # A finer bin lies within one of ours, so its lower edge shows which.
        values = (finer.listing if finer.cuts is None else finer.cuts).extend_constant(None, 1)
        codes = pl.select(attribute.code(pl.lit(values), values.dtype)).to_series()
        if finer.cuts is not None:
            codes = pl.zeros(1, codes.dtype, eager=True).append(codes).rechunk()
        return cls(attribute.name, attribute.values, attribute.cuts, codes)

    def code(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        return values if self.code_of is None else gathered(self.code_of, values)

    def code_with_null(self, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        # The finer attribute lists every value, so none can be taken for null.
        return self.code(values, found)

    def merged(self, counts: np.ndarray) -> np.ndarray:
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
    cuts = pl.concat(each.cuts for each in attributes if each.cuts is not None)
    return Attribute.binned(first.name, cuts.unique().sort())


def coarsest(attributes: Sequence[Recoded]) -> Recoded:
    """The coding of a column that tells apart only what all of its attributes do."""
    merging = [each.code_of.to_numpy() for each in attributes if each.code_of is not None]
    if not merging:
        return attributes[0]
    codes = np.cumsum([0, *np.diff(merging).all(axis=0)])
    size = int(codes[-1])
    code_of = pl.Series(codes, dtype=unsigned(size + 1))
    return Recoded(attributes[0].name, pl.int_range(size, eager=True), code_of=code_of)


def code_columns(fine: Mapping[str, Attribute]) -> dict[str, Typed]:
    """Where coded rows keep each attribute."""
    return {
        name: (pl.col(f"code{at}"), unsigned(attribute.size + 1))
        for at, (name, attribute) in enumerate(fine.items())
    }


def numbered(codes: pl.Series) -> Decision:
    """A decision whose classes are class codes."""
    return Decision((CLASS,), codes.dtype, Attribute(CLASS, codes))


def survey_of(
    rows: pl.LazyFrame, columns: dict[str, Typed], label: pl.Expr, n_labels: int, height: int
) -> Survey:
    """Coded rows as `count_cells` takes them, with a `label` below `n_labels` as their class."""
    decision = numbered(pl.int_range(n_labels, eager=True))
    weight = pl.col(COUNT) if COUNT in rows.collect_schema() else None
    typed = label.cast(pl.Int64), pl.Int64()
    universe = Universe(open_source(rows), {}, rows, columns, typed, decision.names, weight)
    return Survey(universe, decision, pl.Series(), [height], {})
