"""The granular method from top to bottom: search on folds, refit on all the rows, finish."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
from threadpoolctl import ThreadpoolController

from rsframe.bayes.granular.backfitting import Fit, by_class
from rsframe.bayes.granular.bases import Bases, Column
from rsframe.bayes.granular.blending import best_shares, blend, naive_scores
from rsframe.bayes.granular.finishing import Scores, finished
from rsframe.bayes.granular.observations import Observations
from rsframe.bayes.granular.search import MOST_GROUPS, search
from rsframe.bayes.granular.tables import Table
from rsframe.bayes.held_out import HeldOutScores
from rsframe.counting.cells import CodedRows

MAX_GROUP = 4
FINAL_SWEEPS = 3
SEARCHED_ROWS = 5_000
"""A sample this small is blended, and is searched on as many folds as add up to this many rows."""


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
        parts, naive, is_small = [], [], len(observations) <= SEARCHED_ROWS
        for held in islice(observations.folds(rng), max(SEARCHED_ROWS // len(observations), 1)):
            fit, saved = search(observations, bases, held, max_group, rng)
            gains.update(saved)
            for table in fit.tables:
                found[table.grid.attributes].append(table)
            at = np.flatnonzero(held)
            scores = by_class(fit.scores[:, at] - fit.start)
            parts.append((observations.labels[at], held[at], scores))
            if is_small:
                naive.append(naive_scores(fit, at))
        held_out = HeldOutScores(*map(np.concatenate, zip(*parts, strict=True)))

        kept = {group for group, _ in gains.most_common(MOST_GROUPS)}
        chosen = [each for key, each in found.items() if len(key) == 1 or key in kept]
        fit = Fit(observations, observations.weights, fit.level)
        fit.include([_averaged(each, len(parts)) for each in chosen])
        for _ in range(FINAL_SWEEPS):
            fit.sweep(adapts=len(parts) == 1)
        if is_small:
            other = np.concatenate(naive)
            shares = best_shares(held_out, other, by_class(fit.start))
            blend(fit, shares)
            held_out = replace(held_out, scores=shares[0] * held_out.scores + shares[1] * other)
        return finished(fit, max_group == 1), held_out


def _averaged(tables: Sequence[Table], folds: int) -> Table:
    """The mean of a table over the folds, where a fold that did not choose it counts as 0."""
    mean = tables[0]
    mean.amounts = np.sum([table.amounts for table in tables], axis=0) / folds
    mean.values = np.sum([table.values for table in tables], axis=0) / folds
    mean.expect(np.sum([table.variances for table in tables], axis=0) / folds)
    mean.last_gain = np.inf
    return mean


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
