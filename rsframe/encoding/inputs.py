"""A source's columns, paired with attributes that were fitted on other rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from rsframe.columns import Typed, column
from rsframe.dtypes import is_missing, require_match
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.encoding.matching import matched, matched_name
from rsframe.errors import ColumnError
from rsframe.io.source import Needs, Source


@dataclass(frozen=True, eq=False)
class Inputs:
    """A source's rows, and for each attribute an expression of the values that it is to code."""

    frame: pl.LazyFrame
    needs: Needs
    columns: list[Typed]


def is_from_text(source: Source) -> bool:
    """Whether a source's rows come through the reader of text and Excel files."""
    return any(part.format == "text" for part in source.parts)


def needs_of(attributes: Sequence[Attribute], source: Source) -> Needs:
    """The source's column for each attribute, in order, with the dtype that it was fitted on."""
    names, from_text = frozenset(source.columns), is_from_text(source)
    return {
        source.find(matched_name(each.name, names, from_text or each.from_text)): (
            each.dtype if each.size else None
        )
        for each in attributes
    }


def inputs_of(attributes: Sequence[Attribute], source: Source) -> Inputs:
    """Find the columns, and refuse a dtype that cannot match unless its column has no value."""
    needs, from_text = needs_of(attributes, source), is_from_text(source)
    if len(needs) < len(attributes):
        raise ColumnError(
            f"Two of the fitted columns differ only in case or spaces, and {source.label} has one "
            "column for both. Give it each under its exact name."
        )
    frame = source.frame(needs)
    schema, columns = frame.collect_schema(), []
    for attribute, (name, wanted) in zip(attributes, needs.items(), strict=True):
        try:
            values, found = matched(attribute, (column(name), schema[name]), from_text, frame)
            require_match(name, found, wanted or found)
        except ColumnError as error:
            present = frame.select(column(name)).filter(~is_missing(column(name), schema[name]))
            with source.reading(needs):
                if present.head(1).collect().height:
                    where = f"In {source.label}: " if source.files else ""
                    raise ColumnError(f"{where}{error}") from None
            values, found = column(name).cast(pl.Null, strict=False), pl.Null()
        columns.append((values, found))
    return Inputs(frame, needs, columns)


def label_attributes(decision: Decision, names: Sequence[str]) -> list[Attribute]:
    """An attribute for each decision column, to match true labels in the columns `names`."""
    from_text = decision.attribute.from_text
    return [
        Attribute(name, classes.alias("").unique(maintain_order=True), from_text=from_text)
        for name, classes in zip(names, decision.frame(), strict=False)
    ]
