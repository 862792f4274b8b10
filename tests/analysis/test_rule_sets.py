"""Ranges and sets in rules, and rule sets on other rows: filters, measures and files."""

import math
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.binning.rounding import roundest_between
from rsframe.errors import ColumnError, DriftError, OptionError, RsframeWarning

col = pl.col
SIZES = pl.Enum(["xs", "s", "m", "l", "xl"])


def shop(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "colour": [[*"abcdefg", None][at] for at in rng.integers(8, size=rows)],
            "size": pl.Series(rng.choice(SIZES.categories.to_list(), rows), dtype=SIZES),
            "price": np.where(rng.random(rows) < 0.1, math.nan, rng.integers(100, size=rows)),
        }
    )
    sold = col("colour").is_in(["a", "d", "f"]).fill_null(False) & (col("size") >= "m")
    flipped = pl.Series(rng.random(rows) < 0.05)
    return frame.with_columns(
        y=pl.when(sold != flipped).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )


@pytest.fixture(scope="module")
def table():
    return rs.granulate(shop(3_000, 0), "y", discretize={"price": [20, 50, 80]})


@pytest.fixture(scope="module", params=[{}, {"min_certainty": 0.8}], ids=["exact", "approximate"])
def algorithm(request, table):
    return table.algorithm(**request.param)


def test_approximate_rules_have_sets_and_ranges_and_exact_ones_do_not(table):
    rules = table.algorithm("yes", min_certainty=0.8).rules
    assert rules.select("conditions", "colour", "size").rows() == [
        ("colour in {a, d, f} and size >= m", ["a", "d", "f"], ["m", "l", "xl"])
    ]
    assert table.algorithm().rules.select(col("colour", "size").list.len().max()).row(0) == (1, 1)


def test_plain_text_has_no_order_even_after_saving(tmp_path):
    rs.granulate(shop(3_000, 0).cast({"size": pl.String}), "y").save(tmp_path / "table")
    rules = rs.load(tmp_path / "table").algorithm("yes", min_certainty=0.8).rules
    assert rules["conditions"].to_list() == ["colour in {a, d, f} and size in {l, m, xl}"]


def test_certain_rules_on_single_values_join_in_a_set():
    frame = pl.DataFrame({"a": ["p", "q", "r", "s", None], "y": [1, 0, 1, 0, 1]})
    rules = rs.granulate(frame, "y").algorithm(1, min_certainty=1, min_support=1).rules
    assert rules.select("conditions", "a").rows() == [("(a in {p, r} or null)", ["p", "r", None])]


@pytest.mark.parametrize(
    "dtypes", [{}, {"size": pl.String, "colour": pl.Categorical, "price": pl.Float32}]
)
def test_filters_pick_the_rows_that_scoring_matches(algorithm, dtypes):
    fresh = shop(400, 1).with_columns(col("colour").replace("g", "new")).cast(dtypes)
    within = fresh.select(algorithm.filters())
    assert within.null_count().sum_horizontal().item() == 0
    expected = [[at for at, met in enumerate(row, 1) if met] for row in within.iter_rows()]
    assert algorithm.score(fresh)["rules"].to_list() == expected


def test_a_rule_without_conditions_keeps_every_row():
    frame = pl.DataFrame({"a": [1, 2], "y": ["p", "p"]})
    algorithm = rs.granulate(frame, "y").algorithm()
    assert frame.select(algorithm.filters()).to_series().to_list() == [True, True]
    assert frame.select(algorithm.vote()).unnest("vote")["prediction"].to_list() == ["p", "p"]
    assert algorithm.measure(frame.head(1))["support"].to_list() == [1]


def test_measure_counts_other_rows(algorithm, tmp_path):
    assert_frame_equal(algorithm.measure(shop(3_000, 0)), algorithm.rules)
    fresh = shop(60, 1).with_columns(w=pl.int_range(60) / 2, y=col("y").shift(2))
    fresh = fresh.with_columns(y=pl.when(col("w") > 25).then(pl.lit("other")).otherwise("y"))
    fresh.write_csv(tmp_path / "fresh.csv")
    measured = algorithm.measure(tmp_path / "fresh.csv", weight="w")
    labelled = fresh.drop_nulls("y")
    for rule, test in zip(measured.to_dicts(), algorithm.filters(), strict=True):
        size = labelled.filter(test)["w"].sum()
        support = labelled.filter(test, y=rule["y"])["w"].sum()
        assert (rule["support"], rule["certainty"]) == (support, support / size if size else None)
        assert rule["strength"] == pytest.approx(support / labelled["w"].sum())


def test_measure_needs_the_true_classes(algorithm):
    frame = shop(500, 1)
    with pytest.raises(ColumnError, match="'y'"):
        algorithm.measure(frame.drop("y"))
    assert_frame_equal(
        algorithm.measure(frame.rename({"y": "z"}), decision="z"), algorithm.measure(frame)
    )
    sold = col("y") == "yes"
    computed = rs.granulate(frame, sold, "size").algorithm()
    with pytest.raises(OptionError, match="expression"):
        computed.measure(frame)
    assert_frame_equal(computed.measure(frame, decision=sold), computed.rules)


def test_files_score_as_frames_do(algorithm, tmp_path):
    frame = shop(500, 1)
    frame.write_parquet(tmp_path / "in.parquet")
    algorithm.save(tmp_path / "rules")
    options = {"keep": ["size"], "otherwise": "no", "prefix": "our_"}
    loaded = rs.load(tmp_path / "rules")
    report = loaded.score_parquet(tmp_path / "in.parquet", tmp_path / "out.parquet", **options)
    scored = algorithm.score(frame, **options)
    assert scored.columns == ["size", "our_prediction", "our_certainty", "our_rules"]
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), scored)
    assert report.rows == 500


def test_broken_input_is_noticed(algorithm, tmp_path):
    broken = shop(500, 1).with_columns(col("colour").str.to_uppercase())
    with pytest.warns(RsframeWarning, match="colour"):
        algorithm.score(broken)
    with pytest.raises(DriftError, match="colour"):
        algorithm.score_parquet(broken, tmp_path / "out.parquet")


def test_a_models_options_are_refused(algorithm):
    with pytest.raises(OptionError, match="explain"):
        algorithm.score(shop(5, 1), explain=2)


@pytest.mark.parametrize(
    ("below", "above", "roundest"),
    [
        (0.29, 0.3, 0.3),
        (0.3, 0.34, 0.32),
        (-0.5, 7.0, 0.0),
        (-27, -12, -20),
        (-3, -2, -2),
        (5e-324, 1e-323, 1e-323),
        (10**18 + 1, 10**18 + 7, 10**18 + 5),
        (Decimal("1.26"), Decimal("1.72"), Decimal("1.50")),
        (date(2020, 12, 2), date(2021, 2, 9), date(2021, 1, 1)),
        (datetime(2020, 1, 1, 9, 5), datetime(2020, 1, 1, 10, 2), datetime(2020, 1, 1, 10)),
    ],
)
def test_the_roundest_cut(below, above, roundest):
    assert roundest_between(pl.Series([below]), pl.Series([above])).item() == roundest
