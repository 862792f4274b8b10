"""The source's rows, encoded once for all the folds, and the counts that the folds share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from rsframe.bayes.fitting import MAX_CELLS
from rsframe.bayes.learned import table_axes
from rsframe.bayes.rows import CALIBRATION_ROWS
from rsframe.columns import Typed
from rsframe.counting.cells import Array, CellCounts, CodedRows, count_tables
from rsframe.counting.folds import FOLD, ROW, Folds
from rsframe.counting.sample import draw_positions
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes
from rsframe.encoding.decision import Decision
from rsframe.encoding.packing import unsigned
from rsframe.errors import LimitError
from rsframe.evaluation.recoding import Recoded, finest
from rsframe.io.source import open_source
from rsframe.runtime.scratch import stored


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """The rows as the finest codes that any fold needs, with ROW, CLASS, FOLD and any COUNT."""

    rows: pl.LazyFrame
    fine: dict[str, Attribute]
    survey: Survey
    folds: Folds
    seed: int

    @classmethod
    def of(
        cls, survey: Survey, folds: Folds, chosen: Sequence[Mapping[str, Attribute]], seed: int
    ) -> EncodedRows:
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
        with universe.reading(), universe.runtime.step("Encoding the rows"):
            rows = stored(folds.beside(universe.select(*codes, pl.row_index(ROW))))
        return cls(rows, fine, survey, folds, seed)

    @property
    def n_classes(self) -> int:
        return len(self.survey.decision.classes)

    @cached_property
    def training_sizes(self) -> Array:
        """For each fold, the size of each class in its training rows."""
        return self.folds.training_sizes(self.n_classes)

    @cached_property
    def universe(self) -> Universe:
        """The rows with each condition's codes under its name, for `Recoded` attributes to read."""
        columns: dict[str, Typed] = {
            name: (pl.col(f"code{at}"), unsigned(attribute.size + 1))
            for at, (name, attribute) in enumerate(self.fine.items())
        }
        weight = pl.col(COUNT) if COUNT in self.rows.collect_schema() else None
        label = pl.col(CLASS).cast(pl.Int64), pl.Int64()
        universe = Universe(open_source(self.rows), {}, self.rows, columns, label, (CLASS,), weight)
        return replace(universe, runtime=self.survey.universe.runtime)

    def training_universe(self, fold: int) -> Universe:
        """The rows that a fold's model may learn from."""
        return replace(self.universe, frame=self.rows.filter(self.folds.trains(fold, pl.col(FOLD))))

    def value_counts(self, fold: int, attribute: Recoded) -> Array:
        """The class counts of an attribute's codes in a fold's training rows."""
        return attribute.merged(self._training_counts[attribute.name][fold])

    def table_counts(
        self, fold: int, attributes: Sequence[Recoded], tables: Sequence[Axes]
    ) -> list[Array]:
        """The class counts of any tables, from a pass over a fold's training rows."""
        rows, no_positions = self.training_universe(fold), np.empty(0, np.int64)
        return self._count(rows, self.n_classes, attributes, tables, no_positions).tables

    def picked(self, fold: int, attributes: Sequence[Recoded]) -> CodedRows:
        """Some of a fold's training rows, to calibrate on."""
        sample, places = self._by_fold.sample, {name: at for at, name in enumerate(self.fine)}
        folds, labels = np.divmod(sample.labels, self.n_classes)
        kept = self.folds.trains(fold, folds)
        codes = np.empty((len(attributes), kept.sum()), np.uint32)
        for at, attribute in enumerate(attributes):
            codes[at] = attribute.recoded(sample.codes[places[attribute.name], kept])
        return CodedRows(codes, labels[kept], sample.weights[kept])

    @cached_property
    def _by_fold(self) -> CellCounts:
        """One pass counts the codes for all the folds, with each fold and class as one label."""
        label, dtype = self.universe.decision
        rows = replace(
            self.universe, decision=(pl.col(FOLD).cast(dtype) * self.n_classes + label, dtype)
        )
        attributes = [Recoded.of(each, each) for each in self.fine.values()]
        (positions,) = draw_positions(
            replace(self.survey, piece_rows=[self.folds.height]),
            CALIBRATION_ROWS,
            len(attributes) + self.n_classes,
            self.seed,
        )
        tables = table_axes(attributes, "skip", None)
        return self._count(rows, len(self.folds) * self.n_classes, attributes, tables, positions)

    @cached_property
    def _training_counts(self) -> dict[str, Array]:
        shape = -1, len(self.folds), self.n_classes
        own = (table.reshape(shape).swapaxes(0, 1) for table in self._by_fold.tables)
        return dict(zip(self.fine, map(self.folds.training_totals, own), strict=True))

    def _count(
        self,
        rows: Universe,
        n_labels: int,
        attributes: Sequence[Recoded],
        tables: Sequence[Axes],
        positions: Array,
    ) -> CellCounts:
        labels = Decision(
            (CLASS,), pl.Int64(), Attribute(CLASS, pl.int_range(n_labels, eager=True))
        )
        return count_tables(rows, labels, self.folds.height, attributes, tables, None, [positions])
