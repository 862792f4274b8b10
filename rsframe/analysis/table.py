"""The decision table: counted once, and then asked anything."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, Unpack, overload

import polars as pl

from rsframe.analysis import approximations, rules, searches
from rsframe.analysis.flow import FlowGraph, flow_graph
from rsframe.analysis.merging import counts_from_saved, merged, regrouped, saved_header
from rsframe.analysis.rules import RuleOptions
from rsframe.binning.bins import Bins
from rsframe.counting.arguments import Columns, is_computed, resolve
from rsframe.counting.arrays import require_room
from rsframe.counting.counts import Counts
from rsframe.counting.recount import as_universe, recounted, sampled
from rsframe.counting.universe import COUNT
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.text import counted, number
from rsframe.engine.streaming import batches_of
from rsframe.errors import listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
from rsframe.io.source import open_source
from rsframe.measures.thresholds import PAWLAK, ThresholdsLike, as_thresholds
from rsframe.options import require_choice, require_whole
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

# Above this share of lone rows, γ says more about the granules' size than about the decision.
_MOSTLY_ALONE = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class DecisionTable(Displayed):
    """How many rows of each class fall in each granule. Make one with `granulate`.

    No method reads the source again.
    """

    _counts: Counts
    missing: str = "value"

    @property
    def attributes(self) -> list[str]:
        """The names of the conditions."""
        return self._counts.names

    @property
    def decision(self) -> list[str]:
        """The names of the decision columns."""
        return list(self._counts.decision.names)

    @property
    def bins(self) -> Bins:
        """The cuts in use. Pass them as `discretize=` to count more rows that can be added."""
        return Bins.among(self._counts.attributes)

    def granules(self) -> pl.DataFrame:
        """A row for each granule: its conditions, `size`, and whether it is `consistent`."""
        return self._counts.run(rules.granules(self._counts))

    @overload
    def rules(
        self, *, inverse: bool = ..., lazy: Literal[False] = ..., **options: Unpack[RuleOptions]
    ) -> pl.DataFrame: ...
    @overload
    def rules(
        self, *, inverse: bool = ..., lazy: Literal[True], **options: Unpack[RuleOptions]
    ) -> pl.LazyFrame: ...
    def rules(
        self, *, inverse: bool = False, lazy: bool = False, **options: Unpack[RuleOptions]
    ) -> pl.DataFrame | pl.LazyFrame:
        """A rule for each class in each granule, ordered by conditions and then decision.

        The columns are the conditions, the decision, `support`, `strength`, `certainty` and
        `coverage`. Filters choose among the rules and change no measure.

        Parameters
        ----------
        target
            Only the rules for this class.
        min_support, min_certainty, min_coverage, min_lift
            Only the rules that reach these.
        measures
            Further columns: "lift", any of the confirmation measures "d", "r", "l", "f", "s"
            and "b", or "all".
        inverse
            Give the reasons for each decision instead, the most common first. An inverse rule's
            certainty is the rule's coverage, and the reverse.
        lazy
            Return a LazyFrame, to sink a table that is too large to collect.

        Examples
        --------
        >>> from rsframe import granulate
        >>> from rsframe.datasets import pawlak_example_2
        >>> table = granulate(pawlak_example_2(), "test", "disease", weight="support")
        >>> table.rules(min_certainty=0.9).rows()
        [('no', '-', 320, 0.35555555555555557, 1.0, 0.7619047619047619)]
        """
        plan = rules.rules(self._counts, inverse=inverse, **options)
        if lazy and inverse and self._counts.on_disk:
            # Whoever runs the plan is not within the limit, so its sort is done now.
            return self._counts.holding(batches_of(plan)).frame
        return plan if lazy else self._counts.run(plan)

    def sentences(self, *, inverse: bool = False, **options: Unpack[RuleOptions]) -> list[str]:
        """The same rules as if-then sentences."""
        return rules.sentences(
            self._counts, self.rules(inverse=inverse, **options), inverse=inverse
        )

    def approximations(self, *, thresholds: ThresholdsLike = None) -> pl.DataFrame:
        """For each class: its `size`, the rows in its `lower`, `upper` and `boundary` regions,
        and the `accuracy` of the approximation, lower / upper.
        """
        regions = approximations.class_regions(self._counts, as_thresholds(thresholds))
        return self._counts.run(approximations.approximations(self._counts.decision, regions))

    def priors(self, *, thresholds: ThresholdsLike = None) -> pl.DataFrame:
        """For each class: the `frequency`, `rough_mass`, `rough` and `blended` priors."""
        regions = approximations.class_regions(self._counts, as_thresholds(thresholds))
        return self._counts.run(approximations.priors(self._counts.decision, regions))

    def dependency(self, *, thresholds: ThresholdsLike = None) -> float:
        """γ: the share of rows whose conditions settle their class."""
        return approximations.dependency(self._counts, as_thresholds(thresholds))

    significance = searches.significance
    importance = searches.importance
    core = searches.core
    reduct = searches.reduct
    reducts = searches.reducts
    algorithm = searches.algorithm

    def plot(self, kind: str = "regions") -> plots.Figure:
        """A plotly figure of each class's "regions", or the "rules" by certainty and coverage."""
        require_choice("kind", kind, ("regions", "rules"))
        if kind == "regions":
            return plots.regions(self.approximations())
        return plots.rules(self.flow_graph().edges)

    def flow_graph(self, layers: Columns | None = None) -> FlowGraph:
        """The graph from granules to classes, or with a layer for each attribute in `layers`."""
        if layers is None:
            require_room(self._counts, "A flow graph of granules")
            return flow_graph(self._counts)
        return flow_graph(self.select(layers)._counts, layered=True)

    def select(self, by: Columns) -> DecisionTable:
        """The same rows, granulated on some of the attributes, or on expressions of them."""
        chosen = self.resolve(by, "by")
        if not any(is_computed(*each) for each in chosen.items()):
            return DecisionTable(self._counts.select(list(chosen)).collected(), self.missing)
        return DecisionTable(regrouped(self._counts, chosen), self.missing)

    def sample(self, rows: int, *, seed: int = 0) -> DecisionTable:
        """The table of about so many of the rows, drawn at random: for a search that must fit."""
        rows, seed = require_whole("rows", rows, 1), require_whole("seed", seed)
        drawn = sampled(self._counts, rows, seed)
        return DecisionTable(recounted(as_universe(drawn), drawn.decision.computed), self.missing)

    def __add__(self, other: DecisionTable) -> DecisionTable:
        """The table of both sets of rows."""
        if not isinstance(other, DecisionTable):
            return NotImplemented
        counts = merged(self._counts, other._counts, (self.missing, other.missing))
        return DecisionTable(counts, self.missing)

    def save(self, path: PathLike) -> None:
        """Write the table as one Parquet file, which `rs.load` reads."""
        header = saved_header(self._counts) | {"missing": self.missing}
        with self._counts.runtime.bounded():
            write_saved(path, "table", self._counts.rows(), header)

    @classmethod
    def from_saved(
        cls, rows: pl.LazyFrame, header: dict[str, Any], memory_limit: MemoryLimit = None
    ) -> DecisionTable:
        return cls(counts_from_saved(rows, header, Runtime.of(memory_limit)), header["missing"])

    def resolve(self, columns: Columns, option: str) -> dict[str, pl.Expr]:
        """An argument's conditions by name. Selectors see the source's dtypes, not the codes'."""
        shape = self._counts.rows().drop(self._counts.free_name(COUNT)).collect_schema()
        shape.update({a.name: a.dtype for a in self._counts.attributes if a.values is not None})
        found = resolve(open_source(pl.DataFrame(schema=shape)), columns, option)
        return {name: expr for name, expr in found.items() if name not in self.decision}

    def _blocks(self) -> list[Block]:
        sizes = self._counts.frame.group_by(self._counts.keys).agg(pl.col(COUNT).sum())
        granules, rows = self._counts.run(sizes.select(pl.len(), pl.col(COUNT).sum())).row(0)
        if not rows:
            return [f"Decision table for {listing(self.decision)}, with no rows"]
        lines = [
            f"Decision table for {listing(self.decision)}: {counted(rows, 'row')} in "
            f"{counted(granules, 'granule')}, by {listing(self.attributes) or 'no attribute'}",
            f"Dependency γ = {number(approximations.dependency(self._counts, PAWLAK))}",
        ]
        # Fractional weights are strengths, not rows that could be shuffled.
        if isinstance(rows, int):
            alone, shuffled = approximations.chance(self._counts)
            lines[-1] += (
                f". Shuffled labels would give {shuffled:.3f}, and {alone:.1%} of the rows are "
                "alone in their granule."
            )
            if alone > _MOSTLY_ALONE:
                lines.append('So γ means little here. Try discretize="auto", or fewer attributes.')
        return ["\n".join(lines), self.approximations()]
