import subprocess
import sys
from pathlib import Path

import rsframe as rs

TYPED_PROGRAM = """
from typing import assert_type
import polars as pl
import rsframe as rs

frame = pl.DataFrame()
assert_type(rs.rough(pl.col("y")).certainty(["a"]), pl.Expr)
assert_type(rs.rough(frame).rules("y", min_support=2), pl.DataFrame)
assert_type(rs.rough(frame.lazy()).priors("y"), pl.LazyFrame)
assert_type(rs.rough(frame).granulate("y").rules(lazy=True), pl.LazyFrame)
model = rs.rough(frame).fit("y")
assert_type(model.score(frame), pl.DataFrame)
assert_type(model.score("rows.parquet"), pl.LazyFrame)
assert_type(rs.rough(frame.lazy()).score(model), pl.LazyFrame)
rs.rough(frame).rules("y", min_suport=2)  # type: ignore[call-arg]
"""


def test_type_checkers_see_the_namespace():
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--config-file="]
    command += ["--warn-unused-ignores", "-c", TYPED_PROGRAM]
    checked = subprocess.run(command, cwd=Path(rs.__file__).parents[1], capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()


def test_importing_loads_nothing_heavy():
    program = "import sys, rsframe; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = {"numpy", "scipy", "pyarrow", "rich", "cyclopts", "plotly", "sklearn", "dask", "pandas"}
    assert "polars" in loaded
    assert not heavy.intersection(loaded)


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")
    assert [
        name for name in rs.__all__ if getattr(rs, name) and f"rs.{name}" not in reference
    ] == []
