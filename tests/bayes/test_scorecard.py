"""The scorecard, the reasons for a target class, and the figure of a term."""

import math

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs

LINE = ["term", "condition"]


def loans(rows, seed):
    """A rare class, nulls that matter, a gap in the integers, and two attributes that interact."""
    random = np.random.default_rng(seed)
    debt, owner = random.gamma(2, 10, rows), random.random(rows) < 0.5
    job, cards = random.integers(0, 12, rows), random.choice([0, 1, 2, 7], rows)
    no_age = random.random(rows) < 0.1
    odds = np.exp(-3.5 + debt / 25 + job % 3 / 2 + no_age + 2 * (owner ^ (cards > 1)))
    return pl.DataFrame(
        {
            "debt": debt,
            "owner": owner,
            "job": [f"job, {each}" for each in job],
            "cards": cards,
            "age": np.where(no_age, np.nan, random.integers(18, 80, rows)),
            "y": np.where(random.random(rows) < odds / (1 + odds), "bad", "good"),
        }
    )


TRAIN = loans(4_000, 0)
NEW = pl.concat(
    [
        loans(300, 1),
        loans(20, 2).with_columns(job=pl.lit("new"), cards=pl.lit(5, pl.Int64)),
        loans(20, 3).with_columns(debt=None, owner=None),
    ]
)


@pytest.fixture(scope="module", params=["naive", "granular"])
def model(request):
    return rs.fit(TRAIN, "y", method=request.param)


def lines_met(model, frame, target=None):
    met = model.explain(frame).select("row", *LINE)
    return met.join(model.scorecard(target), on=LINE, how="left", nulls_equal=True, validate="m:1")


def test_a_small_scorecard_is_right_by_hand():
    rows = pl.DataFrame({"a": ["x", "y", "x", "y"], "y": [1, 1, 0, 0], "n": [3, 1, 2, 6]})
    card = rs.fit(rows, "y", weight="n", method="naive", prior="frequency", smoothing=0).scorecard()
    expected = [
        ("prior", None, 12, 1 / 3, math.log(1 / 2)),
        ("a", "a = x", 5, 3 / 5, math.log(3)),
        ("a", "a = y", 7, 1 / 7, math.log(1 / 3)),
        ("a", "a is null or unseen", 0, None, 0),
    ]
    assert_frame_equal(card, pl.DataFrame(expected, [*LINE, "rows", "rate", "score"], orient="row"))


@pytest.mark.parametrize("target", [None, "good"])
def test_a_rows_scores_add_up_to_its_log_odds(model, target):
    met = lines_met(model, NEW, target)
    chance = model.score(NEW)[f"p_{target or 'bad'}"]
    assert not met["score"].has_nulls()
    totals = met.group_by("row").agg(pl.sum("score")).sort("row")["score"]
    np.testing.assert_allclose(totals, (chance / (1 - chance)).log(), atol=1e-9)


def test_rows_and_rates_count_the_training_rows_that_meet_a_line(model):
    met = lines_met(model, TRAIN).with_columns(bad=pl.lit(TRAIN["y"] == "bad").gather("row"))
    counted = met.group_by(LINE).agg(rows=pl.len().cast(pl.Int64), rate=pl.mean("bad"))
    card = model.scorecard().filter(pl.col("rows") > 0).drop("score")
    assert card["term"][0] == "prior"
    assert_frame_equal(card, counted, check_row_order=False)


def test_three_classes_get_a_card_each():
    rows = rs.datasets.customers(500).select("contract", "outcome")
    model = rs.fit(rows, "outcome", method="naive", prior="frequency", smoothing=0)
    cards = model.scorecard()
    for label in model.classes:
        card = model.scorecard(label)
        assert_frame_equal(cards.filter(pl.col("class") == label).drop("class"), card)
        # With one attribute and no smoothing, the prior and a line give back the line's rate.
        lines = card.slice(1).drop_nulls()
        np.testing.assert_allclose(
            1 / (1 + (-card["score"][0] - lines["score"]).exp()), lines["rate"]
        )


def test_one_class_or_no_attribute_leaves_little_to_say():
    model = rs.fit(TRAIN.filter(y="bad"), "y", "owner", method="naive")
    assert model.scorecard()["score"].to_list() == [math.inf, 0, 0, 0]
    model = rs.fit(TRAIN, "y", [], method="naive")
    assert model.scorecard()["term"].to_list() == ["prior"]
    assert model.score(NEW, target_class="bad", explain=2)["reason_1"].is_null().all()


@pytest.mark.parametrize("target", ["bad", "good"])
def test_reasons_are_the_highest_lines_above_zero_and_the_average(model, target):
    average = pl.col("score").dot("rows") / pl.sum("rows")
    averages = model.scorecard(target).group_by("term").agg(average=average)
    met = lines_met(model, NEW, target).drop_nulls("condition").join(averages, on="term")
    met = met.filter(pl.col("score") > pl.max_horizontal("average", 0)).sort(-pl.col("score"))
    scored = model.score(NEW, [], target_class=target, explain=3)
    assert scored.columns == ["prediction", "p_bad", "p_good", "reason_1", "reason_2", "reason_3"]
    for row, reasons in enumerate(scored.select(cs.starts_with("reason_")).rows()):
        assert list(reasons) == [*met.filter(row=row)["condition"], None, None, None][:3]


@pytest.mark.parametrize("target", ["leave", "stay", "upgrade"])
def test_with_three_classes_no_reason_lowers_the_targets_probability(target):
    rows = rs.datasets.customers(1_000).drop("customer_id")
    model = rs.fit(rows, "outcome", method="naive")
    scored = model.score(rows, [], target_class=target, explain=4)
    reasons = scored.with_row_index("row").unpivot(cs.starts_with("reason_"), index="row")
    given = reasons.select("row", condition="value").join(
        model.explain(rows), on=["row", "condition"]
    )
    chances = scored.select(cs.starts_with("p_")).to_numpy()[given["row"]]
    without = chances / np.exp(given.select(cs.starts_with("score_")).to_numpy())
    at = model.classes.index(target)
    assert given.height > 1_000
    assert (without[:, at] / without.sum(axis=1) < chances[:, at]).all()


def test_an_unknown_target_class_lists_the_classes(model):
    for call in (model.scorecard, lambda target: model.score(NEW, target_class=target)):
        with pytest.raises(rs.OptionError, match="'bad', 'good'"):
            call("ugly")


def test_a_granular_model_has_no_likelihoods():
    with pytest.raises(rs.OptionError, match=r"scorecard\(\)"):
        rs.fit(TRAIN.head(100), "y", method="granular").likelihoods()


def test_the_figure_of_a_term_shows_its_lines(model):
    lines = model.scorecard().filter(pl.col("rows") > 0, term="debt")
    scores, rows = model.plot_term("debt").data
    assert (list(scores.y), list(rows.y)) == (lines["score"].to_list(), lines["rows"].to_list())
    with pytest.raises(rs.OptionError, match=r"no term 'dept'.*'debt'"):
        model.plot_term("dept")


def test_the_figure_of_a_group_is_a_heat_map():
    model = rs.fit(TRAIN, "y", ["owner", "cards"], method="granular")
    (name,) = (term for term in model.terms()["term"] if " × " in term)
    lines = model.scorecard().filter(pl.col("rows") > 0, term=name)
    for term in (name, ["cards", "owner"]):
        drawn, rows = model.plot_term(term).data
        assert sum(rows.y) == TRAIN.height
        assert sorted(np.ravel(drawn.z)) == sorted(lines["score"])
