"""Every reduct, as the minimal hitting sets of the sets of attributes that tell granules apart."""

import random
from collections.abc import Sequence
from itertools import islice

import numpy as np

from rsframe.analysis.reducts.core import core
from rsframe.analysis.reducts.criterion import Criterion
from rsframe.analysis.reducts.differences import Differences
from rsframe.analysis.reducts.greedy import grown_and_pruned
from rsframe.analysis.reducts.hitting_sets import HittingSets
from rsframe.analysis.reducts.partition import Partition
from rsframe.errors import LimitError
from rsframe.runtime.progress import Advance

MOST_REDUCTS = 200_000
MOST_WORK = 2_000_000_000  # pairs of distinct rows

# A search gives up early if an estimate of the number of reducts is this far above the limit.
_HOPELESS = 10 * MOST_REDUCTS
# It first looks after so many pairs or difference sets, and again whenever they have doubled.
_FIRST_LOOK = 30_000_000, 100_000
# Up to so many reducts are drawn one by one, sooner than all could be listed.
_FEW_REDUCTS = 100
_MOST_REPEATS = 20
_INSTEAD = "Ask for some, as in reducts(most=50), or for one with reduct()."


def all_reducts(criterion: Criterion, advance: Advance) -> list[list[int]]:
    """Every reduct, shortest first, then in the order of the attributes."""
    shared = core(criterion)
    part = criterion.unsettled(shared)
    if not len(part):
        return [shared]
    free = _splitting(part)
    differences = Differences(criterion, free, _Watch())
    differences.gather(part)
    found = []
    for chosen in islice(_unless_hopeless(differences), MOST_REDUCTS + 1):
        found.append(sorted(shared + [free[at] for at in chosen]))
        advance(1)
    if len(found) > MOST_REDUCTS:
        raise _too_many()
    return _in_order(found)


def some_reducts(criterion: Criterion, most: int, seed: int, advance: Advance) -> list[list[int]]:
    """So many different reducts, chosen at random, or all if there are no more."""
    lots, found = random.Random(seed), set[tuple[int, ...]]()

    def any_attribute(_: Partition, chosen: list[int], room: int) -> list[int]:
        return [lots.choice([at for at in range(criterion.n_attributes) if at not in chosen])]

    def draw() -> bool:
        """Add reducts until there are enough, or until only known ones come up."""
        repeats = 0
        while len(found) < most and repeats < _MOST_REPEATS:
            reduct = tuple(sorted(grown_and_pruned(criterion, any_attribute)[0]))
            repeats = repeats + 1 if reduct in found else 0
            advance(reduct not in found)
            found.add(reduct)
        return len(found) == most

    if most > _FEW_REDUCTS or not draw():
        try:
            everything = all_reducts(criterion, lambda _: None)
            return _in_order(lots.sample(everything, min(most, len(everything))))
        except LimitError:
            if not draw():
                raise LimitError(
                    f"Only {len(found):,} different reducts turned up at random, and the table is "
                    f"too large to search for the others. Give most={len(found)}."
                ) from None
    return _in_order([list(reduct) for reduct in found])


class _Watch:
    """Stops the gathering of difference sets when it is past a limit, or clearly will be."""

    def __init__(self) -> None:
        self._work, self._sets = _FIRST_LOOK

    def __call__(self, differences: Differences) -> None:
        if differences.work > MOST_WORK:
            raise LimitError(
                f"Listing every reduct of this table takes more than {MOST_WORK:,} comparisons of "
                f"rows, which is the limit. {_INSTEAD}"
            )
        if differences.work > self._work or len(differences) > self._sets:
            self._work = max(self._work, 2 * differences.work)
            self._sets = max(self._sets, 2 * len(differences))
            _unless_hopeless(differences)


def _unless_hopeless(differences: Differences) -> HittingSets:
    search = HittingSets(differences.as_flags())
    if search.estimate() > _HOPELESS:
        raise _too_many()
    return search


def _too_many() -> LimitError:
    return LimitError(
        f"This table has too many reducts to list: the limit is {MOST_REDUCTS:,}. {_INSTEAD}"
    )


def _splitting(part: Partition) -> list[int]:
    """The attributes that split some granule, those that leave the fewest pairs first."""

    def pairs(attribute: int) -> float:
        sizes = np.bincount(part.refine([attribute]).ids).astype(np.float64)
        return float(sizes @ sizes)

    sizes = np.bincount(part.ids).astype(np.float64)
    left = {attribute: pairs(attribute) for attribute in range(len(part.arrays.codes))}
    return sorted((at for at in left if left[at] < sizes @ sizes), key=left.__getitem__)


def _in_order(reducts: Sequence[list[int]]) -> list[list[int]]:
    return sorted(sorted(reducts), key=len)
