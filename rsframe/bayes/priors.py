"""The `prior` argument as one probability for each class."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.analysis.approximations import LOWER, SIZE, UPPER, approximations
from rsframe.bayes.options import Masses, Prior
from rsframe.encoding.decision import Decision
from rsframe.errors import OptionError, listing, warn
from rsframe.measures import regions


def resolve_prior(prior: Prior, decision: Decision, classes: pl.DataFrame) -> NDArray[np.float64]:
    """From a frame of CLASS and `size`, with `lower` and `upper` where the prior needs them."""
    masses: Masses
    if isinstance(prior, str):
        masses = _named(prior, decision, classes)
    elif callable(prior):
        table = approximations(decision, classes.lazy()).collect()
        masses = prior(table)
        if isinstance(masses, pl.Expr):
            masses = table.select(masses).to_series()
    else:
        masses = prior
    labels = decision.labels()
    if isinstance(masses, Mapping):
        masses = _in_class_order(masses, decision)
    try:
        numbers = np.array(list(masses), dtype=np.float64).reshape(len(labels))
    except (TypeError, ValueError) as error:
        raise OptionError(f"The prior needs one number for each of {listing(labels)}.") from error
    if bad := [name for name, mass in zip(labels, numbers, strict=True) if not 0 <= mass < np.inf]:
        raise OptionError(f"The prior of {listing(bad)} is negative or not a finite number.")
    if not numbers.any():
        raise OptionError("The prior is 0 for every class. Give at least one a positive mass.")
    return np.asarray(numbers / numbers.sum())


def _named(kind: str, decision: Decision, classes: pl.DataFrame) -> pl.Series:
    if kind == "uniform":
        return pl.ones(classes.height, eager=True)
    if kind == "frequency":
        return classes["size"]
    masses = classes.select(regions.prior(kind, SIZE, LOWER, UPPER)).to_series()
    if masses.has_nulls():
        warn(
            "No granule is pure, so every class has a rough mass of 0. The frequency prior is used."
        )
        return classes["size"]
    if empty := [name for name, mass in zip(decision.labels(), masses, strict=True) if not mass]:
        warn(
            f"The rough prior of {listing(empty)} is 0, as its lower approximation is empty, so it "
            'will never be predicted. prior="blended" avoids that.'
        )
    return masses


def _in_class_order(masses: Mapping[object, float], decision: Decision) -> list[float]:
    by_code = {decision.position(name): mass for name, mass in masses.items()}
    labels = decision.labels()
    if absent := [name for code, name in enumerate(labels) if code not in by_code]:
        raise OptionError(f"The prior lacks the class {listing(absent)}.")
    return [by_code[code] for code in range(len(labels))]
