"""These fail when Polars changes something that it does not promise to keep."""

import polars as pl
import pytest

from rsframe.engine import streaming, trees
from rsframe.engine.expressions import bin_number, is_row_wise, with_dtypes
from rsframe.engine.vocabulary import MOST_TEXTS, collect_with_vocabularies

X = pl.col("x")


@pytest.mark.parametrize(
    "expr", [X.is_nan(), ~X.is_not_nan(), X.is_finite(), X.is_infinite(), X.fill_nan(0) > 1]
)
def test_a_test_for_nan_is_found_in_the_tree(expr):
    assert trees.tests_for_nan(expr)


def test_names_and_literals_do_not_pass_for_a_test_for_nan():
    assert not trees.tests_for_nan((pl.col("IsNan") == "IsNan").alias("is_nan()"))


def test_the_digest_of_a_formula_never_changes():
    # Saved tables hold digests, so a new form of tree must be mapped back to the old one.
    assert trees.digest(X > 15) == "5825887c1c1435e5"


def test_digests_tell_formulas_apart_and_spellings_not():
    alike = [X > 15, X > 15.0, (X > 15).alias("late"), pl.sql_expr("x > 15")]
    others = [X > 0, X >= 15, pl.col("z") > 15, X.is_in([1, 2]), X.is_in([1, 3]), X == "15"]
    assert len(set(map(trees.digest, alike))) == 1
    assert len(set(map(trees.digest, alike + others))) == 1 + len(others)
    assert trees.digest(X.map_batches(lambda values: values)) is None


def test_an_expression_can_wait_for_its_dtypes():
    named = with_dtypes([X], lambda typed: pl.lit(str(typed[0][1])))
    assert pl.DataFrame({"x": [1]}).select(named).item() == "Int64"


def test_bins_are_closed_on_the_left_and_nan_is_in_the_top_one():
    values = pl.DataFrame({"x": [0.5, 1, 2, None, float("nan"), -float("nan")]})
    found = values.select(bin_number(X, pl.Series([1.0, 2.0])))
    assert found.to_series().to_list() == [0, 1, 2, None, 2, 2]


def test_a_mean_is_not_row_wise():
    schema = pl.Schema({"x": pl.Int64})
    assert [is_row_wise(expr, schema) for expr in (X > 1, X.mean() < X)] == [True, False]


def test_a_cast_gathers_vocabularies_up_to_a_limit():
    rows = pl.int_range(MOST_TEXTS + 9)
    frame = pl.select(few=(rows % 2).cast(pl.String), many=rows.cast(pl.String)).lazy()
    texts = {name: pl.col(name) for name in ("few", "many")}
    (height,), found = collect_with_vocabularies(frame, [pl.len()], texts)
    assert (height.item(), sorted(found["few"]), found["many"]) == (
        MOST_TEXTS + 9,
        ["0", "1"],
        None,
    )


def test_batches_go_to_python_and_back_in_order():
    frame, fed = pl.DataFrame({"x": range(10), "z": 0}), []
    streaming.feeding(frame.lazy(), fed.append, 4).collect()
    assert [batch.height for batch in fed] == [4, 4, 2]
    scan = streaming.scan_batches(lambda: iter(fed), frame.schema)
    assert scan.head(7).filter(X > 4).select("x").collect()["x"].to_list() == [5, 6]
    assert [batch.shape for batch in streaming.batches_of(scan.filter(X < 0))] == [(0, 2)]
