"""Every reduct, from the sets of attributes on which granules that must stay apart agree.

A subset fails if two granules of different signatures agree on all of it. One flag for each
subset records the failures, and the reducts are the smallest subsets left. Only close pairs
matter, and they are found by refining until the granules are small, never by listing all pairs.
"""

import numpy as np

from rsframe.analysis.reducts.core import core
from rsframe.analysis.reducts.criterion import Criterion
from rsframe.analysis.reducts.partition import Ints, Mask, Partition
from rsframe.errors import LimitError

MOST_ATTRIBUTES = 24
MOST_WORK = 2**37  # unsettled entries × subsets
MOST_REDUCTS = 200_000

# Pairs are compared once there are this few, for each entry or in all.
_PAIRS_PER_ENTRY = 8
_FEW_PAIRS = 30_000
_INSTEAD = "Use reduct() for one reduct, or select() fewer attributes first."


def all_reducts(criterion: Criterion) -> list[list[int]]:
    """Every reduct, shortest first, then in the order of the attributes."""
    shared = core(criterion)
    part = criterion.unsettled(shared)
    if not len(part):
        return [shared]
    free = _splitting(part)
    if len(free) > MOST_ATTRIBUTES:
        raise LimitError(
            f"Listing every reduct takes at most {MOST_ATTRIBUTES} attributes outside the core, "
            f"and this table has {len(free):,}. {_INSTEAD}"
        )
    if len(part) << len(free) > MOST_WORK:
        raise LimitError(
            f"With {len(free)} attributes outside the core, listing every reduct takes at most "
            f"{MOST_WORK >> len(free):,} distinct rows, and this table has {len(part):,}. "
            + _INSTEAD
        )
    minimal = _minimal(~_failing_subsets(criterion, part, free))
    if len(minimal) > MOST_REDUCTS:
        raise LimitError(
            f"This table has {len(minimal):,} reducts, and at most {MOST_REDUCTS:,} are listed. "
            + _INSTEAD
        )
    found = [
        sorted(shared + [attribute for bit, attribute in enumerate(free) if subset >> bit & 1])
        for subset in minimal.tolist()
    ]
    return sorted(found, key=lambda reduct: (len(reduct), reduct))


def _splitting(part: Partition) -> list[int]:
    """The attributes that split some granule, those that leave the fewest pairs first."""

    def pairs(attribute: int) -> float:
        sizes = np.bincount(part.refine([attribute]).ids).astype(np.float64)
        return float(sizes @ sizes)

    sizes = np.bincount(part.ids).astype(np.float64)
    left = {attribute: pairs(attribute) for attribute in range(len(part.arrays.codes))}
    return sorted((at for at in left if left[at] < sizes @ sizes), key=left.__getitem__)


def _failing_subsets(criterion: Criterion, root: Partition, free: list[int]) -> Mask:
    failing = np.zeros(1 << len(free), np.bool_)
    everything = len(failing) - 1
    work = 0

    def visit(part: Partition, agreed: int, start: int) -> None:
        """Record the pairs that agree on `agreed`, and on no other attribute before `start`."""
        nonlocal work
        failing[agreed] = True
        sizes = np.bincount(part.ids)
        if sizes @ (sizes - 1) // 2 <= _PAIRS_PER_ENTRY * len(part) + _FEW_PAIRS:
            first, second = _conflicting_pairs(part, criterion.signatures)
            agreement = np.full(len(first), agreed, np.int32)
            for bit in range(start, len(free)):
                codes = part.take(part.arrays.codes[free[bit]])
                agreement |= (codes.take(first) == codes.take(second)).astype(np.int32) << bit
            failing[agreement] = True
            return
        for bit in range(start, len(free)):
            # Spreading the flags is costly, so it waits until as much has gone into searching.
            if (work := work + len(part) + _FEW_PAIRS) > len(failing):
                _spread_to_subsets(failing)
                work = 0
            if failing[agreed | everything >> bit << bit]:
                return
            if len(finer := criterion.unsettled([free[bit]], part)):
                visit(finer, agreed | 1 << bit, bit + 1)

    visit(root, 0, 0)
    _spread_to_subsets(failing)
    return failing


def _conflicting_pairs(part: Partition, signatures: Ints) -> tuple[Ints, Ints]:
    """The positions of all pairs of entries that share a granule and differ in signature."""
    signatures = part.take(signatures)
    keys = part.ids * (int(signatures.max()) + 1) + signatures
    order = np.argsort(keys)
    # Each entry pairs with the stretch from the end of its signature to the end of its granule.
    begin, end = _run_ends(keys.take(order)), _run_ends(part.ids.take(order))
    partners = end - begin
    second = np.arange(partners.sum()) + (end - np.cumsum(partners)).repeat(partners)
    return order.repeat(partners), order.take(second)


def _run_ends(ordered: Ints) -> Ints:
    ends = np.flatnonzero(np.diff(ordered, append=-1)) + 1
    return ends.repeat(np.diff(ends, prepend=0))


def _spread_to_subsets(flags: Mask) -> None:
    for bit in range(len(flags).bit_length() - 1):
        without, holding = _halves(flags, bit)
        without |= holding


def _minimal(flags: Mask) -> Ints:
    """The flagged subsets with no flagged subset one attribute smaller."""
    covered = np.zeros_like(flags)
    for bit in range(len(flags).bit_length() - 1):
        holding = _halves(covered, bit)[1]
        holding |= _halves(flags, bit)[0]
    return np.flatnonzero(flags & ~covered)


def _halves(flags: Mask, bit: int) -> tuple[Ints, Ints]:
    """Views of the subsets without and with an attribute, as words of up to eight flags."""
    width = min(1 << bit, 8)
    words = flags.view(f"u{width}").reshape(-1, 2, (1 << bit) // width)
    return words[:, 0], words[:, 1]
