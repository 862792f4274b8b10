"""A source's columns, paired with attributes that were fitted on other rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rsframe.columns import Typed, column
from rsframe.dtypes import is_missing, require_match
from rsframe.encoding.attribute import Attribute
from rsframe.errors import ColumnError
from rsframe.io.source import Needs, Source


@dataclass(frozen=True, eq=False)
class Inputs:
    """A source's rows, and the column for each attribute."""

    frame: pl.LazyFrame
    needs: Needs
    columns: list[Typed]


def needs_of(attributes: Sequence[Attribute], source: Source) -> Needs:
    """The source's column for each attribute, in order, with the dtype that it was fitted on."""
    return {source.find(each.name): each.dtype if each.size else None for each in attributes}


def inputs_of(attributes: Sequence[Attribute], source: Source) -> Inputs:
    """Find the columns, and refuse a dtype that cannot match unless its column has no value."""
    needs = needs_of(attributes, source)
    frame = source.frame(needs)
    schema, columns = frame.collect_schema(), []
    for name, wanted in needs.items():
        values, found = column(name), schema[name]
        try:
            require_match(name, found, wanted or found)
        except ColumnError as error:
            with source.reading(needs):
                given = frame.select(values).filter(~is_missing(values, found)).head(1).collect()
            if given.height:
                where = f"In {source.label}: " if source.files else ""
                raise ColumnError(f"{where}{error}") from None
            values, found = values.cast(pl.Null, strict=False), pl.Null()
        columns.append((values, found))
    return Inputs(frame, needs, columns)
