"""The decision table: counted once, and then asked anything."""

from dataclasses import dataclass
from typing import Any, Literal, Unpack, overload

import polars as pl

from rsframe.analysis import approximations, rules
from rsframe.analysis.flow import FlowGraph, flow_graph
from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.inducing import induce
from rsframe.analysis.induction.segments.finding import find_segments
from rsframe.analysis.recounting import added, counts_from_saved, drawn, regrouped, saved_header
from rsframe.analysis.reducts import searches
from rsframe.analysis.reducts.criterion import CRITERIA, Criterion
from rsframe.analysis.reducts.greedy import Chooser
from rsframe.analysis.reducts.result import Reduct
from rsframe.analysis.reducts.searches import searchable
from rsframe.analysis.related import RelatedTable
from rsframe.analysis.relations.counts import RelatedCounts
from rsframe.analysis.relations.relation import Relation, require_relation
from rsframe.analysis.rules import RuleOptions
from rsframe.binning.bins import Bins
from rsframe.counting.arguments import Columns
from rsframe.counting.arrays import require_room
from rsframe.counting.counts import Counts
from rsframe.counting.recount import conditions_named
from rsframe.counting.universe import COUNT
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.text import counted, number
from rsframe.engine.streaming import batches_of
from rsframe.errors import OptionError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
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

    def significance(self) -> pl.DataFrame:
        """How far γ falls without each attribute: γ(B) − γ(B without a).

        It is 0 for any attribute that the others can replace, which on wide tables is all of them.
        `importance` still ranks those.

        Returns
        -------
        DataFrame
            `attribute` and `significance`, in the order of the attributes.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 0], "y": [0, 1, 1, 1]})
        >>> rs.granulate(frame, "y").significance().rows()
        [('a', 0.75), ('b', 0.5)]
        """
        return searches.significance(
            self._criterion("dependency"), self.attributes, self._counts.runtime
        )

    def importance(self) -> pl.DataFrame:
        """Attributes ranked by how much they help to predict held-out rows.

        Each row is predicted from the other rows of its granule. An attribute's gain is the share
        of that log loss which it removes, from 0 to 1. An identifier gains nothing, and a copy
        gains as much as its original.

        Returns
        -------
        DataFrame
            A row for each `attribute`, the most important first. `alone` is its gain as the only
            attribute, `added` its gain beside those of `reduct(stop="held_out")`, and
            `importance` the larger of the two. `selected` says whether it is in that reduct.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"id": range(40), "a": [0, 1] * 20, "y": ["no", "yes"] * 20})
        >>> ranked = rs.granulate(frame, "y").importance()
        >>> ranked.select("attribute", pl.col("importance").round(2)).rows()
        [('a', 0.99), ('id', 0.0)]
        """
        return searches.importance(searchable(self._counts), self.attributes, self._counts.runtime)

    def core(self, criterion: str = "entropy") -> list[str]:
        """The attributes that every reduct holds, in the order of the attributes.

        Parameters
        ----------
        criterion
            What a reduct must keep, as in `reduct`.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 1, 0], "c": [0, 1, 0], "y": [0, 1, 1]})
        >>> rs.granulate(frame, "y").core()
        ['a']
        """
        return searches.core(self._criterion(criterion), self.attributes, self._counts.runtime)

    def reduct(
        self,
        criterion: str = "entropy",
        tolerance: float = 0.0,
        stop: str = "exact",
        *,
        max_attributes: int | None = None,
        thresholds: ThresholdsLike = None,
    ) -> Reduct:
        """Few attributes that do the work of all, by greedy search and pruning.

        No attribute can be left out of the result, though a shorter reduct may exist.

        Parameters
        ----------
        criterion
            "entropy" keeps the conditional entropy of the decision, and "dependency" keeps γ.
        tolerance
            The share of the criterion's gain that may be given up, from 0 to below 1.
        stop
            "exact" goes on until the criterion is kept. On noisy data that takes attributes which
            only tell rows apart. "held_out" stops when no attribute clearly helps to predict rows
            from the others in their granule, and only reports the criterion.
        max_attributes
            Stop at this many attributes.
        thresholds
            The regions behind γ, for the "dependency" criterion.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 1, 0], "c": [0, 1, 0], "y": [0, 1, 1]})
        >>> found = rs.granulate(frame, "y").reduct()
        >>> found.attributes, found.stopped
        (['a', 'b'], 'exact')
        """
        require_choice("stop", stop, ["exact", "held_out"])
        if tolerance and stop == "held_out":
            raise OptionError('tolerance and stop="held_out" are two ways to stop. Give only one.')
        kept, runtime = self._criterion(criterion, thresholds), self._counts.runtime
        if stop == "held_out":
            return searches.held_out_reduct(kept, self.attributes, max_attributes, runtime)
        return searches.reduct(
            kept, Chooser(kept), self.attributes, tolerance, max_attributes, runtime
        )

    def reducts(
        self, criterion: str = "entropy", *, most: int | None = None, seed: int = 0
    ) -> list[list[str]]:
        """Every reduct, shortest first, each in the order of the attributes.

        Parameters
        ----------
        criterion
            What a reduct must keep, as in `reduct`.
        most, seed
            Give only so many different reducts, chosen at random, or all if there are no more.

        Raises
        ------
        LimitError
            Without `most`, past 200,000 reducts or two billion comparisons of rows.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 1, 0], "c": [0, 1, 0], "y": [0, 1, 1]})
        >>> rs.granulate(frame, "y").reducts()
        [['a', 'b'], ['a', 'c']]
        """
        return searches.reducts(
            self._criterion(criterion), self.attributes, most, seed, self._counts.runtime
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
        """A short list of if-then rules that covers the table.

        With no limit it is exact: a rule matches only granules of one class distribution, so the
        rules say just what the table says. Any limit makes it approximate, as noisy data needs.

        Parameters
        ----------
        target
            Find rules for this class only.
        min_certainty
            The least share of a rule's rows that have its class.
        min_lift
            The least ratio of that share to the class's frequency. With neither this nor
            `min_certainty`, an approximate rule must be certain or clearly above the frequency.
        min_support
            The least weight of its class that a rule adds to the rules found before it. By default
            it is 0.5% of the class, and small rules that chance could explain are left out.
        max_conditions
            The most attributes that a rule may name.

        Raises
        ------
        LimitError
            If the search is heading for more than 20,000 rules, or fewer on a large table.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 1]})
        >>> rs.granulate(frame, "y").algorithm().rules.select("conditions", "y", "support").rows()
        [('a = 1', 1, 2), ('b = 1', 1, 2), ('a = 0 and b = 0', 0, 1)]
        """
        return induce(
            self._counts,
            target,
            min_certainty=min_certainty,
            min_lift=min_lift,
            min_support=min_support,
            max_conditions=max_conditions,
        )

    def segments(
        self,
        target: object = None,
        top: int = 10,
        max_conditions: int = 3,
        min_support: float | None = None,
        seed: int = 0,
    ) -> DecisionAlgorithm:
        """Large groups of rows in which a class is well above its overall rate, the best first.

        They are found on part of the rows, and one that does not hold on the rest is dropped. No
        two share more than half of their joint rows. Numbers need no bins. The result's `rules`
        also has `held_out_support` and `held_out_certainty`, counted on that rest.

        Parameters
        ----------
        target
            The class. By default, the rarer of two.
        top
            The most segments to give, up to 100.
        max_conditions
            The most attributes that a segment may name.
        min_support
            The least weight of the class that a segment adds to those before it. By default it is
            1% of the class.
        seed
            Picks the rows that the search sees.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"age": [*range(20, 80)] * 20}).with_columns(y=pl.col("age") >= 65)
        >>> rs.granulate(frame, "y").segments().rules.select("conditions", "support").rows()
        [('age >= 65', 300)]
        """
        return find_segments(self._counts, target, top, max_conditions, min_support, seed)

    def under(self, relation: Relation) -> RelatedTable:
        """The same table, with the rows related to each row in place of its granule.

        Raises
        ------
        LimitError
            Past 1,000,000 distinct rows that all have to be compared with each other.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"area": [50, 60, 70, 80], "price": [1, 2, 1, 2]})
        >>> rs.granulate(frame, "price").under(rs.Relation(gain="area")).dependency()
        0.5
        """
        return RelatedTable(RelatedCounts.of(self._counts, require_relation(relation)))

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
        chosen = conditions_named(self._counts, by, "by")
        return DecisionTable(regrouped(self._counts, chosen), self.missing)

    def sample(self, rows: int, *, seed: int = 0) -> DecisionTable:
        """A table of about so many of the rows, drawn at random."""
        rows, seed = require_whole("rows", rows, 1), require_whole("seed", seed)
        return DecisionTable(drawn(self._counts, rows, seed), self.missing)

    def __add__(self, other: DecisionTable) -> DecisionTable:
        """The table of both sets of rows. Both must have been counted in the same way."""
        if not isinstance(other, DecisionTable):
            return NotImplemented
        counts = added(self._counts, other._counts, (self.missing, other.missing))
        return DecisionTable(counts, self.missing)

    def save(self, path: PathLike) -> None:
        """Write the table as one Parquet file, which `rs.load` reads."""
        header = saved_header(self._counts) | {"missing": self.missing}
        with self._counts.runtime.bounded():
            write_saved(path, "table", self._counts.rows(), header)

    def resolve(self, columns: Columns, option: str) -> dict[str, pl.Expr]:
        return conditions_named(self._counts, columns, option)

    def _criterion(self, name: str, thresholds: ThresholdsLike = None) -> Criterion:
        require_choice("criterion", name, CRITERIA)
        regions = as_thresholds(thresholds)
        if name == "entropy" and not regions.exact:
            raise OptionError('thresholds shape γ, not entropy. Add criterion="dependency".')
        return Criterion.of(searchable(self._counts), name, regions)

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


def table_from_saved(
    rows: pl.LazyFrame, header: dict[str, Any], memory_limit: MemoryLimit
) -> DecisionTable:
    """The table that `DecisionTable.save` wrote."""
    return DecisionTable(
        counts_from_saved(rows, header, Runtime.of(memory_limit)), header["missing"]
    )
