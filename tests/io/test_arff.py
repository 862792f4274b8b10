import gzip
import pickle
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.errors import ReadError
from rsframe.io.source import open_source

CLEAN = """@relation walks
@attribute sky {sunny,rainy,'light fog'}
@attribute heat numeric
@attribute wind real
@attribute walk {yes,no}
@data
sunny,30,1,yes
rainy,?,2.5,no
'light fog',12,?,no
"""
TABLE = pl.DataFrame(
    [("sunny", 30, 1, "yes"), ("rainy", None, 2.5, "no"), ("light fog", 12, None, "no")],
    {
        "sky": pl.Enum(["sunny", "rainy", "light fog"]),
        "heat": pl.Int64,
        "wind": pl.Float64,
        "walk": pl.Enum(["yes", "no"]),
    },
    orient="row",
)


@pytest.fixture
def save(tmp_path):
    def save(text, name="data.arff"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def column(save):
    def column(kind, cells, **options):
        text = f"@attribute x {kind}\n@data\n" + "\n".join(cells)
        return rs.scan(save(text), **options).collect()["x"]

    return column


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff% It's a comment\n\n" + CLEAN.rstrip(),
        *(
            CLEAN.replace("\n", end)
            for end in ("\r\n", "\r", " \t\n  ", "\n% a, 'b\n\n", " % c,d\n")
        ),
        *(CLEAN.replace(",", gap) for gap in (" , ", "\t", " ", ",\t")),
        CLEAN.replace("'", '"'),
        CLEAN.replace("'", ""),
        CLEAN.replace("@attribute ", "@ATTRIBUTE\t").replace("@data", "@Data"),
        CLEAN.replace("numeric", "INTEGER [0, 40]").replace("real", "Real[0.0,9.9]"),
        CLEAN.replace("sky {", "'sky'{ ").replace("walk {", "walk{"),
        CLEAN.replace("sunny,rainy", "sunny,\n  rainy"),
        CLEAN.replace("30,1,yes", "'30',\"1\",'yes',"),
        CLEAN.replace("1,yes", "1,yes, {1.0}"),
        CLEAN.replace("@data", "@inputs sky, heat, wind\n@outputs walk\n@data"),
    ],
)
def test_the_habits_of_writers(save, text):
    assert_frame_equal(rs.scan(save(text)).collect(), TABLE)


def test_labels_keep_their_meaning_and_order(column):
    written = ["007", "7", "NA", "a", "A", "'?'", r"'it\'s'", r"'\'(1-2]\''", "'x,y}'", r"'5\%'"]
    labels = ["007", "7", "NA", "a", "A", "?", "it's", "'(1-2]'", "x,y}", "5%"]
    found = column(f"{{{','.join(written)},unused}}", [*written, "?"])
    assert found.dtype == pl.Enum([*labels, "unused"])
    assert found.to_list() == [*labels, None]


def test_strings(column):
    found = column("string", ["12", r'"say \"hi\""', r"'a\nb\\n'", "'% {2}'", "o'clock", "?"])
    assert found.to_list() == ["12", 'say "hi"', "a\nb\\n", "% {2}", "o'clock", None]


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("date", "2024-01-31T10:30:00", datetime(2024, 1, 31, 10, 30)),
        ('DATE "yyyy-MM-dd HH:mm:ss"', '"2024-01-31 10:30:05"', datetime(2024, 1, 31, 10, 30, 5)),
        ("date dd/MM/yy", "01/02/24", date(2024, 2, 1)),
        ("date 'MMM d, yyyy'", "'Feb 1, 2024'", date(2024, 2, 1)),
        ("date yyyyMM", "202402", date(2024, 2, 1)),
        ("date yyyy % a year", "2024", date(2024, 1, 1)),
        ("date 'hh:mm a'", "'01:30 PM'", time(13, 30)),
        (
            "date \"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"",
            "2024-01-31T10:30:00.250+0100",
            datetime(2024, 1, 31, 9, 30, 0, 250_000, UTC),
        ),
        ("numeric", "1.234", 1.234),
        ("numeric", "007", 7),
        ("integer", str(2**53 + 1), 2**53 + 1),
    ],
)
def test_dates_and_numbers(column, kind, cell, value):
    assert column(kind, [cell, "?"]).to_list() == [value, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "{0 sunny, 3 yes}\n", "sparse.*line 10"),
        (CLEAN.replace("real", "relational"), "relational.*'wind'"),
        (CLEAN + "sunny,1,1,yes,{5}\n", "line 10 a weight.*weight="),
        (CLEAN + "sunny,1,yes\n", "3 values in line 10, and 4"),
        (CLEAN + "snowy,1,1,yes\n", "'snowy' in line 10.*'sky'"),
        (CLEAN + "sunny,hot,1,yes\n", "'heat'.*'hot'"),
        (CLEAN.replace("numeric", "date"), "'30' in line 7.*'heat'"),
        (CLEAN.replace("numeric", "date 'yyyy ww'"), "pattern 'yyyy ww'"),
        (CLEAN.replace("numeric", "float"), "'heat' the type 'float'"),
        (CLEAN.replace("wind", "heat"), "more than one column named 'heat'"),
        (CLEAN.replace("no}", "no"), "never closes.*line 5"),
        (CLEAN.partition("@data")[0], "not ARFF"),
        ("a,b\n1,2\n", "not ARFF"),
    ],
)
def test_what_cannot_be_read_is_named(save, text, message):
    with pytest.raises(ReadError, match=message):
        rs.scan(save(text))


def test_options_archives_and_a_file_without_rows(save, column):
    assert column("{a}", ["a", "tbd"], null_values="tbd").to_list() == ["a", None]
    assert column("numeric", ["007"], text_columns="x").to_list() == ["007"]
    assert column("{a}", []).dtype == pl.Enum(["a"])
    latin = save(("% é\n" + CLEAN).encode("cp1252"))
    assert_frame_equal(rs.scan(latin, encoding="cp1252").collect(), TABLE)
    packed = open_source(save(gzip.compress(CLEAN.encode()), "a.ARFF.gz")).settled()
    assert_frame_equal(pickle.loads(pickle.dumps(packed)).frame().collect(), TABLE)


def test_several_files_share_their_labels(save):
    paths = [save(CLEAN), save(CLEAN.replace("sunny", "snowy"), "more.arff")]
    sky = rs.scan(paths).collect()["sky"]
    assert sky.dtype == pl.Enum(["sunny", "rainy", "light fog", "snowy"])
    assert sky[3] == "snowy"


def test_a_model_moves_between_arff_and_csv(save):
    rows = "0,no\n1,yes\n" * 10
    arff = save("@attribute a {0,1}\n@attribute y {no,yes}\n@data\n" + rows)
    csv = save("a,y\n" + rows, "data.csv")
    for first, second in [(arff, csv), (csv, arff), (arff, arff)]:
        assert rs.evaluate(rs.fit(first, "y"), second).metrics["accuracy"].item() == 1
