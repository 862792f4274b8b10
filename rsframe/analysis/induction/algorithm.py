"""A decision algorithm: if-then rules with their measures on the whole table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack, overload

import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction import wording
from rsframe.analysis.induction.flow import rule_graph
from rsframe.analysis.induction.measuring import measured
from rsframe.analysis.induction.predictor import RulePredictor
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.batch.drift import drift
from rsframe.batch.guard import warn_if_broken
from rsframe.batch.report import Report
from rsframe.batch.scoring import score_parquet
from rsframe.columns import column, free_name
from rsframe.counting.arguments import Columns
from rsframe.display import plots
from rsframe.display.document import Block, Displayed, Prose, Table
from rsframe.display.phrases import sentence
from rsframe.display.text import counted, remainder
from rsframe.errors import OptionError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.prediction.scoring import open_for_scoring, score_source, score_struct
from rsframe.sql.scoring import sql_filters, to_sql

_MOST_SHOWN = 40


@dataclass(frozen=True, eq=False, repr=False)
class DecisionAlgorithm(Displayed):
    """A list of if-then rules. Make one with a table's `algorithm` or `segments`.

    Exact rules come in order of support, approximate ones in order of `certainty_low`, and
    segments in the order that they were found.

    Examples
    --------
    >>> import rsframe as rs
    >>> table = rs.granulate(rs.datasets.pawlak_example_2(), "test", weight="support")
    >>> table.algorithm(min_certainty=1).rules.select("conditions", "test", "support").rows()
    [('disease = no', '-', 320)]
    """

    _rule_set: RuleSet
    exact: bool
    inverted: bool = False
    _remark: str = ""
    """What segments say above their table, or in its place if there are none."""

    @property
    def attributes(self) -> list[str]:
        """The attributes that some rule names."""
        return [attribute.name for attribute in self._rule_set.attributes]

    @cached_property
    def rules(self) -> pl.DataFrame:
        """A row for each rule.

        The columns are its number `rule`, its `conditions` in words, the decision, `support`,
        `strength`, `certainty`, `coverage`, `lift` and `certainty_low`, the lower end of Wilson's
        95% interval. Then each attribute has a list of the values or bins that the rule allows:
        null where there is no condition, and `[null]` where the value must be null.

        Monotone rules start with their `union`, "at least" or "at most". Segments have
        `held_out_support` and `held_out_certainty` after `certainty_low`.
        """
        return self._as_frame(self._rule_set)

    def sentences(self) -> list[str]:
        """Every rule as an if-then sentence."""
        shown = ["support", "certainty", *([] if self.exact else ["certainty_low"]), "coverage"]
        measures = self._rule_set.measures(inverse=self.inverted)
        if "held_out_certainty" in measures:
            shown[2] = "held_out_certainty"
        sides = [
            wording.premises_in_words(self._rule_set),
            wording.conclusions_in_words(self._rule_set),
        ]
        given, concluded = sides[::-1] if self.inverted else sides
        return list(map(sentence, given, concluded, measures.select(shown).to_dicts(), strict=True))

    def filters(self) -> list[pl.Expr]:
        """For each rule, a Polars expression that is true for the rows that it matches.

        The expressions read the raw columns, and are never null.

        Examples
        --------
        >>> import rsframe as rs
        >>> frame = pl.DataFrame({"age": [25, 35, 70], "y": ["no", "no", "yes"]})
        >>> algorithm = rs.granulate(frame, "y", discretize={"age": [60]}).algorithm()
        >>> frame.filter(algorithm.filters()[0])["age"].to_list()
        [25, 35]
        """
        everything = pl.repeat(True, pl.len())
        return [
            pl.all_horizontal([each.filter() for each in clauses] or everything).alias(f"rule_{at}")
            for at, clauses in enumerate(self._rule_set.clauses, start=1)
        ]

    def measure(
        self,
        source: SourceLike,
        *,
        decision: Columns | None = None,
        weight: str | pl.Expr | None = None,
        **read: Unpack[ReadOptions],
    ) -> pl.DataFrame:
        """`rules`, in the same order, with every measure counted on other labelled rows.

        A rule that matches none of them has a support of 0 and a null certainty.

        Parameters
        ----------
        decision
            The true classes. By default, the columns named as the table's decision is.
        source, weight, **read
            As for `granulate`. Rows without a class are left out.
        """
        opened = open_source(source, **read)
        return self._as_frame(measured(self._rule_set, opened, decision, weight))

    def inverse(self) -> DecisionAlgorithm:
        """The reasons for each decision: the rules reversed, so certainty and coverage swap."""
        return replace(self, inverted=not self.inverted)

    def flow_graph(self) -> FlowGraph:
        """A node for each premise and each class, and an edge for each rule.

        Rules may overlap or leave rows out, so a class's edges need not add up to its flow.
        """
        return rule_graph(self._rule_set, inverse=self.inverted)

    def plot(self) -> plots.Figure:
        """The rules by certainty and coverage, as a plotly figure."""
        return plots.rules(self.flow_graph().edges)

    def vote(self, *, otherwise: object = None) -> pl.Expr:
        """The columns that `score` adds, as a struct expression."""
        inputs = pl.struct([*map(column, self.attributes)] or pl.int_range(pl.len()))
        return score_struct(self._predictor, inputs, otherwise=otherwise).alias("vote")

    @overload
    def score(
        self, source: pl.DataFrame, keep: Columns | None = None, **options: Any
    ) -> pl.DataFrame: ...
    @overload
    def score(
        self, source: pl.LazyFrame | PathLike, keep: Columns | None = None, **options: Any
    ) -> pl.LazyFrame: ...
    @overload
    def score(
        self, source: SourceLike, keep: Columns | None = None, **options: Any
    ) -> pl.DataFrame | pl.LazyFrame: ...
    def score(
        self, source: SourceLike, keep: Columns | None = None, **options: Any
    ) -> pl.DataFrame | pl.LazyFrame:
        """Classify rows: each matching rule votes for its class with its `certainty_low`.

        Adds `prediction`, the `certainty` of the surest rule for it, and `rules`, the numbers of
        all that match. A LazyFrame or a path gives a LazyFrame. Monotone rules do not vote: they
        give the median of the highest "at least", the lowest "at most" and the largest class.

        Parameters
        ----------
        keep
            The columns to carry over: all by default, and none for `[]`.
        otherwise
            The class of a row that no rule matches. By default its prediction is null, or the
            largest class for monotone rules.
        outputs
            The new columns that are wanted. By default, all three.
        prefix
            Goes before the name of each new column.
        **options
            Also those of `rs.scan`.
        """
        opened = open_for_scoring(source, options)
        if isinstance(opened.data, pl.DataFrame):
            warn_if_broken(self._predictor, opened)
        return score_source(self._predictor, opened, keep, **options)

    def score_parquet(
        self, source: SourceLike, target: PathLike, keep: Columns | None = None, **options: Any
    ) -> Report:
        """Score files into one file, or into a folder that mirrors them, as a model does.

        Takes the options of `score`, and `resume`, `max_unknown`, `progress` and `client`.
        Returns a report of the run.
        """
        return score_parquet(self._predictor, source, target, keep, **options)

    def drift(self, source: SourceLike, **options: Any) -> pl.DataFrame:
        """Each column's shares of `null` and `unseen` values in new rows, as `Model.drift` gives.

        A rule set keeps no training counts, so `psi` and `training_null` are null.
        """
        return drift(self._predictor, source, **options)

    def to_sql(self, table: str, dialect: str = "duckdb", **options: Any) -> str:
        """One SELECT statement that scores a table in a database as `score` does.

        Takes `keep`, `outputs`, `prefix` and `otherwise`. The rest is as for `Model.to_sql`.
        """
        return to_sql(self._predictor, table, dialect, **options)

    def sql_filters(self, dialect: str = "duckdb") -> list[str]:
        """For each rule, a WHERE condition that selects the rows that it matches.

        The conditions read the raw columns, and are never null.
        """
        return sql_filters(self._rule_set.clauses, dialect)

    def save(self, path: PathLike) -> None:
        """Write the rules as one Parquet file, which `rs.load` reads."""
        kind = {"exact": self.exact, "inverted": self.inverted, "remark": self._remark}
        write_saved(path, "algorithm", self._rule_set.counts, self._rule_set.header() | kind)

    @classmethod
    def from_saved(cls, counts: pl.LazyFrame, header: dict[str, Any]) -> DecisionAlgorithm:
        rule_set = RuleSet.from_saved(counts.collect(), header)
        return cls(rule_set, header["exact"], header["inverted"], header.get("remark", ""))

    def __len__(self) -> int:
        return len(self._rule_set)

    @cached_property
    def _predictor(self) -> RulePredictor:
        if self.inverted:
            raise OptionError("An inverse algorithm explains decisions. Score with its inverse().")
        return RulePredictor(self._rule_set)

    @property
    def _largest_class(self) -> int:
        return self._rule_set.largest

    def _as_frame(self, rule_set: RuleSet) -> pl.DataFrame:
        taken = [*self.attributes, *rule_set.decision.names]
        first = [
            pl.int_range(1, len(rule_set) + 1, dtype=pl.UInt32, eager=True).alias("rule"),
            pl.Series("conditions", wording.premises_in_words(rule_set), pl.String),
        ]
        if rule_set.order is not None:
            unions = [wording.UNIONS[rule.union] for rule in rule_set.rules]
            first.insert(0, pl.Series("union", unions, pl.String))
        measures = rule_set.measures(inverse=self.inverted)
        return rule_set.counts.select(
            *(each.alias(free_name(each.name, taken)) for each in first),
            *rule_set.decision.columns(pl.col("label")),
            *(each.alias(free_name(each.name, taken)) for each in measures),
        ).hstack(wording.allowed_values(rule_set))

    def _blocks(self) -> list[Block]:
        rule_set = self._rule_set
        if rule_set.is_held_out and not self.inverted:
            return [Prose(self._remark), *_segment_table(rule_set)]
        kind = "Exact" if self.exact else "Approximate"
        kind += " monotone" * (rule_set.order is not None) + " inverse" * self.inverted
        title = f"{kind} decision algorithm for {listing(rule_set.decision.names)}"
        if not len(self):
            return [f"{title}: no rules. Looser limits or a low min_support may give some."]
        head = replace(self, _rule_set=rule_set.head(_MOST_SHOWN)).sentences()
        width = len(str(len(head)))
        lines = [f"{number:>{width}}. {line}" for number, line in enumerate(head, start=1)]
        lines += remainder(len(self), _MOST_SHOWN)
        return [f"{title}: {counted(len(self), 'rule')}", "\n".join(lines)]


def _segment_table(rule_set: RuleSet) -> list[Block]:
    """Each segment's size, and its rate on the held-out rows beside the overall one."""
    if not len(rule_set):
        return []
    measures = rule_set.measures()
    frame = rule_set.counts.select(
        pl.row_index("segment") + 1,
        pl.col("matched").alias("rows"),
        measures["certainty"].alias("rate"),
        measures["held_out_certainty"].alias("held out"),
        (pl.col("class_size") / rule_set.total).alias("overall"),
        pl.Series("conditions", wording.premises_in_words(rule_set)),
    )
    return [Table(frame, shares=["rate", "held out", "overall"])]
