"""Run queries in real databases, and compare what they give with what Polars gives."""

import datetime as dt
import json
import sqlite3
from decimal import Decimal

import duckdb
import polars as pl
import pytest


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class DuckDB:
    dialect = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})

    def load(self, frame, table="rows"):
        self.connection.register("given", frame.to_arrow())
        self.connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM given")

    def run(self, query):
        """The names of the result's columns, and its rows."""
        frame = self.connection.execute(query).pl()
        return frame.columns, frame.rows()

    def stored(self, value):
        """A Python value as the database gives it back."""
        return value


class SQLite:
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:", isolation_level=None)

    def load(self, frame, table="rows"):
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({', '.join(map(quoted, frame.columns))})")
        rows = ([*map(self.stored, row)] for row in frame.rows())
        marks = ", ".join("?" * frame.width)
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def run(self, query):
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def stored(self, value):
        if isinstance(value, list):
            return json.dumps(value, separators=(",", ":"))
        if isinstance(value, dt.date | dt.time):
            return value.isoformat()
        return float(value) if isinstance(value, Decimal) else value


def assert_same_scores(database, predictor, rows, **options):
    """The query's columns and values are those of `score`, to 1e-9."""
    rows = rows.with_row_index("row")
    database.load(rows)
    # A lazy frame is not checked for drift, which these rows are meant to have.
    expected = predictor.score(rows.lazy(), keep=["row"], **options).collect()
    names, found = database.run(predictor.to_sql("rows", database.dialect, keep=["row"], **options))
    assert names == expected.columns
    assert len(found) == rows.height
    for name, values in zip(names, zip(*sorted(found), strict=True), strict=True):
        wanted = [database.stored(value) for value in expected[name].to_list()]
        is_float = expected[name].dtype == pl.Float64
        assert list(values) == (pytest.approx(wanted, rel=0, abs=1e-9) if is_float else wanted)


def assert_same_filters(database, algorithm, rows):
    """Each condition is true where the Polars filter is, and false, not null, elsewhere."""
    rows = rows.with_row_index("row")
    database.load(rows)
    conditions = ", ".join(algorithm.sql_filters(database.dialect))
    _, found = database.run(f'SELECT {conditions} FROM rows ORDER BY "row"')
    assert found == rows.select(algorithm.filters()).rows()
