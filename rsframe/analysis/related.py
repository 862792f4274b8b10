"""A decision table seen through a relation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.analysis import approximations
from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.approximate import Limits
from rsframe.analysis.induction.inducing import induce_related
from rsframe.analysis.reducts import searches
from rsframe.analysis.reducts.result import Reduct
from rsframe.analysis.relations.counts import RelatedCounts
from rsframe.analysis.relations.criterion import RelatedDependency
from rsframe.analysis.relations.regions import regions
from rsframe.analysis.relations.relation import Relation
from rsframe.columns import free_name
from rsframe.counting.arguments import Columns, is_computed
from rsframe.counting.recount import conditions_named
from rsframe.counting.universe import CLASS
from rsframe.display.document import Block, Displayed
from rsframe.display.text import counted, number
from rsframe.errors import OptionError, listing
from rsframe.measures.thresholds import ThresholdsLike, as_thresholds

# Printing a table compares its rows only if that is over in a moment.
_MOST_PRINTED_ROWS = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class RelatedTable(Displayed):
    """A decision table in which the rows related to a row take the place of its granule.

    Make one with `DecisionTable.under`. Its methods mean what the table's do, and the searches
    keep γ.
    """

    _related: RelatedCounts

    @property
    def relation(self) -> Relation:
        """The relation in use."""
        return self._related.relation

    @property
    def attributes(self) -> list[str]:
        """The names of the conditions."""
        return self._related.counts.names

    @property
    def decision(self) -> list[str]:
        """The names of the decision columns."""
        return list(self._related.counts.decision.names)

    def approximations(self, *, thresholds: ThresholdsLike = None) -> pl.DataFrame:
        """For each class: its `size`, `lower`, `upper`, `boundary` and `accuracy`.

        Under dominance there is a row for each union of classes instead, and a first column
        `union` that is "at least" or "at most".
        """
        related, weights = self._related, self._related.arrays.weights
        sizes: NDArray[Any] = np.zeros((3, len(related.sets)), weights.dtype)
        with related.comparing() as advance:
            for part in regions(related.neighbourhoods, as_thresholds(thresholds), advance):
                masks = part.inside, part.lower, part.upper
                sizes += weights.take(part.entries) @ np.array(masks)
        classes = pl.Series(CLASS, [code for _, code in related.sets], pl.UInt32)
        found = pl.LazyFrame(
            [classes, *map(pl.Series, ("size", "lower", "upper"), sizes, strict=True)]
        )
        result = approximations.approximations(related.counts.decision, found).collect()
        if not self.relation.is_dominance:
            return result
        unions = [union for union, _ in related.sets]
        return result.insert_column(
            0, pl.Series(free_name("union", self.decision), unions, pl.String)
        )

    def dependency(self, *, thresholds: ThresholdsLike = None) -> float:
        """γ: the share of rows whose related rows all have their class.

        Under dominance it is the share that neither dominate a row of a higher class nor are
        dominated by one of a lower class.
        """
        gamma = self._criterion("dependency", thresholds)
        return gamma.value(gamma.least_loss)

    def significance(self) -> pl.DataFrame:
        """For each `attribute`, its `significance`: how far γ falls without it."""
        runtime = self._related.counts.runtime
        return searches.significance(self._criterion("dependency"), self.attributes, runtime)

    def core(self, criterion: str = "dependency") -> list[str]:
        """The attributes without which γ falls, in the order of the attributes."""
        runtime = self._related.counts.runtime
        return searches.core(self._criterion(criterion), self.attributes, runtime)

    def reduct(
        self,
        criterion: str = "dependency",
        tolerance: float = 0.0,
        *,
        max_attributes: int | None = None,
        thresholds: ThresholdsLike = None,
    ) -> Reduct:
        """Few attributes that keep γ. The options are those of `DecisionTable.reduct`."""
        gamma, runtime = self._criterion(criterion, thresholds), self._related.counts.runtime
        return searches.reduct(
            gamma, gamma.choose, self.attributes, tolerance, max_attributes, runtime
        )

    def algorithm(
        self,
        target: object = None,
        *,
        min_certainty: float | None = None,
        min_lift: float | None = None,
        min_support: float | None = None,
        max_conditions: int | None = None,
    ) -> DecisionAlgorithm:
        """Certain rules that cover the lower approximations, or approximate ones within limits.

        Under dominance the rules say "at least" or "at most", and a complete row's predicted class
        never falls when the row gets better. Where nulls match anything, a null meets every
        condition. The options are those of `DecisionTable.algorithm`.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"area": [50, 60, 70, 80], "price": [1, 1, 2, 2]})
        >>> algorithm = rs.granulate(frame, "price").under(rs.Relation(gain="area")).algorithm()
        >>> algorithm.rules.select("conditions", "union", "price").rows()
        [('area <= 60', 'at most', 1), ('area >= 70', 'at least', 2)]
        """
        limits = Limits(min_certainty, min_lift, min_support, max_conditions)
        return induce_related(self._related, target, limits)

    def select(self, by: Columns) -> RelatedTable:
        """The same rows on some of the attributes, such as a reduct's, related as before."""
        chosen = conditions_named(self._related.counts, by, "by")
        if computed := [name for name, expr in chosen.items() if is_computed(name, expr)]:
            raise OptionError(
                f"{listing(computed)} is computed, and the relation does not cover it. Select from "
                "the table, and then call under."
            )
        return RelatedTable(self._related.select(list(chosen)))

    def _criterion(self, name: str, thresholds: ThresholdsLike = None) -> RelatedDependency:
        if name != "dependency":
            raise OptionError(f'Under a relation the only criterion is "dependency", not {name!r}.')
        with self._related.comparing() as advance:
            rows = self._related.neighbourhoods
            return RelatedDependency.of(rows, as_thresholds(thresholds), advance)

    def _blocks(self) -> list[Block]:
        weights = self._related.arrays.weights
        title = (
            f"Decision table for {listing(self.decision)}: {counted(weights.sum().item(), 'row')} "
            f"under {self.relation}"
        )
        if len(weights) > _MOST_PRINTED_ROWS:
            return [title]
        return [f"{title}\nDependency γ = {number(self.dependency())}", self.approximations()]
