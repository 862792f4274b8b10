"""Several small integers as one exact key, in mixed radix."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

WORD = 2**64 - 1
_UNSIGNED = pl.UInt8(), pl.UInt16(), pl.UInt32(), pl.UInt64()


def unsigned(span: int) -> pl.DataType:
    """The narrowest dtype that holds the numbers 0 to `span`."""
    return _UNSIGNED[(span >= 2**8) + (span >= 2**16) + (span >= 2**32)]


@lru_cache(maxsize=4_096)
def constant(number: int, span: int) -> pl.Expr:
    """A number as `unsigned(span)`. Typed literals are slow to build, and wide tables need many."""
    return pl.lit(number, unsigned(span))


def pack(digits: Sequence[pl.Expr], radices: Sequence[int]) -> pl.Expr:
    """One number that sorts as its digits do. Each digit must be below its radix."""
    if len(digits) == 1:
        return digits[0]
    # Halves are packed apart, so that most of the arithmetic happens in narrow integers.
    half, dtype = len(digits) // 2, unsigned(math.prod(radices))
    high, low = pack(digits[:half], radices[:half]), pack(digits[half:], radices[half:])
    scale = constant(math.prod(radices[half:]), math.prod(radices))
    # A packed half is no wider than the whole. Only a lone digit may come in any dtype.
    high = narrowed(high, dtype) if half == 1 else high
    return high * scale + (narrowed(low, dtype) if len(digits) == 2 else low)


def unpack(word: pl.Expr, radices: Sequence[int]) -> list[pl.Expr]:
    """The digits of a packed number."""
    if len(radices) == 1:
        return [word]
    half = len(radices) // 2
    high, low = math.prod(radices[:half]), math.prod(radices[half:])
    scale = constant(low, high * low)
    return [
        *unpack(narrowed(word // scale, unsigned(high)), radices[:half]),
        *unpack(narrowed(word % scale, unsigned(low)), radices[half:]),
    ]


def narrowed(number: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cast a number that is known to fit, without paying for the check."""
    return number.cast(dtype, wrap_numerical=True)


def balanced(join: Callable[[pl.Expr, pl.Expr], pl.Expr], parts: Sequence[pl.Expr]) -> pl.Expr:
    """A sum or product as a tree: faster than `sum_horizontal`, and shallower than a chain."""
    half = len(parts) // 2
    return join(balanced(join, parts[:half]), balanced(join, parts[half:])) if half else parts[0]


@dataclass(frozen=True)
class Packing:
    """Runs of neighbouring digits, each as long as fits in a 64-bit word.

    A digit whose radix is None has no known bound. It is a word by itself, kept as it is.

    Examples
    --------
    >>> Packing.of([3, 4, None, 2**40, 2**40]).spans
    [12, None, 1099511627776, 1099511627776]
    """

    runs: tuple[tuple[int, ...], ...]
    """The radices in each word; none for an unbounded digit."""

    @classmethod
    def of(cls, radices: Sequence[int | None]) -> Packing:
        runs: list[tuple[int, ...]] = []
        for radix in radices:
            if radix is None:
                runs.append(())
            elif runs and runs[-1] and math.prod(runs[-1]) * radix <= WORD:
                runs[-1] += (radix,)
            else:
                runs.append((radix,))
        return cls(tuple(runs))

    @property
    def spans(self) -> list[int | None]:
        """The radix of each word, were it a digit."""
        return [math.prod(run) if run else None for run in self.runs]

    @property
    def names(self) -> list[str]:
        """The column name of each word."""
        return [f"key{at}" for at in range(len(self.runs))]

    def pack(self, digits: Sequence[pl.Expr]) -> list[pl.Expr]:
        """The words, under their `names`."""
        rest = iter(digits)
        return [
            (pack([next(rest) for _ in run], run) if run else next(rest)).alias(name)
            for name, run in zip(self.names, self.runs, strict=True)
        ]

    def unpack(self) -> list[pl.Expr]:
        """The digits, from the columns that `pack` made."""
        return [
            digit
            for name, run in zip(self.names, self.runs, strict=True)
            for digit in (unpack(pl.col(name), run) if run else [pl.col(name)])
        ]
