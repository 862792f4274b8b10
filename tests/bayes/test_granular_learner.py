import itertools
import math

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.errors import ColumnError, OptionError


def table(columns, labels):
    return pl.DataFrame({f"x{at}": values for at, values in enumerate(columns)} | {"y": labels})


def draw(rng, logits):
    return rng.random(len(logits)) < 1 / (1 + np.exp(-logits))


def chances(model, frame):
    return model.score(frame, keep=[]).drop("prediction").to_numpy()


def accuracy(model, frame):
    return (model.score(frame)["prediction"] == frame["y"]).mean()


def log_loss(model, frame):
    labels = np.searchsorted(model.classes, frame["y"].to_numpy())
    return -np.log(chances(model, frame)[np.arange(len(frame)), labels]).mean()


def term_attributes(model):
    return [tuple(axis.attribute for axis in term.axes) for term in model._learned.terms]


@pytest.fixture(scope="module")
def loans():
    """Debt raises the risk but for a dip, and much faster in the north. Age has no effect."""
    rng = np.random.default_rng(0)
    debt, income, age = rng.normal(size=(3, 9000))
    region = rng.choice(["north", "south", "west"], 9000)
    dip = 1.5 * (np.abs(debt - 0.5) < 0.3)
    logits = debt * np.where(region == "north", 2.5, 0.3) - dip - income - 1
    columns = {"debt": debt, "income": income, "age": age, "region": region}
    frame = pl.DataFrame(columns | {"y": np.where(draw(rng, logits), "bad", "good")})
    return frame[:6000], frame[6000:]


@pytest.mark.parametrize(("columns", "parity"), [(2, 2), (8, 3), (150, 2)])
def test_finds_parity(columns, parity):
    bits = np.random.default_rng(2).integers(0, 2, (columns, 900))
    frame = table(bits, bits[-parity:].sum(axis=0) % 2)
    model = rs.fit(frame[:600], "y")
    assert (model.method, accuracy(model, frame[600:])) == ("granular", 1)


def test_neighbouring_bins_share_their_evidence():
    values = np.random.default_rng(3).normal(size=(2, 2300))
    frame = table(values, (values[0] < 0) ^ (values[1] < 0))
    assert accuracy(rs.fit(frame[:300], "y"), frame[300:]) > 0.93


def test_copies_of_an_attribute_are_not_counted_again():
    rng = np.random.default_rng(4)
    column = rng.integers(0, 2, 2000)
    frame = table([column] * 10, column ^ (rng.random(2000) < 0.25))
    assert chances(rs.fit(frame, "y"), frame).max(axis=1) == pytest.approx(0.75, abs=0.04)


def test_many_weak_attributes_all_count():
    rng = np.random.default_rng(6)
    labels = rng.integers(0, 2, 4000)
    frame = table(labels ^ (rng.random((300, 4000)) < 0.43), labels)
    assert accuracy(rs.fit(frame[:3000], "y"), frame[3000:]) > 0.97


def test_correlated_attributes_are_untangled():
    rng = np.random.default_rng(7)
    values = rng.normal(size=(6, 12_000)) + 1.5 * rng.normal(size=12_000)
    frame = table(values, values[:3].sum(axis=0) > values[3:].sum(axis=0))
    assert accuracy(rs.fit(frame[:8000], "y"), frame[8000:]) > 0.94


def test_groups_are_kept_where_attributes_interact_and_seldom_elsewhere():
    by_chance = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(6, 6_000))
        frame = table(values, draw(rng, values.sum(axis=0) / 2 + values[0] * (values[3] > 0)))
        groups = [each for each in term_attributes(rs.fit(frame, "y")) if len(each) > 1]
        assert (0, 3) in groups
        by_chance += len(groups) - 1
    # Each fit chooses among 35 groups.
    assert by_chance <= 4


def test_bins_that_say_the_same_are_merged():
    rng = np.random.default_rng(8)
    amount = rng.integers(0, 1000, 20_000)
    model = rs.fit(table([amount], draw(rng, np.where(amount < 400, -1.0, 1.0))), "y")
    (term,) = model._learned.terms
    assert len(term.table) <= 20


@pytest.mark.parametrize("most", [1, 2])
def test_max_group_bounds_the_terms(most):
    rng = np.random.default_rng(9)
    values = rng.normal(size=(3, 4000))
    frame = table(
        values, draw(rng, 3 * np.prod(values, axis=0) + 2 * values[0] * values[1] + values[2])
    )
    assert max(map(len, term_attributes(rs.fit(frame, "y", max_group=most)))) == most


def test_a_scorecard_has_ten_rows_an_attribute_at_most():
    rng = np.random.default_rng(10)
    size, shop = rng.normal(size=30_000), rng.integers(0, 90, 30_000)
    logits = 2 * size + rng.normal(size=90)[shop]
    frame = table([size, shop.astype(str)], draw(rng, logits))
    card, full = (rs.fit(frame[:20_000], "y", max_group=most) for most in (1, 2))
    assert [int(term.counts.any(axis=1).sum()) for term in card._learned.terms] == [10, 10]
    assert log_loss(card, frame[20_000:]) < 1.03 * log_loss(full, frame[20_000:])


def test_monotone_holds_in_every_row(loans):
    train, test = loans
    steps = np.linspace(-5, 5, 101)
    others = itertools.product(["north", "south", "new", None], [-1.0, 1.0, None])
    contexts = pl.DataFrame(list(others), ["region", "age"], orient="row")
    rows = contexts.join(pl.DataFrame({"debt": steps}), how="cross", maintain_order="left")
    rows = rows.join(pl.DataFrame({"income": steps}), how="cross", maintain_order="left")

    def risks(model):
        return chances(model, rows)[:, 0].reshape(-1, 101, 101)

    assert np.diff(risks(rs.fit(train, "y")), axis=1).min() < -0.05
    model = rs.fit(train, "y", monotone={"debt": "bad", "income": "good"})
    assert np.diff(risks(model), axis=1).min() >= -1e-12
    assert np.diff(risks(model), axis=2).max() <= 1e-12
    # The constraint leaves room for debt to matter more in one region.
    card = rs.fit(train, "y", monotone={"debt": "bad"}, max_group=1)
    assert log_loss(model, test) < log_loss(card, test) - 0.02


def test_monotone_covers_values_beyond_a_flag():
    frame = table([[0, 1] * 100], [False, True] * 100)
    risk = chances(rs.fit(frame, "y", monotone={"x0": True}), pl.DataFrame({"x0": [-3, 0, 1, 7]}))
    assert risk[0, 1] == risk[1, 1] < risk[2, 1] == risk[3, 1]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"monotone": {"debt": "awful"}}, OptionError, "'awful' is not a class"),
        ({"monotone": {"region": "bad"}}, OptionError, "'region' is nominal"),
        ({"monotone": {"debt": "bad"}, "nominal": "debt"}, OptionError, "'debt' is nominal"),
        ({"monotone": {"dept": "bad"}}, ColumnError, "'dept', which is not among"),
        ({"monotone": ["debt"]}, OptionError, "maps each column"),
        ({"monotone": {"debt": "north"}, "decision": "region"}, OptionError, "needs two classes"),
        ({"max_group": 0}, OptionError, "at least 1"),
        ({"smoothing": 1}, OptionError, 'Pass method="naive"'),
        ({"max_group": 2, "method": "naive"}, OptionError, 'Pass method="granular"'),
    ],
)
def test_bad_options_are_named(loans, options, error, message):
    with pytest.raises(error, match=message):
        rs.fit(loans[0], **{"decision": "y"} | options)


@pytest.mark.parametrize("options", [{}, {"method": "naive", "missing": "value"}])
@pytest.mark.parametrize("nulls", [29, 30])
def test_a_null_is_learned_from_thirty_rows(options, nulls):
    rng = np.random.default_rng(11)
    plan = rng.choice(["a", "b"], 2000)
    frame = table([plan], draw(rng, np.where(plan == "a", 1.0, -0.5)))
    frame = pl.concat([frame, table([pl.Series([None] * nulls, dtype=pl.String)], [False] * nulls)])
    model = rs.fit(frame, "y", **options)
    null, unseen = chances(model, pl.DataFrame({"x0": [None, "new"]}))[:, 1]
    assert unseen == pytest.approx(model.priors()["prior"][1])
    assert null == unseen if nulls < 30 else null < 0.15


def test_a_rare_value_counts_as_far_as_its_rows_justify():
    rng = np.random.default_rng(12)
    shop = rng.integers(0, 40, 8000)
    frame = table([shop.astype(str)], draw(rng, 0.5 * rng.normal(size=40)[shop]))
    pure = table([["few"] * 2 + ["many"] * 200], [True] * 202)
    model = rs.fit(pl.concat([frame, pure]), "y")
    few, many = chances(model, pl.DataFrame({"x0": ["few", "many"]}))[:, 1]
    assert 0.5 < few < 0.8
    assert many > 0.95


@pytest.mark.parametrize("column", ["debt", "income", "region"])
def test_losing_a_column_leaves_the_mean_risk(loans, column):
    train, test = loans
    model = rs.fit(train, "y")
    lost = test.with_columns(pl.lit(None, test.schema[column]).alias(column))
    with pytest.warns(UserWarning, match=column):
        risk = chances(model, lost)[:, 0].mean()
    assert risk == pytest.approx(chances(model, test)[:, 0].mean(), abs=0.05)


def test_held_out_figures_foretell_new_rows(loans, tmp_path):
    train, test = loans
    model = rs.fit(train, "y")
    figures = model._learned.performance
    assert figures.log_loss == pytest.approx(log_loss(model, test), abs=0.03)
    assert figures.accuracy == pytest.approx(accuracy(model, test), abs=0.03)
    assert figures.guess_accuracy == pytest.approx((train["y"] == "good").mean(), abs=0.01)
    model.save(tmp_path / "model.rough")
    loaded = rs.load(tmp_path / "model.rough")
    assert (loaded._learned.performance, loaded.fingerprint) == (figures, model.fingerprint)
    assert_frame_equal(loaded.score(test), model.score(test))


@pytest.mark.parametrize(("columns", "copies"), [(20, 1), (8, 4)])
def test_held_out_figures_find_nothing_in_noise(columns, copies):
    rng = np.random.default_rng(5)
    frame = table(rng.normal(size=(columns, 300)), rng.integers(0, 2, 300))
    figures = rs.fit(pl.concat([frame] * copies), "y")._learned.performance
    assert figures.log_loss == pytest.approx(math.log(2), abs=0.04)


def test_weights_are_repeated_rows_in_any_order(loans):
    train, test = loans
    weights = np.arange(1000) % 4
    repeated = train[np.repeat(np.arange(1000), weights)].sample(fraction=1, shuffle=True, seed=0)
    weighted = rs.fit(train[:1000].with_columns(w=weights), "y", weight="w")
    assert chances(weighted, test) == pytest.approx(chances(rs.fit(repeated, "y"), test))


def test_the_seed_fixes_the_model(loans):
    first, again, other = (rs.fit(loans[0], "y", seed=seed).fingerprint for seed in (3, 3, 4))
    assert first == again != other


@pytest.mark.parametrize("scale", [1, 1e6, 1e40])
def test_a_weighted_row_stands_for_many(scale):
    frame = table([[0, 0, 1, 1] * 2, [0, 1, 0, 1] * 2], [0, 1, 1, 0, 1, 0, 0, 1])
    model = rs.fit(frame.with_columns(w=np.repeat([450.0, 50], 4) * scale), "y", weight="w")
    assert chances(model, frame[:4])[range(4), frame["y"][:4]] == pytest.approx(0.9, abs=0.02)
    assert model._learned.performance.accuracy == pytest.approx(0.9, abs=0.02)


def test_the_common_values_of_a_long_column_join_groups():
    rng = np.random.default_rng(9)
    common = rng.random(7000) < 0.8
    shop = np.where(common, 1000 * rng.integers(0, 10, 7000), rng.integers(0, 200_000, 7000))
    flag = rng.integers(0, 2, 7000)
    frame = table([shop.astype(str), flag], (shop // 1000 + flag) % 2)
    assert accuracy(rs.fit(frame, "y"), frame.filter(common)) == 1


def test_a_hundred_classes():
    digits = np.random.default_rng(10).integers(0, 10, (4, 3000))
    frame = table(digits, 10 * digits[0] + digits[1])
    assert accuracy(rs.fit(frame, "y"), frame) == 1


def test_two_rows_are_told_apart():
    frame = table([["a", "b"]], [0, 1])
    assert accuracy(rs.fit(frame, "y"), frame) == 1


@pytest.mark.parametrize(
    ("columns", "labels", "expected"),
    [
        ([], [0, 1, 1, 1], [0.25, 0.75]),
        ([[7, 7, 7, 7]], [0, 1, 1, 1], [0.25, 0.75]),
        ([pl.Series([None] * 4, dtype=pl.Float64)], [0, 1, 1, 1], [0.25, 0.75]),
        ([[0, 1, 2]], [0, 0, 0], [1]),
        ([[0], [0]], [0], [1]),
    ],
    ids=["no attribute", "one value", "all null", "one class", "one row"],
)
def test_with_nothing_to_learn_the_prior_stands(columns, labels, expected):
    frame = table(columns, labels)
    model = rs.fit(frame, "y", prior="frequency")
    assert chances(model, frame) == pytest.approx(np.tile(expected, (len(labels), 1)))
    assert model._learned.performance.accuracy == max(expected)


def test_columns_of_noise_get_few_terms():
    rng = np.random.default_rng(11)
    values = rng.normal(size=(40, 6_000))
    model = rs.fit(table(values, draw(rng, 2 * values[0])), "y")
    assert (0,) in term_attributes(model)
    assert len(term_attributes(model)) <= 10


def test_a_small_table_of_weak_independent_signs_is_fitted_as_well_as_by_naive_bayes():
    rng = np.random.default_rng(12)
    labels = rng.integers(0, 2, 3_150)
    frame = table(np.where(rng.random((40, 3_150)) < 0.7, labels, 1 - labels), labels)
    default, naive = (rs.fit(frame[:150], "y", method=name) for name in ("granular", "naive"))
    assert log_loss(default, frame[150:]) < log_loss(naive, frame[150:]) + 0.015


@pytest.mark.parametrize("interacts", [False, True])
def test_a_thin_sample_of_many_classes_loses_nothing_to_naive_bayes(
    interacts, monkeypatch, tmp_path
):
    monkeypatch.setattr("rsframe.bayes.rows._MOST_SCORES", 40_000)
    rng = np.random.default_rng(13)
    values, labels = rng.integers(0, 7, (8, 24_000)), rng.integers(0, 40, 24_000)
    if interacts:
        labels = (values[0] + values[1]) % 7 * 5 + values[2] % 5
    else:
        favourites = rng.integers(0, 7, (8, 40))[:, labels]
        values = np.where(rng.random(values.shape) < 0.3, favourites, values)
    frame = table(values.astype(str), labels)
    default, naive = (rs.fit(frame[:20_000], "y", method=name) for name in ("granular", "naive"))
    excess = log_loss(default, frame[20_000:]) - log_loss(naive, frame[20_000:])
    assert excess < (-1 if interacts else 0.01)
    default.save(tmp_path / "model.rough")
    assert_frame_equal(rs.load(tmp_path / "model.rough").score(frame), default.score(frame))
    assert (default.method, default.scorecard(0)["rows"][0]) == ("granular", 20_000)
