"""Counts brought together by value: from two tables, or from a saved file."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from rsframe.binning.bins import Bins
from rsframe.counting.counts import Counts, count
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import COUNT, universe_of
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.matching import common_dtype
from rsframe.encoding.plain import attribute_from_json, attribute_to_json
from rsframe.errors import DataError, listing
from rsframe.measures.columns import column


def merged(first: Counts, second: Counts, missing: tuple[str, str]) -> Counts:
    """The counts of both sets of rows, in the first's order of columns."""
    cuts = [Bins.among(counts.attributes).cuts for counts in (first, second)]
    if unequal := sorted(set(first.names) ^ set(second.names)):
        raise _differ(f"only one has the attribute {listing(unequal)}")
    if first.decision.names != second.decision.names:
        decisions = " and ".join(listing(counts.decision.names) for counts in (first, second))
        raise _differ(f"their decisions are {decisions}")
    if missing[0] != missing[1]:
        raise _differ(f"one has missing={missing[0]!r} and the other missing={missing[1]!r}")
    if unequal := [name for name in first.names if cuts[0].get(name) != cuts[1].get(name)]:
        raise _differ(
            f"their cuts differ for {listing(unequal)}. Count the new rows with discretize=old.bins"
        )
    frames = first.rows(), second.rows()
    schemas = [frame.collect_schema() for frame in frames]
    dtypes = {
        name: common_dtype(name, dtype, schemas[1][name]) for name, dtype in schemas[0].items()
    }
    rows = pl.concat(
        frame.select(column(name).cast(dtype) for name, dtype in dtypes.items()) for frame in frames
    )
    bins = Bins.among(first.attributes).attributes
    return _recounted(rows, first.decision.names, first.names, first.free_name(COUNT), bins)


def saved_header(counts: Counts) -> dict[str, Any]:
    """What a file needs beside `counts.rows()`."""
    return {
        "attributes": counts.names,
        "decision": list(counts.decision.names),
        "count": counts.free_name(COUNT),
        "bins": [attribute_to_json(each) for each in Bins.among(counts.attributes).attributes],
    }


def counts_from_saved(rows: pl.LazyFrame, header: dict[str, Any]) -> Counts:
    """The counts that `saved_header` describes."""
    bins = map(attribute_from_json, header["bins"])
    return _recounted(rows, header["decision"], header["attributes"], header["count"], bins)


def _recounted(
    rows: pl.LazyFrame,
    decision: Sequence[str],
    by: Sequence[str],
    weight: str,
    bins: Iterable[Attribute],
) -> Counts:
    survey = take_survey(universe_of(rows, decision, by, weight, bins))
    return count(survey.universe, list(survey.attributes.values()), survey.decision).collected()


def _differ(difference: str) -> DataError:
    return DataError(f"These tables cannot be added: {difference}.")
