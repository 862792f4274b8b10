"""Counts as a pure query plan, made from a LazyFrame's schema alone."""

from dataclasses import replace

import polars as pl

from rsframe.binning.choice import Discretize, choose_binning
from rsframe.counting.arguments import Columns
from rsframe.counting.counts import Counts
from rsframe.counting.granules import count, encoded
from rsframe.counting.survey import known_attribute
from rsframe.counting.universe import CLASS, COUNT, open_universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.errors import OptionError
from rsframe.io.source import open_source
from rsframe.measures.weights import guarded_total, guarded_weight


def planned_counts(
    frame: pl.LazyFrame,
    decision: Columns,
    by: Columns | None,
    *,
    weight: str | pl.Expr | None = None,
    missing: str = "value",
    discretize: Discretize = None,
) -> Counts:
    """Counts that read nothing until collected. Only bins, Enums and Booleans can be packed."""
    universe = open_universe(open_source(frame), decision, by, weight=weight, missing=missing)
    binning = choose_binning(universe, discretize)
    if binning.method is not None:
        raise OptionError(
            "A lazy plan cannot learn cuts. Fit them with rs.discretize and pass the bins, or use "
            "rs.granulate."
        )
    if universe.weight is not None and universe.belongs is not None:
        weights = pl.when(universe.belongs).then(universe.weight).otherwise(0)
        universe = replace(universe, weight=guarded_weight(weights))
    attributes = {name: known_attribute(universe, name) for name in universe.conditions}
    names = universe.decision_names
    classes = Decision(names, universe.decision[1], Attribute(names[0]))
    conditions = list((attributes | binning.given).values())
    rows = encoded(universe, conditions, classes)
    if universe.weight is None or rows.frame.collect_schema()[COUNT].is_float():
        return count(universe, conditions, classes)
    # Sums of integers wrap in silence, so a sum in floats goes along to show when they have.
    sums = rows.frame.group_by(*rows.keys, CLASS).agg(
        universe.total(), roughly=pl.col(COUNT).cast(pl.Float64).sum()
    )
    checked = sums.with_columns(guarded_total(pl.col(COUNT), pl.col("roughly")))
    return replace(rows, frame=checked.drop("roughly"))
