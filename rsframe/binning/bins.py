"""Fitted bins."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack, overload

import polars as pl

from rsframe.display.document import Block, Displayed
from rsframe.encoding.attribute import Attribute, spelled
from rsframe.encoding.inputs import inputs_of
from rsframe.io.source import ReadOptions, SourceLike, open_source


@dataclass(frozen=True, eq=False, repr=False)
class Bins(Displayed):
    """Left-closed bins for some columns. Pass them as `discretize=` to use the same cuts again."""

    attributes: tuple[Attribute, ...]

    @classmethod
    def among(cls, attributes: Iterable[Attribute]) -> Bins:
        """The bins of those attributes that have them."""
        return cls(tuple(attribute for attribute in attributes if attribute.cuts is not None))

    @property
    def cuts(self) -> dict[str, list[Any]]:
        """Each column's cuts in ascending order. A cut belongs to the bin above it."""
        return {a.name: a.cuts.to_list() for a in self.attributes if a.cuts is not None}

    @property
    def labels(self) -> dict[str, list[str]]:
        """Each column's intervals, which spell its cuts in full."""
        return {each.name: each.listing.to_list() for each in self.attributes}

    @overload
    def transform(self, frame: pl.DataFrame) -> pl.DataFrame: ...
    @overload
    def transform(self, frame: pl.LazyFrame) -> pl.LazyFrame: ...
    @overload
    def transform(
        self, frame: SourceLike, **read: Unpack[ReadOptions]
    ) -> pl.DataFrame | pl.LazyFrame: ...
    def transform(
        self, frame: SourceLike, **read: Unpack[ReadOptions]
    ) -> pl.DataFrame | pl.LazyFrame:
        """Replace each binned column by an Enum of intervals. Null and NaN become null.

        The result is lazy for a LazyFrame or a path.
        """
        source = open_source(frame, **read)
        inputs = inputs_of(self.attributes, source)
        binned = inputs.frame.with_columns(
            attribute.decode(attribute.code(*typed)).alias(name)
            for attribute, name, typed in zip(
                self.attributes, inputs.needs, inputs.columns, strict=True
            )
        )
        return binned.collect() if isinstance(source.data, pl.DataFrame) else binned

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bins) and self.labels == other.labels

    def _blocks(self) -> list[Block]:
        rows = [
            (each.name, each.size, ", ".join(spelled(each.cuts)))
            for each in self.attributes
            if each.cuts is not None
        ]
        return [pl.DataFrame(rows, ["column", "bins", "cuts"], orient="row")]
