"""`.rough` on DataFrames and LazyFrames.

The analysis is imported on first use, so that `import rsframe` costs little more than Polars.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import polars as pl

from rsframe.measures.thresholds import ThresholdsLike, as_thresholds

if TYPE_CHECKING:
    from rsframe.analysis.rules import RuleOptions
    from rsframe.analysis.table import DecisionTable
    from rsframe.bayes.model import Model
    from rsframe.binning.choice import Discretize
    from rsframe.counting.arguments import Columns
    from rsframe.counting.counts import Counts
    from rsframe.namespace.windows import Weight
    from rsframe.prediction.options import ScoreOptions


class CountOptions(TypedDict, total=False):
    """The arguments of `rs.granulate` that a lazy plan can take too."""

    weight: Weight
    missing: str
    discretize: Discretize


class RoughFrame[Frame: (pl.DataFrame, pl.LazyFrame)]:
    """Rough-set tables of a frame. On a LazyFrame they are plans, and nothing is read.

    The arguments are those of `rs.granulate` and of the `DecisionTable` method of the same name.
    In a plan, `discretize` takes only cuts or fitted bins, and bad weights fail at `collect()`.

    Examples
    --------
    >>> frame = pl.LazyFrame({"fever": [1, 1, 0], "flu": ["yes", "no", "no"]})
    >>> frame.rough.granules("flu").collect().rows()
    [(0, 1, True), (1, 2, False)]
    """

    def __init__(self, frame: Frame) -> None:
        self._frame: Frame = frame

    def granulate(
        self, decision: Columns, by: Columns | None = None, **options: Any
    ) -> DecisionTable:
        """`rs.granulate` on this frame."""
        from rsframe.analysis.granulation import granulate

        return granulate(self._frame, decision, by, **options)

    def fit(self, decision: Columns, by: Columns | None = None, **options: Any) -> Model:
        """`rs.fit` on this frame."""
        from rsframe.bayes.fitting import fit

        return fit(self._frame, decision, by, **options)

    def score(
        self, model: Model, keep: Columns | None = None, **options: Unpack[ScoreOptions]
    ) -> Frame:
        """`model.score` on this frame."""
        scored: Frame = model.score(self._frame, keep, **options)
        return scored

    def granules(
        self,
        decision: Columns,
        by: Columns | None = None,
        **options: Unpack[CountOptions],
    ) -> Frame:
        """Conditions, `size` and `consistent`."""
        from rsframe.analysis.rules import granules

        return self._result(granules(self._counts(decision, by, **options)))

    def rules(
        self,
        decision: Columns,
        by: Columns | None = None,
        *,
        weight: Weight = None,
        missing: str = "value",
        discretize: Discretize = None,
        inverse: bool = False,
        **options: Unpack[RuleOptions],
    ) -> Frame:
        """Conditions, decision, `support`, `strength`, `certainty` and `coverage`."""
        from rsframe.analysis.rules import rules

        counts = self._counts(decision, by, weight=weight, missing=missing, discretize=discretize)
        return self._result(rules(counts, inverse=inverse, **options))

    def approximations(
        self,
        decision: Columns,
        by: Columns | None = None,
        *,
        thresholds: ThresholdsLike = None,
        **options: Unpack[CountOptions],
    ) -> Frame:
        """Decision, `size`, `lower`, `upper`, `boundary` and `accuracy`."""
        from rsframe.analysis.approximations import approximations, class_regions

        counts = self._counts(decision, by, **options)
        regions = class_regions(counts, as_thresholds(thresholds))
        return self._result(approximations(counts.decision, regions))

    def priors(
        self,
        decision: Columns,
        by: Columns | None = None,
        *,
        thresholds: ThresholdsLike = None,
        **options: Unpack[CountOptions],
    ) -> Frame:
        """Decision, `frequency`, `rough_mass`, `rough` and `blended`."""
        from rsframe.analysis.approximations import class_regions, priors

        counts = self._counts(decision, by, **options)
        regions = class_regions(counts, as_thresholds(thresholds))
        return self._result(priors(counts.decision, regions))

    def _counts(self, decision: Columns, by: Columns | None, **options: Any) -> Counts:
        from rsframe.analysis.plan import planned_counts

        if isinstance(self._frame, pl.LazyFrame):
            return planned_counts(self._frame, decision, by, **options)
        return self.granulate(decision, by, **options)._counts

    def _result(self, plan: pl.LazyFrame) -> Frame:
        if isinstance(self._frame, pl.DataFrame):
            return plan.collect()
        return plan
