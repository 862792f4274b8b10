"""The measures of a classifier, from counts of its true and predicted classes."""

from collections.abc import Sequence

import polars as pl

from rsframe.counting.universe import CLASS, COUNT
from rsframe.evaluation.trial import UNITS_PER_NAT, Verdicts


def measure(tallies: pl.DataFrame, by: Sequence[str], verdicts: Verdicts | None) -> pl.DataFrame:
    """The metrics of each group of `Trial.tally` rows, in order of appearance.

    Macro averages run over the classes that occur or are predicted, and 0 / 0 counts as 0.
    """
    count, is_right = pl.col(COUNT), pl.col(CLASS) == pl.col("prediction")
    right = count * is_right
    overall = {
        "rows": count.sum(),
        "accuracy": right.sum() / count.sum(),
        "log_loss": pl.sum("loss").cast(pl.Float64) / UNITS_PER_NAT / count.sum(),
    }
    if verdicts is not None:
        if verdicts.target is not None:
            is_right = (pl.col("verdict") == "accept") == (pl.col(CLASS) == verdicts.target)
        decided = count * (pl.col("verdict") != "defer")
        overall["deferred"] = (count - decided).sum() / count.sum()
        overall["decided_accuracy"] = ((decided * is_right).sum() / decided.sum()).fill_nan(None)

    sides = [
        tallies.select(*by, CLASS, right=right, actual=count, predicted=count * 0),
        tallies.select(*by, pl.col("prediction").alias(CLASS), predicted=count),
    ]
    classes = pl.concat(sides, how="diagonal").group_by(*by, CLASS, maintain_order=True).sum()
    right, actual, predicted = pl.col("right"), pl.col("actual"), pl.col("predicted")
    macro = classes.group_by(by, maintain_order=True).agg(
        precision=(right / predicted).fill_nan(0).mean(),
        recall=(right / actual).fill_nan(0).mean(),
        f1=(right / (actual / 2 + predicted / 2)).mean(),
    )
    both = tallies.group_by(by, maintain_order=True).agg(**overall).hstack(macro.drop(by))
    return both.select(*by, *list(overall)[:2], *macro.drop(by).columns, *list(overall)[2:])
