"""The source's rows, encoded once for all the folds, and the counts that the folds share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from rsframe.columns import Typed
from rsframe.counting.cells import Array, CellCounts, CodedRows, count_tables
from rsframe.counting.counts import Counts
from rsframe.counting.folds.assignment import FOLD, ROW, Folds
from rsframe.counting.folds.recoding import Recoded
from rsframe.counting.granules import count_now
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, Axis
from rsframe.encoding.decision import Decision
from rsframe.encoding.packing import unsigned
from rsframe.io.source import open_source
from rsframe.runtime.scratch import stored


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """The rows as the finest codes that any fold needs, with ROW, CLASS, FOLD and any COUNT."""

    rows: pl.LazyFrame
    fine: dict[str, Attribute]
    survey: Survey
    folds: Folds
    picks: Array
    """The positions of the rows that `picked` chooses among."""

    @classmethod
    def of(
        cls, survey: Survey, folds: Folds, fine: dict[str, Attribute], picks: Array
    ) -> EncodedRows:
        """Encode the source with the `finest` attribute of each condition."""
        universe = survey.universe
        codes = (universe.code(each).alias(f"code{at}") for at, each in enumerate(fine.values()))
        with universe.reading(), universe.runtime.step("Encoding the rows"):
            rows = stored(folds.beside(universe.select(*codes, pl.row_index(ROW))))
        return cls(rows, fine, survey, folds, picks)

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

    def granule_counts(self, fold: int, attributes: Sequence[Recoded], classes: Array) -> Counts:
        """The granules of a fold's training rows, which have the classes of these codes."""
        return count_now(self.training_universe(fold), attributes, _numbered(classes))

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
        tables = [(Axis(at, each.size + 1),) for at, each in enumerate(attributes)]
        return self._count(rows, len(self.folds) * self.n_classes, attributes, tables, self.picks)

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
        labels = _numbered(np.arange(n_labels))
        return count_tables(rows, labels, self.folds.height, attributes, tables, None, [positions])


def _numbered(codes: Array) -> Decision:
    """A decision whose classes are the codes that the encoded rows hold."""
    return Decision((CLASS,), pl.Int64(), Attribute(CLASS, pl.Series(codes, dtype=pl.Int64)))
