"""Each fold's training rows, in the form that the one fit takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from rsframe.bayes.rows import choose_for_model, coded_rows
from rsframe.counting.cells import Array, CellCounts, CodedRows
from rsframe.counting.folds import SplitSample
from rsframe.encoding.cells import Axes
from rsframe.encoding.decision import Decision
from rsframe.evaluation.encoded import EncodedRows
from rsframe.evaluation.recoding import Recoded
from rsframe.evaluation.regions import training_regions
from rsframe.preparation.route import Chosen, Prepared
from rsframe.runtime.runtime import Runtime


@dataclass(frozen=True, eq=False)
class FoldRows:
    """The `TrainingRows` of one fold, which answers from what all the folds share."""

    fold: int
    chosen: Chosen
    attributes: Sequence[Recoded]
    encoded: EncodedRows
    drawn: SplitSample
    regions: Callable[[], dict[int, pl.DataFrame]]
    """The approximations of every fold. They are found once, if a prior asks for them."""

    @cached_property
    def present(self) -> Array:
        """The codes of the classes that these rows have. Their model knows no others."""
        return np.flatnonzero(self.encoded.training_sizes[self.fold])

    @property
    def decision(self) -> Decision:
        whole = self.encoded.survey.decision
        classes = replace(whole.attribute, values=whole.classes[self.present])
        return replace(whole, attribute=classes)

    @property
    def class_sizes(self) -> pl.Series:
        return pl.Series(self.encoded.training_sizes[self.fold, self.present])

    @property
    def runtime(self) -> Runtime:
        return self.encoded.survey.universe.runtime

    def sample(self) -> CodedRows:
        attributes = self.chosen.among([each.name for each in self.attributes])
        sample = self.drawn.training(self.fold)
        return self._renumbered(coded_rows(self.encoded.survey.universe, attributes, sample))

    def count(self, tables: Sequence[Axes], with_regions: bool) -> CellCounts:
        if len(tables) > len(self.attributes):
            counts = self.encoded.table_counts(self.fold, self.attributes, tables)
        else:
            # Where null is a value, a row for unknown values comes after it.
            counts = [
                np.pad(self.encoded.value_counts(self.fold, each), [(0, spare), (0, 0)])
                for each, (axis,) in zip(self.attributes, tables, strict=True)
                for spare in [axis.length - each.size - 1]
            ]
        return CellCounts(
            [table[..., self.present] for table in counts],
            self.regions()[self.fold][self.present] if with_regions else None,
            self._renumbered(self.encoded.picked(self.fold, self.attributes)),
        )

    def _renumbered(self, rows: CodedRows) -> CodedRows:
        return replace(rows, labels=np.searchsorted(self.present, rows.labels))


def rows_of_folds(prepared: Prepared, drawn: SplitSample) -> list[FoldRows]:
    """Let each fold choose its attributes and bins, and then encode the source for them all."""
    chosen: dict[int, Chosen] = {}
    survey = prepared.survey
    for fold in range(len(drawn.folds)):
        chosen[fold] = choose_for_model(replace(prepared, survey=survey), drawn.training(fold))
        # Values that took a pass over the source to list are not listed again.
        listed = {name: each for name, each in chosen[fold].attributes.items() if each.cuts is None}
        survey = replace(survey, attributes=survey.attributes | listed)
    attributes = [each.attributes for each in chosen.values()]
    encoded = EncodedRows.of(survey, drawn.folds, attributes, prepared.seed)

    @cache
    def recoded(fold: int, names: tuple[str, ...]) -> list[Recoded]:
        return [Recoded.of(each, encoded.fine[each.name]) for each in chosen[fold].among(names)]

    @cache
    def regions() -> dict[int, pl.DataFrame]:
        names = tuple(prepared.by if prepared.prior_by is None else prepared.prior_by)
        return training_regions(encoded, {fold: recoded(fold, names) for fold in chosen})

    return [
        FoldRows(fold, chosen[fold], recoded(fold, tuple(prepared.by)), encoded, drawn, regions)
        for fold in chosen
    ]
