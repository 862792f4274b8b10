"""Run queries in real databases, and compare what they give with what Polars gives."""

import datetime as dt
import json
import os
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
        frame = pl.DataFrame(self.connection.sql(query).to_arrow_table())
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


class PostgreSQL:
    """The server that RSFRAME_TEST_POSTGRES names, in a transaction that is never committed."""

    dialect = "postgres"

    def __init__(self):
        import psycopg

        self.connection = psycopg.connect(os.environ["RSFRAME_TEST_POSTGRES"])

    def load(self, frame, table="rows"):
        columns = (f"{quoted(column.name)} {self._type(column)}" for column in frame)
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)

    def run(self, query):
        # A savepoint keeps the transaction alive after a query that fails.
        with self.connection.transaction():
            cursor = self.connection.execute(query)
            return [column.name for column in cursor.description], cursor.fetchall()

    def stored(self, value):
        return value

    @staticmethod
    def _type(column):
        if column.dtype == pl.Datetime:
            return "TIMESTAMPTZ" if column.dtype.time_zone else "TIMESTAMP"
        if column.dtype.is_integer():
            return "NUMERIC" if column.dtype == pl.UInt64 else "BIGINT"
        names = {
            pl.Float32: "REAL",
            pl.Float64: "DOUBLE PRECISION",
            pl.Decimal: "NUMERIC",
            pl.Boolean: "BOOLEAN",
            pl.Binary: "BYTEA",
            pl.Date: "DATE",
            pl.Time: "TIME",
            pl.Duration: "INTERVAL",
        }
        return names.get(column.dtype.base_type(), "TEXT")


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
        assert list(values) == (pytest.approx(wanted, abs=1e-9) if is_float else wanted)


def assert_same_filters(database, algorithm, rows):
    """Each condition is true where the Polars filter is, and false, not null, elsewhere."""
    rows = rows.with_row_index("row")
    database.load(rows)
    numbered = enumerate(algorithm.sql_filters(database.dialect))
    conditions = ", ".join(f"{condition} AS rule_{at}" for at, condition in numbered)
    _, found = database.run(f'SELECT {conditions} FROM rows ORDER BY "row"')
    assert found == rows.select(algorithm.filters()).rows()
