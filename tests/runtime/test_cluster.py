"""A real cluster of two worker processes on loopback gives what one machine does."""

import math
import os
import signal
import socket
import time
from pathlib import Path

import dask
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.batch import plan
from rsframe.cli import main
from rsframe.runtime import cluster as clusters
from rsframe.runtime.cluster import Cluster, connected, run_each

ROWS = 36_000
BY = ["a", "b", "colour", "x"]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            env={"POLARS_MAX_THREADS": "1"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 30, (2, ROWS))
    label = np.where(random.random(ROWS) < 0.1, random.integers(0, 3, ROWS), (a + b) % 3)
    late = pl.row_index() >= ROWS - 100
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "colour": pl.Series(["red", "green", None]).gather(random.integers(0, 3, ROWS)),
            "x": random.choice([-0.0, 0.0, 1.5, math.nan], ROWS),
            "name": pl.Series(random.permutation(ROWS) // 2).cast(pl.String).cast(pl.Categorical),
            "w": random.integers(0, 4, ROWS) * 2**31,
            "y": label,
        }
    ).with_columns(
        # The last file alone has this class and this value, and the first has no decision at all.
        y=pl.when(late).then(3).when(pl.row_index() >= 1_000).then("y"),
        colour=pl.when(late).then(pl.lit("blue")).otherwise("colour"),
        row=pl.row_index(),
    )


@pytest.fixture(scope="module")
def files(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for at, (start, length) in enumerate([(0, 1_000), (0, 0), (1_000, 20_000), (21_000, ROWS)]):
        frame.slice(start, length).write_parquet(folder / f"{at}.parquet")
    return folder


def assert_same_model(found, expected, frame):
    assert_frame_equal(found.priors(), expected.priors(), check_exact=True)
    assert_frame_equal(found.scorecard(), expected.scorecard(), check_exact=True)
    assert found.fingerprint == expected.fingerprint
    assert_frame_equal(found.score(frame), expected.score(frame), check_exact=True)


@pytest.mark.parametrize(
    "options",
    [
        {"by": BY},
        {"by": BY, "weight": "w", "missing": "drop"},
        {"by": ["x", "row"], "discretize": "quantile"},
        {"by": ["name", pl.concat_list("a").list.eval(pl.element() % 2)]},
        {"by": []},
    ],
)
def test_tables_equal_those_of_one_machine(client, frame, files, options):
    found = rs.granulate(files, "y", client=client, **options)
    assert_frame_equal(found.rules(), rs.granulate(frame, "y", **options).rules(), check_exact=True)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "naive", "prior": "rough", "weight": "w"},
        {"method": "naive", "prior": "frequency", "memory_limit": "1GB"},
        {"method": "naive", "prior_by": []},
        {},
        {"weight": "w", "memory_limit": "1GB"},
    ],
)
def test_models_equal_those_of_one_machine(client, frame, files, options):
    found = rs.fit(files, "y", BY, client=client, **options)
    assert_same_model(found, rs.fit(frame, "y", BY, **options), frame)


def test_one_file_is_cut_between_row_groups(client, frame, tmp_path):
    frame.write_parquet(path := tmp_path / "rows.parquet", row_group_size=5_000)
    source = rs.io.source.open_source(path)
    assert len(Cluster.over(client, source, {"a": None}).pieces) == 2
    assert_same_model(rs.fit(path, "y", BY, client=client), rs.fit(frame, "y", BY), frame)


def test_text_files_are_shared_out_too(client, frame, tmp_path):
    for at, part in enumerate(frame.iter_slices(ROWS // 2)):
        part.select("a", "colour", "y").write_csv(tmp_path / f"{at}.csv")
    found, expected = (rs.granulate(tmp_path, "y", client=each) for each in (client, None))
    assert_frame_equal(found.rules(), expected.rules())


def test_an_exchange_in_rounds_brings_each_granule_together(client, frame, files, monkeypatch):
    monkeypatch.setattr(clusters, "_FAN", 2)
    monkeypatch.setattr(clusters, "_PART_BYTES", 30_000)
    found = rs.granulate(files, "y", BY, client=client)
    assert_frame_equal(found.rules(), rs.granulate(frame, "y", BY).rules())


def test_a_fit_fetches_no_granules(client, files, monkeypatch):
    fetched, by_key = [], Cluster.by_key

    def watched(*arguments):
        fetched.extend(by_key(*arguments))
        return fetched

    monkeypatch.setattr(Cluster, "by_key", watched)
    rs.fit(files, "y", BY, method="naive", client=client)
    assert [part.shape for part in fetched] == [(4, 3)] * 2


@pytest.mark.parametrize("target", ["scored", "scored.parquet"])
def test_scores_equal_those_of_one_machine(client, frame, files, tmp_path, target):
    model = rs.fit(frame, "y", BY)
    model.score_parquet(files, tmp_path / target, client=client)
    assert_frame_equal(rs.scan(tmp_path / target).collect(), model.score(frame), abs_tol=1e-12)


@pytest.fixture
def kill_once(client, tmp_path):
    """Arrange that the first worker to finish a task of some name dies holding the result."""

    class Death(WorkerPlugin):
        def __init__(self, task, marker):
            self.task, self.marker = task, marker

        def transition(self, key, start, finish, **details):
            if start == "executing" and str(key).startswith(self.task):
                try:
                    Path(self.marker).touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    marker = tmp_path / "died"
    yield lambda task: client.register_plugin(Death(task, str(marker)), name="death")
    client.unregister_worker_plugin("death")
    client.wait_for_workers(2)
    assert marker.exists()


def test_a_worker_that_dies_while_counting_loses_no_row(client, frame, files, kill_once):
    kill_once("_deal")
    found = rs.granulate(files, "y", BY, client=client)
    assert_frame_equal(found.rules(), rs.granulate(frame, "y", BY).rules(), check_exact=True)


def test_a_worker_that_dies_while_fitting_loses_no_row(client, frame, files, kill_once):
    kill_once("_finish")
    found = rs.fit(files, "y", BY, method="naive", client=client)
    assert_same_model(found, rs.fit(frame, "y", BY, method="naive"), frame)


def test_a_worker_that_dies_while_scoring_doubles_no_row(client, frame, files, tmp_path, kill_once):
    model = rs.fit(frame, "y", BY)
    kill_once("score")
    model.score_parquet(files, tmp_path / "scored", client=client)
    assert_frame_equal(rs.scan(tmp_path / "scored").collect(), model.score(frame), abs_tol=1e-12)


def test_a_workers_error_arrives_as_it_was_raised(client, frame, tmp_path):
    for at in range(2):
        frame.write_parquet(tmp_path / f"{at}.parquet")
    content = (broken := tmp_path / "1.parquet").read_bytes()
    broken.write_bytes(content[:4] + bytes(20_000) + content[20_004:])
    with pytest.raises(rs.ReadError, match=r"1\.parquet"):
        rs.fit(tmp_path, "y", BY, client=client)


def test_what_cannot_be_split_is_refused(client, frame, files):
    with pytest.raises(rs.OptionError, match="depends on the others"):
        rs.granulate(files, pl.col("a") > pl.col("a").mean(), "b", client=client)
    with pytest.raises(rs.OptionError, match="cannot split a LazyFrame"):
        rs.fit(frame.lazy(), "y", client=client)
    with pytest.raises(rs.OptionError, match="must be a dask"):
        rs.fit(files, "y", client="tcp://127.0.0.1:8786")


def test_rows_in_this_process_are_counted_here(client, frame):
    table = rs.granulate(frame, "y", BY, client=client)
    assert_frame_equal(table.rules(), rs.granulate(frame, "y", BY).rules())
    assert_same_model(rs.fit(table, client=client), rs.fit(table), frame)


def test_an_address_gives_a_client_that_is_closed_at_the_end(client):
    with connected(client.scheduler.address) as other:
        assert other.submit(abs, -1).result() == 1
    assert other.status == "closed"
    with connected(None) as nothing:
        assert nothing is None


def test_an_address_with_no_scheduler_is_a_clear_error():
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rs.OptionError, match="Cannot reach"), connected(address):
            pass


def test_the_commands_take_a_scheduler(client, frame, files, tmp_path):
    saved, scored = tmp_path / "model", tmp_path / "scored"
    cluster = ["--scheduler", client.scheduler.address]
    fit = ["fit", str(files), "--decision", "y", "--by", *BY, "--memory-limit", "1GB"]
    assert main([*fit, "-o", str(saved), *cluster]) == 0
    assert main(["score", str(saved), str(files), "-o", str(scored), *cluster]) == 0
    expected = rs.fit(frame, "y", BY).score(frame)
    assert_frame_equal(rs.scan(scored).collect(), expected, abs_tol=1e-12)


@pytest.mark.parametrize("target", ["scored", "scored.parquet"])
def test_workers_of_another_user_can_write_where_the_targets_folder_lets_them(
    client, frame, files, tmp_path, monkeypatch, target
):
    modes = set()

    def watched(client, name, job, tasks):
        modes.update(part.path.parent.stat().st_mode & 0o777 for task in tasks for part in task)
        return run_each(client, name, job, tasks)

    assert not clusters.has_other_users(client)
    tmp_path.chmod(0o770)
    monkeypatch.setattr(plan, "has_other_users", lambda _: True)
    monkeypatch.setattr(plan, "run_each", watched)
    for smoothing in (1, 2):
        model = rs.fit(frame, "y", BY, method="naive", smoothing=smoothing)
        model.score_parquet(files, tmp_path / target, client=client)
    assert modes == {0o770}


@pytest.mark.parametrize("target", ["scored", "scored.parquet"])
def test_ctrl_c_leaves_no_partial_file(client, frame, files, tmp_path, monkeypatch, target):
    def interrupted(client, name, job, tasks):
        def after_the_first():
            yield tasks[-1]
            while not any(tmp_path.rglob("*.part")) and not tasks[-1][0].path.exists():
                time.sleep(0.001)
            signal.default_int_handler(signal.SIGINT, None)

        return run_each(client, name, job, after_the_first())

    monkeypatch.setattr(plan, "run_each", interrupted)
    model = rs.fit(frame, "y", BY, method="naive")
    with pytest.raises(KeyboardInterrupt):
        model.score_parquet(files, tmp_path / target, client=client)
    client.gather([client.submit(abs, 1, workers=[one], pure=False) for one in client.nthreads()])
    assert list(tmp_path.rglob(".*")) == []


@pytest.mark.parametrize("fault", ["restart", "close"])
def test_a_scheduler_that_drops_the_job_is_a_clear_error(client, fault):
    def tasks(own):
        yield 0.5
        getattr(own, fault)()
        yield 0

    with (
        Client(client.scheduler.address, set_as_default=False) as own,
        pytest.raises(rs.RsframeError, match="scheduler restarted"),
    ):
        list(run_each(own, "wait", time.sleep, tasks(own)))
