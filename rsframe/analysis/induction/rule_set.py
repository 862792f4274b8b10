"""Rules with their counts on a table: all that a decision algorithm holds and saves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rsframe.analysis.induction.conditions import Condition, Rule, matching, renumbered
from rsframe.analysis.reducts.criterion import class_sizes
from rsframe.analysis.reducts.held_out import as_observations
from rsframe.analysis.reducts.partition import project
from rsframe.counting.arrays import CountArrays
from rsframe.counting.counts import Counts
from rsframe.encoding import json_form
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.measures.rules import BASIC_MEASURES, RuleCounts

_Z = 1.959964  # leaves 2.5% of a normal distribution above it


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Coded rules in their printed order, and the attributes and classes that the codes mean."""

    counts: pl.DataFrame
    """A row for each rule: its `premise` and `label`, and the weights of the rows that meet the
    premise (`matched`), that have the class (`class_size`), and that do both (`support`)."""
    attributes: tuple[Attribute, ...]
    """Only those that some rule names."""
    decision: Decision
    total: float
    observations: float
    """How many rows' worth of evidence the total weight is."""

    @classmethod
    def of(cls, counts: Counts, arrays: CountArrays, rules: Sequence[Rule]) -> RuleSet:
        """Count rules that are in the codes of `arrays`."""
        used = sorted({condition.attribute for rule in rules for condition in rule.premise})
        places = {attribute: at for at, attribute in enumerate(used)}
        rules = sorted(Rule(renumbered(premise, places), label) for premise, label in rules)
        sizes = class_sizes(arrays).astype(arrays.weights.dtype)
        frame = _counted(project(arrays, used), rules)
        return cls(
            frame.with_columns(class_size=pl.Series(sizes).gather(frame["label"])),
            tuple(counts.attributes[at] for at in used),
            counts.decision,
            total=sizes.sum().item(),
            observations=float(as_observations(arrays)[0].weights.sum()),
        )

    @cached_property
    def rules(self) -> list[Rule]:
        rows = self.counts.select("premise", "label").iter_rows()
        return [Rule(tuple(map(Condition._make, premise)), label) for premise, label in rows]

    def measures(self, *, inverse: bool = False) -> pl.DataFrame:
        """For each rule: support, strength, certainty, coverage, lift and `certainty_low`."""
        support, matched, class_size = map(pl.col, ("support", "matched", "class_size"))
        rule = RuleCounts(support, matched, class_size, pl.lit(self.total))
        rule = rule.inverse() if inverse else rule
        hits = rule.support * (self.observations / (self.total or 1))
        low = _wilson_lower(hits, rule.certainty)
        return self.counts.select(*map(rule.measure, [*BASIC_MEASURES, "lift"]), certainty_low=low)

    def ranked(self, measure: str) -> RuleSet:
        """The same rules, with the highest in a measure first."""
        ranks = self.measures()[measure].round_sig_figs(12)
        return replace(self, counts=self.counts.sort(ranks, descending=True, maintain_order=True))

    def head(self, rules: int) -> RuleSet:
        return replace(self, counts=self.counts.head(rules))

    def header(self) -> dict[str, Any]:
        """All but the counts, as JSON for a saved file."""
        decision = self.decision
        return {
            "attributes": [json_form.attribute_to_json(each) for each in self.attributes],
            "decision": json_form.decision_to_json(decision),
            "dtype": json_form.series_to_json(decision.classes.clear().cast(decision.dtype)),
            "total": self.total,
            "observations": self.observations,
        }

    @classmethod
    def from_saved(cls, counts: pl.DataFrame, header: dict[str, Any]) -> RuleSet:
        decision = json_form.decision_from_json(header["decision"])
        return cls(
            counts,
            tuple(map(json_form.attribute_from_json, header["attributes"])),
            replace(decision, dtype=json_form.series_from_json(header["dtype"]).dtype),
            header["total"],
            header["observations"],
        )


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
