"""Premises in the data's own terms: as words, and as lists of values."""

from collections.abc import Sequence

import polars as pl

from rsframe.analysis.induction.conditions import Condition, Premise
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.columns import column
from rsframe.display.phrases import conjunction, phrase
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision


def premises_in_words(attributes: Sequence[Attribute], premises: Sequence[Premise]) -> list[str]:
    """Each premise as a phrase such as `plan = basic and 30 <= age < 60`."""
    words: dict[Condition, str] = {}
    for attribute, conditions in zip(attributes, _by_attribute(attributes, premises), strict=True):
        distinct = list(set(conditions.values()))
        words.update(zip(distinct, _phrases(attribute, distinct), strict=True))
    return [" and ".join(words[each] for each in premise) or "anything" for premise in premises]


def rules_in_words(rule_set: RuleSet) -> tuple[list[str], list[str]]:
    """Each rule's premise, and each rule's conclusion."""
    classes, rules = classes_in_words(rule_set.decision), rule_set.rules
    premises = premises_in_words(rule_set.attributes, [rule.premise for rule in rules])
    return premises, [classes[rule.label] for rule in rules]


def classes_in_words(decision: Decision) -> list[str]:
    """Each class as a phrase such as `test = +`."""
    classes = decision.frame()
    phrases = [phrase(name, column(name), dtype) for name, dtype in classes.schema.items()]
    return classes.select(conjunction(phrases)).to_series().to_list()


def allowed_values(attributes: Sequence[Attribute], premises: Sequence[Premise]) -> list[pl.Series]:
    """For each attribute, the list of values that each premise allows, or null for any."""
    columns = []
    for attribute, conditions in zip(attributes, _by_attribute(attributes, premises), strict=True):
        runs = (conditions.get(at) for at in range(len(premises)))
        codes = [run and list(range(run.low, run.high + 1)) for run in runs]
        values = pl.lit(attribute.listing.extend_constant(None, 1)).gather(pl.element())
        columns.append(
            pl.Series(codes, dtype=pl.List(pl.UInt32)).list.eval(values).alias(attribute.name)
        )
    return columns


def _by_attribute(
    attributes: Sequence[Attribute], premises: Sequence[Premise]
) -> list[dict[int, Condition]]:
    found: list[dict[int, Condition]] = [{} for _ in attributes]
    for at, premise in enumerate(premises):
        for condition in premise:
            found[condition.attribute][at] = condition
    return found


def _phrases(attribute: Attribute, conditions: Sequence[Condition]) -> list[str]:
    name = attribute.name
    if attribute.cuts is None:
        values = attribute.listing.extend_constant(None, 1).gather(
            [each.low for each in conditions]
        )
        return pl.select(phrase(name, pl.lit(values), values.dtype)).to_series().to_list()
    return [
        f"{name} is null" if low == attribute.size else attribute.inequality(low, high)
        for _, low, high in conditions
    ]
