"""Long formulas as stages of Polars expressions, so that each part is computed once."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from rsframe.columns import numbered
from rsframe.encoding.cells import LookUp
from rsframe.encoding.packing import balanced

type Operator = Callable[[pl.Expr, pl.Expr], pl.Expr]

# Reading a field costs Polars a copy of its struct's dtype, so many keys go into several structs.
_BLOCK = 48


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

    def combined(
        self, operator: Operator, tables: Sequence[Sequence[pl.Series]], keys: Sequence[pl.Expr]
    ) -> list[pl.Expr]:
        """Look each key up in its own row of tables, and combine the results column by column."""

        def of(rows: Sequence[Sequence[pl.Series]], keys: Sequence[pl.Expr]) -> list[pl.Expr]:
            columns = zip(*rows, strict=True)
            return [
                balanced(operator, list(map(self.look_up, each, keys, strict=True)))
                for each in columns
            ]

        if len(keys) <= _BLOCK or not tables[0]:
            return self.add(of(tables, self.add(keys)))
        own, blocks = [pl.field(str(at)) for at in range(_BLOCK)], []
        for start in range(0, len(keys), _BLOCK):
            some = slice(start, start + _BLOCK)
            results = of(tables[some], own[: len(keys[some])])
            blocks.append(pl.struct(numbered(keys[some])).struct.eval(numbered(results)))
        blocks = self.add(blocks)
        return self.add(
            [
                balanced(operator, [block.struct.field(str(at)) for block in blocks])
                for at in range(len(tables[0]))
            ]
        )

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
