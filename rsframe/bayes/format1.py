"""Migrate a model that was saved in format 1.

Such a granular model holds counts and a recipe, from which its tables followed by the formulas
here. Format 2 holds the tables themselves. Nothing here may change, or old models would.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

# Imaginary rows that pull a cell's class distribution toward what is expected of it.
_SINGLE_PULL, _GROUP_PULL = 3.0, 1.0
_CORRECTION_UNIT = 0.001


def migrated_header(header: dict[str, Any]) -> dict[str, Any]:
    """The header with the entries of format 2. Every null was learned from, however rare."""
    terms = None
    if header["recipe"] is not None:
        terms = [
            [
                {"attribute": at, "cells": cells and [*cells, max(cells) + 1]}
                for at, cells in zip(group["attributes"], group["cells"], strict=True)
            ]
            for group in header["recipe"]["groups"]
        ]
    smoothing = header["smoothing"] if terms is None else []
    return header | {"terms": terms, "smoothing": smoothing, "least_nulls": 0, "performance": None}


def table_of(group: dict[str, Any], counts: Array, class_sizes: Array) -> Array:
    """A group's table, from its counts. In both, the classes and the unknown cells are last."""
    known, ordered = (slice(-1),) * (counts.ndim - 1), group["ordered"]
    by_class = np.moveaxis(counts[known].astype(np.float64), -1, 0)
    shares = _normalized(class_sizes + 0.5).reshape(-1, *[1] * len(ordered))
    table = np.zeros(counts.shape)
    for bandwidth, weight in group["blend"]:
        table[known] += weight * np.moveaxis(_term(by_class, ordered, bandwidth, shares), 0, -1)
    if group["correction"]:
        table[known] += np.reshape(group["correction"], table[known].shape) * _CORRECTION_UNIT
    return table


def _term(counts: Array, ordered: Sequence[int], bandwidth: float, shares: Array) -> Array:
    """What one attribute adds to the frequencies, or a group to naive Bayes on its attributes."""
    smoothed = _smoothed(counts, ordered, bandwidth)
    if len(ordered) == 1:
        return _log_lift(smoothed, shares, _SINGLE_PULL)
    singles = np.zeros(counts.shape)
    axes = range(1, counts.ndim)
    for axis in axes:
        margin = counts.sum(axis=tuple(other for other in axes if other != axis), keepdims=True)
        alone = [ordered[axis - 1] if other == axis else 0 for other in axes]
        singles += _log_lift(_smoothed(margin, alone, bandwidth), shares, _SINGLE_PULL)
    naive = _normalized(shares * np.exp(singles - singles.max(axis=0)) + 1e-12)
    return _log_lift(smoothed, naive, _GROUP_PULL)


def _smoothed(counts: Array, ordered: Sequence[int], bandwidth: float) -> Array:
    """Each of the leading `ordered` bins of an axis borrows the counts of its neighbours."""
    for axis, bins in enumerate(ordered, start=1):
        if bins > 1:
            place = np.arange(bins) / bins
            kernel = np.exp(-np.abs(place[:, None] - place) / bandwidth)
            counts = counts.swapaxes(axis, -1).copy()
            counts[..., :bins] = counts[..., :bins] @ kernel
            counts = counts.swapaxes(axis, -1)
    return counts


def _log_lift(counts: Array, expected: Array, pull: float) -> Array:
    return np.asarray(np.log((counts / expected + pull) / (counts.sum(axis=0) + pull)))


def _normalized(masses: Array) -> Array:
    return np.asarray(masses / masses.sum(axis=0))
