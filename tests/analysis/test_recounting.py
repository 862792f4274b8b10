"""What a table keeps when it is added to another, regrouped, sampled or saved."""

import datetime as dt

import polars as pl
import pytest

import rsframe as rs

GRADES = pl.Enum(["low", "mid", "high"])
DELAYS = pl.DataFrame({"a": [0, 0, 1], "delay": [-1, 5, 20]})
DELAY = pl.col("delay")


@pytest.fixture
def reloaded(tmp_path):
    def again(table):
        table.save(tmp_path / "table.parquet")
        return rs.load(tmp_path / "table.parquet")

    return again


def graded(grades, dtype=GRADES):
    values = pl.Series(grades, dtype=dtype)
    return rs.granulate(pl.DataFrame({"n": 1, "word": grades, "a": values, "y": values}), "y")


def test_tables_of_different_expressions_do_not_add(reloaded):
    late, very_late = (rs.granulate(DELAYS, least < DELAY) for least in (0, 15))
    for same in (late, reloaded(late), late.select("a"), late.sample(9), late + late):
        with pytest.raises(rs.DataError, match="compute 'delay' by different expressions"):
            same + very_late
        assert (same + rs.granulate(DELAYS, DELAY > 0)).decision == ["delay"]


def test_conditions_of_different_expressions_do_not_add():
    table = rs.granulate(DELAYS, "a")
    assert (table.select(DELAY > 0) + rs.granulate(DELAYS, "a", DELAY > 0)).granules().height == 2
    with pytest.raises(rs.DataError, match="different expressions"):
        table.select(DELAY > 0) + table.select(DELAY > 15)
    with pytest.raises(rs.DataError, match="different expressions"):
        table.select(DELAY * 2).select(DELAY > 7) + table.select(DELAY > 7)


def test_a_date_is_its_midnight():
    days, times = (
        pl.DataFrame({"x": [each], "y": [1]})
        for each in (dt.date(2020, 1, 1), dt.datetime(2020, 1, 1))
    )
    one, other = rs.granulate(days, "y"), rs.granulate(times, "y")
    expected = [(dt.datetime(2020, 1, 1), 2, True)]
    assert (one + other).granules().rows() == (other + one).granules().rows() == expected


def test_an_enum_keeps_its_order_and_text_gains_none(reloaded):
    table = graded(["low", "high", "mid"])
    shorter, text = graded(["low"], pl.Enum(["low", "high"])), graded(["mid"], pl.String)
    for same in (
        table.select(["a", "word"]),
        table.select(["a", "word", pl.col("n") > 0]),
        table.sample(9),
        reloaded(table),
        table + table,
        shorter + table,
        text + table,
        table + text,
    ):
        assert same.rules().schema["y"] == same.rules().schema["a"] == GRADES
        assert same.approximations()["y"].to_list() == ["high", "low", "mid"]
        assert same._counts.origin.ranked == {"a"}


def test_orders_that_disagree_add_as_text():
    both = graded(["low", "high"]) + graded(["low"], pl.Enum(["high", "low"]))
    assert both.approximations().select("y", "size").rows() == [("high", 1), ("low", 2)]
    assert both.rules().schema["y"] == pl.String


def test_select_compares_an_enum_in_its_own_order():
    found = graded(["low", "mid", "high"]).select(pl.col("a") >= "mid").rules()
    assert found.select("a", "y").rows() == [(False, "low"), (True, "high"), (True, "mid")]


@pytest.mark.parametrize("a", [[0, 0, 0], [0, 1, 2]])
def test_weights_past_64_bits_are_refused_every_way_in(a):
    frame = pl.DataFrame({"a": a, "y": [1, 1, 1], "w": [2**62] * 3})
    with pytest.raises(rs.LimitError, match="64 bits"):
        rs.granulate(frame, "y", weight="w")
    for plan in (
        frame.lazy().rough.rules("y", weight="w"),
        frame.lazy().rough.rules("y", weight="w").head(1),
        frame.lazy().rough.approximations("y", weight="w"),
        frame.lazy().select(pl.col("y").rough.support("a", weight="w")),
    ):
        with pytest.raises(pl.exceptions.InvalidOperationError, match="64 bits"):
            plan.collect()


@pytest.mark.parametrize("missing", ["value", "drop"])
def test_a_table_of_a_text_file_adds_to_one_of_the_same_rows(missing, tmp_path, reloaded):
    frame = pl.DataFrame({"city": ["NY  ", "LA  ", ""], "n": ["1", "2", "3"], "y": list("pqq")})
    frame.write_csv(tmp_path / "rows.csv")
    read, held = (rs.granulate(x, "y", missing=missing) for x in (tmp_path / "rows.csv", frame))
    doubled = read.granules().with_columns(pl.col("size") * 2).rows()
    assert (read + held).granules().rows() == (held + reloaded(read)).granules().rows() == doubled
