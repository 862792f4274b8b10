"""From a table's counts to its decision algorithm."""

from typing import Any

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.approximate import Limits, approximate_rules
from rsframe.analysis.induction.exact import exact_rules
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.counting.arrays import as_arrays, with_values_listed
from rsframe.counting.counts import Counts
from rsframe.errors import DataError


def induce(counts: Counts, target: object = None, **options: Any) -> DecisionAlgorithm:
    """Exact rules, or approximate ones if any of the options of `Limits` is given."""
    limits = Limits(**options)
    label = None if target is None else counts.decision.position(target)
    counts = with_values_listed(counts)
    arrays = as_arrays(counts)
    if not len(arrays.labels):
        raise DataError("The table has no rows to search. Check its filters, decision and weights.")
    exact = limits == Limits()
    with counts.runtime.step("Finding rules") as advance:
        if exact:
            rules = exact_rules(arrays, label, advance)
        else:
            rules = approximate_rules(arrays, label, limits, advance)
    rule_set = RuleSet.of(counts, arrays, rules).ranked("support" if exact else "certainty_low")
    return DecisionAlgorithm(rule_set, exact)
