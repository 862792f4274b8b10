import polars as pl
import pyarrow.dataset as ds

from rsframe.engine import plans
from rsframe.engine.plans import Scans, scans_of

ROWS = pl.DataFrame({"a": [1]})


def test_every_scan_of_a_plan_is_found():
    first = pl.scan_parquet(["a.parquet", "b.parquet"])
    plan = first.join(pl.scan_csv("c/*.csv"), on="a").join(ROWS.lazy(), on="a").head()
    assert scans_of(plan) == Scans(("a.parquet", "b.parquet", "c/*.csv"))


def test_the_files_of_a_large_arrow_dataset_are_all_mentioned(tmp_path):
    files = [str(tmp_path / f"{at}.parquet") for at in range(300)]
    dataset = ds.FileSystemDataset.from_paths(
        files, ROWS.to_arrow().schema, ds.ParquetFileFormat(), ds.dataset(tmp_path).filesystem
    )
    found = scans_of(pl.scan_pyarrow_dataset(dataset))
    assert found.is_opaque
    assert set(files) <= set(found.mentions)


def test_an_open_file_cannot_be_seen_through(tmp_path):
    ROWS.write_parquet(tmp_path / "a")
    with (tmp_path / "a").open("rb") as file:
        assert scans_of(pl.scan_parquet(file)) == Scans(is_opaque=True, is_legible=False)


def test_the_rows_of_a_frame_in_the_plan_are_not_kept():
    plan = pl.concat([pl.select(a=pl.int_range(200_000)).lazy(), pl.scan_parquet("a.parquet")])
    text = plans._WithoutRows()
    plan._ldf.serialize_json(text)
    assert sum(map(len, text.chunks)) < 100_000
    assert scans_of(plan).locations == ("a.parquet",)
