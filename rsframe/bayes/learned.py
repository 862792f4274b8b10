"""What fitting learns, and the sum of tables that scores a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.bayes import naive
from rsframe.bayes.calibration import Calibration
from rsframe.bayes.granular import Scores
from rsframe.bayes.held_out import HeldOutScores, Performance
from rsframe.counting.cells import CodedRows
from rsframe.encoding.attribute import Attribute, Slot
from rsframe.encoding.cells import Axes, Axis
from rsframe.encoding.decision import Decision

type Array = NDArray[Any]
type Floats = NDArray[np.float64]

LEAST_NULLS = 30
"""A null in fewer training rows scores as an unseen value.

When a feed breaks, nulls come in floods, and a few odd training rows must not decide them all.
"""


@dataclass(frozen=True, eq=False)
class Term:
    """One table of the log score, with classes last. Its cells for unknown values hold 0."""

    axes: Axes
    table: Array
    counts: Array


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
    """The class counts of each attribute's codes, and then of each of the `tables`."""
    strengths: tuple[float, ...]
    """The naive method's smoothing of each attribute."""
    tables: tuple[Scores, ...] | None
    """The granular method's tables. Those of the naive method follow from the counts."""
    held_out: HeldOutScores | CodedRows | Calibration
    """Held-out scores without the prior, or rows to make them from, or only what they showed."""
    saved_performance: Performance | None = None
    least_nulls: int = LEAST_NULLS

    @property
    def method(self) -> str:
        return "naive" if self.tables is None else "granular"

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
    def evidence(self) -> list[Array]:
        """The `value_counts` without the nulls that are too rare to learn from."""
        evidence = [counts.copy() for counts in self.value_counts]
        for counts in evidence:
            if self.missing == "value" and counts[-1].sum() < self.least_nulls:
                counts[-1] = 0
        return evidence

    @cached_property
    def terms(self) -> list[Term]:
        """The tables whose look-ups add up, with the log prior, to a row's score."""
        if self.tables is not None:
            pairs = zip(self.tables, self.counts[len(self.attributes) :], strict=True)
            return [Term(scores.axes, scores.table, counts) for scores, counts in pairs]
        terms = []
        for at, axes in enumerate(code_axes(self.attributes, self.missing)):
            table = np.zeros(self.counts[at].shape)
            table[:-1] = naive.term(self.evidence[at], self.strengths[at], self.frequencies)
            terms.append(Term(axes, table, self.counts[at]))
        return terms

    def held_out_scores(self) -> HeldOutScores:
        """Some of the training rows, scored as if they were new. A loaded model has none."""
        evidence = self.held_out_evidence()
        return replace(evidence, scores=evidence.scores + self.log_prior)

    def held_out_evidence(self) -> HeldOutScores:
        """`held_out_scores` without the prior."""
        held_out = self.held_out
        assert not isinstance(held_out, Calibration)
        if isinstance(held_out, CodedRows):
            scores = naive.held_out_scores(self.evidence, self.strengths, held_out, len(self.prior))
            held_out = HeldOutScores(held_out.labels, held_out.weights, scores)
        return held_out

    @cached_property
    def calibration(self) -> Calibration:
        """Fitted on first use, because most jobs never ask for a verdict."""
        if isinstance(self.held_out, Calibration):
            return self.held_out
        return Calibration.fit(self.held_out_scores())

    @cached_property
    def performance(self) -> Performance | None:
        """How the model does on held-out rows. A file in format 1 does not say."""
        if isinstance(self.held_out, Calibration):
            return self.saved_performance
        return Performance.of(self.held_out_scores(), self.frequencies)

    def slot(self, at: int, values: pl.Expr, found: pl.DataType) -> Slot:
        """Where new rows fall among the codes of attribute `at`."""
        attribute = self.attributes[at]
        if self.missing == "skip" or attribute.cuts is not None or not self.counts[at][-2].any():
            # No value is unseen, or null adds 0 as an unseen value does: one code serves both.
            return attribute.slot(values, found)
        return Slot(attribute.code_with_null(values, found))


def code_axes(attributes: Sequence[Attribute], missing: str) -> list[Axes]:
    """For each attribute, the axis of a table that has a cell for each of its codes."""
    beyond_values = 2 if missing == "value" else 1
    return [(Axis(at, each.size + beyond_values),) for at, each in enumerate(attributes)]
