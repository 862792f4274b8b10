"""The measures of a classifier, from the tally of its scored rows."""

import polars as pl

from rsframe.counting.universe import CLASS, COUNT
from rsframe.evaluation.ranking import MEASURES
from rsframe.evaluation.tally import LOSS, UNITS_PER_NAT, Tally
from rsframe.evaluation.trial import MATCHED, PREDICTION, Goal

_COUNT, _IS_RIGHT = pl.col(COUNT), pl.col(CLASS) == pl.col(PREDICTION)


def measure(tally: Tally, goal: Goal) -> pl.DataFrame:
    """One row, with the number of `rows` and the metrics."""
    outcomes = tally.outcomes
    if MATCHED in outcomes:
        others = {"log_loss": pl.lit(None, pl.Float64), MATCHED: share_of(pl.col(MATCHED))}
    else:
        others = {"log_loss": pl.sum(LOSS).cast(pl.Float64) / UNITS_PER_NAT / _COUNT.sum()}
    if "verdict" in outcomes:
        others |= _of_verdicts(goal.judged)
    overall = outcomes.select(rows=_COUNT.sum(), accuracy=share_of(_IS_RIGHT))
    parts = [overall, _macro(outcomes), outcomes.select(**others), _of_rankings(tally, goal)]
    return pl.concat(parts, how="horizontal")


def share_of(rows: pl.Expr) -> pl.Expr:
    """The share of the rows in `Tally.outcomes` that pass a test."""
    return (_COUNT * rows).sum() / _COUNT.sum()


def _macro(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Plain means over the classes that occur or are predicted, where 0 / 0 counts as 0."""
    sides = [
        outcomes.select(CLASS, right=_COUNT * _IS_RIGHT, actual=_COUNT, predicted=_COUNT * 0),
        outcomes.select(pl.col(PREDICTION).alias(CLASS), predicted=_COUNT),
    ]
    classes = pl.concat(sides, how="diagonal").group_by(CLASS, maintain_order=True).sum()
    right, actual, predicted = pl.col("right"), pl.col("actual"), pl.col("predicted")
    return classes.select(
        precision=(right / predicted).fill_nan(0).mean(),
        recall=(right / actual).fill_nan(0).mean(),
        f1=(right / (actual / 2 + predicted / 2)).mean(),
    )


def _of_rankings(tally: Tally, goal: Goal) -> pl.DataFrame:
    """The ranking measures of the target class, or their means over the classes that occur."""
    codes = tally.outcomes[CLASS].unique().sort() if goal.target is None else [goal.target]
    found = [] if tally.rankings is None else [tally.ranking(code).measures() for code in codes]
    return pl.DataFrame(found, dict.fromkeys(MEASURES, pl.Float64)).mean()


def _of_verdicts(target: int | None) -> dict[str, pl.Expr]:
    verdict, is_right = pl.col("verdict"), _IS_RIGHT
    if target is not None:
        is_right = (verdict == "accept") == (pl.col(CLASS) == target)
    is_decided = verdict != "defer"
    accuracy = share_of(is_decided & is_right) / share_of(is_decided)
    return {"deferred": share_of(~is_decided), "decided_accuracy": accuracy.fill_nan(None)}
