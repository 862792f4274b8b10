"""Membership, regions and γ, with each row's neighbourhood in place of its granule."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rsframe.analysis.reducts.criterion import class_sizes
from rsframe.analysis.reducts.partition import Floats, Ints, Mask
from rsframe.analysis.relations.neighbourhoods import Neighbourhoods
from rsframe.measures.thresholds import Thresholds
from rsframe.runtime.progress import Advance

AT_LEAST, AT_MOST = "at least", "at most"


@dataclass(frozen=True, eq=False)
class Regions:
    """For some entries, and each set of `sets_of`: whether the entry is in the set, and where."""

    entries: Ints
    inside: Mask
    lower: Mask
    upper: Mask


def sets_of(n_classes: int, *, ordered: bool) -> list[tuple[str | None, int]]:
    """The sets to approximate: each class or, if they are ordered, each union but that of all."""
    if not ordered:
        return [(None, label) for label in range(n_classes)]
    upward = [(AT_LEAST, label) for label in range(1, n_classes)]
    return [*upward, *((AT_MOST, label) for label in range(n_classes - 1))]


def regions(rows: Neighbourhoods, thresholds: Thresholds, advance: Advance) -> Iterator[Regions]:
    """The regions of every set, for some of the entries at a time."""
    sizes, classes = class_sizes(rows.arrays), np.arange(rows.arrays.n_classes)
    total = sizes.sum()
    found = rows.class_weights(advance, both_ways=rows.ordered, only_conflicts=thresholds.exact)
    for entries, ways in found:
        labels = rows.arrays.labels.take(entries)[:, None]
        if not rows.ordered:
            (weights,) = ways
            amounts = weights, weights.sum(axis=1, keepdims=True), sizes, total
            pure = (weights > 0) & (np.count_nonzero(weights, axis=1, keepdims=True) == 1)
            lower, upper = thresholds.positive(*amounts, pure), ~thresholds.negative(*amounts)
            yield Regions(entries, labels == classes, lower, upper)
            continue
        # "At least" looks at the rows that dominate x, and "at most" at those that x dominates.
        better, worse = ways
        inside = np.hstack([labels >= classes[1:], labels <= classes[:-1]])
        set_sizes = np.hstack(_sides(sizes)[::-1])
        (better_below, better_above), (worse_below, worse_above) = _sides(better), _sides(worse)
        held, rest = np.hstack([better_above, worse_below]), np.hstack([better_below, worse_above])
        positive = thresholds.positive(held, held + rest, set_sizes, total, rest == 0)
        held, rest = np.hstack([worse_above, better_below]), np.hstack([worse_below, better_above])
        negative = thresholds.negative(held, held + rest, set_sizes, total)
        # Under thresholds a row can pass both tests, so its own class decides which one counts.
        yield Regions(entries, inside, inside & positive, inside | ~negative)


def membership(rows: Neighbourhoods, label: int, advance: Advance) -> Floats:
    """The share of each entry's neighbourhood that has this class."""
    shares = np.empty(len(rows))
    for entries, (weights,) in rows.class_weights(advance):
        shares[entries] = weights[:, label] / weights.sum(axis=1)
    return shares


def settled(rows: Neighbourhoods, thresholds: Thresholds, advance: Advance) -> Mask:
    """The entries that γ counts: in some class's positive region, or in no union's boundary."""
    if thresholds.exact:
        return ~rows.in_conflict(advance)
    found = np.empty(len(rows), np.bool_)
    for part in regions(rows, thresholds, advance):
        decided = (part.lower == part.upper).all(axis=1) if rows.ordered else part.lower.any(axis=1)
        found[part.entries] = decided
    return found


def _sides(weights: Floats) -> tuple[Floats, Floats]:
    """The weight below, and above, each gap between two classes. A side with no rows is just 0."""
    below = np.cumsum(weights[..., :-1], axis=-1)
    return below, np.cumsum(weights[..., :0:-1], axis=-1)[..., ::-1]
