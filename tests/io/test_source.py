import gzip
import pickle
from datetime import date, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.errors import ColumnError, DataError, OptionError, ReadError
from rsframe.io.source import open_source, scan

ROWS = pl.DataFrame({"a": [1, 2, None], "^b.*$": ["x", None, "y"], "*": [0.5, 1.5, 2.5]})
WRITERS = {
    ".parquet": pl.DataFrame.write_parquet,
    ".arrow": pl.DataFrame.write_ipc,
    ".ndjson": pl.DataFrame.write_ndjson,
    ".csv": pl.DataFrame.write_csv,
}


def put(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS.get(path.suffix, pl.DataFrame.write_parquet)(pl.DataFrame(rows), path)
    return path


def read(source, **options):
    return scan(source, **options).collect().to_dict(as_series=False)


@pytest.mark.parametrize("suffix", [*WRITERS, ""])
def test_every_way_to_name_a_file(tmp_path, monkeypatch, suffix):
    folder = tmp_path / "odd [1]"
    file = put(folder / f"rows{suffix}", ROWS)
    monkeypatch.chdir(folder)
    for source in (file, str(file), folder, [file], "r*", file.as_uri(), "."):
        assert_frame_equal(scan(source).collect(), ROWS)


def test_frames_and_arrow_can_be_collected_twice():
    for source in (ROWS, ROWS.lazy(), ROWS.to_arrow(), ROWS.to_arrow().to_reader()):
        frame = scan(source)
        assert_frame_equal(frame.collect(), ROWS)
        assert_frame_equal(frame.collect(), ROWS)


def test_bad_sources(tmp_path):
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, tmp_path / "*.parquet"):
        with pytest.raises(ReadError, match="No data files"):
            scan(source)
    with pytest.raises(ReadError, match=r"gone\.parquet: No such file"):
        scan(tmp_path / "gone.parquet")
    for source in ([], ""):
        with pytest.raises(ReadError, match="empty"):
            scan(source)
    with pytest.raises(DataError, match="Cannot read a int"):
        scan(3)
    with pytest.raises(DataError, match="Cannot convert"):
        scan(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(OptionError, match="'seperator'"):
        scan(ROWS, seperator=";")


def test_a_folder_as_spark_leaves_it(tmp_path):
    table = tmp_path / "_lake" / "table"
    put(table / "part-0.snappy.parquet", {"a": [1]})
    put(table / "part-1.snappy.parquet", {"extra": ["x"], "a": [2]})
    put(table / "_temporary" / "0" / "part-2.parquet", {"a": [9]})
    for name in ("_SUCCESS", "_manifest.json", ".part-0.snappy.parquet.crc", "README.txt"):
        (table / name).write_text("not data")
    for source in (table, table / "*", table / "**" / "*.parquet"):
        assert read(source) == {"a": [1, 2], "extra": [None, "x"]}


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("b.orc", "format of"),
        ("a.csv", "mixes"),
        ("a.csv.gz", "mixes"),
        ("_delta_log", "transaction log"),
    ],
)
def test_a_folder_never_loses_or_doubles_rows_silently(tmp_path, name, complaint):
    put(tmp_path / "a.parquet", {"a": [1]})
    (tmp_path / name).write_text("a\n1\n")
    with pytest.raises(ReadError, match=complaint):
        scan(tmp_path)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("above", ["plain", "a=9/plain"])
def test_partitions_are_the_same_however_they_are_reached(tmp_path, suffix, above):
    table = tmp_path / above
    for shop in ("007", "12", "__HIVE_DEFAULT_PARTITION__", "x%2Fy%20z"):
        put(
            table / "year=2024" / "day=2024-01-02" / "open=true" / f"shop={shop}" / f"p{suffix}",
            {"a": [1]},
        )
    whole = scan(table).collect()
    assert whole["shop"].to_list() == ["007", "12", None, "x/y z"]
    assert whole.row(0) == (1, 2024, date(2024, 1, 2), True, "007")
    assert_frame_equal(scan(table / "**" / f"*{suffix}").collect(), whole)
    one = next(table.rglob("shop=12"))
    for source in (one, one / "*", one / f"p{suffix}"):
        assert open_source(source).partition_columns == ("year", "day", "open", "shop")
        assert_frame_equal(scan(source).collect(), whole[1])


def test_a_partition_column_follows_a_model_or_the_file(tmp_path):
    put(tmp_path / "t" / "month=01" / "shop=7" / "p.parquet", {"a": [1]})
    frame = open_source(tmp_path / "t").frame({"month": pl.Int8(), "shop": pl.String()})
    assert frame.collect().row(0) == (1, 1, "7")
    stored = pl.DataFrame({"k": pl.Series([1, 2], dtype=pl.Int8), "a": [3, 4]})
    stored.write_parquet(tmp_path / "u", partition_by="k")
    assert_frame_equal(scan(tmp_path / "u").collect(), stored)


def test_like_files_are_one_scan_and_a_filter_skips_partitions(tmp_path):
    for day in range(3):
        put(tmp_path / f"day={day}" / "p.parquet", {"a": [day]})
    frame = scan(tmp_path)
    assert frame.explain().count("SCAN") == 1
    (tmp_path / "day=1" / "p.parquet").write_text("never read")
    assert frame.filter(pl.col("day") == 2).collect().rows() == [(2, 2)]


def test_files_may_differ_in_how_they_store_values(tmp_path):
    kinds = [(pl.Int8, pl.Categorical), (pl.UInt64, pl.Enum(["x"])), (pl.Int32, pl.String)]
    for at, (number, text) in enumerate(kinds):
        rows = pl.DataFrame([[2**63 + 1 if at == 1 else -1], ["x"]], {"n": number, "s": text})
        put(tmp_path / f"{at}.parquet", rows)
    put(tmp_path / "3.parquet", pl.DataFrame([[None], [None]], {"n": pl.String, "s": pl.Null}))
    assert open_source(tmp_path).frame({"n": None, "s": None}).collect().to_dict(
        as_series=False
    ) == {
        "n": [-1, 2**63 + 1, -1, None],
        "s": ["x", "x", "x", None],
    }


def test_only_needed_columns_must_agree(tmp_path):
    put(tmp_path / "1.parquet", {"a": [1], "odd": [[1, 2]], "rare": [1]})
    put(tmp_path / "2.parquet", {"a": [2], "odd": [3]})
    source = open_source(tmp_path)
    assert source.frame({"a": None}).collect().rows() == [(1, "[1,2]", 1), (2, "3", None)]
    with pytest.raises(ColumnError, match=r"'rare' in .*2\.parquet"):
        source.frame({"rare": None})
    with pytest.raises(ColumnError, match=r"'odd' is Int64 in .*2\.parquet"):
        source.frame({"odd": None})


def test_a_late_json_key_is_kept(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n' * 500 + '{"a": 1.5, "b": "x"}\n')
    assert scan(tmp_path).collect().row(-1) == (1.5, "x")


def test_json_lines_as_spark_names_them(tmp_path):
    (tmp_path / "part-0.json").touch()
    (tmp_path / "part-1.json").write_text('{"a": 1}\n')
    assert read(tmp_path) == {"a": [1]}
    put(tmp_path / "rows.parquet", {"a": [2]})
    assert read(tmp_path) == {"a": [2]}
    (tmp_path / "array.json").write_text('[{"a": 1}, {"a": 2}]')
    assert read(tmp_path / "array.json") == {"a": [1, 2]}


def test_times_keep_the_finest_unit(tmp_path):
    times = [datetime(2024, 1, 1), datetime(2024, 1, 1, microsecond=5)]
    for time, unit in zip(times, ("ms", "us"), strict=True):
        put(tmp_path / f"{unit}.parquet", pl.DataFrame({"t": [time]}, {"t": pl.Datetime(unit)}))
    assert read(tmp_path) == {"t": times}


def test_float_and_empty_partition_values(tmp_path):
    put(tmp_path / "a" / "k=0.5" / "p.parquet", {"a": [1]})
    assert read(tmp_path / "a")["k"] == [0.5]
    for value in ("", "x"):
        put(tmp_path / "b" / f"k={value}" / "p.parquet", {"a": [1]})
    assert read(tmp_path / "b")["k"] == [None, "x"]


def test_find(tmp_path):
    rows = {"Age": [1], "id": [1], "ID": [2]}
    source = open_source(put(tmp_path / "a.parquet", rows))
    assert [source.find("age"), source.find("ID")] == ["Age", "ID"]
    with pytest.raises(ColumnError, match="'Age', 'id', 'ID'"):
        source.find("Id")
    with pytest.raises(ColumnError):
        open_source(pl.DataFrame(rows)).find("age")


def test_reading_blames_the_corrupt_file_and_no_other(tmp_path):
    for name in "abc":
        put(tmp_path / f"{name}.parquet", {"a": range(1000)})
    source = open_source(tmp_path)
    with pytest.raises(pl.exceptions.InvalidOperationError), source.reading():
        source.frame().cast(pl.Int8).collect()
    content = (tmp_path / "b.parquet").read_bytes()
    (tmp_path / "b.parquet").write_bytes(content[:4] + b"\xff" * 200 + content[204:])
    with pytest.raises(ReadError, match=r"b\.parquet"), source.reading():
        source.frame().collect()
    (tmp_path / "c.parquet").write_bytes(content[:-10])
    with pytest.raises(ReadError, match=r"c\.parquet"):
        open_source(tmp_path)


@pytest.mark.parametrize(("at_least", "count"), [(1, 2), (6, 4), (100, 11)])
def test_pieces_add_up_to_the_whole(tmp_path, at_least, count):
    put(tmp_path / "k=007" / "p.parquet", {"a": [10**12], "b": ["x"]})
    large = put(tmp_path / "k=12" / "p.parquet", {})
    pl.DataFrame({"a": range(100)}).cast(pl.Int8).write_parquet(large, row_group_size=10)
    source = open_source(tmp_path)
    pieces = pickle.loads(pickle.dumps(source.pieces(at_least)))
    assert len(pieces) == count
    assert_frame_equal(pl.concat(p.frame().collect() for p in pieces), source.frame().collect())


def test_a_piece_of_text_is_read_as_the_whole_is(tmp_path):
    (tmp_path / "1.csv").write_text("code,n\n1.50,1\n")
    (tmp_path / "2.csv").write_text("code,n\nx7,2.5\n")
    source = open_source(tmp_path)
    for needs in (None, {"n": pl.Int64()}):
        frames = [piece.frame(needs).collect() for piece in source.pieces(needs=needs)]
        assert pl.concat(frames).rows() == [("1.50", 1.0), ("x7", 2.5)]


def test_pieces_of_text_travel_with_what_the_other_files_settled(tmp_path):
    (tmp_path / "1.csv").write_text("Day,city\n01/02/2024,Köln\n", encoding="latin-1")
    (tmp_path / "2.csv").write_text("DAY,city\n13/02/2024,Bonn\n", encoding="latin-1")
    pieces = pickle.loads(pickle.dumps(open_source(tmp_path, encoding="latin-1").pieces()))
    frames = [piece.frame({"Day": None}).collect() for piece in pieces]
    assert pl.concat(frames).rows() == [(date(2024, 2, 1), "Köln"), (date(2024, 2, 13), "Bonn")]


def test_duckdb_relations_and_arrow_datasets_are_sources():
    frame = pl.DataFrame({"a": ["x", None]})
    assert scan(duckdb.sql("SELECT unnest(['x', NULL]) AS a")).collect().equals(frame)
    assert scan(pyarrow.dataset.dataset(frame.to_arrow())).collect().equals(frame)


def test_a_file_that_is_reached_twice_is_read_once(tmp_path, monkeypatch):
    file = put(tmp_path / "t" / "day=1" / "p.parquet", {"a": [1]})
    (file.parent / "soft.parquet").symlink_to(file)
    (file.parent / "hard.parquet").hardlink_to(file)
    (tmp_path / "t" / "current").symlink_to(file.parent)
    monkeypatch.chdir(tmp_path)
    twice = [file, "t/day=1/../day=1/p.parquet", file.as_uri(), "t/*/*.parquet", "t"]
    for source in (twice, "t"):
        assert read(source) == {"a": [1], "day": [1]}


def test_a_file_linked_into_two_partitions_is_two_sets_of_rows(tmp_path):
    file = put(tmp_path / "cache.parquet", {"a": [1]})
    for day in (1, 2):
        (tmp_path / "t" / f"day={day}").mkdir(parents=True)
        (tmp_path / "t" / f"day={day}" / "p.parquet").symlink_to(file)
    assert read(tmp_path / "t") == {"a": [1, 1], "day": [1, 2]}


@pytest.mark.parametrize("scheme", ["file://localhost", "file:", "file://"])
def test_file_urls(tmp_path, scheme):
    put(tmp_path / "a b.parquet", {"a": [1]})
    assert read(f"{scheme}{tmp_path}/a%20b.parquet") == {"a": [1]}


@pytest.mark.parametrize("word", ["NULL", "null", "nan", "None", "<NA>"])
def test_a_word_for_null_among_numbers_is_null(tmp_path, word):
    for value in (1, 2, word):
        put(tmp_path / f"tier={value}" / f"name={word}" / "p.parquet", {"a": [1]})
    assert read(tmp_path) == {"a": [1, 1, 1], "tier": [1, 2, None], "name": [word] * 3}
    assert read(tmp_path / f"tier={word}")["tier"] == [None]


def test_a_folder_as_hive_and_its_kin_leave_it(tmp_path):
    put(tmp_path / "day=1" / "000000_0", {"a": [1]})
    (tmp_path / "day=1" / "000001_0").touch()
    for name in ("day=1_$folder$", "manifest", "Thumbs.db", "desktop.ini", "query.metadata"):
        (tmp_path / name).write_text("not data")
    assert read(tmp_path) == {"a": [1], "day": [1]}


def test_structs_may_gain_fields(tmp_path):
    put(tmp_path / "1.parquet", {"s": [{"a": 1}, None], "l": [[{"a": 1}], []]})
    put(tmp_path / "2.parquet", {"s": [{"b": "x", "a": 2}], "l": [[{"b": "x"}]]})
    assert read(tmp_path) == {
        "s": [{"a": 1, "b": None}, None, {"a": 2, "b": "x"}],
        "l": [[{"a": 1, "b": None}], [], [{"a": None, "b": "x"}]],
    }


def test_bytes_are_text_to_a_model_that_knows_them_so(tmp_path):
    model = rs.fit(pl.DataFrame({"job": ["é", "b"] * 9, "y": [0, 1] * 9}), "y")
    put(tmp_path / "1.parquet", {"job": ["é".encode(), b"b"]})
    for source in (tmp_path, pl.read_parquet(tmp_path).to_arrow()):
        assert model.score(source).lazy().collect()["prediction"].to_list() == [0, 1]
    put(tmp_path / "2.parquet", {"job": ["b"]})
    assert open_source(tmp_path).frame({"job": None}).collect()["job"].to_list() == ["é", "b", "b"]


def test_json_arrays_and_compressed_files(tmp_path):
    records = b'\xef\xbb\xbf\n[{"a": 1},\n {"a": 2.5, "b": "x"}]'
    (tmp_path / "a.json").write_bytes(records)
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(records[3:]))
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(b"a,b\n1,\n2.5,x\n"))
    (tmp_path / "d.test").write_bytes(b"a,b\n1,\n2.5,x\n")
    for file in tmp_path.iterdir():
        assert read(file) == {"a": [1.0, 2.5], "b": [None, "x"]}


def test_dicts_and_records():
    rows = {"a": [1, 2.5], "b": [None, "x"]}
    assert read(rows) == read([{"a": 1}, {"b": "x", "a": 2.5}]) == rows
    assert read({"a": 1, "b": "x"}) == {"a": [1], "b": ["x"]}
    assert read({"a": range(2), "b": np.array([1.0, np.nan])}) == {"a": [0, 1], "b": [1.0, None]}
    for ragged in ({"a": [1, 2], "b": [1, 2, 3]}, {"a": [1, 2], "b": {0: 1, 1: 2}}):
        with pytest.raises(DataError):
            scan(ragged)


def test_a_spent_stream_is_refused_and_the_output_stays(tmp_path):
    rows = pl.DataFrame({"x": ["a", "b"] * 9, "y": [0, 1] * 9})
    model, reader = rs.fit(rows, "y"), rows.to_arrow().to_reader()
    model.score_parquet(reader, tmp_path / "out.parquet")
    with pytest.raises(DataError, match="only once"):
        model.score_parquet(reader, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").height == 18
    assert scan(rows.clear().to_arrow()).collect().shape == (0, 2)


def test_an_arrow_dataset_keeps_its_files(tmp_path):
    files = [str(put(tmp_path / f"{at}.parquet", {"a": [at]})) for at in range(2)]
    assert open_source(pyarrow.dataset.dataset(tmp_path)).behind == tuple(files)


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_a_filtered_source_and_its_pieces_keep_the_rows_that_pass(tmp_path, suffix):
    for day in (1, 2):
        put(tmp_path / f"day={day}" / f"p{suffix}", {"a": [1, 2, 3], "x": [1.0, 20.0, np.nan]})
    for whole in (open_source(tmp_path), open_source(scan(tmp_path).collect())):
        source = whole.filtered(pl.col("x") > 15)
        frames = [piece.frame({"a": None}) for piece in source.pieces(needs={"a": None})]
        assert pl.concat(frames).collect().rows() == [(2, 20.0, 1), (2, 20.0, 2)]
        assert read(source.filtered(pl.col("day") == 2))["a"] == [2]
        assert read(whole.filtered(pl.col("x").is_null()))["a"] == [3, 3]
        with pytest.raises(ColumnError, match="'gone'"):
            whole.filtered(pl.col("gone") > 1)
