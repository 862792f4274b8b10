import csv
import gc
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.errors import ColumnError, OptionError, ReadError
from rsframe.io.text import open_files, scan_files

CLEAN = "name,size,price\nAnn,1,2.5\nBo,2,\nCy,3,4.25\n"
TABLE = pl.DataFrame({"name": ["Ann", "Bo", "Cy"], "size": [1, 2, 3], "price": [2.5, None, 4.25]})


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def read(save):
    return lambda text, expect=None, **options: collect(save(text), expect, **options)


@pytest.fixture
def column(read):
    def column(cells, expect=None, **options):
        rows = "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))
        return read("id;x\n" + rows, expect and {"x": expect}, **options)["x"]

    return column


def scans_of(paths, expect=None, **options):
    return scan_files(open_files(paths, options), options, expect)


def frame_of(scan):
    return scan.typing.scan([scan.file])


def collect(path, expect=None, **options):
    return frame_of(scans_of([path], expect, **options)[0]).collect()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", gap) for gap in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n", "\n,,\n")),
        "\ufeff" + CLEAN,
        "\n \n" + CLEAN + "  \n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.rstrip(),
        CLEAN.replace("2.5\n", "2.5\r"),
        CLEAN.replace("2.5", "2.5,,"),
        CLEAN.replace("price", "price,"),
        CLEAN.replace("2,\n", "2\n"),
        CLEAN.replace("2,\n", "2,?\n"),
        CLEAN.replace("2,\n", "2,NA\n\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        '\ufeff"name","size","price"\n"Ann","1","2.5"\n"Bo","2",""\n"Cy","3","4.25"\n',
        '"name", "size", "price"\n"Ann", "1", 2.5\n"Bo" , 2, ""\n "Cy", 3, "4.25" \n',
    ],
)
def test_untidy_files_equal_the_clean_one(read, text):
    assert_frame_equal(read(text), TABLE)


@pytest.mark.parametrize(
    ("text", "hint", "options"),
    [
        ("Sales\n\n" + CLEAN, "skip_rows=2 (--skip-rows 2)", {"skip_rows": 2}),
        ("Sales,,\n" + CLEAN, "skip_rows=1", {"skip_rows": 1}),
        ("Sales\n" + CLEAN.replace(",", ";"), "skip_rows=1", {"skip_rows": 1}),
        ("Sales, 2024\n" + CLEAN.replace(",", ";"), "skip_rows=", {"skip_rows": 1}),
        (CLEAN + "Total,6,6.75\n\n", "skip_footer=1 (--skip-footer 1)", {"skip_footer": 1}),
        (CLEAN + ",6,6.75\n", "skip_footer=1", {"skip_footer": 1}),
        (CLEAN + "All,three,\n", "--skip-footer", {"skip_footer": 1}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        (CLEAN.replace("2,\n", "2,tbd\n"), "null_values='tbd'", {"null_values": "tbd"}),
    ],
)
def test_the_named_option_settles_an_ambiguous_file(read, text, hint, options):
    with pytest.raises(ReadError, match=rf"data\.csv.*{re.escape(hint)}"):
        read(text)
    assert_frame_equal(read(text, **options), TABLE)


@pytest.mark.parametrize(
    ("cells", "values", "dtype"),
    [
        (["1", "?", "NA", "#DIV/0!"], [1, None, None, None], pl.Int64),
        (["+1", "−2", "1 000"], [1, -2, 1000], pl.Int64),
        ([str(2**63 - 1), str(-(2**63))], [2**63 - 1, -(2**63)], pl.Int64),
        (["1.5", str(2**53), "1" + "0" * 23], [1.5, 2**53, 1e23], pl.Float64),
        (["1e3", ".5", "5.", "-inf"], [1000, 0.5, 5, float("-inf")], pl.Float64),
        (["1.234", "2.345"], [1.234, 2.345], pl.Float64),
        (["1,234", "2.5"], [1234, 2.5], pl.Float64),
        (["1.234", "2,5", "1.000,25"], [1234, 2.5, 1000.25], pl.Float64),
        (["$1,200.50", "-$3"], [1200.5, -3], pl.Float64),
        (["7%", "12.5 %"], [0.07, 0.125], pl.Float64),
        (["TRUE", "false", "NA"], [True, False, None], pl.Boolean),
        (["31/01/2024", "1/2/2024"], [date(2024, 1, 31), date(2024, 2, 1)], pl.Date),
        (["1/31/2024", "1/2/2024"], [date(2024, 1, 31), date(2024, 1, 2)], pl.Date),
        (["3 Feb 2024", "NA"], [date(2024, 2, 3), None], pl.Date),
        (
            ["2024-01-31", "2024-01-31 10:30"],
            [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)],
            pl.Datetime("us"),
        ),
        (["2024-01-31T10:00:00+01:00"], [datetime(2024, 1, 31, 9, tzinfo=UTC)], pl.Datetime),
        (["10:30", "23:59:01"], [time(10, 30), time(23, 59, 1)], pl.Time),
        (["e\u0301\u00a0a", "é a"], ["é a", "é a"], pl.String),
    ],
)
def test_values(column, cells, values, dtype):
    assert column(cells).dtype == dtype
    assert column(cells).to_list() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["NA", "EU", "?"],
        ["+", "-"],
        ["2", "3", "4", "5more"],
        ["2", "4", "more"] * 5,
        ["A/5 21171", "PC 17599", "C536379", *map(str, range(1000, 1020))],
        [f"10.0.0.{at}" for at in range(30)],
        [f"{at}-{at + 4}" for at in range(0, 100, 5)],
        [f"{at}{seat}" for at in range(1, 30) for seat in "AB"],
        ['5" nail', "nut", "bolt"],
    ],
)
def test_labels_stay_as_written(column, cells):
    assert column(cells).to_list() == cells


@pytest.mark.parametrize(
    ("cells", "hint"),
    [
        (["25", "31", "abc", "40"], "'abc' (1 row)"),
        ([*map(str, range(20)), *["refused"] * 30], "'refused' (30 rows)"),
        ([f"{at}.5 kg" for at in range(20)], "'0.5 kg'"),
        (["1,234", "12"], "decimal_comma=False (--no-decimal-comma)"),
        (["1,5", "2.5"], "'2.5'"),
        (["$1", "€2"], "mixes units"),
        (["1.5", str(2**53 + 1)], "cannot hold '9007199254740993'"),
        ([f"{2**53}.0", f"{2**53 + 1}.0"], "cannot hold '9007199254740993.0'"),
        (["1e3", str(-(2**64) - 1)], "cannot hold '-18446744073709551617'"),
        (["1.5", "9,007,199,254,740,993"], "cannot hold '9,007,199,254,740,993'"),
        (["01/02/2024"], "date_format='%d/%m/%Y'"),
        (["31/01/24"], "--date-format"),
        (["2024-02-30"], "--date-format"),
        (["Yes", "yes", "No"], "'Yes', 'yes'"),
    ],
)
def test_an_ambiguous_column_is_refused_unless_it_is_text_or_unused(column, read, cells, hint):
    with pytest.raises(ReadError, match=rf"'x' of .*data\.csv.*{re.escape(hint)}.*--text-columns"):
        column(cells)
    assert column(cells, text_columns="X").to_list() == cells
    unused = read("id;x\n" + "".join(f"1;{cell}\n" for cell in cells), {"id": None})
    assert unused["x"].to_list() == cells


def test_options_for_numbers_and_dates(column):
    assert column(["1,234"], decimal_comma=True).to_list() == [1.234]
    assert column(["1.234"], decimal_comma=True).to_list() == [1234]
    assert column(["1,234"], decimal_comma=False).to_list() == [1234]
    assert column(["01/02/24"], date_format="%d/%m/%y").to_list() == [date(2024, 2, 1)]
    assert column(["20240201"], date_format="%Y%m%d").to_list() == [date(2024, 2, 1)]
    assert column(["-999", "1"], null_values=["-999"]).to_list() == [None, 1]


@pytest.mark.parametrize("text", ["1,2.5,a\n2,3.5,b\n3,1.5,a\n", "x,s,n\nx,y,n\nb,s,w\n"])
def test_no_header(read, text):
    with pytest.raises(ReadError, match="--no-has-header"):
        read(text)
    assert read(text, has_header=False).columns == ["column_1", "column_2", "column_3"]
    assert read(text, has_header=False).height == 3
    assert read(text, has_header=True).height == 2


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("0,1,2", ["0", "1", "2"]),
        ("2019,2020,2021", ["2019", "2020", "2021"]),
        ("a,,A", ["a", "column_2", "A"]),
        ("^a.*$,*,index", ["^a.*$", "*", "index"]),
        ('"a\nb","c;d",e', ["a\nb", "c;d", "e"]),
    ],
)
def test_any_name_works(read, header, names):
    frame = read(header + "\n5,6,7\n\n8, 9,10\n")
    assert (frame.columns, frame.rows()) == (names, [(5, 6, 7), (8, 9, 10)])


def test_small_shapes(read):
    assert read("a\nx y\nz\n").rows() == [("x y",), ("z",)]
    assert read("a,b\n").shape == (0, 2)
    assert read("a,b\nNA,NA\n\n1,2\n").rows() == [(None, None), (1, 2)]
    assert read("a  b\n1   2\n", separator=" ").rows() == [(1, 2)]
    assert read("a,b\né,1\n".encode("cp1252"), encoding="cp1252").rows() == [("é", 1)]


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (b"1,x,extra\n", "line 5002"),
        (b'1,"open\n2,x\n', "quote in line 5002"),
        (b"1,\xe9\n", "--encoding"),
        (b"oops,x\n", "'oops'"),
    ],
)
def test_a_late_fault_is_found_before_the_scan(save, tail, message):
    with pytest.raises(ReadError, match=message):
        rs.scan(save(b"a,b\n" + b"1,x\n" * 5000 + tail))


def test_types_hold_over_batches_and_files(save, monkeypatch):
    monkeypatch.setattr("rsframe.io.text.profile._BATCH_CELLS", 1)
    first = save("a,b,c\n" + "1,7,01/02/2024\n" * 5000 + "1.5,7,01/02/2024\n", "1.csv")
    second = save("C;B;A\n31/01/2024;007;2\n", "2.csv")
    one, two = (frame_of(scan).collect() for scan in scans_of([first, second]))
    assert one.row(0) == (1.0, "7", date(2024, 2, 1))
    assert one.row(-1)[0] == 1.5
    assert two.schema == {"c": pl.Date, "b": pl.String, "a": pl.Float64}


def test_a_clean_file_is_scanned_in_place_by_the_parser(save):
    plan = rs.scan(save(CLEAN.replace("2,\n", "2,NA\n"))).explain()
    assert "data.csv" in plan
    assert "cast" not in plan


@pytest.mark.parametrize("largest_in_memory", [0, 1000])
def test_a_copy_lives_as_long_as_its_frame(save, monkeypatch, largest_in_memory):
    monkeypatch.setattr("rsframe.io.text.files._LARGEST_IN_MEMORY", largest_in_memory)
    scan = scans_of([save(CLEAN.replace("\n", "\r"))])[0]
    assert_frame_equal(frame_of(pickle.loads(pickle.dumps(scan))).collect(), TABLE)
    frame = frame_of(scan)
    del scan
    gc.collect()
    assert_frame_equal(pl.concat([frame, frame]).collect(), pl.concat([TABLE, TABLE]))
    assert_frame_equal(frame.collect(), TABLE)


def test_expected_dtypes_give_back_the_table_that_was_written(read):
    moments = pl.Series([datetime(2024, 1, 31, 10), datetime(2024, 7, 1, 0, 0, 0, 5000), None])
    table = pl.DataFrame(
        {
            "id": [1, 2, 3],
            "code": ["1", "2", None],
            "case": ["a", "A", "NA"],
            "flag": [True, False, None],
            "day": moments.dt.date(),
            "clock": moments.dt.time(),
            "naive": moments.dt.cast_time_unit("ms"),
            "zoned": moments.dt.replace_time_zone("Europe/Oslo"),
            "single": pl.Series([0.1, 2, None], dtype=pl.Float32),
            "money": [Decimal("1.10"), Decimal("2.00"), None],
            "none": pl.Series([None] * 3, dtype=pl.Date),
        }
    )
    assert_frame_equal(read(table.write_csv(), table.schema), table)


def test_expected_dtypes_settle_or_refuse(column):
    assert column(["007", "8"], pl.Int64()).to_list() == [7, 8]
    assert column(["1.5"], pl.Int64()).to_list() == [1.5]
    assert column([str(2**64 - 1)], pl.UInt64()).to_list() == [2**64 - 1]
    assert column(["NA", "?"], pl.Float64()).to_list() == [None, None]
    assert column(["1", "0"], pl.Boolean()).to_list() == [True, False]
    for dtype in (pl.Int64(), pl.Boolean(), pl.Date(), pl.Time()):
        with pytest.raises(ReadError, match="'red'"):
            column(["red"], dtype)


def test_bad_files_and_options(read, save, tmp_path):
    for text, message in [("", "empty"), ("a,a\n1,2\n", "more than one column named 'a'")]:
        with pytest.raises(ReadError, match=message):
            read(text)
    with pytest.raises(ReadError, match="No such file"):
        collect(tmp_path / "absent.csv")
    with pytest.raises(ReadError, match="as a workbook"):
        collect(save(CLEAN, "data.xlsx"))
    with pytest.raises(ColumnError, match="'sise'"):
        read(CLEAN, text_columns=["sise"])
    for options in ({"separator": "ab"}, {"encoding": "no"}, {"skip_rows": -1}, {"sep": ","}):
        with pytest.raises(OptionError):
            read(CLEAN, **options)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return path


def test_workbook_cells_keep_their_values(tmp_path):
    rows = [("007", 1e-12, True, date(2024, 1, 31)), ("7", 0.123456789012345, False, None)]
    path = workbook(tmp_path / "a.XLSX", Data=[[], list("abcd"), rows[0], [], (7, *rows[1][1:])])
    assert collect(path).rows() == rows
    assert collect(path, decimal_comma=True).rows() == rows


def test_workbook_sheets_and_titles(tmp_path):
    rows = [[], ["Sales"], TABLE.columns, *TABLE.rows()]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=rows)
    with pytest.raises(ReadError, match="sheet='Data'"):
        collect(path)
    with pytest.raises(ReadError, match="'Notes', 'Data'"):
        collect(path, sheet=3)
    with pytest.raises(ReadError, match="skip_rows=2"):
        collect(path, sheet="data")
    assert_frame_equal(collect(path, sheet=2, skip_rows=2), TABLE)


def test_rare_cells_are_seen_among_many_different_ones(read):
    rows = "a,b,c\n" + "".join(f"{at},{at}.5,u{at}\n" for at in range(25_000))
    frame = read(rows + "007,-9.0, u1 \n", null_values="-9.0")
    assert frame.tail(2).rows() == [("24999", 24999.5, "u24999"), ("007", None, "u1")]
    assert read(rows).row(-1) == (24999, 24999.5, "u24999")
    with pytest.raises(ReadError, match=r"'b'.*'u1' \(1 row\)"):
        read(rows + "1,u1,u1\n")


def test_a_model_s_dtype_never_rounds_a_cell(column):
    assert column([str(2**53 + 1)], pl.Float64()).to_list() == [2**53 + 1]
    assert column(["1.234", "2"], pl.Decimal(10, 2)).to_list() == [Decimal("1.234"), 2]
    assert column(["2024-01-31 10:30"], pl.Date()).to_list() == [datetime(2024, 1, 31, 10, 30)]
    for dtype in (None, pl.Datetime("ms")):
        assert column(["1970-01-01 00:00:00.000000007"], dtype).cast(pl.Int64).to_list() == [7]
    with pytest.raises(ReadError, match="cannot hold"):
        column(["9" * 45], pl.Int64())


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("words,count_;,lines,kind\n1,2,3,a\n4,5,6,b\n", ["words", "count_;", "lines", "kind"]),
        ("words,count_;,kind\n1,2,a;b\n4,5,c\n", ["words", "count_;", "kind"]),
        ("words,count_;,kind\n1,2,a;b\n4,5,c;d\n", ["words", "count_;", "kind"]),
        ("a|b\tc|d\n1|2|3\n4|5|6\n", ["a", "b\tc", "d"]),
        ("name;price, net\nAnn;1,5\nBo;2,5\n", ["name", "price, net"]),
        ("size|kind\nbig\nsmall\n", ["size|kind"]),
        ("tags\nred;blue\ngreen\n", ["tags"]),
    ],
)
def test_the_rows_say_what_separates_the_names(read, text, names):
    frame = read(text)
    assert (frame.columns, frame.height) == (names, 2)


@pytest.mark.parametrize("header", ["width,height", '"width","height"', '"","width","height"'])
def test_row_names_are_kept_if_they_are_text(read, header):
    frame = read(header + "\noak,1.5,2.5\nelm,3.5,NA\n")
    assert frame.columns == ["column_1", "width", "height"]
    assert frame.rows() == [("oak", 1.5, 2.5), ("elm", 3.5, None)]
    numbered = read(header + '\n"7",1.5,2.5\n"7.1",3.5,NA\n')
    assert_frame_equal(numbered, frame.drop("column_1"))


@pytest.mark.parametrize(
    "text",
    [
        "name,price\nAnn,2,50\nBo,3,05\n",
        "Sales,May\nname,size,price\nAnn,1,2\n",
        ",a\n" + "1,x\n" * 200 + "oak,x\n",
    ],
)
def test_what_only_looks_like_row_names_is_refused(read, text):
    with pytest.raises(ReadError, match="skip_rows"):
        read(text)


@pytest.mark.parametrize("levels", [1, 2])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_pandas_row_numbers_are_not_data(tmp_path, suffix, levels):
    frame = pd.DataFrame({"a": ["x", "y", None] * 10, "b": "z", "y": ["p", "q"] * 15})
    frame.loc[2] = None
    frame.index = pd.MultiIndex.from_arrays([frame.index] * levels) if levels > 1 else frame.index
    sample, path = frame.sample(frac=1, random_state=0), tmp_path / f"a{suffix}"
    sample.to_csv(path) if suffix == ".csv" else sample.to_excel(path, engine="xlsxwriter")
    assert_frame_equal(rs.scan(path).collect(), rs.scan(sample).collect())
    assert rs.granulate(path, "y").dependency() == rs.granulate(sample, "y").dependency() == 0


@pytest.mark.parametrize("name", ["a.csv.gz", "a.tsv.zst", "a.test"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_compressed_files_and_other_suffixes(tmp_path, name, encoding):
    with pa.output_stream(tmp_path / name) as file:
        file.write(CLEAN.encode(encoding))
    assert_frame_equal(rs.scan(tmp_path / name, encoding=encoding).collect(), TABLE)


def test_a_broken_archive_is_named(save):
    with pytest.raises(ReadError, match=r"a\.csv\.gz"):
        rs.scan(save(CLEAN, "a.csv.gz"))


def test_threads_read_long_cells_without_touching_the_csv_module(save, monkeypatch):
    texts = [f"a,b\né,{cell}\n" for cell in ("x" * 200_000, "x")]
    paths = [save(text.encode("cp1252"), f"{at}.csv") for at, text in enumerate(texts)]
    limit = csv.field_size_limit()
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.delattr(csv, "field_size_limit")
        frames = list(pool.map(lambda path: collect(path, encoding="cp1252"), paths * 4))
    assert [len(frame["b"].item()) for frame in frames] == [200_000, 1] * 4
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_rows_of_only_separators_are_counted_for_each_file(save, encoding):
    texts = ['a,b\n1,2\n,\n\n"",""\n3,4\n', "a,b\n1,2\n\n", "a,b\n , \n1,2\n", "a\n1\n\n2\n"]
    paths = [save(text, f"{at}.csv") for at, text in enumerate(texts)]
    scans = scans_of(paths, encoding=encoding)
    assert [scan.empty_rows for scan in scans] == [2, 0, 1, 1]
    assert [frame_of(scan).collect().height for scan in scans] == [2, 1, 1, 2]


@pytest.mark.parametrize(
    ("tail", "message"),
    [("Di,x,1\n", "'size' of .*5"), ("Total,6,6.75\n", "5.csv ends"), ('"Di,4,1\n', "5.csv has")],
)
def test_the_file_at_fault_is_named_among_many(save, tail, message):
    rows = CLEAN + "Ann,1,2.5\n" * 200
    paths = [save(rows + (tail if at == 5 else ""), f"{at}.csv") for at in range(9)]
    with pytest.raises(ReadError, match=message):
        rs.scan(paths)


def test_files_of_one_layout_are_one_scan_in_their_order(save):
    paths = [save(f"a,b\n{at},x\n" if at != 3 else "a,b\n", f"{at}.csv") for at in range(9, 0, -1)]
    frame = rs.scan(paths)
    assert frame.explain().count("SCAN") == 1
    assert frame.collect()["a"].to_list() == [9, 8, 7, 6, 5, 4, 2, 1]


def test_parquet_beside_a_text_file_is_tidied_alike(save, tmp_path):
    pl.DataFrame({"a": ["NY  "], "y": [1]}).write_parquet(tmp_path / "a.parquet")
    table = rs.granulate([tmp_path / "a.parquet", save("a,y\nNY  ,1\n")], "y")
    assert table.rules().select("a", "support").rows() == [("NY", 2)]
