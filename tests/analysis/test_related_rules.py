"""Rules under dominance, tolerance and radii, against neighbourhoods made of Python sets."""

from datetime import date
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rsframe as rs

NAMES = list("abc")
ROWS = st.lists(
    st.tuples(*[st.sampled_from([0, 1, 2, 4, None])] * 3, st.integers(0, 3)),
    min_size=1,
    max_size=16,
)
ROLES = st.tuples(*[st.sampled_from(["gain", "cost", "within", "equal"])] * 3)
MISSING = st.sampled_from(["value", "any"])
quickly = settings(max_examples=60, deadline=None, derandomize=True)


def frame_of(rows):
    return pl.DataFrame(rows, dict.fromkeys([*NAMES, "y"], pl.Int64), orient="row")


def relation_of(roles, missing):
    gain, cost, within = (
        [name for name, role in zip(NAMES, roles, strict=True) if role == kind]
        for kind in ("gain", "cost", "within")
    )
    return rs.Relation(gain=gain, cost=cost, within=dict.fromkeys(within, 1), missing=missing)


def relates(other, row, roles, missing):
    def on(y, x, role):
        if None in (x, y):
            return missing == "any" or x == y
        return {"gain": y >= x, "cost": y <= x, "within": abs(y - x) <= 1, "equal": y == x}[role]

    return all(map(on, other[:-1], row[:-1], roles, strict=True))


def fired(algorithm, frame):
    rules = algorithm.rules.to_dicts()
    return [[rules[n - 1] for n in numbers] for numbers in algorithm.score(frame)["rules"]]


def bounds(rules, lowest, highest):
    floor = max((rule["y"] for rule in rules if rule["union"] == "at least"), default=lowest)
    return floor, min((rule["y"] for rule in rules if rule["union"] == "at most"), default=highest)


@quickly
@given(ROWS, ROLES, MISSING)
def test_certain_rules_say_just_what_the_lower_approximations_do(rows, roles, missing):
    frame, relation = frame_of(rows), relation_of(roles, missing)
    algorithm = rs.granulate(frame, "y").under(relation).algorithm()
    if relation == rs.Relation():
        assert_frame_equal(algorithm.rules, rs.granulate(frame, "y").algorithm().rules)
        return
    assert set(algorithm.rules["certainty"]) <= {1}
    lowest, highest = frame["y"].min(), frame["y"].max()
    for row, rules in zip(rows, fired(algorithm, frame), strict=True):
        better = {other[-1] for other in rows if relates(other, row, roles, missing)}
        worse = {other[-1] for other in rows if relates(row, other, roles, missing)}
        if relation.is_dominance:
            floor, ceiling = bounds(rules, lowest, highest)
            assert min(better) <= floor <= row[-1] <= ceiling <= max(worse)
        else:
            assert {rule["y"] for rule in rules} <= {row[-1]}
            assert rules or len(better) > 1
    if len(algorithm):
        within = frame.select(algorithm.filters())
        assert [*map(sum, within.rows())] == [*map(len, fired(algorithm, frame))]
    assert_frame_equal(algorithm.measure(frame), algorithm.rules)


@quickly
@given(ROWS, MISSING, st.sampled_from([{}, {"min_certainty": 0.7, "min_support": 1}]))
def test_the_prediction_is_the_median_and_never_falls(rows, missing, limits):
    frame = frame_of(rows)
    related = rs.granulate(frame, "y").under(relation_of(["gain", "cost", "gain"], missing))
    algorithm = related.algorithm(**limits)
    steps = [-1, 0, 0.5, 2, 3, 4, 9]
    grid = pl.DataFrame(list(product(steps, repeat=3)), dict.fromkeys(NAMES, float), orient="row")
    predictions = algorithm.score(grid)["prediction"].to_list()
    classes = frame["y"].to_list()
    largest = max(sorted(set(classes)), key=classes.count)
    for prediction, rules in zip(predictions, fired(algorithm, grid), strict=True):
        assert prediction == sorted([*bounds(rules, min(classes), max(classes)), largest])[1]
    cube = np.reshape(predictions, [len(steps)] * 3)
    for axis, sign in enumerate([1, -1, 1]):
        assert (np.diff(cube, axis=axis) * sign >= 0).all()


@pytest.fixture
def houses():
    return pl.DataFrame(
        {
            "area": [50.0, 60, 100, 100, 140, 150],
            "built": [date(year, 1, 1) for year in (1990, 2010, 1950, 2010, 1980, 2020)],
            "state": ["poor", "fine", "poor", "fine", "poor", "new"],
            "price": ["low", "low", "low", "mid", "mid", "high"],
        }
    )


@pytest.fixture
def monotone(houses):
    order = {"price": ["low", "mid", "high"], "state": ["poor", "fine", "new"]}
    relation = rs.Relation(gain=["area", "built", "state"], order=order)
    return rs.granulate(houses, "price").under(relation).algorithm()


def test_text_classes_follow_their_order(monotone, houses):
    assert monotone.rules.columns[:4] == ["union", "rule", "conditions", "price"]
    assert "if area <= 140 then price is at most mid  (support 5" in monotone.sentences()[0]
    assert monotone.score(houses)["prediction"].to_list() == houses["price"].to_list()
    assert len(monotone.flow_graph().edges) == len(monotone)


def test_values_between_and_beyond_those_seen_are_compared(monotone, houses):
    fresh = pl.concat([houses.tail(1)] * 40).with_columns(area=pl.int_range(40) * 7 + 0.5)
    fresh = pl.concat([fresh] * 3)
    scored = monotone.score(fresh)
    assert scored["prediction"].gather([0, 15, 39]).to_list() == ["low", "mid", "high"]
    within = fresh.select(monotone.filters())
    assert scored["rules"].list.len().to_list() == within.sum_horizontal().to_list()


def test_a_saved_monotone_algorithm_is_the_same(monotone, houses, tmp_path):
    monotone.save(tmp_path / "rules")
    loaded = rs.load(tmp_path / "rules")
    assert_frame_equal(loaded.rules, monotone.rules)
    loaded.score_parquet(houses, tmp_path / "scores.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "scores.parquet"), monotone.score(houses))


def test_a_null_meets_every_condition_though_training_had_none():
    frame = pl.DataFrame({"a": [1, 2, 3], "y": [0, 0, 1]})
    algorithm = rs.granulate(frame, "y").under(rs.Relation(gain="a", missing="any")).algorithm()
    assert algorithm.rules["conditions"].to_list() == ["(a <= 2 or null)", "(a >= 3 or null)"]
    assert algorithm.score(pl.DataFrame({"a": [None, np.nan]}))["rules"].to_list() == [[1, 2]] * 2


def test_bins_are_compared_and_a_target_keeps_its_unions():
    frame = pl.DataFrame({"a": range(9), "y": [0, 0, 0, 1, 1, 1, 2, 2, 2]})
    related = rs.granulate(frame, "y", discretize={"a": [3, 6]}).under(rs.Relation(gain="a"))
    rules = related.algorithm(1).rules
    assert rules.select("conditions", "union").rows() == [
        ("a < 6", "at most"),
        ("a >= 3", "at least"),
    ]


def test_very_many_values_are_given_as_an_interval():
    frame = pl.DataFrame({"a": range(2_000)}).with_columns(y=pl.col("a") > 1_200)
    rules = rs.granulate(frame, "y").under(rs.Relation(gain="a")).algorithm().rules
    assert rules["a"].to_list() == [["(-inf, 1200]"], ["[1201, inf)"]]
