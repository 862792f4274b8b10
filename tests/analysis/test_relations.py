"""Relations against a reference of Python sets, and the errors that name their fix."""

import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.analysis.relations import bitsets, neighbourhoods
from tests import reference

NAMES = list("abc")
Y = pl.col("y")
quickly = settings(max_examples=30, deadline=None, derandomize=True)

frames = st.lists(
    st.tuples(*[st.sampled_from([0, 1, 2, 4, None])] * 3, st.integers(0, 2), st.integers(1, 3)),
    min_size=1,
    max_size=16,
).map(lambda rows: pl.DataFrame(rows, dict.fromkeys([*NAMES, "y", "w"], pl.Int64), orient="row"))


@st.composite
def relations(draw):
    roles = {name: draw(st.sampled_from(["equal", "gain", "cost", 1, 2])) for name in NAMES}
    return rs.Relation(
        gain=[name for name in NAMES if roles[name] == "gain"],
        cost=[name for name in NAMES if roles[name] == "cost"],
        within={name: role for name, role in roles.items() if role in (1, 2)},
        missing=draw(st.sampled_from(["value", "any"])),
    )


def relates(relation, name, x, y):
    if x is None or y is None:
        return relation.missing == "any" or x is y
    if name in relation.gain:
        return y >= x
    if name in relation.cost:
        return y <= x
    return abs(x - y) <= relation.within.get(name, 0)


@dataclass
class Reference:
    """Each row's neighbourhood as a set of row numbers."""

    frame: pl.DataFrame
    relation: rs.Relation
    by: tuple = tuple(NAMES)

    def __post_init__(self):
        self.rows = self.frame.to_dicts()
        self.everyone = set(range(len(self.rows)))
        self.near = [
            {
                at
                for at, y in enumerate(self.rows)
                if all(relates(self.relation, name, x[name], y[name]) for name in self.by)
            }
            for x in self.rows
        ]
        self.back = [{x for x in self.everyone if y in self.near[x]} for y in sorted(self.everyone)]

    def size(self, rows):
        return sum(Fraction(str(self.rows[at]["w"])) for at in rows)

    def where(self, test):
        return {at for at in self.everyone if test(self.rows[at]["y"])}

    def shares(self, rows, around):
        return [self.size(near & rows) / self.size(near) for near in around]

    def regions(self, rows, thresholds, *, at_most=False):
        alpha, beta = (Fraction(str(each)) for each in thresholds)
        near, back = (self.back, self.near) if at_most else (self.near, self.back)
        own, reverse = enumerate(self.shares(rows, near)), enumerate(self.shares(rows, back))
        lower = {at for at, mu in own if mu > alpha or mu == alpha != beta}
        upper = {at for at, mu in reverse if mu > beta or mu == beta == alpha}
        return (lower & rows, upper | rows) if self.relation.is_dominance else (lower, upper)

    def sets(self, thresholds):
        """The name, rows, lower and upper approximation of each class or union."""
        classes = sorted(set(self.frame["y"]))
        if self.relation.is_dominance:
            named = [(("at least", c), self.where(c.__le__)) for c in classes[1:]]
            named += [(("at most", c), self.where(c.__ge__)) for c in classes[:-1]]
        else:
            named = [((c,), self.where(c.__eq__)) for c in classes]
        return [
            (name, rows, *self.regions(rows, thresholds, at_most=name[0] == "at most"))
            for name, rows in named
        ]

    def dependency(self, thresholds=(1, 0)):
        sets = self.sets(thresholds)
        if self.relation.is_dominance:
            settled = self.everyone.difference(*(upper - lower for *_, lower, upper in sets))
        else:
            settled = set().union(*(lower for *_, lower, _ in sets))
        return self.size(settled) / self.size(self.everyone)


def check_table(frame, relation, thresholds, by=NAMES):
    expected = Reference(frame, relation, by)
    related = rs.granulate(frame, "y", by, weight="w").under(relation)
    found = related.approximations(thresholds=thresholds).drop("boundary", "accuracy").rows()
    sets = expected.sets(thresholds)
    assert [row[:-3] for row in found] == [name for name, *_ in sets]
    sizes = [float(expected.size(rows)) for _, *regions in sets for rows in regions]
    assert [size for row in found for size in row[-3:]] == pytest.approx(sizes)
    gamma = float(expected.dependency(thresholds))
    assert related.dependency(thresholds=thresholds) == pytest.approx(gamma)


@quickly
@given(frames, relations(), reference.threshold_pairs, st.sampled_from([1, 0.25]))
def test_tables_equal_the_reference(frame, relation, thresholds, scale):
    check_table(frame.with_columns(pl.col("w") * scale), relation, thresholds)


@quickly
@given(frames, relations(), reference.threshold_pairs)
def test_expressions_equal_the_reference(frame, relation, thresholds):
    expected, chosen = Reference(frame, relation), (Y >= 1).rough
    rows = expected.where(lambda y: y >= 1)
    lower, upper = expected.regions(rows, thresholds)
    options = {"weight": "w", "relation": relation, "thresholds": thresholds}
    found = frame.select(
        membership=chosen.membership(NAMES, weight="w", relation=relation),
        lower=chosen.lower(NAMES, **options),
        upper=chosen.upper(NAMES, **options),
        boundary=chosen.boundary(NAMES, **options),
        negative=chosen.region(NAMES, **options) == "negative",
        accuracy=chosen.accuracy(NAMES, **options),
        gamma=Y.rough.dependency(NAMES, **options),
    )
    assert found["membership"].to_list() == list(map(float, expected.shares(rows, expected.near)))
    regions = [set(flags.arg_true()) for flags in found.select(cs.boolean())]
    assert regions == [lower, upper, upper - lower, expected.everyone - upper]
    accuracy = float(expected.size(lower) / expected.size(upper)) if upper else None
    assert found.row(0)[-2:] == (accuracy, float(expected.dependency(thresholds)))


@quickly
@given(frames, relations(), st.sampled_from([(1, 0), (0.6, 0.4)]))
def test_searches_equal_the_reference(frame, relation, thresholds):
    def gamma(names, thresholds=(1, 0), but=None):
        by = [name for name in names if name != but]
        return Reference(frame, relation, by).dependency(thresholds)

    related = rs.granulate(frame, "y", weight="w").under(relation)
    falls = {name: gamma(NAMES) - gamma(NAMES, but=name) for name in NAMES}
    assert dict(related.significance().rows()) == pytest.approx(falls)
    assert related.core() == [name for name in NAMES if falls[name]]
    found = related.reduct(thresholds=thresholds)
    names, full = found.attributes, gamma(NAMES, thresholds)
    assert gamma(names, thresholds) >= full
    assert all(gamma(names, thresholds, but=name) < full for name in names)
    steps = [gamma(names[: at + 1], thresholds) for at in range(len(names))]
    assert found.steps["dependency"].to_list() == pytest.approx(steps)
    assert related.select(found.attributes).dependency() == pytest.approx(gamma(names))


@quickly
@given(reference.frames, reference.threshold_pairs | st.just(rs.Thresholds.bayesian()))
def test_a_relation_of_equalities_gives_pawlaks_results(frame, thresholds):
    table = rs.granulate(frame, "y", weight="w")
    related, options = table.under(rs.Relation()), {"thresholds": thresholds}
    assert_frame_equal(related.approximations(**options), table.approximations(**options))
    assert related.dependency(**options) == table.dependency(**options)
    assert_frame_equal(related.significance(), table.significance())
    assert related.core() == table.core("dependency")
    assert sorted(related.reduct()) in table.reducts("dependency")
    for method in ((Y == "q").rough.region, Y.rough.dependency):
        plain, under = (
            method(reference.BY, weight="w", relation=each, **options)
            for each in (None, rs.Relation())
        )
        assert_frame_equal(frame.select(under), frame.select(plain))


@pytest.mark.parametrize("thresholds", [(1, 0), (0.7, 0.2)])
@pytest.mark.parametrize("missing", ["value", "any"])
@pytest.mark.parametrize("roles", [{"gain": "b", "cost": "c"}, {"within": {"b": 3, "c": 1}}])
def test_the_size_of_blocks_changes_nothing(roles, missing, thresholds, monkeypatch):
    monkeypatch.setattr(bitsets, "BLOCK_BITS", 128)
    monkeypatch.setattr(bitsets, "_CACHED_WORDS", 100)
    monkeypatch.setattr(neighbourhoods, "_TILE_ROWS", 16)
    monkeypatch.setattr(neighbourhoods, "_MOST_CELLS", 300)
    random = np.random.default_rng(0)
    a = np.where(random.random(300) < 0.8, 5, random.integers(0, 12, 300))
    b, c = random.integers(0, 200, 300), random.integers(0, 4, 300)
    y = np.clip((b - 20 * c + random.normal(0, 9, 300)) // 50, 0, 2).astype(int)
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "y": y, "w": 1 + random.poisson(0.2, 300)})
    frame = frame.with_columns(c=pl.when(pl.row_index() % 40 > 0).then("c"))
    check_table(frame, rs.Relation(**roles, missing=missing), thresholds)


def test_at_most_sets_take_the_reversed_relation():
    frame = pl.DataFrame({"area": [50, 60, 70, 80], "y": [1, 2, 1, 2]})
    relation = rs.Relation(gain="area")
    found = frame.select((Y <= 1).rough.region("area", relation=relation.reversed()))
    assert found["y"].to_list() == ["positive", "boundary", "boundary", "negative"]
    assert relation.reversed().reversed() == relation


@pytest.mark.parametrize(
    ("values", "radius"),
    [
        ([0.1, 0.4, 0.7000001], 0.3),
        (pl.Series([0.1, 0.4, 0.701], dtype=pl.Float32), 0.3),
        ([float("-inf"), float("-inf"), float("inf")], 1e300),
        ([2**62, 2**62 + 1, 2**62 + 3], 1.5),
        (pl.Series([0, 255, None], dtype=pl.UInt8), 1e40),
        ([Decimal("0.10"), Decimal("0.40"), Decimal("0.71")], 0.3),
        ([dt.date(2020, 1, day) for day in (1, 3, 6)], dt.timedelta(days=2, hours=23)),
        ([dt.datetime(2020, 1, 1, hour) for hour in (1, 3, 6)], dt.timedelta(hours=2)),
        ([dt.time(hour) for hour in (1, 3, 6)], dt.timedelta(hours=2)),
    ],
)
def test_a_value_just_on_the_radius_is_within_it(values, radius):
    frame = pl.DataFrame({"x": values, "y": [0, 1, 0]})
    relation = rs.Relation(within={"x": radius})
    assert rs.granulate(frame, "y").under(relation).dependency() == 1 / 3
    found = frame.select(Y.rough.consistent("x", relation=relation))
    assert found["y"].to_list() == [False, False, True]


GRADES = ["low", "mid", "high"]
GRADED = pl.DataFrame({"x": [*GRADES, "high"], "n": [1, 2, 3, 3], "y": [*GRADES, "mid"]})


@pytest.mark.parametrize(
    ("dtype", "order"),
    [
        (pl.Enum(GRADES), None),
        (pl.String, {"x": GRADES, "y": ["none", *GRADES]}),
        (pl.Categorical, {"x": GRADES, "y": GRADES}),
        (pl.Enum(sorted(GRADES)), {"x": GRADES, "y": GRADES}),
    ],
)
def test_text_is_ordered_by_its_enum_or_by_order(dtype, order, tmp_path):
    frame, relation = GRADED.cast({"x": dtype, "y": dtype}), rs.Relation(gain="x", order=order)
    rs.granulate(frame, "y", "x").save(tmp_path / "table.parquet")
    table = rs.load(tmp_path / "table.parquet")
    assert table.under(relation).approximations().select("union", "y", "lower").rows() == [
        ("at least", "mid", 3),
        ("at least", "high", 0),
        ("at most", "low", 1),
        ("at most", "mid", 2),
    ]
    assert frame.select(Y.rough.dependency("x", relation=relation)).item() == 0.5
    assert frame.select((Y != "low").rough.accuracy("x", relation=relation)).item() == 1


def test_bins_are_ordered_but_have_no_distances():
    table = rs.granulate(GRADED, "y", "n", discretize={"n": [2, 10]})
    assert table.under(rs.Relation(gain="n", order=GRADES)).dependency() == 1 / 4
    with pytest.raises(rs.OptionError, match="only the bins of 'n'"):
        table.under(rs.Relation(within={"n": 1}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain": "n"}, "classes need an order.*order="),
        ({"gain": "n", "order": ["low", "high"]}, "leaves out the class 'mid'"),
        ({"gain": "x", "order": GRADES}, "'x' is a gain or a cost.*Enum"),
        ({"gain": "x", "order": {"x": ["low"], "y": GRADES}}, "'x' leaves out 'high', 'mid'"),
        ({"gain": "n", "order": {"z": GRADES}}, "order names 'z'"),
        ({"within": {"x": 1}}, "radius needs numbers.*Take it out"),
        ({"within": {"n": dt.timedelta(1)}}, "must be a number"),
        ({"within": {"m": 1}}, "names 'm', but the conditions are 'x', 'n'"),
    ],
)
def test_a_relation_that_does_not_fit_the_columns_says_so(options, message):
    relation = rs.Relation(**options)
    with pytest.raises(rs.RsframeError, match=message):
        rs.granulate(GRADED, "y").under(relation)
    with pytest.raises(rs.RsframeError, match=message):
        GRADED.select(Y.rough.dependency(["x", "n"], relation=relation))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gain": "a", "cost": ["b", "a"]}, "'a' twice"),
        ({"gain": "a", "within": {"a": 1}}, "'a' twice"),
        ({"gain": cs.numeric()}, "names of attributes"),
        ({"within": 0.5}, "by name"),
        ({"within": {"a": -1}}, "at least 0"),
        ({"missing": "drop"}, "missing must be one of"),
        ({"gain": "a", "order": "abc"}, "order is a list"),
        ({"gain": "a", "order": [1, 1]}, "1 twice"),
        ({"order": [1, 2]}, "only under dominance"),
    ],
)
def test_a_relation_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(rs.OptionError, match=message):
        rs.Relation(**options)


def test_the_limit_counts_only_rows_that_must_be_compared(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "MOST_ROWS", 100)
    frame = pl.DataFrame({"x": range(400), "y": range(400)}).with_columns(shop=Y // 10)
    relation = rs.Relation(gain="x")
    assert rs.granulate(frame, "y", ["x", "shop"]).under(relation).dependency() == 1
    with pytest.raises(rs.LimitError, match=r"100 rows.*sample"):
        rs.granulate(frame, "y", "x").under(relation)
    with pytest.raises(rs.LimitError, match="100 rows"):
        frame.select(Y.rough.dependency("x", relation=relation))


@pytest.mark.parametrize("start", [pl.DataFrame, pl.LazyFrame])
def test_in_a_group_the_universe_is_the_group(start):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.integers(0, 3, 40) for name in "gaby"}).sort("g")
    frame = frame.with_columns(y=pl.when(pl.row_index() % 7 > 0).then(Y))
    relation = rs.Relation(gain="a")
    exprs = {
        "region": (Y.mean() < Y).rough.region(cs.by_name("a", "b"), relation=relation),
        "share": (Y > 0).rough.membership(["a", "b"], relation=relation),
        "gamma": Y.rough.dependency(["a", "b"], relation=relation),
    }
    apart = pl.concat(group.with_columns(**exprs) for group in frame.partition_by("g"))
    windows = start(frame).with_columns(**{name: x.over("g") for name, x in exprs.items()})
    assert_frame_equal(windows.lazy().collect(), apart)
    grouped = start(frame).group_by("g").agg(**exprs).lazy().collect().sort("g")
    assert_frame_equal(grouped.explode(cs.list()), apart.select(grouped.columns))
    assert start(frame).clear().with_columns(**exprs).lazy().collect().schema == apart.schema
    filtered = start(frame).with_columns(**exprs).filter(g=0).lazy().collect()
    assert_frame_equal(filtered, frame.with_columns(**exprs).filter(g=0))
