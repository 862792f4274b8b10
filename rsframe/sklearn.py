"""scikit-learn estimators for the classifier, bins and reducts. They need the "sklearn" extra.

Each takes a NumPy array or a pandas or Polars frame, with strings and nulls as they are. An array's
columns are named x0, x1 and so on.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.analysis.granulation import granulate
from rsframe.bayes.fitting import fit
from rsframe.bayes.options import Prior
from rsframe.binning.choice import Discretize
from rsframe.columns import column, free_name
from rsframe.counting.arguments import Columns
from rsframe.errors import ColumnError, DataError, import_extra, listing
from rsframe.io.source import Source, from_memory, open_source
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.preparation.discretization import discretize

import_extra("sklearn", "sklearn")

from sklearn import base, feature_selection  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402

__all__ = ["Discretizer", "ReductSelector", "RoughNBClassifier"]

_SUPERVISED = ("auto", "mdlp", "discernibility")


class _OnFrames(base.BaseEstimator):  # type: ignore[misc]
    """Turns scikit-learn's arguments into rsframe's."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _frame(self, X: Any, *, reset: bool = False) -> pl.DataFrame:
        """The features, under the names that they had in `fit`."""
        if not reset:
            validation.check_is_fitted(self)
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        if is_frame := hasattr(X, "columns"):
            self._check_columns(X, reset=reset)
        else:
            # NumPy would turn the numbers in a list that also holds strings into text.
            X = np.array(X, object) if isinstance(X, list | tuple) else X
            X = validation.validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        if is_frame:
            source = from_memory(X, index=False)
            columns = source.frame().collect().get_columns()
            # A pandas categorical of numbers is nominal, whatever the columns are called here.
            coded = [values.name in source.nominal for values in columns]
        else:
            # A batch of a mixed column may hold only its numbers, and must still be read as text.
            texts = [False] * X.shape[1] if reset or X.dtype != object else self._is_text
            columns, coded = list(map(_series, X.T, texts, strict=True)), [False] * X.shape[1]
        if reset:
            self._is_text: list[bool] = [values.dtype == pl.String for values in columns]
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])
        if reset:
            self._nominal = frozenset(compress(names, coded))
        return pl.DataFrame(dict(zip(names, columns, strict=True)))

    def _check_columns(self, X: Any, *, reset: bool) -> None:
        """Note a frame's columns, or refuse a frame whose columns are not those noted."""
        known = list(getattr(self, "feature_names_in_", []))
        if not isinstance(X, pl.DataFrame | pl.LazyFrame) or not (reset or known):
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            return
        # Before version 1.9, scikit-learn does not see the names of a Polars frame.
        names = X.collect_schema().names()
        if reset:
            self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        elif names != known:
            raise ColumnError(
                "The feature names should match those that were passed during fit, in the same "
                f"order: {listing(known)}. The frame has {listing(names)}."
            )

    def _training(self, X: Any, y: Any, weights: Any) -> tuple[Source, Any, str | None]:
        """One frame of all the arguments, and its columns for the decision and the weight."""
        frame = self._frame(X, reset=True)
        validation.check_consistent_length(frame, y)
        decision = None if y is None else free_name("class", frame.columns)
        weight = None if weights is None else free_name("weight", frame.columns)
        if weight is not None:
            frame = frame.with_columns(pl.Series(weight, _weights(weights, frame.height)))
        if decision is not None:
            frame = frame.with_columns(_series(y).alias(decision))
        return replace(open_source(frame), nominal=self._nominal), decision, weight


class RoughNBClassifier(base.ClassifierMixin, _OnFrames):  # type: ignore[misc]
    """`rsframe.fit` as a classifier, with the same options. `model_` is the fitted `Model`.

    Examples
    --------
    >>> X = [["red", 1.0], ["red", None], ["blue", 3.0], ["blue", 4.0]]
    >>> RoughNBClassifier().fit(X, [0, 0, 1, 1]).predict([["blue", None]]).tolist()
    [1]
    """

    def __init__(
        self,
        *,
        method: str = "granular",
        max_group: int | None = None,
        monotone: Mapping[str, Any] | None = None,
        prior: Prior = "blended",
        prior_by: Columns | None = None,
        smoothing: float | str | None = None,
        discretize: Discretize = "auto",
        numeric: Columns | None = None,
        nominal: Columns | None = None,
        missing: str | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.max_group = max_group
        self.monotone = monotone
        self.prior = prior
        self.prior_by = prior_by
        self.smoothing = smoothing
        self.discretize = discretize
        self.numeric = numeric
        self.nominal = nominal
        self.missing = missing
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. Weights are counts of rows."""
        y = _labels(y)
        frame, decision, weight = self._training(X, y, sample_weight)
        self.model_ = fit(frame, decision, weight=weight, **self.get_params(deep=False))
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        frame = self._frame(X)
        return np.asarray(
            self.model_.score(frame, keep=[], outputs="prediction", max_unknown=1)["prediction"],
            self.classes_.dtype,
        )

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`. It is 0 for one whose rows had no weight."""
        frame = self._frame(X)
        chances = np.zeros((frame.height, len(self.classes_)))
        places = np.searchsorted(self.classes_, self.model_.classes)
        chances[:, places] = (
            self.model_.score(frame, keep=[], max_unknown=1).drop("prediction").to_numpy()
        )
        return chances

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class Discretizer(base.OneToOneFeatureMixin, base.TransformerMixin, _OnFrames):  # type: ignore[misc]
    """`rsframe.discretize` as a transformer, with the same options. `bins_` is the fitted `Bins`.

    Examples
    --------
    >>> Discretizer(method="quantile", bins=2).fit_transform([[1.0], [2.0], [3.0], [4.0]]).T
    array([[0., 0., 1., 1.]])
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        bins: int = 10,
        radius: float = 0.5,
        numeric: Columns | None = None,
        nominal: Columns | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.bins = bins
        self.radius = radius
        self.numeric = numeric
        self.nominal = nominal
        self.seed = seed

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the cuts. The methods that cut by class look at `y`, which must hold classes."""
        y = _labels(y) if y is not None and self.method in _SUPERVISED else None
        frame, decision, weight = self._training(X, y, sample_weight)
        self.bins_ = discretize(frame, decision, weight=weight, **self.get_params(deep=False))
        return self

    def transform(self, X: Any) -> Any:
        """The same kind of table, with each binned value replaced by its bin's number from 0.

        Missing values stay missing, and columns without bins stay as they are.
        """
        frame = self._frame(X)
        numbers = (column(name).to_physical().cast(pl.Int64) for name in self.bins_.cuts)
        binned = self.bins_.transform(frame).with_columns(numbers)
        if isinstance(X, pl.DataFrame):
            return binned
        if hasattr(X, "isetitem"):
            result = X.copy()
            for name in self.bins_.cuts:
                result.isetitem(binned.get_column_index(name), binned[name].to_numpy())
            return result
        is_numeric = all(dtype.is_numeric() for dtype in binned.dtypes)
        return np.array([each.to_numpy() for each in binned], float if is_numeric else object).T


class ReductSelector(feature_selection.SelectorMixin, _OnFrames):  # type: ignore[misc]
    """Keep the features of `DecisionTable.reduct`, whose result is `reduct_`.

    The options are those of `reduct` and of `granulate`, except that numeric features are binned
    by default. The bins serve the search alone: `transform` returns the values as they are.

    Examples
    --------
    >>> X = [[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5]]
    >>> ReductSelector().fit(X, [0, 1, 1, 0]).get_support().tolist()
    [True, True, False]
    """

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        tolerance: float = 0.0,
        stop: str = "exact",
        max_attributes: int | None = None,
        thresholds: ThresholdsLike = None,
        discretize: Discretize = "auto",
        numeric: Columns | None = None,
        nominal: Columns | None = None,
        seed: int = 0,
    ) -> None:
        self.criterion = criterion
        self.tolerance = tolerance
        self.stop = stop
        self.max_attributes = max_attributes
        self.thresholds = thresholds
        self.discretize = discretize
        self.numeric = numeric
        self.nominal = nominal
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a reduct."""
        frame, decision, weight = self._training(X, _labels(y), sample_weight)
        search = self.get_params(deep=False)
        counting = {name: search.pop(name) for name in ("discretize", "numeric", "nominal", "seed")}
        self.reduct_ = granulate(frame, decision, weight=weight, **counting).reduct(**search)
        self.support_ = np.isin(frame.columns[: self.n_features_in_], self.reduct_.attributes)
        return self

    def transform(self, X: Any) -> Any:
        """The selected features. A frame stays a frame, with its dtypes."""
        if not hasattr(X, "columns"):
            return super().transform(X)
        kept = self.get_support(indices=True)
        self._check_columns(X, reset=False)
        if hasattr(X, "iloc"):
            return X.iloc[:, kept]
        return X[:, kept] if isinstance(X, pl.DataFrame) else X.select(kept.tolist())

    def _get_support_mask(self) -> NDArray[np.bool_]:
        validation.check_is_fitted(self)
        return self.support_


def _labels(y: Any) -> NDArray[Any]:
    """The classes, checked as scikit-learn's own classifiers check them."""
    labels = validation.column_or_1d(y, warn=True)
    validation.assert_all_finite(labels, input_name="y")
    multiclass.check_classification_targets(labels)
    return np.asarray(labels)


def _weights(weights: Any, rows: int) -> NDArray[np.float64]:
    """One weight for each row, from an array or from one number."""
    if isinstance(weights, Real):
        weights = np.full(rows, weights)
    found = validation.check_array(
        weights, ensure_2d=False, dtype=float, input_name="sample_weight"
    )
    if found.shape != (rows,):
        raise DataError(f"sample_weight has the shape {found.shape}, and there are {rows:,} rows.")
    if not found.any():
        raise DataError("Every sample_weight is zero, so there is no row to fit on.")
    return np.asarray(found)


def _series(values: NDArray[Any], as_text: bool = False) -> pl.Series:
    """One column of an array. Mixed objects are floats if all are numbers, or else text."""
    if values.dtype != object:
        return pl.Series(values)
    # NaN differs from itself, and pandas' NA will not say whether it does.
    items = [value if (value == value) is True else None for value in map(_plain, values)]
    kinds = {type(item) for item in items if item is not None}
    if not as_text and all(issubclass(kind, Real) for kind in kinds) and len(kinds) > 1:
        return pl.Series(items, dtype=pl.Float64, strict=False)
    if not as_text and len(kinds) < 2 and (typed := pl.Series(items)).dtype != pl.Object:
        return typed
    return pl.Series([None if item is None else str(item) for item in items])


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
