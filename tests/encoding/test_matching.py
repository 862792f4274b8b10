"""The same values give the same results, whichever side came from a text file."""

from datetime import date, datetime, time
from itertools import product

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.errors import ColumnError, RsframeWarning

LABELS = ["yes", "no"] * 60
UNTIDY = [("NY  ", "LA  "), (" a", "b"), ("a\u00a0b", "c"), ("e\u0301", "e"), ("", "x"), (" ", "x")]


@pytest.fixture
def saved(tmp_path):
    def saved(frame, suffix):
        path = tmp_path / f"rows.{suffix}"
        frame.write_csv(path) if suffix == "csv" else frame.write_parquet(path)
        return path

    return saved


def rows_of(values, name="x"):
    return pl.DataFrame({name: list(values) * 60, "y": LABELS})


def reloaded(fitted, tmp_path):
    fitted.save(tmp_path / "fitted.rough")
    return rs.load(tmp_path / "fitted.rough")


def predictions(scored):
    return scored.lazy().collect()["prediction"].to_list()


@pytest.mark.parametrize("values", UNTIDY)
@pytest.mark.parametrize(("first", "second"), [("csv", "parquet"), ("parquet", "csv")])
def test_text_is_tidied_on_both_sides(saved, tmp_path, values, first, second):
    fitted, scored = (saved(rows_of(values), suffix) for suffix in (first, second))
    model = reloaded(rs.fit(fitted, "y", missing="value"), tmp_path)
    ours, theirs = (model.score(path).select("p_yes").collect() for path in (fitted, scored))
    assert_frame_equal(ours, theirs)
    assert rs.evaluate(model, scored).metrics["accuracy"].item() == 1
    rules = reloaded(rs.granulate(fitted, "y").algorithm(), tmp_path)
    assert predictions(rules.score(scored)) == LABELS
    report = model.score_parquet(scored, tmp_path / "out.parquet")
    assert report.columns["unseen"].to_list() == [0]
    assert predictions(pl.read_parquet(tmp_path / "out.parquet")) == LABELS


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["NY ", "LA "]), pl.Binary])
def test_a_frame_or_struct_meets_a_model_from_text(saved, dtype):
    rows = rows_of(["NY ", "LA "], "state ")
    model = rs.fit(saved(rows, "csv"), "y")
    rows = rows.cast({"state ": dtype})
    scored = model.score(rows)
    assert predictions(scored) == LABELS
    assert_frame_equal(scored.select(rows.columns), rows)
    assert (
        predictions(rows.select(pl.struct(pl.all()).rough.score(model).struct.unnest())) == LABELS
    )


def test_names_and_labels_are_tidied_too(saved):
    rows = pl.DataFrame({" x": ["a", "b"] * 60, "y ": ["yes ", "no "] * 60})
    for first, second in product(["csv", "parquet"], repeat=2):
        model = rs.fit(saved(rows, first), "y ")
        assert rs.evaluate(model, saved(rows, second)).metrics["accuracy"].item() == 1


def test_without_a_text_file_text_matches_exactly():
    model = rs.fit(rows_of(["NY", "NY "]), "y")
    assert predictions(model.score(rows_of(["NY", "NY "]))) == LABELS
    with pytest.warns(RsframeWarning, match="unseen"):
        assert set(model.score(rows_of([" NY", "NY  "]))["p_yes"]) == {0.5}


@pytest.mark.parametrize(
    "values",
    [
        (10001, 94110),
        (0.5, 1.5),
        (True, False),
        (date(2024, 1, 31), date(2024, 2, 1)),
        (datetime(2024, 1, 31, 10), datetime(2024, 1, 31, 11)),
        (time(10), time(11)),
    ],
)
def test_typed_cells_match_the_same_text(saved, values):
    rows = rows_of(values).with_columns(pl.col("x").cast(pl.String))
    csv, parquet = saved(rows, "csv"), saved(rows, "parquet")
    assert predictions(rs.fit(parquet, "y", by="x").score(csv)) == LABELS
    model = rs.fit(csv, "y", by="x")
    assert predictions(model.score(parquet)) == LABELS
    assert predictions(rows.select(pl.struct("x").rough.score(model).struct.unnest())) == LABELS


def test_text_is_read_in_any_notation_or_refused(saved):
    rows = rows_of(["$1,200.50", "NA"])
    model = rs.fit(saved(rows, "csv"), "y", missing="value")
    assert predictions(model.score(rows)) == LABELS
    strays = rows_of(["1.5", "red"])
    with pytest.raises(ColumnError, match=r"'x' holds text.*'red'"):
        model.score(strays)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="text among numbers"):
        strays.select(pl.struct("x").rough.score(model))


def test_numbers_match_labels_that_a_text_file_gave(saved):
    rows = pl.DataFrame({"doors": ["2", "4", "more"] * 40, "y": ["yes", "no", "no"] * 40})
    model = rs.fit(saved(rows, "csv"), "y")
    assert predictions(model.score(pl.DataFrame({"doors": [2, 4]}))) == ["yes", "no"]


def test_binary_matches_text(saved):
    text = rows_of(["é", "b"])
    binary = text.cast({"x": pl.Binary})
    assert predictions(rs.fit(text, "y").score(saved(binary, "parquet"))) == LABELS
    assert predictions(rs.fit(binary, "y").score(saved(text, "csv"))) == LABELS


@pytest.mark.parametrize("values", [*UNTIDY, ("1", "2")])
def test_tables_add_alike(saved, tmp_path, values):
    rows = rows_of(values)
    text = reloaded(rs.granulate(saved(rows, "csv"), "y"), tmp_path)
    stored = rs.granulate(saved(rows, "parquet"), "y")
    for total in (text + stored, stored + text):
        assert total.rules()["support"].to_list() == [120, 120]


def test_a_date_meets_a_datetime_at_midnight():
    days = rows_of([date(2024, 1, 1), date(2024, 1, 2)])
    moments = days.cast({"x": pl.Datetime("ms")})
    for first, second in [(days, moments), (moments, days)]:
        total = rs.granulate(first, "y") + rs.granulate(second, "y")
        assert total.rules()["support"].to_list() == [120, 120]
        assert predictions(rs.fit(first, "y", by="x").score(second)) == LABELS
        assert rs.evaluate(rs.fit(first, "x"), second).metrics["accuracy"].item() == 1
