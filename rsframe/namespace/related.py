"""The `.rough` expressions under a relation, which hand their rows to the kernel in one batch."""

from collections.abc import Callable

import numpy as np
import polars as pl

from rsframe.analysis.reducts.partition import Ints
from rsframe.analysis.relations import regions
from rsframe.analysis.relations.counts import neighbourhoods_of
from rsframe.analysis.relations.neighbourhoods import Neighbourhoods
from rsframe.analysis.relations.reach import class_order, class_ranking, require_listed, text_orders
from rsframe.analysis.relations.relation import Relation, require_relation
from rsframe.columns import numbered
from rsframe.counting.arrays import CountArrays
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.engine.expressions import is_one_value
from rsframe.measures.thresholds import Thresholds
from rsframe.namespace.windows import Windows
from rsframe.runtime.progress import Advance
from rsframe.runtime.runtime import Runtime

type Formula = Callable[[pl.Expr, pl.Expr], pl.Expr]
"""From what the kernel found for each row, and the rows' weights, to the result."""

_OUTSIDE, _INSIDE = 0, 1


def membership(rows: Windows, relation: Relation) -> pl.Expr:
    """The share of the rows related to each row that lies in the set."""

    def find(entries: Neighbourhoods, advance: Advance) -> pl.Series:
        return pl.Series(regions.membership(entries, _INSIDE, advance))

    return _batched(rows, relation, find, pl.Float64(), lambda shares, _: shares, is_set=True)


def by_region(rows: Windows, relation: Relation, thresholds: Thresholds, then: Formula) -> pl.Expr:
    """A formula of each row's region of the set: 0 positive, 1 boundary or 2 negative."""

    def find(entries: Neighbourhoods, advance: Advance) -> pl.Series:
        # As a union, the set is "at least true".
        at = 0 if entries.ordered else _INSIDE
        found = np.empty(len(entries), np.uint8)
        for part in regions.regions(entries, thresholds, advance):
            found[part.entries] = 2 - part.upper[:, at] - part.lower[:, at]
        return pl.Series(found)

    return _batched(rows, relation, find, pl.UInt8(), then, is_set=True)


def by_settled(rows: Windows, relation: Relation, thresholds: Thresholds, then: Formula) -> pl.Expr:
    """A formula of whether γ counts each row."""

    def find(entries: Neighbourhoods, advance: Advance) -> pl.Series:
        return pl.Series(regions.settled(entries, thresholds, advance))

    return _batched(rows, relation, find, pl.Boolean(), then, is_set=False)


def _batched(
    rows: Windows,
    relation: Relation,
    find: Callable[[Neighbourhoods, Advance], pl.Series],
    dtype: pl.DataType,
    then: Formula,
    *,
    is_set: bool,
) -> pl.Expr:
    names = [name for name, _ in rows.conditions]
    # The dtypes are checked now, so that a mistake shows before any row is read.
    orders = text_orders(
        require_relation(relation), dict(rows.conditions), [rows.name] if not is_set else None
    )
    if not is_set:
        class_ranking(relation, rows.dtype, rows.name)
    schema = pl.Schema({"found": dtype, "weight": pl.Float64()})
    formula = then(pl.col("found"), pl.col("weight"))

    def compute(batch: pl.Series) -> pl.Series:
        columns = batch.struct.unnest()
        weights = columns.to_series().cast(pl.Float64)
        found, belongs = pl.Series(dtype=dtype).extend_constant(None, len(batch)), weights > 0
        if belongs.any():
            counts, value, *conditions = columns.filter(belongs)
            listed = [_listed(*each, orders) for each in zip(names, conditions, strict=True)]
            classes = pl.Series([False, True]) if is_set else value.unique().sort()
            decision = Decision((rows.name,), value.dtype, Attribute(rows.name, classes))
            order = np.arange(2) if is_set else class_order(relation, decision)
            labels = value.to_numpy() if is_set else _codes(value)
            arrays = CountArrays(
                codes=[codes.astype(np.uint32, copy=False) for _, codes in listed],
                sizes=[attribute.size + 1 for attribute, _ in listed],
                ordered=[0] * len(listed),
                labels=labels.astype(np.uint32),
                weights=counts.to_numpy(),
                n_classes=len(classes),
            )
            attributes = [attribute for attribute, _ in listed]
            entries, places = neighbourhoods_of(relation, attributes, arrays, order).distinct()
            with Runtime().step("Comparing rows", len(entries), "rows") as advance:
                found.scatter(belongs.arg_true(), find(entries, advance).gather(places))
        return pl.DataFrame({"found": found, "weight": weights}).select(formula).to_series()

    return pl.struct(numbered([rows.weights, rows.value, *rows.keys])).map_batches(
        compute,
        pl.LazyFrame(schema=schema).select(formula).collect_schema().dtypes()[0],
        returns_scalar=is_one_value(formula, schema),
    )


def _listed(name: str, values: pl.Series, orders: dict[str, pl.Enum]) -> tuple[Attribute, Ints]:
    """A condition's values in rising order, and the code of each row's."""
    if name in orders:
        require_listed(name, values, orders[name])
        values = values.cast(pl.String).cast(orders[name])
    return Attribute(name, values.drop_nulls().unique().sort()), _codes(values)


def _codes(values: pl.Series) -> Ints:
    """Each value's place among the distinct ones, in rising order and with null last."""
    if values.null_count() == len(values):
        return np.zeros(len(values), np.uint32)
    places = values.rank("dense") - 1
    return places.fill_null(places.drop_nulls().n_unique()).to_numpy()
