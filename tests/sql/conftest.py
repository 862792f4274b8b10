import os

import pytest

from tests.sql.databases import DuckDB, PostgreSQL, SQLite

KINDS = [DuckDB, SQLite, *([PostgreSQL] if os.environ.get("RSFRAME_TEST_POSTGRES") else [])]


@pytest.fixture(params=KINDS, ids=lambda kind: kind.dialect)
def database(request):
    opened = request.param()
    yield opened
    opened.connection.close()
