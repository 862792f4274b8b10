"""Rules with their counts on a table: all that a decision algorithm holds and saves."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import starmap
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.analysis.induction.clauses import Clause
from rsframe.analysis.induction.compared import Compared
from rsframe.analysis.induction.conditions import Condition, Rule
from rsframe.analysis.induction.matcher import Matcher
from rsframe.analysis.reducts.held_out import as_observations
from rsframe.analysis.reducts.partition import Ints, Mask, project
from rsframe.counting.arrays import CountArrays
from rsframe.encoding import json_form
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.measures.rules import BASIC_MEASURES, RuleCounts, share

_Z = 1.959964  # leaves 2.5% of a normal distribution above it


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Coded rules in their printed order, and the attributes and classes that the codes mean."""

    counts: pl.DataFrame
    """A row for each rule: its `premise` and `label`, and the weights of the rows that meet the
    premise (`matched`), that have the class (`class_size`), and that do both (`support`).
    Monotone rules add their `union`, and segments `held_out_support` and `held_out_matched`."""
    attributes: tuple[Attribute, ...]
    """Only those that some rule names."""
    decision: Decision
    order: tuple[int, ...] | None = None
    """For monotone rules, the codes of the classes from the lowest to the highest."""
    total: float = 0
    observations: float = 0
    """How many rows' worth of evidence the total weight is."""
    largest: int = 0
    """The code of the table's largest class."""

    @classmethod
    def of(
        cls,
        rules: Sequence[Rule],
        attributes: Sequence[Attribute],
        decision: Decision,
        order: tuple[int, ...] | None = None,
    ) -> RuleSet:
        """Rules on these attributes, not yet counted."""
        used = attributes_in(rules)
        places = {attribute: at for at, attribute in enumerate(used)}
        # Through JSON, because Polars would build a Series for each of the inner lists.
        premises = [
            json.dumps([(places[at], low, high, *also) for at, low, high, also in rule.premise])
            for rule in rules
        ]
        columns = [
            pl.Series("premise", premises, pl.String).str.json_decode(pl.List(pl.List(pl.UInt32))),
            pl.Series("label", [rule.label for rule in rules], pl.UInt32),
        ]
        if order is not None:
            columns.append(pl.Series("union", [rule.union for rule in rules], pl.Int8))
        return cls(pl.DataFrame(columns), tuple(attributes[at] for at in used), decision, order)

    @classmethod
    def counted_on(
        cls,
        arrays: CountArrays,
        rules: Sequence[Rule],
        attributes: Sequence[Attribute],
        decision: Decision,
        order: tuple[int, ...] | None = None,
    ) -> RuleSet:
        """Rules in the codes of `arrays`, with their counts there."""
        rule_set = cls.of(sorted(rules), attributes, decision, order)
        counted = rule_set.counted([project(arrays, attributes_in(rules))])
        return replace(counted, observations=float(as_observations(arrays)[0].weights.sum()))

    def counted(self, parts: Iterable[CountArrays]) -> RuleSet:
        """The same rules, counted on one or more parts of a table that has just their attributes.

        The label after the last class stands for any other class.
        """
        n_rules, n_labels = len(self), len(self.decision.classes) + 1
        support: NDArray[Any]
        matched: NDArray[Any]
        sizes: NDArray[Any]
        support, matched, sizes = (np.zeros(n, np.int64) for n in (n_rules, n_rules, n_labels))
        entries, whole = 0, True
        for part in parts:
            support, matched, sizes = (
                each.astype(part.weights.dtype, copy=False) for each in (support, matched, sizes)
            )
            for block, rows, rules in self.matcher.matches(part.codes, len(part.labels)):
                weights = part.weights[block].take(rows)
                np.add.at(matched, rules, weights)
                right = self.concludes(rules, part.labels[block].take(rows))
                np.add.at(support, rules, weights * right)
            np.add.at(sizes, part.labels, part.weights)
            entries, whole = entries + len(part.labels), whole and not (part.weights % 1).any()
        return self.with_counts(support, matched, sizes, sizes.sum().item() if whole else entries)

    def with_counts(
        self, support: NDArray[Any], matched: NDArray[Any], sizes: NDArray[Any], observations: float
    ) -> RuleSet:
        """The same rules with these weights, in a table whose classes have these `sizes`."""
        rules = np.arange(len(self))
        class_size = np.zeros_like(support)
        for label, size in enumerate(sizes):
            class_size += size * self.concludes(rules, label)
        counts = self.counts.select(pl.col("^(premise|label|union)$")).with_columns(
            support=support, matched=matched, class_size=class_size
        )
        return replace(
            self,
            counts=counts,
            total=sizes.sum().item(),
            observations=float(observations),
            largest=int(sizes[: len(self.decision.classes)].argmax()),
        )

    def __len__(self) -> int:
        return self.counts.height

    @cached_property
    def rules(self) -> list[Rule]:
        premises = self.counts.select(pl.struct("premise").struct.json_encode()).to_series()
        condition = cache(lambda *codes: Condition(codes[0], codes[1], codes[2], codes[3:]))
        return [
            Rule(tuple(starmap(condition, json.loads(text)["premise"])), label, union)
            for text, label, union in zip(
                premises, self.labels.tolist(), self.unions.tolist(), strict=True
            )
        ]

    @cached_property
    def labels(self) -> Ints:
        return self.counts["label"].to_numpy().astype(np.intp)

    @cached_property
    def unions(self) -> Ints:
        """Each rule's `union`."""
        return np.zeros_like(self.labels) if self.order is None else self.counts["union"].to_numpy()

    @cached_property
    def ranks(self) -> Ints:
        """Each class's place in the `order`."""
        return np.argsort(self.order or ())

    def concludes(self, rules: Ints, labels: Ints | int) -> Mask:
        """Whether each of these rules is right about a row of the class beside it."""
        own = self.labels.take(rules)
        right: Mask = own == labels
        if self.order is not None:
            beyond = np.sign(self.ranks.take(labels, mode="clip") - self.ranks.take(own))
            right |= (beyond == self.unions.take(rules)) & (labels < len(self.order))
        return right

    @cached_property
    def matcher(self) -> Matcher:
        """Matches rows that are coded with `Attribute.code_with_null`."""
        sizes = [attribute.size + 2 for attribute in self.attributes]
        return Matcher([rule.premise for rule in self.rules], sizes)

    @cached_property
    def clauses(self) -> list[list[Clause]]:
        """Each rule's conditions in raw values. Equal conditions are the same object."""
        distinct = {condition for rule in self.rules for condition in rule.premise}
        clauses = {each: Clause.of(self.attributes[each.attribute], each) for each in distinct}
        return [[clauses[condition] for condition in rule.premise] for rule in self.rules]

    @property
    def is_held_out(self) -> bool:
        """Whether the rules were also counted on rows that their search did not see."""
        return "held_out_support" in self.counts

    def measures(self, *, inverse: bool = False) -> pl.DataFrame:
        """For each rule: support, strength, certainty, coverage, lift and `certainty_low`."""
        support, matched, class_size = map(pl.col, ("support", "matched", "class_size"))
        rule = RuleCounts(support, matched, class_size, pl.lit(self.total))
        rule = rule.inverse() if inverse else rule
        hits = rule.support * (self.observations / (self.total or 1))
        low = _wilson_lower(hits, rule.certainty)
        measures = [*map(rule.measure, [*BASIC_MEASURES, "lift"]), low.alias("certainty_low")]
        if self.is_held_out and not inverse:
            held = pl.col("held_out_support")
            measures += [held, share(held, pl.col("held_out_matched")).alias("held_out_certainty")]
        return self.counts.select(measures)

    def ranked(self, measure: str) -> RuleSet:
        """The same rules, with the highest in a measure first."""
        ranks = self.measures()[measure].round_sig_figs(12)
        return replace(self, counts=self.counts.sort(ranks, descending=True, maintain_order=True))

    def head(self, rules: int) -> RuleSet:
        return replace(self, counts=self.counts.head(rules))

    def header(self) -> dict[str, Any]:
        """All but the counts, as JSON for a saved file."""
        decision = self.decision
        listed = (each.points if isinstance(each, Compared) else each for each in self.attributes)
        return {
            "attributes": [json_form.attribute_to_json(each) for each in listed],
            "decision": json_form.decision_to_json(decision),
            "dtype": json_form.series_to_json(decision.classes.clear().cast(decision.dtype)),
            "total": self.total,
            "observations": self.observations,
            "largest": self.largest,
            "order": self.order,
            "compared": [each.name for each in self.attributes if isinstance(each, Compared)],
        }

    @classmethod
    def from_saved(cls, counts: pl.DataFrame, header: dict[str, Any]) -> RuleSet:
        """From the counts and the `header`. Format 1 has no largest, order or compared."""
        decision = json_form.decision_from_json(header["decision"])
        attributes = map(json_form.attribute_from_json, header["attributes"])
        compared, order = header.get("compared", ()), header.get("order")
        largest = header.get("largest")
        return cls(
            counts,
            tuple(Compared.of(each) if each.name in compared else each for each in attributes),
            replace(decision, dtype=json_form.series_from_json(header["dtype"]).dtype),
            order and tuple(order),
            header["total"],
            header["observations"],
            _likely_largest(counts, decision, header["total"]) if largest is None else largest,
        )


def attributes_in(rules: Iterable[Rule]) -> list[int]:
    """The attributes that some rule names, in order."""
    return sorted({condition.attribute for rule in rules for condition in rule.premise})


def _likely_largest(counts: pl.DataFrame, decision: Decision, total: float) -> int:
    """The largest class, if those that have no rule share the rest of the total evenly."""
    sizes = dict(zip(counts["label"], counts["class_size"], strict=True))
    labels = range(len(decision.classes))
    even_share = (total - sum(sizes.values())) / max(len(labels) - len(sizes), 1)
    return max(labels, key=lambda label: sizes.get(label, even_share))


def _wilson_lower(hits: pl.Expr, share: pl.Expr) -> pl.Expr:
    """The least true share at which so many hits are no surprise, free of cancellation."""
    return 2 * hits * share / (2 * hits + _Z**2 + _Z * (_Z**2 + 4 * hits * (1 - share)).sqrt())
