"""Blend a fit with naive Bayes, whose tables a few rows can settle.

On a small table, attributes that say the same leave a joint fit free to trust the wrong one. Naive
Bayes trusts them all. Held-out rows say how much of each to take.
"""

import numpy as np

from rsframe.bayes.granular.backfitting import Fit, by_class
from rsframe.bayes.granular.observations import Floats
from rsframe.bayes.granular.tables import Table
from rsframe.bayes.held_out import HeldOutScores

# A row counts for its neighbouring bins too, over about this share of the attribute's range.
BANDWIDTH = 0.08
PRIOR_ROWS = 2.0
# The shares of the fit and of naive Bayes to expect, and how firmly.
EXPECTED_SHARES = np.array([0.8, 0.1])
FIRMNESS = np.array([10.0, 40.0])
_STEPS = 8


def naive_values(fit: Fit) -> dict[Table, Floats]:
    """What each single attribute says by itself. A monotone one is left to the fit."""
    labels, classes = fit.observations.labels, fit.observations.n_classes
    shares = (np.bincount(labels, fit.weights, classes) + 0.5)[:, None]
    shares /= shares.sum()
    found: dict[Table, Floats] = {}
    for table in fit.tables:
        side, *others = table.grid.sides
        if others or table.grid.is_monotone:
            continue
        flat = np.bincount(labels * side.length + table.cells, fit.weights, classes * side.length)
        counts, bins = flat.reshape(classes, -1), len(side.places)
        nearness = np.exp(-np.abs(side.places[:, None] - side.places) / BANDWIDTH)
        counts[:, :bins] = counts[:, :bins] @ nearness
        counts[:, -1] = 0
        values = np.log((counts / shares + PRIOR_ROWS) / (counts.sum(axis=0) + PRIOR_ROWS))
        found[table] = (np.diff(values, axis=0) if classes == 2 else values).astype(np.float32)
    return found


def naive_scores(fit: Fit, rows: np.ndarray) -> Floats:
    """The sum of the `naive_values` of some rows, by class."""
    parts = (values[:, table.cells[rows]] for table, values in naive_values(fit).items())
    return by_class(sum(parts, np.zeros((fit.logits, len(rows)), np.float32)))


def best_shares(held_out: HeldOutScores, naive: Floats, start: Floats) -> Floats:
    """The factors of the fit's and the naive scores that give the least held-out loss."""
    parts, shares = np.array([held_out.scores, naive], np.float64), EXPECTED_SHARES
    observed = parts[:, np.arange(len(naive)), held_out.labels]
    for _ in range(_STEPS):
        scores = start + np.tensordot(shares, parts, 1)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        expected = np.einsum("prc,rc->pr", parts, chances)
        spread = (parts - expected[..., None]) * np.sqrt(chances * held_out.weights[:, None])
        bend = np.einsum("prc,qrc->pq", spread, spread) + np.diag(FIRMNESS)
        slope = (observed - expected) @ held_out.weights - FIRMNESS * (shares - EXPECTED_SHARES)
        step = np.linalg.solve(bend, slope)
        shares = np.maximum(shares + step / max(1, 4 * np.abs(step).max()), 0)
    return shares


def blend(fit: Fit, shares: Floats) -> None:
    own, naive = map(float, shares)
    additions = naive_values(fit)
    fit.revalue([own * table.values + naive * additions.get(table, 0) for table in fit.tables])
