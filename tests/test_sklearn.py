import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import rsframe as rs
from rsframe.sklearn import Discretizer, ReductSelector, RoughNBClassifier

RANDOM = np.random.default_rng(0)
Y = RANDOM.choice(["no", "yes"], 90)
FRAME = pl.DataFrame(
    {
        "class": np.where((Y == "yes") ^ (RANDOM.random(90) < 0.2), "red", "blue"),
        "weight": RANDOM.normal(Y == "yes", 0.5),
        "noise": RANDOM.integers(0, 2, 90),
    }
).with_columns(pl.when(pl.row_index() % 9 > 0).then(pl.col("class", "weight")))
FORMS = {
    "polars": FRAME,
    "pandas": FRAME.to_pandas().set_axis(range(100, 190)),
    "unnamed": FRAME.to_pandas().set_axis(range(3), axis=1),
    "objects": FRAME.to_pandas().convert_dtypes().to_numpy(),
    "lists": FRAME.rows(),
}
each_form = pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)


@pytest.mark.parametrize("estimator", [RoughNBClassifier(), Discretizer(), ReductSelector()])
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@each_form
def test_the_classifier_is_fit_on_any_form_of_table(X):
    weights = np.arange(90) % 4
    options = {"prior": {"no": 1, "yes": 3}, "missing": "value"}
    model = rs.fit(FRAME.with_columns(y=Y, w=weights), "y", weight="w", **options)
    expected = model.score(FRAME, keep=[])
    fitted = RoughNBClassifier(**options).fit(X, Y, sample_weight=weights)
    assert fitted.predict(X).tolist() == expected["prediction"].to_list()
    np.testing.assert_allclose(fitted.predict_proba(X), expected.drop("prediction").to_numpy())


def test_a_class_without_weight_keeps_its_column():
    fitted = RoughNBClassifier(method="naive")
    fitted.fit([[0], [1], [2]], ["a", "b", "c"], sample_weight=[1, 0, 1])
    np.testing.assert_allclose(fitted.predict_proba([[0]]), [[2 / 3, 0, 1 / 3]])


def test_columns_in_another_order_are_refused():
    fitted = RoughNBClassifier().fit(FRAME, Y)
    with pytest.raises(ValueError, match="feature names"):
        fitted.predict(FRAME.select(reversed(FRAME.columns)))


@each_form
def test_the_discretizer_numbers_the_bins_and_keeps_the_rest(X):
    cuts = rs.discretize(FRAME.with_columns(y=Y), "y").cuts["weight"]
    values = FRAME["weight"].to_numpy()
    expected = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values, side="right"))
    found = Discretizer().fit_transform(X, Y)
    assert type(found) is (np.ndarray if isinstance(X, list) else type(X))
    colours, bins, noise = np.asarray(found).T
    np.testing.assert_array_equal(bins.astype(float), expected)
    assert [None if pd.isna(each) else each for each in colours] == FRAME["class"].to_list()
    assert noise.tolist() == FRAME["noise"].to_list()


def test_unsupervised_bins_ignore_a_regression_target():
    fitted = Discretizer(method="width", bins=2).fit([[0.0], [1.0], [4.0]], [0.1, 0.7, 0.3])
    assert fitted.bins_.cuts == {"x0": [2.0]}


def test_the_selector_keeps_the_tables_reduct():
    expected = rs.granulate(FRAME.with_columns(y=Y), "y", discretize="auto").reduct(tolerance=0.3)
    selector = ReductSelector(tolerance=0.3).set_output(transform="polars")
    kept = selector.fit_transform(FRAME, Y)
    assert 0 < kept.width < 3
    assert kept.equals(FRAME.select(name for name in FRAME.columns if name in expected.attributes))


@pytest.mark.parametrize("form", ["polars", "pandas", "objects"])
def test_a_grid_search_over_a_pipeline(form):
    pipeline = make_pipeline(Discretizer(), ReductSelector(), RoughNBClassifier())
    grid = {"roughnbclassifier__method": ["naive", "granular"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(FORMS[form], Y)
    assert search.best_score_ > 0.7


def test_a_batch_with_only_the_numbers_of_a_mixed_column_is_still_text():
    mixed = np.array([[1], ["a"], [2], ["a"]] * 10, object)
    assert RoughNBClassifier().fit(mixed, [0, 1] * 20).predict(mixed[:1]).tolist() == [0]


@pytest.mark.parametrize("estimator", [RoughNBClassifier, Discretizer, ReductSelector])
def test_a_polars_frame_with_swapped_columns_is_refused(estimator):
    frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    fitted = estimator().fit(frame, [0, 0, 1, 1])
    use = getattr(fitted, "predict", None) or fitted.transform
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="feature names should match"):
        use(frame.select("b", "a"))
