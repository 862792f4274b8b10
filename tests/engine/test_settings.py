import mmap
import os
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.lazyframe.engine import InMemoryEngine

from rsframe.engine import settings


def test_polars_still_reads_each_variable():
    binary = Path(sys.modules["polars._plr"].__file__)
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
        assert [name for name in settings.spilling_at(2**26) if code.find(name.encode()) < 0] == []


@pytest.mark.parametrize("affinity", ["in-memory", InMemoryEngine()])
def test_a_budget_makes_queries_stream_and_the_users_engine_comes_back(affinity):
    def largest_batch():
        sizes = []
        rows = pl.select(a=pl.int_range(1_000_000)).lazy()
        rows.map_batches(lambda batch: sizes.append(len(batch)) or batch, streamable=True).collect()
        return max(sizes)

    with pl.Config(engine_affinity=affinity):
        with settings.applied(settings.spilling_at(2**26)):
            assert largest_batch() < 200_000
        assert largest_batch() == 1_000_000


def test_a_budget_ends_with_its_job_while_another_goes_on():
    before = dict(os.environ)
    with settings.applied(settings.reading_ahead(2)):
        during = dict(os.environ)
        with settings.applied(settings.spilling_at(2**30)):
            assert os.environ["POLARS_ROW_GROUP_PREFETCH_SIZE"] == "2"
        assert dict(os.environ) == during
    assert dict(os.environ) == before
