import itertools
import json
import math

import numpy as np
import pytest

from rsframe.bayes.granular import Group, Recipe, learn, tables
from rsframe.bayes.granular.grids import MAX_CELLS, Grids
from rsframe.bayes.granular.sample import Sample, Term


def cells_of(group, codes, sizes):
    """Return the table's shape, each row's cell on each axis, and the rows that have one."""
    shape, index, known = [], [], np.ones(codes.shape[1], bool)
    for j, cells in zip(group.attributes, group.cells, strict=True):
        cells = list(range(sizes[j]) if cells is None else cells)
        shape.append(max(cells) + 1)
        index.append(np.array([*cells, 0])[codes[j]])
        known &= codes[j] < sizes[j]
    return shape, index, known


def summed_terms(recipe, codes, sizes, labels, weights, n_classes, new):
    counts = []
    for group in recipe.groups:
        shape, index, known = cells_of(group, codes, sizes)
        counts.append(np.zeros((*shape, n_classes)))
        np.add.at(counts[-1], (*index, labels), weights * known)
    terms = tables(recipe, counts, np.bincount(labels, weights, n_classes))
    scores = np.zeros((new.shape[1], n_classes))
    for group, table in zip(recipe.groups, terms, strict=True):
        _, index, known = cells_of(group, new, sizes)
        scores += table[tuple(index)] * known[:, None]
    return scores


def fit(codes, sizes, labels, *, ordered=None, weights=None, n_classes=2, new=None, seed=0):
    """Return the recipe, the held-out posteriors and the posteriors of the new rows."""
    codes, labels = np.asarray(codes, np.uint32), np.asarray(labels, np.uint32)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    ordered = ordered or [0] * len(sizes)
    recipe, held_out = learn(codes, sizes, ordered, labels, weights, n_classes, seed)
    new = codes if new is None else new
    scores = summed_terms(recipe, codes, sizes, labels, weights, n_classes, new)

    def posterior(terms):
        masses = np.bincount(labels, weights, n_classes) * np.exp(terms - terms.max(1)[:, None])
        return masses / masses.sum(axis=1, keepdims=True)

    return recipe, posterior(held_out), posterior(scores)


def accuracy(posterior, labels):
    return np.mean(posterior.argmax(axis=1) == labels)


def log_loss(posterior, labels):
    return -np.log(posterior[np.arange(len(labels)), labels]).mean()


def test_tables_follow_their_formulas():
    """Saved models depend on these formulas, written here once more with plain numbers."""
    counts = np.random.default_rng(0).integers(0, 6, (4, 2, 3)).astype(float)
    counts[3, 1] = 0
    class_counts = counts.sum(axis=(0, 1))
    shares = (class_counts + 0.5) / (class_counts.sum() + 1.5)

    def near(a, b):  # three ordered bins, then a null
        return math.exp(-abs(a - b) / 3 / 0.2) if max(a, b) < 3 else float(a == b)

    def term(rows, expected, pull):
        return np.log((rows + pull * expected) / (rows.sum() + pull) / expected)

    single = Group((0,), (None,), (3,), ((0.2, 0.7),))
    pair = Group((0, 1), (None, None), (3, 0), ((0.2, 1.5),), tuple(range(24)))
    got = tables(Recipe((single, pair)), [counts.sum(axis=1), counts], class_counts)
    for a, b in itertools.product(range(4), range(2)):
        first = term(sum(near(a, i) * counts[i].sum(axis=0) for i in range(4)), shares, 3)
        naive = shares * np.exp(first + term(counts[:, b].sum(axis=0), shares, 3))
        both = term(sum(near(a, i) * counts[i, b] for i in range(4)), naive / naive.sum(), 1)
        correction = (6 * a + 3 * b + np.arange(3)) / 1000
        assert got[0][a] == pytest.approx(0.7 * first)
        assert got[1][a, b] == pytest.approx(1.5 * both + correction)


@pytest.mark.parametrize("attributes", [(0,), (1,), (0, 1), (0, 2), (0, 1, 2)])
def test_leave_one_out_equals_counting_without_the_row(attributes):
    rng = np.random.default_rng(1)
    sizes, ordered = [41, 5, 30], [40, 0, 30]
    codes = np.array([rng.integers(0, size + (size == 5), 60) for size in sizes])
    labels, weights = rng.integers(0, 3, 60), rng.choice([0.25, 1, 5], 60)
    grid = Grids(codes, sizes, ordered, 3).group(attributes)
    got = Sample(labels, weights, 3, 60).leave_one_out(Term(grid, 0.1))
    cells = tuple(axis.cells for axis in grid.axes)
    recipe = Recipe((Group(attributes, cells, grid.ordered, ((0.1, 1.0),)),))
    for row in range(60):
        others = weights - np.minimum(weights, 1) * (np.arange(60) == row)
        expected = summed_terms(recipe, codes, sizes, labels, others, 3, codes[:, [row]])
        assert got[:, row] == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize(("columns", "parity"), [(2, 2), (8, 3), (150, 2)])
def test_finds_parity(columns, parity):
    codes = np.random.default_rng(2).integers(0, 2, (columns, 900))
    labels = codes[-parity:].sum(axis=0) % 2
    _, held_out, new = fit(codes[:, :600], [2] * columns, labels[:600], new=codes[:, 600:])
    assert accuracy(new, labels[600:]) == 1
    assert accuracy(held_out, labels[:600]) == 1


def test_neighbouring_bins_share_their_evidence():
    codes = np.random.default_rng(3).integers(0, 64, (2, 2300))
    labels = ((codes[0] < 32) ^ (codes[1] < 32)).astype(int)
    *_, new = fit(codes[:, :300], [64, 64], labels[:300], ordered=[64, 64], new=codes[:, 300:])
    assert accuracy(new, labels[300:]) > 0.93


def test_copies_of_an_attribute_are_not_counted_again():
    rng = np.random.default_rng(4)
    column = rng.integers(0, 2, 2000)
    labels = column ^ (rng.random(2000) < 0.25)
    *_, posterior = fit([column] * 10, [2] * 10, labels)
    assert posterior.max(axis=1) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize("columns", [20, 500])
def test_held_out_scores_find_nothing_in_noise(columns):
    rng = np.random.default_rng(5)
    labels = rng.integers(0, 2, 200)
    _, held_out, _ = fit(rng.integers(0, 3, (columns, 200)), [3] * columns, labels)
    assert log_loss(held_out, labels) == pytest.approx(math.log(2), abs=0.04)


def test_many_weak_attributes_all_count():
    rng = np.random.default_rng(6)
    labels = rng.integers(0, 2, 1500)
    codes = labels ^ (rng.random((600, 1500)) < 0.45)
    *_, new = fit(codes[:, :1000], [2] * 600, labels[:1000], new=codes[:, 1000:])
    assert accuracy(new, labels[1000:]) > 0.96


@pytest.fixture(scope="module")
def correlated():
    """Only differences between the columns matter, and a twentieth of one is unknown."""
    rng = np.random.default_rng(7)
    values = rng.normal(size=(6, 16_000)) + 1.5 * rng.normal(size=16_000)
    labels = (values[:3].sum(axis=0) - values[3:].sum(axis=0) > 0).astype(int)
    codes = values.argsort(axis=1).argsort(axis=1) * 64 // 16_000
    codes[0, ::20] = 64
    train, test = slice(12_000), slice(12_000, None)
    result = fit(codes[:, train], [64] * 6, labels[train], ordered=[64] * 6, new=codes[:, test])
    return *result, labels[train], labels[test]


def test_corrections_untangle_correlated_attributes(correlated):
    recipe, held_out, new, train_labels, test_labels = correlated
    assert any(group.correction for group in recipe.groups)
    assert accuracy(new, test_labels) > 0.94
    assert log_loss(held_out, train_labels) == pytest.approx(log_loss(new, test_labels), abs=0.02)


def test_recipe_survives_json(correlated):
    recipe = correlated[0]
    assert Recipe.from_json(json.loads(json.dumps(recipe.to_json()))) == recipe


def test_singles_come_first_and_no_group_repeats(correlated):
    attributes = [group.attributes for group in correlated[0].groups]
    assert attributes == sorted(set(attributes), key=lambda a: (len(a) > 1, attributes.index(a)))


def test_the_seed_fixes_the_recipe():
    codes = np.random.default_rng(8).integers(0, 4, (5, 200))
    first, second = (fit(codes, [4] * 5, codes[0] > codes[1], seed=3)[0] for _ in range(2))
    assert first == second


@pytest.mark.parametrize("scale", [1, 1e6, 1e40])
def test_a_weighted_row_stands_for_many(scale):
    codes = [[0, 0, 1, 1] * 2, [0, 1, 0, 1] * 2]
    labels = np.array([0, 1, 1, 0, 1, 0, 0, 1])
    weights = np.array([450] * 4 + [50] * 4) * scale
    _, held_out, posterior = fit(codes, [2, 2], labels, weights=weights)
    assert posterior[np.arange(4), labels[:4]] == pytest.approx(0.9, abs=0.02)
    assert held_out == pytest.approx(posterior, abs=0.02)


def test_a_column_of_many_values_is_merged_in_groups():
    rng = np.random.default_rng(9)
    common = rng.random(7000) < 0.8
    shop = np.where(common, 1000 * rng.integers(0, 10, 7000), rng.integers(0, 200_000, 7000))
    flag = rng.integers(0, 2, 7000)
    labels = (shop // 1000 + flag) % 2
    recipe, held_out, _ = fit([shop, flag], [200_000, 2], labels)
    pair = recipe.groups[-1]
    assert pair.attributes == (0, 1)
    assert 2 * (max(pair.cells[0]) + 1) <= MAX_CELLS
    assert accuracy(held_out[common], labels[common]) == 1


def test_a_hundred_classes_one_of_them_absent():
    codes = np.random.default_rng(10).integers(0, 10, (4, 2000))
    labels = np.minimum(10 * codes[0] + codes[1], 98)
    _, held_out, _ = fit(codes, [10] * 4, labels, n_classes=100)
    assert accuracy(held_out, labels) == 1


def test_two_rows_are_told_apart():
    *_, posterior = fit([[0, 1]], [2], [0, 1])
    assert posterior.argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("codes", "sizes", "labels", "n_classes", "expected"),
    [
        (np.empty((0, 4)), [], [0, 1, 1, 1], 2, [0.25, 0.75]),
        ([[0, 0, 0, 0]], [0], [0, 1, 1, 1], 2, [0.25, 0.75]),
        ([[2, 2, 2, 2], [0, 0, 0, 0]], [2, 0], [0, 1, 1, 1], 2, [0.25, 0.75]),
        ([[0, 1, 2]], [3], [0, 0, 0], 1, [1]),
        ([[0, 1, 2], [0, 0, 1]], [3, 2], [1, 1, 1], 2, [0, 1]),
        ([[0], [0]], [1, 1], [0], 2, [1, 0]),
    ],
    ids=["no attribute", "no value", "all unknown", "one class", "one class seen", "one row"],
)
def test_with_nothing_to_learn_the_prior_stands(codes, sizes, labels, n_classes, expected):
    _, held_out, posterior = fit(codes, sizes, labels, n_classes=n_classes)
    assert held_out == pytest.approx(np.tile(expected, (len(labels), 1)))
    assert posterior == pytest.approx(held_out)
