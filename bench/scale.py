"""Nearly distinct rows: within a memory limit, and stage by stage on a cluster."""

import time
from collections import Counter
from dataclasses import replace

import polars as pl
from distributed import Client, LocalCluster, get_task_stream
from polars.testing import assert_frame_equal

import rsframe as rs
from bench import tables
from bench.race import Timed, report, timed
from bench.tables import DECISION

FILE_ROWS = 2_000_000
LIMIT = 2_000_000_000
STAGES = {
    "_survey_piece": "survey",
    "_count_piece": "count",
    "_count_on_worker": "count",
    "_deal": "deal by key",
    "_finish": "merge",
    "score": "score",
}


def write_rows(folder, rows):
    folder.mkdir()
    for at in range(rows // FILE_ROWS):
        tables.coded(FILE_ROWS, seed=at).cast(pl.UInt8).write_parquet(folder / f"{at:03}.parquet")
    return folder


def memory_limit(folder, rows=100_000_000):
    source = write_rows(folder / "rows", rows)

    def within_limit(job, call):
        before = time.process_time()
        run = timed(call)
        used = time.process_time() - before
        name = f"{job}, {rows // 10**6}M distinct rows within 2 GB ({used:.0f} CPU s)"
        report(name, replace(run, again=None))
        assert run.peak < LIMIT
        return run.result

    model = within_limit("fit", lambda: rs.fit(source, DECISION, memory_limit=LIMIT))
    table = within_limit("granulate", lambda: rs.granulate(source, DECISION, memory_limit=LIMIT))
    priors = within_limit("priors", table.priors)
    assert_frame_equal(priors.select("blended"), model.priors().select("blended"))
    target = folder / "rules.parquet"
    within_limit("rules to Parquet", lambda: table.rules(lazy=True).sink_parquet(target))
    assert pl.scan_parquet(target).select(pl.sum("support")).collect().item() == rows


def cluster(folder, rows=20_000_000):
    source = write_rows(folder / "rows", rows)
    model = rs.fit(source, DECISION)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            env={"POLARS_MAX_THREADS": "1"},
        ) as workers,
        Client(workers) as client,
    ):

        def by_stage(job, call):
            used = sum(client.run(time.process_time).values())
            with get_task_stream(client) as stream:
                start = time.perf_counter()
                result = call()
                seconds = time.perf_counter() - start
            used = sum(client.run(time.process_time).values()) - used
            name = f"{job}, {rows // 10**6}M distinct rows on 2 workers ({used:.1f} CPU s)"
            report(name, Timed(result, seconds))
            stages = Counter()
            for task in stream.data:
                for span in task["startstops"]:
                    stage = STAGES.get(task["key"].partition("-")[0], "other")
                    stage = stage if span["action"] == "compute" else "move"
                    stages[stage] += span["stop"] - span["start"]
            for stage, spent in stages.items():
                report(f"{job}: {stage}, summed over tasks", Timed(None, spent))
            return result

        rs.fit(source / "000.parquet", DECISION, client=client)  # the workers' imports
        fitted = by_stage("fit", lambda: rs.fit(source, DECISION, client=client))
        assert fitted.fingerprint == model.fingerprint
        table = by_stage("granulate", lambda: rs.granulate(source, DECISION, client=client))
        assert_frame_equal(table.priors().select("blended"), model.priors().select("blended"))
        by_stage("score", lambda: model.score_parquet(source, folder / "out", [], client=client))
