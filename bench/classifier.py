"""The naive method, against scikit-learn, ONNX Runtime and DuckDB."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial

import duckdb
import numpy as np
import onnxruntime
import polars as pl
import polars.selectors as cs
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

import rsframe as rs
from bench import tables
from bench.race import report, timed
from bench.tables import DECISION

ROWS = 2_000_000
_ONNX_BATCH = 20_000

fit_naive = partial(rs.fit, method="naive")


def probabilities(scored):
    return scored.select(cs.starts_with("p_")).to_numpy()


def fit(folder):
    frame = tables.coded(ROWS)
    ours = timed(lambda: fit_naive(frame, DECISION))
    x, y = tables.as_arrays(frame)
    theirs = timed(lambda: CategoricalNB().fit(x, y))
    likelihoods = np.concatenate([table.T.ravel() for table in theirs.result.feature_log_prob_])
    np.testing.assert_allclose(ours.result.likelihoods()["likelihood"], np.exp(likelihoods))
    report("fit 2M rows in memory, with the prior", ours, "CategoricalNB", theirs)


def score(folder):
    for classes in (3, 10):
        frame = tables.coded(ROWS, classes=classes)
        model = fit_naive(frame, DECISION, prior="frequency")
        ours = timed(lambda: model.score(frame, keep=[]))  # noqa: B023
        job = f"score 2M rows in memory, {classes} classes"
        x, y = tables.as_arrays(frame)
        peer = CategoricalNB().fit(x, y)
        if classes == 3:
            theirs = timed(lambda: peer.predict_proba(x))  # noqa: B023
            np.testing.assert_allclose(probabilities(ours.result), theirs.result, atol=1e-9)
            report(job, ours, "CategoricalNB", theirs)
        theirs = _in_onnx_runtime(peer, np.ascontiguousarray(x))
        np.testing.assert_allclose(probabilities(ours.result), np.vstack(theirs.result), atol=1e-4)
        report(job, ours, "ONNX Runtime", theirs)


def score_parquet(folder):
    source, target, other = (folder / f"{name}.parquet" for name in ("in", "ours", "theirs"))
    tables.mixed(2 * ROWS).write_parquet(source)
    model = fit_naive(source, DECISION)
    ours = timed(lambda: model.score_parquet(source, target, keep=[], progress=False))
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    query = _scoring_sql(database, model, source)
    theirs = timed(lambda: database.execute(f"COPY ({query}) TO '{other}' (FORMAT parquet)"))
    scored, expected = pl.read_parquet(target), pl.read_parquet(other)
    np.testing.assert_allclose(probabilities(scored), probabilities(expected), atol=1e-9)
    assert scored["prediction"].equals(expected["prediction"])
    job = "score 4M mixed rows, Parquet to Parquet"
    report(job, ours, "DuckDB", theirs)

    def read_and_write():
        pl.read_parquet(source, columns=model.attributes)
        scored.write_parquet(other, compression="snappy")

    report(job, ours, "reading and writing alone", timed(read_and_write))


def score_memory(folder):
    source, saved, target = (folder / name for name in ("events", "model", "out.parquet"))
    tables.mixed(ROWS).write_parquet(source / "0.parquet", mkdir=True)
    rs.fit(source, DECISION).save(saved)
    for copy in range(1, 20):
        shutil.copy(source / "0.parquet", source / f"{copy}.parquet")
    # The child reports its own peak, which on Linux does not start from this process's.
    program = (
        "import sys, rsframe as rs; rs.load(sys.argv[1]).score_parquet(*sys.argv[2:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    for threads in (2, 16):
        environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
        command = [sys.executable, "-c", program, saved, source, target]
        run = timed(partial(subprocess.check_output, command, env=environment))
        assert pl.scan_parquet(target).select(pl.len()).collect().item() == 20 * ROWS
        job = f"default model on 40M mixed rows, keeping all columns, {threads} threads"
        report(job, replace(run, peak=int(run.result) * 1024, again=None))


def fit_parquet(folder):
    source = folder / "train.parquet"
    tables.mixed(10_000_000).write_parquet(source)
    ours = timed(lambda: fit_naive(source, DECISION))
    folds = timed(lambda: rs.cross_validate(source, DECISION, method="naive").metrics)

    def pipeline():
        frame = pl.read_parquet(source)
        texts, floats = ([n for n in frame.columns if n[0] == first] for first in "ax")
        bins = KBinsDiscretizer(encode="ordinal", quantile_method="averaged_inverted_cdf")
        encode = make_column_transformer((OrdinalEncoder(), texts), (bins, floats))
        return make_pipeline(encode, CategoricalNB()).fit(frame.drop(DECISION), frame[DECISION])

    theirs = timed(pipeline)
    # The two choose different bins, so they can agree only in how often they are right.
    head = pl.read_parquet(source, n_rows=100_000)
    expected = theirs.result.score(head.drop(DECISION), head[DECISION])
    assert _accuracy(ours.result, head) > expected - 0.005
    assert abs(folds.result["accuracy"].item() - expected) < 0.01
    report("fit 10M mixed rows from Parquet", ours, "scikit-learn pipeline", theirs)
    report("10-fold evaluation of the same", folds, "one fit", ours)
    default = timed(rs.fit, source, DECISION)
    assert _accuracy(default.result, head) > expected - 0.005
    report("fit the default model, 10M mixed rows", default, "scikit-learn pipeline", theirs)


def _accuracy(model, frame):
    return (model.score(frame, keep=[])["prediction"] == frame[DECISION]).mean()


def _in_onnx_runtime(classifier, x):
    graph = to_onnx(classifier, x[:1], options={"zipmap": False}).SerializeToString()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    batches = np.split(x, range(_ONNX_BATCH, len(x), _ONNX_BATCH))
    return timed(lambda: [session.run(None, {"X": batch})[1] for batch in batches])


def _scoring_sql(database, model, source):
    """The model as DuckDB runs it fastest: Enum casts, then list look-ups."""
    likelihoods, cuts, classes = model.likelihoods(), model.bins.cuts, model.classes
    codes, sums = [], [f"{np.log(prior):.17e}" for prior in model.priors()["prior"]]
    for name, table in likelihoods.group_by("attribute", maintain_order=True):
        (name,) = name
        if name in cuts:
            below = " + ".join(f"({name} >= {cut:.17e})::UTINYINT" for cut in cuts[name])
            codes.append(f"1 + {below} AS {name}")
        else:
            values = table["value"].unique(maintain_order=True).to_list()
            database.execute(f"CREATE TYPE {name}_values AS ENUM {tuple(values)}")
            codes.append(f"1 + enum_code(TRY_CAST({name} AS {name}_values)) AS {name}")
        for at, label in enumerate(classes):
            logs = table.filter(pl.col(DECISION) == label)["likelihood"].log()
            sums[at] += f" + coalesce([{', '.join(f'{x:.17e}' for x in logs)}][{name}], 0)"
    each = range(len(classes))
    scores = ", ".join(f"{total} AS s{at}" for at, total in enumerate(sums))
    odds = ", ".join(f"exp(s{at} - top) AS e{at}" for at in each)
    winner = " ".join(f"WHEN s{at} = top THEN '{classes[at]}'" for at in each)
    shares = ", ".join(f"e{at} / whole AS p_{classes[at]}" for at in each)
    return f"""
        WITH codes AS (SELECT {", ".join(codes)} FROM '{source}'),
        scores AS (SELECT {scores} FROM codes),
        best AS (SELECT *, greatest({", ".join(f"s{at}" for at in each)}) AS top FROM scores),
        odds AS (SELECT CASE {winner} END AS prediction, {odds} FROM best)
        SELECT prediction, {shares}
        FROM (SELECT *, {" + ".join(f"e{at}" for at in each)} AS whole FROM odds)"""
