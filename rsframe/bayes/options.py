"""The options that every way to fit a model has in common."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import polars as pl

from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns
from rsframe.errors import OptionError
from rsframe.options import require_choice, require_number, require_whole

type Masses = Mapping[Any, float] | Iterable[float] | pl.Expr
type Prior = str | Mapping[Any, float] | Callable[[pl.DataFrame], Masses]

METHODS = ("granular", "naive")
PRIORS = ("blended", "rough", "frequency", "uniform")

_ONLY_FOR = {"smoothing": "naive", "max_group": "granular", "monotone": "granular"}


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of `fit` that shape the model, checked before any row is read."""

    method: str = "granular"
    prior: Prior = "blended"
    smoothing: float | str | None = None
    max_group: int | None = None
    monotone: Mapping[str, Any] | None = None
    missing: str | None = None
    seed: int = 0
    prior_by: Columns | None = None
    discretize: Discretize = "auto"
    numeric: Columns | None = None
    nominal: Columns | None = None
    weight: str | pl.Expr | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        for option, method in _ONLY_FOR.items():
            if getattr(self, option) is not None and method != self.method:
                raise OptionError(
                    f"{option} is an option of the {method} method, and the method is "
                    f'{self.method}. Pass method="{method}", or leave {option} out.'
                )
        if not (isinstance(self.prior, Mapping) or callable(self.prior)):
            require_choice("prior, unless it is a mapping or a function,", self.prior, PRIORS)
        if self.smoothing not in (None, "tuned"):
            require_number('smoothing, unless it is "tuned",', self.smoothing)
        if self.max_group is not None:
            require_whole("max_group", self.max_group, least=1)
        if not isinstance(self.monotone, Mapping | None):
            raise OptionError(
                "monotone maps each column to the class that grows more likely as the column "
                f'rises, such as {{"debt": "bad"}}, and cannot be {self.monotone!r}.'
            )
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


def options_of(method: str) -> frozenset[str]:
    """Those of the SETTINGS that a method uses."""
    return frozenset(name for name in SETTINGS if _ONLY_FOR.get(name, method) == method)
