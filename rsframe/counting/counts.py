"""The one table behind everything: how many rows of each class fall in each granule."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from rsframe.columns import free_name
from rsframe.counting.universe import CLASS, COUNT, Origin
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision, sort_keys
from rsframe.encoding.packing import Packing
from rsframe.engine.streaming import batches_of
from rsframe.errors import ColumnError, LimitError, listing
from rsframe.runtime.memory import (
    room_for_arrays,
    spelled_room,
)
from rsframe.runtime.runtime import Runtime
from rsframe.runtime.scratch import Kept


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows of packed granule keys, a CLASS code and a COUNT, with what the codes mean."""

    frame: pl.LazyFrame
    attributes: tuple[Attribute, ...]
    decision: Decision
    runtime: Runtime
    origin: Origin
    kept: Kept | None = None
    """Where the rows lie, once they have been counted."""

    @cached_property
    def packing(self) -> Packing:
        return packing_of(self.attributes)

    @property
    def names(self) -> list[str]:
        """The names of the conditions."""
        return [attribute.name for attribute in self.attributes]

    @property
    def keys(self) -> list[str]:
        """The columns that tell granules apart. With no conditions there are none."""
        return self.packing.names

    @property
    def on_disk(self) -> bool:
        """Whether the counts were too large to keep in memory."""
        return self.kept is not None and self.kept.on_disk

    def conditions(self) -> list[pl.Expr]:
        """The user's condition columns, from the keys."""
        digits = zip(self.attributes, self.packing.unpack(), strict=True)
        return [attribute.decode(digit) for attribute, digit in digits]

    def decisions(self) -> list[pl.Expr]:
        """The user's decision columns, from CLASS."""
        return self.decision.columns(pl.col(CLASS))

    def class_order(self) -> list[pl.Expr]:
        """What to sort by for classes in order."""
        if self.decision.attribute.values is None:
            return sort_keys(pl.col(CLASS), self.decision.dtype)
        return [pl.col(CLASS)]

    def in_order(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """A result of `by_parts`, or some of its rows, by conditions and then by decision."""
        return frame if self.on_disk else frame.sort(self._order(), nulls_last=True)

    def sorted(self) -> Counts:
        """The same counts, kept in order. A group-by leaves them in a new one each time."""
        return self.holding(self.batches_in_order())

    def by_parts(self, job: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.LazyFrame:
        """Apply a plan that looks no further than each row's granule, such as a window.

        Polars' windows do not keep to a memory limit, though its sort does. So counts on disk are
        sorted, and worked through at once in parts that each hold whole granules.
        """
        if not self.on_disk:
            return job(self.frame)
        parts = _whole_granules(self.batches_in_order(), self.keys)
        return self.holding(job(part.lazy()).collect() for part in parts).frame

    def batches_in_order(self) -> Iterator[pl.DataFrame]:
        """The counts as a stream, by conditions and then by decision."""
        return batches_of(self.frame.sort(self._order(), nulls_last=True))

    def _order(self) -> list[pl.Expr]:
        digits = [*map(pl.col, self.keys), *self.class_order()]
        radices = [*self.packing.spans, *[self.decision.attribute.radix] * len(self.class_order())]
        # One word sorts much faster than two.
        return Packing.of(radices).pack(digits)

    def free_name(self, name: str) -> str:
        """The name for a result column beside the conditions and the decision."""
        return free_name(name, [*self.names, *self.decision.names])

    def collected(self) -> Counts:
        """The same counts, run once and kept: in memory, or if large in a scratch file."""
        return self.holding(batches_of(self.frame))

    def holding(self, batches: Iterable[pl.DataFrame]) -> Counts:
        """Counts of this kind, from a stream of their rows."""
        kept = self.runtime.keep(batches)
        return replace(self, frame=kept.frame, kept=kept)

    def run(self, plan: pl.LazyFrame) -> pl.DataFrame:
        """Collect a plan over these counts, within their memory limit."""
        with self.runtime.bounded():
            if not self.on_disk:
                return plan.collect()
            batches, room = [], room_for_arrays(self.runtime.memory_limit)
            for batch in batches_of(plan):
                batches.append(batch)
                if (room := room - int(batch.estimated_size())) < 0:
                    raise LimitError(
                        "The result is too large to collect: "
                        f"{spelled_room(self.runtime.memory_limit)}. "
                        "Sink rules(lazy=True) to Parquet, filter the rules, or use table.sample."
                    )
            return pl.concat(batches)

    def positions(self, names: Sequence[str]) -> list[int]:
        """Where the named conditions stand."""
        known = {name: at for at, name in enumerate(self.names)}
        if absent := [name for name in names if name not in known]:
            raise ColumnError(
                f"The table has no attribute {listing(absent)}. It has {listing(known, most=30)}."
            )
        return [known[name] for name in names]

    def select(self, names: Sequence[str]) -> Counts:
        """The plan that counts the same rows on some of the conditions."""
        digits, positions = self.packing.unpack(), self.positions(names)
        attributes = tuple(self.attributes[at] for at in positions)
        keys = packing_of(attributes).pack([digits[at] for at in positions])
        frame = self.frame.group_by(*keys, CLASS).agg(pl.col(COUNT).sum())
        return replace(self, frame=frame, attributes=attributes, kept=None)

    def rows(self) -> pl.LazyFrame:
        """The counts in the data's own terms: conditions, decision, and the count last."""
        count = pl.col(COUNT).alias(self.free_name(COUNT))
        return self.frame.select(*self.conditions(), *self.decisions(), count)


def packing_of(attributes: Sequence[Attribute]) -> Packing:
    """How the codes of these attributes pack into granule keys."""
    return Packing.of([attribute.radix for attribute in attributes])


def _whole_granules(batches: Iterator[pl.DataFrame], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Sorted counts, cut again so that no granule is split."""
    in_last = pl.all_horizontal(True, *(pl.col(k).eq_missing(pl.col(k).last()) for k in keys))
    held = next(batches)
    for batch in batches:
        yield held.filter(~in_last)
        held = pl.concat([held.filter(in_last), batch])
    yield held
