"""What a rule must achieve, judged from the weights inside and outside its class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Absorbs the rounding of decimal limits and of fractional weights.
_SLACK = 1e-9
# A rule with this share of its class is worth reading even where the rows are too few to be sure.
_PROMINENT = 0.1


@dataclass(frozen=True)
class Standard:
    """The demands on the rules of one class. Weights are in observations."""

    class_size: float
    frequency: float
    certainty: float | None  # None asks only for clearly more than the class's frequency
    support: float  # of rows that no earlier rule matches
    conditions: int
    chance: float  # the evidence in nats that the luckiest of all the conditions may show
    allow_flukes: bool

    @property
    def least_support(self) -> float:
        return self.support * (1 - _SLACK)

    def certain_enough(self, inside: Any, outside: Any) -> Any:
        """Whether rules with these weights are certain enough. Takes numbers or arrays."""
        if self.certainty is None:
            raised = inside > self.frequency * (inside + outside)
            clear = _evidence(inside, outside, self.frequency) > self.chance
            return (outside == 0) | (raised & clear)
        return outside <= (1 - self.certainty) * (1 + _SLACK) * (inside + outside)

    def worth_narrowing(self, narrow: tuple[float, float], wide: tuple[float, float]) -> bool:
        """Whether a rule that is certain enough should still shed rows: they are clearly poor."""
        inside, outside = wide[0] - narrow[0], wide[1] - narrow[1]
        if outside <= 0:
            return False
        pooled = wide[0] / sum(wide)
        poor = pooled if self.certainty is None else (self.frequency + self.certainty) / 2
        if inside >= min(poor, pooled) * (inside + outside):
            return False
        return bool(_evidence(*narrow, pooled) + _evidence(inside, outside, pooled) > self.chance)

    def is_fluke(self, inside: float, outside: float, n_conditions: int) -> bool:
        """Whether a search over so many conditions would find such a rule in pure noise."""
        if self.allow_flukes or inside >= _PROMINENT * self.class_size:
            return False
        return bool(_evidence(inside, outside, self.frequency) < self.chance * n_conditions)


def _evidence(inside: Any, outside: Any, share: float) -> Any:
    """The log-likelihood ratio, in nats, against these rows being drawn with this share inside."""
    size, tiny = inside + outside, 1e-100
    return inside * np.log((inside + tiny) / (size * share + tiny)) + outside * np.log(
        (outside + tiny) / (size * (1 - share) + tiny)
    )
