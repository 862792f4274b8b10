"""A table's counts, counted again by value: to add, regroup, sample or load them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.binning.bins import Bins
from rsframe.columns import column, named
from rsframe.counting.arguments import inputs_read, is_computed
from rsframe.counting.counts import Counts
from rsframe.counting.recount import as_universe, recounted, sampled, universe_of
from rsframe.counting.universe import COUNT, Origin
from rsframe.dtypes import converted, kind_of, shared_dtype
from rsframe.encoding.json_form import attribute_from_json, attribute_to_json
from rsframe.encoding.matching import as_if_from_text
from rsframe.engine.trees import digest
from rsframe.errors import DataError, OptionError, ReadError, listing
from rsframe.runtime.runtime import Runtime


def added(first: Counts, second: Counts, missing: tuple[str, str]) -> Counts:
    """The counts of both sets of rows, in the first's order of columns."""
    _require_alike(first, second, missing)
    tables = first, second
    parts = [
        _rows_like(first, second, drop_nulls=missing[0] == "drop"),
        _rows_like(second, first, drop_nulls=missing[0] == "drop"),
    ]
    dtypes = {name: _common_dtype(name, tables, parts) for name in parts[0].collect_schema()}
    rows = pl.concat(_rows_as(part, dtypes) for part in parts)
    bins = Bins.among(first.attributes).attributes
    runtime = min(first.runtime, second.runtime, key=lambda each: each.memory_limit or math.inf)
    names = first.decision.names, first.names, first.free_name(COUNT)
    ranked = first.origin.ranked | second.origin.ranked
    origin = Origin(
        _formulas(first) | _formulas(second),
        weighted=any(counts.origin.weighted for counts in tables),
        ranked=frozenset(name for name in ranked if dtypes.get(name) == pl.Enum),
        from_text=any(counts.origin.from_text for counts in tables),
    )
    universe = universe_of(rows, *names, bins, runtime, origin)
    computed = first.decision.computed or second.decision.computed
    try:
        return recounted(universe, computed)
    except ReadError as error:
        raise _differ(f"a value would be rounded. {error}".rstrip(".")) from error


def regrouped(counts: Counts, by: dict[str, pl.Expr]) -> Counts:
    """The same rows, with `by` as their conditions: some attributes, or expressions of them."""
    computed = {name: expr for name, expr in by.items() if is_computed(name, expr)}
    if not computed:
        return counts.select(list(by)).collected()
    old = as_universe(counts)
    if binned := old.bins.keys() & inputs_read(old.source, computed.values()):
        raise OptionError(
            f"The table has only the bins of {listing(sorted(binned))}, not its values. Give the "
            "expression to granulate instead."
        )
    before = _formulas(counts)
    formulas = {name: formula for name, formula in before.items() if name not in computed}
    for name, expr in computed.items():
        if formula := digest(expr):
            inputs = inputs_read(old.source, [expr])
            formulas[name] = formula + "".join(before.get(each, "") for each in inputs)
    # The expressions see text as the source had it.
    rows = counts.rows().with_columns(cs.by_name(_plain_text(counts)).cast(pl.String))
    bins = [old.bins[name] for name in by if name in old.bins and name not in computed]
    names = counts.decision.names, named(by), counts.free_name(COUNT)
    results = rows.select(named(by)).collect_schema()
    ranked = frozenset(name for name in by if results[name] == pl.Enum and name not in old.bins)
    origin = replace(counts.origin, formulas=formulas, ranked=ranked)
    universe = universe_of(rows, *names, bins, counts.runtime, origin)
    return recounted(universe, counts.decision.computed)


def drawn(counts: Counts, rows: int, seed: int) -> Counts:
    """The counts of about so many of the rows, with only the classes that those have."""
    return recounted(as_universe(sampled(counts, rows, seed)), counts.decision.computed)


def saved_header(counts: Counts) -> dict[str, Any]:
    """What a file needs beside `counts.rows()`."""
    return {
        "attributes": counts.names,
        "decision": list(counts.decision.names),
        "computed": counts.decision.computed,
        "count": counts.free_name(COUNT),
        "bins": [attribute_to_json(each) for each in Bins.among(counts.attributes).attributes],
        "formulas": _formulas(counts),
        "weighted": counts.origin.weighted,
        "ranked": sorted(counts.origin.ranked),
        "from_text": counts.origin.from_text,
    }


def counts_from_saved(rows: pl.LazyFrame, header: dict[str, Any], runtime: Runtime) -> Counts:
    """The counts that `saved_header` describes. Files of version 0.1 lack the keys of `Origin`."""
    bins = map(attribute_from_json, header["bins"])
    names = header["decision"], header["attributes"], header["count"]
    origin = Origin(
        header.get("formulas", {}),
        header.get("weighted", False),
        frozenset(header.get("ranked", [])),
        header.get("from_text", False),
    )
    return recounted(universe_of(rows, *names, bins, runtime, origin), header["computed"])


def _plain_text(counts: Counts) -> list[str]:
    """The attributes that `rows()` gives as Enums, though the source had text in no order."""
    listed = (each for each in counts.attributes if each.values is not None and each.cuts is None)
    texts = (each.name for each in listed if each.dtype == pl.String)
    return [name for name in texts if name not in counts.origin.ranked]


def _formulas(counts: Counts) -> dict[str, str]:
    names = {*counts.names, *counts.decision.names}
    return {name: formula for name, formula in counts.origin.formulas.items() if name in names}


def _require_alike(first: Counts, second: Counts, missing: tuple[str, str]) -> None:
    if unequal := sorted(set(first.names) ^ set(second.names)):
        raise _differ(f"only one has the attribute {listing(unequal)}")
    if first.decision.names != second.decision.names:
        decisions = " and ".join(listing(counts.decision.names) for counts in (first, second))
        raise _differ(f"their decisions are {decisions}")
    ours, theirs = _formulas(first), _formulas(second)
    if unequal := [name for name in ours if theirs.get(name, ours[name]) != ours[name]]:
        raise _differ(f"they compute {listing(unequal)} by different expressions")
    if missing[0] != missing[1]:
        raise _differ(f"one has missing={missing[0]!r} and the other missing={missing[1]!r}")
    cuts = [Bins.among(counts.attributes).labels for counts in (first, second)]
    if unequal := [name for name in first.names if cuts[0].get(name) != cuts[1].get(name)]:
        raise _differ(
            f"their cuts differ for {listing(unequal)}. Count the new rows with discretize=old.bins"
        )


def _rows_like(counts: Counts, other: Counts, *, drop_nulls: bool) -> pl.LazyFrame:
    """A table's rows, tidied as text files are if only the other table came from those."""
    if counts.origin.from_text or not other.origin.from_text:
        return counts.rows()
    rows = as_if_from_text(counts.rows(), other.rows().collect_schema())
    return rows.drop_nulls(None if drop_nulls else cs.by_name(counts.decision.names))


def _common_dtype(
    name: str, tables: Sequence[Counts], parts: Sequence[pl.LazyFrame]
) -> pl.DataType:
    """The dtype of a column of the sum: an Enum of the user's, if one can hold both sides."""

    def values(at: int, most: int | None = None) -> pl.Series:
        known = parts[at].select(column(name)).drop_nulls()
        return tables[at].run(known.unique() if most is None else known.head(most)).to_series()

    found = [part.collect_schema()[name] for part in parts]
    if kind_of(found[0]) != kind_of(found[1]):
        # A column with no values matches any other.
        found = [found[at] if len(values(at, 1)) else pl.Null() for at in (0, 1)]
    common = shared_dtype(name, *found)
    ranked = [found[at] == pl.Enum and name not in _plain_text(tables[at]) for at in (0, 1)]
    for own, other in ((0, 1), (1, 0)):
        if ranked[own]:
            theirs = _categories(found[other]) if ranked[other] else values(other).cast(pl.String)
            places = theirs.cast(found[own], strict=False).to_physical()
            if not places.has_nulls() and (places.is_sorted() or not ranked[other]):
                return found[own]
    return common


def _categories(enum: pl.DataType) -> pl.Series:
    assert isinstance(enum, pl.Enum)
    return enum.categories


def _rows_as(rows: pl.LazyFrame, dtypes: dict[str, pl.DataType]) -> pl.LazyFrame:
    held = rows.collect_schema()
    return rows.select(converted(column(name), held[name], dtypes[name]) for name in dtypes)


def _differ(difference: str) -> DataError:
    return DataError(f"These tables cannot be added: {difference}.")
