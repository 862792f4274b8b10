"""Measures of a set's lower and upper approximations, and the class priors that they give."""

import polars as pl

from rsframe.measures.rules import share

PRIOR_KINDS = ("frequency", "rough_mass", "rough", "blended")


def accuracy(lower: pl.Expr, upper: pl.Expr) -> pl.Expr:
    """The accuracy of approximation, d = lower / upper. Null for an empty upper region."""
    return share(lower, upper)


def prior_mass(
    kind: str, size: pl.Expr, lower: pl.Expr, upper: pl.Expr, total: pl.Expr
) -> pl.Expr:
    """A class's prior of one of the `PRIOR_KINDS`, before it is normalised."""
    quality = accuracy(lower, upper)
    frequency = share(size, total)
    rough = share(lower + (upper - lower) * quality, total)
    # Written as a step from the frequency, so that equal masses blend to exactly that mass.
    blended = frequency + quality * (rough - frequency)
    return {"frequency": frequency, "rough_mass": rough, "rough": rough, "blended": blended}[kind]


def prior(kind: str, size: pl.Expr, lower: pl.Expr, upper: pl.Expr) -> pl.Expr:
    """A prior from columns with one row for each class. `rough` is null if every mass is 0."""
    mass = prior_mass(kind, size, lower, upper, size.sum())
    return mass if kind in ("frequency", "rough_mass") else share(mass, mass.sum())
