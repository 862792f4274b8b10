"""Non-negative weights for the terms, by penalised log loss."""

from dataclasses import dataclass

import numpy as np

from rsframe.bayes.granular.terms import Floats


@dataclass(frozen=True)
class Loss:
    """The log loss of scores, which are arrays of classes by rows."""

    log_prior: Floats
    observed: Floats
    weights: Floats

    def at(self, scores: Floats) -> tuple[float, Floats]:
        """Return the loss and the posterior probabilities."""
        scores = scores + self.log_prior
        scores -= scores.max(axis=0)
        posterior = np.exp(scores)
        total = posterior.sum(axis=0)
        posterior /= total
        return float((self.observed * (np.log(total) - scores)).sum(dtype=float)), posterior

    def slopes(self, terms: Floats, posterior: Floats) -> tuple[Floats, Floats]:
        """Return the gradient in the terms' weights, and the Hessian as a factor times itself."""
        expected = posterior * self.weights
        gradient = terms.reshape(len(terms), -1) @ (expected - self.observed).ravel()
        factor = terms - np.einsum("tcr,cr->tr", terms, posterior)[:, None]
        factor *= np.sqrt(expected)
        return gradient, factor.reshape(len(terms), -1)


def fit_weights(
    loss: Loss, terms: Floats, start: Floats, ridge: Floats, toll: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Minimise loss + w·ridge·w / 2 + toll·w over w ≥ 0 by Newton steps."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls

    def objective(w: Floats) -> tuple[float, Floats]:
        value, posterior = loss.at(np.tensordot(w.astype(np.float32), terms, 1))
        return value + float(w @ ridge @ w / 2 + toll @ w), posterior

    weights = start
    value, posterior = objective(weights)
    for _ in range(steps):
        gradient, factor = loss.slopes(terms, posterior)
        hessian = factor @ factor.T + ridge
        hessian += np.diag(1e-4 * np.diag(hessian))
        root = cholesky(hessian)
        target = hessian @ weights - gradient - ridge @ weights - toll
        step = nnls(root, solve_triangular(root, target, trans="T"), maxiter=10000)[0] - weights
        for length in 0.5 ** np.arange(10):
            lower, moved = objective(weights + length * step)
            if lower <= value:
                break
        else:
            break
        weights, posterior, gain, value = weights + length * step, moved, value - lower, lower
        if gain < 0.1 + 1e-4 * value:
            break
    return weights, posterior
