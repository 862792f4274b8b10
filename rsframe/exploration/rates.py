"""How the rate of the target class changes with the value of each column that matters."""

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.counting.counts import Counts
from rsframe.counting.universe import CLASS, COUNT
from rsframe.display.phrases import value_text
from rsframe.dtypes import is_text
from rsframe.measures.rules import share

_USUAL_COLUMNS = 8
_LEAST_IMPORTANCE = 0.0005
_MOST_ORDERED, _MOST_NOMINAL = 32, 12
_SCHEMA = {"column": pl.String, "value": pl.String, "rows": pl.Int64, "rate": pl.Float64}


def useful(importance: pl.DataFrame) -> pl.DataFrame:
    """The rows of `DecisionTable.importance` for columns that help, the chosen ones first."""
    helps = importance.filter((pl.col("importance") >= _LEAST_IMPORTANCE) | pl.col("selected"))
    return helps.sort("selected", descending=True, maintain_order=True)


def rates_by_value(table: DecisionTable, importance: pl.DataFrame, target: int) -> pl.DataFrame:
    """`column`, `value` as text, its `rows`, and the `rate` at which they have the target class."""
    most = max(_USUAL_COLUMNS, int(importance["selected"].sum()))
    names = useful(importance)["attribute"].head(most)
    frames = (_rates(table._counts.select([name]), target) for name in names)
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *frames], how="vertical_relaxed")


def _rates(counts: Counts, target: int) -> pl.DataFrame:
    """Values in their own order if they have one, and else by rate. The rarest are pooled."""
    (attribute,), (value,), count = counts.attributes, counts.conditions(), pl.col(COUNT)
    plan = counts.frame.group_by(counts.keys).agg(
        rows=count.sum(), hits=(count * (pl.col(CLASS) == target)).sum()
    )
    cells = counts.run(plan.sort(counts.keys, nulls_last=True).select("rows", "hits", value=value))
    dtype, rate = cells["value"].dtype, share(pl.col("hits"), pl.col("rows"))
    is_ordered = not is_text(dtype) or attribute.cuts is not None
    is_ordered |= attribute.name in counts.origin.ranked
    if not is_ordered:
        cells = cells.sort(rate, descending=True, maintain_order=True)
    cells = cells.with_columns(value_text(pl.col("value"), dtype).fill_null("null").alias("value"))
    most = _MOST_ORDERED if is_ordered else _MOST_NOMINAL
    if cells.height > most + 1:
        is_shown = pl.col("rows").rank("ordinal", descending=True) <= most
        rest = cells.filter(~is_shown).select(
            pl.sum("rows", "hits"), value=pl.lit(f"{cells.height - most:,} more")
        )
        cells = pl.concat([cells.filter(is_shown), rest])
    return cells.select(pl.lit(attribute.name).alias("column"), "value", "rows", rate=rate)
