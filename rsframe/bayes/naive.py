"""Naive Bayes from one attribute's counts, which have a row for each value and a column for each
class.

A saved model holds counts, so a change to a formula here changes every saved model's predictions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.counting.cells import CodedRows

type Array = NDArray[Any]
type Floats = NDArray[np.float64]

_STRENGTHS = 2.0 ** np.arange(-6, 6.5, 0.5)


def likelihood(count: Array, present: Array, n_values: int, strength: float | Floats) -> Floats:
    """P(value | class), where `present` rows of the class have any value for the attribute."""
    whole = present + strength * n_values
    # Unsmoothed, a class that never has the attribute gets the limit: every value alike.
    alike = np.full(np.broadcast(count, whole).shape, 1 / max(n_values, 1))
    return np.asarray(np.divide(count + strength, whole, out=alike, where=whole > 0))


def likelihoods(counts: Array, strength: float) -> Floats:
    """The likelihood of each value that occurs, in the rows that `counts.any(axis=1)` picks."""
    seen = counts[counts.any(axis=1)]
    return likelihood(seen, seen.sum(axis=0), len(seen), strength)


def term(counts: Array, strength: float, frequencies: Floats) -> Floats:
    """What each value adds to each class's log score: log(certainty / frequency).

    That is the log-likelihood, less an amount that all classes share. Unseen values add 0.
    """
    given_class = likelihoods(counts, strength)
    table = np.zeros(counts.shape)
    with np.errstate(divide="ignore"):
        table[counts.any(axis=1)] = np.log(given_class / (given_class @ frequencies)[:, None])
    return table


def strength_for(counts: Array, smoothing: float | str | None) -> float:
    """The count to add to each value, for the `smoothing` option."""
    if smoothing == "tuned":
        return _tuned_strength(counts)
    return 1.0 if smoothing is None else float(smoothing)


def _tuned_strength(counts: Array) -> float:
    """The symmetric Dirichlet strength that best predicts each row's value from the other rows."""
    values, classes = np.nonzero(counts)
    count, present = counts[values, classes], counts.sum(axis=0)[classes]
    own, n_values = np.minimum(count, 1), int(counts.any(axis=1).sum())
    fits = [count @ np.log(likelihood(count - own, present - own, n_values, s)) for s in _STRENGTHS]
    return float(_STRENGTHS[np.argmax(np.round(fits, 9))])


def held_out_scores(
    counts: Sequence[Array], strengths: Sequence[float], rows: CodedRows, n_classes: int
) -> Floats:
    """The summed log-likelihoods of training rows, each with its own count taken out."""
    scores, everyone = np.zeros((len(rows.labels), n_classes)), np.arange(len(rows.labels))
    own, own_scores = np.minimum(rows.weights, 1), np.zeros(len(rows.labels))
    for table, strength, codes in zip(counts, strengths, rows.codes, strict=True):
        present, n_values = table.sum(axis=0), int(table.any(axis=1).sum())
        # A last row of zeros stands for unknown values, and for those that only this row has.
        table, codes = np.pad(table, [(0, 1), (0, 0)]), np.minimum(codes, len(table), dtype=np.intp)
        others = np.maximum(table[codes, rows.labels] - own, 0)
        is_seen = (others > 0) | (np.count_nonzero(table, axis=1)[codes] > 1)
        logs = _log(likelihood(table, present, n_values, strength))
        logs[-1] = 0
        scores += logs[np.where(is_seen, codes, -1)]
        rest = np.maximum(present[rows.labels] - own, 0)
        own_scores += _log(likelihood(others, rest, n_values, strength)) * is_seen
    scores[everyone, rows.labels] = own_scores
    return scores


def _log(chances: Floats) -> Floats:
    return np.log(np.maximum(chances, 1e-300))
