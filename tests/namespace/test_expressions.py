from fractions import Fraction

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rsframe as rs
from tests.reference import BY, Space, frames, subsets, threshold_pairs

Y, IS_Q = pl.col("y"), pl.col("y") == "q"
weights = st.sampled_from([None, "w"])


def values(frame, expr):
    """An expression's values, which must be the same eagerly and lazily."""
    eager = frame.select(expr)
    assert_frame_equal(eager, frame.lazy().select(expr).collect())
    return eager.to_series().to_list()


def by_row(frame, space, value):
    found = [value(at) if at in space.weights else None for at in range(frame.height)]
    return pytest.approx([float(x) if isinstance(x, Fraction) else x for x in found], abs=1e-14)


def every_expression(by, **options):
    of_set = ("membership", "lower", "upper", "boundary", "region", "accuracy")
    of_decision = ("support", "strength", "certainty", "coverage", "consistent", "prior")
    return [
        *(getattr(IS_Q.rough, name)(by, **options).alias(name) for name in of_set),
        *(
            getattr(Y.rough, name)(by, **options).alias(name)
            for name in (*of_decision, "dependency")
        ),
    ]


@given(frames, subsets, weights, threshold_pairs | st.just("bayesian"))
def test_set_expressions_equal_the_reference(frame, by, weight, thresholds):
    space = Space.of(frame, by, weight)
    rows = space.classes.get("q", set())
    lower, upper = space.regions(rows, thresholds)
    model = rs.Thresholds.bayesian() if thresholds == "bayesian" else thresholds
    options = {"weight": weight, "thresholds": model}
    for expr, value in (
        (IS_Q.rough.membership(by, weight=weight), lambda at: space.membership(at, rows)),
        (IS_Q.rough.lower(by, **options), lambda at: at in lower),
        (IS_Q.rough.upper(by, **options), lambda at: at in upper),
        (IS_Q.rough.boundary(by, **options), lambda at: at in upper - lower),
        (
            IS_Q.rough.region(by, **options),
            lambda at: "positive" if at in lower else "boundary" if at in upper else "negative",
        ),
    ):
        assert values(frame, expr) == by_row(frame, space, value)
    accuracy = space.size(lower) / space.size(upper) if upper else None
    assert values(frame, IS_Q.rough.accuracy(by, **options)) == [accuracy]
    gamma = float(space.dependency(thresholds))
    assert values(frame, Y.rough.dependency(by, **options)) == [gamma]


@given(frames, subsets, weights, threshold_pairs)
def test_decision_expressions_agree_with_tables(frame, by, weight, thresholds):
    table, measures = rs.granulate(frame, "y", by, weight=weight), rs.measures.rules.BASIC_MEASURES
    space = Space.of(frame, by, weight)
    rows = frame.fill_nan(None).with_columns(
        getattr(Y.rough, name)(by, weight=weight).alias(name) for name in (*measures, "consistent")
    )
    assert rows["support"].is_not_null().arg_true().to_list() == sorted(space.weights)
    rows = rows.drop_nulls("support")
    for result in (table.rules(), table.granules().drop("size")):
        expected = result.cast({pl.Enum: pl.String})
        found = rows.select(expected.columns).unique()
        assert_frame_equal(found, expected, check_row_order=False, check_exact=True)
    priors = table.priors(thresholds=thresholds)
    for kind in ("frequency", "rough", "blended"):
        of_class = dict(priors.select("y", kind).rows())
        found = values(frame, Y.rough.prior(by, kind, weight=weight, thresholds=thresholds))
        assert found == by_row(frame, space, lambda at, known=of_class: known[frame["y"][at]])


@given(frames, subsets)
def test_pawlaks_six_properties_of_membership(frame, by):
    frame = frame.drop_nulls("y")
    x, z = IS_Q, pl.col("w") > 1

    def mu(rows):
        return rows.rough.membership(by)

    laws = [
        (mu(x) == 1) == x.rough.lower(by),
        (mu(x) == 0) == ~x.rough.upper(by),
        mu(x).is_between(0, 1, "none") == x.rough.boundary(by),
        (mu(~x) - (1 - mu(x))).abs() < 1e-15,
        mu(x | z) >= pl.max_horizontal(mu(x), mu(z)),
        mu(x & z) <= pl.min_horizontal(mu(x), mu(z)),
    ]
    assert frame.select(pl.all_horizontal(laws).all(ignore_nulls=False)).item()


@pytest.mark.parametrize("options", [{}, {"weight": "w"}])
@pytest.mark.parametrize("by", [["a", "b"], []])
@pytest.mark.parametrize("start", [pl.DataFrame, pl.LazyFrame])
def test_in_a_group_the_universe_is_the_group(by, options, start):
    random = np.random.default_rng(0)
    columns = {name: random.integers(0, 3, 60) for name in ("g", "a", "b", "w")}
    frame = pl.DataFrame(columns | {"y": random.choice(["p", "q"], 60)})
    frame = frame.with_columns(y=pl.when(pl.row_index() % 7 > 0).then("y")).sort("g")
    exprs = every_expression(by, **options)
    apart = pl.concat(group.with_columns(exprs) for group in frame.partition_by("g"))
    windows = start(frame).with_columns(expr.over("g") for expr in exprs).lazy().collect()
    assert_frame_equal(windows, apart)
    for expr in exprs:
        alone = start(frame).with_columns(expr.over("g")).lazy().collect()
        assert_frame_equal(alone, apart.select(alone.columns))
    grouped = start(frame).group_by("g").agg(exprs).lazy().collect().sort("g")
    assert_frame_equal(grouped.explode(cs.list()), apart.select(grouped.columns))


def test_large_frames_keep_their_order_in_filters():
    frame = rs.datasets.customers(300_000)
    by, leaves = ["contract", "months", "support_calls", "age"], pl.col("outcome") == "leave"
    found = frame.lazy().filter(leaves.rough.lower(by)).collect()
    assert found.height
    assert found.equals(frame.filter(leaves.all().over(by)))


def test_a_filter_does_not_shrink_the_universe_of_an_earlier_column():
    frame = pl.LazyFrame({"a": [0, 0, 1], "y": ["p", "q", "q"]}).with_columns(w=1)
    exprs = every_expression("a")
    expected = frame.collect().with_columns(exprs).filter(a=0)
    assert_frame_equal(frame.with_columns(exprs).filter(a=0).collect(), expected)
    assert_frame_equal(frame.with_columns(exprs).head(2).collect(), expected)


def test_expressions_make_no_python_call_and_survive_an_empty_frame():
    frame = pl.LazyFrame(schema={"a": pl.Int64, "y": pl.String, "w": pl.Int64})
    plan = frame.with_columns(every_expression("a", weight="w"))
    assert "python" not in plan.explain().lower()
    assert plan.collect().shape == (0, 16)


def test_conditions_may_be_selectors_expressions_or_odd_names():
    frame = pl.DataFrame({"^a.*$": [0, 0, 1, 1], "ab": [1.5, 2.5, 1.5, 1.5], "y": list("pqqq")})
    assert values(frame, Y.rough.support("^a.*$")) == [1, 1, 2, 2]
    assert values(frame, Y.rough.consistent(cs.numeric())) == [True] * 4
    assert values(frame, Y.rough.certainty(cs.boolean())) == [0.25, 0.75, 0.75, 0.75]
    assert values(frame, Y.rough.support([pl.col("ab") > 2, pl.col("ab") > 0])) == [1, 1, 2, 2]
    assert values(frame, pl.struct(cs.numeric()).rough.granule()) == [0, 1, 2, 2]
    assert frame.select(Y.rough.support("ab")).columns == ["y"]


def test_a_struct_is_a_decision_of_several_columns():
    frame = pl.DataFrame({"a": [0, 0, 0, 1], "u": [1, 1, None, 1], "v": ["x", "y", "x", "x"]})
    both = pl.struct("u", "v").rough
    assert values(frame, both.certainty("a")) == [0.5, 0.5, None, 1]
    assert values(frame, both.consistent("a")) == [False, False, None, True]
    blended = rs.granulate(frame, ["u", "v"]).priors()["blended"]
    assert values(frame, both.prior("a")) == pytest.approx(
        [blended[0], blended[1], None, blended[0]]
    )


def test_certain_means_exactly_one():
    frame = pl.DataFrame({"y": ["q"] * 49})
    for expr in (Y.rough.certainty([]), Y.rough.coverage([]), Y.rough.strength([])):
        assert set(values(frame, expr)) == {1}
    assert rs.granulate(frame, "y").rules().row(0) == ("q", 49, 1, 1, 1)


def test_a_set_method_on_labels_shows_the_comparison_to_write():
    with pytest.raises(rs.ColumnError, match=r'pl.col\("y"\) == value'):
        pl.DataFrame(dict.fromkeys([*BY, "y"], "p")).select(Y.rough.lower(BY))


def test_a_selector_leaves_out_the_decision_and_the_weight():
    frame = pl.DataFrame({"a": [0, 0, 1], "y": list("pqq"), "w": [1, 2, 3]})
    assert values(frame, Y.rough.dependency(pl.all(), weight="w")) == [0.5]
    assert values(frame, IS_Q.rough.membership(cs.string())) == [2 / 3] * 3


@pytest.mark.parametrize("name", ["x", "x_nan(1)", "^x.*$"])
def test_nan_is_missing_inside_expressions_as_in_a_table(name):
    frame = pl.DataFrame({name: [1.0, 20.0, float("nan"), 30.0], "a": [0, 0, 1, 1], "y": "q"})
    x = cs.by_name(name).as_expr()
    for late in (x > 15, x.is_between(15, float("inf")), x > x.mean(), cs.float() > 15):
        assert values(frame, late.rough.membership("a")) == [0.5, 0.5, None, 1]
    assert values(frame, Y.rough.support(x > 15)) == [1, 2, 1, 2]
    assert values(frame, pl.struct(x > 15).rough.granule()) == [1, 2, 0, 2]
    assert values(frame, x.is_nan().rough.membership("a")) == [0, 0, 0.5, 0.5]
    assert values(frame, (x.fill_null(0) > 15).rough.membership("a")) == [0.5] * 4


def test_a_set_may_call_python():
    frame = pl.DataFrame({"x": [1.0, 20.0], "a": [0, 0]})
    late = pl.col("x").map_batches(lambda x: x > 15, return_dtype=pl.Boolean)
    assert values(frame, late.rough.membership("a")) == [0.5, 0.5]


@pytest.mark.parametrize("weight", [None, pl.col("x") - pl.col("x").min() + 1])
def test_an_aggregate_in_a_set_is_of_the_universe_and_not_of_the_granule(weight):
    frame = pl.DataFrame({"x": [1, 2, 3, 9, 8, 7, 9], "a": [0, 0, 1, 1, 2, 2, 2]})
    large = pl.col("x") > pl.col("x").mean()
    plain = frame.with_columns(y=large, w=1 if weight is None else weight)
    for name in ("membership", "lower", "accuracy", "certainty", "prior", "dependency"):
        expected = plain.with_columns(x=getattr(Y.rough, name)("a", weight="w"))["x"]
        found = getattr(large.rough, name)("a", weight=weight)
        assert frame.with_columns(found)["x"].to_list() == pytest.approx(expected.to_list())
