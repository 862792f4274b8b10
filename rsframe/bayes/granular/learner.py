"""Learn a recipe: search, average over folds, correct."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from rsframe.bayes.granular.correction import corrections
from rsframe.bayes.granular.grids import Grid, Grids, Integers
from rsframe.bayes.granular.recipe import Group, Recipe
from rsframe.bayes.granular.sample import Blend, Sample, Term
from rsframe.bayes.granular.search import SINGLE_BANDWIDTHS, search
from rsframe.bayes.granular.terms import CORRECTION_UNIT, Floats
from rsframe.bayes.granular.weights import Penalty, fit_weights

SAMPLE_ROWS = 60_000
GRID_BINS = 64
ORDERED_FROM = 3

# A search overfits a small sample, which is therefore searched once for each fold.
FOLDS = 5
MAX_FOLDED_ROWS = 6000
MAX_FOLDED_SCORES = 60_000  # classes × rows
# The search counts every row, and judges its candidates by the first rows only.
SEARCH_SCORES = 50_000  # classes × rows
# Before the evidence: the shares of naive Bayes, of the weighted singles and of the whole search.
MIXTURE = (0.15, 0.1, 0.75)
MIXTURE_RIDGE = 5.0
MAX_AVERAGED_GROUPS = 40
MIN_WEIGHT = 0.001
MAX_TOTAL_WEIGHT = 1e12  # keeps single precision from overflowing


def learn(
    codes: Integers,
    sizes: Sequence[int],
    ordered: Sequence[int],
    labels: Integers,
    weights: Floats,
    n_classes: int,
    seed: int,
) -> tuple[Recipe, Floats]:
    """Choose the groups of a model and their weights.

    Parameters
    ----------
    codes
        The sample, as attributes by rows.
    sizes
        Attribute j has the codes below ``sizes[j]``. The code ``sizes[j]`` is an unknown value,
        which is neither counted nor scored.
    ordered
        For each attribute, how many leading codes are ordered bins.
    labels
        Each row's class, below `n_classes`.
    weights
        How many rows each row stands for.
    n_classes
        The number of classes, which need not all occur in the sample.
    seed
        The same seed and sample give the same recipe.

    Returns
    -------
    recipe : Recipe
    held_out : numpy.ndarray
        The summed terms, as rows by classes, of models that did not count the row.
    """
    rows = len(labels)
    if n_classes < 2 or not rows or not any(sizes):
        return Recipe(()), np.zeros((rows, n_classes))
    rng = np.random.default_rng(seed)
    order = rng.permutation(rows)
    labels = labels[order].astype(np.intp)
    weights = weights[order] / max(1.0, float(weights.sum()) / MAX_TOTAL_WEIGHT)
    grids = Grids(codes.take(order, axis=1), sizes, ordered, n_classes)

    naive = {Term(grid, SINGLE_BANDWIDTHS[1]): len(grids.singles) ** -0.5 for grid in grids.singles}
    searched_rows = max(SEARCH_SCORES // n_classes, min(1500, 3 * SEARCH_SCORES // n_classes), 1)
    scores = np.zeros((len(MIXTURE), n_classes, rows), np.float32)
    folds = []
    for training, held_share in _folds(labels, weights, n_classes):
        blends = naive, *search(Sample(labels, training, n_classes, searched_rows), grids, rng)
        scores += Sample(labels, training, n_classes, rows).scores(blends) * held_share
        folds.append(blends)

    loss = Sample(labels, weights, n_classes, rows).loss
    penalty = Penalty.around(np.array(MIXTURE), MIXTURE_RIDGE * np.eye(len(MIXTURE)))
    mixture, _ = fit_weights(loss, scores, penalty, np.array(MIXTURE))
    tables = _merge(folds, mixture)
    corrected, held_out = corrections(
        tables, np.tensordot(mixture.astype(np.float32), scores, 1), loss
    )
    groups = tuple(_group(grid, blend, corrected.get(grid)) for grid, blend in tables.items())
    return Recipe(groups), held_out.T[np.argsort(order)].astype(np.float64)


def _folds(labels: Integers, weights: Floats, n_classes: int) -> Iterator[tuple[Floats, Floats]]:
    """Yield each fold's training weights, and the share of each row that it scores."""
    rows = len(labels)
    if rows > MAX_FOLDED_ROWS or rows * n_classes > MAX_FOLDED_SCORES:
        yield weights, np.ones(rows, np.float32)
        return
    # The rows that a weighted row stands for are dealt to the folds in turn, class by class.
    first_fold = np.argsort(np.argsort(labels, kind="stable"))
    each, rest = np.divmod(weights, FOLDS)
    for fold in range(FOLDS):
        held = each + np.clip(rest - (fold - first_fold) % FOLDS, 0, 1)
        share = np.divide(held, weights, out=np.full(rows, 1 / FOLDS), where=weights > 0)
        yield weights - held, share.astype(np.float32)


def _merge(folds: Sequence[Sequence[Blend]], mixture: Floats) -> dict[Grid, dict[float, float]]:
    """Average the folds' blends into a weight for each bandwidth of each grid, singles first."""
    tables: dict[Grid, dict[float, float]] = defaultdict(lambda: defaultdict(float))
    for blends in folds:
        for share, blend in zip(mixture.tolist(), blends, strict=True):
            for (grid, bandwidth), weight in blend.items():
                tables[grid][bandwidth] += share * weight / len(folds)
    total = {grid: sum(blend.values()) for grid, blend in tables.items()}
    used = [grid for grid in tables if total[grid] >= MIN_WEIGHT]
    singles = [grid for grid in used if len(grid.axes) == 1]
    groups = sorted((grid for grid in used if len(grid.axes) > 1), key=lambda grid: -total[grid])
    return {grid: tables[grid] for grid in singles + groups[:MAX_AVERAGED_GROUPS]}


def _group(grid: Grid, blend: dict[float, float], correction: Floats | None) -> Group:
    units = [] if correction is None else np.rint(correction.T / CORRECTION_UNIT).ravel().tolist()
    return Group(
        grid.attributes,
        cells=tuple(axis.cells for axis in grid.axes),
        ordered=grid.ordered,
        blend=tuple(sorted(pair for pair in blend.items() if pair[1] > 0)),
        correction=tuple(map(int, units)),
    )
