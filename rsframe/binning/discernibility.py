"""Nguyen's maximal-discernibility heuristic, which chooses the cuts of all columns together.

Each step takes the cut that separates the most pairs of rows that differ in class and are still in
one granule. It ends when the bins tell apart every such pair that the values do. Pairs are never
listed: a cut separates L · R − Σ L(c) · R(c) of them in a granule, where L and R are the rows on
its two sides, and c runs over the classes.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rsframe.binning.methods import Floats, Places


def discerning_splits(
    ranks: Sequence[Places], others: Sequence[pl.Series], labels: Places, weights: Floats
) -> list[list[int]]:
    """The splits of each numeric column, where split k lies between the ranks k − 1 and k.

    `ranks` numbers each column's values in order, with −1 for null. `others` are the conditions
    that get no bins: rows that they tell apart need no cut.

    >>> discerning_splits([np.array([0, 1, 2, 3])], [], np.array([0, 0, 1, 1]), np.ones(4))
    [[2]]
    """
    granules = _numbered([*others, *(pl.Series(each < 0) for each in ranks)])
    finest = _numbered([pl.Series(each) for each in (granules, *ranks)])
    orders = [np.argsort(each, kind="stable") for each in ranks]
    splits: list[list[int]] = [[] for _ in ranks]
    is_open = np.ones(len(labels), np.bool_)
    while len(rows := _unsettled(np.flatnonzero(is_open), granules, labels, finest)):
        is_open[:] = False
        is_open[rows] = True
        granules[rows] = np.unique(granules[rows], return_inverse=True)[1]
        orders = [order[is_open[order]] for order in orders]
        gains = [
            _pairs_by_split(column[order], granules[order], labels[order], weights[order])
            for column, order in zip(ranks, orders, strict=True)
        ]
        for gain, taken in zip(gains, splits, strict=True):
            gain[[split for split in taken if split < len(gain)]] = -np.inf
        best = int(np.argmax([gain.max() for gain in gains]))
        splits[best].append(int(gains[best].argmax()))
        granules[rows] = 2 * granules[rows] + (ranks[best][rows] >= splits[best][-1])
    return splits


def _unsettled(rows: Places, granules: Places, labels: Places, finest: Places) -> Places:
    """Those of the rows whose granule holds several classes, and could be cut further."""
    own = granules[rows]

    def varies(values: Places) -> Places:
        one_of = np.zeros(own.max(initial=0) + 1, np.intp)
        one_of[own] = values
        return np.bincount(own, one_of[own] != values, len(one_of)).astype(np.intp)

    return rows[(varies(labels[rows]) * varies(finest[rows]))[own] > 0]


def _pairs_by_split(ranks: Places, granules: Places, labels: Places, weights: Floats) -> Floats:
    """The pairs that each split would separate, for rows in the order of their `ranks`."""
    cells = granules * (labels.max() + 1) + labels
    # As a cut passes a row, it parts the row from the later rows of other classes in its granule,
    # and joins it with the earlier ones.
    change = weights * (
        _later_less_earlier(granules, weights) - _later_less_earlier(cells, weights)
    )
    pairs = np.cumsum(np.bincount(ranks + 1, change * (ranks >= 0))).astype(np.float64)
    pairs[0] = pairs[-1] = -np.inf
    return pairs


def _later_less_earlier(groups: Places, weights: Floats) -> Floats:
    """For each row, the weight of the later rows of its group less that of the earlier ones."""
    # Sorting groups with their positions in the low bits is several times faster than argsort.
    order = np.sort(groups << 24 | np.arange(len(groups))) & (2**24 - 1)
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    lengths, up_to = np.diff(starts, append=len(order)), np.cumsum(weights[order])
    before = up_to - weights[order]
    first, last = (ends.repeat(lengths) for ends in (before[starts], up_to[starts + lengths - 1]))
    result = np.empty_like(weights)
    result[order] = (last - up_to) - (before - first)
    return result


def _numbered(columns: Sequence[pl.Series]) -> Places:
    """A number for each row, which is equal where all the columns are."""
    rows = pl.DataFrame({str(at): values for at, values in enumerate(columns)})
    first = rows.with_row_index().select(pl.min("index").over(rows.columns))
    return first.to_series().to_numpy().astype(np.intp)
