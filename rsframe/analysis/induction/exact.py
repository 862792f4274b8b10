"""Exact rules, which say just what the table says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rsframe.analysis.induction.budget import Budget
from rsframe.analysis.induction.catalogue import Catalogue
from rsframe.analysis.induction.certain import CertainSearch
from rsframe.analysis.induction.conditions import Rule, renumbered
from rsframe.analysis.induction.covering import one_against_rest, without_redundant
from rsframe.analysis.reducts.criterion import Criterion
from rsframe.analysis.reducts.greedy import preserving_search
from rsframe.analysis.reducts.partition import Ints, project
from rsframe.counting.arrays import CountArrays
from rsframe.runtime.progress import Advance

# The search is repeated on all attributes up to this many premises × entries × attributes.
_SECOND_TRY_WORK = 2 * 10**9


def exact_rules(arrays: CountArrays, target: int | None, advance: Advance) -> list[Rule]:
    """Rules that each match granules of one class distribution, and together match them all."""
    seen = arrays if target is None else one_against_rest(arrays, target)
    criterion = Criterion.of(seen, "entropy")
    signatures = criterion.signatures
    wanted = np.unique(signatures if target is None else signatures[arrays.labels == target])
    concepts = replace(arrays, labels=signatures, n_classes=int(signatures.max()) + 1)

    # A reduct shrinks a large table and sees through parity. All attributes allow shorter rules.
    everything = range(len(arrays.codes))
    reduct = sorted(preserving_search(criterion, 0.0, len(everything)).attributes)
    found = _cover_concepts(concepts, reduct, wanted, advance)
    work = len(found) * len(signatures) * len(everything)
    if len(reduct) < len(everything) and work <= _SECOND_TRY_WORK:
        found = min(found, _cover_concepts(concepts, everything, wanted, advance), key=_length)

    present = np.unique(signatures.astype(np.int64) * arrays.n_classes + arrays.labels)
    classes: dict[int, list[int]] = {}
    for signature, label in zip(*np.divmod(present, arrays.n_classes), strict=True):
        classes.setdefault(int(signature), []).append(int(label))
    return [
        Rule(premise, label)
        for premise, signature, _ in found
        for label in (classes[signature] if target is None else [target])
    ]


def _cover_concepts(
    concepts: CountArrays, attributes: Sequence[int], wanted: Ints, advance: Advance
) -> list[Rule]:
    """Certain rules for each wanted concept: the granules that share a class distribution."""
    granules = project(concepts, attributes)
    budget = Budget(
        len(granules.labels),
        "An exact algorithm spells out every exception. Set min_certainty or min_support for a "
        "short approximate one, or bin or select() attributes first.",
        advance,
    )
    budget.check(len(wanted))
    search = CertainSearch(Catalogue.of(granules))
    rules: list[Rule] = []
    # The largest come first, because they show soonest that there will be too many rules.
    sizes = np.bincount(granules.labels)[wanted]
    later = int(sizes.sum())
    for at in np.argsort(-sizes, kind="stable"):
        concept, later = int(wanted[at]), later - int(sizes[at])
        members = granules.labels == concept
        premises = budget.spend(search.cover(members, ~members), sizes[at], later)
        for premise in without_redundant(premises, granules, members):
            rules.append(Rule(renumbered(premise, attributes), concept))
    return rules


def _length(rules: list[Rule]) -> tuple[int, int]:
    return len(rules), sum(len(rule.premise) for rule in rules)
