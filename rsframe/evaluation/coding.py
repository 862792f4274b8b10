"""One coding of the rows that every fold's attributes can read, though their cuts differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from rsframe.bayes.fitting import MAX_CELLS
from rsframe.bayes.learned import Array, table_axes
from rsframe.columns import Typed
from rsframe.counting.cells import count_cells
from rsframe.counting.folds import FOLD, ROW, Folds
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, gathered
from rsframe.encoding.decision import Decision
from rsframe.encoding.packing import unsigned
from rsframe.errors import LimitError
from rsframe.io.source import open_source
from rsframe.runtime.scratch import stored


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


def numbered(codes: pl.Series) -> Decision:
    """A decision whose classes are class codes."""
    return Decision((CLASS,), codes.dtype, Attribute(CLASS, codes))


@dataclass(frozen=True, eq=False)
class Coded:
    """The source's rows as the finest codes that any fold needs, with ROW, CLASS and FOLD."""

    rows: pl.LazyFrame
    fine: dict[str, Attribute]
    height: int
    n_folds: int
    n_classes: int

    @classmethod
    def of(cls, survey: Survey, folds: Folds, chosen: Sequence[Mapping[str, Attribute]]) -> Coded:
        """Encode the source for the attributes that each fold has chosen."""
        universe, n_classes = survey.universe, len(survey.decision.classes)
        found = ([fold[name] for fold in chosen if name in fold] for name in universe.conditions)
        fine = {each[0].name: finest(each) for each in found if each}
        cells = sum(each.size + 1 for each in fine.values()) * n_classes * len(folds)
        if cells > MAX_CELLS:
            raise LimitError(
                f"The folds would hold {cells:,} counts (values × classes × folds), and the limit "
                f"is {MAX_CELLS:,}. Use fewer folds, or leave out the columns with the most values."
            )
        codes = (universe.code(each).alias(f"code{at}") for at, each in enumerate(fine.values()))
        with universe.reading():
            rows = stored(folds.beside(universe.select(*codes, pl.row_index(ROW))))
        return cls(rows, fine, survey.rows, len(folds), n_classes)

    @cached_property
    def universe(self) -> Universe:
        """The rows with each condition's codes under its name, for `Recoded` attributes to read."""
        columns: dict[str, Typed] = {
            name: (pl.col(f"code{at}"), unsigned(attribute.size + 1))
            for at, (name, attribute) in enumerate(self.fine.items())
        }
        weight = pl.col(COUNT) if COUNT in self.rows.collect_schema() else None
        label = pl.col(CLASS).cast(pl.Int64), pl.Int64()
        return Universe(open_source(self.rows), {}, self.rows, columns, label, (CLASS,), weight)

    def training_counts(self) -> dict[str, Array]:
        """Each attribute's counts by finest code, fold left out, and class. One pass finds all."""
        label, dtype = self.universe.decision
        by_fold = pl.col(FOLD).cast(dtype) * self.n_classes + label, dtype
        attributes = [Recoded.of(each, each) for each in self.fine.values()]
        tables = self._count(
            replace(self.universe, decision=by_fold),
            self.n_folds * self.n_classes,
            attributes,
            table_axes(attributes, "skip", None),
        )
        own = (table.reshape(-1, self.n_folds, self.n_classes) for table in tables)
        others = (each.sum(axis=1, keepdims=True) - each for each in own)
        return dict(zip(self.fine, others, strict=True))

    def counts_without(
        self, fold: int, attributes: Sequence[Recoded], tables: Sequence[Axes]
    ) -> list[Array]:
        """The class counts of one fold's own tables, from a pass over its training rows."""
        others = replace(self.universe, frame=self.rows.filter(pl.col(FOLD) != fold))
        return self._count(others, self.n_classes, attributes, tables)

    def _count(
        self, rows: Universe, n_labels: int, attributes: Sequence[Recoded], tables: Sequence[Axes]
    ) -> list[Array]:
        decision = numbered(pl.int_range(n_labels, eager=True))
        survey = Survey(rows, decision, pl.Series(), [self.height], {})
        return count_cells(survey, attributes, tables, None, [np.empty(0, np.int64)]).tables
