"""Unusual shapes of table, every way in, start-up, and growth."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal, assert_series_equal
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import rsframe as rs
from bench import tables
from bench.classifier import fit_naive, probabilities
from bench.race import report, timed
from bench.tables import DECISION

ROWS = 1_000_000


def _fit_and_score(source):
    # Scikit-learn can only make null a category, so rsframe does the same.
    scored = fit_naive(source, DECISION, missing="value").score(source, keep=[])
    return scored.lazy().collect()


def _in_scikit_learn(read):
    """Fit and score. `read` is timed, but making integer codes into its best array is not."""
    frame = read()
    if frame.dtypes[0] == pl.String:
        pipeline = make_pipeline(OrdinalEncoder(dtype=np.int64), CategoricalNB())

        def run():
            rows = read()
            x = rows.drop(DECISION)
            return pipeline.fit(x, rows[DECISION]).predict_proba(x)

        return timed(run)
    x, y = tables.as_arrays(frame.select(pl.all().fill_null(pl.all().max() + 1)))
    x = x.astype(np.int64, order="F", copy=False)
    return timed(lambda: CategoricalNB().fit(x, y).predict_proba(x))


def _race_classifier(job, ours, theirs):
    # On these tables nearly every granule is pure, so the blended prior is nearly the frequency.
    np.testing.assert_allclose(probabilities(ours.result[::97]), theirs.result[::97], atol=0.02)
    report(f"fit and score, {job}", ours, "scikit-learn", theirs)


def _rules_by_hand(frame):
    by, support = frame.drop(DECISION).columns, pl.col("support")
    counted = frame.lazy().group_by(*by, DECISION).agg(support=pl.len())
    measured = counted.with_columns(
        strength=support / support.sum(),
        certainty=support / support.sum().over(by),
        coverage=support / support.sum().over(DECISION),
    )
    return measured.sort(*by, DECISION, nulls_last=True).collect()


def _race_analysis(shape, frame):
    ours = timed(lambda: frame.rough.rules(DECISION))
    theirs = timed(lambda: _rules_by_hand(frame))
    assert_frame_equal(ours.result.cast({pl.Enum: pl.String}), theirs.result, check_dtypes=False)
    report(f"rule table, {shape}", ours, "Polars by hand", theirs)

    by, label = frame.drop(DECISION).columns, pl.col(DECISION)
    exprs = label.rough.certainty(by), pl.len().over(*by, label) / pl.len().over(by)
    ours, theirs = (timed(frame.lazy().select(result=expr).collect) for expr in exprs)
    assert_series_equal(ours.result["result"], theirs.result["result"])
    report(f"`certainty` expression, {shape}", ours, "Polars by hand", theirs)


def _race_shape(shape, frame):
    ours = timed(lambda: _fit_and_score(frame))
    _race_classifier(shape, ours, _in_scikit_learn(lambda: frame))
    _race_analysis(shape, frame)


def small(folder):
    _race_shape("1,000 rows", tables.coded(1_000, columns=10))


def wide(folder):
    _race_shape("50,000 × 600", tables.coded(50_000, columns=600))


def very_wide(folder):
    frame = tables.coded(50_000, columns=2_000)
    ours = timed(lambda: _fit_and_score(frame))
    _race_classifier("50,000 × 2,000", ours, _in_scikit_learn(lambda: frame))
    model = fit_naive(frame, DECISION)
    ours = timed(lambda: frame.select(pl.struct(pl.all()).rough.score(model)).unnest("scores"))
    theirs = timed(model.score, frame, [])
    assert_frame_equal(ours.result, theirs.result)
    report("`rough.score` on a struct of 2,000 columns", ours, "`model.score`", theirs)


def thousand_classes(folder):
    frame = tables.coded(ROWS // 5, classes=1_000)
    report("fit the default model, 200,000 rows of 1,000 classes", timed(rs.fit, frame, DECISION))


def many_classes(folder):
    _race_shape("100 classes", tables.coded(ROWS, classes=100))


def many_values(folder):
    frame = tables.coded(ROWS, values=[200_000, *range(2, 11)])
    _race_shape("200,000 values", tables.as_text(frame))


def long_strings(folder):
    frame = tables.coded(ROWS, columns=10)
    _race_shape("long strings", tables.as_text(frame, "a long way round " * 12))


def half_null(folder):
    frame, random = tables.coded(ROWS), np.random.default_rng(0)
    frame = frame.with_columns(
        pl.when(pl.Series(random.random(ROWS) < 0.5)).then(name)
        for name in frame.drop(DECISION).columns
    )
    _race_shape("half null", frame)


def many_files(folder):
    for at, part in enumerate(tables.as_text(tables.coded(ROWS)).iter_slices(ROWS // 1_000)):
        part.write_parquet(folder / f"{at:04}.parquet")
    ours = timed(lambda: _fit_and_score(folder))
    _race_classifier("1,000 files", ours, _in_scikit_learn(lambda: pl.read_parquet(folder)))


def many_rows(folder):
    frame = pl.concat(tables.coded(2 * ROWS, seed=seed).cast(pl.UInt8) for seed in range(10))
    ours = timed(lambda: _fit_and_score(frame))
    _race_classifier("20M rows", ours, _in_scikit_learn(lambda: frame))


def ways_in(folder):
    from rsframe.sklearn import RoughNBClassifier

    frame = tables.as_text(tables.coded(ROWS))
    source, saved, target = (folder / name for name in ("in.parquet", "model", "out.parquet"))
    frame.write_parquet(source)

    def as_expression():
        scores = pl.struct(pl.all()).rough.score(frame.rough.fit(DECISION, method="naive"))
        return frame.lazy().select(scores).unnest("scores").collect()

    def as_commands():
        for command in (
            ["fit", source, "--decision", DECISION, "--method", "naive", "-o", saved],
            ["score", saved, source, "-o", target, "--keep"],
        ):
            subprocess.run(
                [sys.executable, "-m", "rsframe", *command], check=True, capture_output=True
            )
        return pl.read_parquet(target)

    def as_estimator():
        x = frame.drop(DECISION)
        found = RoughNBClassifier(method="naive").fit(x, frame[DECISION]).predict_proba(x)
        return pl.DataFrame(found, ["p_0", "p_1", "p_2"], orient="row")

    ways = {
        "a frame": lambda: _fit_and_score(frame),
        "a lazy scan": lambda: _fit_and_score(pl.scan_parquet(source)),
        "an expression": as_expression,
        "a table": lambda: fit_naive(rs.granulate(frame, DECISION)).score(frame, keep=[]),
        "two commands": as_commands,
        "the estimator": as_estimator,
    }
    times = {way: timed(call) for way, call in ways.items()}
    theirs = _in_scikit_learn(lambda: frame)
    for way, ours in times.items():
        _race_classifier(f"1M rows of strings, through {way}", ours, theirs)


def start_up(folder):
    run = partial(subprocess.run, check=True, capture_output=True)
    theirs = timed(run, [sys.executable, "-c", "import polars"])
    commands = {
        "`import rsframe`": [sys.executable, "-c", "import rsframe"],
        "`rsframe --help`": [Path(sys.executable).with_name("rsframe"), "--help"],
    }
    for job, command in commands.items():
        report(job, timed(run, command), "`import polars`", theirs)


def growth(folder):
    base_shape = {"rows": ROWS // 10, "columns": 20, "classes": 3}
    for method in ("granular", "naive"):

        def fit_and_score(frame, method=method):
            return rs.fit(frame, DECISION, method=method).score(frame, keep=[])

        theirs = timed(fit_and_score, tables.coded(**base_shape))
        for name, size in base_shape.items():
            ours = timed(fit_and_score, tables.coded(**base_shape | {name: 10 * size}))
            job = f"{method} fit and score, ten times the {name}"
            report(job, ours, "100,000 × 20, 3 classes", theirs)
