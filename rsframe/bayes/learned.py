"""What fitting learns, which is counts, and the sum of tables that follows from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.bayes import granular, naive
from rsframe.bayes.calibration import Calibration
from rsframe.counting.cells import CodedRows
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, Axis
from rsframe.encoding.decision import Decision

Array = NDArray[Any]
Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Term:
    """One table of the log score, with classes last. Its cells for unknown values hold 0."""

    axes: Axes
    table: Floats
    counts: Array


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows to calibrate on, with their scores where the method has made those already."""

    rows: CodedRows
    scores: Floats | None = None


@dataclass(frozen=True, eq=False)
class Learned:
    """A fitted model's state.

    An attribute's codes are its values, then null if `missing` is "value", and last the unknown.
    """

    attributes: tuple[Attribute, ...]
    decision: Decision
    missing: str
    classes: pl.DataFrame
    """CLASS and `size`, with `lower` and `upper` if the prior needed them."""
    prior: Floats
    counts: tuple[Array, ...]
    """The class counts of each of the `table_axes`."""
    strengths: tuple[float, ...]
    """The smoothing of each attribute."""
    recipe: granular.Recipe | None
    """The granular method's groups and weights, or None for naive Bayes."""
    held_out: HeldOut | Calibration

    @cached_property
    def frequencies(self) -> Floats:
        sizes = self.classes["size"].to_numpy()
        return np.asarray(sizes / sizes.sum())

    @cached_property
    def log_prior(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.prior)

    @property
    def value_counts(self) -> list[Array]:
        """For each attribute, the class counts of its codes, without the unknown."""
        return [counts[:-1] for counts in self.counts[: len(self.attributes)]]

    @cached_property
    def terms(self) -> list[Term]:
        """The tables whose look-ups add up, with the log prior, to a row's score."""
        axes, counts = table_axes(self.attributes, self.missing, self.recipe), self.counts
        tables: list[Array]
        if self.recipe is None:
            pairs = zip(self.value_counts, self.strengths, strict=True)
            tables = [naive.term(*pair, self.frequencies) for pair in pairs]
        else:
            axes, counts = axes[len(self.attributes) :], counts[len(self.attributes) :]
            known = [each[(slice(-1),) * (each.ndim - 1)] for each in counts]
            tables = granular.tables(self.recipe, known, self.classes["size"].to_numpy())
        return [
            Term(tuple(map(self._for_scoring, sides)), _with_unknown(table), each)
            for sides, table, each in zip(axes, tables, counts, strict=True)
        ]

    @cached_property
    def calibration(self) -> Calibration:
        """Fitted on first use, because most jobs never ask for a verdict."""
        if isinstance(self.held_out, Calibration):
            return self.held_out
        rows, scores = self.held_out.rows, self.held_out.scores
        if scores is None:
            scores = naive.held_out_scores(self.value_counts, self.strengths, rows, len(self.prior))
        return Calibration.fit(scores + self.log_prior, rows.labels, rows.weights)

    def code(self, at: int, values: pl.Expr, found: pl.DataType) -> pl.Expr:
        """The codes of attribute `at` for new rows."""
        attribute = self.attributes[at]
        if self.missing == "skip" or attribute.cuts is not None or not self.counts[at][-2].any():
            # No value is unseen, or null adds 0 as an unseen value does: one code serves both.
            return attribute.code(values, found)
        return attribute.code_with_null(values, found)

    def _for_scoring(self, axis: Axis) -> Axis:
        """The axis with codes that never occurred sent to the unknown cell, not to a merged one."""
        if axis.cell_of is None:
            return axis
        occurs = self.counts[axis.attribute].any(axis=1)
        cell_of = np.where(occurs, axis.cell_of, axis.length - 1)
        return axis._replace(cell_of=tuple(cell_of.tolist()))


def known_codes(attribute: Attribute, missing: str) -> int:
    """How many codes come before the unknown."""
    return attribute.size + (missing == "value")


def table_axes(
    attributes: Sequence[Attribute], missing: str, recipe: granular.Recipe | None
) -> list[Axes]:
    """The tables that a model counts: one for each attribute, and then the recipe's groups."""

    def axis(at: int, cells: Sequence[int] | None = None) -> Axis:
        if cells is None:
            return Axis(at, known_codes(attributes[at], missing) + 1)
        unknown = max(cells) + 1
        return Axis(at, unknown + 1, (*cells, unknown))

    groups = () if recipe is None else recipe.groups
    singles: list[Axes] = [(axis(at),) for at in range(len(attributes))]
    return singles + [tuple(map(axis, group.attributes, group.cells)) for group in groups]


def _with_unknown(table: Array) -> Floats:
    padded = np.zeros([*(length + 1 for length in table.shape[:-1]), table.shape[-1]])
    padded[(slice(-1),) * (table.ndim - 1)] = table
    return padded
