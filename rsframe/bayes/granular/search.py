"""Forward selection of groups, starting from the weighted single attributes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rsframe.bayes.granular.grids import Grid, Grids
from rsframe.bayes.granular.sample import Blend, Sample, Term
from rsframe.bayes.granular.terms import Floats
from rsframe.bayes.granular.weights import ROUNDING, Loss, Penalty, fit_weights, hessian

SINGLE_BANDWIDTHS = (0.03, 0.1, 0.4)
GROUP_BANDWIDTH = 0.05  # times the square root of the number of attributes
SHARPER = 0.3  # a chosen group is offered again at this share of its bandwidth

MAX_SINGLES = 64  # attributes with weights of their own
MAX_PARTNERS = 20  # attributes that are tried in every pair and every extension
MAX_GROUPS = 20
RANDOM_TRIPLES = 60
ROUNDS = 8
TERMS_PER_ROUND = 4
KEPT_CANDIDATES = 100

# Prior variances of the single attributes' weights: of each one, and of their common level.
SINGLE_VARIANCE = 0.3
LEVEL_VARIANCE = 1.0
GROUP_RIDGE = 5.0
# The best of many candidates looks good by chance, so its slope is discounted by so many standard
# errors: when it is chosen, and when its weight is fitted.
CHOICE_DISCOUNT = 1.5
WEIGHT_DISCOUNT = 0.5
MIN_GAIN = 0.3  # nats
GROUP_TOLL = 0.5  # nats for each unit of weight


@dataclass(frozen=True)
class Fit:
    """Terms, their leave-one-out values, and the weights that suit them best."""

    terms: list[Term]
    values: Floats
    penalty: Penalty
    weights: Floats
    posterior: Floats

    @property
    def blend(self) -> Blend:
        pairs = zip(self.terms, self.weights.tolist(), strict=True)
        return {term: weight for term, weight in pairs if weight > 0}


def search(sample: Sample, grids: Grids, rng: np.random.Generator) -> tuple[Blend, Blend]:
    """Return the best blend of single attributes, and the best found with groups as well."""
    ranked = sorted(
        grids.singles,
        key=lambda grid: sample.loss.at(sample.leave_one_out(Term(grid, SINGLE_BANDWIDTHS[1])))[0],
    )
    partners = [grid.attributes[0] for grid in ranked[:MAX_PARTNERS]]
    fit = additive = _fit_singles(sample, ranked[:MAX_SINGLES])

    triples = list(combinations(partners, 3))
    attribute_sets = [
        *combinations(partners, 2),
        *(triples[i] for i in rng.permutation(len(triples))[:RANDOM_TRIPLES]),
    ]
    if len(ranked) > MAX_PARTNERS:
        attribute_sets += _interacting_pairs(ranked, sample.loss.residuals(fit.posterior), rng)
    offers = list(_group_terms(grids, attribute_sets))

    tried: set[Term] = set()
    candidates: dict[Term, Floats] = {}
    for _ in range(ROUNDS):
        for term in offers:
            if term not in tried:
                tried.add(term)
                candidates[term] = sample.leave_one_out(term)
        tolls, runners_up = _choose(sample.loss, fit, candidates) if candidates else ({}, [])
        if not tolls:
            break
        values = np.concatenate([fit.values, [candidates[term] for term in tolls]])
        penalty = fit.penalty.extended(GROUP_RIDGE, list(tolls.values()))
        start = np.append(fit.weights, np.zeros(len(tolls)))
        fitted = fit_weights(sample.loss, values, penalty, start)
        fit = Fit([*fit.terms, *tolls], values, penalty, *fitted)
        candidates = {term: candidates[term] for term in runners_up}
        offers = [offer for term in tolls for offer in _successors(grids, term, partners)]
    return additive.blend, fit.blend


def _fit_singles(sample: Sample, singles: list[Grid]) -> Fit:
    terms, shares = [], []
    for grid in singles:
        bandwidths = SINGLE_BANDWIDTHS if any(grid.ordered) else SINGLE_BANDWIDTHS[1:2]
        terms += [Term(grid, bandwidth) for bandwidth in bandwidths]
        shares += [1 / len(bandwidths)] * len(bandwidths)
    share = np.array(shares)
    covariance = SINGLE_VARIANCE * np.diag(share) + LEVEL_VARIANCE * np.outer(share, share)
    penalty = Penalty.around(share / len(singles), np.linalg.inv(covariance))
    values = np.array([sample.leave_one_out(term) for term in terms])
    start = share * min(1, 3 / len(singles))
    return Fit(terms, values, penalty, *fit_weights(sample.loss, values, penalty, start))


def _group_terms(grids: Grids, attribute_sets: Iterable[Iterable[int]]) -> Iterator[Term]:
    for grid in filter(None, map(grids.group, attribute_sets)):
        yield Term(grid, GROUP_BANDWIDTH * len(grid.axes) ** 0.5)


def _successors(grids: Grids, term: Term, partners: list[int]) -> Iterator[Term]:
    attributes = term.grid.attributes
    yield from _group_terms(grids, ((*attributes, j) for j in partners if j not in attributes))
    if any(term.grid.ordered):
        yield Term(term.grid, term.bandwidth * SHARPER)


def _interacting_pairs(
    singles: list[Grid], residuals: Floats, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Screen all pairs at once for those that, like XOR, say more together than apart.

    Each attribute becomes one number, its rank or a random one for each value. One matrix product
    then correlates the product of every pair with the residuals of the worst-fitted class.
    """
    singles = singles[:2000]
    residual = residuals[np.abs(residuals).sum(axis=1).argmax(), : 8_000_000 // len(singles)]
    axes = [grid.axes[0] for grid in singles]
    numbers = np.empty((len(axes), len(residual)), np.float32)
    for row, axis in zip(numbers, axes, strict=True):
        levels = np.arange(axis.size) if axis.ordered else rng.permutation(axis.size)
        row[:] = levels[axis.rows[: len(residual)]]
    numbers -= numbers.mean(axis=1, keepdims=True)
    numbers /= numbers.std(axis=1, keepdims=True) + 1e-6
    strength = np.triu(np.abs((numbers * residual) @ numbers.T), 1)
    best = np.argpartition(-strength, MAX_PARTNERS, axis=None)[:MAX_PARTNERS]
    pairs = zip(*np.unravel_index(np.sort(best), strength.shape), strict=True)
    return [(axes[i].attribute, axes[j].attribute) for i, j in pairs if i < j]


def _choose(
    loss: Loss, fit: Fit, candidates: dict[Term, Floats]
) -> tuple[dict[Term, float], list[Term]]:
    """Return the best few candidates with the tolls on their weights, and the next best.

    A candidate is judged by the gain of a Newton step in which the other weights move too, so it
    earns nothing for what the model, or an earlier choice of this round, already says.
    """
    terms = list(candidates)
    descent, factor = loss.slopes(np.array(list(candidates.values())), fit.posterior)
    free = fit.weights > 0
    _, fitted = loss.slopes(fit.values[free], fit.posterior)
    root = np.linalg.cholesky(hessian(fitted, fit.penalty.ridge[np.ix_(free, free)]))
    overlap = np.linalg.solve(root, fitted @ factor.T)
    curvature = np.einsum("ij,ij->i", factor, factor) * (1 + ROUNDING) - (overlap**2).sum(axis=0)

    groups = {term.grid for term in fit.blend if len(term.grid.axes) > 1}
    promise = descent / np.sqrt(np.maximum(curvature, 0) + GROUP_RIDGE)
    tolls: dict[Term, float] = {}
    for _ in range(TERMS_PER_ROUND):
        error = np.sqrt(np.maximum(curvature, 0))
        scale = np.sqrt(error**2 + GROUP_RIDGE)
        gains = (np.maximum(descent - CHOICE_DISCOUNT * error, 0) / scale) ** 2 / 2
        gains *= [
            term not in tolls and (len(groups) < MAX_GROUPS or term.grid in groups)
            for term in terms
        ]
        best = int(gains.argmax())
        if gains[best] < MIN_GAIN:
            break
        tolls[terms[best]] = GROUP_TOLL + WEIGHT_DISCOUNT * error[best]
        groups.add(terms[best].grid)
        # One more row of the Cholesky factor takes the chosen term out of the others.
        shared = (factor @ factor[best] - overlap.T @ overlap[:, best]) / scale[best]
        descent = descent - shared * descent[best] / scale[best]
        curvature = curvature - shared**2
        overlap = np.vstack([overlap, shared])
    ranked = (terms[i] for i in np.argsort(-promise)[:KEPT_CANDIDATES])
    return tolls, [term for term in ranked if term not in tolls]
