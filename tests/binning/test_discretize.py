import datetime as dt
import math
from collections import Counter
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsframe as rs

METHODS = ["auto", "mdlp", "canopy", "quantile", "width"]


def binned(values, method="quantile", **options):
    frame = pl.DataFrame({"x": values})
    bins = rs.discretize(frame, method=method, numeric="x", **options)
    return bins.transform(frame)["x"].to_physical().to_list()


def test_ties_do_not_swallow_the_other_values():
    assert binned([0] * 8 + [1, 2], bins=3) == [0] * 8 + [1, 2]
    assert binned([-1, -1, 1, 1], bins=3) == [0, 0, 1, 1]
    assert binned([0] * 100 + [1] * 101, bins=2) == [0] * 100 + [1] * 101
    assert binned([1, 2, 3] + [9] * 90, bins=3)[:4] == [0, 0, 1, 2]
    assert binned(list(range(12)), bins=4) == [n // 3 for n in range(12)]


@pytest.mark.parametrize("method", ["canopy", "quantile", "width"])
def test_missing_constant_and_infinite_values(method):
    with_nan = binned([1, 2, math.nan, 4.0][::-1], method)[::-1]
    assert with_nan[2] is None
    assert with_nan[:2] + with_nan[3:] == binned([1.0, 2, 4], method)
    assert binned([5.0] * 3, method) == [0] * 3
    assert binned(pl.Series([None, None], dtype=pl.Float64), method) == [None, None]
    low, one, two, high = binned([-math.inf, 1, 2, math.inf], method)
    assert low == one < two == high


def test_cuts_that_print_alike_get_different_labels():
    frame = pl.DataFrame({"x": [0.0, 1.0000001, 2.0]})
    labels = rs.discretize(frame, method={"x": [1.0000002, 1.0000001]}).transform(frame)["x"]
    assert labels.to_list() == ["(-inf, 1.0000001)", "[1.0000001, 1.0000002)", "[1.0000002, inf)"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "pair",
    [
        pl.Series([1.0, math.nextafter(1, 2)]),
        pl.Series([1, np.nextafter(np.float32(1), np.float32(2))], dtype=pl.Float32),
        pl.Series([1e-320, 2e-320]),
        pl.Series([-1.7e308, 1.7e308]),
        pl.Series([2**62, 2**62 + 1]),
        pl.Series([-(2**63), 2**63 - 1]),
        pl.Series([2**64 - 2, 2**64 - 1], dtype=pl.UInt64),
        pl.Series([Decimal("12345678901234567890.01"), Decimal("12345678901234567890.02")]),
        pl.Series([dt.date(2024, 2, 28), dt.date(2024, 2, 29)]),
        pl.Series([dt.time(1), dt.time(1, 0, 0, 1)]),
        pl.Series([dt.timedelta(days=1), dt.timedelta(days=2)]),
        pl.Series([10**18, 10**18 + 1]).cast(pl.Datetime("ns", "Asia/Tokyo")),
    ],
    ids=lambda pair: str(pair.dtype),
)
def test_neighbouring_values_are_told_apart_in_any_dtype(pair, method, tmp_path):
    frame = pl.concat([pl.DataFrame({"x": pair, "y": [0, 1]})] * 10)
    rs.fit(frame, "y", "x", discretize=method, numeric="x").save(tmp_path / "model")
    model = rs.load(tmp_path / "model")
    assert model.bins.cuts["x"]
    assert model.score(frame)["prediction"].to_list() == frame["y"].to_list()


def reference_mdlp(rows):
    """The values just above each cut, by the definition."""

    def entropy(part):
        shares = [n / len(part) for n in Counter(label for _, label in part).values()]
        return -sum(share * math.log2(share) for share in shares)

    def sides(cut):
        return [r for r in rows if r[0] < cut], [r for r in rows if r[0] >= cut]

    def disorder(cut):
        return round(sum(len(side) * entropy(side) for side in sides(cut)), 9)

    candidates = sorted({value for value, _ in rows})[1:]
    if not candidates:
        return []
    cut = min(candidates, key=disorder)
    parts = (rows, *sides(cut))
    k, left_k, right_k = (len({label for _, label in part}) for part in parts)
    whole, left, right = map(entropy, parts)
    delta = math.log2(3**k - 2) - (k * whole - left_k * left - right_k * right)
    if k == 1 or whole * len(rows) - disorder(cut) <= math.log2(len(rows) - 1) + delta:
        return []
    return [*reference_mdlp(parts[1]), cut, *reference_mdlp(parts[2])]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(1, 12)), min_size=1))
def test_mdlp_equals_its_definition_and_weights_are_rows(rows):
    frame = pl.DataFrame(rows, ["x", "y", "w"], orient="row")
    cuts = rs.discretize(frame, "y", method="mdlp", numeric="x", weight="w").cuts["x"]
    first_above = [min(x for x in frame["x"] if x >= cut) for cut in cuts]
    assert first_above == reference_mdlp([(x, y) for x, y, w in rows for _ in range(w)])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reads_weights_as_rows(method):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.normal(size=80), "w": random.integers(0, 9, 80)})
    frame = frame.with_columns(y=pl.col("x") > 0.3)
    expanded = frame[np.repeat(np.arange(80), frame["w"])].drop("w")
    weighted = rs.discretize(frame, "y", method=method, weight="w")
    assert weighted == rs.discretize(expanded, "y", method=method)


def test_mdlp_finds_an_exact_boundary_among_many_values():
    frame = pl.DataFrame({"x": np.arange(90_000)}).with_columns(y=pl.col("x") >= 31_337)
    assert rs.discretize(frame, "y", method="mdlp").cuts == {"x": [31_337]}


def test_canopy_cuts_midway_between_clusters_and_width_evenly():
    frame = pl.DataFrame({"x": [0, 1, 2, 20, 21, 22, 59, 60, 61.0][::-1]}, strict=False)
    assert rs.discretize(frame, method="canopy").cuts["x"] == [11, 40.5]
    assert rs.discretize(frame, method="canopy", radius=1).cuts["x"] == [35.5]
    assert rs.discretize(frame, method="width", bins=4).cuts["x"] == [15.25, 30.5, 45.75]


def test_the_sample_comes_from_the_whole_source_and_follows_the_seed():
    frame = pl.LazyFrame({"x": np.arange(400_000.0)})
    first, again, other = (
        rs.discretize(frame, method="quantile", bins=2, seed=s) for s in (0, 0, 1)
    )
    assert first.cuts["x"] == pytest.approx([200_000], rel=0.02)
    assert first == again != other


def test_only_quantities_are_binned_unless_told_otherwise():
    frame = pl.DataFrame({"many": range(40), "few": [1, 1000] * 20, "real": [0.5, 1.5] * 20})
    frame = frame.with_columns(text=pl.lit("a"))
    assert list(rs.discretize(frame).cuts) == ["many", "real"]
    assert list(rs.discretize(frame, numeric="few", nominal="many").cuts) == ["few", "real"]
    assert list(rs.granulate(frame, "text", numeric="few").bins.cuts) == ["few"]
    fitted = rs.fit(frame, "text", discretize=rs.discretize(frame), nominal="many")
    assert list(fitted.bins.cuts) == ["real"]
    table = rs.granulate(frame, "text", discretize={"many": [10]})
    assert table.sentences()[0].startswith("if many in (-inf, 10) and few = 1 and real = 0.5 then")


def test_cuts_compare_by_value_across_dtypes():
    bins = rs.discretize(pl.DataFrame({"x": [1]}), method={"x": [-2, 300]})
    for values, expected in (
        (pl.Series([-2.5, -2.0, 299.9, math.inf]), [0, 1, 1, 2]),
        (pl.Series([-3, 127], dtype=pl.Int8), [0, 1]),
        (pl.Series([2**64 - 1], dtype=pl.UInt64), [2]),
        (pl.Series([Decimal("299.99"), Decimal("-2.01")]), [1, 0]),
    ):
        assert bins.transform(pl.DataFrame({"x": values}))["x"].to_physical().to_list() == expected
    narrow = pl.DataFrame({"x": pl.Series([0.7], dtype=pl.Float32)})
    assert rs.discretize(narrow, method={"x": [0.7]}).transform(narrow).item() == "[0.7, inf)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mdlp"}, "Give a decision"),
        ({"method": "kmeans"}, "must be one of"),
        ({"method": "width", "bins": 0}, "bins"),
        ({"method": {"x": [math.nan]}}, "finite"),
        ({"method": {"x": ["a"]}}, "cuts for 'x' are text"),
        ({"method": {"z": [1]}}, "no column 'z'"),
        ({"numeric": "t"}, "cannot be numeric"),
        ({"numeric": "x", "nominal": "x"}, "both"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(rs.RsframeError, match=message):
        rs.discretize(pl.DataFrame({"x": [1.0, 2.0], "t": ["a", "b"]}), **options)


@pytest.mark.parametrize(
    ("low", "high", "dtype", "cut"),
    [
        (3999, 4000, pl.Float64, "4000"),
        (3870, 4210, pl.Int32, "4000"),
        (19.9, 20.3, pl.Float32, "20"),
        (0.2, 0.3, pl.Float32, "0.3"),
        (0.0012, 0.00171, pl.Float64, "0.0015"),
        (-7, 90, pl.Int8, "0"),
        (-130, -99, pl.Int64, "-100"),
        (41, 42, pl.UInt8, "42"),
        (2**62 + 1, 2**62 + 2, pl.Int64, str(2**62 + 2)),
    ],
)
def test_default_cuts_are_round_and_move_no_row(low, high, dtype, cut):
    frame = pl.DataFrame({"x": pl.Series([low, high] * 20, dtype=dtype), "y": [0, 1] * 20})
    bins = rs.discretize(frame, "y", numeric="x")
    assert bins.labels["x"] == [f"(-inf, {cut})", f"[{cut}, inf)"]
    assert bins.transform(frame)["x"].to_physical().to_list() == frame["y"].to_list()
