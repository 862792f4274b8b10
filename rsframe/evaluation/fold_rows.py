"""Each fold's training rows, in the form that the one fit takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from rsframe.bayes.fitting import MAX_CELLS
from rsframe.bayes.rows import CALIBRATION_ROWS, choose_for_model, coded_rows
from rsframe.counting.cells import Array, CellCounts, CodedRows
from rsframe.counting.counts import Counts
from rsframe.counting.folds.assignment import Folds, SplitSample
from rsframe.counting.folds.encoded import EncodedRows
from rsframe.counting.folds.recoding import Recoded, finest
from rsframe.counting.folds.regions import training_regions
from rsframe.counting.sample import draw_positions
from rsframe.counting.survey import Survey
from rsframe.encoding.cells import Axes
from rsframe.encoding.decision import Decision
from rsframe.errors import LimitError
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
            shared = (self.encoded.value_counts(self.fold, each) for each in self.attributes)
            # Where null is a value, a row for unknown values comes after it.
            pairs = zip(shared, tables, strict=True)
            counts = [np.pad(own, [(0, axis.length - len(own)), (0, 0)]) for own, (axis,) in pairs]
        return CellCounts(
            [table[..., self.present] for table in counts],
            self.regions()[self.fold][self.present] if with_regions else None,
            self._renumbered(self.encoded.picked(self.fold, self.attributes)),
        )

    def granules(self) -> Counts:
        """The counts of a decision table of these rows, for rules to be found in."""
        counts = self.encoded.granule_counts(self.fold, self.attributes, self.present)
        return replace(counts, decision=self.decision)

    def _renumbered(self, rows: CodedRows) -> CodedRows:
        return replace(rows, labels=np.searchsorted(self.present, rows.labels))


def rows_of_folds(prepared: Prepared, drawn: SplitSample) -> list[FoldRows]:
    """Let each fold choose its attributes and bins, and then encode the source for them all."""
    chosen: dict[int, Chosen] = {}
    survey = prepared.survey
    for fold in drawn.folds.tested:
        chosen[fold] = choose_for_model(replace(prepared, survey=survey), drawn.training(fold))
        # Values that took a pass over the source to list are not listed again.
        listed = {name: each for name, each in chosen[fold].attributes.items() if each.cuts is None}
        survey = replace(survey, attributes=survey.attributes | listed)
    encoded = _encoded(survey, drawn.folds, [*chosen.values()], prepared.seed)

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


def _encoded(survey: Survey, folds: Folds, chosen: Sequence[Chosen], seed: int) -> EncodedRows:
    found = ([a for fold in chosen for a in fold.among([name])] for name in survey.attributes)
    fine, n_classes = (
        {each[0].name: finest(each) for each in found if each},
        len(survey.class_sizes),
    )
    cells = sum(each.size + 1 for each in fine.values()) * n_classes * len(folds)
    if cells > MAX_CELLS:
        raise LimitError(
            f"The folds would hold {cells:,} counts (values × classes × folds), and the limit "
            f"is {MAX_CELLS:,}. Use fewer folds, or leave out the columns with the most values."
        )
    shares = replace(survey, piece_rows=[folds.height])
    (picks,) = draw_positions(shares, CALIBRATION_ROWS, len(fine) + n_classes, seed)
    return EncodedRows.of(survey, folds, fine, picks)
