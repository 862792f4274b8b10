"""The classes' approximations in each fold's training rows, without a full group-by for each."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray

from rsframe.bayes.evaluation.coding import Recoded, coarsest
from rsframe.counting.counts import packing_of
from rsframe.counting.folds import FOLD
from rsframe.counting.regions import class_sets, regions_of_sets
from rsframe.counting.scratch import stored
from rsframe.counting.universe import CLASS, COUNT, Universe


def training_regions(
    coded: Universe, granules: Sequence[Sequence[Recoded]], sizes: Sequence[NDArray[Any]]
) -> Iterator[pl.DataFrame]:
    """For each fold, `lower` and `upper` on its own granules, from its training rows' class sizes.

    A granule that is pure on the coarse coding that all folds share is pure in each of them, so
    only the rows of the other granules are grouped again.
    """
    n_classes = len(sizes[0])
    mixed = stored(_in_mixed_granules(coded, granules))
    for fold, granule in enumerate(granules):
        keys = _keys(coded, granule)
        rows = mixed.filter(pl.col(FOLD) != fold).select(*keys, CLASS, COUNT)
        sets = class_sets(rows, packing_of(granule).names, n_classes)
        regions, totals = pl.collect_all(
            [regions_of_sets(sets, n_classes), rows.group_by(CLASS).agg(pl.sum(COUNT))]
        )
        pure = sizes[fold].copy()
        pure[totals[CLASS].to_numpy()] -= totals[COUNT].to_numpy()
        if pure.dtype.kind == "f":
            # What rounding leaves of fractional weights must not pass for a pure row.
            pure[pure < sizes[fold] * 1e-11] = 0
        yield regions.select(pl.col("lower", "upper") + pl.Series(pure))


def _in_mixed_granules(coded: Universe, granules: Sequence[Sequence[Recoded]]) -> pl.LazyFrame:
    """The counts, by finest codes, class and fold, of the coarse granules with several classes."""
    by_name = [{attribute.name: attribute for attribute in granule} for granule in granules]
    shared = [name for name in by_name[0] if all(name in fold for fold in by_name)]
    coarse = [coarsest([fold[name] for fold in by_name]) for name in shared]
    keys = packing_of(coarse).names
    rows = coded.frame.with_columns(_keys(coded, coarse))
    if keys:
        label = pl.col(CLASS)
        ends = rows.group_by(keys).agg(low=label.min(), high=label.max())
        mixed = stored(ends.filter(pl.col("low") != pl.col("high")).select(keys))
        rows = rows.join(mixed, on=keys, how="semi")
    used = {name for fold in by_name for name in fold}
    codes = [codes for name, (codes, _) in coded.conditions.items() if name in used]
    return rows.group_by(*codes, CLASS, FOLD).agg(coded.total())


def _keys(coded: Universe, granule: Sequence[Recoded]) -> list[pl.Expr]:
    return packing_of(granule).pack([coded.code(attribute) for attribute in granule])
