"""No run loses, doubles or brings back a row."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import rsframe as rs
from rsframe.batch import guard, outputs
from rsframe.io.source import open_source

ROWS = pl.DataFrame({"job": ["clerk", "pilot"] * 100})


@pytest.fixture(scope="module")
def model():
    return rs.fit(ROWS.with_columns(y=pl.col("job") == "pilot"), "y", method="naive")


@pytest.fixture(autouse=True)
def events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("events").mkdir()
    for month in ("feb", "jan", "mar"):
        ROWS.write_parquet(f"events/{month}.parquet")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def unpicklable(frame):
    lock = threading.Lock()
    return frame.map_batches(lambda batch: lock and batch)


READERS = [
    lambda folder: pl.scan_parquet(f"{folder}/*.parquet"),
    lambda folder: pl.scan_parquet(folder),
    lambda folder: pl.scan_parquet(sorted(Path(folder).glob("*.parquet"))),
    lambda folder: pl.concat([ROWS.lazy(), pl.scan_parquet(folder)], how="diagonal"),
    lambda folder: ds.dataset(folder),
    lambda folder: pl.scan_pyarrow_dataset(ds.dataset(folder)),
    lambda folder: unpicklable(pl.scan_parquet(folder)),
]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("target", ["s/mar.parquet", "s"])
def test_a_query_cannot_replace_what_it_reads(model, read, target):
    model.score_parquet("events", "s")
    before = contents()
    with pytest.raises(rs.WriteError, match="input"):
        model.score_parquet(read("s"), target, prefix="new_")
    assert contents() == before


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("target", ["mar.parquet", "s"])
def test_a_query_can_be_run_every_night(model, read, target):
    for _ in range(2):
        report = model.score_parquet(read("events"), target)
    assert pl.read_parquet(target).height == report.rows >= 600


@pytest.mark.parametrize("read", [str, pl.scan_parquet])
@pytest.mark.parametrize(
    ("pattern", "target", "is_read"),
    [
        ("events/*.parquet", "events/scored.parquet", True),
        ("events/**/*.parquet", "events/scored", True),
        ("*/*.parquet", "scored", True),
        ("ev*/???.parquet", "events/apr.parquet", True),
        ("events/???.parquet", "events/scored.parquet", False),
        ("events/*.parquet", "events/scored", False),
        ("events/jan.parquet", "events/scored.parquet", False),
    ],
)
def test_a_glob_never_comes_to_match_the_output(model, read, pattern, target, is_read):
    if pattern == "*/*.parquet" and read is str:
        pattern = "**/*.parquet"
    before = contents()
    if is_read:
        with pytest.raises(rs.WriteError, match="each row twice"):
            model.score_parquet(read(pattern), target)
        assert contents() == before
    else:
        rows = [model.score_parquet(read(pattern), target).rows for _ in range(2)]
        assert rows[0] == rows[1]


@pytest.mark.parametrize("target", ["out.parquet", "out"])
def test_a_stream_is_scored_whole_and_a_spent_one_replaces_nothing(model, target):
    table = ROWS.to_arrow()
    reader = pa.RecordBatchReader.from_batches(table.schema, table.to_batches())
    stream = pl.scan_arrow_c_stream(reader)
    assert model.score_parquet(stream, target).rows == 200
    for spent in (stream, reader):
        with pytest.raises(rs.RsframeError):
            model.score_parquet(spent, target)
    assert pl.read_parquet(target).height == 200


@pytest.mark.parametrize("target", ["out.parquet", "out"])
def test_a_delta_table_is_scored_without_its_deleted_rows(model, target):
    for _ in range(2):
        ROWS.write_delta("table", mode="overwrite")
        model.score_parquet("table", target)
    assert pl.read_parquet(target).height == 200
    with pytest.raises(rs.WriteError, match="inside the input"):
        model.score_parquet("table", f"table/{target}")


class Ranges(SimpleHTTPRequestHandler):
    def do_GET(self):
        path = Path(self.translate_path(self.path))
        if not path.is_file():
            return self.send_error(404)
        content = path.read_bytes()
        first, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
        span = range(len(content))
        span = span[int(first) : int(last or len(content)) + 1] if first else span[-int(last) :]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Range", f"bytes {span[0]}-{span[-1]}/{len(content)}")
        self.send_header("Content-Length", str(len(span)))
        self.end_headers()
        return self.wfile.write(content[span.start : span.stop])

    def log_message(self, *_):
        pass


def test_a_narrower_list_of_urls_drops_only_the_parts_of_files_that_are_gone(model, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Ranges, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}/events"
        urls = [f"{root}/{month}.parquet?sig=secret" for month in ("jan", "feb")]
        try:
            model.score_parquet(urls, "out")
            with pytest.raises(rs.WriteError, match=r"feb\.parquet, which still exists"):
                model.score_parquet(urls[:1], "out")
            assert b"secret" not in Path("out/feb.parquet").read_bytes()
            Path("events/feb.parquet").unlink()
            assert model.score_parquet(urls[:1], "out").removed == 1
        finally:
            server.shutdown()


def test_rows_of_only_separators_are_counted(model):
    Path("rows.csv").write_text("id,job\n1,clerk\n,\n2,pilot\n,\n3,pilot\n")
    with pytest.warns(rs.RsframeWarning, match="2 rows of only separators"):
        report = model.score_parquet("rows.csv", "out.parquet")
    assert (report.rows, report.empty_rows) == (3, 2)


def test_a_filtered_source_is_counted_and_resumed_by_its_filter(model):
    for job, skipped in [("clerk", 0), ("clerk", 3), ("pilot", 0)]:
        source = open_source("events").filtered(pl.col("job") == job)
        report = model.score_parquet(source, "out", resume=True, max_unknown=1)
        assert (report.rows, report.skipped) == (300, skipped)
        assert pl.read_parquet("out")["job"].to_list() == [job] * 300


@pytest.mark.parametrize("limit", [None, "1GB"])
def test_only_a_memory_limit_sets_a_spill_budget(model, monkeypatch, limit):
    sink, budgets = outputs.sink, set()

    def watched(*arguments):
        budgets.add("POLARS_OOC_MEMORY_BUDGET_MB" in os.environ)
        sink(*arguments)

    monkeypatch.setattr(outputs, "sink", watched)
    before = dict(os.environ)
    model.score_parquet("events", "out", memory_limit=limit)
    assert budgets == {limit is not None}
    assert dict(os.environ) == before


@pytest.mark.parametrize("form", [pl.DataFrame, pl.DataFrame.lazy])
def test_rows_that_the_guard_would_stop_give_a_warning(model, form):
    def check(jobs):
        guard.warn_if_broken(model._predictor, open_source(form(pl.DataFrame({"job": jobs}))))

    check(["Clerk"] * 99)
    check(["Clerk", "pilot"] * 500)
    with pytest.warns(rs.RsframeWarning, match="'job' is 0% null and 51% unseen.*'Clerk'"):
        check(["pilot"] * 490 + ["Clerk"] * 510)
    with pytest.warns(rs.RsframeWarning, match="'job' is 100% null"):
        check([None] * 100)
