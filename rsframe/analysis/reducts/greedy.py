"""One reduct: add the attribute that helps most until that is enough, then prune."""

import math
import sys
from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np

from rsframe.analysis.reducts.criterion import Criterion, entropy_losses
from rsframe.analysis.reducts.goal import Choose, Goal
from rsframe.analysis.reducts.held_out import Effort, LeaveOneOut, first_least, margin
from rsframe.analysis.reducts.partition import Partition, Tallies
from rsframe.counting.arrays import CountArrays

# Once the granules are many, candidates are compared on a sample of whole granules.
_SAMPLED_ENTRIES = 60_000
_SAMPLED_GRANULES = 100
# Groups of attributes that help only together are rare, so the long search for them is kept for
# where it would overturn "nothing helps". 2,048 groups are all pairs of 64, and 256 those of 23.
_FIRST_EFFORT = Effort(2_048, 30_000_000)
_LATER_EFFORT = Effort(256, 1_000_000)
_PAIR_EFFORT = Effort(2_048, 2_000_000)


@dataclass(frozen=True)
class Selection:
    """The attributes that a search kept, and its loss with none, the first, the first two, ..."""

    attributes: list[int]
    losses: list[float]
    stopped: str


def preserving_search(criterion: Criterion, tolerance: float, most: int) -> Selection:
    """`greedy_search` on granules."""
    return greedy_search(criterion, Chooser(criterion), tolerance, most)


def greedy_search[Unsettled: Sized](
    goal: Goal[Unsettled], choose: Choose[Unsettled], tolerance: float, most: int
) -> Selection:
    """Few attributes that give up at most the share `tolerance` of the criterion's gain."""
    chosen, parts, is_enough = grown_and_pruned(goal, choose, tolerance, most)
    for attribute in chosen[len(parts) - 1 :]:
        parts.append(goal.unsettled([attribute], parts[-1]))
    stopped = "max_attributes" if not is_enough else "tolerance" if tolerance else "exact"
    floor = goal.least_loss
    return Selection(chosen, [floor + goal.excess(part) for part in parts], stopped)


def grown_and_pruned[Unsettled: Sized](
    goal: Goal[Unsettled], choose: Choose[Unsettled], tolerance: float = 0, most: int = sys.maxsize
) -> tuple[list[int], list[Unsettled], bool]:
    """Add attributes until they are enough, then drop those that are not needed.

    Also gives what none, the first and so on leave unsettled, as far as that is known, and whether
    the attributes were enough.
    """
    parts = [goal.unsettled([])]
    is_exact = tolerance == 0 and goal.thresholds.exact
    allowed = 0 if is_exact else tolerance * max(goal.excess(parts[0]), 0) + 1e-12 * goal.total

    def enough(part: Unsettled) -> bool:
        return not len(part) if is_exact else goal.excess(part) <= allowed

    chosen: list[int] = []
    while not enough(parts[-1]):
        if len(chosen) >= most:
            return chosen, parts, False
        for attribute in choose(parts[-1], chosen, most - len(chosen)):
            chosen.append(attribute)
            parts.append(goal.unsettled([attribute], parts[-1]))

    # From the back, so that `parts[at]` is still what the attributes before `at` leave.
    at = len(chosen)
    while (at := at - 1) >= 0:
        if enough(goal.unsettled(chosen[at + 1 :], parts[at])):
            del chosen[at], parts[at + 1 :]
            if not goal.thresholds.exact:
                # Such a γ is not monotone, so the later attributes are tried again.
                for attribute in chosen[at:]:
                    parts.append(goal.unsettled([attribute], parts[-1]))
                at = len(chosen)
    return chosen, parts, True


class Chooser:
    """Picks the attributes that a greedy search on granules adds next."""

    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        self.held_out: LeaveOneOut | None = LeaveOneOut.of(criterion.arrays)

    def __call__(self, part: Partition, chosen: list[int], room: int) -> Sequence[int]:
        criterion = self.criterion
        sample = _some_granules(part)
        granules = _granules(sample.cells())
        candidates = [at for at in range(len(part.arrays.codes)) if at not in chosen]
        losses, entropies = [], []
        for cells in sample.cells_by_each(candidates):
            # An attribute that is constant in every granule goes last, even on a plateau.
            splits = _granules(cells) > granules
            entropies.append(float(entropy_losses(cells).sum()) if splits else math.inf)
            losses.append(entropies[-1] if criterion.name == "entropy" else criterion.loss(cells))
        # γ is flat over long stretches, and entropy shows the way across.
        least = min(losses)
        ties = [loss <= least + 1e-12 * least for loss in losses]
        best = candidates[first_least(np.where(ties, entropies, math.inf).tolist())]
        return self._group(sample, best, _ranked(candidates, entropies), room) or [best]

    def _group(self, part: Partition, best: int, ranked: list[int], room: int) -> Sequence[int]:
        """A pair to add instead, if the best attribute gains no more than chance would."""
        held_out = self.held_out
        if held_out is None:
            return ()
        part = Partition(held_out.arrays, part.entries, part.ids, part.count)
        if held_out.loss(part, [best]) < held_out.loss(part) - margin(len(ranked)):
            return ()
        group = held_out.helpful_group(part, ranked, min(room, 2), _PAIR_EFFORT)
        if not group:
            self.held_out = None  # only noise is left, and smaller granules will not show more
        return group


def _granules(cells: Tallies) -> int:
    return int(np.count_nonzero(cells.granule[1:] != cells.granule[:-1])) + 1


def _some_granules(part: Partition) -> Partition:
    """An evenly spread sample of the granules, with every heavy one."""
    rate = max(_SAMPLED_ENTRIES / len(part), _SAMPLED_GRANULES / part.count)
    if rate > 0.5:
        return part
    sizes = np.bincount(part.ids, part.weights, part.count)
    lots = np.arange(part.count, dtype=np.uint32) * np.uint32(0x9E3779B1)
    sample = part.select((lots < rate * 2**32) | (sizes > sizes.sum() / _SAMPLED_GRANULES))
    return sample if len(sample) else part


def held_out_search(held_out: LeaveOneOut, most: int) -> Selection:
    """The attributes that predict unseen rows best: grow while that clearly helps, then prune."""
    arrays = held_out.arrays
    whole = part = Partition.whole(arrays)
    chosen: list[int] = []
    loss, needed = held_out.loss(part), margin(len(arrays.codes))
    stopped = "held_out"
    while candidates := [at for at in range(len(arrays.codes)) if at not in chosen]:
        losses = held_out.loss_by_each(part, candidates)
        group: Sequence[int] = [candidates[first_least(losses)]]
        if min(losses) >= loss - needed:
            ranked = _ranked(candidates, losses)
            effort = _LATER_EFFORT if chosen else _FIRST_EFFORT
            group = held_out.helpful_group(part, ranked, len(ranked), effort)
        if not group:
            break
        if len(chosen) + len(group) > most:
            stopped = "max_attributes"
            break
        chosen += group
        part = part.refine(group)
        loss = held_out.loss(part)

    # An early choice may have been made redundant by later ones.
    while chosen:
        losses = [held_out.loss(whole, _without(chosen, attribute)) for attribute in chosen[::-1]]
        if min(losses) >= loss + needed:
            break
        del chosen[-1 - first_least(losses)]
        loss = min(losses)
    losses = [held_out.loss(whole, chosen[:length]) for length in range(len(chosen) + 1)]
    return Selection(chosen, losses, stopped)


def held_out_gains(arrays: CountArrays) -> tuple[list[float], list[float], list[int]]:
    """Each attribute's gain alone, its gain beside the held-out reduct, and that reduct.

    A gain is the share of the held-out loss of the class frequencies that goes, and at least 0.
    """
    held_out = LeaveOneOut.of(arrays)
    everything = range(len(arrays.codes))
    search = held_out_search(held_out, len(everything))
    whole, chosen = Partition.whole(held_out.arrays), search.attributes
    start, end = search.losses[0], search.losses[-1]
    others = [attribute for attribute in everything if attribute not in chosen]
    alone = [start - loss for loss in held_out.loss_by_each(whole, everything)]
    extended = held_out.loss_by_each(whole.refine(chosen), others)
    beside = {attribute: end - loss for attribute, loss in zip(others, extended, strict=True)}
    for attribute in chosen:
        beside[attribute] = held_out.loss(whole, _without(chosen, attribute)) - end

    def share(gain: float) -> float:
        return gain / start if gain > 1e-12 * start > 0 else 0.0

    return [share(gain) for gain in alone], [share(beside[at]) for at in everything], chosen


def _ranked(attributes: list[int], losses: list[float]) -> list[int]:
    return [attributes[at] for at in np.argsort(losses, kind="stable")]


def _without(attributes: list[int], dropped: int) -> list[int]:
    return [attribute for attribute in attributes if attribute != dropped]
