"""The one table behind everything: how many rows of each class fall in each granule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from rsframe.counting.arrays import CountArrays
from rsframe.counting.memory import (
    bounded,
    room_for_arrays,
    room_for_counts,
    spelled_room,
    spelled_size,
)
from rsframe.counting.scratch import Kept, batches_of, keep, to_bytes
from rsframe.counting.survey import list_values
from rsframe.counting.universe import CLASS, COUNT, Universe, universe_of
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision, sort_keys
from rsframe.encoding.packing import Packing
from rsframe.errors import ColumnError, LimitError, listing
from rsframe.measures.columns import free_name, numbered

# What a search holds for each entry beside its codes: ids, orders, weights and their copies.
_SEARCH_BYTES = 80


@dataclass(frozen=True, eq=False)
class Counts:
    """Rows of packed granule keys, a CLASS code and a COUNT, with what the codes mean."""

    frame: pl.LazyFrame
    attributes: tuple[Attribute, ...]
    decision: Decision
    memory_limit: int | None = None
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
        return self.holding(self._in_order())

    def by_parts(self, job: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.LazyFrame:
        """Apply a plan that looks no further than each row's granule, such as a window.

        Polars' windows do not keep to a memory limit, though its sort does. So counts on disk are
        sorted, and worked through at once in parts that each hold whole granules.
        """
        if not self.on_disk:
            return job(self.frame)
        parts = _whole_granules(self._in_order(), self.keys)
        return self.holding(job(part.lazy()).collect() for part in parts).frame

    def _in_order(self) -> Iterator[pl.DataFrame]:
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
        with bounded(self.memory_limit):
            kept = keep(batches, room_for_counts(self.memory_limit))
        return replace(self, frame=kept.frame, kept=kept)

    def run(self, plan: pl.LazyFrame) -> pl.DataFrame:
        """Collect a plan over these counts, within their memory limit."""
        with bounded(self.memory_limit):
            if not self.on_disk:
                return plan.collect()
            batches, room = [], room_for_arrays(self.memory_limit)
            for batch in batches_of(plan):
                batches.append(batch)
                if (room := room - int(batch.estimated_size())) < 0:
                    raise LimitError(
                        f"The result is too large to collect: {spelled_room(self.memory_limit)}. "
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

    def sample(self, rows: int, seed: int) -> Counts:
        """The counts of about so many of the rows, each drawn with the same chance."""
        is_whole = self.frame.collect_schema()[COUNT].is_integer()
        total = self.run(self.frame.select(pl.col(COUNT).sum() if is_whole else pl.len())).item()
        if rows >= total:
            return self
        random = np.random.default_rng(seed)

        def thinned(batch: pl.DataFrame) -> pl.DataFrame:
            counts = batch[COUNT].to_numpy()
            # A fractional weight is no number of rows, so it is drawn whole or not at all.
            drawn = random.binomial(counts if is_whole else 1, rows / total, len(counts))
            kept = pl.Series(COUNT, drawn if is_whole else drawn * counts)
            return batch.with_columns(kept).filter(kept > 0)

        return self.holding(map(thinned, self._in_order()))

    def rows(self) -> pl.LazyFrame:
        """The counts in the data's own terms: conditions, decision, and the count last."""
        count = pl.col(COUNT).alias(self.free_name(COUNT))
        return self.frame.select(*self.conditions(), *self.decisions(), count)

    def universe(self) -> Universe:
        """The counts as weighted rows, to count again in another way."""
        bins = [attribute for attribute in self.attributes if attribute.cuts is not None]
        names = self.decision.names, self.names, self.free_name(COUNT)
        return universe_of(self.rows(), *names, bins, self.memory_limit)

    def listed(self) -> Counts:
        """The same counts with no raw attribute, so that every value has a small code."""
        raw = [attribute.name for attribute in self.attributes if attribute.values is None]
        if not raw:
            return self
        self.require_room()
        universe = self.universe()
        found = list_values(universe, raw, most=None)
        attributes = [found.get(attribute.name, attribute) for attribute in self.attributes]
        return replace(
            self,
            frame=encoded(universe, attributes, self.decision).frame,
            attributes=tuple(attributes),
        )

    def arrays(self) -> CountArrays:
        """The counts in memory, with the codes of `listed()`."""
        self.require_room()
        counts = self.listed()
        digits = numbered(counts.packing.unpack())
        columns = counts.frame.select(*digits, CLASS, COUNT).collect().get_columns()
        *codes, labels, weights = (values.to_numpy() for values in columns)
        return CountArrays(
            codes=codes,
            sizes=[attribute.size + 1 for attribute in counts.attributes],
            ordered=[0 if each.cuts is None else each.size for each in counts.attributes],
            labels=labels,
            weights=weights,
            n_classes=len(self.decision.classes),
        )

    def require_room(self, work: str = "A search") -> None:
        """Refuse work that holds all the counts in memory, if they cannot fit."""
        if self.kept is None or not self.kept.on_disk:
            return
        radices = (attribute.radix or 2**31 for attribute in self.attributes)
        codes = sum(1 if radix < 2**8 else 2 if radix < 2**16 else 4 for radix in radices)
        # Twice, because a search copies the codes as rows are settled.
        entry, room = 2 * codes + _SEARCH_BYTES, room_for_arrays(self.memory_limit)
        if self.kept.height * entry > room:
            rows = max(int(0.9 * room / entry), 1)
            raise LimitError(
                f"{work} needs the table's {self.kept.height:,} counts in memory, about "
                f"{spelled_size(self.kept.height * entry)}, and {spelled_room(self.memory_limit)}. "
                "Use fewer attributes, or a sample: "
                f"table.sample({round(rows, 2 - len(str(rows))):_})."
            )


def packing_of(attributes: Sequence[Attribute]) -> Packing:
    """How the codes of these attributes pack into granule keys."""
    return Packing.of([attribute.radix for attribute in attributes])


def encoded(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """A universe's rows as keys and class codes, not yet grouped. COUNT is there if weights are."""
    keys = packing_of(attributes).pack([universe.code(attribute) for attribute in attributes])
    label = decision.attribute.code(*universe.decision).alias(CLASS)
    return Counts(universe.select(*keys, label), tuple(attributes), decision, universe.memory_limit)


def count(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """The plan that counts a universe: one group-by on packed keys."""
    rows = encoded(universe, attributes, decision)
    return replace(rows, frame=rows.frame.group_by(*rows.keys, CLASS).agg(universe.total()))


def count_now(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> Counts:
    """Count a universe, here or on its cluster, and keep the counts here."""
    counts = count(universe, attributes, decision)
    if universe.cluster is None:
        with universe.reading():
            return counts.collected()
    pieces = universe.start(partial(_count_piece, attributes=attributes, decision=decision))
    return counts.holding(universe.cluster.by_key(pieces, counts.keys, _added))


def _whole_granules(batches: Iterator[pl.DataFrame], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Sorted counts, cut again so that no granule is split."""
    in_last = pl.all_horizontal(True, *(pl.col(k).eq_missing(pl.col(k).last()) for k in keys))
    held = next(batches)
    for batch in batches:
        yield held.filter(~in_last)
        held = pl.concat([held.filter(in_last), batch])
    yield held


def _count_piece(universe: Universe, attributes: Sequence[Attribute], decision: Decision) -> bytes:
    return to_bytes(count(universe, attributes, decision).frame.collect())


def _added(counts: pl.LazyFrame) -> pl.LazyFrame:
    return counts.group_by(pl.exclude(COUNT)).agg(pl.col(COUNT).sum())
