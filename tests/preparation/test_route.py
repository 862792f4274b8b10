import numpy as np
import polars as pl
import pytest

import rsframe as rs

NAN = float("nan")


@pytest.mark.parametrize("name", ["x", "x_nan(1)", "finite(x)"])
def test_nan_is_null_in_an_expression_whatever_the_name(name):
    frame = pl.DataFrame({name: [1.0, 20.0, NAN, 30.0], "a": 0})
    table = rs.granulate(frame, pl.col(name) > 15, "a")
    assert table.approximations()["size"].to_list() == [1, 2]


def test_one_expression_may_test_for_nan_while_another_passes_over_it():
    frame = pl.DataFrame({"x": [1.0, 20.0, NAN, 30.0], "y": [0, 1, 0, 1]})
    by = [pl.col("x").is_nan().alias("absent"), (pl.col("x") > 15).alias("high")]
    assert rs.granulate(frame, "y", by).granules().select("absent", "high", "size").rows() == [
        (False, False, 1),
        (False, True, 2),
        (True, None, 1),
    ]


@pytest.mark.parametrize(
    ("function", "wrong", "right"),
    [
        (rs.fit, "smooth", "smoothing"),
        (rs.fit, "seperator", "separator"),
        (rs.granulate, "weights", "weight"),
        (rs.discretize, "bin", "bins"),
        (rs.explore, "ignored", "ignore"),
    ],
)
def test_an_unknown_option_is_told_the_nearest(function, wrong, right):
    with pytest.raises(rs.OptionError, match=f"Did you mean '{right}'"):
        function(pl.DataFrame({"a": [0], "y": [0]}), "y", **{wrong: 1})


def coin_flips(rows=1000):
    random = np.random.default_rng(0)
    return pl.DataFrame(random.random((rows, 8))).with_columns(y=random.integers(0, 2, rows))


def test_copied_rows_make_no_pattern():
    report = rs.explore(pl.concat([coin_flips(), coin_flips().head(175)]), "y")
    assert (report.reduct.attributes, report.repeats, report.rows) == ([], 175, 1175)
    assert report.accuracy["accuracy"].max() < 0.56
    assert any("175 rows only repeat another" in line for line in report.summary)


def test_weights_on_rows_of_many_measurements_make_no_pattern():
    report = rs.explore(coin_flips().with_columns(w=pl.row_index() % 9 + 1), "y", weight="w")
    assert report.reduct.attributes == []
    assert report.accuracy["accuracy"].max() < 0.56


def test_repeats_that_few_columns_make_natural_are_counted():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.integers(0, 4, (2000, 4)))
    report = rs.explore(frame.with_columns(y=pl.nth(0) > pl.nth(1)), "y")
    assert (report.repeats, report.sampled) == (0, [])
