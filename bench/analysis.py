"""Rules, expressions and reducts, against DuckDB, hand-written Polars and scikit-rough."""

import json
import os
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from polars.testing import assert_frame_equal, assert_series_equal

import rsframe as rs
from bench import tables
from bench.race import Timed, report, timed
from bench.tables import DECISION

ROWS = 2_000_000


def rules(folder):
    source = folder / "rows.parquet"
    frame = tables.as_text(tables.coded(2 * ROWS, columns=12))
    frame.write_parquet(source)
    names = ", ".join(frame.drop(DECISION).columns)
    del frame
    ours = timed(lambda: rs.granulate(source, DECISION).rules())
    duckdb.execute("SET enable_progress_bar = false")
    # One GROUP BY with a count for each class is DuckDB's fastest form.
    classes = ours.result[DECISION].unique().sort().to_list()
    counts = ", ".join(f"count(*) FILTER (y = '{label}')" for label in classes)
    query = f"""
        WITH sizes AS (SELECT y, count(*) AS class_size FROM '{source}' GROUP BY y),
        granules AS (
            SELECT {names}, count(*) AS size, [{counts}] AS supports FROM '{source}' GROUP BY ALL),
        pairs AS (
            SELECT {names}, size, unnest({classes}) AS y, unnest(supports) AS support FROM granules)
        SELECT {names}, y, support, support / (SELECT sum(class_size) FROM sizes) AS strength,
            support / size AS certainty, support / class_size AS coverage
        FROM pairs JOIN sizes USING (y) WHERE support > 0"""
    theirs = timed(lambda: duckdb.sql(f"{query} ORDER BY {names}, y").to_arrow_table())
    assert_frame_equal(ours.result.cast({pl.Enum: pl.String}), pl.DataFrame(theirs.result))
    report("rule table of 4M rows of 12 strings", ours, "DuckDB", theirs, 3)


def expressions(folder):
    frame = tables.coded(ROWS)
    by, label = [f"a{at}" for at in range(4, 10)], pl.col(DECISION)
    inside, support = label == 0, pl.len().over(*by, label)
    share = inside.mean().over(by)
    region = pl.when(share >= 0.9).then(0).when(share <= 0.1).then(2).otherwise(1)
    pairs = {
        "membership": (inside.rough.membership(by), share),
        "lower": (inside.rough.lower(by), inside.all().over(by)),
        "upper": (inside.rough.upper(by), inside.any().over(by)),
        "boundary": (inside.rough.boundary(by), (inside.any() & ~inside.all()).over(by)),
        "region": (inside.rough.region(by, thresholds=(0.9, 0.1)).to_physical(), region),
        "support": (label.rough.support(by), support),
        "strength": (label.rough.strength(by), support / pl.len()),
        "certainty": (label.rough.certainty(by), support / pl.len().over(by)),
        "coverage": (label.rough.coverage(by), support / pl.len().over(label)),
        "consistent": (label.rough.consistent(by), (label.min() == label.max()).over(by)),
    }
    for name, pair in pairs.items():
        ours, theirs = (timed(frame.lazy().select(result=expr).collect) for expr in pair)
        assert_series_equal(ours.result["result"], theirs.result["result"], check_dtypes=False)
        report(f"`{name}` expression, 2M rows", ours, "`.over()` by hand", theirs, 1)


def reducts(folder):
    frame = tables.coded(ROWS)
    gamma = timed(lambda: rs.granulate(frame, DECISION).dependency())
    reduct = timed(lambda: rs.granulate(frame, DECISION).reduct().attributes)
    jobs = "γ of 2M rows", f"greedy reduct of 2M rows, {len(reduct.result)} attributes long"
    if not (python := os.environ.get("SKROUGH_PYTHON")):
        report(jobs[0], gamma, "set SKROUGH_PYTHON to compare")
        report(jobs[1], reduct, "set SKROUGH_PYTHON to compare")
        return
    np.save(folder / "table.npy", frame.to_numpy())
    script = Path(__file__).with_name("skrough_peer.py")
    output = subprocess.check_output([python, "-P", "-W", "ignore", script, folder / "table.npy"])
    their_gamma, their_reduct = (Timed(*each) for each in json.loads(output))
    assert abs(gamma.result - their_gamma.result) < 1e-12
    assert len(reduct.result) <= their_reduct.result + 1
    report(jobs[0], gamma, "scikit-rough", their_gamma, 15)
    report(jobs[1], reduct, f"scikit-rough, {their_reduct.result} long", their_reduct, 15)


def summaries(folder):
    frame = tables.ruled(1_000_000)
    limits = {"min_certainty": 0.9, "min_support": 100}
    found = timed(lambda: rs.granulate(frame, DECISION).algorithm(**limits))
    report(f"approximate algorithm of 1M noisy rows, {len(found.result)} rules", found)
    source = folder / "rows.parquet"
    tables.mixed(10_000_000).write_parquet(source)
    report("explore 10M mixed rows", timed(lambda: rs.explore(source, DECISION)))
