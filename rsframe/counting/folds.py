"""Folds for cross-validation: dealt by class and position in a stream, or read from a column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.sample import Sample
from rsframe.counting.survey import Survey, list_values
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.dtypes import is_missing
from rsframe.encoding.decision import Decision
from rsframe.errors import DataError, LimitError, OptionError
from rsframe.runtime.scratch import stored, stored_batches

FOLD = "fold"
ROW = "row"
MAX_FOLDS = 1_000

_DECK_CARDS = 2_048
_BATCH_CELLS = 2**21

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Deck:
    """The fold of every unit of every class, in space that does not grow with their number.

    A class takes its folds from one shuffled deck, over and over, and then from a short deck of its
    own for the remainder. Every deck is even, so a class's folds differ by at most one unit.

    Examples
    --------
    >>> deck = Deck.shuffled(np.array([7]), 3, np.random.default_rng(0))
    >>> np.bincount(deck.fold_of(np.zeros(7, int), np.arange(7))).tolist()
    [3, 2, 2]
    >>> deck.units_before(np.array([0]), np.array([7])).tolist()
    [[3, 2, 2]]
    """

    n_folds: int
    cards: NDArray[np.uint16]
    """The common deck, and then each class's own."""
    starts: Integers
    """Where each class's own deck starts in `cards`."""
    common_units: Integers
    """How many of each class's units the common deck deals."""

    @classmethod
    def shuffled(cls, units: Integers, n_folds: int, random: np.random.Generator) -> Deck:
        lengths = np.array([n_folds * -(-_DECK_CARDS // n_folds), *units])
        lengths[1:] %= lengths[0]
        ends = np.cumsum(lengths)
        # Each deck goes on where the last stopped, so the folds' totals are even too.
        decks = np.split((np.arange(ends[-1]) % n_folds).astype(np.uint16), ends[:-1])
        cards = np.concatenate([random.permutation(deck) for deck in decks])
        return cls(n_folds, cards, ends[:-1], units - lengths[1:])

    def fold_of(self, labels: NDArray[Any], ranks: Integers) -> NDArray[np.uint16]:
        """The fold of the unit that stands at each rank in its class."""
        beyond = ranks - self.common_units[labels]
        places = np.where(beyond < 0, ranks % self.starts[0], self.starts[labels] + beyond)
        return np.asarray(self.cards[places])

    def units_before(self, labels: NDArray[Any], ranks: Integers) -> Integers:
        """For each rank, how many of the class's earlier units each fold got."""
        common, start = np.minimum(ranks, self.common_units[labels]), self.starts[labels]
        decks, rest = np.divmod(common, self.starts[0])
        dealt = self._dealt
        part = dealt[rest] + dealt[start + ranks - common] - dealt[start]
        return np.asarray(decks[:, None] * dealt[self.starts[0]] + part)

    @cached_property
    def _dealt(self) -> NDArray[np.int32]:
        """How many cards of each fold come before each place."""
        dealt = np.zeros((len(self.cards) + 1, self.n_folds), np.int32)
        dealt[np.arange(1, len(dealt)), self.cards] = 1
        return np.cumsum(dealt, axis=0, out=dealt)


@dataclass(frozen=True, eq=False)
class Folds:
    """Where each of a universe's rows is held out."""

    names: pl.Series
    """What the user calls each fold."""
    frame: pl.LazyFrame
    """CLASS, FOLD, and COUNT if there are weights, for each row in order."""
    is_split: bool = False
    """If so, FOLD and COUNT hold lists: a row's weight is shared among folds."""

    def __len__(self) -> int:
        return len(self.names)

    def beside(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Columns of the universe's rows, with a row for each fold that has a share in one."""
        both = [rows.drop(COUNT, strict=False), self.frame]
        return self._shares(pl.concat(both, how="horizontal"))

    def training_sizes(self, n_classes: int) -> NDArray[Any]:
        """For each fold, the size of each class in all the other folds."""
        return sizes_without(self._shares(self.frame), len(self), n_classes)

    def training_samples(self, sample: Sample, positions: Integers) -> Iterator[Sample]:
        """For each fold, the sample without that fold's rows. It was drawn at `positions`."""
        wanted = pl.Series(positions, dtype=pl.get_index_type()).implode()
        rows = self.frame.with_row_index(ROW).filter(pl.col(ROW).is_in(wanted))
        held = self._shares(rows.with_columns(pl.row_index(ROW))).collect()
        places, folds = held[ROW].to_numpy(), held[FOLD].to_numpy()
        shares = held[COUNT].to_numpy() if COUNT in held else np.ones(held.height)
        for fold, name in enumerate(self.names):
            weights = np.bincount(places, shares * (folds != fold), len(sample)).astype(np.float64)
            if not (kept := weights > 0).any():
                raise DataError(
                    f"Fold {name!r} holds nearly all the rows, so a sample of them has none to "
                    "learn from. Use folds of more even sizes."
                )
            columns = {key: values.filter(kept) for key, values in sample.columns.items()}
            yield Sample(columns, sample.labels[kept], weights[kept], sample.drawn_from)

    def _shares(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.explode(FOLD, COUNT) if self.is_split else rows


def deal_folds(survey: Survey, n_folds: int, seed: int, repeat: int = 0) -> Folds:
    """Stratified folds, which depend on the seed and on each row's place in its class.

    Whole weights are dealt as the rows that they stand for. If any weight is a fraction, each row
    goes whole to one fold.
    """
    universe = survey.universe
    rows = universe.select(survey.decision.attribute.code(*universe.decision).alias(CLASS))
    with universe.reading():
        units, is_split = _units(survey, rows)
        if units.sum() < n_folds:
            raise OptionError(
                f"{n_folds:,} folds need as many rows, and there are {units.sum():,}. "
                "Use fewer folds."
            )
        deck = Deck.shuffled(units, n_folds, np.random.default_rng([seed, repeat]))
        batches = rows.collect_batches(chunk_size=_BATCH_CELLS // (n_folds if is_split else 16))
        dealt = stored_batches(_deal(deck, batches, is_split))
    return Folds(pl.int_range(n_folds, eager=True), dealt, is_split)


def given_folds(universe: Universe, decision: Decision) -> Folds:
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
        label = decision.attribute.code(*universe.decision).alias(CLASS)
        frame = stored(universe.select(label, universe.code(labels).alias(FOLD)))
    return Folds(labels.listing.cast(labels.dtype), frame)


def sizes_without(rows: pl.LazyFrame, n_folds: int, n_classes: int) -> NDArray[Any]:
    """The class sizes of rows with FOLD, CLASS and perhaps COUNT, as each fold is left out."""
    size = pl.sum(COUNT) if COUNT in rows.collect_schema() else pl.len().cast(pl.Int64)
    cells = rows.group_by(FOLD, CLASS).agg(size).collect()
    folds, labels, counts = (values.to_numpy() for values in cells)
    sizes = np.zeros((n_folds, n_classes), counts.dtype)
    sizes[folds, labels] = counts
    return np.asarray(sizes.sum(axis=0) - sizes)


def _units(survey: Survey, rows: pl.LazyFrame) -> tuple[Integers, bool]:
    """How many units each class has to deal, and whether a row's weight counts them."""
    sizes, is_weighted = survey.class_sizes, survey.universe.weight is not None
    if sizes.dtype.is_float():
        is_whole = (pl.col(COUNT) % 1 == 0).all()
        classes = rows.group_by(CLASS).agg(pl.len(), is_whole).sort(CLASS).collect()
        if not (classes[COUNT].all() and sizes.sum() < 2**53):
            sizes, is_weighted = classes["len"], False
    return sizes.cast(pl.Int64).to_numpy(), is_weighted


def _deal(deck: Deck, batches: Iterable[pl.DataFrame], is_split: bool) -> Iterator[pl.DataFrame]:
    seen = np.zeros(len(deck.starts), np.int64)
    for batch in batches:
        labels = batch[CLASS].to_numpy()
        units = batch[COUNT].cast(pl.Int64).to_numpy() if is_split else np.ones(len(labels), int)
        totals, ranks = np.zeros_like(seen), np.empty_like(units)
        np.add.at(totals, labels, units)
        order = np.argsort(labels, kind="stable")
        ranks[order] = np.cumsum(units[order]) - units[order]
        ranks += (seen + totals - np.cumsum(totals))[labels]
        seen += totals
        if not is_split:
            yield batch.with_columns(pl.Series(FOLD, deck.fold_of(labels, ranks)))
            continue
        shares = deck.units_before(labels, ranks + units) - deck.units_before(labels, ranks)
        places, folds = np.nonzero(shares)
        parts = {ROW: places, FOLD: folds.astype(np.uint16), COUNT: shares[places, folds]}
        lists = pl.DataFrame(parts).set_sorted(ROW).group_by(ROW, maintain_order=True).all()
        yield lists.select(batch[CLASS], FOLD, COUNT)
