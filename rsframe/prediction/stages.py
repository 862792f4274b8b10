"""Long formulas as stages of Polars expressions, so that each part is computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from rsframe.encoding.cells import LookUp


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


def balanced(join: Callable[[pl.Expr, pl.Expr], pl.Expr], parts: Sequence[pl.Expr]) -> pl.Expr:
    """A sum or product as a tree: faster than `sum_horizontal`, and shallower than a chain."""
    half = len(parts) // 2
    return join(balanced(join, parts[:half]), balanced(join, parts[half:])) if half else parts[0]
