"""Slots, keys and fused tables, against plain NumPy indexing."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsframe.encoding.attribute import Attribute, Slot
from rsframe.encoding.cells import Axis, cell_key, fuse, gathered, shape

CODES = 6


@pytest.mark.parametrize("first", [-300, -5, 1, 100, 2**40, 2**63 - 99])
@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.Int64, pl.UInt64, pl.Float64])
def test_a_slot_stands_for_the_number_of_cuts_that_a_value_has_reached(first, dtype):
    cuts = [first + 7 * step for step in range(12)]
    near = [*range(first - 3, first + 90), 0, 127, 255, -128, -(2**63), 2**63 - 1, 2**64 - 1, None]
    values = pl.Series("x", near, pl.Int128).cast(dtype, strict=False)
    slot = Attribute.binned("x", pl.Series(cuts)).slot(pl.col("x"), dtype())
    numbers = values.to_frame().select(slot.number).to_series().to_numpy()
    found = numbers if slot.code_of is None else slot.code_of[numbers]
    assert found.tolist() == [13 if v is None else sum(v >= cut for cut in cuts) for v in values]


@pytest.mark.parametrize("cuts", [[1, 2], [1.0, 2.0]])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_nan_is_coded_as_null_and_infinity_as_a_number(cuts, dtype):
    values = pl.Series([-math.inf, 1, math.inf, math.nan, -math.nan, None], dtype=dtype)
    code = Attribute.binned("x", pl.Series(cuts)).code(pl.lit(values), dtype())
    assert pl.select(code).to_series().to_list() == [0, 1, 2, 3, 3, 3]


def axes_of(attribute):
    merged = st.tuples(*[st.integers(0, 2)] * CODES).map(lambda cells: Axis(attribute, 3, cells))
    return st.just(Axis(attribute, CODES)) | merged


TABLES = st.lists(st.integers(0, 3), max_size=3, unique=True).flatmap(
    lambda attributes: st.tuples(*map(axes_of, attributes))
)


@given(st.lists(TABLES, max_size=6), st.sampled_from([1, 40, 2_000]))
def test_a_bundle_looks_up_and_counts_as_its_members_do(tables, capacity):
    random = np.random.default_rng(0)
    codes, labels = random.integers(0, CODES, (4, 50)), random.integers(0, 2, 50)
    rows = pl.DataFrame(codes, list("0123"), orient="col").cast(pl.UInt8)
    slots = {at: Slot(pl.col(str(at))) for at in range(4)}
    bundles = fuse(tables, capacity)
    assert sorted(member for each in bundles for member in each.members) == [*range(len(tables))]
    for bundle in bundles:
        keys = rows.with_columns(key=cell_key(bundle.axes, slots, gathered))["key"].to_numpy()
        counts = np.zeros((*shape(bundle.axes), 2), int)
        np.add.at(counts.reshape(-1, 2), (keys, labels), 1)
        for member, axes in bundle.members.items():
            cells = (*(axis.cells()[codes[axis.attribute]] for axis in axes), labels)
            table, own = random.random((*shape(axes), 2)), np.zeros((*shape(axes), 2), int)
            spread = np.broadcast_to(bundle.spread(member, table), counts.shape).reshape(-1, 2)
            np.add.at(own, cells, 1)
            np.testing.assert_array_equal(spread[keys, labels], table[cells])
            np.testing.assert_array_equal(bundle.margin(member, counts), own)
