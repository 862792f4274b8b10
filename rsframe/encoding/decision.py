"""The decision's classes, numbered."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rsframe.encoding.attribute import Attribute
from rsframe.encoding.matching import is_text
from rsframe.errors import OptionError, listing
from rsframe.measures.columns import fields


@dataclass(frozen=True, eq=False)
class Decision:
    """One decision column, or several held as a struct.

    `attribute` lists exactly the classes that occur, in sorted order, unless it is raw.
    """

    names: tuple[str, ...]
    dtype: pl.DataType
    attribute: Attribute

    @property
    def classes(self) -> pl.Series:
        """The class that each code stands for."""
        return self.attribute.listing

    def columns(self, code: pl.Expr) -> list[pl.Expr]:
        """The user's decision columns, from class codes."""
        value = self.attribute.decode(code)
        if len(self.names) == 1:
            return [value.alias(self.names[0])]
        parts = zip(fields(value, self.dtype), self.names, strict=True)
        return [part.alias(name) for (part, _), name in parts]

    def position(self, target: Any) -> int:
        """The code of a class, given as its value, a tuple of values, or its label."""
        values = self.frame().rows()
        if isinstance(target, Mapping):
            target = tuple(target.get(name) for name in self.names)
        for known in (values, self.classes.to_list(), self.labels()):
            if target in known:
                return known.index(target)
        raise OptionError(f"{target!r} is not a class. The classes are {listing(self.labels())}.")

    def is_class(self, code: pl.Expr, target: object) -> pl.Expr:
        """Whether codes stand for the target class, or for any in a list."""
        if isinstance(target, list):
            return pl.any_horizontal(pl.lit(False), *(self.is_class(code, each) for each in target))
        if self.attribute.values is not None:
            return code == self.position(target)
        values = target if isinstance(target, tuple) else (target,)
        pairs = zip(self.columns(code), values, strict=True)
        return pl.all_horizontal(part == pl.lit(value) for part, value in pairs)

    def frame(self) -> pl.DataFrame:
        """The decision columns, with a row for each class."""
        return pl.select(self.columns(pl.int_range(len(self.classes))))

    def labels(self) -> list[str]:
        """Each class as text, with the values of several columns joined by underscores."""
        texts = ([_label(value) for value in part] for part in self.frame())
        return ["_".join(parts) for parts in zip(*texts, strict=True)]


def sort_keys(value: pl.Expr, dtype: pl.DataType) -> list[pl.Expr]:
    """What classes are sorted by. Text sorts as text, so an Enum's order changes no result."""
    if isinstance(dtype, pl.Struct):
        return [key for field in fields(value, dtype) for key in sort_keys(*field)]
    return [value.cast(pl.String) if is_text(dtype) else value]


def _label(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
