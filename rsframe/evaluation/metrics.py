"""The measures of a classifier, from counts of its true and predicted classes."""

from collections.abc import Sequence

import polars as pl

from rsframe.counting.universe import CLASS, COUNT
from rsframe.evaluation.tally import LOSS, UNITS_PER_NAT
from rsframe.evaluation.trial import PREDICTION, Goal


def measure(outcomes: pl.DataFrame, by: Sequence[str], goal: Goal) -> pl.DataFrame:
    """The `rows` and metrics of each group of `Tally.outcomes`, in order of appearance."""
    count, is_right = pl.col(COUNT), pl.col(CLASS) == pl.col(PREDICTION)
    groups = outcomes.group_by(by, maintain_order=True)
    overall = groups.agg(rows=count.sum(), accuracy=(count * is_right).sum() / count.sum())
    others = {"log_loss": pl.sum(LOSS).cast(pl.Float64) / UNITS_PER_NAT / count.sum()}
    if goal.thresholds is not None:
        others |= _of_verdicts(goal.target)
    return overall.hstack(_macro(outcomes, by)).hstack(groups.agg(**others).drop(by))


def _macro(outcomes: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Plain means over the classes that occur or are predicted, where 0 / 0 counts as 0."""
    count, is_right = pl.col(COUNT), pl.col(CLASS) == pl.col(PREDICTION)
    sides = [
        outcomes.select(*by, CLASS, right=count * is_right, actual=count, predicted=count * 0),
        outcomes.select(*by, pl.col(PREDICTION).alias(CLASS), predicted=count),
    ]
    classes = pl.concat(sides, how="diagonal").group_by(*by, CLASS, maintain_order=True).sum()
    right, actual, predicted = pl.col("right"), pl.col("actual"), pl.col("predicted")
    means = classes.group_by(by, maintain_order=True).agg(
        precision=(right / predicted).fill_nan(0).mean(),
        recall=(right / actual).fill_nan(0).mean(),
        f1=(right / (actual / 2 + predicted / 2)).mean(),
    )
    return means.drop(by)


def _of_verdicts(target: int | None) -> dict[str, pl.Expr]:
    count, verdict = pl.col(COUNT), pl.col("verdict")
    if target is None:
        is_right = pl.col(CLASS) == pl.col(PREDICTION)
    else:
        is_right = (verdict == "accept") == (pl.col(CLASS) == target)
    decided = count * (verdict != "defer")
    return {
        "deferred": (count - decided).sum() / count.sum(),
        "decided_accuracy": ((decided * is_right).sum() / decided.sum()).fill_nan(None),
    }
