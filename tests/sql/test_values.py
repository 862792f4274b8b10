"""A query reads every kind of column as Polars does."""

import datetime as dt
import random
import unicodedata
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

import rsframe as rs
from rsframe.errors import ColumnError
from tests.sql.databases import assert_same_filters, assert_same_scores

INF, NAN = float("inf"), float("nan")
NOON = dt.datetime(2024, 3, 31, 12)
MOMENTS = [NOON + dt.timedelta(microseconds=n) for n in (-(10**11), -1, 0, 1, 400, 500_000, 10**6)]
TEXTS = ["a", "A", "a ", "", "it's", '"', "\\", "\\'", "%s", "--", "/*", "é", "?", "{0}", "$1"]
ORDERED = {
    "integers": pl.Series([-(2**63), -5, 0, 1, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1]),
    "small integers": pl.Series([0, 1, 2, 3, 254, 255], dtype=pl.UInt8),
    "floats": pl.Series([-1e300, -0.7, 0.0, 5e-324, 1e-7, 0.3, 0.1 + 0.2, 1 / 3, 0.7, 1e22, 2e200]),
    "narrow floats": pl.Series([-3e38, -0.7, 0.0, 0.1, 1 / 3, 0.7, 1.0, 2**24], dtype=pl.Float32),
    "decimals": pl.Series([Decimal(n) / 100 for n in (-70, 0, 10, 29, 70, 71, 10**12 + 1)]),
    "dates": pl.Series([dt.date(1, 1, 1), *(dt.date(2024, 2, n) for n in (1, 28, 29))]),
    "datetimes": pl.Series(MOMENTS),
    "zoned": pl.Series([m.replace(tzinfo=ZoneInfo("Europe/Warsaw")) for m in MOMENTS]),
    "times": pl.Series(sorted(moment.time() for moment in MOMENTS)),
}
NOMINAL = {
    "text": pl.Series(TEXTS),
    "control characters": pl.Series(["a", "a\n", "a\r\n", "\t", "\x1b[0m", "'\n--"]),
    "many texts": pl.Series([f"v{n}" for n in range(70)]),
    "categories": pl.Series(["x", "y", "z"], dtype=pl.Categorical),
    "booleans": pl.Series([True, False]),
    "binary": pl.Series([b"", b"\0", b"a", b"\xff'"]),
    "infinities": pl.Series([-INF, -1.5, 0.0, 2.5, INF]),
    "narrow infinities": pl.Series([-INF, -1.5, 0.0, 0.7, INF], dtype=pl.Float32),
}
KINDS = ORDERED | NOMINAL


def labelled(values):
    """Rows in which each value, and null, has its own mix of classes, unlike its neighbours'."""
    values = values.extend_constant(None, 1)
    places = [at for at in range(len(values)) for _ in range(20 + at)]
    classes = [at % 2 if n else 1 - at % 2 for at in range(len(values)) for n in range(20 + at)]
    return pl.DataFrame({"x": values.gather(places), "y": classes})


def with_strays(values):
    """The values and null, with NaN, the infinities and each one's neighbours for floats."""
    if values.dtype.is_float():
        near = [np.nextafter(values.to_numpy(), end) for end in (-INF, INF)]
        strays = pl.Series(np.concatenate([*near, [NAN, INF, -INF, -0.0]])).cast(values.dtype)
        values = pl.concat([values, strays])
    return values.extend_constant(None, 1).alias("x").to_frame()


def assert_all_agree(database, train, rows, **options):
    model = rs.fit(train, "y", "x", method="naive", missing="value", **options)
    assert_same_scores(database, model, rows)
    algorithm = rs.granulate(train, "y", "x", **options).algorithm(min_certainty=0.6)
    assert len(algorithm) > 1
    assert_same_scores(database, algorithm, rows)
    assert_same_filters(database, algorithm, rows)


@pytest.mark.parametrize("kind", KINDS)
def test_listed_values(database, kind):
    values = KINDS[kind]
    seen = values.filter(np.arange(len(values)) != 1)
    assert_all_agree(database, labelled(seen), with_strays(values), discretize=None)


@pytest.mark.parametrize("kind", ORDERED)
def test_values_on_a_cut(database, kind):
    values = ORDERED[kind]
    cuts = {"x": values[1:].to_list()}
    assert_all_agree(database, labelled(values), with_strays(values), discretize=cuts)


@pytest.mark.parametrize("binned", [False, True])
@pytest.mark.parametrize("fitted", [pl.Int32, pl.Float32, pl.Float64])
@pytest.mark.parametrize("found", [pl.Int64, pl.Float32, pl.Float64])
def test_numbers_of_another_width(database, fitted, found, binned):
    if (database.dialect, fitted, found) == ("sqlite", pl.Float64, pl.Float32):
        pytest.skip("SQLite has no Float32.")
    numbers = pl.Series([-2.0, 0.1, 0.7, 0.7123456789, 0.9, 1, 3, 4.3])
    values = numbers.cast(fitted).unique().sort()
    cuts = {"x": values[1:].to_list()} if binned else None
    rows = with_strays(numbers)
    assert_all_agree(database, labelled(values), rows.cast(found, strict=False), discretize=cuts)


def test_floats_keep_their_last_bit(database):
    cuts = np.sort(np.random.default_rng(0).lognormal(0, 30, 300))
    model = rs.fit(labelled(pl.Series(cuts)), "y", method="naive", discretize={"x": cuts.tolist()})
    assert_same_scores(database, model, with_strays(pl.Series(cuts)))


@pytest.mark.parametrize(
    ("values", "dialects", "cause"),
    [
        (pl.Series(["a", "a\0", "a\0b", "\0"]), ["duckdb", "sqlite"], "NUL"),
        (pl.Series([0, 2**64 - 2, 2**64 - 1], dtype=pl.UInt64), ["duckdb", "postgres"], "64 bits"),
        (pl.Series([Decimal(f"1.{n:020}") for n in range(3)]), ["duckdb", "postgres"], "digits"),
        (pl.Series([-1, 0, 10**12]).cast(pl.Duration("us")), ["duckdb", "postgres"], "Duration"),
        (pl.Series([0, 1, 2]).cast(pl.Datetime("ns")), ["duckdb"], "nanoseconds"),
        (pl.Series([0, 1, 10**7]).cast(pl.Date), [], "years"),
    ],
)
def test_values_that_only_some_databases_hold(database, values, dialects, cause):
    train = labelled(values)
    if database.dialect in dialects or (cause, database.dialect) == ("nanoseconds", "sqlite"):
        if database.dialect != "sqlite" or cause == "NUL":
            assert_all_agree(database, train, with_strays(values), discretize=None)
            return
        database.load(pl.DataFrame({"x": ["1970-01-01T00:00:00.000000001"]}))
        model = rs.fit(train, "y", "x", method="naive", discretize=None)
        assert database.run(model.to_sql("rows", "sqlite", keep=[]))[1][0][0] == 1
    else:
        with pytest.raises(ColumnError, match=f"'x' holds .*{cause}"):
            rs.fit(train, "y", "x", method="naive", discretize=None).to_sql(
                "rows", database.dialect
            )


def test_a_cut_may_be_finer_than_the_databases_clock(database):
    moments = pl.Series([0, 1000, 2000, 3000]).cast(pl.Datetime("ns", "UTC"))
    cuts = {"x": pl.Series([1, 1999, 2500]).cast(moments.dtype)}
    assert_all_agree(database, labelled(moments), with_strays(moments), discretize=cuts)


def test_text_that_was_fitted_from_a_file_is_tidied(database, tmp_path):
    known = ["New York", "Łódź", "LA"]
    labelled(pl.Series(known)).write_csv(tmp_path / "train.csv")
    untidy = [" LA", "LA\t\r\n", "\u3000LA\xa0", "New\xa0York", "", "  ", "la", "L A", "\x1fLA"]
    rows = with_strays(pl.Series([*known, *untidy, unicodedata.normalize("NFD", " Łódź")]))
    assert_all_agree(database, tmp_path / "train.csv", rows)


def test_a_collation_does_not_merge_values(database):
    model = rs.fit(labelled(pl.Series(["a", "A", "b"])), "y", method="naive")
    if database.dialect == "postgres":
        rules = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        database.connection.execute(f"CREATE COLLATION nocase ({rules})")
    database.connection.execute("CREATE TABLE rows (x TEXT COLLATE NOCASE)")
    database.connection.execute("INSERT INTO rows VALUES ('a'), ('A'), ('B')")
    _, found = database.run(model.to_sql("rows", database.dialect, keep=[], outputs="p_1"))
    expected = model.score(pl.LazyFrame({"x": ["a", "A", "B"]})).collect()["p_1"]
    assert [row[0] for row in found] == pytest.approx(expected.to_list())


@pytest.mark.parametrize("seed", range(12))
def test_random_tables(database, seed):
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    pools = {kind: KINDS[kind] for kind in chance.sample(sorted(KINDS), 3)}
    pools["amount"] = pl.Series(rng.normal(size=50).round(1))
    places = {kind: rng.integers(len(pool) + 1, size=1500) for kind, pool in pools.items()}
    frame = pl.DataFrame(
        {kind: pools[kind].extend_constant(None, 1).gather(at) for kind, at in places.items()}
    )
    first, second, *_ = places.values()
    noise = rng.random(1500) < 0.1
    labels = first % 2 * (second % 3) + noise + frame["amount"].fill_null(0).gt(0).to_numpy()
    frame = frame.with_columns(y=labels % chance.choice([2, 3, 4]))
    train = frame.filter(first != 0)
    options = {"missing": chance.choice(["skip", "value"]), "by": list(pools)}
    for method in ("granular", "naive"):
        model = rs.fit(train, "y", method=method, **options)
        assert_same_scores(database, model, frame.head(300))
    table = rs.granulate(train.head(400), "y", list(pools), discretize={"amount": [-0.5, 0.1]})
    algorithm = table.algorithm(min_certainty=0.7)
    assert_same_scores(database, algorithm, frame.head(300))
    assert_same_filters(database, algorithm, frame.head(300))
