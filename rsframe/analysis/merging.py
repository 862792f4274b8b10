"""Counts brought together by value: from two tables, or from a saved file."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.binning.bins import Bins
from rsframe.columns import column, named
from rsframe.counting.arguments import inputs_read, is_computed
from rsframe.counting.counts import Counts
from rsframe.counting.recount import as_universe, recounted, universe_of
from rsframe.counting.universe import COUNT
from rsframe.dtypes import converted, kind_of, shared_dtype
from rsframe.encoding.json_form import attribute_from_json, attribute_to_json
from rsframe.errors import DataError, OptionError, ReadError, listing
from rsframe.runtime.runtime import Runtime


def merged(first: Counts, second: Counts, missing: tuple[str, str]) -> Counts:
    """The counts of both sets of rows, in the first's order of columns."""
    cuts = [Bins.among(counts.attributes).labels for counts in (first, second)]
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
    dtypes = _common_dtypes([first, second])
    rows = pl.concat(_rows_as(counts, dtypes) for counts in (first, second))
    bins = Bins.among(first.attributes).attributes
    runtime = min(first.runtime, second.runtime, key=lambda each: each.memory_limit or math.inf)
    names = first.decision.names, first.names, first.free_name(COUNT)
    try:
        return recounted(universe_of(rows, *names, bins, runtime), first.decision.computed)
    except ReadError as error:
        raise _differ(f"a value would be rounded. {error}".rstrip(".")) from error


def regrouped(counts: Counts, by: dict[str, pl.Expr]) -> Counts:
    """The same rows, with expressions of the attributes among their conditions."""
    old = as_universe(counts)
    computed = {name: expr for name, expr in by.items() if is_computed(name, expr)}
    if binned := old.bins.keys() & inputs_read(old.source, computed.values()):
        raise OptionError(
            f"The table has only the bins of {listing(sorted(binned))}, not its values. Give the "
            "expression to granulate instead."
        )
    texts = [a.name for a in counts.attributes if a.values is not None and a.name not in old.bins]
    rows = counts.rows().cast({cs.by_name(texts) & cs.enum(): pl.String})
    bins = [old.bins[name] for name in by if name in old.bins and name not in computed]
    names = counts.decision.names, named(by), counts.free_name(COUNT)
    return recounted(universe_of(rows, *names, bins, counts.runtime), counts.decision.computed)


def saved_header(counts: Counts) -> dict[str, Any]:
    """What a file needs beside `counts.rows()`."""
    return {
        "attributes": counts.names,
        "decision": list(counts.decision.names),
        "computed": counts.decision.computed,
        "count": counts.free_name(COUNT),
        "bins": [attribute_to_json(each) for each in Bins.among(counts.attributes).attributes],
    }


def counts_from_saved(rows: pl.LazyFrame, header: dict[str, Any], runtime: Runtime) -> Counts:
    """The counts that `saved_header` describes."""
    bins = map(attribute_from_json, header["bins"])
    names = header["decision"], header["attributes"], header["count"]
    return recounted(universe_of(rows, *names, bins, runtime), header["computed"])


def _common_dtypes(tables: Sequence[Counts]) -> dict[str, pl.DataType]:
    """A dtype for each column of `rows()`. A column with no values matches any other."""
    schemas = [counts.rows().collect_schema() for counts in tables]
    dtypes = {}
    for name in schemas[0]:
        found = [schema[name] for schema in schemas]
        if kind_of(found[0]) != kind_of(found[1]):
            for at, counts in enumerate(tables):
                if counts.run(counts.rows().select(column(name)).drop_nulls().head(1)).is_empty():
                    found[at] = pl.Null()
        dtypes[name] = shared_dtype(name, *found)
    return dtypes


def _rows_as(counts: Counts, dtypes: dict[str, pl.DataType]) -> pl.LazyFrame:
    rows = counts.rows()
    held = rows.collect_schema()
    return rows.select(converted(column(name), held[name], dtypes[name]) for name in dtypes)


def _differ(difference: str) -> DataError:
    return DataError(f"These tables cannot be added: {difference}.")
