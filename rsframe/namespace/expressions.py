"""`.rough` on expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypedDict, Unpack

import polars as pl

from rsframe.columns import Typed, fields, numbered
from rsframe.dtypes import nan_as_null
from rsframe.errors import ColumnError
from rsframe.measures import regions
from rsframe.measures.thresholds import PAWLAK, Thresholds, ThresholdsLike, as_thresholds
from rsframe.namespace.windows import (
    By,
    Weight,
    Windows,
    once,
    once_with_windows,
    over_rows,
    with_nan_as_null,
)
from rsframe.options import require_choice, require_known

if TYPE_CHECKING:
    from rsframe.analysis.relations.relation import Relation
    from rsframe.bayes.model import Model
    from rsframe.prediction.options import ScoreOptions

REGION = pl.Enum(["positive", "boundary", "negative"])


class RegionOptions(TypedDict, total=False):
    """The arguments of the expressions that rest on regions."""

    weight: Weight
    thresholds: ThresholdsLike
    relation: Relation | None


class RoughExpr:
    """Rough-set expressions. A Boolean expression is a set of rows, and any column a decision.

    `by` gives the conditions: names, selectors or expressions. `weight` gives row counts or
    strengths. A row whose set or decision is null, or whose weight is 0, is outside the universe
    and gets null. In `group_by().agg` and under `over`, the universe is the group.

    The regions, `accuracy` and `dependency` also take `thresholds` and `relation`. With an
    `rs.Relation`, the rows related to a row take the place of its granule.

    Examples
    --------
    >>> frame = pl.DataFrame({"fever": [1, 1, 0], "flu": [True, False, False]})
    >>> frame.select(pl.col("flu").rough.membership("fever")).to_series().to_list()
    [0.5, 0.5, 0.0]
    """

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def membership(
        self, by: By, *, weight: Weight = None, relation: Relation | None = None
    ) -> pl.Expr:
        """μ: the share of the row's granule that lies in the set."""

        def build(rows: Windows) -> pl.Expr:
            if relation is None:
                return rows.membership
            from rsframe.namespace import related

            return related.membership(rows, relation)

        return self._of_set(by, weight, build)

    def lower(self, by: By, **options: Unpack[RegionOptions]) -> pl.Expr:
        """Whether the row is certainly in the set: μ = 1, or μ ≥ α."""
        return self._by_region(by, options, lambda positive, negative, weights: positive)

    def upper(self, by: By, **options: Unpack[RegionOptions]) -> pl.Expr:
        """Whether the row is possibly in the set: μ > 0, or μ > β."""
        return self._by_region(by, options, lambda positive, negative, weights: ~negative)

    def boundary(self, by: By, **options: Unpack[RegionOptions]) -> pl.Expr:
        """Whether the row is in the upper approximation and not the lower."""
        return self._by_region(
            by, options, lambda positive, negative, weights: ~(positive | negative)
        )

    def region(self, by: By, **options: Unpack[RegionOptions]) -> pl.Expr:
        """The row's region, as an Enum of positive, boundary and negative."""
        return self._by_region(by, options, _region_name)

    def accuracy(self, by: By, **options: Unpack[RegionOptions]) -> pl.Expr:
        """One value: the size of the lower approximation over that of the upper."""
        return self._by_region(by, options, _accuracy)

    def support(self, by: By, *, weight: Weight = None) -> pl.Expr:
        """The number of rows with this row's conditions and decision."""
        return over_rows(self._expr, by, weight, lambda rows: rows.within(rows.rule.support))

    def strength(self, by: By, *, weight: Weight = None) -> pl.Expr:
        """The support as a share of all rows."""
        return over_rows(self._expr, by, weight, lambda rows: rows.rule.strength)

    def certainty(self, by: By, *, weight: Weight = None) -> pl.Expr:
        """The share of the row's granule that has the row's decision."""
        return over_rows(self._expr, by, weight, lambda rows: rows.rule.certainty)

    def coverage(self, by: By, *, weight: Weight = None) -> pl.Expr:
        """The share of the row's class that has the row's conditions."""
        return over_rows(self._expr, by, weight, lambda rows: rows.rule.coverage)

    def consistent(
        self, by: By, *, weight: Weight = None, relation: Relation | None = None
    ) -> pl.Expr:
        """Whether the row's granule holds one class. Under a relation, whether γ counts the row."""
        return self._by_settled(by, weight, PAWLAK, relation, lambda settled, weights: settled)

    def prior(
        self,
        by: By,
        kind: str = "blended",
        *,
        weight: Weight = None,
        thresholds: ThresholdsLike = None,
    ) -> pl.Expr:
        """The prior of the row's class: "blended", "rough", "rough_mass" or "frequency"."""
        require_choice("kind", kind, regions.PRIOR_KINDS)
        model = as_thresholds(thresholds)

        def build(rows: Windows) -> pl.Expr:
            def of_class(size: pl.Expr, lower: pl.Expr, upper: pl.Expr, first: pl.Expr) -> pl.Expr:
                return regions.prior(kind, size, lower, upper, lambda x: (x * first).sum())

            def of_rule(
                label: pl.Expr, weight: pl.Expr, size: pl.Expr, positive: pl.Expr, possible: pl.Expr
            ) -> pl.Expr:
                sums = {"size": weight, "lower": size * positive, "upper": size * possible}
                return once(
                    of_class,
                    **{name: x.sum().over(label) for name, x in sums.items()},
                    first=label.is_first_distinct() & label.is_not_null(),
                )

            # One row of each rule carries the size of its granule into the sums over the class.
            label = rows.within(rows.value)
            size = rows.rule.matched * pl.struct(numbered([*rows.keys, label])).is_first_distinct()
            positive, possible = _class_regions(rows, model)
            windows = {"size": size, "positive": positive, "possible": possible}
            return rows.within(
                once_with_windows(of_rule, label=label, weight=rows.weights, **windows)
            )

        return over_rows(self._expr, by, weight, build)

    def dependency(self, by: By, **options: Unpack[RegionOptions]) -> pl.Expr:
        """One value: γ, the share of rows in some class's positive region."""

        def gamma(settled: pl.Expr, weights: pl.Expr) -> pl.Expr:
            return regions.dependency((weights * settled).sum(), weights.sum())

        return self._by_settled(by, *_read(options), gamma)

    def granule(self) -> pl.Expr:
        """Number the granules of a struct of conditions from 0, in sorted order, nulls first."""

        def build(typed: list[Typed], _: pl.Schema) -> pl.Expr:
            conditions, dtype = typed[0]
            parts = fields(conditions, dtype)
            keys = pl.struct(numbered(nan_as_null(*part) for part in parts))
            return (keys.rank("dense") - 1).alias(conditions.meta.output_name())

        return with_nan_as_null([self._expr], build)

    def score(self, model: Model, **options: Unpack[ScoreOptions]) -> pl.Expr:
        """Score a struct of columns: a struct of `prediction` and `p_<class>` for each class."""
        from rsframe.prediction.scoring import score_struct

        return score_struct(model._predictor, self._expr, **options)

    def _of_set(self, by: By, weight: Weight, build: Callable[[Windows], pl.Expr]) -> pl.Expr:
        def checked(rows: Windows) -> pl.Expr:
            if rows.dtype != pl.Boolean:
                name = rows.value.meta.output_name()
                raise ColumnError(
                    f"A set of rows is a Boolean expression, and {name!r} is {rows.dtype}. Compare "
                    f'it first, as in (pl.col("{name}") == value).rough.lower(by).'
                )
            return build(rows)

        return over_rows(self._expr, by, weight, checked)

    def _by_region(
        self, by: By, options: RegionOptions, answer: Callable[[pl.Expr, pl.Expr, pl.Expr], pl.Expr]
    ) -> pl.Expr:
        """A formula of whether rows are in the set's positive and negative regions, and weights."""
        weight, model, relation = _read(options)

        def build(rows: Windows) -> pl.Expr:
            if relation is None:
                return answer(*_set_regions(rows, model), rows.weights)
            from rsframe.namespace import related

            return related.by_region(
                rows, relation, model, lambda at, w: answer(at == 0, at == 2, w)
            )

        return self._of_set(by, weight, build)

    def _by_settled(
        self,
        by: By,
        weight: Weight,
        model: Thresholds,
        relation: Relation | None,
        answer: Callable[[pl.Expr, pl.Expr], pl.Expr],
    ) -> pl.Expr:
        """A formula of whether γ counts each row, and of the weights."""

        def build(rows: Windows) -> pl.Expr:
            if relation is None:
                return answer(_settled(rows, model), rows.weights)
            from rsframe.namespace import related

            return related.by_settled(rows, relation, model, answer)

        return over_rows(self._expr, by, weight, build)


def _read(options: RegionOptions) -> tuple[Weight, Thresholds, Relation | None]:
    require_known(options, RegionOptions.__optional_keys__)
    return options.get("weight"), as_thresholds(options.get("thresholds")), options.get("relation")


def _settled(rows: Windows, model: Thresholds) -> pl.Expr:
    """Whether the row's granule is in the positive region of some class."""
    own = rows.within(_class_regions(rows, model)[0])
    if model.exact:
        return own
    # A granule that is positive for one class settles its rows of the others too.
    granule = pl.struct(numbered([*rows.keys, rows.belongs]))
    return once_with_windows(lambda own, granule: own.any().over(granule), own=own, granule=granule)


def _pure(rows: Windows) -> pl.Expr:
    """Whether the granule holds one class. Comparing extremes is faster than counting classes."""
    labels = [rows.within(part.to_physical()) for part, _ in fields(rows.value, rows.dtype)]
    return pl.all_horizontal(rows.per_granule(label.min() == label.max()) for label in labels)


def _class_regions(rows: Windows, model: Thresholds) -> tuple[pl.Expr, pl.Expr]:
    """Whether the row's granule is in the lower, and in the upper, region of its own class."""
    if model.exact:
        return _pure(rows), rows.belongs
    rule = rows.rule
    amounts = rule.support, rule.matched, rule.class_size, rule.total
    return model.positive(*amounts, _pure(rows)), ~model.negative(*amounts)


def _set_regions(rows: Windows, model: Thresholds) -> tuple[pl.Expr, pl.Expr]:
    """Whether the row's granule is in the positive, and in the negative, region of the set."""
    # Pawlak's regions depend on which rows there are, and not on what they weigh.
    presence = rows.unweighted().membership
    membership = presence if model.exact else rows.membership
    amounts = membership, 1.0, (rows.weights * rows.value).sum(), rows.weights.sum()
    return model.positive(*amounts, presence == 1), model.negative(*amounts)


def _accuracy(positive: pl.Expr, negative: pl.Expr, weights: pl.Expr) -> pl.Expr:
    return regions.accuracy((weights * positive).sum(), (weights * ~negative).sum())


def _region_name(positive: pl.Expr, negative: pl.Expr, weights: pl.Expr) -> pl.Expr:
    return (negative.cast(pl.UInt8) + (~positive).cast(pl.UInt8)).cat.to(REGION)
