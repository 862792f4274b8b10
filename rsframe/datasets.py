"""Small tables to learn with, and a generator of large ones."""

import numpy as np
import polars as pl


def pawlak_example_1() -> pl.DataFrame:
    """A medical test on 100,000 people. The decision is `test`, and the weight `support`.

    The figures are those of Pawlak's first example of Bayes' theorem in rough-set terms.
    """
    rows = [("yes", "+", 95), ("no", "+", 1998), ("yes", "-", 5), ("no", "-", 97902)]
    return pl.DataFrame(rows, ["disease", "test", "support"], orient="row")


def pawlak_example_2() -> pl.DataFrame:
    """Pawlak's 900 patients. The decision is `test`, and the weight `support`."""
    rows = [
        ("yes", "old", "man", "+", 400),
        ("yes", "middle", "woman", "+", 80),
        ("no", "old", "man", "-", 100),
        ("yes", "old", "man", "-", 40),
        ("no", "young", "woman", "-", 220),
        ("yes", "middle", "woman", "-", 60),
    ]
    return pl.DataFrame(rows, ["disease", "age", "sex", "test", "support"], orient="row")


def customers(rows: int = 100_000, *, seed: int = 0) -> pl.DataFrame:
    """Made-up subscribers, whose `outcome` is to stay, upgrade or leave.

    New customers on monthly contracts leave, as do those who call support often, and heavy users
    of small plans upgrade. `region` and `device` play no part, and `age` is sometimes missing.

    Examples
    --------
    >>> customers(1000).shape
    (1000, 10)
    """
    random = np.random.default_rng(seed)

    def pick(**shares: float) -> pl.Series:
        return pl.Series(list(shares)).gather(
            random.choice(len(shares), rows, p=[*shares.values()])
        )

    frame = pl.DataFrame(
        {
            "customer_id": np.arange(1, rows + 1),
            "plan": pick(basic=0.5, plus=0.3, premium=0.2),
            "contract": pick(monthly=0.55, yearly=0.3, biennial=0.15),
            "region": pick(north=0.3, south=0.3, east=0.2, west=0.2),
            "device": pick(phone=0.6, laptop=0.3, tablet=0.1),
            "age": pl.Series(random.integers(18, 80, rows)).set(
                pl.Series(random.random(rows) < 0.05), None
            ),
            "months": random.integers(1, 72, rows),
            "usage_gb": random.lognormal(2.5, 0.8, rows).round(1),
            "support_calls": random.poisson(1.3, rows),
        }
    )
    is_new = (pl.col("contract") == "monthly") & (pl.col("months") < 18)
    pulls = frame.select(
        stay=3.0 + (pl.col("contract") == "biennial"),
        upgrade=5.5 * ((pl.col("usage_gb") >= 20) & (pl.col("plan") != "premium")),
        leave=5.0 * is_new + 5.0 * (pl.col("support_calls") >= 4),
    )
    chosen = (pulls.to_numpy() + random.gumbel(size=pulls.shape)).argmax(axis=1)
    return frame.with_columns(outcome=pl.Series(pulls.columns).gather(chosen))
