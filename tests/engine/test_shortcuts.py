import polars as pl
import pytest

from rsframe.engine.expressions import with_dtypes
from rsframe.engine.shortcuts import collect_as_written, is_struct_of


@pytest.mark.parametrize("rows", [0, 3, 300_000])
def test_a_plan_runs_in_order_and_with_its_types_coerced(rows):
    frame = pl.select(a=pl.int_range(rows))
    plan = frame.lazy().with_columns(half=pl.col("a") * 0.5).select("half")
    assert collect_as_written(plan, rows).equals(plan.collect())


def test_a_struct_of_a_selector_is_seen_as_its_columns():
    seen = []

    def note(typed):
        seen.append(is_struct_of(typed[0][0], [pl.col("a"), pl.col("b")]))
        return typed[0][0]

    for struct in (pl.struct(pl.all()), pl.struct(a="b", b="a"), pl.struct(pl.all() + 1)):
        pl.LazyFrame({"a": [1], "b": [2]}).select(with_dtypes([struct], note)).collect_schema()
    assert seen == [True, False, False]
