"""The protocol through which scoring, batch jobs, SQL and evaluation use a model or a rule set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl
from numpy.typing import NDArray

from rsframe.columns import Typed
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.prediction.formula import Formula
from rsframe.prediction.memo import Memo
from rsframe.prediction.stages import Stages


@dataclass(frozen=True, eq=False)
class TrainingCounts:
    """What a predictor's training rows held, to compare new rows with."""

    classes: NDArray[Any]
    """The rows of each class."""
    codes: Sequence[NDArray[Any]]
    """For each attribute, the rows with each of its codes. The last code is null."""


class Predictor(Protocol):
    """Turns a column for each attribute into a prediction. It must pickle, to reach a cluster."""

    @property
    def attributes(self) -> Sequence[Attribute]:
        """The columns that it reads."""

    @property
    def decision(self) -> Decision:
        """The classes that it predicts."""

    @property
    def fingerprint(self) -> str:
        """A digest that differs between any two predictors whose outputs could differ."""

    @property
    def training(self) -> TrainingCounts | None:
        """None for a rule set, which keeps no such counts."""

    @property
    def formula(self) -> Formula:
        """The tables or rules behind `outputs`, from which SQL is written."""

    @property
    def memo(self) -> Memo | None:
        """Where to keep its expressions between calls, if they are worth keeping."""

    def outputs(
        self, inputs: Sequence[Typed], stages: Stages, **options: Any
    ) -> dict[str, pl.Expr]:
        """The new columns by name, `prediction` first. What they build on is added to `stages`."""
