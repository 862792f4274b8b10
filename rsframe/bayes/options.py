"""The keyword arguments that every way to fit, and every way to score, has in common."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import polars as pl

from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns
from rsframe.errors import OptionError
from rsframe.io.source import ReadOptions
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.options import require_choice
from rsframe.runtime.memory import MemoryLimit

if TYPE_CHECKING:
    from distributed import Client

Masses: TypeAlias = Mapping[Any, float] | Iterable[float] | pl.Expr
Prior: TypeAlias = str | Mapping[Any, float] | Callable[[pl.DataFrame], Masses]

METHODS = ("naive", "granular")
PRIORS = ("blended", "rough", "frequency", "uniform")


class FitOptions(ReadOptions, total=False):
    """The keyword arguments of `fit`."""

    method: str
    prior: Prior
    prior_by: Columns | None
    smoothing: float | str
    discretize: Discretize
    numeric: Columns | None
    nominal: Columns | None
    missing: str | None
    weight: str | pl.Expr | None
    seed: int
    memory_limit: MemoryLimit
    client: Client | None


class ScoreOptions(TypedDict, total=False):
    """The keyword arguments of `Model.score`."""

    prefix: str
    thresholds: ThresholdsLike
    target_class: Any
    explain: int


@dataclass(frozen=True, eq=False)
class Settings:
    """The choices that turn counts into a model, checked before any row is read."""

    method: str
    prior: Prior
    smoothing: float | str
    missing: str
    seed: int

    @classmethod
    def of(
        cls, method: str, prior: Prior, smoothing: float | str, missing: str | None, seed: int
    ) -> Settings:
        require_choice("method", method, METHODS)
        if not (isinstance(prior, Mapping) or callable(prior)):
            require_choice("prior, unless it is a mapping or a function,", prior, PRIORS)
        is_strength = isinstance(smoothing, Real) and 0 <= float(smoothing) < math.inf
        if not is_strength and smoothing != "tuned":
            raise OptionError(f'smoothing is a number of at least 0 or "tuned", not {smoothing!r}.')
        if missing is None:
            missing = "skip" if method == "naive" else "value"
        require_choice("missing", missing, ("skip", "value"))
        return cls(method, prior, smoothing, missing, seed)

    @property
    def needs_regions(self) -> bool:
        """Whether the prior rests on the classes' approximations."""
        return callable(self.prior) or self.prior in ("blended", "rough")
