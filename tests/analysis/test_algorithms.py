"""Decision algorithms against the tables that they came from, row by row."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.analysis.induction import budget
from rsframe.errors import ColumnError, LimitError, OptionError

NAMES = list("abcd")
ROWS = st.lists(
    st.tuples(
        *[st.sampled_from([0, 1, None])] * 2,
        *[st.integers(0, 1)] * 2,
        st.sampled_from("pqr"),
        st.integers(1, 3),
    ),
    min_size=1,
    max_size=24,
)
quickly = settings(max_examples=50, deadline=None, derandomize=True)


def frame_of(rows, scale=1):
    schema = dict.fromkeys(NAMES, pl.Int64) | {"y": pl.String, "w": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col("w") * scale)


def matches(rule, values):
    pairs = zip(NAMES, values, strict=False)
    return all(rule.get(name) is None or value in rule[name] for name, value in pairs)


def weights(rows, rule):
    """A rule's support, and the weight that it matches."""
    matched = [row for row in rows if matches(rule, row)]
    return sum(w for *_, y, w in matched if y == rule["y"]), sum(w for *_, w in matched)


def noisy(rows, sizes, label, noise=0.05):
    rng = np.random.default_rng(0)
    x = [rng.integers(size, size=rows) for size in sizes]
    y = label(x).astype(int)
    y = np.where(rng.random(rows) < noise, rng.integers(y.max() + 1, size=rows), y)
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(x)} | {"y": y})


@pytest.fixture
def patients():
    return rs.datasets.pawlak_example_2()


@pytest.fixture
def pawlak(patients):
    return rs.granulate(patients, "test", weight="support")


def test_pawlaks_five_rules(pawlak, patients):
    algorithm = pawlak.algorithm()
    assert algorithm.rules.select(
        "test", "support", "strength", "certainty", "coverage"
    ).rows() == [
        ("+", 400, 400 / 900, 10 / 11, 5 / 6),
        ("-", 320, 320 / 900, 1, 16 / 21),
        ("+", 80, 80 / 900, 4 / 7, 1 / 6),
        ("-", 60, 60 / 900, 3 / 7, 1 / 7),
        ("-", 40, 40 / 900, 1 / 11, 2 / 21),
    ]
    scored = algorithm.score(patients)
    assert scored["rules"].to_list() == [[1, 5], [3, 4], [2], [1, 5], [2], [3, 4]]
    assert scored["prediction"].to_list() == list("++-+-+")
    assert scored.schema["prediction"] == pl.String
    assert "if disease = no then test = -" in str(algorithm).lower()


def test_the_inverse_gives_reasons(pawlak, patients):
    algorithm = pawlak.algorithm()
    inverse = algorithm.inverse()
    assert inverse.rules["certainty"].to_list() == algorithm.rules["coverage"].to_list()
    assert inverse.rules["coverage"].to_list() == algorithm.rules["certainty"].to_list()
    assert "if test = - then disease = no" in str(inverse).lower()
    assert_frame_equal(inverse.inverse().rules, algorithm.rules)
    with pytest.raises(OptionError, match="inverse"):
        inverse.score(patients)


def test_the_flow_graph_has_a_node_for_each_premise_and_class(pawlak):
    graph = pawlak.algorithm().flow_graph()
    assert len(graph.nodes) == 5
    assert sorted(graph.edges["strength"] * 900) == pytest.approx([40, 60, 80, 320, 400])


def test_the_plot_has_a_point_for_each_rule(pawlak):
    assert sum(len(trace.x) for trace in pawlak.algorithm().plot().data) == 5


@quickly
@given(ROWS, st.sampled_from([1, 0.1]), st.booleans())
def test_an_exact_algorithm_gives_every_granule_its_distribution(rows, scale, targeted):
    target = rows[0][-2] if targeted else None
    frame = frame_of(rows, scale)
    algorithm = rs.granulate(frame, "y", weight="w").algorithm(target)
    rules = algorithm.rules.to_dicts()
    granules = defaultdict(Counter)
    for *values, label, weight in rows:
        granules[tuple(values)][label] += weight
    for values, classes in granules.items():
        shares = {y: n / classes.total() for y, n in classes.items() if target in (None, y)}
        fired = [rule for rule in rules if matches(rule, values)]
        assert {rule["y"] for rule in fired} == set(shares)
        assert all(math.isclose(rule["certainty"], shares[rule["y"]]) for rule in fired)
    for rule in rules:
        assert math.isclose(rule["support"], weights(rows, rule)[0] * scale)
    scored = algorithm.score(frame)
    for row, numbers, prediction in zip(rows, scored["rules"], scored["prediction"], strict=True):
        assert numbers.to_list() == [rule["rule"] for rule in rules if matches(rule, row)]
        classes = granules[row[:4]]
        assert targeted or prediction == max(sorted(classes), key=classes.get)


@quickly
@given(ROWS, st.sampled_from([0.5, 0.7, 1.0]), st.integers(1, 3), st.integers(1, 4))
def test_approximate_rules_keep_their_limits_on_the_whole_table(rows, certainty, support, most):
    table = rs.granulate(frame_of(rows), "y", weight="w")
    limits = {"min_certainty": certainty, "min_support": support, "max_conditions": most}
    for rule in table.algorithm(**limits).rules.to_dicts():
        inside, size = weights(rows, rule)
        assert (rule["support"], rule["certainty"]) == (inside, inside / size)
        assert inside >= support
        assert Fraction(inside, size) >= Fraction(str(certainty))
        assert sum(rule.get(name) is not None for name in NAMES) <= most


@quickly
@given(ROWS)
def test_certain_rules_cover_the_positive_region(rows):
    frame = frame_of(rows)
    algorithm = rs.granulate(frame, "y", weight="w").algorithm(min_certainty=1, min_support=1)
    expected = frame.select(pl.when(pl.col("y").n_unique().over(NAMES) == 1).then("y"))
    assert algorithm.score(frame)["prediction"].to_list() == expected["y"].to_list()


def test_equal_pooled_shares_do_not_merge():
    frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]})
    assert len(rs.granulate(frame, "y").algorithm()) == 4


def test_known_structure_gives_the_shortest_rules():
    frame = pl.DataFrame(list(product(range(3), repeat=5)), list("abcde"), orient="row")
    decision = ((pl.col("a") == 1) & (pl.col("b") == 2) | (pl.col("d") == 0)).alias("y")
    rules = rs.granulate(frame.with_columns(decision), "y").algorithm(target=True).rules
    assert rules["conditions"].to_list() == ["d = 0", "a = 1 and b = 2"]


def test_noise_gives_no_rules_of_its_own_even_around_parity():
    frame = noisy(20_000, [3] * 10, lambda x: (x[2] + x[5] + x[7]) % 3)
    algorithm = rs.granulate(frame, "y").algorithm(min_certainty=0.8)
    assert (len(algorithm), algorithm.attributes) == (27, ["x2", "x5", "x7"])
    shuffled = rs.granulate(frame.sample(fraction=1, shuffle=True, seed=1), "y")
    assert_frame_equal(shuffled.algorithm(min_certainty=0.8).rules, algorithm.rules)


@pytest.mark.parametrize(
    "limit", [{"max_conditions": 2}, {"min_lift": 1.2}, {"min_certainty": 0.7}]
)
def test_pure_noise_gives_no_rules(limit):
    frame = noisy(10_000, [4] * 8, lambda x: x[0] % 2, noise=1)
    algorithm = rs.granulate(frame, "y").algorithm(**limit)
    assert algorithm.rules.is_empty()
    assert algorithm.score(frame.head(2))["prediction"].to_list() == [None, None]


def test_noise_does_not_lift_a_rule_over_the_limit():
    frame = noisy(20_000, [2] + [4] * 8, lambda x: x[0], noise=0.2)
    table = rs.granulate(frame, "y")
    assert len(table.algorithm(min_certainty=0.85)) == 2
    assert len(table.algorithm(min_certainty=0.95)) == 0


def test_lift_finds_the_pocket_of_a_rare_class():
    lots = np.random.default_rng(1).random(40_000)
    frame = noisy(40_000, [5] * 8, lambda x: lots < 0.005 + 0.2 * ((x[1] == 2) & (x[6] == 0)), 0)
    rules = rs.granulate(frame, "y").algorithm(target=1, min_lift=2).rules
    assert rules["conditions"].to_list() == ["x1 = 2 and x6 = 0"]
    assert rules["lift"][0] == pytest.approx(rules["certainty"][0] / frame["y"].mean())


def test_a_fluke_does_not_rank_first():
    frame = pl.DataFrame({"a": [0, 0, 1, 2], "y": [1, 0, 1, 0], "n": [900, 100, 2, 5_000]})
    rules = (
        rs.granulate(frame, "y", weight="n").algorithm(1, min_certainty=0.9, min_support=1).rules
    )
    assert rules["certainty"].to_list() == [0.9, 1]
    assert rules["certainty_low"].to_list() == pytest.approx([0.8798, 0.3424], abs=1e-4)


def test_conditions_span_neighbouring_bins_but_never_null():
    frame = pl.DataFrame({"gain": [*range(8), None], "y": list("aabbbcccb")})
    algorithm = rs.granulate(frame, "y", discretize={"gain": list(range(1, 8))}).algorithm()
    assert algorithm.rules["conditions"].to_list() == [
        "2 <= gain < 5",
        "gain >= 5",
        "gain < 2",
        "gain is null",
    ]
    fresh = pl.DataFrame({"gain": [-9.0, 4.5, 99, math.nan]})
    assert algorithm.score(fresh)["rules"].to_list() == [[3], [1], [2], [4]]


def test_null_is_a_value_and_neither_a_dropped_condition_nor_an_unseen_value():
    frame = pl.DataFrame({"a": [None, None, "x", "x"], "b": list("uvuv"), "y": list("ppqr")})
    algorithm = rs.granulate(frame, "y").algorithm()
    assert algorithm.rules.select("a", "b").row(0) == ([None], None)
    fresh = pl.DataFrame({"b": ["new", "u"], "a": [None, "new"]})
    assert algorithm.score(fresh)["prediction"].to_list() == ["p", None]
    assert algorithm.score(fresh, otherwise="r")["prediction"].to_list() == ["p", "r"]


def test_scoring_keeps_the_kind_of_frame_and_guards_names(pawlak, patients):
    algorithm = pawlak.algorithm()
    scored = algorithm.score(patients)
    assert_frame_equal(algorithm.score(patients.lazy()).collect(), scored)
    assert_frame_equal(algorithm.score(patients.clear()), scored.clear())
    voted = patients.select(algorithm.vote()).to_series().struct.unnest()
    assert_frame_equal(voted, scored.select("prediction", "certainty", "rules"))
    with pytest.raises(ColumnError, match="prefix"):
        algorithm.score(scored)
    assert "new_prediction" in algorithm.score(scored, prefix="new_").columns
    with pytest.raises(ColumnError, match="disease"):
        algorithm.score(patients.drop("disease"))


def test_any_column_names_and_several_decisions_survive_saving(tmp_path):
    frame = pl.DataFrame(
        {"^a.*$": [0, 0, 1], "support": [0.5, 1.5, 0.5], "rule": list("ppq"), "*": [1, 2, 2]}
    )
    algorithm = rs.granulate(frame, ["rule", "*"]).algorithm()
    assert algorithm.rules["support_rough"].to_list() == [1, 1, 1]
    algorithm.save(tmp_path / "rules.parquet")
    loaded = rs.load(tmp_path / "rules.parquet")
    assert_frame_equal(loaded.rules, algorithm.rules)
    assert str(loaded) == str(algorithm)
    assert loaded.score(frame)["prediction"].to_list() == frame[:, 2:].to_dicts()


def test_an_unknown_class_is_refused(pawlak, patients):
    with pytest.raises(OptionError, match="not a class"):
        pawlak.algorithm("?")
    with pytest.raises(OptionError, match="not a class"):
        pawlak.algorithm().score(patients, otherwise="?")


def test_one_class_is_one_rule_without_conditions():
    frame = pl.DataFrame({"a": [1, 2], "y": ["p", "p"]})
    for limits in [{}, {"min_support": 1}]:
        algorithm = rs.granulate(frame, "y").algorithm(**limits)
        assert (len(algorithm), algorithm.attributes) == (1, [])
        assert algorithm.score(frame)["prediction"].to_list() == ["p", "p"]


def test_too_many_rules_are_refused_with_advice(monkeypatch):
    monkeypatch.setattr(budget, "MOST_PREMISES", 100)
    table = rs.granulate(noisy(3_000, [4] * 10, lambda x: x[0] % 2, noise=1), "y")
    with pytest.raises(LimitError, match="min_certainty"):
        table.algorithm()


@pytest.mark.parametrize(
    "options",
    [
        {"min_certainty": 90},
        {"min_lift": math.nan},
        {"min_support": -1},
        {"max_conditions": 0},
    ],
)
def test_bad_options_are_named(pawlak, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        pawlak.algorithm(**options)


def test_rules_on_neighbouring_ranges_are_joined():
    from sklearn.datasets import load_iris

    iris = load_iris()
    frame = pl.DataFrame(iris.data[:, 2], ["petal"]).with_columns(kind=iris.target)
    table = rs.granulate(frame, "kind", discretize={"petal": [2.45, 3.55, 4.55, 4.75, 5.5]})
    rules = table.algorithm(max_conditions=1).rules.filter(kind=1)
    assert rules["conditions"].to_list() == ["2.45 <= petal < 4.75"]
