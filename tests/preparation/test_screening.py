from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import rsframe as rs

ROWS = 2000


@pytest.fixture
def noise():
    """Sorted by a label that nothing predicts, so that a key would give it away."""
    random = np.random.default_rng(0)
    columns = {"colour": random.choice(["red", "blue"], ROWS), "w": random.integers(1, 6, ROWS)}
    return pl.DataFrame(columns | {"y": np.repeat(["no", "yes"], ROWS // 2)})


def ignored(*arguments, **options):
    with pytest.warns(rs.RsframeWarning, match="Left out"):
        return rs.fit(*arguments, **options).ignored


KEYS = {
    "integers": pl.Series(range(ROWS)),
    "floats": pl.Series([None, *map(float, range(1, ROWS))]),
    "NaN": pl.Series([float("nan"), *map(float, range(1, ROWS))]),
    "decimals": pl.Series([Decimal(at) for at in range(ROWS)]),
    "wide integers": pl.Series(range(ROWS), dtype=pl.Int128),
    "text": pl.Series([f"c{at}" for at in range(ROWS)]),
    "categories": pl.Series([f"c{at}" for at in range(ROWS)], dtype=pl.Categorical),
    "bytes": pl.Series([at.to_bytes(16) for at in range(ROWS)]),
    "mostly null": pl.Series([at if at % 3 == 0 else None for at in range(ROWS)]),
    "a few repeats": pl.Series([at - (at % 50 == 1) for at in range(ROWS)]),
}


@pytest.mark.parametrize("weight", [None, "w", pl.col("w") * 1.5])
@pytest.mark.parametrize("kind", KEYS)
def test_a_key_is_a_key_whatever_its_dtype_and_the_weights(noise, kind, weight):
    frame = noise.with_columns(customer=KEYS[kind])
    assert ignored(frame, "y", weight=weight, method="naive") == ["customer"]


def test_noise_with_a_key_and_weights_is_no_better_than_guessing(noise):
    frame = noise.with_columns(customer_id=pl.row_index().cast(pl.Float64) * 37)
    with pytest.warns(rs.RsframeWarning, match="customer_id"):
        result = rs.cross_validate(frame, "y", folds=4, weight="w", method="naive")
    assert result.metrics["accuracy"].item() < 0.56


def test_repeated_rows_do_not_hide_an_id(noise):
    frame = noise.with_columns(customerId=pl.row_index() * 1000)
    assert ignored(pl.concat([frame, frame.head(400)]), "y", method="naive") == ["customerId"]


def test_a_table_knows_whether_its_counts_are_rows(noise):
    keyed = noise.with_columns(customer=KEYS["text"])
    assert ignored(rs.granulate(keyed, "y", weight="w"), method="naive") == ["customer"]
    shops = noise.select("y", shop=pl.format("shop {}", pl.row_index() // 50))
    assert rs.fit(rs.granulate(shops, "y"), method="naive").attributes == ["shop"]


def test_amounts_that_never_repeat_are_kept(noise):
    amounts = np.sort(np.random.default_rng(1).choice(10**7, ROWS, replace=False))
    frame = noise.with_columns(income=amounts, paid=amounts * 1.0, price=amounts / 10**7)
    assert rs.fit(frame, "y", method="naive").ignored == []


@pytest.mark.parametrize("spelling", ["%F", "%F %T", "%FT%TZ", "%d/%m/%Y"])
def test_dates_held_as_text_are_dates(noise, spelling):
    days = pl.Series([date(2024, 1, 1) + timedelta(at // 100) for at in range(ROWS)])
    frame = noise.with_columns(day=days.cast(pl.Datetime).dt.to_string(spelling))
    assert ignored(frame, "y", method="naive") == ["day"]


def test_python_objects_are_left_out_unless_named(noise):
    frame = noise.with_columns(pl.Series("extra", [object()] * ROWS, pl.Object))
    assert ignored(frame, "y", method="naive") == ["extra"]
    with pytest.raises(rs.ColumnError, match="'extra' holds Python objects"):
        rs.fit(frame, "y", ["extra"])


def test_a_partition_column_is_named_among_those_left_out(noise, tmp_path):
    noise.with_columns(region=pl.col("y") + "rth").write_parquet(tmp_path, partition_by="region")
    for file in tmp_path.rglob("*.parquet"):
        pl.read_parquet(file).drop("region").write_parquet(file)
    with pytest.warns(rs.RsframeWarning, match="'region' is a partition"):
        assert rs.fit(tmp_path, "y", method="naive").ignored == ["region"]
    assert rs.fit(tmp_path, "y", ["region"], method="naive").attributes == ["region"]
    assert rs.fit(tmp_path, "region", method="naive").ignored == []
    assert ("region", "partition") in rs.explore(tmp_path, "y").findings[:, :2].rows()
