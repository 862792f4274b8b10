"""The classes' approximations in each fold's training rows, without a full group-by for each."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from rsframe.counting.counts import packing_of
from rsframe.counting.folds.assignment import FOLD
from rsframe.counting.folds.encoded import EncodedRows
from rsframe.counting.folds.recoding import Recoded, coarsest
from rsframe.counting.regions import class_sets, regions_of_sets
from rsframe.counting.universe import CLASS, COUNT
from rsframe.runtime.scratch import stored

_COUNT_IF_ANY = pl.col(f"^{COUNT}$")


def training_regions(
    coded: EncodedRows, granules: Mapping[int, Sequence[Recoded]]
) -> dict[int, pl.DataFrame]:
    """For each fold, the classes' `lower` and `upper` sizes on the attributes of its granule.

    A granule that is pure on the coarse coding that all folds share is pure in each of them, so
    only the rows of the other granules are grouped again.
    """
    mixed, sizes = stored(_in_mixed_granules(coded, [*granules.values()])), coded.training_sizes
    pure = sizes - coded.folds.training_sizes(coded.n_classes, mixed)
    if pure.dtype.kind == "f":
        # What rounding leaves of fractional weights must not pass for a pure row.
        pure[pure < sizes * 1e-11] = 0
    found = {}
    for fold, granule in granules.items():
        rows = mixed.select(*_keys(coded, granule), CLASS, FOLD, _COUNT_IF_ANY)
        training = rows.filter(coded.folds.trains(fold, pl.col(FOLD)))
        sets = class_sets(training, packing_of(granule).names, coded.n_classes)
        regions = regions_of_sets(sets, coded.n_classes).collect()
        found[fold] = regions.select(pl.col("lower", "upper") + pl.Series(pure[fold]))
    return found


def _in_mixed_granules(coded: EncodedRows, granules: Sequence[Sequence[Recoded]]) -> pl.LazyFrame:
    """The coded rows, or their counts, in the coarse granules that hold several classes."""
    by_name = [{attribute.name: attribute for attribute in granule} for granule in granules]
    used = [name for name in coded.fine if any(name in fold for fold in by_name)]
    codes = [coded.universe.conditions[name][0] for name in used]
    cells = len(coded.folds) * coded.n_classes * math.prod(coded.fine[n].size or 1 for n in used)
    if cells < coded.survey.rows:
        return coded.rows.group_by(*codes, CLASS, FOLD).agg(coded.universe.total())

    shared = [name for name in used if all(name in fold for fold in by_name)]
    coarse = [coarsest([fold[name] for fold in by_name]) for name in shared]
    rows, label = coded.rows.with_columns(_keys(coded, coarse)), pl.col(CLASS)
    if keys := packing_of(coarse).names:
        ends = rows.group_by(keys).agg(low=label.min(), high=label.max())
        mixed = stored(ends.filter(pl.col("low") != pl.col("high")).select(keys))
        rows = rows.join(mixed, on=keys, how="semi")
    return rows.select(*codes, CLASS, FOLD, _COUNT_IF_ANY)


def _keys(coded: EncodedRows, granule: Sequence[Recoded]) -> list[pl.Expr]:
    return packing_of(granule).pack([coded.universe.code(attribute) for attribute in granule])
