"""The classes' approximations in each fold's training rows, without a full group-by for each."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from rsframe.bayes.learned import Array
from rsframe.counting.counts import packing_of
from rsframe.counting.folds import FOLD, sizes_without
from rsframe.counting.regions import class_sets, regions_of_sets
from rsframe.counting.universe import CLASS, COUNT
from rsframe.evaluation.coding import Coded, Recoded, coarsest
from rsframe.runtime.scratch import stored

_COUNT_IF_ANY = pl.col(f"^{COUNT}$")


def training_regions(
    coded: Coded, granules: Sequence[Sequence[Recoded]], sizes: Array
) -> Iterator[pl.DataFrame]:
    """For each fold, `lower` and `upper` on its own granules, given its training class sizes.

    A granule that is pure on the coarse coding that all folds share is pure in each of them, so
    only the rows of the other granules are grouped again.
    """
    mixed = stored(_in_mixed_granules(coded, granules))
    pure = sizes - sizes_without(mixed, coded.n_folds, coded.n_classes)
    if pure.dtype.kind == "f":
        # What rounding leaves of fractional weights must not pass for a pure row.
        pure[pure < sizes * 1e-11] = 0
    for fold, granule in enumerate(granules):
        rows = mixed.select(*_keys(coded, granule), CLASS, FOLD, _COUNT_IF_ANY)
        others = rows.filter(pl.col(FOLD) != fold)
        sets = class_sets(others, packing_of(granule).names, coded.n_classes)
        regions = regions_of_sets(sets, coded.n_classes).collect()
        yield regions.select(pl.col("lower", "upper") + pl.Series(pure[fold]))


def _in_mixed_granules(coded: Coded, granules: Sequence[Sequence[Recoded]]) -> pl.LazyFrame:
    """The coded rows, or their counts, in the coarse granules that hold several classes."""
    by_name = [{attribute.name: attribute for attribute in granule} for granule in granules]
    used = [name for name in coded.fine if any(name in fold for fold in by_name)]
    codes = [coded.universe.conditions[name][0] for name in used]
    cells = coded.n_folds * coded.n_classes * math.prod(coded.fine[n].size or 1 for n in used)
    if cells < coded.height:
        return coded.rows.group_by(*codes, CLASS, FOLD).agg(coded.universe.total())

    shared = [name for name in used if all(name in fold for fold in by_name)]
    coarse = [coarsest([fold[name] for fold in by_name]) for name in shared]
    rows, label = coded.rows.with_columns(_keys(coded, coarse)), pl.col(CLASS)
    if keys := packing_of(coarse).names:
        ends = rows.group_by(keys).agg(low=label.min(), high=label.max())
        mixed = stored(ends.filter(pl.col("low") != pl.col("high")).select(keys))
        rows = rows.join(mixed, on=keys, how="semi")
    return rows.select(*codes, CLASS, FOLD, _COUNT_IF_ANY)


def _keys(coded: Coded, granule: Sequence[Recoded]) -> list[pl.Expr]:
    return packing_of(granule).pack([coded.universe.code(attribute) for attribute in granule])
