import json
from collections import Counter, defaultdict
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import rsframe as rs
from rsframe.exploration import prediction, rows

FIGURES = ["flow", "regions", "reduct", "rules", "confusion", "explanation", "gains", "roc"]


def noisy(n=1500, noise=0.06, extra=2, values=3):
    """`y` is `a` + `b` > 1, with some labels flipped. The other columns are random."""
    random = np.random.default_rng(0)
    columns = {name: random.integers(0, 3, n) for name in "ab"}
    columns |= {f"x{at}": random.integers(0, values, n) for at in range(extra)}
    truth = (columns["a"] + columns["b"] > 1) ^ (random.random(n) < noise)
    return pl.DataFrame(columns | {"y": np.where(truth, "yes", "no")})


def gamma(frame, by, least=1.0):
    granules = defaultdict(Counter)
    for *values, label in frame.select(*by, "y").iter_rows():
        granules[tuple(values)][label] += 1
    sure = (c.total() for c in granules.values() if max(c.values()) / c.total() >= least)
    return sum(sure) / frame.height


def words(report):
    return " ".join(str(report).split())


def findings(report):
    return dict(report.findings.select("column", "kind").rows())


@pytest.fixture(scope="module")
def report():
    return rs.explore(noisy(), "y")


def test_it_finds_the_columns_that_matter_and_beats_guessing(report):
    assert sorted(report.reduct) == ["a", "b"]
    guess, *_, granular = report.accuracy["accuracy"]
    assert guess == (noisy()["y"] == "yes").mean()
    assert granular == pytest.approx(0.94, abs=0.02)
    assert "no clear gain" not in words(report)
    assert report.findings.is_empty()


def test_it_is_about_the_rarer_class_unless_another_is_named(report):
    assert report.target == "no"
    for found in (report, rs.explore(noisy(), "y", target="yes")):
        assert set(found.segments.rules["y"]) == {found.target}
        assert found.segments.rules["held_out_certainty"].min() > 0.8
        assert found.held_out.target_class == found.target


def test_rates_are_the_share_of_the_class_at_each_value(report):
    expected = noisy().group_by("a").agg(pl.len(), (pl.col("y") == "no").mean()).sort("a")
    found = report.rates.filter(column="a")
    assert found["value", "rows"].rows() == [(str(a), n) for a, n, _ in expected.rows()]
    assert found["rate"].to_list() == pytest.approx(expected["y"].to_list())
    assert report.plot("rates", column="a").data[0].y == tuple(found["rate"])


def test_the_worked_example_is_a_typical_row_of_the_class():
    # The first row of the class is one whose label noise has flipped.
    frame = noisy().sort(pl.col("a") + pl.col("b"), descending=True)
    scores = rs.explore(frame, "y").explanation.select(pl.sum("score_no", "score_yes"))
    assert scores["score_no"].item() > scores["score_yes"].item()


def test_nothing_is_cross_validated_until_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(prediction, "cross_validate", None)
    report = rs.explore(noisy(), "y")
    assert "Its AUC for y = no is 0.9" in words(report)
    with pytest.raises(TypeError):
        _ = report.evaluation


def test_a_class_too_rare_to_test_says_so():
    frame = noisy().with_columns(y=pl.int_range(pl.len()) < 3)
    assert "too rare to test" in words(rs.explore(frame, "y").segments)


def test_timestamps_held_as_text_are_dates():
    start = pl.datetime(2020, 1, 1) + pl.duration(hours=pl.int_range(pl.len()) // 5)
    report = rs.explore(noisy().with_columns(at=start.dt.to_string("%F %T")), "y")
    assert findings(report) == {"at": "date"}


def test_the_workbook_has_a_sheet_for_each_table(report, tmp_path):
    report.to_excel(tmp_path / "report.xlsx")
    sheets = pl.read_excel(tmp_path / "report.xlsx", sheet_id=0, raise_if_empty=False)
    assert sheets["summary"]["summary"].to_list() == report.summary
    assert sheets["segments"]["support"].to_list() == report.segments.rules["support"].to_list()
    assert sheets["rates"]["rows"].to_list() == report.rates["rows"].to_list()


def test_dependencies_match_their_definition(report):
    for view in report.views:
        assert view.dependency == pytest.approx(gamma(noisy(), view.attributes))
        assert view.tolerant == pytest.approx(gamma(noisy(), view.attributes, 0.9))
        assert view.granules == noisy().select(view.attributes).n_unique()


def test_a_dependency_that_noise_hides_is_shown_with_thresholds(report):
    assert report.views[-1].dependency == 0
    assert report.tolerant_approximations["lower"].sum() > 1000
    assert "That understates the pattern" in words(report)
    assert "allowing 10% exceptions" in words(report)


def test_a_dependency_from_lone_rows_is_called_out():
    report = rs.explore(noisy(400, extra=4, values=20), "y")
    assert report.views[0].dependency == 1
    assert "100% of the rows are settled. That proves little" in words(report)
    assert sorted(report.views[1].attributes) == ["a", "b"]


def test_pure_noise_is_not_sold_as_a_finding():
    report = rs.explore(noisy(noise=0.5), "y")
    assert not report.reduct.attributes
    assert report.segments.rules.is_empty()
    assert report.summary[0] == "No column clearly helps to predict the decision."
    assert "no clear gain" in words(report)


def test_a_dominant_class_does_not_pass_for_a_dependency():
    frame = noisy().with_columns(y=pl.int_range(pl.len()) % 25 == 0)
    report = rs.explore(frame, "y", ["a"])
    assert (report.tolerance, report.views[0].tolerant) == (0.02, 0)


def test_pawlaks_patients():
    report = rs.explore(rs.datasets.pawlak_example_2(), "test", weight="support")
    assert report.views[0].dependency == pytest.approx(16 / 45)
    assert report.approximations["lower", "upper"].rows() == [(0, 580), (320, 900)]
    assert report.evaluation.confusion["count"].sum() == 900
    assert report.summary[0].startswith(
        "Where disease = no, 100% of the held-out rows have test = -, against 46.7%"
    )


def test_identifiers_dates_and_constants_are_named_and_left_out():
    frame = noisy(300).with_columns(
        pl.row_index("key"),
        day=pl.Series([date(2020, 1, 1) + timedelta(at) for at in range(300)]),
        same=1.5,
        empty=None,
        tags=pl.lit([1]),
    )
    report = rs.explore(frame, "y")
    kinds = {"key": "identifier", "day": "date", "same": "constant", "empty": "constant"}
    assert findings(report) == kinds | {"tags": "nested"}
    assert report.table.attributes == ["a", "b", "x0", "x1"]
    assert "empty: constant, left out. It is empty." in words(report)


def test_a_copy_of_the_decision_is_a_leak_that_can_be_ignored():
    frame = noisy(500).with_columns(copy=pl.col("y").str.to_uppercase())
    report = rs.explore(frame, "y")
    assert findings(report) == {"copy": "likely leak"}
    assert report.summary[0].startswith("Check copy")
    with_it, without = report.accuracy["accuracy"][-2:]
    assert with_it == 1
    assert without == rs.explore(frame, "y", ignore="copy").accuracy["accuracy"][-1] < 0.97


def test_a_column_that_is_filled_for_one_class_is_a_leak():
    frame = noisy(500).with_columns(y=pl.int_range(pl.len()) % 4)
    report = rs.explore(frame.with_columns(why=pl.when(y=3).then("x0")), "y")
    assert report.findings.rows() == [("why", "likely leak", "is filled exactly where y = 3")]


def test_only_sampled_figures_are_marked(report, monkeypatch):
    assert report.sampled == []
    assert "sample" not in words(report)

    monkeypatch.setattr(rows, "SAMPLE_ROWS", 600)
    monkeypatch.setattr(prediction, "_MOST_ROWS", 300)
    is_odd = pl.int_range(pl.len()) == 1495
    frame = noisy().with_columns(rare=is_odd, y=pl.when(is_odd).then(pl.lit("odd")).otherwise("y"))
    sampled = rs.explore(frame, "y")
    assert "odd" not in sampled.evaluation.confusion["actual"]
    assert sampled.findings.is_empty()
    assert sampled.approximations["size"].sum() == 1500
    assert sampled.views[0].dependency == pytest.approx(gamma(frame, sampled.table.attributes))
    assert sampled.evaluation.confusion["count"].sum() == 300
    assert "The columns that matter (sample of 600 rows)" in words(sampled)
    assert "How well the default model ranks (sample of 300 rows)" in words(sampled)
    assert [text.endswith("(sample).") for text in sampled.summary] == [False, True, True, False]
    assert "1 class has fewer than 30 rows in the sample" in words(sampled)


def test_rows_without_a_decision_are_counted_apart():
    frame = noisy(100).with_columns(y=pl.when(pl.int_range(100) >= 7).then("y"))
    report = rs.explore(frame, "y")
    assert (report.rows, report.undecided) == (93, 7)


def test_the_same_seed_gives_the_same_report(report):
    assert rs.explore(noisy().lazy(), "y").to_json() == report.to_json()


def test_json_holds_the_results(report):
    results = json.loads(report.to_json())
    assert results["summary"] == report.summary
    assert results["approximations"] == report.approximations.to_dicts()
    assert results["views"][0]["dependency"] == report.views[0].dependency


@pytest.mark.parametrize(
    "names",
    [
        ("count", "class", "size"),
        ("^a.*$", "*", "support"),
        ("if", "actual", "0"),
        ("", "y", "row"),
        ("a", "*", "^y$"),
        ("a", "^b$", "*"),
    ],
)
def test_any_column_name_works(names):
    plain = noisy(200, extra=0)
    report = rs.explore(plain.rename(dict(zip(plain.columns, names, strict=True))), names[2])
    assert sorted(report.reduct) == sorted(names[:2])
    assert report.views[0].dependency == pytest.approx(gamma(plain, "ab"))
    assert f"What determines {names[2]}?" in str(report)
    assert json.loads(report.to_json())["decision"] == [names[2]]
    assert all(report.plot(kind).data for kind in FIGURES)
    renamed = plain.rename(dict(zip(plain.columns, names, strict=True)))
    assert rs.evaluate(rs.fit(renamed, names[2]), renamed).metrics.equals(
        rs.evaluate(rs.fit(plain, "y"), plain).metrics
    )


@pytest.mark.parametrize(
    ("decision", "options", "classes"),
    [
        (["y", "x0"], {}, 6),
        (pl.col("a") > 0, {"by": [pl.col("b") * 2, "y"]}, 2),
        (pl.date(2020, 1, pl.col("a") + 1).alias("day"), {}, 3),
        ("y", {"weight": (pl.col("x0") + 1) / 2}, 2),
        ("y", {"discretize": {"a": [1]}, "nominal": "b"}, 2),
        ("y", {"discretize": None}, 2),
    ],
)
def test_other_decisions_and_options(decision, options, classes):
    report = rs.explore(noisy(200), decision, **options)
    assert f"200 rows in {classes} classes" in words(report)
    assert len(json.loads(report.to_json())["priors"]) == classes
    assert report.plot("confusion").data[0].z
    assert all(report.plot(kind).layout.title.text for kind in FIGURES)


def test_two_rows_are_enough():
    report = rs.explore(pl.DataFrame({"a": [0, 1], "y": ["no", "yes"]}), "y")
    assert "2 classes have fewer than 30 rows" in words(report)
    assert "no clear gain" in words(report)


@pytest.mark.parametrize(
    ("frame", "options", "error", "message"),
    [
        (noisy().clear(), {}, rs.DataError, "nothing to explore"),
        (noisy().filter(y="no"), {}, rs.DataError, "'no' in every row"),
        (noisy().select("y", same=1), {}, rs.DataError, "'same' has the same value"),
        (noisy().select("y"), {}, rs.DataError, "No column is left"),
        (noisy().with_columns(y=pl.int_range(1500)), {}, rs.LimitError, "more than 100 classes"),
        (noisy(), {"target": "maybe"}, rs.OptionError, "'no', 'yes'"),
        (noisy(), {"ignore": "z"}, rs.ColumnError, "no column 'z'"),
    ],
)
def test_what_cannot_be_explored_is_refused(frame, options, error, message):
    with pytest.raises(error, match=message):
        rs.explore(frame, "y", **options)


def test_the_page_never_replaces_an_input(tmp_path):
    path = tmp_path / "rows.csv"
    noisy(100).write_csv(path)
    with pytest.raises(rs.WriteError, match="it is an input"):
        rs.explore(path, "y").to_html(path)
    assert pl.read_csv(path).equals(noisy(100))


def test_users_text_stays_text():
    text = "<i>\x1b[31m"
    frame = noisy(200).with_columns(pl.col("y") + text).rename({"a": text})
    report = rs.explore(frame, "y")
    assert "\x1b" not in str(report)
    assert "<i>" not in report._repr_html_()
    assert "&lt;i&gt;" in report._repr_html_()
