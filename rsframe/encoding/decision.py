"""The decision's classes, numbered."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rsframe.columns import fields
from rsframe.dtypes import is_text, kind_of
from rsframe.encoding.attribute import Attribute
from rsframe.errors import OptionError, listing


@dataclass(frozen=True, eq=False)
class Decision:
    """One decision column, or several held as a struct.

    `attribute` lists exactly the classes that occur, in sorted order, unless it is raw.
    """

    names: tuple[str, ...]
    dtype: pl.DataType
    attribute: Attribute
    computed: bool = False
    """Whether an expression made it, so that a column of its name holds something else."""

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
        row, rows = self._as_row(target), self.frame().rows()
        if row in rows:
            return rows.index(row)
        # Text, as from a command line, may spell true as True and 1.0 as 1.
        for spelling in (target, *_other_spellings(target)):
            if spelling in self.labels():
                return self.labels().index(spelling)
        raise OptionError(f"{target!r} is not a class. The classes are {listing(self.labels())}.")

    def is_class(self, code: pl.Expr, target: object) -> pl.Expr:
        """Whether codes stand for the target class, or for any in a list."""
        if isinstance(target, list):
            return pl.any_horizontal(pl.lit(False), *(self.is_class(code, each) for each in target))
        if self.attribute.values is not None:
            return code == self.position(target)
        # A plan does not know its classes, so it can only compare each column with the target.
        values, parts = self._as_row(target), fields(code, self.dtype)
        if len(values) != len(parts):
            raise OptionError(
                f"A target has a value for each of {listing(self.names)}: {target!r}."
            )
        tests = []
        for name, (part, dtype), value in zip(self.names, parts, values, strict=True):
            if kind_of(pl.Series([value]).dtype) != kind_of(dtype):
                raise OptionError(f"{value!r} is not a class: {name!r} holds {kind_of(dtype)}.")
            tests.append(sort_keys(part, dtype)[0] == pl.lit(value))
        return pl.all_horizontal(tests)

    def _as_row(self, target: Any) -> tuple[Any, ...]:
        if isinstance(target, Mapping):
            return tuple(target.get(name) for name in self.names)
        return target if isinstance(target, tuple) else (target,)

    def frame(self) -> pl.DataFrame:
        """The decision columns, with a row for each class."""
        if len(self.names) == 1:
            return self.classes.to_frame(self.names[0])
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


def _other_spellings(target: object) -> list[str]:
    if not isinstance(target, str):
        return []
    return [target.lower()] if target.lower() in ("true", "false") else [f"{target}.0"]


def _label(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
