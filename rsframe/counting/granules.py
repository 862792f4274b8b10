"""The pass that counts the classes in each granule: one group-by on packed keys."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from rsframe.counting.counts import Counts, packing_of
from rsframe.counting.passes import start_pass
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.runtime.scratch import to_bytes


def encoded(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """A universe's rows as keys and class codes, not yet grouped. COUNT is there if weights are."""
    keys = packing_of(attributes).pack([universe.code(attribute) for attribute in attributes])
    label = decision.attribute.code(*universe.decision).alias(CLASS)
    return Counts(
        universe.select(*keys, label),
        tuple(attributes),
        decision,
        universe.runtime,
        universe.origin,
    )


def count(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """The plan that counts a universe: one group-by on packed keys."""
    rows = encoded(universe, attributes, decision)
    return replace(rows, frame=rows.frame.group_by(*rows.keys, CLASS).agg(universe.total()))


def count_now(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """Count a universe, here or on its cluster, and keep the counts here."""
    counts = count(universe, attributes, decision)
    with universe.runtime.step("Counting granules"):
        if universe.cluster is None:
            with universe.reading():
                return counts.collected()
        job = partial(_count_piece, attributes=attributes, decision=decision)
        pieces = start_pass(universe, job)
        return counts.holding(universe.cluster.by_key(pieces, counts.keys, _added))


def _count_piece(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> bytes:
    return to_bytes(count(universe, attributes, decision).frame.collect())


def _added(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.group_by(pl.exclude(COUNT)).agg(pl.col(COUNT).sum())
