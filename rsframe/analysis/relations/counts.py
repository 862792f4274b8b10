"""A table's counts with a relation applied to them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rsframe.analysis.recounting import regrouped
from rsframe.analysis.reducts.partition import Ints, Mask, project
from rsframe.analysis.reducts.searches import searchable
from rsframe.analysis.relations.neighbourhoods import Neighbourhoods, require_within_limit
from rsframe.analysis.relations.reach import (
    Reach,
    class_order,
    reach_of,
    require_listed,
    text_orders,
)
from rsframe.analysis.relations.regions import regions, sets_of
from rsframe.analysis.relations.relation import Relation
from rsframe.columns import column, numbered
from rsframe.counting.arrays import CountArrays, with_values_listed
from rsframe.counting.counts import Counts
from rsframe.encoding.attribute import Attribute
from rsframe.errors import OptionError, listing
from rsframe.measures.thresholds import PAWLAK, Thresholds
from rsframe.runtime.progress import Advance


@dataclass(frozen=True, eq=False)
class RelatedCounts:
    """Counts in memory, with the values of every attribute listed in the relation's order."""

    counts: Counts
    relation: Relation
    arrays: CountArrays
    class_order: Ints
    """The codes of the classes, from the lowest to the highest."""
    neighbourhoods: Neighbourhoods
    """The entries of `arrays`, each labelled by its class's place in `class_order`."""

    @classmethod
    def of(cls, counts: Counts, relation: Relation) -> RelatedCounts:
        counts = _in_order(counts, relation)
        order = class_order(relation, counts.decision)
        require_within_limit(_group_sizes(counts, relation))
        counts = with_values_listed(counts)
        # Sorted entries give the same sums of fractional weights, and samples, in every run.
        arrays = project(searchable(counts), range(len(counts.attributes)))
        rows = neighbourhoods_of(relation, counts.attributes, arrays, order)
        return cls(counts, relation, arrays, order, rows)

    @property
    def reaches(self) -> Sequence[Reach]:
        return self.neighbourhoods.reaches

    @property
    def sets(self) -> list[tuple[str | None, int]]:
        """The union and the class code of each set that is approximated."""
        found = sets_of(self.arrays.n_classes, ordered=self.relation.is_dominance)
        return [(union, int(self.class_order[place])) for union, place in found]

    def lower(self, thresholds: Thresholds = PAWLAK) -> Mask:
        """Whether each entry is in the lower approximation of each of the `sets`."""
        found = np.empty((len(self.neighbourhoods), len(self.sets)), np.bool_)
        with self.comparing() as advance:
            for part in regions(self.neighbourhoods, thresholds, advance):
                found[part.entries] = part.lower
        return found

    def select(self, names: Sequence[str]) -> RelatedCounts:
        """The same on some of the attributes."""
        positions = self.counts.positions(names)
        rows, _ = self.neighbourhoods.on(positions).distinct()
        labels = self.class_order.take(rows.arrays.labels).astype(rows.arrays.labels.dtype)
        arrays = replace(rows.arrays, labels=labels)
        return replace(self, counts=self.counts.select(names), arrays=arrays, neighbourhoods=rows)

    def comparing(self) -> AbstractContextManager[Advance]:
        """Show the progress of one pass over the pairs of rows."""
        return self.counts.runtime.step("Comparing rows", len(self.neighbourhoods), "rows")


def neighbourhoods_of(
    relation: Relation, attributes: Sequence[Attribute], arrays: CountArrays, class_order: Ints
) -> Neighbourhoods:
    """The neighbourhoods of entries that hold the codes of these attributes."""
    reaches = [
        reach_of(relation, each.name, each.listing, has_nulls=bool((codes == each.size).any()))
        for each, codes in zip(attributes, arrays.codes, strict=True)
    ]
    places = np.argsort(class_order).astype(arrays.labels.dtype).take(arrays.labels)
    return Neighbourhoods(replace(arrays, labels=places), reaches, relation.is_dominance)


def _group_sizes(counts: Counts, relation: Relation) -> Ints:
    """How many entries agree on all that must be equal. This needs no values listed."""
    digits = zip(counts.attributes, counts.packing.unpack(), strict=True)
    equal = [each.decode(digit) for each, digit in digits if each.name not in relation.names]
    if equal and relation.missing == "any":
        has_nulls = counts.run(counts.frame.select(each.has_nulls() for each in equal)).row(0)
        equal = [each for each, nulls in zip(equal, has_nulls, strict=True) if not nulls]
    sizes = counts.frame.group_by(numbered(equal)).len()
    return counts.run(sizes.select("len")).to_series().to_numpy()


def _in_order(counts: Counts, relation: Relation) -> Counts:
    """The counts with text criteria as Enums, once the relation is known to fit them."""
    if binned := [
        a.name for a in counts.attributes if a.name in relation.within and a.cuts is not None
    ]:
        raise OptionError(
            f"The table has only the bins of {listing(binned)}, and a radius needs the values. "
            "Granulate again without binning them."
        )
    dtypes = {}
    for each, digit in zip(counts.attributes, counts.packing.unpack(), strict=True):
        if each.values is None:
            dtypes[each.name] = counts.frame.select(digit).collect_schema().dtypes()[0]
        else:
            is_ranked = each.name in counts.origin.ranked
            dtypes[each.name] = each.values.dtype if is_ranked else each.dtype
    orders = text_orders(relation, dtypes, counts.decision.names)
    if not orders:
        return counts
    by = {name: column(name) for name in counts.names}
    for name, order in orders.items():
        values = counts.run(counts.rows().select(by[name].cast(pl.String)).unique())
        require_listed(name, values.to_series(), order)
        by[name] = by[name].cast(pl.String).cast(order)
    return regrouped(counts, by)
