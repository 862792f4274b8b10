"""The default model on real tables, against LightGBM, and as files and SQL."""

import duckdb
import numpy as np
import polars as pl

import rsframe as rs
from bench import real
from bench.accuracy import figures_of, fitted_peer, for_peers, split
from bench.classifier import probabilities
from bench.race import Timed, report, timed
from bench.real import DECISION
from rsframe.batch import drift
from rsframe.io.source import open_source
from rsframe.runtime.runtime import Runtime


def beside_lightgbm(folder):
    """Fit three quarters of each table, score all of it, and explore it."""
    times, losses = {"fit": [], "score": [], "explore": []}, []
    for name, rows in real.real_tables():
        frame, held = split(rows)
        train, x, y = frame.filter(~held), for_peers(frame), frame[DECISION].to_numpy()
        fitted = timed(rs.fit, train, DECISION), timed(fitted_peer, "LightGBM", x[~held], y[~held])
        model, peer = (each.result for each in fitted)
        scored = timed(model.score, frame, []), timed(peer.predict_proba, x)
        explored = timed(rs.explore, rows, DECISION), timed(fitted_peer, "LightGBM", x, y)
        # The two learn different models, so they can only be compared by how right they are.
        chances = probabilities(scored[0].result), scored[1].result
        losses.append([figures_of(each[held], y[held])["log_loss"] for each in chances])
        ours, theirs = (f"log loss {loss:.3f}" for loss in losses[-1])
        shape = f"{train.height:,} × {train.width - 1}"
        job, peer = f"fit {name}, {shape}, {ours}", f"LightGBM, {theirs}"
        times["fit"].append(report(job, fitted[0], peer, fitted[1]))
        times["score"].append(report(f"score {name}", scored[0], "LightGBM", scored[1]))
        job, peer = f"explore {name}", "one LightGBM fit"
        times["explore"].append(report(job, explored[0], peer, explored[1]))
    ours, theirs = (f"log loss {loss:.3f}" for loss in _geometric_means(losses))
    labels = {
        "fit": (f"fit, {ours}", f"LightGBM, {theirs}"),
        "score": ("score", "LightGBM"),
        "explore": ("explore", "one LightGBM fit"),
    }
    for job, (label, peer) in labels.items():
        ours, theirs = (Timed(None, seconds) for seconds in _geometric_means(times[job]))
        report(f"**geometric mean:** {label}", ours, peer, theirs)


def _geometric_means(pairs):
    return np.exp(np.log(pairs).mean(axis=0))


def flights_to_parquet(folder):
    source, target, other = (folder / f"{name}.parquet" for name in ("in", "ours", "theirs"))
    flights = real.real_table("flights")
    model = rs.fit(flights, DECISION)
    pl.concat([flights] * 12).write_parquet(source)

    ours = timed(lambda: model.score_parquet(source, target, [], progress=False))
    scored = pl.read_parquet(target)

    def read_and_write():
        pl.read_parquet(source, columns=model.attributes)
        scored.write_parquet(other, compression="snappy")

    job = "score 3.9M flights, Parquet to Parquet"
    report(job, ours, "reading and writing alone", timed(read_and_write))
    # The check also fills the report, so no option leaves it out, and it is timed from inside.
    portions, watched = drift.prepared(model._predictor, open_source(source))
    check = timed(drift.inspect, portions, watched, drift.MAX_UNKNOWN, Runtime(progress=False))
    report("its check for drift", check, "the whole job", ours)


def in_sql(folder):
    flights = real.real_table("flights")
    model = rs.fit(flights, DECISION)
    query, database = model.to_sql("flights", dialect="duckdb", keep=[]), duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.from_arrow(flights.to_arrow()).create("flights")
    ours = timed(model.score, flights, [])
    theirs = timed(lambda: database.sql(query).pl())
    np.testing.assert_allclose(*(probabilities(each.result) for each in (ours, theirs)), atol=1e-9)
    report("score the flights", ours, f"its {len(query) // 1000} kB of SQL in DuckDB", theirs)


def single_rows(folder):
    churn = real.real_table("mlc_churn")
    model, row = rs.fit(churn, DECISION), churn.head(1)
    report("score one row of mlc_churn", timed(model.score, row))
    report("the same with three reasons", timed(lambda: model.score(row, explain=3)))
