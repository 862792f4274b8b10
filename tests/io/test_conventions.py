from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import rsframe as rs
from rsframe.errors import RsframeWarning
from rsframe.io.source import from_memory, open_source, scan


def read(source, **options):
    return scan(source, **options).collect().to_dict(as_series=False)


@pytest.fixture(params=["frame", "arrow", "parquet", "feather", "dataset"])
def passed(request, tmp_path):
    """A pandas frame as it arrives by one of the ways that keep pandas' metadata."""

    def passing(frame):
        if request.param in ("frame", "arrow"):
            return frame if request.param == "frame" else pa.Table.from_pandas(frame)
        path = tmp_path / ("t.feather" if request.param == "feather" else "t.parquet")
        (frame.to_feather if request.param == "feather" else frame.to_parquet)(path)
        return pyarrow.dataset.dataset(path) if request.param == "dataset" else path

    return passing


@pytest.mark.parametrize(
    ("index", "columns"),
    [
        (pd.Index([7, 2, 5]), {}),
        (pd.Index(["p", "q", "r"]), {}),
        (pd.Index([7, 2, 5], name="k"), {"k": [7, 2, 5]}),
        (pd.RangeIndex(30, 0, -10, name="k"), {"k": [30, 20, 10]}),
        (pd.Index([1, 2, 4], name="a"), {}),
        (
            pd.MultiIndex.from_arrays([[1, 1, 2], [9, 7, 8], list("pqr")], names=["k", None, "m"]),
            {"k": [1, 1, 2], "m": ["p", "q", "r"]},
        ),
        (
            pd.period_range("2020Q4", periods=3, freq="Q", name="k"),
            {"k": ["2020Q4", "2021Q1", "2021Q2"]},
        ),
    ],
)
def test_only_a_named_index_is_a_column(passed, index, columns):
    source = passed(pd.DataFrame({"a": [1, 2, 4]}, index=index))
    assert list(read(source).items()) == [*columns.items(), ("a", [1, 2, 4])]
    assert open_source(source).columns == (*columns, "a")


def test_an_index_can_be_left_out():
    frame = pd.DataFrame({"k": [3, 1], "a": [1, 2]}).set_index("k")
    assert from_memory(frame, index=False).columns == ("a",)


def test_a_range_index_counts_on_through_pieces_and_filters(tmp_path):
    for start in (100, 200):
        frame = pd.DataFrame({"a": range(40)}, index=pd.RangeIndex(start, start + 40, name="k"))
        (tmp_path / f"day={start}").mkdir()
        frame.to_parquet(tmp_path / f"day={start}" / "p.parquet", row_group_size=10)
    pieces = pl.concat(piece.frame() for piece in open_source(tmp_path).pieces(8)).collect()
    assert pieces["k"].to_list() == [*range(100, 140), *range(200, 240)]
    assert scan(tmp_path).filter(a=35).collect().rows() == [(135, 35, 100), (235, 35, 200)]


def test_a_range_index_that_no_longer_fits_its_rows_is_not_made_up():
    table = pa.Table.from_pandas(pd.DataFrame({"a": [1, 2]}, index=pd.RangeIndex(2, name="k")))
    assert read(table.slice(1)) == {"a": [2]}


def test_a_sample_is_fitted_without_its_row_numbers(passed):
    frame = pd.DataFrame({"x": ["a", "b"] * 200, "y": np.repeat([0, 1], 200)})
    source = passed(frame.sample(300, random_state=0))
    assert list(rs.granulate(source, "y").attributes) == ["x"]
    assert rs.fit(source, "y").score(frame).height == 400


def test_periods_intervals_and_nullable_dtypes(passed):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2020-01", None], freq="M"),
            "span": pd.arrays.IntervalArray.from_tuples([(0.5, 2.0), None], closed="left"),
            "whole": pd.array([2**60 + 1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "when": pd.to_datetime(["2020-01-01T01:00", None]).tz_localize("Europe/Paris"),
        }
    )
    first = ("2020-01", "[0.5, 2.0)", 2**60 + 1, True, datetime(2020, 1, 1, tzinfo=UTC))
    assert scan(passed(frame)).collect().rows() == [first, (None,) * 5]


def test_sparse_columns_and_odd_offsets():
    frame = pd.DataFrame({"t": pd.to_datetime(["2020-01-01T05:30+05:30"])})
    for source in (frame, pa.Table.from_pandas(frame)):
        assert read(source) == {"t": [datetime(2020, 1, 1, tzinfo=UTC)]}
    assert read(pd.DataFrame({"s": pd.arrays.SparseArray([0, 3])})) == {"s": [0, 3]}


def test_pandas_missing_values_are_null():
    table = pd.DataFrame(
        {
            "text": ["x", None],
            "object": pd.Series(["x", float("nan")], dtype=object),
            "category": pd.Categorical(["x", None]),
            "numbered": pd.Categorical([7, None]),
            "cut": pd.cut([1, float("nan")], [0, 2]),
            0: [1.5, float("nan")],
        },
        index=[0, 1],
    )
    assert read(table.iloc[[1, 0]]) == {
        "text": [None, "x"],
        "object": [None, "x"],
        "category": [None, "x"],
        "numbered": [None, 7],
        "cut": [None, "(0, 2]"],
        "0": [None, 1.5],
    }


def test_a_categorical_of_integers_is_nominal_and_matches_plain_integers(passed):
    codes = np.tile(np.arange(50), 20)
    plain = pd.DataFrame({"code": codes, "y": codes % 2})
    assert "code" in rs.discretize(plain, "y").cuts
    assert rs.discretize(passed(plain.astype("category")), "y").cuts == {}
    model = rs.fit(passed(plain.astype("category")), "y")
    for rows in (plain, passed(plain.astype("category"))):
        predicted = model.score(rows).lazy().collect()["prediction"]
        assert predicted.to_list() == plain["y"].to_list()


def test_mixed_objects_are_carried_as_text_and_not_learned():
    odd = [1, "x", None, np.nan, 2**70, 2.5] * 4
    times = [date(2020, 1, 1), datetime(2020, 1, 1, 5)] * 12
    frame = pd.DataFrame({"x": ["a", "b"] * 12, "odd": odd, "times": times, "y": [0, 1] * 12})
    with pytest.warns(RsframeWarning, match="'odd' is a column of mixed"):
        model = rs.fit(frame, "y")
    scored = model.score(frame)
    assert scored["odd"].head(6).to_list() == ["1", "x", None, None, str(2**70), "2.5"]
    assert scored["times"].head(2).to_list() == ["2020-01-01", "2020-01-01 05:00:00"]
    assert rs.fit(frame, "y", by="x").score(frame).equals(scored)


def test_metadata_that_pandas_did_not_write_is_passed_over():
    for entry in ("no JSON", "[]", "{}"):
        assert read(pa.table({"a": [1]}, metadata={"pandas": entry})) == {"a": [1]}
