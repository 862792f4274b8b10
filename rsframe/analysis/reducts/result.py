"""A reduct, with the story of its search."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from rsframe.display import plots
from rsframe.display.document import Block, Displayed


@dataclass(frozen=True, eq=False, repr=False)
class Reduct(Displayed):
    """A few attributes that do the work of all. Iterating gives their names.

    Attributes
    ----------
    attributes
        The names, in the order in which the search chose them.
    steps
        A row for each: `attribute`; the criterion's value once it is added, under the name
        `entropy` (in bits) or `dependency`; its `gain`; and the `share` of the gain of all the
        attributes reached so far. A held-out search adds `held_out_loss`, in bits for each row.
    stopped
        Why the search stopped: "exact", "tolerance", "held_out" or "max_attributes".
    criterion
        "entropy" or "dependency".
    candidates
        The number of attributes in the table.
    """

    attributes: list[str]
    steps: pl.DataFrame
    stopped: str
    criterion: str
    candidates: int

    @property
    def reason(self) -> str:
        """Why the search stopped, as a sentence."""
        return {
            "exact": f"These attributes keep the {self.criterion} of all of them.",
            "tolerance": f"These attributes keep the {self.criterion} within the tolerance.",
            "held_out": "No further attribute clearly helps to predict held-out rows.",
            "max_attributes": "The search reached max_attributes before its goal.",
        }[self.stopped]

    def plot(self) -> plots.Figure:
        """What each attribute adds to those before it, as a plotly figure."""
        return plots.reduct_steps(self.steps)

    def __iter__(self) -> Iterator[str]:
        return iter(self.attributes)

    def __len__(self) -> int:
        return len(self.attributes)

    def _blocks(self) -> list[Block]:
        title = f"Reduct: {len(self)} of {self.candidates:,} attributes. {self.reason}"
        return [title, self.steps] if self.attributes else [title]
