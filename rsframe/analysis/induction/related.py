"""Rules under a relation: monotone rules under dominance, and rules for classes otherwise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rsframe.analysis.induction.approximate import Limits, exactly_summable, patience_for
from rsframe.analysis.induction.budget import Budget
from rsframe.analysis.induction.catalogue import Catalogue, Menu
from rsframe.analysis.induction.certain import CertainSearch
from rsframe.analysis.induction.compared import Compared
from rsframe.analysis.induction.conditions import (
    AT_LEAST,
    AT_MOST,
    Condition,
    Premise,
    Rule,
    matching,
)
from rsframe.analysis.induction.covering import Covering, without_redundant
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.analysis.relations.counts import RelatedCounts
from rsframe.analysis.relations.relation import Relation
from rsframe.dtypes import is_ordered
from rsframe.encoding.attribute import Attribute
from rsframe.runtime.progress import Advance

_ADVICE = "Set min_certainty or min_support for fewer, approximate rules, or bin the attributes."


def related_rules(
    related: RelatedCounts, target: int | None, limits: Limits, advance: Advance
) -> list[Rule]:
    """Rules for each union of classes under dominance, and otherwise for each class.

    With no limits they are certain, and cover the lower approximations.
    """
    arrays, is_exact = related.arrays, limits == Limits()
    observed, scale = exactly_summable(arrays)
    lower = related.lower() if is_exact or limits.min_certainty == 1 else None
    ranks = np.argsort(related.class_order)
    places, budget = ranks.take(arrays.labels), Budget(len(arrays.labels), _ADVICE, advance)

    rules = []
    for union in (AT_LEAST, AT_MOST) if related.relation.is_dominance else (0,):
        menus = [_menu(each, related.relation, union) for each in related.counts.attributes]
        catalogue = Catalogue(observed, menus)
        # "At least 3" says "at least 2" as well, so the narrowest union goes first.
        settled = np.zeros(len(places), np.bool_)
        for at, label in _sets(related, union, target):
            members = np.isin(np.sign(places - ranks[label]), [0, union])
            wanted = (members if lower is None else lower[:, at]) & ~settled
            if is_exact:
                found = CertainSearch(catalogue).cover(wanted, ~members), float(wanted.sum())
            else:
                demands = limits.demands(float(observed.weights[members].sum()), catalogue, scale)
                covering = Covering(catalogue, members, demands)
                covering.close(np.flatnonzero(members & ~wanted | settled))
                patience = patience_for(observed, len(related.sets))
                found = covering.rules(patience), covering.remaining
            premises = without_redundant(budget.spend(*found), arrays, wanted)
            rules += [Rule(premise, label, union) for premise in premises]
            for premise in premises if union else ():
                settled[matching(premise, arrays.codes, len(settled))] = True
    return rules


def related_rule_set(related: RelatedCounts, rules: Sequence[Rule]) -> RuleSet:
    """The rules, counted, with each number that the relation names compared and not looked up."""
    attributes, arrays = list(related.counts.attributes), related.arrays
    codes, sizes = list(arrays.codes), list(arrays.sizes)
    for at, each in enumerate(attributes):
        if each.name in related.relation.names and each.cuts is None and is_ordered(each.dtype):
            attributes[at] = Compared.of(each)
            codes[at], sizes[at] = codes[at].astype(np.uint32) * 2 + 1, attributes[at].size + 1

    def compared(premise: Premise) -> Premise:
        return tuple(_compared(each, attributes[each.attribute]) for each in premise)

    return RuleSet.counted_on(
        replace(arrays, codes=codes, sizes=sizes),
        [rule._replace(premise=compared(rule.premise)) for rule in rules],
        attributes,
        related.counts.decision,
        tuple(related.class_order.tolist()) if related.relation.is_dominance else None,
    )


def _sets(related: RelatedCounts, union: int, target: int | None) -> list[tuple[int, int]]:
    """The place in `related.sets` and the class of each set of one kind, the narrowest first."""
    name = {AT_LEAST: "at least", AT_MOST: "at most", 0: None}[union]
    found = [
        (at, label)
        for at, (kind, label) in enumerate(related.sets)
        if kind == name and target in (None, label)
    ]
    return found[::-1] if union == AT_LEAST else found


def _menu(attribute: Attribute, relation: Relation, union: int) -> Menu:
    """The conditions that hold of every row related to a row that meets them.

    Around a radius, a range that is open at one end is narrowed by another where it must be.
    """
    name, size = attribute.name, attribute.size
    values, runs = np.arange(size), []
    rising, falling = (relation.gain, relation.cost)[:: union or 1]
    # The narrowest stand first, so that a bound is a value of a row that the rule is for.
    if name in rising or name in relation.within:
        runs.append((values[::-1], np.full(size, size - 1)))
    if name in falling or name in relation.within:
        runs.append((np.zeros_like(values), values))
    runs = runs or [(values, values)]
    if relation.missing != "any":
        runs.append((np.array([size]), np.array([size])))
    low, high = np.concatenate(runs, axis=1)
    return Menu(low, high, or_null=relation.missing == "any")


def _compared(condition: Condition, attribute: Attribute) -> Condition:
    """A condition on listed values as one on `Compared` codes, where the outer ranges are open."""
    if not isinstance(attribute, Compared):
        return condition
    at, low, high, also = condition
    is_last = high == attribute.points.size - 1
    return Condition(
        at, 2 * low + (low > 0), 2 * high + 1 + is_last, tuple(2 * code + 1 for code in also)
    )
