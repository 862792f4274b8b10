"""Time scikit-rough on a saved array of codes from 0, whose last column is the decision.

It needs NumPy 1, so this runs in an environment of its own and prints its results as JSON.
"""

import json
import sys
import time

import numpy as np
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import entropy
from skrough.rough import get_gamma_value


def gamma(table):
    sizes, attributes = table.max(axis=0) + 1, list(range(table.shape[1] - 1))
    return get_gamma_value(table[:, :-1], sizes[:-1], table[:, -1], sizes[-1], attributes)


def reduct_length(table):
    (found,) = get_approx_reduct_greedy_heuristic(table[:, :-1], table[:, -1], entropy, 0.0, seed=0)
    return len(found.attrs)


def timed(job, table):
    job(np.asfortranarray(table[:1000]))  # Compile first.
    start = time.perf_counter()
    return job(table), time.perf_counter() - start


if __name__ == "__main__":
    rows = np.asfortranarray(np.load(sys.argv[1]))
    print(json.dumps([timed(gamma, rows), timed(reduct_length, rows)]))
