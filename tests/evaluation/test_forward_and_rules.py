import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from tests.evaluation.rows import noisy

WITHOUT_PROBABILITIES = ["log_loss", "auc", "average_precision", "ks", "brier"]


@pytest.mark.parametrize(
    ("method", "score"),
    [("naive", {}), ("naive", {"thresholds": (0.7, 0.2)}), ("granular", {})],
)
def test_each_period_is_predicted_by_a_fit_on_the_earlier_ones(method, score):
    frame = noisy().with_columns(month=pl.Series([11, 9, 10] * 80))
    result = rs.cross_validate(frame, "y", "month", forward=True, method=method, **score)
    assert result.folds.select("fold", "rows").rows() == [(10, 80), (11, 80)]
    for month in (10, 11):
        model = rs.fit(frame.filter(pl.col("month") < month).drop("month"), "y", method=method)
        expected = model.score(frame.filter(month=month), keep=[], **score)
        found = result.predictions.filter(fold=month).select(expected.columns)
        assert_frame_equal(found, expected, abs_tol=1e-9)


@pytest.mark.parametrize(
    "periods",
    [
        pl.Series(["2024-9", "2024-10", "2025-1"]),
        pl.Series(["week 8", "week 9", "week 10"], dtype=pl.Categorical),
        pl.Series(["Mar", "Apr", "May"], dtype=pl.Enum(["Feb", "Mar", "Apr", "May"])),
    ],
)
def test_text_periods_go_in_the_order_of_time(periods):
    frame = noisy().with_columns(when=periods.gather([2, 0, 1] * 80))
    result = rs.cross_validate(frame, "y", "when", forward=True, method="naive")
    assert result.folds["fold"].to_list() == periods.to_list()[1:]


@pytest.mark.parametrize("periods", [["Mar", "Apr"], ["12/2023", "01/2024"]])
def test_text_that_hides_the_order_of_time_is_refused(periods):
    with pytest.raises(rs.DataError, match="which period comes first"):
        rs.cross_validate(
            noisy().with_columns(when=pl.Series(periods * 120)), "y", "when", forward=True
        )


def test_two_periods_are_still_a_cross_validation():
    frame = noisy().with_columns(late=pl.row_index() >= 200)
    result = rs.cross_validate(frame, "y", "late", forward=True, method="naive")
    assert repr(result).startswith("Forward validation of 'y' on 40 rows\n")


@pytest.mark.parametrize(
    "limits", [{}, {"min_certainty": 0.7}, {"max_conditions": 1, "target": "oak"}]
)
def test_each_fold_is_predicted_by_rules_from_the_others(limits):
    frame = noisy()
    frame[0, "colour"], frame[1, "y"] = "once", "box"
    result = rs.cross_validate(frame, "y", 3, method="rules", **limits)
    found = result.predictions
    assert found.columns == ["repeat", "fold", "row", "actual", "prediction", "matched"]
    for fold in range(3):
        held = found["fold"] == fold
        algorithm = rs.granulate(frame.filter(~held), "y", discretize="auto").algorithm(**limits)
        expected = algorithm.score(frame.filter(held), otherwise="ash").select(
            "prediction", matched=pl.col("rules").list.len() > 0
        )
        assert_frame_equal(found.filter(held).select(expected.columns), expected)
    assert 0 < result.metrics["matched"].item() == found["matched"].mean() < 1
    assert result.metrics.select(WITHOUT_PROBABILITIES).row(0) == (None,) * 5


def test_a_row_that_no_rule_matches_gets_the_largest_class_of_the_table():
    frame = pl.DataFrame({"a": [0, 0, 1], "y": ["no", "yes", "yes"], "n": [50, 10, 20]})
    algorithm = rs.granulate(frame, "y", weight="n").algorithm(min_certainty=1)
    result = rs.evaluate(algorithm, pl.DataFrame({"a": [0, 0, 0, 1], "y": "yes"}))
    assert result.confusion.rows() == [("yes", "no", 3), ("yes", "yes", 1)]
    assert result.metrics.select("accuracy", "matched").row(0) == (0.25, 0.25)
    assert result.target_class == "yes"
    assert "null" not in repr(result)
    with pytest.raises(rs.OptionError, match="no probabilities"):
        result.gains()
    with pytest.raises(rs.OptionError, match="no thresholds"):
        rs.evaluate(algorithm, frame, thresholds=(0.9, 0.1))


def test_each_method_of_a_comparison_takes_its_own_options():
    frame, verdicts = noisy(90), {"thresholds": (0.7, 0.2)}
    own = {"naive": {"smoothing": 2} | verdicts, "granular": verdicts, "rules": {"min_lift": 1.5}}
    together = rs.cross_validate(frame, "y", 2, method=[*own], **own["naive"], **own["rules"])
    assert together.metrics["prior"].to_list() == ["blended", "blended", None]
    assert together.metrics["matched"].null_count() == 2
    assert together.predictions.filter(method="rules")["p_ash"].count() == 0
    for method, options in own.items():
        alone = rs.cross_validate(frame, "y", 2, method=method, **options)
        for name in ("metrics", "predictions"):
            expected = getattr(alone, name)
            part = getattr(together, name).filter(method=method).select(expected.columns)
            assert_frame_equal(part, expected)
        assert together.plot(method) == alone.plot()
    assert together.gains(1, target_class="oak")["method"].to_list() == ["naive", "granular"]
