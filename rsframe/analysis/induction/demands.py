"""What a rule must achieve, judged from the weights inside and outside its class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsframe.measures.thresholds import reaches

type Weights = tuple[float, float]  # inside the class, and outside it

# A rule with this share of its class is worth reading even where the rows are too few to be sure.
_PROMINENT = 0.1


@dataclass(frozen=True)
class Demands:
    """The demands on the rules of one class. Weights are in observations."""

    class_size: float
    frequency: float
    certainty: float | None  # None asks only for clearly more than the class's frequency
    support: float  # of rows that no earlier rule matches
    conditions: int
    chance: float  # the evidence in nats that the luckiest of all the conditions may show
    allow_flukes: bool

    def large_enough(self, inside: Any) -> Any:
        """Whether rules that add this much of the class are wanted. Takes numbers or arrays."""
        return (inside > 0) & reaches(inside, self.support)

    def certain_enough(self, inside: Any, outside: Any) -> Any:
        """Whether rules with these weights are certain enough. Takes numbers or arrays."""
        if self.certainty is None:
            raised = inside > self.frequency * (inside + outside)
            clear = evidence(inside, outside, self.frequency) > self.chance
            return (outside == 0) | (raised & clear)
        if self.certainty == 1:
            return outside == 0
        return reaches(inside, self.certainty * (inside + outside))

    def worth_narrowing(self, narrow: Weights, wide: Weights) -> bool:
        """Whether a rule that is certain enough should still shed rows: they are clearly poor."""
        inside, outside = wide[0] - narrow[0], wide[1] - narrow[1]
        poor = wide[0] / sum(wide)
        if self.certainty is not None:
            poor = min(poor, (self.frequency + self.certainty) / 2)
        is_poor = outside > 0 and inside < poor * (inside + outside)
        return is_poor and contrast(narrow, wide) > self.chance

    def is_fluke(self, own: Weights, without_each: Iterable[Weights]) -> bool:
        """Whether a small rule has a condition that does no more for it than chance could."""
        if self.allow_flukes or own[0] >= _PROMINENT * self.class_size:
            return False
        return not all(contrast(own, wide) > self.chance for wide in without_each)


def contrast(narrow: tuple[Any, Any], wide: Weights) -> Any:
    """The evidence that the `narrow` part of some rows has another rate than the rest of them."""
    shed, pooled = (wide[0] - narrow[0], wide[1] - narrow[1]), wide[0] / sum(wide)
    return evidence(*narrow, pooled) + evidence(*shed, pooled)


def evidence(inside: Any, outside: Any, share: float) -> Any:
    """The log-likelihood ratio, in nats, against these rows being drawn with this share inside."""
    size, tiny = inside + outside, 1e-100
    return inside * np.log((inside + tiny) / (size * share + tiny)) + outside * np.log(
        (outside + tiny) / (size * (1 - share) + tiny)
    )
