import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pyarrow.feather
import pytest
from polars.testing import assert_frame_equal

from rsframe.display.formats import FORMATS, write_table
from rsframe.errors import LimitError, OptionError, WriteError
from rsframe.io.source import scan

TEXTS = ["=1+1", "{=A1}", "007", "http://a.example", "<r><t>x&</t></r>", "@x", "é\nb"]
AWKWARD = pl.DataFrame(
    {
        "^id.*$": [2**53 + 1, 7],
        "x": [float("inf"), 0.1],
        "money": [Decimal("12345678901234567.89"), Decimal("0.10")],
        "day": [date(1850, 1, 1), date(2020, 2, 29)],
        "zoned": [datetime(2020, 1, 1, tzinfo=UTC), None],
        "clock": [time(12, 30), None],
        "wait": [timedelta(days=1), None],
        "bytes": [b"\xff", None],
        "rules": [[1, 2], []],
        "pair": [{"a": 1}, None],
        "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
        "X": [True, None],
    }
)


def cells(path, sheet="Sheet1"):
    return list(openpyxl.load_workbook(path)[sheet].iter_cols())


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_reads_back(tmp_path, suffix):
    table = pl.DataFrame({"name": ["a,b", None, "c"], "n": [1, 2, None], "p": [0.25, 1e-9, 1.5]})
    write_table(table.lazy(), path := tmp_path / f"t{suffix.upper()}")
    assert_frame_equal(scan(path).collect(), table)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("rows", [0, 2])
def test_every_dtype_can_be_written(tmp_path, suffix, rows):
    write_table(AWKWARD.head(rows), path := tmp_path / f"t{suffix}")
    if suffix == ".arrow":
        assert pyarrow.feather.read_table(path).to_pylist() == AWKWARD.head(rows).to_dicts()
    elif suffix in (".ndjson", ".jsonl"):
        found = [json.loads(line)["bytes"] for line in path.read_text().splitlines()]
        assert found == ["ff", None][:rows]
    else:
        assert scan(path).collect().height == rows


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(pl.DataFrame({"=name": TEXTS}), tmp_path / "t.xlsx")
    (found,) = cells(tmp_path / "t.xlsx")
    assert [cell.value for cell in found] == ["=name", *TEXTS]
    assert {(cell.data_type, cell.hyperlink) for cell in found} == {("s", None)}


def test_text_stays_text_in_csv(tmp_path):
    write_table(pl.DataFrame({"=a": ["=1+1", "-5"], "'=a": [-1, 2]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=a,'=a\n'=1+1,-1\n-5,2\n"


def test_values_that_excel_would_change_are_text(tmp_path):
    write_table(AWKWARD, tmp_path / "t.xlsx")
    assert [[cell.value for cell in each[1:]] for each in cells(tmp_path / "t.xlsx")[:6]] == [
        ["9007199254740993", 7],
        ["inf", 0.1],
        ["12345678901234567.89", 0.1],
        ["1850-01-01", datetime(2020, 2, 29)],
        ["2020-01-01 00:00:00+00:00", None],
        [time(12, 30), None],
    ]


def test_a_workbook_has_a_sheet_for_each_table(tmp_path):
    tables = {"rules": pl.DataFrame({"a": [1]}), "classes": pl.LazyFrame({"b": [2]})}
    write_table(tables, tmp_path / "t.xlsx")
    assert [cells(tmp_path / "t.xlsx", name)[0][1].value for name in tables] == [1, 2]


def test_refusals_leave_the_old_file(tmp_path):
    (old := tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(LimitError, match="1,048,575 rows"):
        write_table(pl.select(a=pl.int_range(2**20)), old)
    with pytest.raises(LimitError, match=r"32,767 characters.*'note'"):
        write_table(pl.DataFrame({"note": ["x" * 2**15]}), old)
    with pytest.raises(WriteError, match="is an input"):
        write_table(AWKWARD, old, [old])
    with pytest.raises(OptionError, match=r"t\.xls\. End it in"):
        write_table(AWKWARD, tmp_path / "t.xls")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {old: "old"}
