"""Conditions, premises and rules, in the codes of a table's attributes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from rsframe.analysis.reducts.partition import Ints, Mask


class Condition(NamedTuple):
    """An attribute's code lies from `low` to `high`. They differ only for neighbouring bins."""

    attribute: int
    low: int
    high: int

    def holds(self, codes: Ints) -> Mask:
        if self.low == self.high:
            equal: Mask = codes == self.low
            return equal
        return (codes >= self.low) & (codes <= self.high)


Premise: TypeAlias = tuple[Condition, ...]


class Rule(NamedTuple):
    """If the premise holds, then the class with this code."""

    premise: Premise
    label: int


def conjoin(conditions: Iterable[Condition]) -> Premise:
    """The same demands as one condition for each attribute, in the order of the attributes."""
    joined: dict[int, Condition] = {}
    for new in conditions:
        old = joined.get(new.attribute, new)
        joined[new.attribute] = new._replace(
            low=max(old.low, new.low), high=min(old.high, new.high)
        )
    return tuple(sorted(joined.values()))


def matching(premise: Premise, codes: Sequence[Ints] | Mapping[int, Ints], length: int) -> Ints:
    """The positions at which every condition holds."""
    holds = np.ones(length, np.bool_)
    for condition in premise:
        holds &= condition.holds(codes[condition.attribute])
    return np.flatnonzero(holds)


def renumbered(premise: Premise, attributes: Sequence[int] | Mapping[int, int]) -> Premise:
    """The premise with attribute `i` replaced by `attributes[i]`."""
    return tuple(each._replace(attribute=attributes[each.attribute]) for each in premise)
