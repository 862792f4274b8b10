"""Approximations, priors and dependency, as query plans over the counts."""

import numpy as np
import polars as pl

from rsframe.columns import free_name
from rsframe.counting.counts import Counts
from rsframe.counting.regions import class_sizes, determined, region_sizes
from rsframe.counting.universe import CLASS, COUNT
from rsframe.encoding.decision import Decision
from rsframe.errors import DataError
from rsframe.measures import regions as measures
from rsframe.measures.regions import PRIOR_KINDS, accuracy, prior
from rsframe.measures.thresholds import Thresholds

SIZE, LOWER, UPPER = pl.col("size"), pl.col("lower"), pl.col("upper")


def class_regions(counts: Counts, thresholds: Thresholds) -> pl.LazyFrame:
    """CLASS, `size`, `lower` and `upper`, in order of class."""
    joined = class_sizes(counts).join(region_sizes(counts, thresholds), on=CLASS)
    return joined.sort(counts.class_order())


def approximations(decision: Decision, regions: pl.LazyFrame) -> pl.LazyFrame:
    """The decision, `size`, `lower`, `upper`, `boundary` and `accuracy`, from `class_regions`."""
    sizes = {"size": SIZE, "lower": LOWER, "upper": UPPER, "boundary": UPPER - LOWER}
    return by_class(decision, regions, **sizes, accuracy=accuracy(LOWER, UPPER))


def priors(decision: Decision, regions: pl.LazyFrame) -> pl.LazyFrame:
    """Every kind of prior, from `class_regions`."""
    return by_class(decision, regions, **{k: prior(k, SIZE, LOWER, UPPER) for k in PRIOR_KINDS})


def by_class(decision: Decision, frame: pl.LazyFrame, **figures: pl.Expr) -> pl.LazyFrame:
    """The decision columns, and then the figures. A figure named like one of them gets a suffix."""
    named = (figure.alias(free_name(name, decision.names)) for name, figure in figures.items())
    return frame.select(*decision.columns(pl.col(CLASS)), *named)


def dependency(counts: Counts, thresholds: Thresholds) -> float:
    """γ: the share of rows in some class's positive region."""
    size = pl.col(COUNT)
    gamma = measures.dependency((size * pl.col("positive")).sum(), size.sum())
    value: float | None = counts.run(determined(counts, thresholds).select(gamma)).item()
    if value is None:
        raise DataError("The table has no rows with a decision, so it has no dependency.")
    return value


def chance(counts: Counts) -> tuple[float, float]:
    """The share of rows that are alone in their granule, and the mean γ under shuffled labels.

    A granule of n rows is pure in a class of m of the N rows with chance C(m, n) / C(N, n).
    """
    from scipy.special import gammaln

    granule_sizes = counts.frame.group_by(counts.keys).agg(pl.col(COUNT).sum())
    histogram = counts.run(granule_sizes.group_by(COUNT).len().sort(COUNT)).cast(pl.Float64)
    size, granules = (values.to_numpy() for values in histogram)
    rows = size * granules
    total = rows.sum()
    all_orders = gammaln(total + 1) - gammaln(total - size + 1)
    pure = np.zeros(len(size))
    for members in counts.run(class_sizes(counts).sort(CLASS))["size"]:
        fits = size <= members
        pure[fits] += np.exp(
            gammaln(members + 1) - gammaln(members - size[fits] + 1) - all_orders[fits]
        )
    return float(rows[size == 1].sum() / total), min(float(rows @ pure / total), 1.0)
