import datetime as dt
import math
import pickle
import re
from functools import partial

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.naive_bayes import CategoricalNB

import rsframe as rs
from tests.reference import BY, Space, frames, repeated

TINY = pl.DataFrame({"a": [0, 0, 1], "b": [0, 0, 1], "class": ["no", "no", "yes"]})
METHODS = ["naive", "granular"]
fit_naive = partial(rs.fit, method="naive")


def p_no(model, **columns):
    return model.score(pl.DataFrame({name: [x] for name, x in columns.items()}))["p_no"].item()


def probabilities(model, frame):
    return model.score(frame, keep=[], max_unknown=1).select(cs.starts_with("p_")).to_numpy()


@pytest.fixture(scope="module")
def customers():
    return rs.datasets.customers(3_000).drop("customer_id")


@pytest.fixture(scope="module", params=METHODS)
def model(request, customers):
    return rs.fit(customers, "outcome", method=request.param)


@pytest.mark.parametrize(("classes", "smoothing"), [(2, 1.0), (3, 0.3), (70, 1.0)])
def test_probabilities_equal_categorical_naive_bayes(classes, smoothing):
    random = np.random.default_rng(classes)
    x, y = random.integers(0, np.arange(2, 22), (20_000, 20)), random.integers(0, classes, 20_000)
    x[:, 1] = np.where(random.random(len(y)) < 0.5, y % 3, x[:, 1])
    frame = pl.DataFrame(x).with_columns(y=y)
    model = fit_naive(frame, "y", prior_by=frame.columns[:6], smoothing=smoothing)
    peer = CategoricalNB(alpha=smoothing, class_prior=model.priors()["prior"].to_numpy()).fit(x, y)
    np.testing.assert_allclose(
        probabilities(model, frame), peer.predict_proba(x), atol=1e-9, rtol=0
    )
    assert model.score(frame)["prediction"].to_list() == peer.predict(x).tolist()


@given(frames, frames, st.sampled_from(["skip", "value"]), st.sampled_from([1, 15]))
def test_nulls_and_unseen_values_follow_the_definition(train, test, missing, copies):
    train = train.with_columns(pl.col("w") * copies)
    model = fit_naive(train, "y", weight="w", discretize=None, missing=missing, prior="frequency")
    rows = repeated(train).fill_nan(None).drop_nulls("y").to_dicts()
    for row, found in zip(test.fill_nan(None).to_dicts(), probabilities(model, test), strict=True):
        scores = []
        for label in model.classes:
            score = sum(r["y"] == label for r in rows)
            for name in BY:
                learns_null = missing == "value" and sum(r[name] is None for r in rows) >= 30
                present = [r for r in rows if r[name] is not None or learns_null]
                seen, own = (
                    {r[name] for r in present},
                    [r[name] for r in present if r["y"] == label],
                )
                if row[name] in seen:
                    score *= (own.count(row[name]) + 1) / (len(own) + len(seen))
            scores.append(score)
        assert found == pytest.approx(np.array(scores) / sum(scores), abs=1e-12)


@given(frames)
def test_the_default_prior_equals_the_reference(frame):
    expected = [float(each[3]) for each in Space.of(frame, BY, "w").priors().values()]
    found = fit_naive(frame, "y", weight="w", discretize=None).priors()["prior"]
    assert found.to_list() == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("unknown", [2, -1, 2**40, None, math.nan, 0.5])
def test_an_unknown_value_is_skipped(unknown):
    assert p_no(fit_naive(TINY, "class"), a=unknown, b=0) == pytest.approx(9 / 11)


def test_rows_that_say_nothing_get_the_prior():
    assert p_no(fit_naive(TINY, "class"), a=None, b=None) == pytest.approx(2 / 3)
    assert p_no(fit_naive(TINY, "class", []), a=1) == pytest.approx(2 / 3)
    unsmoothed = fit_naive(TINY, "class", smoothing=0)
    assert p_no(unsmoothed, a=0, b=1) == pytest.approx(2 / 3)
    assert p_no(unsmoothed, a=1, b=1) == 0


@pytest.mark.parametrize(
    "prior",
    ["uniform", {"no": 2, "yes": 2}, lambda table: table["accuracy"], lambda _: pl.col("accuracy")],
)
def test_priors_are_normalised_and_ties_go_to_the_first_class(prior):
    scored = fit_naive(TINY, "class", prior=prior).score(
        pl.DataFrame({"a": [7], "b": [7]}), keep=[]
    )
    assert scored.row(0) == ("no", 0.5, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": {"no": 0, "yes": 0}}, "0 for every class"),
        ({"prior": {"no": 1, "yes": -1}}, "'yes' is negative"),
        ({"prior": {"no": 1}}, "lacks the class 'yes'"),
        ({"prior": {"no": 1, "yes": 1, "maybe": 1}}, "'maybe' is not a class"),
        ({"prior": lambda _: [1]}, "one number for each"),
        ({"prior": "bayes"}, "must be one of"),
        ({"smoothing": -1}, "smoothing"),
        ({"method": "forest"}, "method"),
        ({"missing": "drop"}, "missing"),
        ({"seed": -1}, "seed"),
        ({"by": [pl.col("a") + 1]}, "is an expression"),
        ({"prior_by": pl.col("a") > 0}, "is an expression"),
        ({"smooth": 1}, "smooth"),
    ],
)
def test_bad_options_say_which(options, message):
    with pytest.raises(rs.OptionError, match=message):
        rs.fit(TINY, "class", **{"method": "naive"} | options)


def test_a_rough_prior_of_zero_draws_a_warning():
    patients = rs.datasets.pawlak_example_2()
    with pytest.warns(rs.RsframeWarning, match=r"prior of '\+' is 0") as caught:
        model = fit_naive(patients, "test", weight="support", prior="rough")
    assert caught[0].filename == __file__
    assert set(model.score(patients)["p_+"]) == {0}
    with pytest.warns(rs.RsframeWarning, match="frequency prior is used"):
        model = fit_naive(patients, "test", "age", weight="support", prior="rough", prior_by="sex")
    assert model.priors()["prior"].to_list() == [480 / 900, 420 / 900]
    assert model.attributes == ["age"]


def test_weights_that_look_like_shares_draw_a_warning():
    with pytest.warns(rs.RsframeWarning, match="look like shares"):
        fit_naive(TINY.with_columns(w=1 / 3), "class", weight="w")


@pytest.mark.parametrize("method", METHODS)
def test_one_class_and_no_rows(method):
    model = rs.fit(TINY.head(2), "class", method=method)
    assert model.score(TINY, keep=[]).rows() == [("no", 1)] * 3
    assert model.score(TINY.clear()).schema == model.score(TINY).schema
    assert p_no(rs.fit(TINY, "class", [], method=method), a=1) == pytest.approx(2 / 3)
    with pytest.raises(rs.DataError, match="No row"):
        rs.fit(TINY.clear(), "class", method=method)


def test_values_match_whatever_their_dtype_or_company(model, customers):
    expected = probabilities(model, customers)
    recast = customers.select(reversed(customers.columns)).cast(
        {
            "plan": pl.Categorical,
            "contract": pl.Enum(["yearly", "weekly", "monthly", "biennial"]),
            "age": pl.Float32,
            "months": pl.UInt8,
            "support_calls": pl.Float64,
        }
    )
    np.testing.assert_array_equal(probabilities(model, recast), expected)
    np.testing.assert_array_equal(probabilities(model, customers[[5]]), expected[[5]])
    blanks = [pl.lit(None, dtype) for dtype in (pl.String, pl.Null, pl.Int8)] + [pl.lit(math.nan)]
    first, *others = (probabilities(model, customers.with_columns(plan=blank)) for blank in blanks)
    assert all(np.array_equal(first, other) for other in others)


def test_a_missing_or_mistyped_column_is_named(model, customers):
    for frame in (customers, customers.lazy()):
        with pytest.raises(rs.ColumnError, match="no column 'plan'"):
            model.score(frame.drop("plan"))
        with pytest.raises(rs.ColumnError, match="'months' holds text"):
            model.score(frame.cast({"months": pl.String}))
    with pytest.raises(rs.ColumnError, match="lacks 'plan'"):
        customers.select(pl.struct(pl.exclude("plan")).rough.score(model))


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow])
def test_a_broken_frame_in_memory_draws_a_warning(model, customers, convert):
    broken = customers.with_columns(plan=" " + pl.col("plan"))
    with pytest.warns(rs.RsframeWarning, match="'plan' is 0% null and 100% unseen") as caught:
        model.score(convert(broken))
    assert [each.filename for each in caught] == [__file__]
    with pytest.warns(rs.RsframeWarning, match="'plan'"):
        broken.rough.score(model)
    model.score(convert(broken), max_unknown=1)
    model.score(convert(broken.head(99)))


def test_every_way_to_score_agrees(model, customers, tmp_path):
    options = {"thresholds": (0.9, 0.1), "explain": 2}
    expected = model.score(customers, [], **options)
    model.score_parquet(customers, tmp_path / "out.parquet", [], **options)
    model.save(tmp_path / "model.rough")
    as_struct = pl.struct(pl.all()).rough.score(model, **options)
    for found in (
        customers.rough.score(model, [], **options),
        customers.lazy().rough.score(model, [], **options).collect(),
        customers.select(as_struct).unnest("scores"),
        customers.lazy().select(as_struct).unnest("scores").collect(),
        model.score(customers.to_arrow(), [], **options),
        pl.read_parquet(tmp_path / "out.parquet"),
        rs.load(tmp_path / "model.rough").score(customers, [], **options),
        pickle.loads(pickle.dumps(model)).score(customers, [], **options),
    ):
        assert_frame_equal(found, expected, check_exact=True)


def test_filter_and_head_reach_the_scan(model, customers, tmp_path):
    customers.write_parquet(tmp_path / "rows.parquet")
    scored = model.score(tmp_path / "rows.parquet")
    assert "SELECTION" in scored.filter(pl.col("months") > 60).explain()
    assert "SLICE: " in scored.head(3).explain().split("SCAN")[-1]


@pytest.mark.parametrize("outputs", ["p_stay", ["reason_2", "new_prediction"], ("verdict",)])
def test_only_the_outputs_asked_for_are_given(model, customers, outputs):
    options = {"thresholds": (0.9, 0.1), "explain": 2, "prefix": "new_"}
    names = [outputs] if isinstance(outputs, str) else outputs
    expected = model.score(customers, **options).select(
        "plan", *("new_" + name.removeprefix("new_") for name in names)
    )
    options["outputs"] = outputs
    as_struct = pl.struct(pl.all()).rough.score(model, **options)
    for found in (
        model.score(customers, ["plan"], **options),
        model.score(customers.lazy(), ["plan"], **options).collect(),
        customers.select("plan", as_struct).unnest("scores"),
    ):
        assert_frame_equal(found, expected, check_exact=True)


def test_the_work_for_other_outputs_is_skipped(model, customers):
    def plan_size(**options):
        as_struct = pl.struct(pl.all()).rough.score(model, outputs="p_stay", **options)
        plans = model.score(customers.lazy(), outputs="p_stay", **options), as_struct
        return [
            len(plan.explain(optimized=False)) for plan in (plans[0], plans[0].select(plans[1]))
        ]

    assert plan_size(thresholds=(0.9, 0.1)) == plan_size()
    assert plan_size(explain=3) == plan_size(explain=1)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["p_gone"], "choices are 'prediction', 'p_leave', 'p_stay', 'p_upgrade'"),
        (["verdict"], "with the option thresholds"),
        (["reason_1"], "with the option explain"),
        (["plan"], "go in keep"),
        ([], "at least one"),
        (7, "no output 7"),
    ],
)
def test_an_unknown_output_lists_the_choices(model, customers, outputs, message):
    with pytest.raises(rs.OptionError, match=message):
        model.score(customers, outputs=outputs)


def test_only_outputs_that_are_given_can_clash(model, customers):
    frame = customers.with_columns(prediction=0)
    assert model.score(frame, outputs="p_stay").columns == [*frame.columns, "p_stay"]


def test_one_call_leaves_no_trace_in_the_next(model, customers):
    fresh, rows = pickle.loads(pickle.dumps(model)), customers.head(5)
    blank = rows.with_columns(months=pl.lit(None, pl.String))
    for frame, keep, options in (
        (rows, None, {}),
        (rows.cast({"plan": pl.Categorical, "months": pl.Float32}), None, {}),
        (rows.select(reversed(rows.columns)), None, {}),
        (rows, [pl.col("months") + 1], {}),
        (rows, [pl.col("months") + 2], {}),
        (rows, [], {"explain": 1, "target_class": "stay"}),
        (rows, [], {"explain": 1, "target_class": "leave"}),
        (blank, [], {}),
    ):
        expected = fresh.score(frame.lazy(), keep, **options).collect()
        assert_frame_equal(model.score(frame, keep, **options), expected)
    with pytest.raises(rs.ColumnError, match="'months' holds text"):
        model.score(rows.cast({"months": pl.String}), [])


def test_any_struct_is_scored_in_any_context(model, customers):
    expected = model.score(customers, [], explain=1).to_struct("scores")
    frame = customers.with_row_index().with_columns(held=pl.struct(pl.all()), raw="months")
    renamed = pl.struct(pl.exclude("months", "held"), months="raw")
    for struct in (pl.struct(customers.columns), pl.col("held"), renamed):
        scores = struct.rough.score(model, explain=1)
        grouped = frame.group_by(pl.col("index") // 1_000, maintain_order=True).agg(scores)
        assert frame.select(scores).to_series().equals(expected)
        assert grouped["scores"].explode().equals(expected)


def test_an_old_prediction_never_passes_for_a_new_one(model, customers):
    scored = model.score(customers)
    with pytest.raises(rs.ColumnError, match="prefix"):
        model.score(scored)
    again = model.score(scored, ["prediction"], prefix="new_")
    assert again["new_prediction"].to_list() == again["prediction"].to_list()


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series([True, True, False]),
        pl.Series([7, 7, -2], dtype=pl.Int8),
        pl.Series([0.5, 0.5, math.inf]),
        pl.Series(["z", "z", "a"], dtype=pl.Enum(["z", "unused", "a"])),
        pl.Series(["z", "z", "a"], dtype=pl.Categorical),
        pl.Series([dt.date(2020, 1, 1)] * 2 + [dt.date(1960, 1, 1)]),
        pl.Series([b"a", b"a", b"\xff"]),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_predictions_have_the_decisions_dtype_after_saving(labels, tmp_path):
    fit_naive(TINY.with_columns(labels.alias("class")), "class").save(tmp_path / "model")
    model = rs.load(tmp_path / "model")
    assert model.classes == sorted(set(labels))
    for frame in (TINY, TINY.lazy()):
        found = model.score(frame).lazy().collect()["prediction"]
        assert (found.dtype, found.to_list()) == (labels.dtype, labels.to_list())


def test_several_decision_columns_predict_a_struct(tmp_path):
    fit_naive(TINY, ["class", "b"]).save(tmp_path / "model")
    for frame in (TINY, TINY.lazy()):
        scored = rs.load(tmp_path / "model").score(frame, keep=[]).lazy().collect()
        assert scored.columns == ["prediction", "p_no_0", "p_yes_1"]
        assert scored["prediction"][0] == {"class": "no", "b": 0}


def test_a_sum_of_tables_fits_the_model_of_all_the_rows(customers):
    direct = fit_naive(customers, "outcome")
    parts = customers.head(1_000), customers.tail(2_000)
    for discretize in (None, direct.bins):
        old, new = (rs.granulate(part, "outcome", discretize=discretize) for part in parts)
        found = probabilities(fit_naive(old + new), customers)
        np.testing.assert_allclose(found, probabilities(direct, customers), atol=1e-12)


def test_identifiers_and_dates_are_left_out_unless_named():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "row": np.arange(200),
            "account_id": random.choice(10**9, 200, replace=False),
            "income": random.choice(10**9, 200, replace=False),
            "reading": np.arange(200) / 8,
            "y": random.integers(0, 2, 200),
        }
    ).with_columns(
        email=pl.format("{}@example.org", "income"),
        day=pl.date(2024, 1, 1) + pl.duration(days=pl.col("row") % 9),
    )
    with pytest.warns(rs.RsframeWarning, match="'row' is an identifier"):
        model = rs.fit(frame, "y")
    assert sorted(model.ignored) == ["account_id", "day", "email", "row"]
    assert model.attributes == ["income", "reading"]
    assert rs.fit(frame, "y", ["row", "day", "email"]).attributes == ["row", "day", "email"]


def test_tuned_smoothing_is_light_on_signal_and_heavy_on_noise():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 300)
    frame = pl.DataFrame({"signal": y, "noise": random.integers(0, 20, 300), "y": y})
    signal, noise = fit_naive(frame, "y", smoothing="tuned")._learned.strengths
    assert signal < 0.1
    assert noise > 4


def test_a_model_prints_its_held_out_figures_beside_guessing(model, customers, tmp_path):
    model.save(tmp_path / "model")
    assert repr(rs.load(tmp_path / "model")) == repr(model)
    own, guessed = re.findall(r"(?:this model|guessing) +([\d.]+)% +([\d.]+)", repr(model))
    fresh = rs.evaluate(model, rs.datasets.customers(20_000, seed=9)).metrics
    assert float(own[0]) / 100 == pytest.approx(fresh["accuracy"].item(), abs=0.025)
    assert float(own[1]) == pytest.approx(fresh["log_loss"].item(), abs=0.04)
    shares = customers["outcome"].value_counts(normalize=True)["proportion"]
    assert list(map(float, guessed)) == pytest.approx([100 * shares.max(), shares.entropy()], 0.001)


def test_likelihoods_are_smoothed_counts():
    assert fit_naive(TINY, "class", "a").likelihoods().rows() == [
        ("a", "0", "no", 2, 3 / 4),
        ("a", "0", "yes", 0, 1 / 3),
        ("a", "1", "no", 0, 1 / 4),
        ("a", "1", "yes", 1, 2 / 3),
    ]


def test_explanations_add_up_to_the_score(model, customers):
    frame = customers.head(200).with_columns(plan=pl.col("plan").replace("plus", "new"))
    parts = model.explain(frame)
    sums = parts.group_by("row").agg(cs.starts_with("score_").sum()).sort("row").drop("row")
    odds = np.exp(sums.to_numpy())
    np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), probabilities(model, frame))
    assert set(parts["term"]) - {"baseline"} == {"prior", *model.terms()["term"]}
    expected = [f"contract = {value}" for value in frame["contract"]]
    assert parts.filter(term="contract")["condition"].to_list() == expected
    unknown = parts.filter(pl.col("condition").str.contains("plan is null or unseen"))
    assert unknown.height
    assert not unknown.select(cs.starts_with("score_")).to_numpy().any()


def test_reasons_are_the_terms_that_most_favour_the_prediction(model, customers):
    frame = customers.head(50)
    scored, parts = model.score(frame, explain=2), model.explain(frame)
    shares = dict(model.priors().select("outcome", "frequency").rows())
    for at, row in enumerate(scored.iter_rows(named=True)):
        mean = sum(pl.col(f"score_{label}") * share for label, share in shares.items())
        push = pl.col(f"score_{row['prediction']}") - mean
        best = parts.filter(pl.col("condition").is_not_null(), push > 0, row=at).sort(-push)
        assert [row["reason_1"], row["reason_2"]] == [*best["condition"], None, None][:2]


def test_the_granular_method_learns_what_no_single_attribute_says():
    frame = pl.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 5)), list("abcde"))
    frame = frame.with_columns(y=pl.col("a") ^ pl.col("b"))
    model = rs.fit(frame, "y", method="granular")
    assert model.score(frame)["prediction"].to_list() == frame["y"].to_list()
    assert {"a", "b"} <= set(model.terms()["term"][0].split(" × "))


@pytest.mark.parametrize("method", METHODS)
def test_verdicts_keep_their_promise_where_naive_posteriors_do_not(method):
    copies = {f"copy{n}": "usage_gb" for n in range(5)}
    train, test = (
        rs.datasets.customers(20_000, seed=seed).drop("customer_id", "plan").with_columns(**copies)
        for seed in (0, 1)
    )
    model, right = (
        rs.fit(train, "outcome", method=method),
        pl.col("prediction") == pl.col("outcome"),
    )
    scored = model.score(test, thresholds=(0.8, 0.2))
    assert set(scored["verdict"]) == {"accept", "defer"}
    assert scored.filter(verdict="accept").select(right.mean()).item() >= 0.8

    scored = model.score(test, thresholds=(0.8, 0.05), target_class="upgrade")
    upgrades = (pl.col("outcome") == "upgrade").mean()
    assert scored.filter(verdict="reject").select(upgrades).item() <= 0.05
    # Three standard errors of a rate among the 4,000 held-out rows.
    assert abs(scored.select(pl.col("calibrated").mean() - upgrades).item()) < 0.02
    if method == "naive":
        sure = scored.filter(pl.col("p_upgrade") >= 0.9)
        assert sure.select(upgrades).item() < 0.8
        assert "accept" not in sure["verdict"]


def test_one_threshold_never_defers(model, customers):
    scored = model.score(customers, thresholds=(0.7, 0.1), target_class="leave")
    level = scored["calibrated"].sort()[1_500]
    scored = model.score(customers, thresholds=(level, level), target_class="leave")
    expected = ["accept" if each >= level else "reject" for each in scored["calibrated"]]
    assert scored["verdict"].to_list() == expected


def test_a_lazy_frames_input_is_never_the_target(model, customers, tmp_path):
    source, target = tmp_path / "in.parquet", tmp_path / "out.parquet"
    customers.write_parquet(source)
    for _ in range(2):
        model.score_parquet(rs.scan(source), target)
    for path in (source, target):
        before = path.read_bytes()
        with pytest.raises(rs.WriteError, match="is an input"):
            model.score_parquet(rs.scan(path), path, keep=[])
        assert path.read_bytes() == before


def test_a_misspelt_option_for_scoring_is_named(model, customers):
    with pytest.raises(rs.OptionError, match="'treshold'"):
        model.score(customers, treshold=0.9)


@pytest.mark.parametrize("options", [{"nominal": "x"}, {"discretize": {"x": [0.2, 0.3, 0.7]}}])
def test_narrow_floats_match_the_values_that_they_spell(options):
    frame = pl.DataFrame({"x": [0.1, 0.2, 0.3, 0.7] * 9, "y": list("abab") * 9})
    scored = fit_naive(frame, "y", **options).score(frame.cast({"x": pl.Float32}))
    assert scored["prediction"].to_list() == frame["y"].to_list()


def test_a_column_of_nan_matches_text_in_files_too(tmp_path):
    frame = pl.DataFrame({"x": ["a", None] * 30, "y": ["p", "q"] * 30})
    frame.write_parquet(tmp_path / "full.parquet")
    frame.with_columns(x=math.nan).write_parquet(tmp_path / "blank.parquet")
    for scorer in (fit_naive(frame, "y", missing="value"), rs.granulate(frame, "y").algorithm()):
        assert set(scorer.score(tmp_path / "blank.parquet").collect()["prediction"]) == {"q"}
    assert rs.granulate(tmp_path, "y").granules().select("x", "size").rows() == [
        ("a", 30),
        (None, 90),
    ]


def test_row_order_and_bins_do_not_decide_what_is_left_out():
    income = np.random.default_rng(0).choice(10**6, 500, replace=False)
    frame = pl.DataFrame({"income": np.sort(income), "user_id": np.arange(500)}).with_columns(
        day=pl.date(2024, 1, 1) + pl.duration(days="user_id"), y=pl.col("income") > 500_000
    )
    table = rs.granulate(frame, "y", discretize="auto")
    for arguments, options in (((table,), {}), ((frame, "y"), {"discretize": table.bins})):
        with pytest.warns(rs.RsframeWarning, match="Left out"):
            assert rs.fit(*arguments, **options).attributes == ["income"]


def test_a_model_of_an_expression_is_not_measured_against_the_raw_column(tmp_path):
    frame, flipped = TINY.with_columns(pl.col("class") == "no"), ~pl.col("class")
    rs.granulate(frame, flipped).save(tmp_path / "table")
    table = rs.load(tmp_path / "table")
    fit_naive(table + table).save(tmp_path / "model")
    for model in (fit_naive(frame, flipped), rs.load(tmp_path / "model")):
        with pytest.raises(rs.OptionError, match="predicts an expression"):
            rs.evaluate(model, frame)
        assert rs.evaluate(model, frame, decision=flipped).metrics["accuracy"].item() == 1


def test_a_folder_that_is_read_or_only_partly_rescored_is_left_alone(tmp_path):
    model, events, scored = rs.fit(TINY, "class"), tmp_path / "events", tmp_path / "scored"
    for name in ("a.parquet", "later/b.parquet"):
        TINY.write_parquet(events / name, mkdir=True)
    model.score_parquet(events, scored, keep=["a", "b"])
    before = sorted(tmp_path.rglob("*"))
    for source, target in (
        (events / "a.parquet", scored),
        (events / "later", scored),
        (rs.scan(events), events),
        (rs.scan(scored), scored),
    ):
        with pytest.raises(rs.WriteError):
            model.score_parquet(source, target, keep=[])
    assert sorted(tmp_path.rglob("*")) == before


def test_scores_past_the_range_of_a_float_stay_exact():
    # Each column alone gives odds of 101 to 1, so 200 of them give about e to the power of 923.
    frame = pl.DataFrame({f"a{at}": [0, 1] for at in range(200)} | {"y": [0, 1], "w": [100, 100]})
    model = fit_naive(frame, "y", weight="w")
    nearly_even = pl.DataFrame({f"a{at}": [int(at <= 100)] for at in range(200)})
    assert model.score(frame, keep=[]).rows() == [(0, 1, 0), (1, 0, 1)]
    assert model.score(nearly_even)["p_1"].item() == pytest.approx(101**2 / (101**2 + 1), abs=1e-12)


def test_scoring_takes_the_options_for_reading_and_numpy_integers(tmp_path):
    model = fit_naive(pl.DataFrame({"a": [0, 0, 1], "y": ["no", "no", "yes"]}), "y")
    path = tmp_path / "rows.csv"
    path.write_text("a:b\n1:x\n")
    scored = model.score(path, separator=":", explain=np.int64(1)).collect()
    assert scored.select("b", "prediction", "reason_1").rows() == [("x", "yes", "a = 1")]
    assert model.explain(path, separator=":")["condition"].to_list() == [None, "a = 1"]
    with pytest.raises(rs.OptionError, match="Did you mean 'explain'"):
        model.score(path, separator=":", explains=1)


@pytest.mark.parametrize("smoothing", [1, 0])
def test_a_wide_model_scores_by_its_tables_through_every_way_in(smoothing):
    rng = np.random.default_rng(0)
    # Tables this large cannot be fused, so each has a key of its own.
    frame = pl.DataFrame(rng.integers(0, 200, (3_000, 110))).with_columns(
        y=rng.integers(0, 3, 3_000)
    )
    model = rs.fit(frame, "y", method="naive", smoothing=smoothing, discretize=None)
    rows = frame.head(20)
    scores = model.explain(rows).group_by("row").agg(pl.sum("^score_.*$")).sort("row").drop("row")
    odds = np.exp(scores.to_numpy() - scores.to_numpy().max(axis=1, keepdims=True))
    for scored in (
        model.score(rows, []),
        model.score(frame.lazy(), []).head(20).collect(),
        rows.select(pl.struct(pl.all()).rough.score(model)).unnest("scores"),
    ):
        assert scored.drop("prediction").to_numpy() == pytest.approx(odds / odds.sum(1)[:, None])
    only = rows.select(pl.struct(pl.all()).rough.score(model, outputs="p_1")).unnest("scores")
    assert_frame_equal(only, model.score(rows, []).select("p_1"))
