import polars as pl
import pytest

import rsframe as rs
from rsframe import Thresholds


def region_of(inside, outside, thresholds, rest=(0, 0)):
    """The region of a granule, which the expression and the table must agree on."""
    frame = pl.DataFrame({"g": [0, 0, 1, 1], "x": [True, False] * 2, "w": [inside, outside, *rest]})
    regions = pl.col("x").rough.region("g", weight="w", thresholds=thresholds)
    found = frame.select("g", regions).filter(g=0)["x"].drop_nulls()[0]
    if not any(rest):
        table = rs.granulate(frame, "x", weight="w").approximations(thresholds=thresholds)
        lower, upper = table.filter("x").select("lower", "upper").row(0)
        assert found == ("positive" if lower else "boundary" if upper else "negative")
    return found


@pytest.mark.parametrize(
    ("inside", "outside", "thresholds", "region"),
    [
        (9, 1, (0.9, 0.1), "positive"),
        (1, 9, Thresholds.variable_precision(0.1), "negative"),
        (7, 3, Thresholds.variable_precision(0.3), "positive"),
        (0.9, 0.1, (0.9, 0.1), "positive"),
        (0.1, 0.2, (0.9, 1 / 3), "negative"),
        (9 * 10**11 - 1, 10**11 + 1, (0.9, 0.1), "boundary"),
        (5, 5, Thresholds.majority(), "boundary"),
        (6, 5, Thresholds.majority(), "positive"),
        (5, 6, Thresholds.majority(), "negative"),
        (1e20, 1.0, None, "boundary"),
        (1e20, 1.0, (1, 0.2), "boundary"),
        (1.0, 1e20, None, "boundary"),
    ],
)
def test_a_granule_on_a_threshold_falls_on_the_stated_side(inside, outside, thresholds, region):
    zero = type(inside)(0)
    assert region_of(inside, outside, thresholds, (zero, zero)) == region


@pytest.mark.parametrize(
    ("granule", "rest", "factor", "region"),
    [
        ((1, 2), (7, 14), 1, "boundary"),
        ((2, 2), (7, 14), 1, "positive"),
        ((1, 3), (7, 14), 1, "negative"),
        # P(G | X) / P(G | not X) is (6/10) / (4/20) = 3.
        ((6, 4), (4, 16), 3, "positive"),
        ((6, 4), (4, 16), 3.01, "boundary"),
        ((4, 16), (6, 4), 2, "negative"),
    ],
)
def test_bayesian_regions_follow_the_bayes_factor(granule, rest, factor, region):
    assert region_of(*granule, Thresholds.bayesian(factor), rest) == region


def test_losses_give_the_thresholds_of_least_expected_loss():
    losses = {"pp": 1, "bp": 3, "np": 9, "pn": 8, "bn": 2, "nn": 0}
    model = Thresholds.from_costs(**losses)
    for percent in range(1, 100, 2):
        p = percent / 100
        risk = {act: p * losses[act + "p"] + (1 - p) * losses[act + "n"] for act in "pnb"}
        chosen = "p" if p >= model.alpha else "n" if p <= model.beta else "b"
        assert risk[chosen] == pytest.approx(min(risk.values()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Thresholds(0.2, 0.8),
        lambda: Thresholds(1.5, 0),
        lambda: Thresholds(float("nan"), 0),
        lambda: Thresholds.variable_precision(0.5),
        lambda: Thresholds.bayesian(0.5),
        lambda: Thresholds.from_costs(pp=5, bp=1, np=9, pn=9, bn=1, nn=0),
        lambda: Thresholds.from_costs(pp=0, bp=8, np=9, pn=9, bn=8, nn=0),
        lambda: pl.col("x").rough.lower("a", thresholds=0.9),
        lambda: pl.col("x").rough.lower("a", thresholds=("high", "low")),
    ],
)
def test_impossible_thresholds_are_refused(make):
    with pytest.raises(rs.OptionError):
        make()


@pytest.mark.parametrize(
    ("miss", "false_alarm", "defer"), [(5, 1, None), (5, 1, 0.5), (5, 1, 2), (1, 1, 0.5), (2, 9, 0)]
)
def test_thresholds_from_errors_choose_the_cheapest_action(miss, false_alarm, defer):
    thresholds = Thresholds.from_errors(miss=miss, false_alarm=false_alarm, defer=defer)
    for chance in (at / 101 for at in range(1, 101)):
        costs = {"accept": (1 - chance) * false_alarm, "reject": chance * miss}
        costs |= {} if defer is None else {"defer": defer}
        below = "reject" if chance <= thresholds.beta else "defer"
        assert ("accept" if chance >= thresholds.alpha else below) == min(costs, key=costs.get)


@pytest.mark.parametrize("costs", [{"miss": 0}, {"false_alarm": -1}, {"defer": -1}, {"miss": "5"}])
def test_a_cost_that_makes_no_sense_is_named(costs):
    with pytest.raises(rs.OptionError, match=next(iter(costs))):
        Thresholds.from_errors(**{"miss": 5, "false_alarm": 1} | costs)
