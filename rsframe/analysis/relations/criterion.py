"""γ under a relation, as the criterion that the searches for attributes keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsframe.analysis.reducts.partition import Ints
from rsframe.analysis.relations.neighbourhoods import Neighbourhoods
from rsframe.analysis.relations.regions import settled
from rsframe.measures.regions import dependency
from rsframe.measures.thresholds import Thresholds
from rsframe.runtime.progress import Advance

# Attributes that tie on γ are told apart on a sample of this many entries.
_SAMPLED_ENTRIES = 4_000


@dataclass(frozen=True, eq=False)
class Doubts:
    """The entries that some attributes leave out of γ. Its length is how many more could count."""

    attributes: tuple[int, ...]
    entries: Ints
    avoidable: int

    def __len__(self) -> int:
        return self.avoidable


@dataclass(frozen=True, eq=False)
class RelatedDependency:
    """The loss of some attributes is the weight that γ leaves out when only they are compared."""

    rows: Neighbourhoods
    thresholds: Thresholds
    unavoidable: Ints
    """The entries that γ leaves out even with all the attributes."""

    @classmethod
    def of(
        cls, rows: Neighbourhoods, thresholds: Thresholds, advance: Advance
    ) -> RelatedDependency:
        return cls(rows, thresholds, np.flatnonzero(~settled(rows, thresholds, advance)))

    @property
    def name(self) -> str:
        return "dependency"

    @property
    def n_attributes(self) -> int:
        return len(self.rows.reaches)

    @property
    def total(self) -> float:
        return float(self.rows.arrays.weights.sum())

    @property
    def least_loss(self) -> float:
        return self._weight(self.unavoidable)

    def unsettled(self, attributes: Sequence[int], within: Doubts | None = None) -> Doubts:
        if within is not None and not attributes:
            return within
        everyone = within is None or not self.thresholds.exact
        # A further attribute only ends conflicts, so an entry that is in none can be forgotten.
        entries = np.arange(len(self.rows)) if within is None or everyone else within.entries
        chosen = (*(() if within is None else within.attributes), *attributes)
        if len(entries):
            distinct, places = self.rows.among(entries).on(chosen).distinct()
            entries = entries[~settled(distinct, self.thresholds, lambda _: None).take(places)]
        return Doubts(chosen, entries, max(len(entries) - len(self.unavoidable), 0))

    def excess(self, unsettled: Doubts) -> float:
        return self._weight(unsettled.entries) - self.least_loss

    def value(self, loss: float) -> float:
        return dependency(self.total - loss, self.total)

    def choose(self, doubts: Doubts, chosen: list[int], room: int) -> Sequence[int]:
        """The attribute that raises γ most. Where γ is flat, the one that ends most conflicts."""
        candidates = [at for at in range(self.n_attributes) if at not in chosen]
        losses = [self._weight(self.unsettled([at], doubts).entries) for at in candidates]
        least = min(losses) * (1 + 1e-12)
        ties = [at for at, loss in zip(candidates, losses, strict=True) if loss <= least]
        if len(ties) == 1:
            return ties
        sample = self.rows.among(doubts.entries[:: len(doubts.entries) // _SAMPLED_ENTRIES + 1])
        return [min(ties, key=lambda at: sample.on([*chosen, at]).count_conflicts())]

    def _weight(self, entries: Ints) -> float:
        return float(self.rows.arrays.weights.take(entries).sum())
