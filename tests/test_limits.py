"""Past a stated limit the refusal is clear, and comes before the memory or the time is spent."""

import subprocess
import sys

import polars as pl
import pytest

import rsframe as rs

# Each job is far too large to finish under the caps, so it passes only by being refused early.
CAPPED = """
import os, resource, threading, time
import polars as pl, psutil, rsframe as rs

resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

def watch():
    while psutil.Process().memory_info().rss < 1e9:
        time.sleep(0.01)
    os._exit(3)

threading.Thread(target=watch, daemon=True).start()

def refused(words, job):
    try:
        job()
    except rs.LimitError as error:
        assert words in str(error), error
    else:
        raise AssertionError(words)

row = pl.int_range(2**22)
pl.select(a=row // 2**21, y=row < 9).write_parquet("plain.parquet", row_group_size=2**22)
pl.select(a=row % 2, y=row / 7).write_parquet("measured.parquet")
pl.select(a=row.cast(pl.String), y=row < 9).write_parquet("names.parquet")

def copies(name, count):
    os.mkdir(name)
    for at in range(count):
        # Links to one file count once, unless they are in different partitions.
        os.mkdir(f"{name}/part={at}")
        os.link(f"{name}.parquet", f"{name}/part={at}/0.parquet")
    return name

measured = copies("measured", 1_000)
refused("more than 10,000 classes", lambda: rs.granulate(measured, "y"))
refused("more than 1,000 classes", lambda: rs.fit(measured, "y"))
refused("more than 1,000 classes", lambda: rs.cross_validate(measured, "y"))
refused("4,294,967,295 rows", lambda: rs.granulate(copies("plain", 1_025), "y"))
refused("1,000,000 distinct values", lambda: rs.fit("names.parquet", "y", by="a"))
wide = pl.select(a=pl.int_range(60_000).cast(pl.String), y=pl.int_range(60_000) % 1_000)
refused("limit is 50,000,000", lambda: rs.fit(wide, "y", by="a"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_refusals_come_under_a_cap_on_memory_and_time(tmp_path):
    subprocess.run([sys.executable, "-c", CAPPED], cwd=tmp_path, check=True)


@pytest.mark.parametrize(("job", "most"), [(rs.granulate, 10_000), (rs.fit, 1_000)])
def test_the_limit_on_classes_is_exact_even_when_they_come_late(job, most):
    def rows(classes):
        return pl.DataFrame({"a": 0, "y": [0] * 20_000 + list(range(classes))})

    assert job(rows(most), "y").priors().height == most
    with pytest.raises(rs.LimitError, match=f"'y' has more than {most:,} classes"):
        job(rows(most + 1), "y")


def test_text_that_only_later_proves_to_have_many_values_is_not_listed():
    # The first rows repeat, as in a file sorted by customer.
    row = pl.int_range(140_000)
    rows = pl.select(name=(row // 2).cast(pl.String), few=(row % 2).cast(pl.String), y=row % 4 > 0)
    table = rs.granulate(rows, "y")
    assert [each.radix for each in table._counts.attributes] == [None, 3]
    assert table.select("name").dependency() == 0.5
    model = rs.fit(rows, "y", by="name", method="naive")
    assert model.likelihoods()["value"].n_unique() == 70_000


def test_weights_must_add_up_within_64_bits():
    table = rs.granulate(pl.DataFrame({"a": [0], "y": [0], "w": [2**62]}), "y", weight="w")
    with pytest.raises(rs.LimitError, match="64 bits"):
        table + table
