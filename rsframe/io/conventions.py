"""What pandas means by a table, whether it comes as a frame, through Arrow or in a file.

A named index is a column, and an unnamed one is not. A categorical is nominal, whatever its
values. Periods and intervals are labels, spelled as pandas prints them.
"""

import json
import re
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.columns import column
from rsframe.engine.scans import extension_of, stored_values

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class Conventions:
    """How the columns that a table stores differ from those that its writer meant."""

    unnamed: tuple[str, ...] = ()
    """The stored columns that hold an unnamed index."""
    index: tuple[str, ...] = ()
    """The columns of a named index, which come first."""
    counter: range | None = None
    """The values of a named RangeIndex, of which pandas stores only the ends."""
    labels: tuple[tuple[str, str, str], ...] = ()
    """Each column of periods or intervals, with its extension type's name and metadata."""
    nominal: frozenset[str] = frozenset()
    """The categoricals. Those of numbers keep their dtype, so that they match plain numbers."""

    def schema(self, stored: dict[str, pl.DataType]) -> dict[str, pl.DataType]:
        """The dtypes of the columns that were meant."""
        dtypes = dict.fromkeys(self.index, pl.Int64()) | stored
        dtypes |= {name: pl.String() for name, *_ in self.labels}
        return {name: dtype for name, dtype in dtypes.items() if name not in self.unnamed}

    def applied(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """All the stored rows, with the columns that were meant."""
        if self.counter is not None:
            (name,) = self.index
            values = column(name).cast(pl.Int64) * self.counter.step + self.counter.start
            frame = frame.with_row_index(name).with_columns(values)
        for name, extension, metadata in self.labels:
            labels = partial(_labels, extension, metadata)
            values = stored_values(column(name))
            frame = frame.with_columns(values.map_batches(labels, pl.String, is_elementwise=True))
        if self.index or self.unnamed:
            frame = frame.select(cs.by_name(self.index), ~cs.by_name(self.index + self.unnamed))
        return frame


def conventions_of(frame: pl.LazyFrame, metadata: str | bytes | None = None) -> Conventions:
    """The conventions of stored rows, given the entry that pandas leaves in their metadata."""
    schema = frame.collect_schema()
    try:
        notes = json.loads(metadata or "")
        described = {each.get("field_name", each["name"]): each for each in notes["columns"]}
        levels = notes["index_columns"]
    except ValueError, KeyError, TypeError:  # there is no entry, or pandas did not write it
        described, levels = {}, []
    # Tools pass the entry on unchanged when they drop columns and rows, so it may be out of date.
    stored = [level for level in levels if isinstance(level, str) and level in schema]
    nameless = {name for name in stored if described.get(name, {}).get("name") is None}
    unnamed = tuple(name for name in schema if name in nameless or _UNNAMED_INDEX.fullmatch(name))
    index, counter = tuple(name for name in stored if name not in unnamed), None
    for level in levels:
        if isinstance(level, dict) and level["name"] is not None:
            name, values = str(level["name"]), range(level["start"], level["stop"], level["step"])
            if name not in schema and len(values) == frame.select(pl.len()).collect().item():
                index, counter = (name,), values
    labels = tuple(
        (name, *extension)
        for name, dtype in schema.items()
        if (extension := extension_of(dtype))
        and extension[0] in ("pandas.period", "pandas.interval")
        and find_spec("pandas")
    )
    nominal = {name for name, each in described.items() if each["pandas_type"] == "categorical"}
    return Conventions(unnamed, index, counter, labels, frozenset(nominal & schema.keys()))


def arrow_conventions(frame: pl.LazyFrame, schema: Any) -> Conventions:
    """The conventions of rows with an Arrow schema, in which a dictionary is a categorical."""
    conventions = conventions_of(frame, (schema.metadata or {}).get(b"pandas"))
    coded = {field.name for field in schema if hasattr(field.type, "index_type")}
    return replace(conventions, nominal=conventions.nominal | coded)


def meant_columns(frame: Any, *, index: bool) -> list[tuple[str, Any]]:
    """A pandas frame's columns by name, after its named index levels if `index` is set."""
    columns = [(str(name), values) for name, values in frame.items()]
    taken = {name for name, _ in columns}
    levels = [
        (str(name), frame.index.get_level_values(at).to_series())
        for at, name in enumerate(frame.index.names)
        if index and name is not None and str(name) not in taken
    ]
    return levels + columns


def _labels(extension: str, metadata: str, values: pl.Series) -> pl.Series:
    pandas, about = import_module("pandas"), json.loads(metadata)
    distinct = values.drop_nulls().unique()
    if extension == "pandas.period":
        meant = pandas.PeriodIndex.from_ordinals(distinct.to_numpy(), freq=about["freq"])
    else:
        ends = (end.to_pandas() for end in distinct.struct.unnest())
        meant = pandas.IntervalIndex.from_arrays(*ends, closed=about["closed"])
    labels = pl.Series(list(map(str, meant)), dtype=pl.String)
    return values.replace_strict(distinct, labels, default=None, return_dtype=pl.String)
