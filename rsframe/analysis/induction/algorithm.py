"""A decision algorithm: if-then rules with their measures on the whole table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack, overload

import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction import wording
from rsframe.analysis.induction.flow import rule_graph
from rsframe.analysis.induction.predictor import RulePredictor
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.columns import column, free_name
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.phrases import sentence
from rsframe.display.text import counted, remainder
from rsframe.errors import OptionError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.prediction.scoring import score_source, score_struct

_MOST_SHOWN = 40


@dataclass(frozen=True, eq=False, repr=False)
class DecisionAlgorithm(Displayed):
    """A list of if-then rules. Make one with `DecisionTable.algorithm`.

    Exact rules come in order of support, and approximate ones in order of `certainty_low`.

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
        """
        premises = [rule.premise for rule in self._rule_set.rules]
        taken = [*self.attributes, *self._rule_set.decision.names]
        words = pl.Series(
            wording.premises_in_words(self._rule_set.attributes, premises), dtype=pl.String
        )
        return self._rule_set.counts.select(
            pl.row_index().add(1).alias(free_name("rule", taken)),
            words.alias(free_name("conditions", taken)),
            *self._rule_set.decision.columns(pl.col("label")),
            *(measure.alias(free_name(measure.name, taken)) for measure in self._measures),
        ).hstack(wording.allowed_values(self._rule_set.attributes, premises))

    def sentences(self) -> list[str]:
        """Every rule as an if-then sentence."""
        shown = ["support", "certainty", *([] if self.exact else ["certainty_low"]), "coverage"]
        figures = self._measures.select(shown).to_dicts()
        words = wording.rules_in_words(self._rule_set)
        sides = zip(*words[:: -1 if self.inverted else 1], figures, strict=True)
        return [sentence(given, concluded, measures) for given, concluded, measures in sides]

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
        self, source: pl.DataFrame, *, otherwise: object = ..., prefix: str = ...
    ) -> pl.DataFrame: ...
    @overload
    def score(
        self,
        source: pl.LazyFrame | PathLike,
        *,
        otherwise: object = ...,
        prefix: str = ...,
        **read: Unpack[ReadOptions],
    ) -> pl.LazyFrame: ...
    @overload
    def score(
        self,
        source: SourceLike,
        *,
        otherwise: object = ...,
        prefix: str = ...,
        **read: Unpack[ReadOptions],
    ) -> pl.DataFrame | pl.LazyFrame: ...
    def score(
        self,
        source: SourceLike,
        *,
        otherwise: object = None,
        prefix: str = "",
        **read: Unpack[ReadOptions],
    ) -> pl.DataFrame | pl.LazyFrame:
        """Classify rows: each matching rule votes for its class with its `certainty_low`.

        Adds `prediction`, the `certainty` of the surest rule for it, and `rules`, the numbers of
        all that match. A LazyFrame or a path gives a LazyFrame.

        Parameters
        ----------
        otherwise
            The class of a row that no rule matches. By default its prediction is null.
        prefix
            Goes before the new columns' names.
        """
        opened = open_source(source, **read)
        return score_source(self._predictor, opened, None, otherwise=otherwise, prefix=prefix)

    def save(self, path: PathLike) -> None:
        """Write the rules as one Parquet file, which `rs.load` reads."""
        header = self._rule_set.header() | {"exact": self.exact, "inverted": self.inverted}
        write_saved(path, "algorithm", self._rule_set.counts, header)

    @classmethod
    def from_saved(cls, counts: pl.LazyFrame, header: dict[str, Any]) -> DecisionAlgorithm:
        rule_set = RuleSet.from_saved(counts.collect(), header)
        return cls(rule_set, header["exact"], header["inverted"])

    def __len__(self) -> int:
        return self._rule_set.counts.height

    @cached_property
    def _measures(self) -> pl.DataFrame:
        return self._rule_set.measures(inverse=self.inverted)

    @cached_property
    def _predictor(self) -> RulePredictor:
        if self.inverted:
            raise OptionError("An inverse algorithm explains decisions. Score with its inverse().")
        return RulePredictor(self._rule_set)

    def _blocks(self) -> list[Block]:
        kind = ("Exact" if self.exact else "Approximate") + (" inverse" if self.inverted else "")
        title = f"{kind} decision algorithm for {listing(self._rule_set.decision.names)}"
        if not len(self):
            return [f"{title}: no rules. Looser limits or a low min_support may give some."]
        head = replace(self, _rule_set=self._rule_set.head(_MOST_SHOWN)).sentences()
        width = len(str(len(head)))
        lines = [f"{number:>{width}}. {line}" for number, line in enumerate(head, start=1)]
        lines += remainder(len(self), _MOST_SHOWN)
        return [f"{title}: {counted(len(self), 'rule')}", "\n".join(lines)]
