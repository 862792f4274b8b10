"""Rule tables, expressions and small files, against DuckDB and hand-written Polars."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import duckdb
import polars as pl
from polars.testing import assert_frame_equal, assert_series_equal

import rsframe as rs
from bench import tables
from bench.race import raced, report, timed
from bench.tables import DECISION

ROWS = 2_000_000
BY = [f"a{at}" for at in range(4, 10)]


def rules(folder):
    source = folder / "rows.parquet"
    frame = tables.as_text(tables.coded(2 * ROWS, columns=12))
    frame.write_parquet(source)
    names = ", ".join(frame.drop(DECISION).columns)
    del frame
    ours = timed(lambda: rs.granulate(source, DECISION).rules())
    duckdb.execute("SET enable_progress_bar = false")
    # One GROUP BY with a count for each class is DuckDB's fastest form. It is told the classes,
    # and does not sort, though rsframe does.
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
    theirs = timed(lambda: duckdb.sql(query).to_arrow_table())
    found = pl.DataFrame(theirs.result).cast(ours.result.schema)
    assert_frame_equal(ours.result, found.sort(pl.selectors.enum(), DECISION))
    report("rule table of 4M rows of 12 strings", ours, "DuckDB", theirs)


def expressions(folder):
    label, inside = pl.col(DECISION), pl.col("inside")
    frame = tables.coded(ROWS).with_columns(inside=label == 0)
    support = pl.len().over(*BY, label)
    # Polars streams a window of floats, and not one of Booleans, so this is the fastest spelling.
    share = inside.cast(pl.Float64).mean().over(BY)
    region = pl.when(share >= 0.9).then(0).when(share <= 0.1).then(2).otherwise(1)
    pairs = {
        "`membership`": (inside.rough.membership(BY), share),
        "`lower`": (inside.rough.lower(BY), share == 1),
        "`region`": (inside.rough.region(BY, thresholds=(0.9, 0.1)).to_physical(), region),
        "`support`": (label.rough.support(BY), support),
        "`certainty`": _certainties(label),
        "`coverage`": (label.rough.coverage(BY), support / pl.len().over(label)),
        "`consistent`": (label.rough.consistent(BY), label.min().over(BY) == label.max().over(BY)),
    }
    for name, pair in pairs.items():
        ours, theirs = (timed(frame.lazy().select(result=expr).collect) for expr in pair)
        assert_series_equal(ours.result["result"], theirs.result["result"], check_dtypes=False)
        report(f"{name}, 2M rows", ours, "`.over()` by hand", theirs)


def expression_memory(folder):
    source = folder / "rows.parquet"
    tables.as_text(tables.coded(ROWS).select(*BY, DECISION), "x" * 60).write_parquet(source)
    ours, theirs = (_in_a_new_process(_certainty_of_file, source, side) for side in (0, 1))
    assert_frame_equal(ours.result, theirs.result)
    peer = f"`.over()` by hand, in {theirs.peak / 1e9:.2f} GB"
    report("`certainty`, 2M rows of long strings", ours, peer, theirs)


def small_files(folder):
    for at, part in enumerate(tables.as_text(tables.coded(1_000_000)).iter_slices(1_000)):
        part.write_csv(folder / f"{at:04}.csv")
        part.write_parquet(folder / f"{at:04}.parquet")
    ours, theirs = (
        timed(lambda files=folder / pattern: rs.granulate(files, DECISION))
        for pattern in ("*.csv", "*.parquet")
    )
    assert_frame_equal(ours.result.rules(), theirs.result.rules())
    report("count 1,000 CSV files of 1,000 rows", ours, "rsframe on Parquet files", theirs)


def _certainties(label):
    return label.rough.certainty(BY), pl.len().over(*BY, label) / pl.len().over(BY)


def _certainty_of_file(source, side):
    certainty = _certainties(pl.col(DECISION))[side]
    (run,) = raced(timed(pl.scan_parquet(source).select(result=certainty).collect))
    return replace(run, again=None)


def _in_a_new_process(job, *arguments):
    """Polars keeps freed memory, so one side's peak would hide the other's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()
