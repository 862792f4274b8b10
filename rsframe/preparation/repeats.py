"""Tell rows that were copied from rows that are equal by nature.

A copy gives away its twin's class, so any held-out figure must keep the two together. Equal rows
in a table of a few short columns are separate cases, and each is evidence.
"""

import math

import numpy as np
import polars as pl

from rsframe.counting.sample import Sample

_FEWEST_ROWS = 50
# Fewer repeats than this share of the rows cannot move a figure.
_NOTICEABLE = 0.01


def repeats_are_copies(sample: Sample) -> bool:
    """Whether the sample repeats rows, or gives them weights above 1, beyond what is natural.

    Natural repeats come with near misses: rows that differ only in the class, or only in the most
    varied column. Copies come without them, in a table where chance alone would give no twins.
    """
    if not sample.columns or len(sample) < _FEWEST_ROWS:
        return False
    rows = _as_frame(sample).with_columns(weight=np.ceil(sample.weights))
    distinct = rows.group_by(pl.exclude("weight")).agg(pl.sum("weight"))
    repeated = int((distinct["weight"] > 1).sum())
    if distinct.height < _FEWEST_ROWS or repeated < _NOTICEABLE * distinct.height:
        return False
    agreement = {name: _chance_of_agreeing(distinct[name]) for name in rows.columns[:-2]}
    twins_by_chance = math.comb(distinct.height, 2) * math.prod(agreement.values())
    del agreement[min(agreement, key=agreement.__getitem__)]
    near_misses = distinct.height - (
        distinct.select(list(agreement)).n_unique() if agreement else 1
    )
    return twins_by_chance < repeated / 100 and near_misses < repeated / 10


def without_copies(sample: Sample) -> Sample:
    """The first of each set of equal rows, with weights that average one observation."""
    is_first = _as_frame(sample).to_struct().is_first_distinct()
    columns = {name: values.filter(is_first) for name, values in sample.columns.items()}
    labels, weights = (each[is_first.to_numpy()] for each in (sample.labels, sample.weights))
    return Sample(columns, labels, weights / weights.mean(), sample.drawn_from)


def _as_frame(sample: Sample) -> pl.DataFrame:
    columns = {str(at): values for at, values in enumerate(sample.columns.values())}
    return pl.DataFrame(columns | {"label": pl.Series(sample.labels)})


def _chance_of_agreeing(values: pl.Series) -> float:
    shares = values.unique_counts().to_numpy() / len(values)
    return float(shares @ shares)
