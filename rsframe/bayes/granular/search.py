"""Fit the single attributes, then add the groups that help on held-out rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from rsframe.bayes.granular.backfitting import Fit
from rsframe.bayes.granular.bases import Bases, Basis
from rsframe.bayes.granular.observations import Floats, Observations
from rsframe.bayes.granular.tables import Grid, Table

MOST_GROUPS = 24
SINGLE_SWEEPS = 3
FIRST_RATE = 0.5
ROUNDS = 5
GROUPS_PER_ROUND = 6
PARTNERS = 16
"""The strongest attributes are tried in every pair, and as an addition to every chosen group."""
ALL_TRIPLES_UP_TO = 9
KEPT_CANDIDATES = 30
LEAST_EVIDENCE = 2.0
LEAST_SAVING = 0.001
"""The share of the held-out loss that a group must save."""


def search(
    observations: Observations, bases: Bases, held: Floats, max_group: int, rng: np.random.Generator
) -> tuple[Fit, dict[tuple[int, ...], float]]:
    """A fit to all but the `held` weights, and the held-out loss that each of its groups saved."""
    fit, held = Fit(observations, observations.weights - held), held.astype(np.float32)
    singles = [Grid((basis,)) for basis in bases.singles.values()]
    singles.sort(key=lambda grid: -fit.evidence(grid)[0])
    fit.tables += [Table(grid, fit.logits) for grid in singles]
    # A short first step lets attributes that say the same thing share it.
    fit.sweep(rate=FIRST_RATE, adapts=False)
    for _ in range(SINGLE_SWEEPS):
        fit.sweep()
    return fit, _add_groups(fit, bases, held, max_group, rng) if max_group > 1 else {}


def _add_groups(
    fit: Fit, bases: Bases, held: Floats, max_group: int, rng: np.random.Generator
) -> dict[tuple[int, ...], float]:
    ranked = [table.grid.sides[0] for table in sorted(fit.tables, key=_strength, reverse=True)]
    partners = [side.attribute for side in ranked[:PARTNERS]]
    offers: list[tuple[int, ...]] = list(combinations(partners, 2))
    if len(ranked) > PARTNERS:
        offers += _interacting_pairs(ranked, fit.slopes, rng)
    if len(ranked) <= ALL_TRIPLES_UP_TO and max_group > 2:
        offers += combinations(partners, 3)

    gains: dict[tuple[int, ...], float] = {}
    tried: set[tuple[int, ...]] = set()
    candidates: list[Grid] = []
    for _ in range(ROUNDS):
        candidates += _grids(bases, offers, tried)
        evidence = {grid: fit.evidence(grid)[0] for grid in candidates}
        best = sorted(evidence.items(), key=lambda pair: -pair[1])[:KEPT_CANDIDATES]
        evidence = dict(best)
        added = _add_best(fit, evidence, held, min(GROUPS_PER_ROUND, MOST_GROUPS - len(gains)))
        if not added:
            break
        gains |= added
        fit.sweep()
        if len(gains) == MOST_GROUPS:
            break
        candidates = list(evidence)
        growing = (group for group in added if len(group) < max_group)
        offers = [(*group, at) for group in growing for at in partners if at not in group]
    return gains


def _add_best(
    fit: Fit, evidence: dict[Grid, float], held: Floats, most: int
) -> dict[tuple[int, ...], float]:
    """Try the likeliest candidates, which leave `evidence`. Returns the gains of those kept."""
    gains: dict[tuple[int, ...], float] = {}
    loss = fit.loss(held)
    for _ in range(3 * GROUPS_PER_ROUND):
        grid = max(evidence, key=evidence.__getitem__, default=None)
        if grid is None or evidence[grid] < LEAST_EVIDENCE or len(gains) == most:
            break
        # A group that has just been added may have taken up what this one had to say.
        evidence[grid], variance = fit.evidence(grid)
        if evidence[grid] < max(LEAST_EVIDENCE, 0.7 * max(evidence.values())):
            continue
        del evidence[grid]
        fit.tables.append(Table(grid, fit.logits, variance))
        fit.improve(fit.tables[-1])
        gain = loss - fit.loss(held)
        if gain > LEAST_SAVING * loss:
            gains[grid.attributes], loss = gain, loss - gain
        else:
            fit.remove_last()
    return gains


def _grids(
    bases: Bases, offers: Iterable[Sequence[int]], tried: set[tuple[int, ...]]
) -> Iterator[Grid]:
    for offer in offers:
        if (attributes := tuple(sorted(offer))) not in tried:
            tried.add(attributes)
            if sides := bases.group(attributes):
                yield Grid(sides)


def _strength(single: Table) -> float:
    """The variance of a single attribute's table over the rows."""
    values, shares = single.values[:, :-1], single.grid.sides[0].shares
    return float((np.square(values - (values @ shares)[:, None]) @ shares).sum())


def _interacting_pairs(
    sides: Sequence[Basis], slopes: Floats, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Screen all pairs at once for those that, like XOR, say more together than apart.

    Each attribute becomes one number, its rank or a random one for each value. One matrix product
    then correlates the product of every pair with the residuals of the worst-fitted class.
    """
    sides = sides[:2000]
    residuals = slopes[np.abs(slopes).sum(axis=1).argmax(), : min(20_000, 8_000_000 // len(sides))]
    numbers = np.empty((len(sides), len(residuals)), np.float32)
    for row, side in zip(numbers, sides, strict=True):
        levels = np.arange(side.length) if len(side.places) else rng.permutation(side.length)
        row[:] = levels.take(side.rows[: len(residuals)])
    numbers -= numbers.mean(axis=1, keepdims=True)
    numbers /= numbers.std(axis=1, keepdims=True) + 1e-6
    strength = np.triu(np.abs((numbers * residuals) @ numbers.T), 1)
    best = np.argpartition(-strength, PARTNERS, axis=None)[:PARTNERS]
    pairs = zip(*np.unravel_index(np.sort(best), strength.shape), strict=True)
    return [(sides[i].attribute, sides[j].attribute) for i, j in pairs if i < j]
