"""What each term of a model adds to each row's scores."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rsframe.bayes.conditions import Wording
from rsframe.bayes.learned import Floats
from rsframe.bayes.scorer import Scorer
from rsframe.columns import Typed
from rsframe.encoding.cells import cell_key, gathered
from rsframe.prediction.stages import Stages


def explain(
    scorer: Scorer, wording: Wording, frame: pl.LazyFrame, inputs: Sequence[Typed]
) -> pl.LazyFrame:
    """For each row, the prior and then each term, with what they add to each class's score."""
    learned, stages = scorer.learned, Stages(pl.col, gathered)
    slots = scorer.slots(inputs, stages)
    starts = np.cumsum([1, *(term.table[..., 0].size for term in learned.terms)])
    entries = [pl.lit(0, pl.Int64)] + [
        cell_key(term.axes, slots, gathered).cast(pl.Int64) + int(start)
        for term, start in zip(learned.terms, starts, strict=False)
    ]
    names = [f"score_{label}" for label in learned.decision.labels()]

    def described(term: str, conditions: pl.Series, table: Floats) -> pl.DataFrame:
        scores = pl.DataFrame(table.reshape(-1, len(names)), names, orient="row")
        return scores.select(pl.lit(term).alias("term"), conditions.alias("condition"), pl.all())

    catalogue = pl.concat(
        [described("prior", pl.Series([None], dtype=pl.String), learned.log_prior)]
        + [described(wording.name(t), wording.conditions(t), t.table) for t in learned.terms]
    )
    rows = stages.on_frame(frame).select(pl.row_index("row"), entry=pl.concat_list(entries))
    looked_up = (gathered(values, pl.col("entry")).alias(values.name) for values in catalogue)
    return rows.explode("entry").select("row", *looked_up)
