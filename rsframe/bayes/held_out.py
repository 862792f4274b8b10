"""Scores of training rows by a model that did not learn from them, and how good those are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]

# As in evaluation, one row cannot make the log loss infinite.
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """Each row's class code and weight, and the log scores as rows by classes."""

    labels: NDArray[np.intp]
    weights: Floats
    scores: Floats

    def probabilities(self) -> NDArray[np.float64]:
        odds = np.exp(self.scores - self.scores.max(axis=1, keepdims=True), dtype=np.float64)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Performance:
    """Accuracy and log loss on held-out rows, beside those of guessing by the class frequencies."""

    rows: int
    accuracy: float
    log_loss: float
    guess_accuracy: float
    guess_log_loss: float

    @classmethod
    def of(cls, held_out: HeldOutScores, frequencies: Floats) -> Performance:
        labels, weights = held_out.labels, held_out.weights

        def figures(predicted: Any, chances: Floats) -> tuple[float, float]:
            losses = -np.log(np.maximum(chances, _LEAST_PROBABILITY))
            accuracy, loss = np.average([predicted == labels, losses], axis=1, weights=weights)
            return float(accuracy), float(loss)

        stated = held_out.probabilities()
        own = figures(stated.argmax(axis=1), stated[np.arange(len(labels)), labels])
        guessed = figures(frequencies.argmax(), frequencies[labels])
        return cls(round(weights.sum()), *own, *guessed)
