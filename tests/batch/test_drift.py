import math

import numpy as np
import polars as pl
import pytest

import rsframe as rs
from rsframe.batch import drift
from rsframe.io.source import open_source
from rsframe.runtime.runtime import Runtime


def customers(rows, seed=0):
    random = np.random.default_rng(seed)
    money, plan = random.lognormal(7, 1, rows), random.choice(3, rows, p=[0.44, 0.36, 0.2])
    return pl.DataFrame(
        {
            "money": money,
            "fees": random.lognormal(3, 1, rows) * (random.random(rows) < 0.1),
            "plan": pl.Series(["monthly", "yearly", "family"]).gather(plan),
            "town": (random.zipf(1.3, rows) % 5000).astype(str),
            "age": pl.Series(random.normal(40, 9, rows)).scatter(np.arange(0, rows, 4), None),
            "left": np.log(money) - plan + random.normal(0, 1, rows) > 6.5,
        }
    )


def fitted(rows, bins=10):
    cuts = rs.discretize(rows, "left", "quantile", by=["money", "fees", "age"], bins=bins)
    return rs.fit(rows, "left", by=rows.columns[:-1], method="naive", discretize=cuts)


def psi(model, source):
    return dict(model.drift(source).select("column", "psi").rows())


@pytest.fixture(scope="module")
def model():
    return fitted(customers(4000))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


def test_the_index_follows_its_formula():
    def rows(*counts):
        return pl.DataFrame(
            {"a": pl.Series(["x", "y", None, "z"]).gather(np.repeat(range(4), counts))}
        )

    model = rs.fit(rows(50, 30, 20, 0).with_columns(y=pl.row_index() % 2), "y", method="naive")
    pairs = [(0.5, 0.2), (0.3, 0.4), (0.2, 0.3), (0.5 / 100, 0.1)]
    expected = sum((q - p) * math.log(q / p) for p, q in pairs)
    assert model.drift(rows(20, 40, 30, 10)).rows() == [
        ("a", pytest.approx(expected), 0.3, 0.1, 0.2)
    ]
    assert model.drift(rows(0, 0, 0, 0))["psi"].to_list() == [None]


@pytest.mark.parametrize("bins", [2, 10, 1000])
def test_the_index_is_sound_with_few_bins_or_many(bins):
    rows = customers(20_000)
    model, fresh = fitted(rows, bins), customers(2000, seed=1)
    assert max(psi(model, rows).values()) < 1e-9
    assert max(psi(model, fresh).values()) < 0.05
    moved = psi(model, fresh.with_columns(pl.col("money", "fees") * 100))
    assert moved["money"] > 2
    assert moved["fees"] > 0.25 or bins < 1000


def test_money_in_cents_is_named_with_its_file_and_values(model, tmp_path, out):
    customers(500, 1).with_columns(pl.col("money") * 100).write_parquet(path := tmp_path / "cents")
    with pytest.warns(
        rs.RsframeWarning, match=r"'money' has drifted in .*cents.*like \d{5,}"
    ) as got:
        report = model.score_parquet(path, out)
    assert report.warnings == tuple(str(each.message) for each in got)
    assert len(got) == 1
    assert report.columns.equals(model.drift(path))
    assert model.score_parquet(path, out, max_unknown=1).columns.equals(report.columns)


@pytest.mark.parametrize(("rows", "is_sorted"), [(500, False), (250_000, False), (250_000, True)])
def test_a_category_renamed_in_one_file_is_named(model, tmp_path, out, rows, is_sorted):
    (folder := tmp_path / "in").mkdir()
    for day in range(3):
        part = customers(rows, day + 1)
        if day == 1:
            part = part.with_columns(pl.col("plan").replace("monthly", "Monthly"))
        (part.sort("plan") if is_sorted else part).write_parquet(folder / f"{day}.parquet")
    words = r"'plan' is 0% null and 4\d% unseen in .*1\.parquet.*'Monthly'"
    with pytest.warns(rs.RsframeWarning, match=words) as got:
        report = model.score_parquet(folder, out, keep=[])
    assert len(got) == 1
    assert report.worst_file == str(folder / "1.parquet")


@pytest.mark.parametrize("trained_on", [60, 4000])
def test_batches_like_the_training_rows_never_warn(trained_on):
    model, pool = fitted(customers(trained_on)), customers(9000, seed=1)
    for size in (1, 5, 20, 100, 1000):
        for start in range(0, 9000, 1000):
            parts = drift.prepared(model._predictor, open_source(pool.slice(start, size)))
            assert drift.warnings_of(drift.inspect(*parts, 0.5, Runtime())) == []


def test_sorted_rows_do_not_pass_for_drift(model, tmp_path, out):
    customers(400_000, 1).sort("money").write_parquet(tmp_path / "sorted")
    assert model.score_parquet(tmp_path / "sorted", out, keep=[]).columns["psi"].max() < 0.125


def test_a_rule_set_has_no_index_but_warns_of_unseen_values(out):
    rows = pl.DataFrame({"a": ["x", "y"] * 100, "y": [0, 1] * 100})
    algorithm = rs.granulate(rows, "y").algorithm()
    batch = pl.DataFrame({"a": ["x", "x", "X", None] * 50})
    with pytest.warns(rs.RsframeWarning, match="25% unseen"):
        report = algorithm.score_parquet(batch, out)
    assert report.columns.rows() == [("a", None, 0.25, 0.25, None)]
    assert report.predicted.rows() == [(0, 100, 0.5, None), (1, 0, 0, None), (None, 100, 0.5, None)]
