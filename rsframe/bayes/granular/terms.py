"""From class counts to terms of the log score.

A saved model holds a recipe and counts, so a change to any formula or constant here changes the
predictions of every saved model. Arrays have the classes on their first axis.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.bayes.granular.recipe import Recipe

Floats = NDArray[np.floating[Any]]

# Imaginary rows that pull a granule's class distribution toward what is expected of it.
SINGLE_PULL = 3.0
GROUP_PULL = 1.0
CORRECTION_UNIT = 0.001


def class_shares(class_counts: Floats) -> Floats:
    """Return the class frequencies, kept above 0 by half a row for each class."""
    return _normalized(class_counts + 0.5)


def smooth(counts: Floats, ordered: Sequence[int], bandwidth: float) -> Floats:
    """Let each ordered bin borrow the counts of its neighbours.

    A row counts in full in its own bin, and for exp(−distance / bandwidth) in another, where the
    whole axis has length 1. Taking a row out therefore lowers its own cell by exactly its weight.
    """
    for axis, bins in enumerate(ordered, start=1):
        if bins > 1:
            place = np.arange(bins) / bins
            kernel = np.exp(-np.abs(place[:, None] - place) / bandwidth).astype(counts.dtype)
            counts = counts.swapaxes(axis, -1).copy()
            counts[..., :bins] = counts[..., :bins] @ kernel
            counts = counts.swapaxes(axis, -1)
    return counts


def lift(counts: Floats, expected: Floats, pull: float) -> Floats:
    """Return the smoothed certainty of each class over the expected one: 1 in an empty granule."""
    ratio: Floats = (counts / expected + pull) / (counts.sum(axis=0) + pull)
    return ratio


def single_term(counts: Floats, shares: Floats) -> Floats:
    """Return what one attribute adds to the class frequencies."""
    return np.log(lift(counts, shares, SINGLE_PULL))


def group_term(counts: Floats, singles: Floats, shares: Floats) -> Floats:
    """Return what a group adds to naive Bayes on its attributes, whose terms sum to `singles`."""
    naive = _normalized(shares * np.exp(singles - singles.max(axis=0)) + 1e-12)
    return np.log(lift(counts, naive, GROUP_PULL))


def tables(
    recipe: Recipe, counts: Sequence[NDArray[Any]], class_counts: NDArray[Any]
) -> list[Floats]:
    """Return each group's weighted terms of the log score.

    Parameters
    ----------
    recipe
        The result of `learn`.
    counts
        For each group, its class counts, with one axis for each attribute and the classes last.
    class_counts
        The size of each class.

    Returns
    -------
    list of numpy.ndarray
        One table for each group, in the shape of its counts.
    """
    shares = class_shares(np.asarray(class_counts, dtype=np.float64))
    result: list[Floats] = []
    for group, group_counts in zip(recipe.groups, counts, strict=True):
        by_class = np.moveaxis(np.asarray(group_counts, dtype=np.float64), -1, 0)
        table: Floats = np.zeros(by_class.shape)
        for bandwidth, weight in group.blend:
            table += weight * _term(by_class, group.ordered, bandwidth, shares)
        table = np.moveaxis(table, 0, -1)
        if group.correction:
            table += np.reshape(group.correction, table.shape) * CORRECTION_UNIT
        result.append(table)
    return result


def _term(counts: Floats, ordered: Sequence[int], bandwidth: float, shares: Floats) -> Floats:
    shares = shares.reshape(-1, *[1] * len(ordered))
    smoothed = smooth(counts, ordered, bandwidth)
    if len(ordered) == 1:
        return single_term(smoothed, shares)
    singles = np.zeros(counts.shape)
    axes = range(1, counts.ndim)
    for axis in axes:
        margin = counts.sum(axis=tuple(other for other in axes if other != axis), keepdims=True)
        alone = [ordered[axis - 1] if other == axis else 0 for other in axes]
        singles += single_term(smooth(margin, alone, bandwidth), shares)
    return group_term(smoothed, singles, shares)


def _normalized(masses: Floats) -> Floats:
    shares: Floats = masses / masses.sum(axis=0)
    return shares
