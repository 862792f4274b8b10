"""How far each cell of a term speaks for a class, in nats. Classes are last in every table."""

import numpy as np

from rsframe.bayes.learned import Floats

# Unsmoothed tables hold −∞. Past this many nats a class is ruled out either way.
DECISIVE = 700.0


def log_odds(table: Floats, frequencies: Floats) -> Floats:
    """What each cell adds to the log odds of each class against all the others.

    The others weigh as much as their `frequencies`. With two classes that plays no part, and the
    result is the difference of the two scores.

    >>> log_odds(np.log([[4.0, 1.0, 3.0]]), np.array([0.2, 0.4, 0.4]))[0, 0].round(4).item()
    0.6931
    """
    if len(frequencies) == 1:
        return np.zeros_like(table)
    weights = np.log(frequencies)
    return table - (_of_the_others(table + weights) - _of_the_others(weights))


def lead(table: Floats, frequencies: Floats) -> Floats:
    """Each class's score less the mean score of the others, weighted by their `frequencies`."""
    finite = np.maximum(table, -DECISIVE)
    mean = (finite @ frequencies)[..., None]
    return np.asarray((finite - mean) / np.maximum(1 - frequencies, 1e-12))


def _of_the_others(logs: Floats) -> Floats:
    """For each class, the logarithm of the summed exponentials of all the other classes."""
    nothing = np.full((*logs.shape[:-1], 1), -np.inf)
    before = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :-1]], -1), -1)
    after = np.logaddexp.accumulate(np.concatenate([nothing, logs[..., :0:-1]], -1), -1)
    return np.asarray(np.logaddexp(before, after[..., ::-1]))
