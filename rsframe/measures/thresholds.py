"""Which region of a set a granule falls in, under each probabilistic rough-set model."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

from rsframe.errors import OptionError
from rsframe.options import require_number

# Polars expressions and NumPy arrays share their operators, so one formula serves both.
type Amount = Any

# A share this close to a threshold is on it. That absorbs the rounding of 0.9 to binary and of
# fractional weights, and is still far below the step between two ratios of real counts.
_SLACK = 1e-14


@dataclass(frozen=True)
class Thresholds:
    """Where a granule's membership μ puts it: positive if μ ≥ α, negative if μ ≤ β.

    Everything between is the boundary. Where α = β both comparisons are strict. The default,
    α = 1 and β = 0, is Pawlak's model. With a `factor`, α and β follow each set's own share of
    the rows instead; see `bayesian`.

    Examples
    --------
    >>> Thresholds.variable_precision(0.1)
    Thresholds(alpha=0.9, beta=0.1, factor=None)
    """

    alpha: float = 1.0
    beta: float = 0.0
    factor: float | None = None

    def __post_init__(self) -> None:
        are_numbers = isinstance(self.alpha, Real) and isinstance(self.beta, Real)
        if not (
            are_numbers and 0 <= self.beta <= self.alpha <= 1 and self.alpha > 0 and self.beta < 1
        ):
            raise OptionError(
                "Thresholds are (alpha, beta) with 0 <= beta <= alpha <= 1, alpha above 0 and "
                f"beta below 1, such as (0.9, 0.1). Found ({self.alpha}, {self.beta})."
            )
        if self.factor is not None:
            require_number("A Bayes factor", self.factor, 1)

    @classmethod
    def variable_precision(cls, error: float) -> Thresholds:
        """Ziarko's model: a region may hold the share `error` of rows that do not belong."""
        if require_number("error", error) >= 0.5:
            raise OptionError(f"The error must be at least 0 and below 0.5, not {error}.")
        return cls(float(1 - _decimal(error)), error)

    @classmethod
    def majority(cls) -> Thresholds:
        """Wong, Ziarko and Pawlak's model: positive above one half, negative below."""
        return cls(0.5, 0.5)

    @classmethod
    def bayesian(cls, factor: float = 1.0) -> Thresholds:
        """Ślęzak and Ziarko's model: positive where a granule raises the odds of the set.

        A `factor` t above 1 gives Ślęzak's rough Bayesian model: positive where the Bayes factor
        P(granule | set) / P(granule | not set) is at least t, negative where it is at most 1/t.
        """
        return cls(factor=factor)

    @classmethod
    def from_costs(
        cls, pp: float, bp: float, np: float, pn: float, bn: float, nn: float
    ) -> Thresholds:
        """Yao's decision-theoretic model: the thresholds of least expected loss.

        Each loss is named by the action (positive, boundary, negative) and then the truth (the
        row is in the set, p, or not, n). So `pn` is the cost of accepting a row wrongly.

        Examples
        --------
        >>> Thresholds.from_costs(pp=0, bp=1, np=5, pn=10, bn=1, nn=0)
        Thresholds(alpha=0.9, beta=0.2, factor=None)
        """
        if not (pp <= bp < np and nn <= bn < pn and math.isfinite(pp + np + nn + pn)):
            raise OptionError(
                "Losses must be finite, and deferring must cost no less than the right action and "
                f"less than the wrong one: pp <= bp < np and nn <= bn < pn. Found pp={pp}, "
                f"bp={bp}, np={np}, pn={pn}, bn={bn}, nn={nn}."
            )
        wrong_accept, wrong_reject = _decimal(pn) - _decimal(bn), _decimal(np) - _decimal(bp)
        delay_inside, delay_outside = _decimal(bp) - _decimal(pp), _decimal(bn) - _decimal(nn)
        alpha = wrong_accept / (wrong_accept + delay_inside)
        beta = delay_outside / (delay_outside + wrong_reject)
        if alpha < beta:
            raise OptionError(
                f"These losses give alpha={float(alpha):.4g} below beta={float(beta):.4g}: "
                "deferring never pays. Lower bp or bn."
            )
        return cls(float(alpha), float(beta))

    @classmethod
    def from_errors(cls, miss: float, false_alarm: float, defer: float | None = None) -> Thresholds:
        """The thresholds of least expected cost, where a right decision costs nothing.

        Parameters
        ----------
        miss
            The cost of rejecting a row that is in the class.
        false_alarm
            The cost of accepting a row that is not.
        defer
            The cost of deferring a row. Without it, or if it is too high ever to pay, α = β.

        Examples
        --------
        >>> Thresholds.from_errors(miss=4, false_alarm=1)
        Thresholds(alpha=0.2, beta=0.2, factor=None)
        >>> Thresholds.from_errors(miss=5, false_alarm=10, defer=1)
        Thresholds(alpha=0.9, beta=0.2, factor=None)
        """
        missed = _decimal(require_number("miss", miss))
        alarmed = _decimal(require_number("false_alarm", false_alarm))
        if not (missed and alarmed):
            raise OptionError(
                f"Both errors must cost more than 0. Found miss={miss}, false_alarm={false_alarm}."
            )
        even = alarmed / (alarmed + missed)
        if defer is None or _decimal(require_number("defer", defer)) >= even * missed:
            return cls(float(even), float(even))
        return cls.from_costs(pp=0, bp=defer, np=miss, pn=false_alarm, bn=defer, nn=0)

    @property
    def exact(self) -> bool:
        """Whether these are Pawlak's thresholds."""
        return self == PAWLAK

    def positive(
        self, inside: Amount, size: Amount, class_size: Amount, total: Amount, pure: Amount = None
    ) -> Amount:
        """Whether a granule of `size` rows, `inside` of them in the set, is in its lower region.

        `pure` says that no row of the granule is outside the set. It decides α = 1, which sums of
        fractional weights cannot.
        """
        if pure is not None and self.alpha == 1 and self.factor is None:
            return pure
        reaches_alpha, within_beta = self._compare(inside, size, class_size, total)
        return reaches_alpha if self._apart else reaches_alpha & ~within_beta

    def negative(self, inside: Amount, size: Amount, class_size: Amount, total: Amount) -> Amount:
        """Whether such a granule is outside the set's upper region."""
        reaches_alpha, within_beta = self._compare(inside, size, class_size, total)
        return within_beta if self._apart else within_beta & ~reaches_alpha

    @property
    def _apart(self) -> bool:
        """Whether no granule can be on both thresholds at once."""
        return self.factor is None and not reaches(self.beta * (1 + _SLACK), self.alpha)

    def _compare(
        self, inside: Amount, size: Amount, class_size: Amount, total: Amount
    ) -> tuple[Amount, Amount]:
        alpha, beta = self.alpha, self.beta
        if self.factor is not None:
            # The memberships at which the Bayes factor is t and 1/t.
            rest = total - class_size
            alpha = class_size / (class_size + rest / self.factor)
            beta = class_size / (class_size + rest * self.factor)
        return reaches(inside, size * alpha), reaches(size * beta, inside)


PAWLAK = Thresholds()
type ThresholdsLike = Thresholds | tuple[float, float] | None


def as_thresholds(thresholds: ThresholdsLike) -> Thresholds:
    """Read a `thresholds=` argument."""
    match thresholds:
        case None:
            return PAWLAK
        case Thresholds():
            return thresholds
        case (Real() as alpha, Real() as beta):
            return Thresholds(float(alpha), float(beta))
    raise OptionError(
        f"thresholds is a pair (alpha, beta) or an rs.Thresholds, not {thresholds!r}."
    )


def reaches(amount: Amount, least: Amount) -> Amount:
    """`amount >= least`, where a tie stays a tie however the two were rounded."""
    return amount >= least * (1 - _SLACK)


def _decimal(number: float) -> Fraction:
    return Fraction(str(number))
