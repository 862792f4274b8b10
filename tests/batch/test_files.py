import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from rsframe.batch import portions as bundles
from rsframe.batch.outputs import COUNTED, Job, read_stamp
from rsframe.batch.plan import planned
from rsframe.engine.plans import Scans
from rsframe.errors import ColumnError, ReadError, WriteError
from rsframe.io.saved import write_saved
from rsframe.io.source import open_source, scan
from rsframe.runtime.runtime import Runtime


def multiply(factor, frame):
    return frame.with_columns(product=pl.col("a") * factor, **{COUNTED: 0})


def plan(source, target, factor=2, progress=None):
    job = Job(
        partial(multiply, factor), {"a": None}, {"factor": factor}, Runtime(progress=progress)
    )
    return planned(open_source(source), Scans(), target, job)


def run(source, target, factor=2, progress=None, **options):
    with plan(source, target, factor, progress) as batch:
        return batch.run(**options)


def put(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"a": values}, {"a": pl.Int64}).write_parquet(path)


def corrupt(path):
    """Spoil the rows but not the footer, so that the fault shows only midway."""
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 30 + content[34:])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def products(target):
    return pl.read_parquet(target)["product"].to_list()


@pytest.fixture
def events(tmp_path):
    for day in (1, 2, 3):
        put(tmp_path / "events" / f"day={day}" / "p.parquet", [day, day * 10])
    return tmp_path / "events"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def unbundled(monkeypatch):
    monkeypatch.setattr(bundles, "_SMALL_ROWS", 0)


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_rows_keep_their_order_through_large_small_and_empty_files(tmp_path, name, capsys):
    start = 0
    for at, rows in enumerate([3, 0, 5, 400_000, 1, 2]):
        put(tmp_path / "in" / f"{at}.parquet", range(start, start + rows))
        start += rows
    run(tmp_path / "in", tmp_path / name, progress=True)
    assert products(tmp_path / name) == list(range(0, 2 * start, 2))
    assert {
        read_stamp(file)["factor"]
        for file in tmp_path.glob("out*/*.parquet" if name == "out" else name)
    } == {2}
    assert f"{start:,} of {start:,} rows" in capsys.readouterr().err


def test_a_folder_mirrors_partitions_for_any_reader(events, out):
    run(events, out)
    assert set(contents(out)) == {"_SUCCESS", *(f"day={day}/p.parquet" for day in (1, 2, 3))}
    expected = multiply(2, scan(events)).drop(COUNTED).collect()
    assert_frame_equal(scan(out).collect(), expected, check_column_order=False)
    assert pq.read_table(out)["day"].to_pylist() == [1, 1, 2, 2, 3, 3]


def test_inputs_with_like_or_hidden_names_all_get_a_part(tmp_path, out):
    files = [tmp_path / "in" / name for name in ("x/a.parquet", "x/a.pq", "y/a.pq", "y/_b.pq")]
    for at, file in enumerate(files):
        put(file, [at])
    run(files, out)
    assert sorted(scan(out).collect()["a"]) == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_a_frame_is_never_taken_as_finished(tmp_path, name):
    for value in (1, 2):
        assert run(pl.DataFrame({"a": [value]}), tmp_path / name, resume=True).skipped == 0
        assert products(tmp_path / name) == [2 * value]


def test_resume_skips_only_what_is_still_right(events, out):
    run(events, out)
    assert run(events, out).skipped == 0
    assert run(events, out, resume=True).skipped == 3
    changed = events / "day=2" / "p.parquet"
    before = changed.stat()
    put(changed, [3, 20])
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    (out / "day=3" / "p.parquet").write_bytes(b"PAR1 cut short")
    assert run(events, out, resume=True).skipped == 1
    assert products(out) == [2, 20, 6, 40, 6, 60]
    assert run(events, out, factor=1, resume=True).skipped == 0
    assert products(out) == [1, 10, 3, 20, 3, 30]


@pytest.mark.usefixtures("unbundled")
@pytest.mark.parametrize("earlier", [False, True])
def test_a_failed_run_is_resumed(tmp_path, events, out, earlier):
    if earlier:
        run(events, out, factor=5)
    before = contents(out)
    corrupt(events / "day=3" / "p.parquet")
    with pytest.raises(ReadError, match="day=3"):
        run(events, out)
    if earlier:
        assert contents(out) == before
    else:
        assert set(contents(out)) == {"day=1/p.parquet", "day=2/p.parquet"}
    put(events / "day=3" / "p.parquet", [3])
    assert run(events, out, resume=True).skipped == 2
    assert products(out) == [2, 20, 4, 40, 6]
    assert (out / "_SUCCESS").exists()
    assert set(tmp_path.iterdir()) == {events, out}


@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_bad_input_is_named_and_changes_nothing(tmp_path, events, name):
    run(events, tmp_path / name)
    bad = events / "day=2" / "p.parquet"
    for error, spoil in [
        (ReadError, corrupt),
        (ColumnError, pl.DataFrame({"b": [1]}).write_parquet),
        (ColumnError, pl.DataFrame({"a": ["x"]}).write_parquet),
    ]:
        spoil(bad)
        before = contents(tmp_path)
        with pytest.raises(error, match="day=2"):
            run(events, tmp_path / name, factor=3)
        assert contents(tmp_path) == before


def test_an_input_that_changes_during_the_run_is_refused(events, out):
    with plan(events, out) as batch:
        put(events / "day=1" / "p.parquet", [7, 800_000_000])
        with pytest.raises(ReadError, match="changed"):
            batch.run()
    assert contents(out) == {}


def test_compaction_removes_stale_parts_and_nothing_else(events, out):
    run(events, out)
    shutil.copy(out / "day=1" / "p.parquet", out / "day=1" / "backup.parquet")
    put(out / "mine.parquet", [1])
    (out / "notes.txt").write_text("mine")
    shutil.rmtree(events)
    put(events / "all.parquet", [1, 2, 3])
    assert run(events, out, resume=True).removed == 3
    kept = {"day=1/backup.parquet", "mine.parquet", "notes.txt"}
    assert set(contents(out)) == {"_SUCCESS", "all.parquet", *kept}
    assert not (out / "day=2").exists()


def test_partitions_can_be_added_one_at_a_time(events, out):
    for day in (1, 2, 3):
        run(events / f"day={day}", out)
        shutil.rmtree(events / f"day={day}")
    assert products(out) == [2, 20, 4, 40, 6, 60]


def test_a_narrower_glob_does_not_drop_good_parts(events, out):
    run(events, out)
    with pytest.raises(WriteError, match="not among the inputs"):
        run(events / "day=[12]" / "*", out)


def test_targets_that_would_lose_or_double_data(tmp_path, events, out):
    put(out / "day=1" / "p.parquet", [99])
    write_saved(tmp_path / "model.parquet", "model", pl.DataFrame({"n": [1]}), {})
    (tmp_path / "file").write_text("mine")
    before = contents(tmp_path)
    for target, words in [
        (events / "day=1" / "p.parquet", "is an input"),
        (events, "is an input"),
        (tmp_path, "holds inputs"),
        (events / "scored", "inside the input"),
        (events / "scored.parquet", "inside the input"),
        (out, "did not write it"),
        (tmp_path / "model.parquet", "saved model"),
        (tmp_path / "file", "a file has that name"),
        (tmp_path / "scored.csv.gz", "end it in"),
    ]:
        with pytest.raises(WriteError, match=words):
            run(events, target)
    assert contents(tmp_path) == before


# Limits and signals act on a whole process, so these faults happen in one of their own.
FAULTS = """
import os, resource, signal, sys, time
import polars as pl
from rsframe.batch.plan import planned
from rsframe.engine.plans import Scans
from rsframe.runtime.runtime import Runtime
from rsframe.batch.outputs import COUNTED, Job
from rsframe.io.source import open_source

def interrupt(batch):
    os.kill(os.getpid(), signal.SIGKILL if fault == "kill" else signal.SIGINT)
    time.sleep(0.2)
    return batch

signal.signal(signal.SIGINT, signal.default_int_handler)
fault, source, target = sys.argv[1:]
if fault == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
step = (lambda batch: batch) if fault == "full" else interrupt
job = Job(lambda rows: rows.map_batches(step).with_columns(**{COUNTED: 0}), {}, {}, Runtime())
try:
    with planned(open_source(source), Scans(), target, job) as batch:
        batch.run()
except BaseException as error:
    print(type(error).__name__, error, flush=True)
    os._exit(0)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs POSIX limits and signals")
@pytest.mark.parametrize("name", ["out", "out.parquet"])
@pytest.mark.parametrize(
    ("fault", "words"), [("full", "WriteError Cannot write"), ("stop", "KeyboardInterrupt")]
)
def test_a_full_disk_or_ctrl_c_leaves_earlier_output_whole(tmp_path, events, name, fault, words):
    run(events, tmp_path / name)
    before = contents(tmp_path)
    command = [sys.executable, "-B", "-c", FAULTS, fault, events, tmp_path / name]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.startswith(words)
    assert contents(tmp_path) == before


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["out", "out.parquet"])
def test_the_next_run_removes_what_a_killed_one_left(tmp_path, events, name):
    source = events / "day=1"
    subprocess.run([sys.executable, "-B", "-c", FAULTS, "kill", source, tmp_path / name])
    assert len(list(tmp_path.rglob(".rsframe*"))) == 2
    run(source, tmp_path / name)
    assert list(tmp_path.rglob(".*")) == []


def test_a_second_run_to_a_folder_is_refused_at_once(events, out):
    with plan(events, out) as first:
        with pytest.raises(WriteError, match="another run"):
            run(events, out, factor=3)
        first.run()
    assert products(out) == [2, 20, 4, 40, 6, 60]


def test_a_folder_needs_no_is_mount(events, out, monkeypatch):
    monkeypatch.delattr("pathlib.Path.is_mount")  # It raises on Windows before Python 3.12.
    for factor in (2, 1):
        run(events, out, factor)
    assert products(out) == [1, 10, 2, 20, 3, 30]


def test_a_huge_row_group_is_read_in_slices(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "_DECODED_CELLS", 30)
    put(tmp_path / "in.parquet", range(100))
    with plan(tmp_path / "in.parquet", tmp_path / "out.parquet") as batch:
        assert [len(part.rows) for part in bundles.joined(batch.portions).parts] == [30, 30, 30, 10]
        batch.run()
    assert products(tmp_path / "out.parquet") == list(range(0, 200, 2))
