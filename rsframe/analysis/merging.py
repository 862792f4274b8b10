"""Counts brought together by value: from two tables, or from a saved file."""

from typing import Any

import polars as pl

from rsframe.binning.bins import Bins
from rsframe.counting.counts import Counts, count_now
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import COUNT, Universe, universe_of
from rsframe.encoding.matching import common_dtype, is_text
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
    for counts in (first, second):
        _require_lossless(counts, dtypes)
    rows = pl.concat(
        frame.select(column(name).cast(dtype) for name, dtype in dtypes.items()) for frame in frames
    )
    bins = Bins.among(first.attributes).attributes
    limit = min(filter(None, (first.memory_limit, second.memory_limit)), default=None)
    names = first.decision.names, first.names, first.free_name(COUNT)
    return recounted(universe_of(rows, *names, bins, limit))


def saved_header(counts: Counts) -> dict[str, Any]:
    """What a file needs beside `counts.rows()`."""
    return {
        "attributes": counts.names,
        "decision": list(counts.decision.names),
        "count": counts.free_name(COUNT),
        "bins": [attribute_to_json(each) for each in Bins.among(counts.attributes).attributes],
    }


def counts_from_saved(rows: pl.LazyFrame, header: dict[str, Any], limit: int | None) -> Counts:
    """The counts that `saved_header` describes."""
    bins = map(attribute_from_json, header["bins"])
    names = header["decision"], header["attributes"], header["count"]
    return recounted(universe_of(rows, *names, bins, limit))


def recounted(universe: Universe) -> Counts:
    """The counts of weighted rows, with the values and classes that they have."""
    survey = take_survey(universe)
    return count_now(survey.universe, list(survey.attributes.values()), survey.decision)


def _require_lossless(counts: Counts, dtypes: dict[str, pl.DataType]) -> None:
    """Refuse a change of dtype that would round values, and so might merge two granules."""
    rows = counts.rows()
    for name, dtype in rows.collect_schema().items():
        # Weights may become floats: they are added, and tell no granules apart.
        if dtype in (dtypes[name], pl.Null) or is_text(dtype) or name == counts.free_name(COUNT):
            continue
        values = column(name)
        back = values.cast(dtypes[name], strict=False).cast(dtype, strict=False)
        lost = counts.run(rows.select(values).filter(back.ne_missing(values)).head(1))
        if lost.height:
            raise _differ(
                f"{name!r} would become {dtypes[name]}, which cannot hold its value {lost.item()}. "
                "Give the column one dtype in both sources"
            )


def _differ(difference: str) -> DataError:
    return DataError(f"These tables cannot be added: {difference}.")
