"""What is lost when one attribute is taken away from all the others."""

from collections.abc import Iterator, Sequence

from rsframe.analysis.reducts.criterion import Criterion
from rsframe.analysis.reducts.partition import Partition


def core(criterion: Criterion) -> list[int]:
    """The attributes that every reduct holds."""
    return [attribute for attribute, _ in _indispensable(criterion)]


def significance(dependency: Criterion) -> list[float]:
    """For each attribute, γ of all the attributes less γ of the others."""
    total = float(dependency.class_sizes.sum())
    pure = dependency.signatures < dependency.arrays.n_classes
    falls = [0.0] * len(dependency.arrays.codes)
    for attribute, merged in _indispensable(dependency):
        falls[attribute] = float(merged.weights[merged.take(pure)].sum()) / total
    return falls


def _indispensable(criterion: Criterion) -> Iterator[tuple[int, Partition]]:
    """Each attribute that the others cannot replace, with the granules they leave unsettled."""

    # Halving shares the refinements, so m attributes take m log m passes and not m².
    def without_each(part: Partition, rest: Sequence[int]) -> Iterator[tuple[int, Partition]]:
        if not len(part) or not rest:
            return
        if len(rest) == 1:
            yield rest[0], part
            return
        left, right = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        yield from without_each(criterion.unsettled(right, part), left)
        yield from without_each(criterion.unsettled(left, part), right)

    return without_each(criterion.unsettled([]), range(len(criterion.arrays.codes)))
