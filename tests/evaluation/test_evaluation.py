import gc
import tempfile
from datetime import date, timedelta
from itertools import permutations

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics

import rsframe as rs
from rsframe.counting.folds import dealing
from rsframe.evaluation import result as results
from rsframe.runtime import scratch
from tests.evaluation.rows import noisy


def assert_matches_separate_fits(frame, decision="y", folds=3, score=None, **options):
    """The plain reference: fit on the other folds' rows, and score the fold's own."""
    score = score or {}
    found = rs.cross_validate(frame, decision, folds=folds, **score, **options).predictions
    assert found["row"].to_list() == list(range(frame.height))
    for fold in range(folds):
        held = found["fold"] == fold
        expected = rs.fit(frame.filter(~held), decision, **options).score(
            frame.filter(held), keep=[], **score
        )
        assert_frame_equal(found.filter(held).select(expected.columns), expected, abs_tol=1e-9)
    return found


def reference(predictions):
    actual, predicted = predictions["actual"], predictions["prediction"]
    weights = predictions.get_column("count", default=None)
    scores = metrics.precision_recall_fscore_support(
        actual, predicted, average="macro", zero_division=0, sample_weight=weights
    )
    own = [row[f"p_{row['actual']}"] for row in predictions.iter_rows(named=True)]
    return {
        "accuracy": metrics.accuracy_score(actual, predicted, sample_weight=weights),
        **dict(zip(["precision", "recall", "f1"], scores, strict=False)),
        "log_loss": np.average(-np.log(np.maximum(own, 1e-6)), weights=weights),
    }


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prior": "rough", "discretize": "canopy", "missing": "value"},
        {"prior": "rough", "prior_by": ["size", "count"], "by": ["colour", "size"]},
        {"prior": {"ash": 1, "elm": 2, "oak": 3}, "smoothing": "tuned", "discretize": "mdlp"},
        {"prior": lambda table: table["upper"], "discretize": {"size": [0.5, 1.5]}},
        {"discretize": None, "smoothing": 0},
        {"numeric": "count", "discretize": "quantile", "prior_by": []},
        {"by": [], "score": {"thresholds": (0.45, 0.1)}},
        {"score": {"thresholds": (0.7, 0.2)}},
        {"score": {"thresholds": (0.7, 0.2), "target_class": "elm"}},
        {"method": "granular", "score": {"thresholds": (0.7, 0.2)}},
        {"method": "granular", "max_group": 1, "missing": "skip"},
    ],
)
def test_each_fold_is_predicted_by_a_fit_on_the_others(options):
    assert_matches_separate_fits(noisy(), **{"method": "naive"} | options)


@pytest.mark.parametrize("prior_by", [["a", "b"], ["a", "b", "c", "x"], ["x"]])
def test_the_rough_prior_is_that_of_each_folds_training_rows(prior_by):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.integers(0, 3, (300, 3)), ["a", "b", "c"]).with_columns(
        x=pl.col("a") + random.random(300)
    )
    # Some granules are always pure, some never, and some only without a certain fold.
    flipped = pl.Series(random.random(300)) < 0.02 * pl.col("b") * (1 + pl.col("a"))
    frame = frame.with_columns(y=(pl.col("a") > 0) ^ flipped)
    assert_matches_separate_fits(frame, by=["c"], prior_by=prior_by, method="naive")


def test_fractional_weights_match_separate_fits():
    weights = np.random.default_rng(0).uniform(0.2, 3, 240)
    assert_matches_separate_fits(noisy().with_columns(w=weights), weight="w")


def test_a_column_may_be_binned_in_some_folds_only():
    # Only the folds that train on the last row see 33 values.
    frame = noisy(161).with_columns(age=pl.Series([*range(32)] * 5 + [99]))
    assert_matches_separate_fits(frame, method="naive")


@pytest.mark.parametrize("missing", ["skip", "value"])
def test_a_value_that_only_held_out_rows_have_is_unseen(missing):
    frame = noisy()
    frame[0, "colour"], frame[1, "count"] = "once", 7
    assert_matches_separate_fits(frame, method="naive", missing=missing)


def test_the_granular_method_learns_nothing_of_values_that_only_held_out_rows_have():
    frame = noisy().with_columns(late=pl.row_index() >= 200)
    frame[[200, 201], "size"], frame[[200, 201], "count"] = 0.5, 0
    frame[200, "colour"], frame[201, "colour"] = "a", "z"
    found = rs.cross_validate(frame, "y", "late").predictions
    assert found[200, "p_ash"] == found[201, "p_ash"]


def test_odd_names_dtypes_and_decisions():
    days = [date(2020, 1, 1) + timedelta(at % 50) for at in range(240)]
    frame = noisy().rename({"colour": "^c.*$", "size": "fold", "count": "row", "y": "class"})
    frame = frame.with_columns(code0=pl.Series(days), prediction=pl.col("fold") > 1, blank=None)
    frame = frame.with_columns(pl.col("prediction").fill_null(False))
    by = ["^c.*$", "fold", "row", "code0", "blank"]
    assert_matches_separate_fits(frame, ["class", "prediction"], by=by)


@pytest.mark.parametrize("method", ["naive", "granular"])
def test_a_class_may_be_rarer_than_the_folds(method):
    frame = noisy(90)
    frame[5, "y"] = "box"
    found = assert_matches_separate_fits(frame, method=method)
    assert found[5, "p_box"] == 0


def test_options_may_name_a_class_that_a_fold_lacks():
    frame = noisy(90)
    frame[5, "y"] = "box"
    prior = dict.fromkeys(["ash", "box", "elm", "oak"], 1)
    found = rs.cross_validate(frame, "y", prior=prior, thresholds=(0.9, 0.1), target_class="box")
    assert found.predictions.select("calibrated", "verdict").row(5) == (0, "reject")


@pytest.mark.parametrize("weight", [None, "whole", "fraction"])
def test_metrics_equal_scikit_learns(weight):
    frame = noisy().with_columns(whole=pl.row_index() % 7, fraction=pl.row_index() % 7 + 0.5)
    frame[1, "y"] = "box"
    result = rs.cross_validate(frame, "y", by=["colour", "size"], folds=3, repeats=2, weight=weight)
    for table, keys in ((result.metrics, ["repeat"]), (result.folds, ["repeat", "fold"])):
        assert table.height == result.predictions.n_unique(keys)
        for row in table.iter_rows(named=True):
            expected = reference(result.predictions.filter(**{key: row[key] for key in keys}))
            assert {name: row[name] for name in expected} == pytest.approx(expected)
    rows = result.predictions
    weights = rows.get_column("count", default=None)
    matrix = metrics.confusion_matrix(rows["actual"], rows["prediction"], sample_weight=weights)
    classes = ["ash", "box", "elm", "oak"]
    cells = [(classes[a], classes[p], matrix[a, p]) for a, p in np.argwhere(matrix)]
    assert result.confusion.rows() == cells
    assert result.baseline == pytest.approx(matrix.sum(axis=1).max() / matrix.sum())


def test_log_loss_equals_scikit_learns():
    result = rs.cross_validate(noisy(), "y", folds=3)
    rows = result.predictions
    expected = metrics.log_loss(rows["actual"], rows.select(cs.starts_with("p_")))
    assert result.metrics["log_loss"].item() == pytest.approx(expected)


@pytest.mark.parametrize("target", [None, "ash"])
def test_thresholds_add_the_share_deferred_and_the_accuracy_on_the_rest(target):
    result = rs.cross_validate(noisy(), "y", folds=3, thresholds=(0.75, 0.2), target_class=target)
    decided = result.predictions.filter(pl.col("verdict") != "defer")
    if target is None:
        right = decided["actual"] == decided["prediction"]
    else:
        right = (decided["actual"] == target) == (decided["verdict"] == "accept")
    assert 0 < decided.height < 240
    found = result.metrics.select("deferred", "decided_accuracy").row(0)
    assert found == pytest.approx((1 - decided.height / 240, right.mean()))


@pytest.mark.parametrize("method", ["naive", "granular"])
def test_a_folds_labels_change_none_of_its_predictions(method):
    frame = noisy().with_columns(site=pl.Series(["east", "west", "north"] * 80))
    other = pl.Series(np.random.default_rng(1).choice(["ash", "oak", "box"], 240))
    changed = frame.with_columns(y=pl.when(site="west").then(other).otherwise("y"))
    before, after = (
        rs.cross_validate(each, "y", folds="site", method=method, thresholds=(0.7, 0.2))
        .predictions.drop("actual", "p_box", strict=False)
        .partition_by("fold", as_dict=True)
        for each in (frame, changed)
    )
    assert_frame_equal(before["west",], after["west",], check_exact=True)
    assert not before["east",].equals(after["east",])


def test_the_fold_column_is_no_attribute():
    frame = noisy().with_columns(day=pl.row_index() % 8 / 2)
    found = rs.cross_validate(frame, "y", folds=pl.col("day") < 2).predictions
    held = frame["day"] < 2
    expected = rs.fit(frame.filter(~held).drop("day"), "y").score(frame.filter(held), keep=[])
    assert_frame_equal(found.filter("fold").select(expected.columns), expected)


def test_whole_weights_give_exactly_the_result_of_repeated_rows():
    weights = np.random.default_rng(0).choice([0, 1, 3, 200], 240)
    options = {"folds": 4, "method": "naive"}
    weighted = rs.cross_validate(noisy().with_columns(w=weights), "y", weight="w", **options)
    repeated = rs.cross_validate(noisy()[np.repeat(np.arange(240), weights)], "y", **options)
    assert_frame_equal(weighted.folds, repeated.folds, check_exact=True)
    assert_frame_equal(weighted.confusion, repeated.confusion)


def test_a_table_is_validated_as_its_rows():
    table = rs.granulate(noisy(), "y", discretize={"size": [0.5, 1.5]})
    rows = table.rules().select("colour", "size", "count", "y", "support")
    expected = rs.cross_validate(rows, "y", weight="support", folds=3, method="naive")
    assert_frame_equal(rs.cross_validate(table, folds=3, method="naive").folds, expected.folds)


def test_a_comparison_equals_its_separate_runs():
    frame, priors = noisy(90), ["uniform", "blended"]
    both = rs.cross_validate(frame, "y", folds=2, method=["naive", "granular"], prior=priors)
    assert both.metrics["prior"].to_list() == priors * 2
    for method, prior in both.metrics.select("method", "prior").rows():
        alone = rs.cross_validate(frame, "y", folds=2, method=method, prior=prior)
        for name in ("metrics", "folds", "confusion", "predictions"):
            part = getattr(both, name).filter(method=method, prior=prior).drop("method", "prior")
            assert_frame_equal(part, getattr(alone, name))
    assert both.plot("granular", "blended") == alone.plot()
    with pytest.raises(rs.OptionError, match="uniform"):
        both.plot(prior="rough")


def test_files_and_queries_through_scratch_files_equal_a_frame(tmp_path, monkeypatch):
    frame = noisy(120_000).with_columns(y=pl.when(pl.row_index() % 11 > 0).then("y"))
    expected = rs.cross_validate(frame, "y", folds=3, method="naive")
    assert expected.predictions["row"].equals(frame["y"].is_not_null().arg_true())
    for at, part in enumerate(frame.iter_slices(50_000)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    (folder := tmp_path / "_scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(scratch, "_ROOM", 0)
    monkeypatch.setattr(results, "_BATCH_CELLS", 2**16)
    for source in (tmp_path, frame.lazy()):
        found = rs.cross_validate(source, "y", folds=3, method="naive")
        gc.collect()
        assert_frame_equal(found.folds, expected.folds, check_exact=True)
        assert_frame_equal(found.predictions, expected.predictions)
        assert not list(folder.iterdir())


def test_a_query_may_give_its_rows_in_a_new_order_each_time():
    frame = noisy(20_000).with_columns(site=pl.row_index() % 3, w=pl.row_index() % 5, unused=1)
    random = np.random.default_rng(0)
    shuffled = frame.lazy().map_batches(lambda rows: rows[random.permutation(rows.height)])
    options = {"by": ["colour", "size"], "folds": "site", "weight": "w", "nominal": "unused"}
    found, expected = (rs.cross_validate(each, "y", **options) for each in (shuffled, frame))
    assert_frame_equal(found.folds, expected.folds)


def test_identifiers_are_left_out_and_reported_once():
    frame = noisy().with_columns(name=pl.row_index().cast(pl.String))
    with pytest.warns(rs.RsframeWarning, match="'name' is an identifier") as caught:
        found = rs.cross_validate(frame, "y", folds=3)
    assert (len(caught), list(found.left_out)) == (1, ["name"])
    assert_frame_equal(found.folds, rs.cross_validate(noisy(), "y", folds=3).folds)


def test_one_class_and_leave_one_out():
    found = rs.cross_validate(pl.DataFrame({"a": [1, 2, 3], "y": "<b>"}), "y", folds=3)
    assert found.metrics.row(0) == (0, 1, 1, 1, 1, 0, None, None, None, 0)
    assert "3 rows, in 3 folds" in repr(found)
    assert "<b>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to 1,000"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 31}, "there are 30"),
        ({"folds": "nowhere"}, "no column 'nowhere'"),
        ({"folds": "colour"}, "no fold in 'colour'"),
        ({"folds": pl.col("y") == "none"}, "at least two folds"),
        ({"folds": cs.numeric()}, "one column"),
        ({"folds": "y", "repeats": 2}, "cannot be repeated"),
        ({"repeats": 0}, "repeats"),
        ({"seed": -1}, "seed"),
        ({"prior": []}, "at least one"),
        ({"method": ["naive", "naive"]}, "none twice"),
        ({"prior": ["rough", "smooth"]}, "smooth"),
        ({"target_class": "fir"}, "not a class"),
        ({"forward": True}, "column of periods"),
        ({"method": "forest"}, "'rules'"),
        ({"min_certainty": 0.7}, "choose method='rules'"),
        ({"method": "rules", "min_certainty": 7}, "from 0 to 1"),
        ({"method": "rules", "prior": "uniform"}, "prior is an option of"),
        ({"method": "rules", "thresholds": (0.9, 0.1)}, "thresholds is an option of"),
        ({"method": ["granular", "rules"], "smoothing": 2}, "choose method='naive'"),
        ({"target_class": "fir", "thresholds": (0.9, 0.1)}, "not a class"),
        ({"fold": 3}, "Unknown option 'fold'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rs.RsframeError, match=message):
        rs.cross_validate(noisy(30), "y", **options)


def test_too_many_folds_or_counts_are_refused():
    frame = pl.select(a=pl.int_range(1_001), y=pl.int_range(1_001) % 1_000)
    with pytest.raises(rs.LimitError, match="1,001 folds"):
        rs.cross_validate(frame, "y", folds="a")
    with pytest.raises(rs.LimitError, match="fewer folds"):
        rs.cross_validate(frame, "y", nominal="a", folds=60)


def test_a_saved_model_is_measured_on_a_file(tmp_path):
    rs.fit(noisy(), "y").save(tmp_path / "model.parquet")
    model, frame = rs.load(tmp_path / "model.parquet"), noisy(seed=1).with_columns(w=2)
    frame[0, "y"], frame[1, "y"] = None, "box"
    frame.rename({"y": "truth"}).write_csv(tmp_path / "new.csv")
    options = {"thresholds": (0.7, 0.2), "target_class": "elm"}
    found = rs.evaluate(model, tmp_path / "new.csv", decision="truth", weight="w", **options)
    expected = model.score(frame[1:], keep=pl.col("y").alias("actual"), **options)
    assert_frame_equal(found.predictions.select(expected.columns), expected)
    assert found.predictions.select("row", "p_box").row(0) == (1, 0)
    figures = reference(found.predictions)
    assert found.metrics.select(list(figures)).row(0, named=True) == pytest.approx(figures)
    assert found.confusion.filter(actual="box")["count"].to_list() == [2]
    assert "Evaluation of 'y' on 478 rows" in repr(found)


def test_labels_match_the_models_classes_by_value(tmp_path):
    frame = pl.DataFrame({"a": [0, 0, 1, 1], "y": ["01", "01", "1", "1"], "n": [5, 5, 7, 7]})
    frame.write_csv(tmp_path / "rows.csv")
    recast = frame.cast({"y": pl.Enum(["1", "01"]), "n": pl.Float32})
    for decision in ("y", "n", ["y", "n"]):
        for source in (tmp_path / "rows.csv", recast):
            found = rs.evaluate(rs.fit(frame, decision, "a"), source)
            assert found.metrics["accuracy"].item() == 1


def test_evaluate_names_what_is_wrong():
    frame = noisy().drop_nulls()
    model = rs.fit(frame, pl.col("size") > 1)
    assert rs.evaluate(model, frame, decision=pl.col("size") > 1).metrics["accuracy"].item() > 0.5
    with pytest.raises(rs.ColumnError, match="pass the decision"):
        rs.evaluate(model, frame, decision="size")
    with pytest.raises(rs.ColumnError, match="no column 'colour'"):
        rs.evaluate(model, frame.drop("colour"), decision=pl.col("size") > 1)
    with pytest.raises(rs.DataError, match="No row"):
        rs.evaluate(model, frame.clear(), decision=pl.col("size") > 1)
    with pytest.raises(rs.OptionError, match="takes a model"):
        rs.evaluate("model.parquet", frame)


def test_labels_are_tidied_as_values_are_when_one_side_is_a_text_file(tmp_path):
    frame = pl.DataFrame({"a": [0, 1] * 20, "y ": ["no  ", "yes  "] * 20})
    frame.write_csv(tmp_path / "rows.csv")
    for fitted, tested in permutations([frame, tmp_path / "rows.csv"]):
        assert rs.evaluate(rs.fit(fitted, cs.last()), tested).metrics["accuracy"].item() == 1


def test_labels_that_are_all_strange_to_the_model_are_refused():
    model, shouted = rs.fit(noisy(), "y"), noisy().with_columns(pl.col("y").str.to_uppercase())
    with pytest.raises(rs.DataError, match=r"None of the labels.*'ASH'.*'ash'"):
        rs.evaluate(model, shouted)


def noise(rows):
    random = np.random.default_rng(0)
    return pl.DataFrame(random.random((rows, 8))).with_columns(y=random.random(rows) < 0.5)


@pytest.mark.parametrize("most_digests", [0, 10**6])
@pytest.mark.parametrize("weight", [None, "n"])
def test_copied_rows_do_not_make_noise_look_predictable(weight, most_digests, monkeypatch):
    monkeypatch.setattr(dealing, "_MOST_DIGESTS", most_digests)
    rows = noise(400).with_columns(n=4) if weight else pl.concat([noise(400)] * 4)
    # An identifier that differs between the copies must not hide them.
    rows = rows.with_row_index("id")
    with pytest.warns(rs.RsframeWarning, match="identifier"):
        found = rs.cross_validate(rows, "y", 4, method="naive", discretize=None, weight=weight)
    assert found.metrics["accuracy"].item() < 0.6
    folds = found.predictions.group_by(pl.col("row") % 400).agg(pl.col("fold").n_unique())
    assert folds["fold"].to_list() == [1] * 400
    assert np.ptp(found.folds["rows"].to_numpy()) <= (4 if most_digests else 200)


@pytest.mark.parametrize("form", ["frame", "query", "file"])
def test_evaluate_warns_of_rows_that_a_batch_job_would_refuse(form, tmp_path):
    broken = noisy().with_columns(pl.col("colour").str.to_uppercase())
    broken.write_parquet(tmp_path / "rows.parquet")
    source = {"frame": broken, "query": broken.lazy(), "file": tmp_path / "rows.parquet"}[form]
    with pytest.warns(rs.RsframeWarning, match="'colour'.*unseen") as caught:
        rs.evaluate(rs.fit(noisy(), "y"), source).predictions  # noqa: B018
    assert len(caught) == 1
