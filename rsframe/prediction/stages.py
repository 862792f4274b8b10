"""Long formulas as stages of Polars expressions, so that each part is computed once."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from rsframe.encoding.cells import LookUp


@dataclass
class Stages:
    """Named steps, each of which may read those before it, as columns or as struct fields."""

    reference: Callable[[str], pl.Expr]
    look_up: LookUp
    steps: list[dict[str, pl.Expr]] = field(default_factory=list)

    def add(self, exprs: Sequence[pl.Expr]) -> list[pl.Expr]:
        """Compute expressions once, and return references to the results."""
        names = [f"rsframe.{len(self.steps)}.{at}" for at in range(len(exprs))]
        if names:
            self.steps.append({n: expr.alias(n) for n, expr in zip(names, exprs, strict=True)})
        return [self.reference(name) for name in names]

    def needed_for(self, results: Iterable[pl.Expr]) -> set[str]:
        """The names that results build on. Only references to columns can be traced."""
        needed = {name for result in results for name in result.meta.root_names()}
        for step in reversed(self.steps):
            needed.update(*(step[name].meta.root_names() for name in step.keys() & needed))
        return needed

    def keep_only(self, names: Collection[str]) -> None:
        """Drop the expressions that have none of these names."""
        steps = ({name: step[name] for name in step if name in names} for step in self.steps)
        self.steps = list(filter(None, steps))

    def on_frame(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """The frame with a column for each expression."""
        for step in self.steps:
            frame = frame.with_columns(step.values())
        return frame

    def on_struct(self, struct: pl.Expr) -> pl.Expr:
        """The struct with a field for each expression."""
        for step in self.steps:
            struct = struct.struct.with_fields(step.values())
        return struct
