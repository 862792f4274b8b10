"""What the searches for attributes need to know of the thing that a reduct keeps."""

from collections.abc import Callable, Sequence, Sized
from typing import Protocol

from rsframe.measures.thresholds import Thresholds

type Choose[Unsettled: Sized] = Callable[[Unsettled, list[int], int], Sequence[int]]
"""The attributes to add next, given what is unsettled, those chosen, and the room for more."""


class Goal[Unsettled: Sized](Protocol):
    """A criterion as a loss, which all the attributes together make as small as it can be.

    `Unsettled` holds the rows on which some attributes do worse than all of them. It is empty if
    there are none.
    """

    @property
    def name(self) -> str:
        """Either "entropy" or "dependency"."""

    @property
    def thresholds(self) -> Thresholds: ...

    @property
    def n_attributes(self) -> int: ...

    @property
    def total(self) -> float:
        """The weight of all the rows."""

    @property
    def least_loss(self) -> float:
        """The loss with all the attributes."""

    def unsettled(self, attributes: Sequence[int], within: Unsettled | None = None) -> Unsettled:
        """What these attributes leave unsettled, together with any that gave `within`."""

    def excess(self, unsettled: Unsettled) -> float:
        """How far above the least the loss then is."""

    def value(self, loss: float) -> float:
        """A loss in the criterion's own terms: bits of conditional entropy, or γ."""
