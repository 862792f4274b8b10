"""A query adds up tables and counts votes as Polars does."""

import datetime as dt
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rsframe as rs
from rsframe.errors import LimitError, OptionError
from tests.sql.databases import SQLite, assert_same_filters, assert_same_scores

SAVED = Path(__file__).parents[1] / "saved" / "1"


def houses(rows, seed):
    rng = np.random.default_rng(seed)
    area, age = rng.integers(20, 40 + seed * 9, rows) / 10, rng.integers(0, 8 + seed, rows)
    grade = np.digitize(area - age / 4 + rng.normal(0, 0.15, rows), [1.5, 2.2, 2.9])
    town = rng.choice(list("abcde"[: 4 + seed]), rows)
    frame = pl.DataFrame({"area": area, "age": age, "town": town, "grade": grade})
    return frame.with_columns(pl.when(pl.row_index() % 17 > 0).then("area")) if seed else frame


@pytest.mark.parametrize(
    "classes",
    [
        [True, False],
        [-1, 10],
        [0.5, 2.0],
        ["it's", "a\\b\n%"],
        [dt.date(2024, 1, 1), dt.date(2025, 1, 1)],
        ["only", "only"],
    ],
)
def test_classes_keep_their_type_and_the_first_wins_a_tie(database, classes):
    train = pl.DataFrame({"x": ["a", "b", "c", "c"], "y": classes * 2})
    rows = pl.DataFrame({"x": ["a", "b", "c", "new", None]})
    assert_same_scores(database, rs.fit(train, "y", method="naive"), rows)
    assert_same_scores(database, rs.granulate(train, "y").algorithm(min_certainty=0.5), rows)


def test_a_tie_that_rounding_breaks_is_still_a_tie(database):
    train = pl.DataFrame({"x": ["a", "a"], "y": ["first", "second"]})
    for gap, winner in [(1e-14, "first"), (1e-10, "second")]:
        model = rs.fit(train, "y", prior={"first": 0.5 - gap, "second": 0.5 + gap})
        database.load(train)
        query = model.to_sql("rows", database.dialect, keep=[], outputs="prediction")
        assert database.run(query)[1] == [(winner,), (winner,)]


def test_a_decision_of_several_columns(database):
    train = pl.DataFrame({"x": ["a", "b"], "y": ["p", "q"], "z z": [1, 2]})
    database.load(pl.DataFrame({"x": ["b", "new"]}))
    query = rs.granulate(train, ["y", "z z"]).algorithm().to_sql
    found = database.run(query("rows", database.dialect, keep=[], outputs="prediction"))
    if database.dialect == "duckdb":
        assert found == (["prediction"], [({"y": "q", "z z": 2},), (None,)])
    else:
        assert found == (["prediction_y", "prediction_z z"], [("q", 2), (None, None)])


def test_classes_that_are_ruled_out(database):
    train = pl.DataFrame({"a": list("ppqqr"), "b": list("uuvvu"), "y": list("xxyyz")})
    rows = pl.DataFrame({"a": list("ppqrs"), "b": list("uvuvw")})
    for prior in ("frequency", {"x": 0, "y": 0.3, "z": 0.7}):
        model = rs.fit(train, "y", method="naive", smoothing=0, prior=prior)
        assert_same_scores(database, model, rows)


def test_scores_past_the_range_of_a_float(database):
    train = pl.DataFrame({f"x{n}": ["a", "b"] for n in range(1100)} | {"y": [0, 1]})
    model = rs.fit(train, "y", method="naive", smoothing=1e-3, prior="frequency")
    assert_same_scores(database, model, train)


def test_a_database_in_utf16():
    database = SQLite()
    with closing(database.connection):
        database.connection.execute("PRAGMA encoding = 'UTF-16'")
        assert_same_scores(database, rs.fit(houses(600, seed=0), "grade"), houses(200, seed=1))


def test_many_classes(database):
    train = pl.DataFrame({"x": np.arange(450) % 7, "y": np.arange(450) % 150})
    assert_same_scores(database, rs.fit(train, "y", method="naive"), train.head(7))


def test_a_model_that_reads_nothing_gives_the_prior(database):
    train = pl.DataFrame({"x": [None] * 3, "y": ["a", "b", "b"]}, {"x": pl.String, "y": pl.String})
    rows = pl.DataFrame({"x": ["new", None]})
    assert_same_scores(database, rs.fit(train, "y", by=[]), rows)
    assert_same_scores(database, rs.fit(train, "y", "x", method="naive", missing="value"), rows)


@pytest.mark.parametrize("name", ["naive", "granular", "algorithm"])
def test_files_of_the_first_format(database, name):
    rows = pl.read_parquet(SAVED / "rows.parquet").head(300)
    assert_same_scores(database, rs.load(SAVED / f"{name}.rough"), rows)


@pytest.mark.parametrize("otherwise", [None, 1])
@pytest.mark.parametrize("kind", ["exact", "approximate", "monotone", "segments", "none"])
def test_rule_sets(database, kind, otherwise):
    train, rows = houses(600, seed=0), houses(200, seed=1)
    table = rs.granulate(train, "grade", discretize={"area": [2.5, 3, 3.5]})
    related = rs.granulate(train.drop("town"), "grade", discretize=None)
    algorithm = {
        "exact": table.algorithm,
        "approximate": lambda: table.algorithm(min_certainty=0.6),
        "monotone": lambda: related.under(rs.Relation(gain=["area"], cost=["age"])).algorithm(),
        "segments": lambda: table.segments(3),
        "none": lambda: table.algorithm(min_certainty=1, min_support=599),
    }[kind]()
    assert bool(len(algorithm)) == (kind != "none")
    assert_same_scores(database, algorithm, rows, otherwise=otherwise)
    if len(algorithm):
        assert_same_filters(database, algorithm, rows)


def test_more_rules_than_a_query_may_have_columns(database):
    train = pl.DataFrame({"x": [f"v{n}" for n in range(2100)], "y": np.arange(2100) % 3})
    algorithm = rs.granulate(train, "y", "x").algorithm()
    assert len(algorithm) == 2100
    assert_same_scores(database, algorithm, train.tail(5))


def test_a_model_too_wide_for_the_database_is_refused():
    train = pl.DataFrame({f"x{n}": ["a", "b"] for n in range(1700)} | {"y": [0, 1]})
    with pytest.raises(LimitError, match="postgres allows 1,664"):
        rs.fit(train, "y", method="naive", prior="frequency").to_sql("rows", "postgres")


def test_an_inverse_algorithm_does_not_score():
    with pytest.raises(OptionError, match="inverse"):
        rs.granulate(houses(20, seed=0), "grade", "town").algorithm().inverse().to_sql("rows")
