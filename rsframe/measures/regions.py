"""Measures of a set's lower and upper approximations, and the class priors that they give."""

from collections.abc import Callable

import polars as pl

from rsframe.measures.rules import share

PRIOR_KINDS = ("frequency", "rough_mass", "rough", "blended")


def dependency[Size: (pl.Expr, float)](positive: Size, total: Size) -> Size:
    """γ: the rows in some positive region, as a share of all the rows."""
    return share(positive, total) if isinstance(positive, pl.Expr) else positive / total


def accuracy(lower: pl.Expr, upper: pl.Expr) -> pl.Expr:
    """The accuracy of approximation, d = lower / upper. Null for an empty upper region."""
    return share(lower, upper)


def prior(
    kind: str,
    size: pl.Expr,
    lower: pl.Expr,
    upper: pl.Expr,
    sum_over_classes: Callable[[pl.Expr], pl.Expr] = pl.Expr.sum,
) -> pl.Expr:
    """A class's prior of one of the `PRIOR_KINDS`. `rough` is null if every mass is 0."""
    total = sum_over_classes(size)
    # Under thresholds an upper region can be empty, and such a class has no rough mass.
    quality = accuracy(lower, upper).fill_null(0)
    frequency = share(size, total)
    rough_mass = share(lower + (upper - lower) * quality, total)
    # Written as a step from the frequency, so that equal masses blend to exactly that mass.
    blended_mass = frequency + quality * (rough_mass - frequency)
    return {
        "frequency": frequency,
        "rough_mass": rough_mass,
        "rough": share(rough_mass, sum_over_classes(rough_mass)),
        "blended": share(blended_mass, sum_over_classes(blended_mass)),
    }[kind]
