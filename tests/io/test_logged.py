import re
from datetime import UTC, datetime

import polars as pl
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.cli import main
from rsframe.errors import ReadError, WriteError
from rsframe.io.source import open_source, scan

ROWS = pl.DataFrame({"id": range(100), "x": ["a", "b"] * 50, "day": [1] * 50 + [2] * 50})
ROWS = ROWS.with_columns(y=pl.col("x") == "a")


@pytest.fixture
def table(tmp_path):
    """A Delta table that holds ROWS, over the files of rows that were overwritten and deleted."""
    root = tmp_path / "lake" / "t"
    write_deltalake(root, ROWS.with_columns(~pl.col("y")), partition_by="day")
    write_deltalake(
        root,
        pl.concat([ROWS, ROWS.head(1).with_columns(id=-pl.lit(1, pl.Int64))]),
        mode="overwrite",
    )
    DeltaTable(root).delete("id < 0")
    return root


def test_the_root_gives_the_live_rows(table):
    for source in (table, f"{table}/", [table], table.as_uri()):
        assert_frame_equal(scan(source).collect(), ROWS, check_row_order=False)


def test_a_job_sees_one_version(table):
    source = open_source(table)
    write_deltalake(table, ROWS, mode="append")
    assert source.frame().collect().height == 100


def test_a_table_written_from_pandas_has_no_column_of_row_labels(tmp_path):
    write_deltalake(tmp_path, ROWS.to_pandas().iloc[[5, 2, 9]])
    assert scan(tmp_path).collect().columns == ROWS.columns


@pytest.mark.parametrize("year", [1, 2024, 9999])
def test_timestamps_as_spark_stores_them(tmp_path, year):
    rows = pl.DataFrame({"t": [datetime(year, 12, 31, tzinfo=UTC), None]})
    write_deltalake(tmp_path, rows)
    file, log = next(tmp_path.glob("*.parquet")), next(tmp_path.glob("_delta_log/*.json"))
    pq.write_table(rows.to_arrow(), file, use_deprecated_int96_timestamps=True, store_schema=False)
    log.write_text(re.sub(r'"size":\d+', f'"size":{file.stat().st_size}', log.read_text()))
    assert_frame_equal(scan(tmp_path).collect(), rows)


def test_fit_and_score(table, tmp_path):
    model = rs.fit(table, "y", by="x")
    expected = rs.fit(ROWS, "y", by="x").score(ROWS)
    assert_frame_equal(model.score(table).collect().sort("id"), expected)
    for target in ("one.parquet", "folder") * 2:
        assert model.score_parquet(table, tmp_path / target).rows == 100
        assert_frame_equal(scan(tmp_path / target).collect().sort("id"), expected)
    with pytest.raises(WriteError):
        model.score_parquet(table, table / "scored.parquet")


def test_the_command_line(table, tmp_path):
    model, scored = str(tmp_path / "m.rough"), str(tmp_path / "s.parquet")
    assert not main(["fit", str(table), "--decision", "y", "--by", "x", "-o", model])
    assert not main(["score", model, str(table), "-o", scored])
    assert pl.read_parquet(scored).sort("id")["prediction"].equals(ROWS["y"])


def test_any_other_path_into_a_table_is_refused(table, tmp_path):
    (tmp_path / "link").symlink_to(table / "day=1")
    inside = [table / path for path in ("day=1", "*", "**/*.parquet")]
    file = next(table.glob("day=1/*.parquet"))
    for source in (*inside, file, table.parent, tmp_path / "link", [table, table]):
        with pytest.raises(ReadError, match=r"transaction log \(Delta\)"):
            scan(source)


@pytest.mark.parametrize("log", ["metadata/00001-a.metadata.json", ".hoodie/hoodie.properties"])
def test_iceberg_and_hudi_tables_are_refused(tmp_path, log):
    ROWS.write_parquet(tmp_path / "data" / "p.parquet", mkdir=True)
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    for source in (tmp_path, tmp_path / "data", tmp_path / "**" / "*.parquet"):
        with pytest.raises(ReadError, match="transaction log"):
            scan(source)
