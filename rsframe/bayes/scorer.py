"""The one scorer: a sum of look-ups in log space, as stages of Polars expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from rsframe.bayes.learned import Learned
from rsframe.encoding.cells import Axes, Axis, Bundle, LookUp, cell_key, fuse, shape
from rsframe.encoding.packing import unsigned
from rsframe.measures.columns import Typed

TIE = 1e-12

# One class's table of this many cells stays in the processor's cache while a batch reads it.
_BUNDLE_CELLS = 2**15
# Many terms or classes get smaller bundles, so that all the tables together stay near this size.
_MODEL_CELLS = 2**24


@dataclass
class Stages:
    """Named steps, each of which may read those before it, as columns or as struct fields."""

    reference: Callable[[str], pl.Expr]
    look_up: LookUp
    steps: list[list[pl.Expr]] = field(default_factory=list)

    def add(self, exprs: Sequence[pl.Expr]) -> list[pl.Expr]:
        """Compute expressions once, and return references to the results."""
        names = [f"rsframe.{len(self.steps)}.{at}" for at in range(len(exprs))]
        self.steps.append([expr.alias(name) for expr, name in zip(exprs, names, strict=True)])
        return [self.reference(name) for name in names]

    def on_frame(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        for step in self.steps:
            frame = frame.with_columns(step)
        return frame

    def on_struct(self, struct: pl.Expr) -> pl.Expr:
        for step in filter(None, self.steps):
            struct = struct.struct.with_fields(step)
        return struct


@dataclass(frozen=True, eq=False)
class Posterior:
    """A row's cell on each axis of the model, its probabilities, and its predicted class's code."""

    cells: dict[Axis, pl.Expr]
    probabilities: list[pl.Expr]
    label: pl.Expr


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model's terms, fused into few tables and added up ahead of time."""

    learned: Learned
    bundles: list[Axes]
    tables: list[list[pl.Series]]
    """For each bundle, a flat table for each class. The first bundle's include the prior."""
    is_finite: bool
    """If so, scores are relative to the first class, which then needs no table."""

    @classmethod
    def of(cls, learned: Learned) -> Scorer:
        terms, n_classes = learned.terms, len(learned.prior)
        capacity = min(_BUNDLE_CELLS, _MODEL_CELLS // (n_classes * len(terms) or 1))
        bundles = fuse([term.axes for term in terms], capacity) or [Bundle((), {})]
        is_finite = all(
            np.isfinite(t).all() for t in [learned.log_prior, *(t.table for t in terms)]
        )
        tables: list[list[pl.Series]] = []
        for bundle in bundles:
            parts = [bundle.spread(member, terms[member].table) for member in bundle.members]
            if not tables:
                parts.append(learned.log_prior)
            if is_finite:
                parts = [part[..., 1:] - part[..., :1] for part in parts]
            # Summed smallest first, the tables reach their full size only at the last step.
            sums = (
                sum(part[..., label] for part in reversed(parts))
                for label in range(n_classes - is_finite)
            )
            lengths = shape(bundle.axes)
            tables.append([pl.Series(np.broadcast_to(each, lengths).ravel()) for each in sums])
        return cls(learned, [bundle.axes for bundle in bundles], tables, is_finite)

    def cells(self, inputs: Sequence[Typed], stages: Stages) -> dict[Axis, pl.Expr]:
        """Where a row falls on each axis, from the column of each attribute."""
        codes = stages.add([self.learned.code(at, *typed) for at, typed in enumerate(inputs)])
        axes = dict.fromkeys(axis for bundle in self.bundles for axis in bundle)
        merged = [axis for axis in axes if axis.cell_of is not None]
        found = stages.add([axis.cell(codes[axis.attribute], stages.look_up) for axis in merged])
        return {axis: codes[axis.attribute] for axis in axes} | dict(
            zip(merged, found, strict=True)
        )

    def posterior(self, inputs: Sequence[Typed], stages: Stages) -> Posterior:
        """Add the stages that score rows."""
        cells = self.cells(inputs, stages)
        keys = stages.add(
            [cell_key(axes, cells.__getitem__).cast(pl.get_index_type()) for axes in self.bundles]
        )
        scores = stages.add(
            [
                total([stages.look_up(*pair) for pair in zip(tables, keys, strict=True)])
                for tables in zip(*self.tables, strict=True)
            ]
        )
        if self.is_finite:
            scores.insert(0, pl.lit(0.0))
        else:
            # A row that rules out every class says nothing, and gets the prior.
            (possible,) = stages.add([pl.max_horizontal(scores) > -np.inf])
            pairs = zip(scores, self.learned.log_prior.tolist(), strict=True)
            scores = stages.add([pl.when(possible).then(s).otherwise(p) for s, p in pairs])
        (top,) = stages.add([pl.max_horizontal(scores)])
        *odds, label = stages.add([*((s - top).exp() for s in scores), _first_best(scores, top)])
        (whole,) = stages.add([total(odds)])
        return Posterior(cells, [each / whole for each in odds], label)


def total(parts: Sequence[pl.Expr]) -> pl.Expr:
    """A sum as a balanced tree. It is faster than `sum_horizontal`, and shallower than a chain."""
    half = len(parts) // 2
    return total(parts[:half]) + total(parts[half:]) if half else parts[0]


def _first_best(scores: Sequence[pl.Expr], top: pl.Expr) -> pl.Expr:
    """The code of the first class whose score ties with the top."""
    count, dtype = len(scores), unsigned(len(scores))
    from_end = (
        (score >= top - TIE).cast(dtype) * pl.lit(count - label, dtype)
        for label, score in enumerate(scores)
    )
    return pl.lit(count, dtype) - pl.max_horizontal(from_end)
