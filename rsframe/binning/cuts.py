"""Cuts in a column's own dtype: learned by a method, or given."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from rsframe.binning import methods
from rsframe.binning.discernibility import discerning_splits
from rsframe.binning.methods import Floats, Places, SortedRows
from rsframe.binning.rounding import roundest_between
from rsframe.dtypes import is_ordered, kind_of
from rsframe.errors import OptionError
from rsframe.options import require_choice, require_number, require_whole

METHODS = ("auto", "mdlp", "canopy", "quantile", "width", "discernibility")
MAX_BINS = 10_000
_AUTO_BINS = 5
_WIDE = (pl.Int128, pl.UInt128)


@dataclass(frozen=True)
class Method:
    """A binning method with its settings."""

    name: str = "auto"
    bins: int = 10
    radius: float = 0.5
    many_values: int = 33
    """An integer column with this many distinct values is a quantity, and with fewer a category."""
    leeway: float = 0.0
    """How far a cut may move to reach a round number, as a share of an average bin's rows."""

    def __post_init__(self) -> None:
        require_choice("The binning method", self.name, METHODS)
        require_whole("bins", self.bins, 1, MAX_BINS)
        require_number("radius", self.radius, 0.001)


def sorted_rows(values: pl.Series, labels: Places, weights: Floats) -> tuple[pl.Series, SortedRows]:
    """A column's distinct finite values in order, and the rows that hold them."""
    usable = values.is_finite() if values.dtype.is_float() else values.is_not_null()
    rows = np.flatnonzero(usable.fill_null(False).to_numpy())
    numbers = (values if len(rows) == len(values) else values.filter(usable)).to_physical()
    # NumPy sorts several times faster than Polars, but has no integers of 128 bits.
    keys = (numbers.rank("dense") if numbers.dtype in _WIDE else numbers).to_numpy()
    order = np.argsort(keys)
    keys, rows = keys[order], rows[order]
    is_new = np.ones(len(keys), np.bool_)
    is_new[1:] = keys[1:] != keys[:-1]
    ranks = np.cumsum(is_new, dtype=np.intp) - 1
    return values[rows[is_new]], SortedRows(ranks, labels[rows], weights[rows])


def learn_cuts(distinct: pl.Series, rows: SortedRows, method: Method) -> pl.Series:
    """Ascending cuts, from `sorted_rows`."""
    if len(distinct) < 2:
        return distinct.clear()
    numbers = distinct.to_physical()
    if method.name == "width":
        cuts = _at_fractions(numbers, methods.width_fractions(method.bins))
    elif method.name == "canopy":
        found = methods.canopy_fractions(_places(numbers), rows.value_weights, method.radius)
        cuts = _at_fractions(numbers, found)
    elif method.leeway or method.name == "auto":
        splits = np.unique(np.array(_splits(rows, method), np.intp))
        # Where each value can have a bin of its own, it keeps it.
        leeway = method.leeway / method.bins if len(distinct) > method.bins else 0
        return round_cuts(distinct, rows.value_weights, splits, leeway)
    else:
        cuts = _at_splits(numbers, _splits(rows, method))
    return _from_physical(cuts.unique().sort(), distinct.dtype)


def round_cuts(distinct: pl.Series, weights: Floats, splits: Places, leeway: float) -> pl.Series:
    """The roundest cut near each split, moved past at most the share `leeway` of the weight."""
    below = np.concatenate([[0], np.cumsum(weights)])
    reach = below[-1] * leeway
    first = np.searchsorted(below, below[splits] - reach).clip(1, splits)
    last = np.searchsorted(below, below[splits] + reach, "right") - 1
    cuts = roundest_between(distinct[first - 1], distinct[last.clip(splits, len(weights) - 1)])
    return cuts.unique().sort()


def discerning_cuts(
    numeric: Sequence[pl.Series], others: Sequence[pl.Series], labels: Places, weights: Floats
) -> list[pl.Series]:
    """The cuts of the `numeric` columns that keep apart the rows of different classes."""
    distinct = [sorted_rows(values, labels, weights)[0] for values in numeric]
    # An infinite value has no bin of its own, so it ranks with the nearest finite one.
    ranks = [
        np.where(
            values.is_null(),
            -1,
            known.search_sorted(values).clip(0, max(len(known) - 1, 0)).cast(pl.Int64),
        ).astype(np.intp, copy=False)
        for values, known in zip(numeric, distinct, strict=True)
    ]
    splits = discerning_splits(ranks, others, labels, weights)
    return [
        _from_physical(_at_splits(known.to_physical(), sorted(found)), known.dtype)
        if found
        else known.clear()
        for known, found in zip(distinct, splits, strict=True)
    ]


def given_cuts(name: str, cuts: Iterable[Any], dtype: pl.DataType) -> pl.Series:
    """The user's cuts for a column, checked and in a dtype that compares with it."""
    try:
        series = pl.Series(list(cuts), strict=False)
    except TypeError as error:
        raise OptionError(f"The cuts for {name!r} must be a list, not {cuts!r}.") from error
    if series.is_empty():
        return series.cast(dtype if is_ordered(dtype) else pl.Float64)
    if dtype != pl.Null and (not is_ordered(dtype) or kind_of(series.dtype) != kind_of(dtype)):
        raise OptionError(
            f"The cuts for {name!r} are {kind_of(series.dtype)}, and the column holds "
            f"{kind_of(dtype)}. Cuts must be of the column's kind: numbers, dates or times."
        )
    # In a float column's own precision, a cut at 0.7 is met by the value that prints as 0.7.
    if dtype.is_float() or (dtype == pl.Datetime and series.dtype == pl.Date):
        series = series.cast(dtype)
    if series.has_nulls() or (series.dtype.is_float() and not series.is_finite().all()):
        raise OptionError(f"The cuts for {name!r} must be finite. The outer bins are open already.")
    return series.unique().sort()


def _splits(rows: SortedRows, method: Method) -> list[int]:
    if method.name == "quantile":
        return methods.quantile_splits(rows.value_weights, method.bins)
    splits = methods.mdlp_splits(rows)
    # MDLP alone leaves a weak attribute in one bin, where it can add nothing to the others.
    if method.name == "auto" and len(splits) < _AUTO_BINS - 1:
        splits += methods.quantile_splits(rows.value_weights, _AUTO_BINS)
    return splits


def _places(numbers: pl.Series) -> Floats:
    """Each number as a fraction of the range. Subtracting first keeps large integers apart."""
    offsets = numbers.cast(pl.Float64) / 2 if numbers.dtype.is_float() else numbers.cast(pl.Int128)
    places = (offsets - offsets.head(1)).cast(pl.Float64).to_numpy()
    return np.asarray(places / (places[-1] or 1))


def _at_fractions(numbers: pl.Series, fractions: Floats) -> pl.Series:
    low, high = Fraction(numbers[0]), Fraction(numbers[-1])
    exact = [low + (high - low) * Fraction(f).limit_denominator(10**12) for f in fractions]
    if not numbers.dtype.is_float():
        return pl.Series([math.ceil(cut) for cut in exact], dtype=numbers.dtype)
    leeway = float((high - low) / 10**6)
    cuts = pl.Series([_shortest(float(cut), leeway) for cut in exact], dtype=numbers.dtype)
    # Between two neighbouring floats, a cut may round down onto the lower.
    return cuts.zip_with(cuts > numbers.head(1), numbers.slice(1, 1))


def _at_splits(numbers: pl.Series, splits: list[int]) -> pl.Series:
    """A cut midway between the values on each side of a split, and never on the lower one."""
    places = pl.Series(splits, dtype=pl.Int64)
    below, above = numbers.gather(places - 1), numbers.gather(places)
    pairs = zip(below, above, strict=True)
    if not numbers.dtype.is_float():
        return pl.Series([(low + high + 1) // 2 for low, high in pairs], dtype=numbers.dtype)
    leeway = numbers[-1] / 1e4 - numbers[0] / 1e4
    middles = [_shortest(a / 2 + b / 2, min(leeway, b / 2 - a / 2)) for a, b in pairs]
    cuts = pl.Series(middles, dtype=numbers.dtype)
    return cuts.zip_with((below < cuts) & (cuts <= above), above)


def _shortest(number: float, leeway: float) -> float:
    """The number with the fewest digits that is less than `leeway` away."""
    rounded = (float(f"{number:.{digits}g}") for digits in range(1, 17))
    return next((short for short in rounded if abs(short - number) < leeway), number)


def _from_physical(cuts: pl.Series, dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.Decimal):
        return pl.Series([f"{units}e-{dtype.scale}" for units in cuts], dtype=pl.String).cast(dtype)
    return cuts.cast(dtype)
