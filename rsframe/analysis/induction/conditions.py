"""Conditions, premises and rules, in the codes of a table's attributes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rsframe.analysis.reducts.partition import Ints

AT_LEAST, AT_MOST = 1, -1


class Condition(NamedTuple):
    """An attribute's code lies from `low` to `high`, or is one of `also`.

    `low` and `high` differ only where the values have an order. `also` holds the further values
    of a set, or the code of null.
    """

    attribute: int
    low: int
    high: int
    also: tuple[int, ...] = ()

    @classmethod
    def among(cls, attribute: int, codes: Iterable[int]) -> Condition:
        """The condition that allows just these codes."""
        first, *others = sorted(codes)
        return cls(attribute, first, first, tuple(others))

    @property
    def codes(self) -> list[int]:
        """Every code that it allows."""
        return [*range(self.low, self.high + 1), *self.also]

    def holds(self, codes: Any) -> Any:
        """Whether codes meet the condition. Takes a number, an array or a Polars expression."""
        low, high = self.low, self.high
        met = codes == low if low == high else (codes >= low) & (codes <= high)
        for code in self.also:
            met = met | (codes == code)
        return met

    def both(self, other: Condition) -> Condition:
        """The codes that another condition on the same attribute allows too. There must be some."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        also = sorted(c for c in {*self.also, *other.also} if self.holds(c) and other.holds(c))
        if low > high:
            return Condition.among(self.attribute, also)
        return Condition(self.attribute, low, high, tuple(also))


type Premise = tuple[Condition, ...]


class Rule(NamedTuple):
    """If the premise holds, then the class with the code `label`.

    With a `union` of `AT_LEAST` or `AT_MOST`, it concludes that class or any beyond it.
    """

    premise: Premise
    label: int
    union: int = 0


def conjoin(conditions: Iterable[Condition]) -> Premise:
    """The same demands as one condition for each attribute, in the order of the attributes."""
    joined: dict[int, Condition] = {}
    for new in conditions:
        old = joined.get(new.attribute)
        joined[new.attribute] = new if old is None else old.both(new)
    return tuple(sorted(joined.values()))


def matching(premise: Premise, codes: Sequence[Ints] | Mapping[int, Ints], length: int) -> Ints:
    """The positions at which every condition holds."""
    holds = np.ones(length, np.bool_)
    for condition in premise:
        holds &= condition.holds(codes[condition.attribute])
    return np.flatnonzero(holds)


def renumbered(premise: Premise, attributes: Sequence[int] | Mapping[int, int]) -> Premise:
    """The premise with attribute `i` replaced by `attributes[i]`."""
    return tuple(Condition(attributes[each.attribute], *each[1:]) for each in premise)
