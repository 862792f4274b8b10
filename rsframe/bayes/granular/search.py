"""Choose the groups and their weights on a sample."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.bayes.granular.recipe import Group, Recipe
from rsframe.bayes.granular.sample import Sample
from rsframe.bayes.granular.terms import Floats, class_shares
from rsframe.bayes.granular.weights import Loss, fit_weights

SAMPLE_ROWS = 60_000
GRID_BINS = 64
ORDERED_FROM = 3

SINGLE_BANDWIDTHS = (0.03, 0.1, 0.4)
GROUP_BANDWIDTH = 0.05


def learn(
    codes: NDArray[np.integer[Any]],
    sizes: Sequence[int],
    ordered: Sequence[int],
    labels: NDArray[np.integer[Any]],
    weights: Floats,
    n_classes: int,
    seed: int,
) -> tuple[Recipe, Floats]:
    """Choose a recipe, and score each row as if it had been left out."""
    rows = len(labels)
    if not len(sizes) or n_classes < 2:
        return Recipe(()), np.zeros((rows, n_classes))
    order = np.random.default_rng(seed).permutation(rows)
    scored = min(rows, max(50_000 // n_classes, 1500))
    sample = Sample(
        codes[:, order], sizes, ordered, labels[order], weights[order], n_classes, scored
    )
    mass = sample.weights[:scored].astype(np.float32)
    loss = Loss(
        np.log(class_shares(sample.class_counts))[:, None].astype(np.float32),
        (sample.labels[:scored] == np.arange(n_classes)[:, None]) * mass,
        mass,
    )
    merit = [loss.at(sample.term(sample.single(j), 0.1))[0] for j in range(len(sizes))]
    ranked = np.argsort(merit)[:64].tolist()
    top = ranked[:20]
    keys = [
        (sample.single(j), bandwidth)
        for j in sorted(ranked)
        for bandwidth in (SINGLE_BANDWIDTHS if ordered[j] else SINGLE_BANDWIDTHS[:1])
    ]
    singles = len(keys)
    share = np.array([1 / 3 if group.ordered[0] else 1 for group, _ in keys])
    single_ridge = np.linalg.inv(np.diag(share) / 3 + np.outer(share, share) / 0.3)
    terms = np.array([sample.term(*key) for key in keys])

    def refit(start: Floats, steps: int) -> tuple[Floats, Floats]:
        ridge = np.eye(len(keys)) * 6
        ridge[:singles, :singles] = single_ridge
        toll = np.ones(len(keys))
        toll[:singles] = -single_ridge @ share / len(ranked)
        return fit_weights(loss, terms, start, ridge, toll, steps)

    fitted, posterior = refit(share * min(1, 3 / len(ranked)), 8)
    offers: list[tuple[int, ...]] = list(combinations(top, 2))
    seen: set[frozenset[int]] = set()
    pool: dict[tuple[Group, float], Floats] = {}
    for _ in range(6):
        for attributes in offers:
            group = None if frozenset(attributes) in seen else sample.group(attributes)
            seen.add(frozenset(attributes))
            if group:
                key = group, GROUP_BANDWIDTH * len(attributes) ** 0.5
                pool[key] = sample.term(*key)
        gains = {}
        for key, term in pool.items():
            gradient, factor = loss.slopes(term[None], posterior)
            gains[key] = min(gradient[0], 0) ** 2 / (2 * (factor[0] @ factor[0] + 6))
        best = sorted(gains, key=gains.__getitem__, reverse=True)
        new = [key for key in best[: 8 if rows < 10_000 else 4] if gains[key] > 1.2]
        if not new:
            break
        keys += new
        terms = np.concatenate([terms, [pool[key] for key in new]])
        pool = {key: pool[key] for key in best[len(new) : 100]}
        fitted, posterior = refit(np.r_[fitted, np.zeros(len(new))], 3)
        offers = [(*g.attributes, j) for g, _ in new[:4] for j in top if j not in g.attributes]
    blends: dict[Group, list[tuple[float, float]]] = {}
    for (group, bandwidth), weight in zip(keys, fitted.tolist(), strict=True):
        if weight > 1e-3:
            blends.setdefault(group, []).append((bandwidth, weight))
    whole = Sample(codes, sizes, ordered, labels, weights, n_classes, rows)
    held_out = np.zeros((n_classes, rows))
    for group, blend in blends.items():
        for bandwidth, weight in blend:
            held_out += weight * whole.term(group, bandwidth)
    return Recipe(tuple(replace(g, blend=tuple(b)) for g, b in blends.items())), held_out.T
