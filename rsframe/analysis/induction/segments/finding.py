"""From a table's counts to its segments: draw a part, search it, and test on the rest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.catalogue import Catalogue
from rsframe.analysis.induction.conditions import Rule
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.analysis.induction.segments.columns import Reading, readings
from rsframe.analysis.induction.segments.confirming import Overlaps, confirmed
from rsframe.analysis.induction.segments.search import GroupSearch
from rsframe.analysis.induction.segments.split import Seen, Totals, draw
from rsframe.analysis.induction.wording import classes_in_words
from rsframe.analysis.reducts.partition import project
from rsframe.columns import numbered
from rsframe.counting.arrays import CountArrays
from rsframe.counting.counts import Counts
from rsframe.display.text import counted
from rsframe.errors import DataError, OptionError, listing
from rsframe.options import require_number, require_whole

_MOST_SEGMENTS = 100
# A class with fewer rows leaves too few on the held-out side to test anything.
_FEWEST_ROWS = 20
# Without `min_support`, a segment adds this share of the class, and this many of its seen rows.
_COVERAGE, _LEAST_SUPPORT = 0.01, 8


def find_segments(
    counts: Counts,
    target: object,
    top: int,
    max_conditions: int,
    min_support: float | None,
    seed: int,
) -> DecisionAlgorithm:
    """The segments of `DecisionTable.segments`."""
    top = require_whole("top", top, 1, _MOST_SEGMENTS)
    max_conditions = require_whole("max_conditions", max_conditions, 1)
    support = None if min_support is None else require_number("min_support", min_support)
    seed = require_whole("seed", seed, 0, 2**63 - 1)
    totals = Totals.of(counts, _label(counts, target))
    name = classes_in_words(counts.decision)[totals.label]
    if remark := _why_untestable(totals, name):
        none = RuleSet.of([], [], counts.decision)
        return _as_algorithm(none, totals, np.zeros((4, 0), totals.sizes.dtype), remark)

    with counts.runtime.step("Finding segments", unit="segments") as advance:
        seen = draw(counts, totals, seed)
        columns = readings(counts, seen)
        least = _least_support(seen, totals, support)
        search, groups = GroupSearch(_catalogue(counts, seen, columns), least, max_conditions), []
        # A few more than are wanted, because some will fail the test.
        for premise in islice(search.groups(), top + 2 + top // 4):
            groups.append(premise)
            advance(1)
        overlaps = Overlaps.of(counts, totals.label, seen, columns, groups)
    kept = confirmed(overlaps, totals.unit, support or 0)[:top]
    rules = [Rule(groups[at], totals.label) for at in kept]
    rule_set = RuleSet.of(rules, [each.attribute for each in columns], counts.decision)
    remark = _heading(name, len(kept), totals, overlaps.held_out.sum().item())
    return _as_algorithm(rule_set, totals, overlaps.counts_of(kept), remark)


def _label(counts: Counts, target: object) -> int | None:
    """The code of the target, or None for the rarer of two classes."""
    labels = counts.decision.labels()
    if not labels:
        raise DataError("The table has no rows to divide. Check its filters, decision and weights.")
    if target is None and len(labels) > 2:
        raise OptionError(f"Name a target. The classes are {listing(labels)}.")
    return None if target is None else counts.decision.position(target)


def _why_untestable(totals: Totals, name: str) -> str:
    if totals.rate == 1:
        return f"No segments: every row has {name}."
    if totals.members >= _FEWEST_ROWS:
        return ""
    amount = counted(int(totals.members), "row") + ("" if totals.is_whole else " of evidence")
    return (
        f"No segments: {name} is too rare to test. It has {amount}, and it takes {_FEWEST_ROWS} "
        "to find a group on some of them and check it on the others."
    )


def _catalogue(counts: Counts, seen: Seen, columns: Sequence[Reading]) -> Catalogue:
    """The readings' conditions over the seen entries, which have label 1 if they have the class."""
    digits = zip(columns, counts.packing.unpack(), strict=True)
    codes = seen.entries.select(numbered(reading.code(digit) for reading, digit in digits))
    arrays = CountArrays(
        codes=[values.to_numpy() for values in codes],
        sizes=[each.attribute.size + 2 for each in columns],
        ordered=[each.attribute.size * each.has_ranges for each in columns],
        labels=seen.members.astype(np.uint8),
        weights=seen.searched,
        n_classes=2,
    )
    # Projecting drops the entries that weigh nothing, and merges those that now read alike.
    return Catalogue(project(arrays, range(len(columns))), [each.menu for each in columns])


def _least_support(seen: Seen, totals: Totals, support: float | None) -> float:
    """How many of the class's seen rows a group must add."""
    members = float(seen.searched[seen.members].sum())
    if support is None:
        return max(_COVERAGE * members, _LEAST_SUPPORT)
    return max(support / float(totals.sizes[totals.label]) * members, 1)


def _heading(name: str, found: int, totals: Totals, held_out: float) -> str:
    rows = f"{counted(held_out, 'row')} held out from the search"
    if found:
        return f"{counted(found, 'segment')} for {name}, checked on {rows}"
    return (
        f"No segments for {name}: no group is clearly above the overall rate of "
        f"{totals.rate:.1%}, both where it was found and on the {rows}."
    )


def _as_algorithm(
    rule_set: RuleSet, totals: Totals, weights: NDArray[Any], remark: str
) -> DecisionAlgorithm:
    """The rules with the `weights` of `Overlaps.counts_of`."""
    support, matched, held_out_support, held_out_matched = weights
    observations = totals.sizes.sum() if totals.is_whole else totals.entries
    rule_set = rule_set.with_counts(support, matched, totals.sizes, observations)
    frame = rule_set.counts.with_columns(
        held_out_support=held_out_support, held_out_matched=held_out_matched
    )
    return DecisionAlgorithm(replace(rule_set, counts=frame), exact=False, _remark=remark)
