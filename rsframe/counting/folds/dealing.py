"""Random folds, dealt by class and position as the rows stream past."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.columns import numbered
from rsframe.counting.folds.assignment import FOLD, ROW, Folds, Integers, class_codes
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT
from rsframe.engine.streaming import batches_of
from rsframe.errors import OptionError
from rsframe.runtime.scratch import stored, stored_batches

_DECK_CARDS = 2_048
_BATCH_CELLS = 2**21
# Dealing copies together holds a digest of every row. More rows come out even by chance alone.
_MOST_DIGESTS = 2_000_000
_DIGEST = "digest"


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


def deal_folds(survey: Survey, n_folds: int, seed: int, repeat: int = 0) -> Folds:
    """Stratified folds, which depend on the seed and on each row's place in its class.

    Whole weights are dealt as the rows that they stand for. If any weight is a fraction, each row
    goes whole to one fold.
    """
    rows = survey.universe.select(class_codes(survey.universe, survey.decision))
    with survey.universe.reading():
        units, is_split = _units(survey, rows)
        return _dealt(rows, units, n_folds, np.random.default_rng([seed, repeat]), is_split)


def deal_copies_together(
    survey: Survey, names: Sequence[str], n_folds: int, seed: int, repeat: int = 0
) -> Folds:
    """Stratified folds in which all the rows that agree on the named conditions share one fold."""
    universe, random = survey.universe, np.random.default_rng([seed, repeat])
    values = pl.struct(numbered(universe.conditions[name][0] for name in names))
    digest = values.hash(int(random.integers(2**63))).alias(_DIGEST)
    with universe.reading():
        rows = stored(universe.select(class_codes(universe, survey.decision), digest))
        if survey.rows > _MOST_DIGESTS:
            rows = rows.with_columns((pl.col(_DIGEST) % n_folds).cast(pl.UInt16).alias(FOLD))
        else:
            firsts = rows.unique(_DIGEST, keep="first", maintain_order=True).collect()
            units = np.bincount(firsts[CLASS].to_numpy())
            dealt = _dealt(firsts.lazy(), units, n_folds, random).frame.select(_DIGEST, FOLD)
            rows = rows.join(dealt, on=_DIGEST, how="left", maintain_order="left")
        return Folds(pl.int_range(n_folds, eager=True), stored(rows.drop(_DIGEST)))


def _dealt(
    rows: pl.LazyFrame,
    units: Integers,
    n_folds: int,
    random: np.random.Generator,
    is_split: bool = False,
) -> Folds:
    if units.sum() < n_folds:
        raise OptionError(
            f"{n_folds:,} folds need as many rows, and there are {units.sum():,}. Use fewer folds."
        )
    batches = batches_of(rows, _BATCH_CELLS // (n_folds if is_split else 16))
    dealt = stored_batches(_deal(Deck.shuffled(units, n_folds, random), batches, is_split))
    return Folds(pl.int_range(n_folds, eager=True), dealt, is_split)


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
