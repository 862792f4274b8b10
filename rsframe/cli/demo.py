"""`rsframe demo`."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import rsframe as rs
from rsframe.cli.output import show
from rsframe.display.document import Heading
from rsframe.errors import OptionError


def demo(*, rows: int = 1_000_000) -> None:
    """Show Pawlak's example, then fit and score a generated table. Needs no files or network.

    Parameters
    ----------
    rows
        The size of the generated table.
    """
    if not 100 <= rows <= 100_000_000:
        raise OptionError(f"--rows is from 100 to 100,000,000, not {rows:,}.")
    table = rs.granulate(rs.datasets.pawlak_example_2(), "test", weight="support")
    show(
        Heading("Pawlak's 900 patients"),
        table.rules(),
        f"The conditions settle the test for {table.dependency():.1%} of the patients.",
        table.approximations(),
        "The same table as a decision algorithm:",
        "\n".join(table.algorithm().sentences()) + "\n",
    )
    with TemporaryDirectory() as folder:
        train, events, scored = (
            Path(folder, f"{n}.parquet") for n in ("train", "events", "scored")
        )
        rs.datasets.customers(rows, seed=0).drop("customer_id").write_parquet(train)
        rs.datasets.customers(rows, seed=1).write_parquet(events)
        start = time.perf_counter()
        model = rs.fit(train, "outcome")
        fitted = time.perf_counter()
        model.score_parquet(events, scored, keep=["customer_id", "outcome"], progress=False)
        done = time.perf_counter()
        result = pl.read_parquet(scored)
    right = result.select((pl.col("prediction") == pl.col("outcome")).mean()).item()
    show(
        Heading("Who stays, upgrades or leaves?"),
        str(model),
        f"Fitted in {fitted - start:.2f} s. Scored {rows:,} new rows from Parquet to Parquet in "
        f"{done - fitted:.2f} s, and {right:.1%} of the predictions are right.",
        result.head(5),
        "Try your own table: rsframe explore DATA --decision COLUMN",
    )
