"""How a search for segments reads each attribute: as values, as ranges, or both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from rsframe.analysis.induction.catalogue import Menu
from rsframe.analysis.induction.compared import Compared
from rsframe.analysis.induction.segments.split import Seen
from rsframe.binning.cuts import sorted_rows
from rsframe.binning.methods import SortedRows, mdlp_splits, quantile_splits
from rsframe.binning.rounding import roundest_between
from rsframe.counting.counts import Counts
from rsframe.dtypes import is_ordered
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import gathered

# Numbers with more distinct values than this are binned.
_FEW_VALUES = 32
_BINS = 24
# To be a round number, a cut where the class changes may move past this share of the rows.
_LEEWAY = 0.003
# With more bins than this, a range has one open end.
_MOST_BINS = 64
# Text with too many values to list is an identifier, unless one has this share of the rows.
_COMMON = 0.005


@dataclass(frozen=True, eq=False)
class Reading:
    """An attribute as segments name it, and the conditions that they may put on it."""

    attribute: Attribute
    menu: Menu
    code: Callable[[pl.Expr], pl.Expr]
    """The codes of `attribute`, from the digit that the table has for it."""

    @property
    def has_ranges(self) -> bool:
        return bool((self.menu.low < self.menu.high).any())


def readings(counts: Counts, seen: Seen) -> list[Reading]:
    """A reading for each attribute. Any cuts are learned from the seen rows alone."""
    found, rows = [], np.flatnonzero(seen.searched)
    labels, weights = seen.members.take(rows).astype(np.intp), seen.searched.take(rows)
    entries = seen.entries[rows]
    for counted, digit in zip(counts.attributes, counts.packing.unpack(), strict=True):
        values = entries.select(value=counted.decode(digit)).to_series()
        if counted.cuts is not None or counted.name in counts.origin.ranked:
            attribute, menu = counted, _ranges(counted.size)
        elif is_ordered(values.dtype):
            distinct, ranked = sorted_rows(values, labels, weights)
            if len(distinct) > _FEW_VALUES:
                attribute = Attribute.binned(counted.name, _round_cuts(distinct, ranked))
                menu = _ranges(attribute.size)
            else:
                attribute, menu = _few_numbers(_listed(counts, counted, digit))
        elif counted.values is not None or _has_a_common_value(values):
            attribute = counted if counted.values is not None else _listed(counts, counted, digit)
            menu = Menu.of(attribute.size + 1, 0, sets=True)
        else:
            attribute, menu = Attribute(counted.name, values.clear()), Menu.of(0, 0)
        code = partial(_recoded, counted, attribute, values.dtype)
        found.append(Reading(replace(attribute, from_text=counted.from_text), menu, code))
    return found


def _recoded(old: Attribute, new: Attribute, dtype: pl.DataType, digit: pl.Expr) -> pl.Expr:
    if new is old:
        return digit
    if old.values is None:
        return new.code_with_null(digit, dtype)
    codes = pl.select(new.code_with_null(pl.lit(old.listing.extend_constant(None, 1)), dtype))
    return gathered(codes.to_series(), digit)


def _ranges(bins: int) -> Menu:
    """Every run of neighbouring bins, and null."""
    if bins > _MOST_BINS:
        return Menu.of(bins + 1, bins)
    low, high = np.triu_indices(bins)
    return Menu(np.append(low, bins), np.append(high, bins))


def _few_numbers(listed: Attribute) -> tuple[Attribute, Menu]:
    """Such numbers may be amounts or codes, so they get ranges as well as sets."""
    if listed.size <= 2:
        return listed, Menu.of(listed.size + 1, 0)
    compared, runs = Compared.of(listed), _ranges(listed.size)
    low, high, is_range = runs.low * 2 + 1, runs.high * 2 + 1, runs.low < runs.high
    # A range that reaches the first or the last value goes on beyond it.
    low[is_range & (runs.low == 0)] = 0
    high[is_range & (runs.high == listed.size - 1)] = compared.size - 1
    return compared, Menu(low, high, sets=True)


def _listed(counts: Counts, counted: Attribute, digit: pl.Expr) -> Attribute:
    """The attribute with every value that it has in the table."""
    if counted.values is not None and counted.size <= _FEW_VALUES:
        return counted
    values = counts.frame.select(counted.decode(digit.unique()).drop_nulls().sort())
    return Attribute.listed(counted.name, counts.run(values).to_series())


def _has_a_common_value(values: pl.Series) -> bool:
    return bool((values.drop_nulls().unique_counts() > max(_COMMON * len(values), 1)).any())


def _round_cuts(distinct: pl.Series, rows: SortedRows) -> pl.Series:
    """Round numbers near each quantile, and close to each place where the class changes."""
    weights = rows.value_weights
    below = np.concatenate([[0], np.cumsum(weights)])
    even, sharp = quantile_splits(weights, _BINS), mdlp_splits(rows)
    splits = np.array([*even, *sharp])
    leeway = below[-1] * np.repeat([0.5 / _BINS, _LEEWAY], [len(even), len(sharp)])
    first = np.searchsorted(below, below[splits] - leeway).clip(1, splits)
    last = (np.searchsorted(below, below[splits] + leeway, "right") - 1).clip(
        splits, len(weights) - 1
    )
    return roundest_between(distinct.gather(first - 1), distinct.gather(last)).unique().sort()
