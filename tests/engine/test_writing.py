from io import BytesIO

import polars as pl

from rsframe.engine.writing import SLICES_APART, sink_parquet


def test_a_footer_is_asked_for_after_the_last_row():
    seen, file = [], BytesIO()
    rows = pl.select(a=pl.int_range(400_000), kind=pl.lit("x", pl.Enum(["x"])))
    plan = rows.lazy().map_batches(lambda batch: seen.append(len(batch)) or batch, streamable=True)
    sink_parquet(plan, file, lambda: {"rows": str(sum(seen))})
    assert pl.read_parquet_metadata(BytesIO(file.getvalue()))["rows"] == "400000"
    assert pl.read_parquet(file.getvalue()).schema == rows.schema


def test_slices_of_one_file_are_read_apart(tmp_path):
    pl.DataFrame({"a": range(9)}).write_parquet(tmp_path / "a")
    scan = pl.scan_parquet(tmp_path / "a")
    plan = pl.concat([scan.slice(1, 2), scan.slice(5, 2)])
    assert "CACHE" in plan.explain()
    assert "CACHE" not in plan.explain(optimizations=SLICES_APART)
