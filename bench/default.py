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
        report(f"fit {name}, {shape}, {ours}", fitted[0], f"LightGBM, {theirs}", fitted[1])
        report(f"score {name}", scored[0], "LightGBM", scored[1])
        report(f"explore {name}", explored[0], "one LightGBM fit", explored[1])
        for kept, pair in zip(times.values(), (fitted, scored, explored), strict=True):
            kept.append([each.seconds for each in pair])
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

    def score(**options):
        return model.score_parquet(source, target, [], progress=False, **options)

    ours, unwatched = timed(score), timed(lambda: score(max_unknown=1))
    scored = pl.read_parquet(target)

    def read_and_write():
        pl.read_parquet(source, columns=model.attributes)
        scored.write_parquet(other, compression="snappy")

    job = "score 3.9M flights, Parquet to Parquet"
    report(job, ours, "reading and writing alone", timed(read_and_write))
    report(job, ours, "the same with `max_unknown=1`", unwatched)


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
