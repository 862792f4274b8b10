"""Folds for cross-validation: where each row is held out, and what each fold may learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.sample import Sample, draw_positions
from rsframe.counting.survey import Survey, list_values
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.dtypes import is_missing, is_text
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.errors import DataError, LimitError, listing
from rsframe.runtime.scratch import stored

FOLD = "fold"
ROW = "row"
MAX_FOLDS = 1_000

type Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Folds:
    """Where each of a universe's rows is held out."""

    names: pl.Series
    """What the user calls each fold."""
    frame: pl.LazyFrame
    """CLASS, FOLD, and COUNT if there are weights, for each row in order."""
    is_split: bool = False
    """If so, FOLD and COUNT hold lists: a row's weight is shared among folds."""
    is_forward: bool = False
    """If so, a fold is predicted from the earlier ones only, and the first is never predicted."""

    def __len__(self) -> int:
        return len(self.names)

    @property
    def tested(self) -> range:
        """The folds that are predicted."""
        return range(self.is_forward, len(self))

    @cached_property
    def height(self) -> int:
        """How many rows `beside` gives."""
        return int(self._shares(self.frame).select(pl.len()).collect().item())

    def beside(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Columns of the universe's rows, with a row for each fold that has a share in one."""
        both = [rows.drop(COUNT, strict=False), self.frame]
        return self._shares(pl.concat(both, how="horizontal"))

    def trains(self, fold: int, others: Any) -> Any:
        """Which of `others`, an array or expression of folds, train the model that `fold` tests."""
        return others < fold if self.is_forward else others != fold

    def training_totals(self, own: NDArray[Any]) -> NDArray[Any]:
        """From counts with a row for each fold, those of each fold's training rows."""
        if self.is_forward:
            return np.concatenate([np.zeros_like(own[:1]), own[:-1].cumsum(axis=0)])
        return np.asarray(own.sum(axis=0) - own)

    def training_sizes(self, n_classes: int, rows: pl.LazyFrame | None = None) -> NDArray[Any]:
        """For each fold, the size of each class in its training rows, or in those among `rows`."""
        rows = self._shares(self.frame) if rows is None else rows
        size = pl.sum(COUNT) if COUNT in rows.collect_schema() else pl.len().cast(pl.Int64)
        cells = rows.group_by(FOLD, CLASS).agg(size).collect()
        folds, labels, counts = (values.to_numpy() for values in cells)
        sizes = np.zeros((len(self), n_classes), counts.dtype)
        sizes[folds, labels] = counts
        return self.training_totals(sizes)

    def share(self, survey: Survey, sample: Sample, names: Sequence[str], seed: int) -> SplitSample:
        """The named columns of a sample that was drawn with this seed, with its rows' folds."""
        sample = replace(sample, columns={name: sample.columns[name] for name in names})
        (positions,) = draw_positions(survey, len(sample), 0, seed)
        wanted = pl.Series(positions, dtype=pl.get_index_type()).implode()
        rows = self.frame.with_row_index(ROW).filter(pl.col(ROW).is_in(wanted))
        return SplitSample(
            self, sample, self._shares(rows.with_columns(pl.row_index(ROW))).collect()
        )

    def _shares(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.explode(FOLD, COUNT) if self.is_split else rows


@dataclass(frozen=True, eq=False)
class SplitSample:
    """One sample of all the rows, of which each fold may see its training part."""

    folds: Folds
    sample: Sample
    shares: pl.DataFrame
    """ROW in the sample, FOLD and any COUNT, for each fold that has a share in a row."""

    def training(self, fold: int) -> Sample:
        """The sample without what this fold's model must not see."""
        sample, shares = self.sample, self.shares.filter(self.folds.trains(fold, pl.col(FOLD)))
        if not sample.columns:
            return sample
        if shares.is_empty():
            raise DataError(
                f"Fold {self.folds.names[fold]!r} has so few rows to learn from that a sample "
                "has none of them. Use folds of more even sizes."
            )
        counts = shares[COUNT].to_numpy() if COUNT in shares else None
        weights = np.bincount(shares[ROW].to_numpy(), counts, len(sample)).astype(np.float64)
        kept = weights > 0
        columns = {name: values.filter(kept) for name, values in sample.columns.items()}
        return replace(sample, columns=columns, labels=sample.labels[kept], weights=weights[kept])


def given_folds(universe: Universe, decision: Decision, is_forward: bool = False) -> Folds:
    """A fold for each value of the universe's one condition, in sorted order."""
    ((name, typed),) = universe.conditions.items()
    labels = list_values(universe, [name], most=None)[name]
    with universe.reading():
        if universe.select(is_missing(*typed).alias(FOLD)).select(pl.any(FOLD)).collect().item():
            raise DataError(f"Some rows have no fold in {name!r}. Fill or filter those rows.")
        if labels.size < 2:
            raise DataError(f"Column {name!r} must name at least two folds.")
        if labels.size > MAX_FOLDS:
            raise LimitError(
                f"Column {name!r} names {labels.size:,} folds, and the limit is {MAX_FOLDS:,}. "
                f"Merge them, as in folds=pl.col({name!r}).hash() % 10."
            )
        if is_forward and is_text(typed[1]):
            labels = Attribute.listed(name, _in_time_order(name, labels.listing, typed[1]))
        frame = stored(
            universe.select(class_codes(universe, decision), universe.code(labels).alias(FOLD))
        )
    return Folds(labels.listing.cast(labels.dtype), frame, is_forward=is_forward)


def class_codes(universe: Universe, decision: Decision) -> pl.Expr:
    """The CLASS of each of the universe's rows."""
    return decision.attribute.code(*universe.decision).alias(CLASS)


def _in_time_order(name: str, labels: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Text labels of periods, the earliest first. In the alphabet's order April precedes March."""
    texts = labels.cast(pl.String)
    if isinstance(dtype, pl.Enum):
        return texts.gather(texts.cast(dtype).arg_sort())
    digits = texts.str.extract_all("[0-9]+")
    is_alike = texts.str.replace_all("[0-9]+", "0").n_unique() == 1
    begins_with_year = (digits.list.first().str.len_chars() == 4) | (digits.list.len() == 1)
    if not (is_alike and begins_with_year.all()):
        raise DataError(
            f"Column {name!r} holds text such as {listing(texts, most=3)}, which does not show "
            "which period comes first. For forward folds make it a date, a number, or an Enum "
            "in the order of time."
        )
    return texts.gather(digits.cast(pl.List(pl.Float64)).arg_sort())
