"""Names stay names, and the result has just the columns that were asked for."""

import subprocess
import sys

import polars as pl
import pytest
import sqlglot
from sqlglot import exp

import rsframe as rs
from rsframe.errors import ColumnError, OptionError
from rsframe.sql.dialects import DIALECTS
from tests.sql.databases import assert_same_filters, assert_same_scores, quoted

AWKWARD = ['a"b', "a'b", "a`b", "a\\", "x; DROP TABLE rows; --", "/*", "%s", "a\nb", "{0}", "é ?"]
TRAIN = pl.DataFrame({"x": ["a", "b"] * 20, "y": ["no", "yes"] * 20})
MODEL = rs.fit(TRAIN, "y")


def awkward_table():
    """Each name is also a value and a class, and each class has a column that gives it away."""
    columns = {name: [other if other == name else "-" for other in AWKWARD] for name in AWKWARD}
    return pl.DataFrame(columns | {"y": AWKWARD})


def test_awkward_names_and_values(database):
    train = awkward_table()
    assert_same_scores(database, rs.fit(train, "y", method="naive"), train, prefix='"; --')
    algorithm = rs.granulate(train, "y").algorithm()
    assert_same_scores(database, algorithm, train)
    assert_same_filters(database, algorithm, train)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_as_one_query_with_its_text_whole(dialect):
    train = awkward_table()
    for predictor in rs.fit(train, "y", method="naive"), rs.granulate(train, "y").algorithm():
        (query,) = sqlglot.parse(predictor.to_sql("a'b; --", dialect), dialect)
        tables = [each.this for each in query.find_all(exp.Table)]
        assert [each.name for each in tables if isinstance(each, exp.Identifier)] == ["a'b; --"]
        assert {each.name for each in query.find_all(exp.Column)} >= set(predictor.attributes)
        # sqlglot parses PostgreSQL's E'...' as a ByteString.
        texts = {each.name for each in query.find_all(exp.Literal, exp.ByteString)}
        assert texts >= set(AWKWARD) - {"a\nb"}


@pytest.mark.parametrize(
    ("created", "given"),
    [
        *((quoted(name), name) for name in [*AWKWARD, "order", "t", "s", "my table"]),
        ("Applicants", "Applicants"),
        ("sales.rows", "sales.rows"),
        ('sales."a.b ""c"""', 'sales."a.b ""c"""'),
    ],
)
def test_table_names(database, created, given):
    schema = "ATTACH ':memory:' AS sales" if database.dialect == "sqlite" else "CREATE SCHEMA sales"
    database.connection.execute(schema)
    database.load(TRAIN.head(1), created)
    query = MODEL.to_sql(given, database.dialect, outputs="prediction")
    assert database.run(query) == (["x", "y", "prediction"], [("a", "no", "no")])


def test_the_tables_columns_are_kept_and_no_helper_is(database):
    others = ["a0", "b0", "c0", "e0", "f0", "g0", "t", "s", "value", "key", "json", "rowid"]
    rows = TRAIN.head(2).with_columns(**{name: pl.lit(7) for name in others})
    database.load(rows)
    for predictor in MODEL, rs.granulate(TRAIN, "y").algorithm():
        expected = predictor.score(rows)
        names, found = database.run(predictor.to_sql("rows", database.dialect))
        assert names == expected.columns
        assert [row[:-2] for row in found] == [row[:-2] for row in expected.rows()]


def test_keep_outputs_and_prefix(database):
    database.load(TRAIN)
    options = {"keep": "y", "outputs": ["p_yes", "new_prediction"], "prefix": "new_"}
    names, _ = database.run(MODEL.to_sql("rows", database.dialect, **options))
    assert names == ["y", "new_p_yes", "new_prediction"]


def test_a_missing_column_is_an_error_and_not_a_string(database):
    database.load(TRAIN.select("y"))
    condition = rs.granulate(TRAIN, "y").algorithm().sql_filters(database.dialect)[0]
    for query in MODEL.to_sql("rows", database.dialect), f"SELECT * FROM rows WHERE {condition}":
        with pytest.raises(Exception, match=r"column.*\bx\b"):
            database.run(query)


def test_names_that_differ_only_in_case():
    model = rs.fit(pl.DataFrame({"x": ["a", "b"], "y": ["Yes", "yes"]}), "y")
    with pytest.raises(ColumnError, match="'p_Yes' and 'p_yes'"):
        model.to_sql("rows")
    assert '"p_yes"' in model.to_sql("rows", outputs=["prediction", "p_yes"])
    assert '"p_Yes"' in model.to_sql("rows", "postgres")
    with pytest.raises(ColumnError, match="'x' and 'X'"):
        rs.fit(TRAIN.with_columns(X="x"), "y", method="naive").to_sql("rows", "sqlite")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"dialect": "oracle"}, OptionError, "'duckdb', 'sqlite', 'postgres'"),
        ({"table": ""}, OptionError, "name of a table"),
        ({"keep": pl.col("x")}, OptionError, "names of columns"),
        ({"keep": ["prediction"]}, ColumnError, "prefix"),
        ({"keep": ["Prediction"]}, ColumnError, "prefix"),
        ({"keep": ["a\0b"]}, ColumnError, "cannot be a name"),
        ({"outputs": ["p_maybe"]}, OptionError, "no output 'p_maybe'"),
        ({"dialect": "postgres", "prefix": "é" * 30}, ColumnError, "longer than the 63"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        MODEL.to_sql(**{"table": "rows"} | options)


def test_sqlglot_is_loaded_only_to_write_a_query():
    check = "import sys, rsframe.sql.scoring; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
