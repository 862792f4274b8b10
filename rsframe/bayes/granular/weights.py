"""Non-negative weights for terms, by penalised log loss."""

from dataclasses import dataclass

import numpy as np

from rsframe.bayes.granular.terms import Floats

NEWTON_STEPS = 8
ROUNDING = 1e-4


@dataclass(frozen=True)
class Loss:
    """The weighted log loss of scores, which are arrays of classes by rows."""

    log_prior: Floats
    observed: Floats
    weights: Floats

    def at(self, scores: Floats) -> tuple[float, Floats]:
        """Return the loss and the posterior probabilities."""
        scores = scores + self.log_prior
        scores -= scores.max(axis=0)
        # The floor avoids subnormal numbers, on which arithmetic is many times slower.
        posterior = np.exp(np.maximum(scores, -30))
        total = posterior.sum(axis=0)
        posterior /= total
        return float((self.observed * (np.log(total) - scores)).sum(dtype=float)), posterior

    def residuals(self, posterior: Floats) -> Floats:
        """Return the observed less the expected weight of each class in each row."""
        return self.observed - posterior * self.weights

    def slopes(self, terms: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        """Return how fast the loss falls with each term's weight, and F for the Hessian F·Fᵀ."""
        flat = len(terms), posterior.size
        descent = terms.reshape(flat) @ self.residuals(posterior).ravel()
        factor = terms - np.einsum("tcr,cr->tr", terms, posterior)[:, None]
        factor *= np.sqrt(posterior * self.weights)
        return descent.astype(np.float64), factor.reshape(flat)


@dataclass(frozen=True)
class Penalty:
    """The cost w·ridge·w / 2 + toll·w of weights w."""

    ridge: Floats
    toll: Floats

    @classmethod
    def around(cls, centre: Floats, ridge: Floats) -> "Penalty":
        """Return the penalty that is least at `centre`."""
        return cls(ridge, -ridge @ centre)

    def extended(self, ridge: float, tolls: list[float]) -> "Penalty":
        """Return the penalty with one more independent weight for each toll."""
        wider = np.eye(len(self.toll) + len(tolls)) * ridge
        wider[: len(self.toll), : len(self.toll)] = self.ridge
        return Penalty(wider, np.append(self.toll, tolls))


def hessian(factor: Floats, ridge: Floats) -> Floats:
    """Return F·Fᵀ + ridge, with the diagonal raised past the rounding of single precision."""
    matrix: Floats = factor @ factor.T + ridge
    matrix[np.diag_indices_from(matrix)] *= 1 + ROUNDING
    return matrix


def fit_weights(
    loss: Loss, terms: Floats, penalty: Penalty, start: Floats
) -> tuple[Floats, Floats]:
    """Return the weights ≥ 0 with the least loss plus penalty, and the posterior that they give."""
    from scipy.optimize import nnls

    def objective(weights: Floats) -> tuple[float, Floats]:
        value, posterior = loss.at(np.tensordot(weights.astype(np.float32), terms, 1))
        return value + float(weights @ (penalty.ridge @ weights / 2 + penalty.toll)), posterior

    weights = start
    value, posterior = objective(weights)
    for _ in range(NEWTON_STEPS):
        descent, factor = loss.slopes(terms, posterior)
        descent -= penalty.ridge @ weights + penalty.toll
        # A Newton step under the bound is a non-negative least-squares problem.
        root = np.linalg.cholesky(hessian(factor, penalty.ridge))
        target = root.T @ weights + np.linalg.solve(root, descent)
        step = nnls(root.T, target, maxiter=100 * len(weights))[0] - weights
        for length in 0.5 ** np.arange(10):
            lower, moved = objective(weights + length * step)
            if lower <= value:
                break
        else:
            break
        weights, posterior, gain, value = weights + length * step, moved, value - lower, lower
        if gain < 0.3 + 2e-3 * value:
            break
    return weights, posterior
