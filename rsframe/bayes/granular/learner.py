"""The granular method from top to bottom: search on folds, refit on all the rows, finish."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np
from threadpoolctl import ThreadpoolController

from rsframe.bayes.granular.backfitting import Fit, by_class
from rsframe.bayes.granular.bases import Bases, Column
from rsframe.bayes.granular.finishing import Scores, finished
from rsframe.bayes.granular.observations import Observations
from rsframe.bayes.granular.search import MOST_GROUPS, search
from rsframe.bayes.granular.tables import Table
from rsframe.bayes.held_out import HeldOutScores
from rsframe.counting.cells import CodedRows

MAX_GROUP = 4
FINAL_SWEEPS = 3
SEARCHED_ROWS = 5_000
"""A small sample is searched once for each fold, as long as that adds up to this many rows."""


def learn(
    rows: CodedRows, columns: Sequence[Column], n_classes: int, max_group: int, seed: int
) -> tuple[list[Scores], HeldOutScores]:
    """The tables of a model, and held-out scores, which like the tables leave out the prior.

    The result depends on the seed and on the weight of each distinct row, not on the rows' order.
    """
    rng = np.random.default_rng(seed)
    observations = Observations.of(rows, n_classes, rng)
    # The matrices are small. More threads only spin, which on a busy machine multiplies the time.
    with _thread_pools().limit(limits=1, user_api="blas"):
        bases = Bases(observations, columns)
        if n_classes < 2 or not bases.singles:
            nothing = np.zeros((len(observations), n_classes))
            return [], HeldOutScores(observations.labels, observations.weights, nothing)

        found: dict[tuple[int, ...], list[Table]] = defaultdict(list)
        gains: Counter[tuple[int, ...]] = Counter()
        parts = []
        for held in islice(observations.folds(rng), max(SEARCHED_ROWS // len(observations), 1)):
            fit, saved = search(observations, bases, held, max_group, rng)
            gains.update(saved)
            for table in fit.tables:
                found[table.grid.attributes].append(table)
            at = np.flatnonzero(held)
            parts.append((observations.labels[at], held[at], fit.scores[:, at] - fit.start))
        labels, weights, scores = (
            np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
        )

        kept = {group for group, _ in gains.most_common(MOST_GROUPS)}
        level, fit = fit.level, Fit(observations, observations.weights)
        fit.level = level
        fit.include(
            [
                _averaged(each, len(parts))
                for key, each in found.items()
                if len(key) == 1 or key in kept
            ]
        )
        for _ in range(FINAL_SWEEPS):
            fit.sweep(adapts=len(parts) == 1)
        return finished(fit, max_group == 1), HeldOutScores(labels, weights, by_class(scores))


def _averaged(tables: Sequence[Table], folds: int) -> Table:
    """The mean of a table over the folds, where a fold that did not choose it counts as 0."""
    mean = tables[0]
    mean.amounts = np.sum([table.amounts for table in tables], axis=0) / folds
    mean.values = np.sum([table.values for table in tables], axis=0) / folds
    mean.variances = np.sum([table.variances for table in tables], axis=0) / folds
    return mean


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
