"""Counts as NumPy arrays, for searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class CountArrays:
    """One entry for each pair of a granule and a class that occurs, in no fixed order."""

    codes: list[NDArray[np.unsignedinteger[Any]]]
    """For each attribute, in the order of its values. Null is the last code."""
    sizes: list[int]
    """The codes of attribute j are below `sizes[j]`. Some may not occur."""
    ordered: list[int]
    """How many leading codes are neighbouring bins; 0 for an attribute that is not binned."""
    labels: NDArray[np.unsignedinteger[Any]]
    weights: NDArray[np.int64] | NDArray[np.float64]
    n_classes: int
