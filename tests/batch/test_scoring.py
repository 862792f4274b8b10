import json
import pickle
from unittest.mock import ANY

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.batch import drift, portions
from rsframe.batch import scoring as batch
from rsframe.errors import ColumnError, DriftError, OptionError, ReadError


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    label = random.integers(0, 2, rows)
    return pl.DataFrame(
        {
            "job": pl.Series(["clerk", "pilot", "cook"]).gather(
                label + random.integers(0, 2, rows)
            ),
            "^n.*$": 2 * (label + random.integers(0, 2, rows)),
            "age": random.normal(label, 1),
            "class": pl.Series(["low", "high"]).gather(label),
        }
    )


def spoiled(rows, share, start=0.0):
    """A stray space before the job in a run of rows."""
    place = pl.int_range(pl.len()) / pl.len()
    inside = place.is_between(start, start + share, closed="left")
    return rows.with_columns(job=pl.when(inside).then(" " + pl.col("job")).otherwise("job"))


def put(folder, *frames):
    folder.mkdir(exist_ok=True)
    for at, frame in enumerate(frames):
        frame.write_parquet(folder / f"{at}.parquet", row_group_size=1000)
    return folder


@pytest.fixture(scope="module")
def model():
    return rs.fit(table(500), "class")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def sampling(monkeypatch):
    monkeypatch.setattr(drift, "_EXACT_ROWS", 0)
    monkeypatch.setattr(portions, "_WINDOW_ROWS", 50)
    monkeypatch.setattr(portions, "_SAMPLE_ROWS", 2000)


@pytest.mark.parametrize("name", ["out", "out.parquet"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep": []},
        {
            "keep": "age",
            "prefix": "x_",
            "thresholds": (0.8, 0.2),
            "target_class": "low",
            "explain": 2,
        },
    ],
)
def test_files_get_the_scores_of_frames(tmp_path, model, name, options):
    frames = [table(rows, seed) for seed, rows in enumerate([50, 0, 70, 25_000])]
    report = model.score_parquet(put(tmp_path / "in", *frames), tmp_path / name, **options)
    expected = model.score(pl.concat(frames), **options)
    assert_frame_equal(pl.read_parquet(tmp_path / name), expected)
    labels = expected[options.get("prefix", "") + "prediction"].to_list()
    assert report.rows == len(labels)
    assert report.predicted["rows"].to_list() == [labels.count(each) for each in model.classes]


def test_text_files_are_read_in_the_models_terms(tmp_path, out):
    model = rs.fit(pl.DataFrame({"shop": ["007", "7"] * 5, "y": [True, False] * 5}), "y")
    (tmp_path / "a.csv").write_text("SHOP;note\n7;x\n")
    (tmp_path / "b.csv").write_text("SHOP;note\n007;y\n")
    model.score_parquet(tmp_path / "*.csv", out)
    assert pl.read_parquet(out).select("SHOP", "prediction").rows() == [("7", False), ("007", True)]


def test_the_report(out):
    train = {"a": ["x", "x", "y", None], "b": [0, 0, 2, 2], "y": ["p", "p", "p", "q"]}
    model = rs.fit(pl.DataFrame(train), "y", prior="frequency")
    rows = pl.DataFrame({"a": ["x", "z", None, None], "b": [0.0, 1.0, 1.0, float("nan")]})
    report = model.score_parquet(rows, out)
    assert json.loads(report.to_json()) == {
        "target": str(out),
        "model": model.fingerprint,
        "rows": 4,
        "files": 1,
        "skipped": 0,
        "removed": 0,
        "empty_rows": 0,
        "worst_file": None,
        "warnings": [],
        "predicted": [
            {"class": "p", "rows": 4, "share": 1.0, "training_share": 0.75},
            {"class": "q", "rows": 0, "share": 0.0, "training_share": 0.25},
        ],
        "columns": [
            {"column": "a", "psi": ANY, "null": 0.5, "unseen": 0.25, "training_null": 0.25},
            {"column": "b", "psi": ANY, "null": 0.25, "unseen": 0.5, "training_null": 0.0},
        ],
    }
    assert repr(report).startswith("Scored 4 rows")


def test_no_rows_score_but_no_files_do_not(tmp_path, model, out):
    assert model.score_parquet(put(tmp_path / "in", table(0)), out).rows == 0
    assert pl.read_parquet(out / "0.parquet").schema == model.score(table(1)).schema
    with pytest.raises(ReadError, match="No data files"):
        model.score_parquet(put(tmp_path / "empty"), out)


def test_resume_follows_the_model_and_the_options(tmp_path, model, out):
    folder = put(tmp_path / "in", table(10), table(20))
    model.score_parquet(folder, out, thresholds=(0.9, 0.1))
    model.save(tmp_path / "model")
    loaded = rs.load(tmp_path / "model")
    assert loaded.score_parquet(folder, out, thresholds=(0.9, 0.1), resume=True).skipped == 2
    assert model.score_parquet(folder, out, thresholds=(0.8, 0.1), resume=True).skipped == 0
    assert model.score_parquet(folder, out, resume=True).skipped == 0
    assert model.score_parquet(folder, out, keep="job", resume=True).skipped == 0
    other = rs.fit(table(500), "class", method="naive")
    assert other.score_parquet(folder, out, keep="job", resume=True).skipped == 0


@pytest.mark.parametrize(
    ("rows", "share", "limit", "passes"),
    [
        (100, 0.51, 0.5, False),
        (100, 0.5, 0.5, True),
        (99, 1, 0.5, True),
        (100, 1, 1, True),
        (100, 0.02, 0, False),
    ],
)
@pytest.mark.filterwarnings("ignore::rsframe.RsframeWarning")
def test_the_guards_limits(model, out, rows, share, limit, passes):
    broken = spoiled(table(rows), share)
    if passes:
        assert model.score_parquet(broken, out, max_unknown=limit).rows == rows
    else:
        with pytest.raises(DriftError, match=r"'job'.*unseen.*include ' (cook|pilot)'"):
            model.score_parquet(broken, out, max_unknown=limit)
        assert not out.exists()


@pytest.mark.usefixtures("sampling")
@pytest.mark.parametrize("rows", [100, 20_000])
@pytest.mark.parametrize("start", [0, 0.48])
def test_one_broken_file_among_good_ones_is_named(tmp_path, model, out, rows, start):
    good = table(rows)
    folder = put(tmp_path / "in", good, good, spoiled(good, 0.52, start), good, good)
    with pytest.raises(DriftError, match=r"52% unseen in .*2\.parquet"):
        model.score_parquet(folder, out)
    assert not out.exists()


def test_small_broken_files_add_up(tmp_path, model, out):
    with pytest.raises(DriftError, match="in the batch"):
        model.score_parquet(put(tmp_path / "in", *[spoiled(table(40), 1)] * 3), out)


@pytest.mark.usefixtures("sampling")
def test_an_unlucky_sample_refuses_nothing(tmp_path, model, out):
    good = table(20_000)
    folder = put(tmp_path / "in", *[good] * 4, spoiled(good, 0.1, start=0.3))
    with pytest.warns(rs.RsframeWarning, match=r"10% unseen in .*4\.parquet"):
        report = model.score_parquet(folder, out)
    assert report.columns["unseen"].to_list() == pytest.approx([0.02, 0, 0], abs=1e-4)


@pytest.mark.parametrize("missing", ["skip", "value"])
def test_nulls_count_only_beyond_those_of_training(tmp_path, out, missing):
    full, blank = table(200), table(200).with_columns(age=pl.lit(None, pl.Float64))
    folder = put(tmp_path / "in", full, full, full, blank)
    report = rs.fit(folder, "class", missing=missing).score_parquet(folder, out)
    assert report.columns.row(-1) == ("age", 0, 0.25, 0, 0.25)
    with pytest.raises(DriftError, match=r"'age' is 100% null.*3\.parquet"):
        rs.fit(full, "class", missing=missing).score_parquet(folder, out)


def test_a_column_that_cannot_match_is_an_error_unless_it_is_blank(tmp_path, model, out):
    rows = table(10)
    for wrong in (rows.drop("age"), rows.cast({"age": pl.String})):
        for frames in ([wrong], [rows, wrong]):
            folder = put(tmp_path / f"in{len(frames)}", *frames)
            with pytest.raises(ColumnError, match=rf"{len(frames) - 1}\.parquet") as raised:
                model.score_parquet(folder, out)
            assert "'age'" in str(raised.value)
    blank = rows.with_columns(age=pl.lit(None, pl.String), job=float("nan"))
    report = model.score_parquet(put(tmp_path / "blank", blank), out, keep=[], max_unknown=1)
    assert report.columns["null"].to_list() == [1, 0, 1]
    assert_frame_equal(pl.read_parquet(out), model.score(blank, keep=[]))


def test_a_kept_column_must_be_in_every_file_only_if_it_is_named(tmp_path, model, out):
    folder = put(tmp_path / "in", table(1).with_columns(id=7), table(1))
    model.score_parquet(folder, out)
    assert pl.read_parquet(out)["id"].to_list() == [7, None]
    with pytest.raises(ColumnError, match=r"'id' in .*1\.parquet"):
        model.score_parquet(folder, out, keep="id")


def test_a_partition_cannot_pass_for_a_score(tmp_path, model, out):
    with pytest.raises(ColumnError, match="prefix"):
        model.score_parquet(put(tmp_path / "prediction=old", table(1)), out, keep=[])


def test_several_decisions(out):
    rows = table(200)
    report = rs.fit(rows, ["class", "job"]).score_parquet(rows, out)
    assert report.predicted["rows"].sum() == 200
    assert json.loads(report.to_json())["predicted"][0]["class"] == {"class": "high", "job": "cook"}


def test_the_job_can_travel_to_a_worker(tmp_path, model, out, monkeypatch):
    planned = batch.planned
    monkeypatch.setattr(
        batch, "planned", lambda *given: planned(*pickle.loads(pickle.dumps(given)))
    )
    model.score_parquet(put(tmp_path / "in", table(10)), out, thresholds=(0.9, 0.1))
    assert_frame_equal(pl.read_parquet(out), model.score(table(10), thresholds=(0.9, 0.1)))


@pytest.mark.parametrize(
    "option",
    [
        {"max_unknown": 50},
        {"max_unknown": float("nan")},
        {"client": 4},
        {"keep": pl.col("age").rank()},
        {"resum": True},
    ],
)
def test_bad_options(model, out, option):
    with pytest.raises(OptionError, match=next(iter(option))):
        model.score_parquet(table(10), out, **option)


@pytest.mark.parametrize("suffix", [".csv", ".ndjson", ".arrow", ".xlsx"])
def test_scores_go_to_the_format_that_the_suffix_names(tmp_path, model, suffix):
    folder, target = put(tmp_path / "in", table(20), table(30)), tmp_path / f"out{suffix}"
    expected = model.score(rs.scan(folder).collect())
    for _ in range(2):
        report = model.score_parquet(folder, target, resume=True)
    assert_frame_equal(rs.scan(target).collect(), expected, check_dtypes=False)
    labels = expected["prediction"].to_list()
    assert report.predicted["rows"].to_list() == [labels.count(each) for each in model.classes]
    with pytest.raises(rs.WriteError, match="is an input"):
        model.score_parquet(target, target, prefix="new_")


def test_too_many_rows_for_excel_are_refused_before_the_work(tmp_path, model, monkeypatch):
    monkeypatch.delattr(drift, "inspect")
    with pytest.raises(rs.LimitError, match="1,048,575 rows"):
        model.score_parquet(table(2**20), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["out", "out.parquet"])
@pytest.mark.parametrize("prefix", ["", "x_"])
def test_predictions_are_counted_even_if_they_are_not_written(tmp_path, model, name, prefix):
    rows = table(300).with_columns(prediction=7)
    folder, labels = put(tmp_path / "in", rows, rows), model.score(table(300))["prediction"]
    options = {"keep": ["prediction"], "outputs": ["p_low"], "prefix": prefix}
    for is_rerun in (False, True):
        report = model.score_parquet(folder, tmp_path / name, resume=True, **options)
        assert bool(report.skipped) == is_rerun
        assert report.predicted["rows"].to_list() == [2 * sum(labels == c) for c in model.classes]
    assert_frame_equal(pl.read_parquet(tmp_path / name).head(300), model.score(rows, **options))
