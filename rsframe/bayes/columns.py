"""Which columns a model uses, and as what."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from rsframe.binning.choice import SAMPLE_ROWS, Binning
from rsframe.counting.arguments import Columns
from rsframe.counting.sample import Sample, take_sample
from rsframe.counting.survey import Survey, list_values, take_survey
from rsframe.counting.universe import Universe, open_universe
from rsframe.dtypes import is_text
from rsframe.encoding.attribute import Attribute
from rsframe.errors import ColumnError, listing
from rsframe.io.source import Source

# In fewer rows than this, values may all differ by chance.
_FEWEST_ROWS = 20
_NEARLY_ALL = 0.95
_NAMED_AS_ID = re.compile(r"(?i:(^|[^a-z])id)$|[a-z](Id|ID)$")
_NAMED_AS_KEY = re.compile(
    rf"{_NAMED_AS_ID.pattern}|(?i:(^|[^a-z])(key|no|nr|num|number|code|index))$"
)

IDENTIFIER = "an identifier, with a value of its own in nearly every row"


@dataclass(frozen=True, eq=False)
class Chosen:
    """The attributes of a model by name, and the columns left out, each with its reason."""

    attributes: dict[str, Attribute]
    left_out: dict[str, str]


def unfit_dtypes(universe: Universe, names: Iterable[str]) -> dict[str, str]:
    """Those of the columns that their dtype alone rules out of a default `by`."""
    reasons = {}
    for name in names:
        is_binned = name in universe.bins
        dtype = universe.bins[name].dtype if is_binned else universe.conditions[name][1]
        # A table has lost a binned column's values, so only the name can show an identifier.
        if is_binned and dtype.is_integer() and _NAMED_AS_ID.search(name):
            reasons[name] = "an identifier, by its name"
        elif dtype in (pl.Date, pl.Datetime):
            reasons[name] = "a date, whose future values would all fall in the last bin"
        elif dtype.is_nested():
            reasons[name] = "a column of lists or structs"
    return reasons


def without_unfit(universe: Universe, unfit: Container[str]) -> Universe:
    """The universe less its `unfit_dtypes`. A nested column that was asked for is an error."""
    universe = universe.keeping(name for name in universe.conditions if name not in unfit)
    if nested := [name for name, (_, dtype) in universe.conditions.items() if dtype.is_nested()]:
        raise ColumnError(f"{listing(nested)} holds lists or structs. Unnest it, or leave it out.")
    return universe


def possible_identifiers(survey: Survey, names: Iterable[str]) -> list[str]:
    """Those of the columns that only a sample can clear."""
    suspects = []
    for name in names:
        dtype, radix = survey.universe.conditions[name][1], survey.attributes[name].radix
        # Half the rows, because a column that is often null has fewer values.
        if (is_text(dtype) or dtype.is_integer()) and (radix is None or radix > survey.rows / 2):
            suspects.append(name)
    return suspects


def is_identifier(name: str, sample: Sample) -> bool:
    """Text that nearly never repeats, or integers that never do and look like a key.

    Amounts such as income may never repeat either, so integers must also be named as a key, or
    leave few gaps.
    """
    column = sample.columns[name]
    values = column.drop_nulls()
    rows = np.maximum(sample.weights[column.is_not_null().to_numpy()], 1).sum()
    if len(values) < _FEWEST_ROWS or values.n_unique() < _NEARLY_ALL * rows:
        return False
    if is_text(values.dtype) or _NAMED_AS_KEY.search(name):
        return True
    span = int(values.max()) - int(values.min())  # type: ignore[arg-type]
    return values.n_unique() == len(values) and span < 2 * sample.drawn_from


def identifiers(names: Iterable[str], sample: Sample) -> dict[str, str]:
    """Those of the `possible_identifiers` that are, each with the reason to leave it out."""
    return {name: IDENTIFIER for name in names if is_identifier(name, sample)}


def default_conditions(
    source: Source, decision: Columns, weight: str | None, wanted: Iterable[str], seed: int
) -> tuple[list[str], dict[str, str]]:
    """The columns that a model would use, and those it would leave out unless they are `wanted`."""
    universe = open_universe(source, decision, weight=weight)
    spoken_for = set(map(source.find, wanted))
    optional = [name for name in universe.conditions if name not in spoken_for]
    survey = take_survey(universe.keeping(optional))
    suspects = possible_identifiers(survey, optional)
    sample = take_sample(survey, suspects, SAMPLE_ROWS, seed)
    left_out = unfit_dtypes(universe, optional) | identifiers(suspects, sample)
    return [name for name in universe.conditions if name not in left_out], left_out


def choose_attributes(
    survey: Survey, binning: Binning, optional: Iterable[str], sample: Sample
) -> Chosen:
    """Leave out the identifiers among the `optional` columns, and bin or list all the others."""
    left_out = identifiers(possible_identifiers(survey, optional), sample)
    numeric = [name for name in binning.candidates(survey) if name not in left_out]
    attributes = survey.attributes | binning.learn(sample, numeric)
    attributes = {name: each for name, each in attributes.items() if name not in left_out}
    raw = [name for name, attribute in attributes.items() if attribute.values is None]
    return Chosen(attributes | list_values(survey.universe, raw), left_out)
