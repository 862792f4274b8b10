from datetime import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq

from rsframe.engine.scans import (
    extension_of,
    parquet_notes,
    remote_paths,
    scan_dataset,
    stored_values,
    unclamped_schema,
)


def test_paths_are_listed_without_being_opened(tmp_path):
    files = [tmp_path / "_log" / "1.json", tmp_path / "a.parquet"]
    files[0].parent.mkdir()
    for file in files:
        file.write_text("not data")
    assert remote_paths(f"{tmp_path}/**/*", None) == list(map(str, files))
    assert remote_paths(f"{tmp_path}/gone/*", None) == []


def test_a_footer_gives_its_notes(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t.parquet", metadata={"by": "me"})
    assert parquet_notes(str(tmp_path / "t.parquet"), None).keys() == {"by", "ARROW:schema"}


def test_a_dataset_keeps_the_order_of_its_files(tmp_path):
    for at in range(20):
        pl.DataFrame({"a": [at]}).write_parquet(tmp_path / f"{at:02}.parquet")
    assert scan_dataset(pyarrow.dataset.dataset(tmp_path)).collect()["a"].to_list() == [*range(20)]


def test_periods_arrive_as_an_extension_over_ordinals():
    frame = pl.DataFrame(pa.table({"p": pd.PeriodIndex(["1970-03"], freq="M").array}))
    assert extension_of(frame.schema["p"]) == ("pandas.period", '{"freq": "M"}')
    assert frame.select(stored_values(pl.col("p"))).item() == 2


def test_int96_is_clamped_unless_read_in_microseconds(tmp_path):
    path, last = str(tmp_path / "t.parquet"), datetime(9999, 12, 31)
    pq.write_table(
        pa.table({"t": [last]}), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert pl.read_parquet(path).item().year == 2262
    for notes in ({}, {"org.apache.spark.version": "4.0.0"}):
        schema = unclamped_schema(path, dict(pl.read_parquet_schema(path)), notes, None)
        assert pl.read_parquet(path, schema=schema).item() == last
