import pytest

from tests.sql.databases import DuckDB, SQLite


@pytest.fixture(params=[DuckDB, SQLite], ids=lambda kind: kind.dialect)
def database(request):
    opened = request.param()
    yield opened
    opened.connection.close()
