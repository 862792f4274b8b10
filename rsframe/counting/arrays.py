"""Counts as NumPy arrays, for searches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.columns import numbered
from rsframe.counting.counts import Counts
from rsframe.counting.granules import encoded
from rsframe.counting.recount import as_universe
from rsframe.counting.survey import list_values
from rsframe.counting.universe import CLASS, COUNT
from rsframe.errors import LimitError
from rsframe.runtime.memory import room_for_arrays, spelled_room, spelled_size

# What a search holds for each entry beside its codes: ids, orders, weights and their copies.
_SEARCH_BYTES = 80


@dataclass(frozen=True, eq=False)
class CountArrays:
    """One entry for each pair of a granule and a class that occurs, in no fixed order."""

    codes: list[NDArray[np.unsignedinteger[Any]]]
    """For each attribute, in the order of its values. Null is the last code."""
    sizes: list[int]
    """The codes of attribute j are below `sizes[j]`. Some may not occur."""
    ordered: list[int]
    """How many leading codes are neighbouring bins; 0 for an attribute that is not binned."""
    labels: NDArray[np.unsignedinteger[Any]]
    weights: NDArray[np.int64] | NDArray[np.float64]
    n_classes: int

    def on(self, attributes: Sequence[int]) -> CountArrays:
        """The same entries with some of the attributes. Entries that then agree are not merged."""
        return replace(
            self,
            codes=[self.codes[at] for at in attributes],
            sizes=[self.sizes[at] for at in attributes],
            ordered=[self.ordered[at] for at in attributes],
        )

    def take(self, entries: NDArray[np.integer[Any]]) -> CountArrays:
        """Some of the entries."""
        return replace(
            self,
            codes=[codes.take(entries) for codes in self.codes],
            labels=self.labels.take(entries),
            weights=self.weights.take(entries),
        )


def as_arrays(counts: Counts) -> CountArrays:
    """The counts in memory, with the codes of `with_values_listed`."""
    require_room(counts)
    counts = with_values_listed(counts)
    digits = numbered(counts.packing.unpack())
    # The streaming engine would index a long list of values again for each batch.
    columns = counts.frame.select(*digits, CLASS, COUNT).collect(engine="in-memory").get_columns()
    *codes, labels, weights = (values.to_numpy() for values in columns)
    return CountArrays(
        codes=codes,
        sizes=[attribute.size + 1 for attribute in counts.attributes],
        ordered=[0 if each.cuts is None else each.size for each in counts.attributes],
        labels=labels,
        weights=weights,
        n_classes=len(counts.decision.classes),
    )


def with_values_listed(counts: Counts) -> Counts:
    """The same counts with no raw attribute, so that every value has a small code."""
    raw = [attribute.name for attribute in counts.attributes if attribute.values is None]
    if not raw:
        return counts
    require_room(counts)
    universe = as_universe(counts)
    found = list_values(universe, raw, most=None)
    attributes = tuple(found.get(attribute.name, attribute) for attribute in counts.attributes)
    frame = encoded(universe, attributes, counts.decision).frame
    return replace(counts, frame=frame, attributes=attributes)


def require_room(counts: Counts, work: str = "A search") -> None:
    """Refuse work that holds all the counts in memory, if they cannot fit."""
    if counts.kept is None or not counts.kept.on_disk:
        return
    height, limit = counts.kept.height, counts.runtime.memory_limit
    radices = (attribute.radix or 2**31 for attribute in counts.attributes)
    codes = sum(1 if radix < 2**8 else 2 if radix < 2**16 else 4 for radix in radices)
    # Twice, because a search copies the codes as rows are settled.
    entry, room = 2 * codes + _SEARCH_BYTES, room_for_arrays(limit)
    if height * entry > room:
        rows = max(int(0.9 * room / entry), 1)
        raise LimitError(
            f"{work} needs the table's {height:,} counts in memory, about "
            f"{spelled_size(height * entry)}, and {spelled_room(limit)}. Use fewer attributes, or "
            f"a sample: table.sample({round(rows, 2 - len(str(rows))):_})."
        )
