import datetime as dt
import math
from decimal import Decimal
from fractions import Fraction as F
from itertools import permutations

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given
from polars.testing import assert_frame_equal

import rsframe as rs
from rsframe.analysis.approximations import chance
from rsframe.datasets import pawlak_example_1, pawlak_example_2
from tests.reference import Space, frames, repeated, subsets, threshold_pairs


def plain(frame):
    return frame.with_columns((cs.enum() | cs.categorical()).cast(pl.String))


@pytest.fixture
def patients():
    return rs.granulate(pawlak_example_2(), "test", weight="support")


def test_pawlaks_first_example_gives_the_exact_fractions():
    rules = rs.granulate(pawlak_example_1(), "test", weight="support").rules()
    assert rules.rows() == [
        ("no", "+", 1998, 1998 / 100_000, 1 / 50, 1998 / 2093),
        ("no", "-", 97902, 97902 / 100_000, 49 / 50, 97902 / 97907),
        ("yes", "+", 95, 95 / 100_000, 19 / 20, 95 / 2093),
        ("yes", "-", 5, 5 / 100_000, 1 / 20, 5 / 97907),
    ]


def test_pawlaks_second_example_gives_the_exact_fractions(patients):
    assert patients.rules().drop("strength").rows() == [
        ("no", "old", "man", "-", 100, 1, 5 / 21),
        ("no", "young", "woman", "-", 220, 1, 11 / 21),
        ("yes", "middle", "woman", "+", 80, 4 / 7, 1 / 6),
        ("yes", "middle", "woman", "-", 60, 3 / 7, 1 / 7),
        ("yes", "old", "man", "+", 400, 10 / 11, 5 / 6),
        ("yes", "old", "man", "-", 40, 1 / 11, 2 / 21),
    ]
    assert patients.approximations().rows() == [
        ("+", 480, 0, 580, 580, 0),
        ("-", 420, 320, 900, 580, 16 / 45),
    ]
    assert patients.dependency() == 16 / 45
    priors = patients.priors()
    assert priors["rough_mass"].to_list() == pytest.approx([0, 1184 / 2025], abs=1e-15)
    assert priors["rough"].to_list() == [0, 1]
    assert priors["blended"][0] == pytest.approx(0.51185, abs=5e-6)


@given(frames, subsets, threshold_pairs)
def test_regions_equal_the_reference(frame, by, thresholds):
    space, table = Space.of(frame, by, "w"), rs.granulate(frame, "y", by, weight="w")
    for ours, theirs in ((thresholds, thresholds), (rs.Thresholds.bayesian(), "bayesian")):
        expected = [
            (label, space.size(rows), *map(space.size, space.regions(rows, theirs)))
            for label, rows in space.classes.items()
        ]
        found = table.approximations(thresholds=ours)
        assert found.select("y", "size", "lower", "upper").rows() == expected
        assert table.dependency(thresholds=ours) == float(space.dependency(theirs))


@given(frames, subsets)
def test_priors_equal_the_reference(frame, by):
    expected = Space.of(frame, by, "w").priors()
    for label, *found in rs.granulate(frame, "y", by, weight="w").priors().rows():
        assert found == pytest.approx([x and float(x) for x in expected.pop(label)], abs=1e-14)
    assert not expected


@given(frames, subsets)
def test_pawlaks_equations_hold(frame, by):
    rules = rs.granulate(frame, "y", by, weight="w").rules()
    granule = by or pl.lit(0)
    strength, certainty, coverage = map(pl.col, ("strength", "certainty", "coverage"))
    rules = rules.with_columns(e=strength.sum().over(granule), h=strength.sum().over("y"))
    of_granule, of_class = pl.col("e"), pl.col("h")
    differences = [
        certainty.sum().over(granule) - 1,
        coverage.sum().over("y") - 1,
        (certainty * of_granule).sum().over("y") - of_class,
        (coverage * of_class).sum().over(granule) - of_granule,
        coverage * of_class / of_granule - certainty,
        certainty * of_granule / of_class - coverage,
    ]
    assert rules.select(pl.max_horizontal(d.abs() for d in differences).max()).item() < 1e-12


@given(frames, subsets)
def test_weights_are_repeated_rows_and_order_is_nothing(frame, by):
    weighted = rs.granulate(frame, "y", by, weight="w")
    expanded = rs.granulate(repeated(frame).reverse(), "y", by)
    for result in ("rules", "granules", "priors"):
        ours, theirs = (plain(getattr(table, result)()) for table in (weighted, expanded))
        assert_frame_equal(ours, theirs, check_exact=True)


@given(frames, frames, subsets)
def test_parts_add_up_and_select_forgets(first, second, by):
    recast = second.cast({"a": pl.Int8, "b": pl.Categorical}).select("y", "w", "c", "b", "a")
    added = rs.granulate(first, "y", weight="w") + rs.granulate(recast, "y", weight="w")
    whole = rs.granulate(pl.concat([first, second]), "y", by, weight="w")
    assert_frame_equal(plain(added.select(by).rules()), plain(whole.rules()), check_exact=True)
    assert added.select(by).dependency() <= added.dependency()


@given(frames, subsets, threshold_pairs)
def test_lazy_plans_equal_tables(frame, by, thresholds):
    for missing in ("value", "drop"):
        options = {"weight": "w", "missing": missing}
        table = rs.granulate(frame, "y", by, **options)
        for result, more in (
            ("granules", {}),
            ("rules", {"min_certainty": 0.5, "measures": "all"}),
            ("approximations", {"thresholds": thresholds}),
            ("priors", {}),
        ):
            plan = getattr(frame.lazy().rough, result)("y", by, **options, **more)
            assert_frame_equal(plain(plan.collect()), plain(getattr(table, result)(**more)))


def test_a_lazy_plan_reads_nothing_until_it_is_collected():
    calls = []
    lazy = pl.defer(lambda: calls.append(1) or pawlak_example_2(), schema=pawlak_example_2().schema)
    plans = [getattr(lazy.rough, name)("test", weight="support") for name in ("rules", "priors")]
    assert not calls
    assert [plan.collect().height for plan in plans] == [6, 2]
    with pytest.raises(rs.OptionError, match="cannot learn cuts"):
        lazy.rough.rules("test", discretize="auto")


@pytest.mark.parametrize(
    ("columns", "granules"),
    [
        ({"a": ["x y", "x"], "b": ["z", "y z"]}, 2),
        ({"a": [None, "", "NA"]}, 3),
        ({"a": [0.0, -0.0, None, math.nan]}, 2),
        ({"a": [2**63 - 1, 2**63 - 2, -(2**63)]}, 3),
        ({"a": pl.Series([2**64 - 1, 2**64 - 2], dtype=pl.UInt64)}, 2),
        ({"a": pl.Series([-128, 127, None], dtype=pl.Int8)}, 3),
        ({"a": [Decimal("1.10"), Decimal("1.1"), Decimal("1.11")]}, 2),
        ({"a": [dt.date(2020, 1, 1), None], "b": [[1], [1, 2]], "c": [b"x", b"y"]}, 2),
        ({"a": [None, None], "b": pl.Series([None, None], dtype=pl.String)}, 1),
        ({"a": [str(n) for n in range(256)] + [None]}, 257),
    ],
)
def test_different_rows_never_share_a_granule(columns, granules, tmp_path):
    frame = pl.DataFrame(columns).with_columns(y=pl.row_index() % 2)
    table = rs.granulate(frame, "y")
    expected = frame.drop("y").fill_nan(None).unique()
    assert table.granules().height == granules
    assert_frame_equal(plain(table.granules()).select(*columns), expected, check_row_order=False)
    assert len(table.sentences()) == table.flow_graph().edges.height
    table.save(tmp_path / "table.rough")
    assert_frame_equal(rs.load(tmp_path / "table.rough").rules(), table.rules())


def test_keys_wider_than_a_word_stay_exact():
    # 130 columns of two values, and rows that differ in one column each.
    frame = pl.DataFrame(np.eye(130, dtype=np.int64)).with_columns(y=pl.row_index() % 100)
    table = rs.granulate(pl.concat([frame, frame.head(1).with_columns(y=pl.col("y") + 99)]), "y")
    assert_frame_equal(table.granules().drop("size", "consistent"), frame.drop("y").reverse())
    assert table.dependency() == 129 / 131
    assert table.approximations().filter(pl.col("boundary") > 0)["y"].to_list() == [0, 99]


@pytest.mark.parametrize(
    "name", ["index", "len", "size", "support", "^a.*$", "*", "count", "class", "key0", "0", "if"]
)
def test_any_column_name_works(name):
    frame = pl.DataFrame({"ab": [0, 0, 1], "other": [1, 1, 1], "y": ["p", "q", "q"]})
    expected = rs.granulate(frame, "y").rules().rows()
    for renamed, decision in ((frame.rename({"ab": name}), "y"), (frame.rename({"y": name}), name)):
        renamed = renamed.rename({"other": "a1"})
        table = rs.granulate(renamed, decision)
        assert (table + table).select(table.attributes).dependency() == 1 / 3
        assert table.rules().columns[:3] == renamed.columns
        assert table.rules().rows() == renamed.lazy().rough.rules(decision).collect().rows()
        assert table.rules().rows() == expected
        assert table.granules().height == table.priors().height == 2
        assert len(table.sentences()) == table.flow_graph().edges.height == 3
        assert rs.fit(table).score(renamed, keep=[])["prediction"][2] == "q"
        assert rs.fit(renamed, decision).score(renamed).columns[:3] == renamed.columns


def test_a_taken_result_name_gets_a_suffix():
    frame = pl.DataFrame({"support": [7], "size": ["a"]})
    assert rs.granulate(frame, "size").rules().columns[:3] == ["support", "size", "support_rough"]
    assert rs.granulate(frame, "size").approximations().columns[:2] == ["size", "size_rough"]


def test_decisions_may_be_expressions_or_several_columns():
    frame = pl.DataFrame({"a": [1, 1, 2, 2], "delay": [5, 20, 30, None], "z": list("uuvv")})
    late = rs.granulate(frame, pl.col("delay") > 15)
    assert late.attributes == ["a", "z"]
    assert late.approximations().select("delay", "size").rows() == [(False, 1), (True, 2)]
    both = rs.granulate(frame, ["z", "delay"], [(pl.col("a") % 2).alias("odd")])
    assert both.rules().select("odd", "z", "delay").rows() == [
        (0, "v", 30),
        (1, "u", 5),
        (1, "u", 20),
    ]
    assert both.rules(target=("u", 20)).height == 1
    assert rs.granulate(frame, "z", cs.numeric()).attributes == ["a", "delay"]
    assert rs.granulate(frame, "z", pl.all(), weight="a").attributes == ["delay"]


def test_dropped_rows_stay_dropped_after_select():
    frame = pl.DataFrame({"a": [1, 1, 1], "b": [1.0, None, math.nan], "y": ["p", "q", "q"]})
    table = rs.granulate(frame, "y", missing="drop").select("a")
    assert table.approximations().select("y", "size").rows() == [("p", 1)]


def test_counts_pass_32_bits():
    frame = pl.DataFrame(
        {"a": [0, 0], "y": [1, 1], "w": pl.Series([2**32 - 1] * 2, dtype=pl.UInt32)}
    )
    table = rs.granulate(frame, "y", weight="w")
    assert (table + table).rules()["support"].item() == 4 * (2**32 - 1)


@pytest.mark.parametrize("bad", [-1.0, None, math.inf, math.nan])
def test_bad_weights_are_errors(bad):
    frame = pl.DataFrame({"a": [0, 1], "y": [0, 1], "w": [1.0, bad]})
    with pytest.raises(rs.DataError, match="negative, null or infinite"):
        rs.granulate(frame, "y", weight="w")
    with pytest.raises(pl.exceptions.PolarsError, match="weight: negative"):
        frame.lazy().rough.rules("y", weight="w").collect()
    with pytest.raises(pl.exceptions.PolarsError, match="weight: negative"):
        frame.select(pl.col("y").rough.support("a", weight="w"))


def test_a_table_without_rows_has_empty_results():
    table = rs.granulate(pawlak_example_2().clear(), "test", weight="support")
    assert table.rules().columns[3:] == ["test", "support", "strength", "certainty", "coverage"]
    assert table.granules().height == table.priors().height == table.select([]).rules().height == 0
    assert "no rows" in repr(table)
    with pytest.raises(rs.DataError, match="no rows"):
        table.dependency()


def test_tables_that_differ_say_how():
    frame = pl.DataFrame({"a": [1.0, 2.0], "b": [1, 2], "y": [0, 1]})
    table = rs.granulate(frame, "y", discretize={"a": [1.5]})
    for other, difference in (
        (table.select("a"), "attribute 'b'"),
        (rs.granulate(frame.rename({"y": "z"}), "z"), "'y' and 'z'"),
        (rs.granulate(frame, "y", missing="drop"), "missing='drop'"),
        (rs.granulate(frame, "y", discretize={"a": [1.6]}), "cuts differ for 'a'"),
        (
            rs.granulate(frame.cast({"b": pl.String}), "y", discretize=table.bins),
            "'b' holds numbers.*and text",
        ),
    ):
        with pytest.raises(rs.DataError, match=difference):
            table + other
    assert (table + rs.granulate(frame, "y", discretize=table.bins)).bins == table.bins


def test_adding_tables_never_rounds_values_together():
    whole = rs.granulate(pl.DataFrame({"a": [2**53, 2**53 + 1], "y": [0, 1]}), "y")
    floats = rs.granulate(pl.DataFrame({"a": [1.0], "y": [0]}), "y")
    with pytest.raises(rs.DataError, match="too large for a float"):
        whole + floats


def test_confirmation_measures_follow_their_definitions(patients):
    rule = patients.rules(measures="all").filter(age="old", test="+").row(0, named=True)
    h, e, both = F(480, 900), F(440, 900), F(400, 900)
    hit, alarm = both / h, (e - both) / (1 - h)
    expected = {
        "lift": both / e / h,
        "d": both / e - h,
        "r": math.log(both / e / h),
        "l": math.log(hit / alarm),
        "f": (hit - alarm) / (hit + alarm),
        "s": both / e - (h - both) / (1 - e),
        "b": both - h * e,
    }
    assert {name: rule[name] for name in expected} == pytest.approx(expected, abs=1e-14)


def test_filters_choose_rules_and_keep_their_measures(patients):
    assert patients.rules(target="+", min_support=100)["coverage"].to_list() == [5 / 6]
    assert patients.rules(min_certainty=4 / 7, min_coverage=1 / 6).height == 4
    assert patients.rules(min_lift=2)["test"].to_list() == ["-", "-"]
    assert isinstance(patients.rules(lazy=True), pl.LazyFrame)
    for bad in ({"target": "?"}, {"min_certainty": 90}, {"measures": "q"}, {"min_size": 1}):
        with pytest.raises(rs.OptionError):
            patients.rules(**bad)


def test_inverse_rules_rank_the_reasons_for_a_decision(patients):
    reasons = patients.rules(inverse=True, target="+")
    assert reasons.select("test", "age", "certainty", "coverage").rows() == [
        ("+", "old", 5 / 6, 10 / 11),
        ("+", "middle", 1 / 6, 4 / 7),
    ]
    assert patients.select("disease").sentences(inverse=True, min_certainty=1) == [
        "if test = + then disease = yes"
        "  (support 480, strength 0.5333, certainty 1, coverage 0.8276)"
    ]


def test_strengths_may_be_estimates(patients):
    shares = pawlak_example_2().with_columns(pl.col("support") / 900)
    estimated = rs.granulate(shares, "test", weight="support")
    assert_frame_equal(estimated.rules().drop("support"), patients.rules().drop("support"))
    assert_frame_equal(estimated.priors(), patients.priors())


def test_the_shuffled_dependency_is_the_mean_over_all_shuffles():
    frame = pl.DataFrame({"a": [0, 0, 0, 1, 1, 2], "y": list("ppqqqr")})
    shuffles = set(permutations(frame["y"]))
    gammas = [Space.of(frame.with_columns(y=pl.Series(y)), ["a"]).dependency() for y in shuffles]
    found = chance(rs.granulate(frame, "y")._counts)
    assert found == pytest.approx((1 / 6, sum(gammas) / len(gammas)))


def test_a_table_of_lone_rows_says_that_its_dependency_means_little():
    frame = pl.DataFrame({"x": np.linspace(0, 1, 50), "y": [0, 1] * 25})
    assert 'discretize="auto"' in repr(rs.granulate(frame, "y"))
    assert "discretize" not in repr(rs.granulate(frame, "y", discretize="quantile"))


def test_mistakes_in_the_arguments_are_named():
    frame = pawlak_example_2()
    for arguments, message in (
        (("tset",), "no column 'tset'.*'disease'"),
        (("test", ["age", "test"]), "both a condition and the decision"),
        (("test", ["age", "age"]), "'age' twice"),
        (("test", [pl.col("agee") == "old"]), "no column 'agee'"),
        (([],), "at least one"),
    ):
        with pytest.raises(rs.RsframeError, match=message):
            rs.granulate(frame, *arguments)
    with pytest.raises(rs.ColumnError, match="weight must be a number"):
        rs.granulate(frame, "test", weight="age")


def test_large_tables_agree_with_a_plain_group_by(tmp_path):
    frame = rs.datasets.customers(60_000).with_columns(
        tag=pl.format("t{}", pl.col("customer_id") % 50_000),
        outcome=pl.when(pl.col("months") > 1).then("outcome"),
    )
    by = ["plan", "age", "tag", "usage_gb"]
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=7_000)
    found = rs.granulate(tmp_path / "rows.parquet", "outcome", by).rules()
    expected = frame.drop_nulls("outcome").group_by(*by, "outcome").agg(support=pl.len())
    expected = expected.sort(*by, "outcome", nulls_last=True)
    assert_frame_equal(plain(found).select(expected.columns), expected, check_dtypes=False)


def test_a_plan_takes_targets_as_a_table_does():
    plan, both = pawlak_example_2().lazy().rough, ["test", "sex"]
    assert plan.rules(both, "age", target={"sex": "man", "test": "+"}).collect().height == 1
    for target in ("+", (1, "man")):
        with pytest.raises(rs.OptionError):
            plan.rules(both, target=target)


def test_nan_is_missing_inside_expressions_too():
    frame = pl.DataFrame({"a": list("xxyy"), "delay": [1.0, math.nan, 20.0, 30.0]})
    late = pl.col("delay") > 15
    for rules in (rs.granulate(frame, late).rules(), frame.lazy().rough.rules(late).collect()):
        assert rules.select("a", "delay", "support").rows() == [("x", False, 1), ("y", True, 2)]
    assert rs.granulate(frame, pl.col("delay").is_nan()).priors()["frequency"][1] == 1 / 4
    assert rs.granulate(frame, pl.col("delay").fill_nan(99) > 15).priors()["frequency"][1] == 3 / 4


def test_expressions_may_hold_selectors():
    frame = pl.DataFrame({"a": [1, 5, 9], "b": [9, 0, 1], "c": ["x", "y", "y"]})
    table = rs.granulate(frame, (pl.sum_horizontal(cs.integer()) > 6).alias("big"))
    assert (table.attributes, table.decision) == (["c"], ["big"])
    assert rs.granulate(frame, "c", cs.integer() > 3).granules().height == 2
    with pytest.raises(rs.DataError, match="Cannot evaluate"):
        rs.granulate(frame, pl.col("c").cast(pl.Int64))


def test_select_takes_what_granulate_takes():
    frame = rs.datasets.customers(300).drop("customer_id")
    table = rs.granulate(frame, "outcome", discretize={"age": [40]})
    for by in (
        cs.string(),
        cs.integer(),
        ["age", pl.col("months") > 12, pl.col("plan").str.head(1)],
    ):
        expected = rs.granulate(frame, "outcome", by, discretize=table.bins)
        assert_frame_equal(table.select(by).rules(), expected.rules())
    assert rs.fit(table, by=cs.string()).attributes == ["plan", "contract", "region", "device"]
    with pytest.raises(rs.OptionError, match="only the bins of 'age'"):
        table.select(pl.col("age") > 30)


@pytest.mark.parametrize(
    ("first", "second", "granules"),
    [
        (pl.Series(["a"]), pl.Series([math.nan]), 2),
        (pl.Series([0.1]), pl.Series([0.1], dtype=pl.Float32), 1),
        (pl.Series([1]), pl.Series([1.0]), 1),
        (pl.Series([1]).cast(pl.Datetime("ns")), pl.Series([0]).cast(pl.Datetime("us")), 2),
        (
            pl.Series([0]).cast(pl.Datetime("us", "UTC")),
            pl.Series([0]).cast(pl.Datetime("us", "Asia/Tokyo")),
            1,
        ),
    ],
)
def test_tables_add_by_value(first, second, granules):
    one, other = (rs.granulate(pl.DataFrame({"x": x, "y": [1]}), "y") for x in (first, second))
    assert (one + other).granules().height == (other + one).granules().height == granules


def test_files_of_integers_and_floats_are_never_rounded_together(tmp_path):
    pl.DataFrame({"z": [2**53, 2**53 + 1], "y": [0, 1]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"z": [1.0, None], "y": [0, 1]}).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(rs.ReadError, match=r"a\.parquet.*too large for a float"):
        rs.granulate(tmp_path, "y")


def test_weights_mean_the_same_every_way_in():
    frame = pl.DataFrame({"x": [1, 1, 1], "y": [1, 1, None], "w": [1, 3, None]})
    for weight in ("w", pl.lit(2)):
        assert rs.granulate(frame, "y", "x", weight=weight).rules()["support"].item() == 4
        assert frame.lazy().rough.rules("y", "x", weight=weight).collect()["support"].item() == 4
        assert frame.select(pl.col("y").rough.support("x", weight=weight))["y"][0] == 4
