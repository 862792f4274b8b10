"""The options that every way to fit a model has in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import polars as pl

from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns
from rsframe.options import require_choice, require_number

Masses: TypeAlias = Mapping[Any, float] | Iterable[float] | pl.Expr
Prior: TypeAlias = str | Mapping[Any, float] | Callable[[pl.DataFrame], Masses]

METHODS = ("naive", "granular")
PRIORS = ("blended", "rough", "frequency", "uniform")


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of `fit` that shape the model, checked before any row is read."""

    method: str = "naive"
    prior: Prior = "blended"
    smoothing: float | str = 1.0
    missing: str | None = None
    seed: int = 0
    prior_by: Columns | None = None
    discretize: Discretize = "auto"
    numeric: Columns | None = None
    nominal: Columns | None = None
    weight: str | pl.Expr | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        if not (isinstance(self.prior, Mapping) or callable(self.prior)):
            require_choice("prior, unless it is a mapping or a function,", self.prior, PRIORS)
        if self.smoothing != "tuned":
            require_number('smoothing, unless it is "tuned",', self.smoothing)
        if self.missing is not None:
            require_choice("missing", self.missing, ("skip", "value"))

    @property
    def nulls(self) -> str:
        """`missing`, or the method's default for it."""
        return self.missing or ("skip" if self.method == "naive" else "value")

    @property
    def needs_regions(self) -> bool:
        """Whether the prior rests on the classes' approximations."""
        return callable(self.prior) or self.prior in ("blended", "rough")


SETTINGS = frozenset(field.name for field in fields(Settings))
