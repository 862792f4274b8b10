"""Columns that are kept, but that the reader should doubt."""

import numpy as np
import polars as pl

from rsframe.analysis.granulation import granulate
from rsframe.columns import column
from rsframe.display.document import percent
from rsframe.exploration.rows import ExploredRows, Finding

# Few real causes remove this much of the uncertainty on their own. A copy of the decision does.
_NEARLY_ALL = 0.9
_NEARLY_ALWAYS = 0.99
_FEWEST_ROWS = 30


def leaks(rows: ExploredRows, importance: pl.DataFrame) -> list[Finding]:
    """The columns that give the decision away, by their values or by where they are empty."""
    found = []
    for name, alone in importance.select("attribute", "alone").iter_rows():
        if alone >= _NEARLY_ALL:
            detail = f"alone removes {percent(alone)} of the uncertainty"
        elif not (detail := _telling_gaps(rows, name)):
            continue
        found.append(Finding(name, "likely leak", detail + " in the sample" * rows.is_sampled))
    return found


def _telling_gaps(rows: ExploredRows, name: str) -> str:
    """The class that a column is filled for, or empty for, and for no other."""
    if not _splits_like_a_class(rows, name):
        return ""
    by = column(name).is_null().alias(name)
    edges = granulate(rows.sample, rows.table.decision, by, weight=rows.weight).flow_graph().edges
    telling = edges.filter(
        pl.min_horizontal("certainty", "coverage") >= _NEARLY_ALWAYS,
        pl.col("support") >= _FEWEST_ROWS,
    )
    if telling.is_empty():
        return ""
    rule = telling.sort("support", maintain_order=True).row(0, named=True)
    state = "empty" if rule["source_label"].endswith("true") else "filled"
    exactly = "exactly" if rule["certainty"] == rule["coverage"] == 1 else "almost exactly"
    return f"is {state} {exactly} where {rule['target_label']}"


def _splits_like_a_class(rows: ExploredRows, name: str) -> bool:
    """Whether a column is empty, or filled, for about as many rows as some class has."""
    is_empty = rows.sample.select(column(name).is_null()).to_series().to_numpy()
    if not is_empty.any():
        return False
    weights = None if rows.weight is None else rows.sample[rows.weight].to_numpy()
    sides = np.bincount(is_empty, weights)[:, None]
    return bool(np.isclose(sides, rows.sampled_class_sizes.to_numpy(), rtol=0.02).any())
