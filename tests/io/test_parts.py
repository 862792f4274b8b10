from datetime import datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import rsframe as rs
from rsframe.errors import DataError, ReadError
from rsframe.io.source import scan

EXTREMES = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2020, 1, 1, microsecond=5)]


def write_int96(path, columns):
    pq.write_table(
        pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False
    )


def test_int96_extremes_are_carried_through_scoring(tmp_path):
    model = rs.fit(pl.DataFrame({"x": ["a", "b"] * 9, "y": [0, 1] * 9}), "y")
    rows = {"x": ["a"] * 3, "t": EXTREMES, "nested": [{"at": [time]} for time in EXTREMES]}
    rows["map"] = [[("at", time)] for time in EXTREMES]
    maps = pa.array(rows["map"], pa.map_(pa.string(), pa.timestamp("us")))
    write_int96(tmp_path / "in.parquet", rows | {"map": maps})
    model.score_parquet(tmp_path / "in.parquet", tmp_path / "out.parquet")
    rows["map"] = [[{"key": "at", "value": time}] for time in EXTREMES]
    assert pq.read_table(tmp_path / "out.parquet", columns=list(rows)).to_pydict() == rows


def test_true_nanoseconds_are_kept(tmp_path):
    write_int96(tmp_path / "1.parquet", {"t": pa.array([1001], pa.timestamp("ns"))})
    duckdb.sql(f"COPY (SELECT make_timestamp_ns(2002) t) TO '{tmp_path}/2.parquet'")
    assert scan(tmp_path).collect()["t"].dt.nanosecond().to_list() == [1001, 2002]


@pytest.mark.parametrize(
    ("value", "kind"), [("INTERVAL 1 DAY", "INTERVAL"), ("'POINT(1 2)'::GEOMETRY", "GEOMETRY")]
)
def test_a_type_that_polars_cannot_open_is_named(tmp_path, capfd, value, kind):
    path = tmp_path / "t.parquet"
    duckdb.sql(f"COPY (SELECT 1 a, {value} odd) TO '{path}' (GEOPARQUET_VERSION 'V2')")
    with pytest.raises(ReadError, match=rf"'odd' is {kind}.*pyarrow\.dataset"):
        scan(path)
    assert not capfd.readouterr().err
    assert scan(pyarrow.dataset.dataset(path)).collect()["a"].to_list() == [1]


def test_an_interval_in_memory_is_named():
    with pytest.raises(DataError, match="column 'odd'"):
        scan(duckdb.sql("SELECT 1 a, INTERVAL 1 DAY odd"))


def test_an_offset_that_polars_has_no_zone_for_is_named(tmp_path, capfd):
    times = pd.DataFrame({"t": pd.to_datetime(["2020-01-01T05:30+05:30"])})
    times.to_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(ReadError, match=r"'t' is .*\+05:30"):
        scan(path)
    assert not capfd.readouterr().err
    assert scan(pyarrow.dataset.dataset(path)).collect().item() == times["t"][0]


def test_a_footer_that_says_no_rows_over_some_is_refused(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": ["a", "b"] * 25, "y": [0, 1] * 25}), path, row_group_size=25)
    # In the footer's Thrift, the count of 50 rows comes just before the list of row groups.
    before, _, after = path.read_bytes().rpartition(b"\x16\x64\x19")
    path.write_bytes(before + b"\x16\x00\x19" + after)
    with pytest.raises(ReadError, match="says 0 rows and its row groups hold 50"):
        rs.fit(path, "y")
    assert scan(pyarrow.dataset.dataset(path)).collect().height == 50
