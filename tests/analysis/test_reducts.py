"""Reducts against a brute-force search of subsets, and on noisy tables of known structure."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rsframe as rs
from rsframe.analysis.reducts import differences, exhaustive
from rsframe.errors import DataError, LimitError, OptionError

NAMES = list("abcde")
ROWS = st.lists(
    st.tuples(
        st.tuples(*[st.sampled_from([0, 1, None])] * 2, *[st.integers(0, 1)] * 3),
        st.sampled_from("pqr"),
        st.integers(1, 3),
    ),
    min_size=1,
    max_size=24,
)
quickly = settings(max_examples=60, deadline=None, derandomize=True)


def table_of(rows, scale=1):
    schema = dict.fromkeys(NAMES, pl.Int64) | {"y": pl.String, "w": type(scale)}
    data = [(*values, label, weight * scale) for values, label, weight in rows]
    return rs.granulate(pl.DataFrame(data, schema, orient="row"), "y", weight="w")


def granules(rows, names):
    found = defaultdict(Counter)
    for values, label, weight in rows:
        found[tuple(values[NAMES.index(name)] for name in names)][label] += weight
    return found.values()


def gamma(rows, names, alpha=1):
    positive = (g.total() for g in granules(rows, names) if max(g.values()) >= alpha * g.total())
    return Fraction(sum(positive), sum(weight for *_, weight in rows))


def likelihood(rows, names):
    """2 to the power of −N · H, which is exact where the entropy is not."""
    return math.prod(Fraction(n, g.total()) ** n for g in granules(rows, names) for n in g.values())


def entropy(rows, names):
    return -math.log2(likelihood(rows, names)) / sum(weight for *_, weight in rows)


def brute_force(rows, criterion):
    value = {"entropy": likelihood, "dependency": gamma}[criterion]
    full, found = value(rows, NAMES), []
    for size in range(len(NAMES) + 1):
        for subset in combinations(NAMES, size):
            if not any(set(old) <= set(subset) for old in found) and value(rows, subset) == full:
                found.append(list(subset))
    return found


def without(names, dropped):
    return [name for name in names if name != dropped]


def noisy(rows, sizes, label, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = [rng.integers(size, size=rows) for size in sizes]
    y = label(x)
    y = np.where(rng.random(rows) < noise, rng.integers(y.max() + 1, size=rows), y)
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(x)} | {"y": y})


@pytest.fixture
def pawlak():
    frame = rs.datasets.pawlak_example_2()
    return rs.granulate(frame, "test", weight="support")


def test_pawlaks_example(pawlak):
    assert pawlak.reducts(criterion="dependency") == [["disease"]]
    assert pawlak.reducts() == [["disease", "age"], ["disease", "sex"]]
    assert pawlak.core() == ["disease"]
    assert pawlak.reduct().attributes == ["disease", "age"]
    assert pawlak.reduct(criterion="dependency").steps.rows() == [
        ("disease", pytest.approx(16 / 45), pytest.approx(16 / 45), 1.0)
    ]
    assert pawlak.significance().rows() == [("disease", 1 / 9), ("age", 0), ("sex", 0)]
    assert "2 of 3 attributes" in repr(pawlak.reduct())
    assert "disease" in pawlak.reduct().plot().to_json()


@quickly
@given(ROWS, st.sampled_from(["entropy", "dependency"]), st.sampled_from([1, 0.1]))
def test_reducts_and_core_equal_brute_force(rows, criterion, scale):
    table, expected = table_of(rows, scale), brute_force(rows, criterion)
    assert table.reducts(criterion=criterion) == expected
    assert table.core(criterion=criterion) == [n for n in NAMES if all(n in r for r in expected)]
    assert sorted(table.reduct(criterion=criterion)) in expected


@quickly
@given(ROWS)
def test_significance_is_the_fall_in_dependency(rows):
    expected = {name: gamma(rows, NAMES) - gamma(rows, without(NAMES, name)) for name in NAMES}
    assert dict(table_of(rows).significance().rows()) == pytest.approx(expected)


@quickly
@given(ROWS, st.sampled_from([0.0, 0.13, 0.47]))
def test_a_tolerant_reduct_is_minimal_and_its_steps_are_true(rows, tolerance):
    found = table_of(rows).reduct(tolerance=tolerance)
    names, full = found.attributes, entropy(rows, NAMES)
    allowed = full + tolerance * (entropy(rows, []) - full) + 1e-11
    assert entropy(rows, names) <= allowed
    assert all(entropy(rows, without(names, name)) > allowed for name in names)
    values = [entropy(rows, names[: at + 1]) for at in range(len(names))]
    assert found.steps["entropy"].to_list() == pytest.approx(values, abs=1e-12)


@quickly
@given(ROWS)
def test_a_reduct_with_thresholds_is_minimal(rows):
    names = table_of(rows).reduct(criterion="dependency", thresholds=(0.7, 0.3)).attributes
    alpha = Fraction(7, 10)
    full = gamma(rows, NAMES, alpha)
    assert gamma(rows, names, alpha) >= full
    assert all(gamma(rows, without(names, name), alpha) < full for name in names)


def test_all_reducts_by_refinement_equal_those_by_comparing_every_pair(monkeypatch):
    table = rs.granulate(noisy(150, [3] * 12, lambda x: x[0] % 2, noise=1), "y")
    from_pairs = table.reducts()
    monkeypatch.setattr(differences, "_FEW_PAIRS", 0)
    monkeypatch.setattr(differences, "_PAIRS_PER_ENTRY", 1)
    monkeypatch.setattr(differences, "_WEEDING_SETS", 5)
    assert len(from_pairs) > 20
    assert table.reducts() == from_pairs


def test_shares_that_floats_cannot_tell_apart_still_differ():
    big = 10**9
    frame = pl.DataFrame(
        {"a": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [big, big + 1, big + 1, big + 2]}
    )
    table = rs.granulate(frame, "y", weight="n")
    assert table.reducts() == [["a"]]
    assert table.reduct().attributes == ["a"]


def test_noise_keeps_every_attribute_unless_the_search_may_stop():
    frame = noisy(100_000, [3] * 12, lambda x: (x[1] + x[4] + x[7] + x[9]) // 3)
    table, causes = rs.granulate(frame, "y"), ["x1", "x4", "x7", "x9"]
    assert len(table.reduct()) == 12
    tolerant, held_out = table.reduct(tolerance=0.2), table.reduct(stop="held_out")
    assert (sorted(tolerant), tolerant.stopped) == (causes, "tolerance")
    assert (sorted(held_out), held_out.stopped) == (causes, "held_out")
    for stop in ["exact", "held_out"]:
        cut_short = table.reduct(stop=stop, max_attributes=2)
        assert (len(cut_short), cut_short.stopped) == (2, "max_attributes")


@pytest.mark.parametrize("causes", [(3, 8), (0, 5, 9), (1, 2, 6, 7)])
def test_held_out_search_gets_past_parity(causes):
    frame = noisy(3_000, [2] * 10, lambda x: sum(x[at] for at in causes) % 2)
    table, names = rs.granulate(frame, "y"), [f"x{at}" for at in causes]
    assert sorted(table.reduct(stop="held_out")) == names
    assert sorted(table.importance()["attribute"][: len(names)]) == names


def test_held_out_search_finds_parity_beside_a_plain_cause():
    frame = noisy(6_000, [2] * 12, lambda x: 2 * x[0] + (x[3] + x[7] + x[11]) % 2)
    assert sorted(rs.granulate(frame, "y").reduct(stop="held_out")) == ["x0", "x11", "x3", "x7"]


def test_exact_search_finds_xor_among_many_attributes():
    frame = noisy(3_000, [5] * 18 + [2, 2], lambda x: x[18] ^ x[19], noise=0)
    assert rs.granulate(frame, "y").reduct().attributes == ["x18", "x19"]


@pytest.mark.parametrize("weighted", [False, True])
def test_held_out_search_finds_nothing_in_noise(weighted):
    frame = noisy(3_000, [2, 3, 5, 8, 50, 3_000], lambda x: x[0], noise=1)
    weights = np.random.default_rng(1).uniform(0.1, 9, len(frame)) if weighted else 1
    table = rs.granulate(frame.with_columns(w=weights), "y", weight="w")
    assert table.reduct(stop="held_out").attributes == []
    assert table.importance()["importance"].max() < 0.005


def test_an_identifier_gains_nothing_from_many_rare_classes():
    frame = noisy(600, [200], lambda x: x[0]).select("y").with_row_index()
    table = rs.granulate(frame, "y")
    assert table.reduct(stop="held_out").attributes == []
    assert table.importance()["importance"].to_list() == [0]


def test_importance_credits_a_copy_and_not_an_identifier():
    frame = noisy(2_000, [3, 3], lambda x: x[0]).with_columns(copy="x0").with_row_index()
    table = rs.granulate(frame, "y")
    assert table.significance()["significance"].to_list() == [1, 0, 0, 0]
    ranked = table.importance()
    assert ranked["attribute"][:2].to_list() == ["x0", "copy"]
    assert ranked["selected"].to_list() == [True, False, False, False]
    assert ranked["importance"][1] > 0.7 > 0.01 > ranked["importance"][2]


def test_held_out_loss_is_leave_one_out_log_loss():
    frame = noisy(300, [4], lambda x: x[0] % 2, noise=0.4)
    rows = frame.rows()
    cells, sizes, classes = Counter(rows), Counter(frame["x0"]), Counter(frame["y"])
    expected = min(
        np.mean(
            [
                -math.log2((cells[x, y] - 1 + s * (classes[y] - 0.5) / 300) / (sizes[x] - 1 + s))
                for x, y in rows
            ]
        )
        for s in [0.25, 2, 16, 128]
    )
    steps = rs.granulate(frame, "y").reduct(stop="held_out").steps
    assert steps["held_out_loss"].to_list() == [pytest.approx(expected)]


def test_a_large_table_gives_a_true_reduct_whatever_its_row_order():
    frame = noisy(150_000, range(6, 20), lambda x: (x[0] + x[1]) // 4)
    table = rs.granulate(frame, "y")
    found = table.reduct()
    assert table.select(found.attributes).dependency() == 1
    assert table.select(found.attributes).core() == found.attributes
    assert rs.granulate(frame.reverse(), "y").reduct().steps.equals(found.steps)


def test_one_class_or_no_attributes_need_nothing():
    frame = pl.DataFrame({"a": [1, 2], "one": [0, 0], "two": [0, 1]})
    for table in [rs.granulate(frame, "one", ["a"]), rs.granulate(frame, "two", [])]:
        assert (table.reducts(), table.core()) == ([[]], [])
        assert table.reduct().attributes == table.reduct(stop="held_out").attributes == []
        assert table.importance()["importance"].sum() == 0


@pytest.mark.parametrize(
    "search", ["significance", "importance", "core", "reduct", "reducts", "algorithm"]
)
def test_a_table_without_rows_is_refused(search):
    table = rs.granulate(rs.datasets.pawlak_example_2().clear(), "test")
    with pytest.raises(DataError, match="no rows"):
        getattr(table, search)()


def is_reduct(table, names):
    chosen = table.select(names)
    return chosen.dependency() == 1 and chosen.core() == names


def test_a_wide_table_gives_every_reduct():
    # Row i differs from the last in one group of columns, so a reduct takes one from each group.
    groups = [range(30), range(30, 66), range(66, 70)]
    rows = [[int(at in group) for at in range(70)] for group in [*groups, ()]]
    frame = pl.DataFrame(rows, [f"x{at}" for at in range(70)], orient="row")
    table = rs.granulate(frame.with_columns(y=pl.Series([1, 1, 1, 0])), "y")
    assert table.reducts() == [[f"x{at}" for at in each] for each in product(*groups)]


def test_too_many_reducts_point_to_most_which_gives_some():
    table = rs.granulate(noisy(100, [3] * 70, lambda x: x[0], noise=1), "y")
    with pytest.raises(LimitError, match=r"too many reducts.*most=50"):
        table.reducts()
    found = table.reducts(most=5)
    assert len(set(map(tuple, found))) == 5
    assert all(is_reduct(table, names) for names in found)
    assert found == table.reducts(most=5) != table.reducts(most=5, seed=1)


@pytest.mark.parametrize("limit", ["MOST_REDUCTS", "MOST_WORK"])
def test_past_a_limit_some_reducts_are_still_drawn(limit, monkeypatch):
    table = rs.granulate(noisy(40, [3] * 14, lambda x: x[0], noise=1), "y")
    everything = table.reducts()
    monkeypatch.setattr(exhaustive, limit, len(everything) - 1 if limit == "MOST_REDUCTS" else 100)
    monkeypatch.setattr(exhaustive, "_FEW_REDUCTS", 2)
    with pytest.raises(LimitError, match="most=50"):
        table.reducts()
    assert [names in everything for names in table.reducts(most=9)] == [True] * 9


@quickly
@given(ROWS, st.integers(1, 5))
def test_most_gives_so_many_different_reducts_or_all(rows, most):
    expected, found = brute_force(rows, "entropy"), table_of(rows).reducts(most=most)
    assert len(found) == min(most, len(expected))
    assert found == [names for names in expected if names in found]


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "gini"},
        {"stop": "soon"},
        {"tolerance": 1},
        {"tolerance": math.nan},
        {"tolerance": "0.1"},
        {"tolerance": 0.1, "stop": "held_out"},
        {"max_attributes": 0},
        {"max_attributes": 1.5},
        {"thresholds": (0.9, 0.1)},
    ],
)
def test_bad_options_are_named(pawlak, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        pawlak.reduct(**options)
