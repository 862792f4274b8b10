"""From a table's counts to its decision algorithm."""

from dataclasses import asdict, replace
from typing import Any

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.approximate import Limits, approximate_rules
from rsframe.analysis.induction.exact import exact_rules
from rsframe.analysis.induction.related import related_rule_set, related_rules
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.analysis.reducts.searches import searchable
from rsframe.analysis.relations.counts import RelatedCounts
from rsframe.analysis.relations.relation import Relation
from rsframe.counting.arrays import CountArrays, with_values_listed
from rsframe.counting.counts import Counts


def induce(counts: Counts, target: object = None, **options: Any) -> DecisionAlgorithm:
    """Exact rules, or approximate ones if any of the options of `Limits` is given."""
    limits = Limits(**options)
    label = None if target is None else counts.decision.position(target)
    counts = with_values_listed(counts)
    arrays = searchable(counts)
    exact = limits == Limits()
    with counts.runtime.step("Finding rules", unit="rules") as advance:
        if exact:
            rules = exact_rules(arrays, label, advance)
        else:
            rules = approximate_rules(_with_enums_ordered(arrays, counts), label, limits, advance)
    return _ranked(
        RuleSet.counted_on(arrays, rules, counts.attributes, counts.decision), exact=exact
    )


def induce_related(related: RelatedCounts, target: object, limits: Limits) -> DecisionAlgorithm:
    """Certain rules under a relation, or approximate ones if any limit is given."""
    counts = related.counts
    if related.relation == Relation():
        return induce(counts, target, **asdict(limits))
    label = None if target is None else counts.decision.position(target)
    with counts.runtime.step("Finding rules", unit="rules") as advance:
        rules = related_rules(related, label, limits, advance)
    return _ranked(related_rule_set(related, rules), exact=limits == Limits())


def _ranked(rule_set: RuleSet, *, exact: bool) -> DecisionAlgorithm:
    return DecisionAlgorithm(rule_set.ranked("support" if exact else "certainty_low"), exact)


def _with_enums_ordered(arrays: CountArrays, counts: Counts) -> CountArrays:
    pairs = zip(counts.attributes, arrays.ordered, strict=True)
    ordered = [each.size if each.name in counts.origin.ranked else bins for each, bins in pairs]
    return replace(arrays, ordered=ordered)
