"""A decision algorithm: if-then rules with their measures on the whole table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack, overload

import numpy as np
import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction import wording
from rsframe.analysis.induction.conditions import Condition, matching
from rsframe.analysis.induction.search import Rule
from rsframe.analysis.induction.voting import Ballot
from rsframe.analysis.reducts.criterion import class_sizes
from rsframe.analysis.reducts.held_out import as_observations
from rsframe.analysis.reducts.partition import project
from rsframe.columns import column, free_name
from rsframe.counting.arrays import CountArrays
from rsframe.counting.counts import Counts
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.phrases import sentence
from rsframe.display.text import counted, remainder
from rsframe.encoding import json_form
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.encoding.inputs import inputs_of
from rsframe.errors import ColumnError, OptionError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.measures.rules import BASIC_MEASURES, RuleCounts

_MOST_SHOWN = 40
_Z = 1.959964  # leaves 2.5% of a normal distribution above it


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

    # A row for each rule: its coded `premise` and `label`, `support`, and the weights `matched`
    # by the premise and in the class (`class_size`).
    _counts: pl.DataFrame
    _attributes: tuple[Attribute, ...]
    _decision: Decision
    _total: float
    _observations: float  # how many rows' worth of evidence the total weight is
    exact: bool
    inverted: bool = False

    @classmethod
    def of(
        cls, counts: Counts, arrays: CountArrays, rules: Sequence[Rule], *, exact: bool
    ) -> DecisionAlgorithm:
        """Count and rank rules that are in the codes of `arrays`."""
        used = sorted({condition.attribute for premise, _ in rules for condition in premise})
        places = {attribute: at for at, attribute in enumerate(used)}
        rules = sorted(
            Rule(tuple(each._replace(attribute=places[each.attribute]) for each in premise), label)
            for premise, label in rules
        )
        sizes = class_sizes(arrays).astype(arrays.weights.dtype)
        observations = float(as_observations(arrays)[0].weights.sum())
        frame = _counted(project(arrays, used), rules)
        frame = frame.with_columns(class_size=pl.Series(sizes).gather(frame["label"]))
        attributes = tuple(counts.attributes[at] for at in used)
        found = cls(frame, attributes, counts.decision, sizes.sum().item(), observations, exact)
        ranks = found._measures["support" if exact else "certainty_low"].round_sig_figs(12)
        return replace(found, _counts=frame.sort(ranks, descending=True, maintain_order=True))

    @property
    def attributes(self) -> list[str]:
        """The attributes that some rule names."""
        return [attribute.name for attribute in self._attributes]

    @cached_property
    def rules(self) -> pl.DataFrame:
        """A row for each rule.

        The columns are its number `rule`, its `conditions` in words, the decision, `support`,
        `strength`, `certainty`, `coverage`, `lift` and `certainty_low`, the lower end of Wilson's
        95% interval. Then each attribute has a list of the values or bins that the rule allows:
        null where there is no condition, and `[null]` where the value must be null.
        """
        premises = [rule.premise for rule in self._coded]
        taken = [*self.attributes, *self._decision.names]
        words = pl.Series(wording.premises_in_words(self._attributes, premises), dtype=pl.String)
        return self._counts.select(
            pl.row_index().add(1).alias(free_name("rule", taken)),
            words.alias(free_name("conditions", taken)),
            *self._decision.columns(pl.col("label")),
            *(measure.alias(free_name(measure.name, taken)) for measure in self._measures),
        ).hstack(wording.allowed_values(self._attributes, premises))

    def sentences(self) -> list[str]:
        """Every rule as an if-then sentence."""
        shown = ["support", "certainty", *([] if self.exact else ["certainty_low"]), "coverage"]
        figures = self._measures.select(shown).to_dicts()
        sides = zip(*self._sides()[:: -1 if self.inverted else 1], figures, strict=True)
        return [sentence(given, concluded, measures) for given, concluded, measures in sides]

    def inverse(self) -> DecisionAlgorithm:
        """The reasons for each decision: the rules reversed, so certainty and coverage swap."""
        return replace(self, inverted=not self.inverted)

    def flow_graph(self) -> FlowGraph:
        """A node for each premise and each class, and an edge for each rule.

        Rules may overlap or leave rows out, so a class's edges need not add up to its flow.
        """
        premises, classes = (pl.Series(side, dtype=pl.String) for side in self._sides())
        sides = [("premise", premises, "matched"), ("label", classes, "class_size")]
        nodes, ends, first = [], [], 0
        for layer, (key, labels, size) in enumerate(sides[:: -1 if self.inverted else 1]):
            node = pl.col("index").min().over(key).rank("dense") - 1 + first
            members = self._counts.with_row_index().select(
                node=node, layer=layer, label=labels, support=size
            )
            nodes.append(members.unique("node").sort("node"))
            ends.append(members["node"])
            first += nodes[-1].height
        links = self._counts.select("support", source=ends[0], target=ends[1])
        return FlowGraph.of(pl.concat(nodes), links, self._total)

    def plot(self) -> plots.Figure:
        """The rules by certainty and coverage, as a plotly figure."""
        return plots.rules(self.flow_graph().edges)

    def vote(self, *, otherwise: object = None) -> pl.Expr:
        """The columns that `score` adds, as a struct expression."""
        return self._ballot(otherwise).expression([*map(column, self.attributes)])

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
        inputs = inputs_of(self._attributes, opened)
        names = [prefix + name for name in ("prediction", "certainty", "rules")]
        if clashes := [name for name in names if name in opened.columns]:
            raise ColumnError(
                f"The data already has {listing(clashes)}. Give the new columns a prefix=."
            )
        vote = self._ballot(otherwise).expression([values for values, _ in inputs.columns])
        temporary = free_name("vote", [*opened.columns, *names])
        scored = inputs.frame.with_columns(vote.struct.rename_fields(names).alias(temporary))
        scored = scored.unnest(temporary)
        return scored.collect() if isinstance(opened.data, pl.DataFrame) else scored

    def save(self, path: PathLike) -> None:
        """Write the rules as one Parquet file, which `rs.load` reads."""
        decision = self._decision
        header = {
            "attributes": [json_form.attribute_to_json(each) for each in self._attributes],
            "decision": json_form.decision_to_json(decision),
            "dtype": json_form.series_to_json(decision.classes.clear().cast(decision.dtype)),
            "total": self._total,
            "observations": self._observations,
            "exact": self.exact,
            "inverted": self.inverted,
        }
        write_saved(path, "algorithm", self._counts, header)

    @classmethod
    def from_saved(cls, counts: pl.LazyFrame, header: dict[str, Any]) -> DecisionAlgorithm:
        decision = json_form.decision_from_json(header["decision"])
        return cls(
            counts.collect(),
            tuple(map(json_form.attribute_from_json, header["attributes"])),
            replace(decision, dtype=json_form.series_from_json(header["dtype"]).dtype),
            *(header[key] for key in ("total", "observations", "exact", "inverted")),
        )

    def __len__(self) -> int:
        return self._counts.height

    @cached_property
    def _coded(self) -> list[Rule]:
        rows = self._counts.select("premise", "label").iter_rows()
        return [Rule(tuple(map(Condition._make, premise)), label) for premise, label in rows]

    @cached_property
    def _measures(self) -> pl.DataFrame:
        support, matched, class_size = map(pl.col, ("support", "matched", "class_size"))
        rule = RuleCounts(support, matched, class_size, pl.lit(self._total))
        rule = rule.inverse() if self.inverted else rule
        hits = rule.support * (self._observations / (self._total or 1))
        low = _wilson_lower(hits, rule.certainty)
        return self._counts.select(*map(rule.measure, [*BASIC_MEASURES, "lift"]), certainty_low=low)

    def _ballot(self, otherwise: object) -> Ballot:
        if self.inverted:
            raise OptionError("An inverse algorithm explains decisions. Score with its inverse().")
        votes, certainties = self._measures["certainty_low"], self._measures["certainty"]
        return Ballot(
            self._coded,
            votes.to_numpy(),
            certainties.to_numpy(),
            self._attributes,
            self._decision.classes.cast(self._decision.dtype),
            None if otherwise is None else self._decision.position(otherwise),
        )

    def _sides(self) -> list[list[str]]:
        """Each rule's premise, and each rule's class, in words."""
        classes = wording.classes_in_words(self._decision)
        return [
            wording.premises_in_words(self._attributes, [rule.premise for rule in self._coded]),
            [classes[rule.label] for rule in self._coded],
        ]

    def _blocks(self) -> list[Block]:
        kind = ("Exact" if self.exact else "Approximate") + (" inverse" if self.inverted else "")
        title = f"{kind} decision algorithm for {listing(self._decision.names)}"
        if not len(self):
            return [f"{title}: no rules. Looser limits or a low min_support may give some."]
        head = replace(self, _counts=self._counts.head(_MOST_SHOWN)).sentences()
        width = len(str(len(head)))
        lines = [f"{number:>{width}}. {line}" for number, line in enumerate(head, start=1)]
        lines += remainder(len(self), _MOST_SHOWN)
        return [f"{title}: {counted(len(self), 'rule')}", "\n".join(lines)]


def _counted(arrays: CountArrays, rules: Sequence[Rule]) -> pl.DataFrame:
    support, matched = np.zeros((2, len(rules)), arrays.weights.dtype)
    for at, (premise, label) in enumerate(rules):
        entries = matching(premise, arrays.codes, len(arrays.labels))
        weights = arrays.weights.take(entries)
        support[at], matched[at] = (
            weights[arrays.labels.take(entries) == label].sum(),
            weights.sum(),
        )
    premises = [[list(condition) for condition in rule.premise] for rule in rules]
    return pl.DataFrame(
        {
            "premise": pl.Series(premises, dtype=pl.List(pl.List(pl.UInt32))),
            "label": pl.Series([rule.label for rule in rules], dtype=pl.UInt32),
            "support": support,
            "matched": matched,
        }
    )


def _wilson_lower(hits: pl.Expr, share: pl.Expr) -> pl.Expr:
    """The least true share at which so many hits are no surprise, free of cancellation."""
    return 2 * hits * share / (2 * hits + _Z**2 + _Z * (_Z**2 + 4 * hits * (1 - share)).sqrt())
