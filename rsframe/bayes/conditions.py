"""A model's terms and their cells in words, as explanations, reasons and scorecards show them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.bayes.learned import Learned, Term
from rsframe.display.phrases import value_text
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axis, shape

_MOST_VALUES_NAMED = 60


@dataclass(frozen=True, eq=False)
class AxisWords:
    """For each cell of an axis, what it holds."""

    labels: pl.Series
    """Such as `old`, `[30, 60)`, `{red, blue}` or `null`."""
    phrases: pl.Series
    """The same as a condition, such as `age = old`. It is null if no row can be in the cell."""
    is_unknown: NDArray[np.bool_]
    """Whether the cell is the last one, or holds only values that the training rows lack."""


@dataclass(frozen=True, eq=False)
class Wording:
    """Names a model's terms, and states the condition of each cell."""

    learned: Learned

    def attributes(self, term: Term) -> list[str]:
        """The names of a term's attributes, one for each axis."""
        return [self.learned.attributes[axis.attribute].name for axis in term.axes]

    def name(self, term: Term) -> str:
        return " × ".join(self.attributes(term)) or "baseline"

    def conditions(self, term: Term) -> pl.Series:
        """The condition of each cell of a term's flattened table.

        One unknown value makes a whole term add nothing, so such cells name only that value.
        """
        if not term.axes:
            return pl.Series([None], dtype=pl.String)
        sides = [self.axes[axis] for axis in term.axes]
        cells = np.indices(shape(term.axes)).reshape(len(sides), -1)
        phrases = [side.phrases.gather(at) for side, at in zip(sides, cells, strict=True)]
        texts = pl.select(pl.concat_str(phrases, separator=" and ")).to_series()
        adds_nothing = ~term.table.any(axis=-1).ravel()
        for side, at in zip(sides[::-1], cells[::-1], strict=True):
            skipped = np.flatnonzero(side.is_unknown[at] & adds_nothing)
            if (unknown := side.phrases[-1]) is not None:
                texts = texts.scatter(skipped, unknown)
        return texts

    @cached_property
    def axes(self) -> dict[Axis, AxisWords]:
        """The words for every axis that a term has."""
        axes = dict.fromkeys(axis for term in self.learned.terms for axis in term.axes)
        return {axis: self._words(axis) for axis in axes}

    def _words(self, axis: Axis) -> AxisWords:
        attribute = self.learned.attributes[axis.attribute]
        rows = self.learned.counts[axis.attribute].sum(axis=1)
        cell_of = axis.cells()
        last, is_binned = axis.length - 1, attribute.cuts is not None
        # An empty bin is no surprise, as its interval was known all along.
        is_known = (rows > 0) | (is_binned & (np.arange(len(rows)) < attribute.size))
        is_unknown = np.bincount(cell_of[is_known], minlength=axis.length) == 0
        is_unknown[last] = True

        texts = attribute.listing.cast(pl.String)
        if not is_binned:
            texts = pl.select(value_text(pl.lit(attribute.listing), attribute.dtype)).to_series()
        values = texts.to_list()
        members: list[list[int]] = [[] for _ in range(axis.length)]
        for code, cell in enumerate(cell_of[: attribute.size + 1].tolist()):
            members[cell].append(code)
        verbs, labels = zip(
            *(_cell_words(attribute, values, rows, codes) for codes in members[:last]),
            ("is", _unknown_label(attribute, members[last], is_unknown[cell_of[attribute.size]])),
            strict=True,
        )
        named = pl.Series(labels, dtype=pl.String)
        return AxisWords(named, f"{attribute.name} " + pl.Series(verbs) + " " + named, is_unknown)


def _unknown_label(attribute: Attribute, codes: list[int], takes_null: bool) -> str | None:
    if takes_null:
        return "null or unseen"
    # Every number falls in some bin.
    return "unseen" if attribute.cuts is None or codes else None


def _cell_words(
    attribute: Attribute, values: list[str], rows: NDArray[np.float64], codes: list[int]
) -> tuple[str, str | None]:
    """The verb and the label of a cell that holds these ascending codes."""
    if not codes:
        return "is", None
    if codes[-1] == attribute.size:
        verb, label = _cell_words(attribute, values, rows, codes[:-1])
        return verb, f"{label} or null" if label else "null"
    if len(codes) == 1:
        return "=" if attribute.cuts is None else "in", values[codes[0]]
    if attribute.cuts is not None:
        runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
        return "in", " or ".join(attribute.interval(run[0], run[-1]) for run in runs)
    commonest = sorted(sorted(codes, key=lambda code: -rows[code])[:_MOST_VALUES_NAMED])
    named = [_as_member(values[code]) for code in commonest]
    if len(codes) > len(named):
        named.append(f"and {len(codes) - len(named):,} more")
    return "in", "{" + ", ".join(named) + "}"


def _as_member(value: str) -> str:
    """A value's text, quoted if it could pass for several values in a set."""
    return f'"{value}"' if not value.startswith('"') and {*value} & {*",{}"} else value
