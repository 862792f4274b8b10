"""The measures of a rule "if granule then class"."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import polars as pl

from rsframe.options import require_choice

BASIC_MEASURES = ("support", "strength", "certainty", "coverage")
CONFIRMATION_MEASURES = ("d", "r", "l", "f", "s", "b")
FURTHER_MEASURES = ("lift", *CONFIRMATION_MEASURES)


def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """A part of a whole, or null where there is no whole."""
    return part / divisor(pl.when(whole > 0).then(whole), like=part)


def divisor(whole: pl.Expr, like: pl.Expr) -> pl.Expr:
    """A whole repeated for each row of `like`, so that dividing by it is correctly rounded.

    Polars divides by a scalar through its reciprocal, which makes 49/49 less than 1.
    """
    return whole + like * 0


@dataclass(frozen=True, eq=False)
class RuleCounts:
    """The four counts behind every measure, with E for the conditions and H for the class."""

    support: pl.Expr
    matched: pl.Expr
    class_size: pl.Expr
    total: pl.Expr
    divide: Callable[[pl.Expr, pl.Expr], pl.Expr] = share
    """Plain division will do where the wholes are each a `divisor` and never 0."""

    @property
    def strength(self) -> pl.Expr:
        """P(E, H)"""
        return self.divide(self.support, self.total)

    @property
    def certainty(self) -> pl.Expr:
        """P(H | E), which is also the membership of the granule's rows in the class."""
        return self.divide(self.support, self.matched)

    @property
    def coverage(self) -> pl.Expr:
        """P(E | H)"""
        return self.divide(self.support, self.class_size)

    @property
    def frequency(self) -> pl.Expr:
        """P(H)"""
        return share(self.class_size, self.total)

    @property
    def lift(self) -> pl.Expr:
        """P(H | E) / P(H)"""
        as_float = pl.lit(1.0, pl.Float64)
        return share(
            self.support * as_float * self.total, self.matched * as_float * self.class_size
        )

    def inverse(self) -> RuleCounts:
        """The counts of the rule "if class then granule"."""
        return replace(self, matched=self.class_size, class_size=self.matched)

    def measure(self, name: str) -> pl.Expr:
        """A measure by its column name. One that divides by an empty set of rows is null."""
        false_alarms = share(self.matched - self.support, self.total - self.class_size)  # P(E|¬H)
        elsewhere = share(self.class_size - self.support, self.total - self.matched)  # P(H|¬E)
        return {
            "support": self.support,
            "strength": self.strength,
            "certainty": self.certainty,
            "coverage": self.coverage,
            "lift": self.lift,
            "d": self.certainty - self.frequency,
            "r": self.lift.log(),
            "l": (self.coverage / false_alarms).log(),
            "f": (self.coverage - false_alarms) / (self.coverage + false_alarms),
            "s": self.certainty - elsewhere,
            "b": self.strength - self.frequency * share(self.matched, self.total),
        }[name].alias(name)


def measure_names(measures: str | Iterable[str] | None) -> list[str]:
    """The measure columns for a `measures=` argument: the basic four, then those asked for."""
    shorthands = {"all": FURTHER_MEASURES, "confirmation": CONFIRMATION_MEASURES}
    names = list(BASIC_MEASURES)
    for name in [measures] if isinstance(measures, str) else measures or []:
        require_choice("measures", name, [*BASIC_MEASURES, *FURTHER_MEASURES, *shorthands])
        names += shorthands.get(name, [name])
    return list(dict.fromkeys(names))
