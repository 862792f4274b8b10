"""What a predictor computes, as plain data from which it can be written in another language."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes

TIE = 1e-12
"""The first class wins if its odds or votes are within this share of the highest."""


class SumOfTables(NamedTuple):
    """Each class's log score is its log prior plus one cell of each table.

    Tables have the classes last. Null has an attribute's code `size`, and an unseen value has the
    last code of the axis, which may be the same. A row that rules out every class gets the prior.
    """

    log_prior: NDArray[np.float64]
    terms: Sequence[tuple[Axes, NDArray[np.float64]]]


class Clause(Protocol):
    """A column's value lies in `range`, or is one of `values`, or is null if `null` says so."""

    @property
    def attribute(self) -> Attribute: ...

    @property
    def range(self) -> tuple[pl.Series | None, pl.Series | None, bool] | None:
        """The low end, the high end, and whether the high end is included. None is no bound."""

    @property
    def values(self) -> pl.Series: ...

    @property
    def null(self) -> bool: ...

    def __hash__(self) -> int: ...


class VotingRule(NamedTuple):
    """If all the clauses hold, then the class with the code `label`."""

    clauses: Sequence[Clause]
    label: int
    union: int
    """1 if the rule concludes "at least" that class, -1 if "at most", and otherwise 0."""
    vote: float
    certainty: float


class VoteOfRules(NamedTuple):
    """The rules that a row matches vote for their classes.

    Monotone rules, which have an `order` of the classes from the lowest, do not vote. They give
    the median of the highest "at least", the lowest "at most" and the `largest` class.
    """

    rules: Sequence[VotingRule]
    order: Sequence[int] | None
    largest: int


type Formula = SumOfTables | VoteOfRules
