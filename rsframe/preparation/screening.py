"""The columns that a default `by` leaves out, because a model would learn the wrong thing."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum

import numpy as np
import polars as pl

from rsframe.counting.sample import Sample
from rsframe.counting.survey import Survey
from rsframe.counting.universe import Universe
from rsframe.dtypes import is_text
from rsframe.errors import warn

# In fewer rows than this, values may all differ by chance.
_FEWEST_ROWS = 20
_NEARLY_ALL = 0.95
# A column that is called an id needs less proof, so that some repeated rows do not hide it.
_MOST = 2 / 3


def _name_ends_in(*words: str) -> re.Pattern[str]:
    """Matches `customer_id`, `Customer ID` and `customerId`, but not `paid`."""
    camel = "|".join(f"{word.title()}|{word.upper()}" for word in words)
    return re.compile(rf"(?i:(^|[^a-z])({'|'.join(words)}))\W*$|[a-z]({camel})$")


_NAMED_AS_ID = _name_ends_in("id", "uid", "uuid", "guid")
_NAMED_AS_KEY = _name_ends_in(
    *("key", "pk", "no", "nr", "num", "number", "code", "ref", "serial", "account"),
    *("index", "idx", "row", "rowid", "rownames"),
)
_DATE_AS_TEXT = r"^\s*(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:\d\d.*)?\s*$"


class Reason(StrEnum):
    """Why a column is left out, worded to follow "the column is"."""

    IDENTIFIER = "an identifier, with a value of its own in nearly every row"
    BINNED_IDENTIFIER = "an identifier, by its name"
    DATE = "a date, whose future values would all fall in the last bin"
    NESTED = "a column of lists or structs"
    OBJECTS = "a column of mixed Python objects"
    PARTITION = "a partition, which the names of the folders give"


def ruled_out_by_dtype(universe: Universe, names: Iterable[str]) -> dict[str, Reason]:
    """Those of the columns that can be left out before any row is read."""
    reasons = {}
    for name in names:
        is_binned = name in universe.bins
        dtype = universe.bins[name].dtype if is_binned else universe.conditions[name][1]
        # A table has lost a binned column's values, so only the name can show an identifier.
        if is_binned and _NAMED_AS_ID.search(name):
            reasons[name] = Reason.BINNED_IDENTIFIER
        elif dtype in (pl.Date, pl.Datetime):
            reasons[name] = Reason.DATE
        elif dtype.is_nested():
            reasons[name] = Reason.NESTED
        elif dtype == pl.Object:
            reasons[name] = Reason.OBJECTS
    return reasons


def suspects(survey: Survey, names: Iterable[str]) -> list[str]:
    """Those of the columns that only a sample can clear of being a key or a date."""
    found = []
    for name in names:
        dtype, values = survey.universe.conditions[name][1], survey.attributes[name].values
        if name in survey.universe.bins or not _can_be_key(dtype):
            continue
        # Half the rows, because a column that is often null has fewer values.
        if values is None or len(values) >= survey.rows / 2 or _is_dates(values.head(1)):
            found.append(name)
    return found


def ruled_out_by_values(
    names: Iterable[str], sample: Sample, *, weights_are_rows: bool
) -> dict[str, Reason]:
    """Those of the sample's columns that are keys, or dates held as text."""
    reasons = {}
    for name in names:
        column = sample.columns[name]
        values = column.drop_nulls()
        rows = len(values)
        if weights_are_rows:
            rows = int(np.ceil(sample.weights[column.is_not_null().to_numpy()]).sum())
        if _is_dates(values.head(1)) and _is_dates(values):
            reasons[name] = Reason.DATE
        elif is_key(name, values, rows, sample.drawn_from):
            reasons[name] = Reason.IDENTIFIER
    return reasons


def is_key(name: str, values: pl.Series, rows: int, table_rows: int) -> bool:
    """Whether `values`, which stand for `rows` rows of a table, only tell its rows apart.

    That is text that nearly never repeats, or whole numbers, of any dtype, that look like a key.
    Amounts such as income may never repeat either, so numbers must also be named as a key, or
    leave few gaps.
    """
    if len(values) < _FEWEST_ROWS or not _can_be_key(values.dtype):
        return False
    is_number = values.dtype.is_numeric()
    if is_number and not values.dtype.is_integer() and not _are_whole(values):
        return False
    distinct = values.n_unique()
    if _NAMED_AS_ID.search(name):
        return distinct > _MOST * rows
    if distinct < _NEARLY_ALL * rows:
        return False
    if not is_number or _NAMED_AS_KEY.search(name):
        return True
    span = int(values.max()) - int(values.min())  # type: ignore[arg-type]
    # Random amounts in so narrow a range would repeat far more often, unless the sample is sparse.
    is_sparse = table_rows > 2 * rows
    return span < 2 * table_rows and (distinct == len(values) or not (is_sparse or rows < 200))


def report_left_out(left_out: Mapping[str, str]) -> None:
    """Warn of the columns that a default `by` left out."""
    if left_out:
        reasons = "; ".join(f"{name!r} is {reason}" for name, reason in left_out.items())
        warn(f"Left out of the model: {reasons}. To use such a column, name it in by.")


def _can_be_key(dtype: pl.DataType) -> bool:
    return is_text(dtype) or dtype.is_numeric() or dtype == pl.Binary


def _are_whole(numbers: pl.Series) -> bool:
    # The first few settle it for most measurements.
    return all((some.cast(pl.Float64) % 1 == 0).all() for some in (numbers.head(8), numbers))


def _is_dates(values: pl.Series) -> bool:
    if not is_text(values.dtype) or values.is_empty():
        return False
    return bool(values.cast(pl.String).str.contains(_DATE_AS_TEXT).all())
