"""Segments against tables with planted groups, and against a recount of their rows."""

from datetime import date, timedelta
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.errors import DataError, OptionError

col = pl.col
GRADES = pl.Enum(["top", "good", "fair", "poor", "bad", "awful"])


def customers(group, rows=8_000, seed=0, rate=0.5):
    """A class that has `rate` in the group, and a tenth elsewhere."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "city": rng.choice(list("abcdefghij"), rows),
            "plan": rng.choice(["x", "y", "z"], rows),
            "grade": pl.Series(rng.choice(GRADES.categories.to_list(), rows), dtype=GRADES),
            "calls": rng.integers(8, size=rows),
            "spend": rng.random(rows) * 1_000,
            "joined": [
                date(2020, 1, 1) + timedelta(int(n)) for n in rng.integers(1_000, size=rows)
            ],
        }
    )
    frame = frame.with_columns(gap=pl.when(pl.Series(rng.random(rows)) < 0.9).then("calls") % 2)
    return frame.with_columns(
        y=pl.Series(rng.random(rows)) < pl.when(group).then(rate).otherwise(0.1)
    )


def conditions(segments):
    return segments.rules["conditions"].to_list()


@pytest.fixture(scope="module")
def several():
    city, plan = col("city").is_in(["a", "b"]), col("plan") == "x"
    return customers(city & plan | (col("calls") >= 6) & plan | (col("spend") < 100), 20_000)


@pytest.mark.parametrize(
    ("group", "words"),
    [
        (
            col("city").is_in(["b", "f", "j"]) & (col("plan") == "x"),
            "city in {b, f, j} and plan = x",
        ),
        (col("grade") >= "poor", "grade >= poor"),
        (col("grade").is_in(["good", "fair"]), "good <= grade <= fair"),
        ((col("calls") >= 5) & (col("spend") < 300), "calls >= 5 and spend < 300"),
        (col("spend").is_between(400, 600), "400 <= spend < 600"),
        (col("joined") >= date(2022, 1, 1), "joined >= 2022-01-01"),
        (col("gap").is_null(), "gap is null"),
    ],
)
def test_a_planted_group_is_the_only_segment(group, words):
    frame = customers(group, rate=0.7)
    segments = rs.granulate(frame, "y").segments(True)
    assert conditions(segments) == [words]
    assert_frame_equal(frame.filter(segments.filters()[0]), frame.filter(group))


def test_a_pair_that_only_matters_together_is_found():
    frame = customers((col("plan") == "x") != (col("calls") >= 4)).with_columns(
        col("plan") == "x", col("calls") >= 4
    )
    assert set(conditions(rs.granulate(frame, "y", ["plan", "calls", "city"]).segments(True))) == {
        "plan = true and calls = false",
        "plan = false and calls = true",
    }


@pytest.mark.parametrize("weighted", [False, True])
def test_noise_gives_none(weighted):
    for seed in range(8):
        frame = customers(pl.lit(False), 2_000, seed)
        if weighted:
            frame = frame.with_columns(w=np.random.default_rng(seed).lognormal(3, size=2_000))
        segments = rs.granulate(frame, "y", weight="w" if weighted else None).segments(seed=seed)
        assert segments.rules.is_empty()
    assert "No segments for y = true" in str(segments)
    assert {"held_out_support", "held_out_certainty"} < set(segments.rules.columns)


def test_measures_are_those_of_the_rows_and_no_two_are_alike(several):
    segments = rs.granulate(several, "y").segments()
    within = several.select(segments.filters())
    assert len(segments) == 3
    for rule, rows in zip(segments.rules.to_dicts(), within, strict=True):
        assert rule["support"] == several.filter(rows)["y"].sum()
        assert rule["certainty"] == pytest.approx(several.filter(rows)["y"].mean())
        assert rule["held_out_support"] == pytest.approx(rule["support"] / 3, rel=0.15)
        assert rule["held_out_certainty"] == pytest.approx(0.5, abs=0.06)
    for first, second in combinations(within, 2):
        assert (first & second).sum() <= (first | second).sum() / 2
    assert_frame_equal(segments.measure(several), segments.rules.drop("^held_out_.*$"))


def test_limits_hold(several):
    table = rs.granulate(several, "y")
    assert conditions(table.segments(top=2)) == conditions(table.segments())[:2]
    assert not any(" and " in words for words in conditions(table.segments(max_conditions=1)))
    assert table.segments(min_support=900).rules["support"].min() >= 900


def test_only_the_seed_changes_the_result(several, tmp_path):
    table = rs.granulate(several, "y")
    segments = table.segments()
    assert_frame_equal(rs.granulate(several.reverse(), "y").segments().rules, segments.rules)
    held_out = [
        each.rules["held_out_support"].to_list() for each in (segments, table.segments(seed=1))
    ]
    assert held_out[0] != held_out[1]
    segments.save(tmp_path / "segments.parquet")
    loaded = rs.load(tmp_path / "segments.parquet")
    assert_frame_equal(loaded.rules, segments.rules)
    assert str(loaded) == str(segments)
    assert_frame_equal(loaded.score(several), segments.score(several))


def test_counted_rows_are_split_like_single_ones(several):
    by = ["city", "plan", "calls"]
    counts = several.group_by(*by, "y").len()
    segments = rs.granulate(counts, "y", by, weight="len").segments()
    assert_frame_equal(segments.rules, rs.granulate(several, "y", by).segments().rules)
    assert len(segments) == 2
    shares = rs.granulate(counts, "y", by, weight=col("len") / len(several)).segments()
    assert set(conditions(shares)) == set(conditions(segments))


def test_a_rare_class_in_a_huge_table():
    frame = pl.DataFrame({"a": list("ppqq"), "y": [1, 0, 1, 0], "n": [5e4, 1e7, 5e4, 1e9]})
    rules = rs.granulate(frame, "y", weight="n").segments(1).rules
    assert rules.select("conditions", "support").rows() == [("a = p", 50_000)]
    assert rules["held_out_certainty"][0] == pytest.approx(5e4 / 1.005e7, rel=0.01)


def test_a_range_of_small_numbers_goes_on_past_those_seen():
    segments = rs.granulate(customers(col("calls") >= 5), "y", "calls").segments(True)
    assert segments.rules["calls"].to_list() == [[5, 6, 7]]
    scored = segments.score(pl.DataFrame({"calls": [4.5, 5.5, 30, None]}))
    assert scored["prediction"].to_list() == [None, True, True, None]


def test_identifiers_and_empty_columns_are_harmless():
    frame = customers(col("plan") == "x", 20_000).with_columns(
        id=pl.format("c{}", pl.int_range(pl.len())), nothing=None, blank=pl.lit(None, pl.Float64)
    )
    assert conditions(rs.granulate(frame, "y").segments(True)) == ["plan = x"]
    assert len(rs.granulate(frame, "y", []).segments(True)) == 0


def test_the_print_has_the_held_out_rate_beside_the_overall_one():
    frame = pl.DataFrame({"a": ["p", "q", "r", "s"] * 100}).with_columns(y=col("a") == "p")
    header, row = str(rs.granulate(frame, "y").segments()).splitlines()[-2:]
    assert header.split() == ["segment", "rows", "rate", "held", "out", "overall", "conditions"]
    assert row.split() == ["1", "100", "100%", "100%", "25.0%", "a", "=", "p"]


def test_classes_that_cannot_be_tested_say_so():
    frame = pl.DataFrame({"a": range(300), "y": ["rare"] * 6 + ["p", "q"] * 147})
    table = rs.granulate(frame, "y")
    assert len(table.segments("rare")) == 0
    assert "too rare to test. It has 6 rows" in str(table.segments("rare"))
    assert "every row has y = p" in str(rs.granulate(frame.filter(y="p"), "y").segments("p"))
    for target in ("other", None):
        with pytest.raises(OptionError, match=r"'p', 'q'.* 'rare'"):
            table.segments(target)
    with pytest.raises(DataError, match="no rows"):
        rs.granulate(frame.clear(), "y").segments("p")


@pytest.mark.parametrize(
    "options", [{"top": 0}, {"max_conditions": 1.5}, {"min_support": -1}, {"seed": "x"}]
)
def test_bad_options_are_named(several, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        rs.granulate(several, "y", "plan").segments(**options)
