"""Counts on disk give what counts in memory do, within the limit, and leave nothing behind."""

import gc
import math
import os
import re
import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.runtime import memory, scratch

ROWS = 20_000
BY = ["a", "colour", "x", "name"]
BUDGET = "POLARS_OOC_MEMORY_BUDGET_MB"


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "a": random.integers(0, 40, ROWS),
            "colour": pl.Series(["red", "green", None]).gather(random.integers(0, 3, ROWS)),
            "x": random.choice([0.0, -0.0, 1.5, math.nan], ROWS),
            "name": random.integers(0, 20, ROWS) * 10_000,
            "^id.*$": random.permutation(ROWS).astype(str),
            "w": random.integers(1, 4, ROWS) * 2**31,
            "y": random.choice(["p", "q", "r"], ROWS, p=[0.8, 0.1, 0.1]),
        }
    )


@pytest.fixture
def to_disk(monkeypatch):
    """Call this, and all later counts go to disk, in many small blocks."""

    def switch():
        monkeypatch.setattr("rsframe.runtime.runtime.room_for_counts", lambda limit: 0)
        monkeypatch.setattr(scratch, "_BLOCK_BYTES", 20_000)

    with pl.Config(streaming_chunk_size=1_000):
        yield switch


@pytest.fixture
def scratch_files(monkeypatch):
    files = []

    def opened():
        files.append(tempfile.TemporaryFile())  # noqa: SIM115
        return files[-1]

    monkeypatch.setattr(scratch, "TemporaryFile", opened)
    return files


def answers(table, path):
    table.save(path)
    model = rs.fit(table, by=[name for name in table.attributes if name != "^id.*$"])
    return [
        table.granules(),
        table.rules(measures="all"),
        table.rules(lazy=True, min_certainty=0.6, target="q").collect(),
        table.rules(lazy=True, inverse=True).head(700).collect(),
        table.approximations(),
        table.priors(thresholds=(0.7, 0.2)),
        pl.DataFrame([table.dependency(), table.dependency(thresholds=(0.7, 0.2))]),
        table.select(table.attributes[:1]).rules(),
        (table + table).rules(),
        rs.load(path).rules(),
        table.sample(3_000).rules(),
        model.priors(),
        pl.DataFrame([model.fingerprint, str(table)]),
    ]


@pytest.mark.parametrize(
    "options",
    [{"by": BY}, {"by": BY, "weight": "w"}, {"by": ["colour", "^id.*$"]}, {"by": []}],
)
def test_a_table_on_disk_answers_as_one_in_memory(frame, to_disk, tmp_path, options):
    expected = answers(rs.granulate(frame, "y", **options), tmp_path / "memory")
    to_disk()
    table = rs.granulate(frame, "y", memory_limit="1GB", **options)
    assert table._counts.on_disk
    for found, wanted in zip(answers(table, tmp_path / "disk"), expected, strict=True):
        assert_frame_equal(found, wanted, check_exact=True)


def test_counts_past_32_bits_are_exact(to_disk):
    to_disk()
    rows = pl.DataFrame({"a": [0, 0, 1], "y": [0, 1, 1], "w": [2**32 - 1, 1, 2**55 + 1]})
    table = rs.granulate(rows, "y", weight="w")
    both = table + table
    assert both.rules()["support"].to_list() == [2**33 - 2, 2, 2**56 + 2]
    regions = both.approximations().select("lower", "upper").rows()
    assert regions == [(0, 2**33), (2**56 + 2, 2**56 + 2 + 2**33)]
    assert rs.fit(both).priors().equals(rs.fit(rows, "y", weight=2 * pl.col("w")).priors())


def test_scratch_files_live_as_long_as_what_reads_them(frame, to_disk, scratch_files):
    to_disk()
    table = rs.granulate(frame, "y", BY)
    rules = table.rules(lazy=True)
    assert [file.closed for file in scratch_files] == [False, False]
    del table
    gc.collect()
    assert rules.select(pl.sum("support")).collect().item() == ROWS
    del rules
    gc.collect()
    assert all(file.closed for file in scratch_files)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failure_frees_the_scratch_file_at_once(frame, scratch_files, failure):
    def batches():
        yield frame
        raise failure

    with pytest.raises(failure) as kept_traceback:
        scratch.keep(batches(), room=0)
    assert kept_traceback.tb
    assert [file.closed for file in scratch_files] == [True]


def test_a_scratch_folder_that_cannot_be_written_is_named(frame, to_disk, monkeypatch, tmp_path):
    to_disk()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(rs.WriteError, match=r"absent.*TMPDIR"):
        rs.granulate(frame, "y", BY)


def test_a_scratch_scan_obeys_filters_and_slices(frame, to_disk):
    to_disk()
    scan = scratch.keep(frame.iter_slices(7_000), room=0).frame
    for query in (
        lambda rows: rows,
        lambda rows: rows.head(9_000).filter(pl.col("a") < 3).select("y"),
        lambda rows: rows.filter(pl.col("a") < 3).head(900),
        lambda rows: rows.slice(5_000, 10),
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.head(0),
    ):
        assert_frame_equal(query(scan).collect(), query(frame))


def test_what_cannot_fit_is_refused_and_the_offered_sample_fits(frame, to_disk, monkeypatch):
    to_disk()
    monkeypatch.setattr(memory, "_OVERHEAD", 10**9 - 200_000)
    table = rs.granulate(frame, "y", BY, memory_limit="1GB")
    for work in (table.reduct, table.significance, table.algorithm, table.flow_graph, table.rules):
        with pytest.raises(rs.LimitError, match=r"memory_limit leaves.*table\.sample"):
            work()
    with pytest.raises(rs.LimitError) as refusal:
        table.core()
    rows = int(re.search(r"sample\((.*)\)", str(refusal.value))[1])
    assert table.sample(rows).reduct().attributes


def test_a_sample_draws_rows_and_not_granules():
    table = rs.granulate(
        pl.DataFrame({"a": [0, 1], "y": [0, 1], "w": [9e8, 1e8]}).cast(pl.Int64), "y", weight="w"
    )
    drawn = [table.sample(10_000, seed=seed).rules()["support"].to_list() for seed in (0, 0, 1)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert drawn[0] == pytest.approx([9_000, 1_000], rel=0.1)
    assert table.sample(10**9).rules().equals(table.rules())
    with pytest.raises(rs.OptionError, match="rows"):
        table.sample(0.5)


def test_a_sample_of_strengths_keeps_each_whole():
    rows = pl.DataFrame({"a": range(1_000), "y": 0, "w": 0.25})
    support = rs.granulate(rows, "y", weight="w").sample(300).rules()["support"]
    assert set(support) == {0.25}
    assert len(support) == pytest.approx(300, rel=0.2)


@pytest.mark.parametrize("limit", ["2", "lots", "-2GB", "2 GBs", "", 0, True, 1e6, math.nan, [1]])
def test_a_limit_that_cannot_be_kept_is_refused(frame, limit):
    for job in (rs.granulate, rs.fit):
        with pytest.raises(rs.OptionError, match="at least 500MB"):
            job(frame, "y", memory_limit=limit)


@pytest.mark.parametrize("limit", ["2GB", " 2 gb", "2000M", "2000000000", 2e9, np.int64(2e9)])
def test_spellings_of_a_limit(limit):
    assert memory.limit_in_bytes(limit) == 2_000_000_000


def test_the_lowest_limit_holds_and_the_users_setting_comes_back(monkeypatch):
    monkeypatch.setenv(BUDGET, "123456")
    low, high = memory.bounded(10**9), memory.bounded(10**10)
    low.__enter__()
    lowest = os.environ[BUDGET]
    with high:
        assert os.environ[BUDGET] == lowest
        low.__exit__(None, None, None)
        assert int(lowest) < int(os.environ[BUDGET]) < 10_000
    assert os.environ[BUDGET] == "123456"
    monkeypatch.undo()
    pl.Config.reload_env_vars()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_process_stays_within_the_limit_whatever_the_users_engine(tmp_path):
    # Without a limit, counting these rows takes well over 500MB.
    code = """if True:
        import polars as pl, rsframe as rs
        row = pl.int_range(1_500_000)
        for at in range(3):
            values = {f"x{j}": (row * 3 + at + j).cast(pl.Float64) for j in range(4)}
            pl.LazyFrame().select(**values, y=row % 2).sink_parquet(f"{at}.parquet")
        pl.Config.set_engine_affinity("in-memory")
        table = rs.granulate("*.parquet", "y", memory_limit="500MB")
        assert table._counts.kept.height == 4_500_000
        print(open("/proc/self/status").read())
    """
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}
    status = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert int(re.search(rb"VmHWM:\s*(\d+) kB", status)[1]) * 1024 < 500_000_000
