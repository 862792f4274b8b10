"""Files that a release wrote must open, whole, in every later one. Never regenerate them."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs

VERSIONS = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdecimal())
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda path: path.name)


def test_the_current_version_has_files():
    from rsframe.io.saved import FORMAT_VERSION

    assert str(FORMAT_VERSION) in [path.name for path in VERSIONS]


@each_version
@pytest.mark.parametrize("method", ["naive", "granular"])
def test_a_model_scores_as_it_did(folder, method):
    model = rs.load(folder / f"{method}.rough")
    found = model.score(folder / "rows.parquet", keep=[], thresholds=(0.8, 0.2), explain=1)
    expected = pl.read_parquet(folder / f"{method}.parquet")
    assert_frame_equal(found.collect(), expected, rel_tol=0, abs_tol=1e-9)
    assert (model.method, model.ignored) == (method, ["customer_id"])


@each_version
def test_a_table_has_its_rules_and_bins(folder):
    table = rs.load(folder / "table.rough")
    assert_frame_equal(table.rules(), pl.read_parquet(folder / "table.parquet"))
    assert (table.bins.cuts, table.missing) == ({"months": [18], "usage_gb": [19.95]}, "value")


@pytest.mark.parametrize("name", ["1/algorithm", "2/algorithm", "2/segments", "2/monotone"])
def test_a_rule_set_has_its_rules_and_votes(name):
    path = Path(__file__).parent / name
    found = rs.load(path.with_suffix(".rough")).score(path.with_name("rows.parquet")).collect()
    assert_frame_equal(found, pl.read_parquet(path.with_suffix(".parquet")))
