"""What is lost when one attribute is taken away from all the others."""

from collections.abc import Iterator, Sequence, Sized

from rsframe.analysis.reducts.goal import Goal
from rsframe.measures.regions import dependency
from rsframe.runtime.progress import Advance


def core[Unsettled: Sized](
    criterion: Goal[Unsettled], advance: Advance = lambda _: None
) -> list[int]:
    """The attributes that every reduct holds."""
    return [attribute for attribute, _ in _indispensable(criterion, advance)]


def significance[Unsettled: Sized](gamma: Goal[Unsettled], advance: Advance) -> list[float]:
    """For each attribute, γ of all the attributes less γ of the others."""
    falls = [0.0] * gamma.n_attributes
    for attribute, unsettled in _indispensable(gamma, advance):
        falls[attribute] = dependency(gamma.excess(unsettled), gamma.total)
    return falls


def _indispensable[Unsettled: Sized](
    criterion: Goal[Unsettled], advance: Advance
) -> Iterator[tuple[int, Unsettled]]:
    """Each attribute that the others cannot replace, with the rows that they leave unsettled."""

    # Halving shares the refinements, so m attributes take m log m passes and not m².
    def without_each(part: Unsettled, rest: Sequence[int]) -> Iterator[tuple[int, Unsettled]]:
        if len(part) and len(rest) > 1:
            left, right = rest[: len(rest) // 2], rest[len(rest) // 2 :]
            yield from without_each(criterion.unsettled(right, part), left)
            yield from without_each(criterion.unsettled(left, part), right)
            return
        advance(len(rest))
        if len(part) and rest:
            yield rest[0], part

    return without_each(criterion.unsettled([]), range(criterion.n_attributes))
