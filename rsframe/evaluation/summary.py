"""What an evaluation prints: first how well it finds the target class, and then all the classes."""

import polars as pl

from rsframe.counting.universe import CLASS
from rsframe.display.document import Block, Heading, Points, percent
from rsframe.display.text import number
from rsframe.evaluation.metrics import share_of
from rsframe.evaluation.ranking import MEASURES
from rsframe.evaluation.tally import Tally
from rsframe.evaluation.trial import PREDICTION, Goal


def summary(metrics: pl.DataFrame, goal: Goal, first: Tally, baseline: float) -> list[Block]:
    """The metrics beside those of guessing. `first` is the tally of the first method."""
    keys = metrics.columns[: metrics.columns.index("accuracy")]
    ranks = metrics.select(*keys, *MEASURES).drop_nulls("auc")
    overall: list[Block] = [
        Heading("All classes"),
        pl.DataFrame([each for each in metrics.drop(MEASURES) if each.count()]),
        f"Always guessing the largest class has an accuracy of {number(baseline)}.",
    ]
    if goal.target is None:
        means: list[Block] = [Heading("Each class against the rest", "mean"), ranks]
        return [*overall, *(means if ranks.height else [])]

    name = repr(goal.decision.labels()[goal.target])
    share = first.outcomes.select(share_of(pl.col(CLASS) == goal.target)).item()
    blocks: list[Block] = [Heading(f"Finding {name}", f"{percent(share)} of the rows")]
    if not 0 < share < 1:
        return [*blocks, "Ranking needs rows both in the class and outside it.", *overall]
    points = []
    if ranks.height:
        blocks.append(ranks)
        points.append(
            f"Guessing has an auc of 0.5, an average_precision of {number(share)}, a ks of 0 and "
            f"a brier of {number(share * (1 - share))}."
        )
    if "method" not in keys:
        points += _catches(first, goal.target, name, share)
    return [*blocks, Points(points), *overall]


def _catches(tally: Tally, target: int, name: str, share: float) -> list[str]:
    """How much of the class is found by taking the surest rows, and by taking the predictions."""
    points = []
    if tally.rankings is not None and (tenths := tally.ranking(target).gains(10)).height == 10:
        captured = percent(tenths["captured"][0])
        points.append(
            f"The tenth of the rows most likely to be {name} holds {captured} of the class."
        )
    is_called = pl.col(PREDICTION) == target
    is_right = is_called & (pl.col(CLASS) == target)
    shares = tally.outcomes.select(called=share_of(is_called), right=share_of(is_right))
    called, right = shares.row(0)
    if not called:
        return [*points, f"{name} is never the predicted class."]
    return [
        *points,
        f"{name} is predicted for {percent(called)} of the rows. That is right for "
        f"{percent(right / called)} of them, and finds {percent(right / share)} of the class.",
    ]
