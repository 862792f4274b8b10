"""The classifier's one pass: class counts of many small tables, and the classes' regions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.counts import packing_of
from rsframe.counting.passes import run_pass, start_pass
from rsframe.counting.regions import granule_sets, masked, regions_of_sets, sets_of
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute, Slot
from rsframe.encoding.cells import CLASS_AXIS, Axes, Axis, Bundle, cell_key, fuse, gathered, shape
from rsframe.encoding.decision import Decision
from rsframe.engine.streaming import feeding
from rsframe.runtime.cluster import Finish
from rsframe.runtime.scratch import to_bytes

# Keys with the class in them stay within 16 bits, and their counts within the processor's cache.
_BUNDLE_CELLS = 2**16 - 1
# Each batch holds up the query while Python counts it, so batches are large: 32 MB of keys.
_BATCH_CELLS = 2**24

type Array = NDArray[Any]
type Tally = tuple[dict[int, Array], pl.DataFrame]
"""The counts of each table by its position, and the picked rows."""


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Some rows as codes, with one row of `codes` for each attribute."""

    codes: Array
    labels: NDArray[np.intp]
    weights: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class CellCounts:
    """The class counts of each table, `regions_of_sets` if asked for, and a sample of the rows."""

    tables: list[Array]
    regions: pl.DataFrame | None
    sample: CodedRows


def count_tables(
    universe: Universe,
    decision: Decision,
    height: int,
    attributes: Sequence[Attribute],
    tables: Sequence[Axes],
    granule: Sequence[Attribute] | None,
    positions: Sequence[NDArray[np.int64]],
) -> CellCounts:
    """Count `tables`, which begin with one for the codes of each attribute, in one pass.

    The same pass finds the regions on the `granule` attributes and picks the rows at `positions`.
    `height` is about how many rows there are.
    """
    n_classes = len(decision.classes)
    # With more cells than that, summing a bundle out would cost more than counting into it.
    bundles = fuse(tables, min(_BUNDLE_CELLS, max(height // 3, 4_096)) // n_classes)
    job = partial(
        _count_piece,
        attributes=attributes,
        bundles=bundles,
        granule=granule,
        decision=decision,
    )
    keys = None if granule is None else packing_of(granule).names
    (counts, rows), regions = _run(universe, job, positions, keys, n_classes)

    longest = max((axes[0].length for axes in tables[: len(attributes)]), default=0)
    codes = np.empty((len(attributes), rows.height), np.min_scalar_type(longest))
    for at, bundle in enumerate(bundles):
        rest = rows[f"bundle{at}"].to_numpy() // n_classes
        for axis in reversed(bundle.axes):
            rest, below = rest // axis.length, rest
            if axis.attribute in bundle.members:
                codes[axis.attribute] = below - rest * axis.length
    weights = rows[COUNT].cast(pl.Float64).to_numpy() if COUNT in rows else np.ones(rows.height)
    sample = CodedRows(codes, rows[CLASS].to_numpy().astype(np.intp), weights)
    return CellCounts([counts[at] for at in range(len(tables))], regions, sample)


def _run(
    universe: Universe,
    job: Callable[..., tuple[Tally, Any]],
    positions: Sequence[NDArray[np.int64]],
    keys: Sequence[str] | None,
    n_classes: int,
) -> tuple[Tally, pl.DataFrame | None]:
    """The tally of all the pieces, and the regions on the granules that `keys` tell apart."""
    regions_of = partial(_regions, keys=keys or (), n_classes=n_classes)
    if (cluster := universe.cluster) is None:
        ((tally, regions),) = run_pass(universe, partial(job, summary=regions_of), positions)
        return tally, regions
    # A granule may have rows in any piece, so its class sets meet before they are judged.
    sent = partial(job, summary=partial(granule_sets, keys=keys or ()))
    pieces = start_pass(universe, partial(_count_on_worker, sent), positions)
    tallies, granules = cluster.item(pieces, 0), cluster.item(pieces, 1)
    del pieces
    tally = _added(cluster.results(tallies))
    if keys is None:
        return tally, None
    parts = pl.concat(cluster.by_key(granules, keys, regions_of))
    return tally, parts.group_by(CLASS).sum().sort(CLASS)


def _regions(rows: pl.LazyFrame, keys: Sequence[str], n_classes: int) -> pl.LazyFrame:
    return regions_of_sets(sets_of(rows, keys), n_classes)


def _count_on_worker(job: Callable[..., tuple[Tally, Any]], *arguments: Any) -> tuple[Tally, Any]:
    tally, granules = job(*arguments)
    return tally, None if granules is None else to_bytes(granules)


def _added(tallies: Iterable[Tally]) -> Tally:
    totals: dict[int, Array] = {}
    picked = []
    for counts, rows in tallies:
        totals = {member: totals.get(member, 0) + table for member, table in counts.items()}
        picked.append(rows)
    return totals, pl.concat(picked)


def _count_piece(
    universe: Universe,
    positions: NDArray[np.int64],
    summary: Finish,
    attributes: Sequence[Attribute],
    bundles: Sequence[Bundle],
    granule: Sequence[Attribute] | None,
    decision: Decision,
) -> tuple[Tally, pl.DataFrame | None]:
    """A piece's tally, and if there is a `granule`, the `summary` of its `masked` rows."""
    n_classes, weight = len(decision.classes), [] if universe.weight is None else [COUNT]
    coded = {attribute.name: attribute for attribute in [*attributes, *(granule or ())]}
    code = {name: f"code{at}" for at, name in enumerate(coded)}
    codes = universe.select(
        *(universe.code(attribute).alias(code[name]) for name, attribute in coded.items()),
        decision.attribute.code(*universe.decision).alias(CLASS),
    )
    slots = {at: Slot(pl.col(code[attribute.name])) for at, attribute in enumerate(attributes)}
    slots[CLASS_AXIS] = Slot(pl.col(CLASS))
    keys = {
        f"bundle{at}": cell_key((*bundle.axes, Axis(CLASS_AXIS, n_classes)), slots, gathered)
        for at, bundle in enumerate(bundles)
    }
    packing = packing_of(granule or ())
    words = packing.pack([pl.col(code[attribute.name]) for attribute in granule or ()])
    rows = codes.select(CLASS, *weight, *words, **keys)

    schema = rows.collect_schema()
    is_fractional = bool(weight) and schema[COUNT].is_float()
    dtype = np.float64 if is_fractional else np.int64
    totals = [np.zeros(np.prod([*shape(bundle.axes), n_classes]), dtype) for bundle in bundles]
    picked = [pl.DataFrame(schema=schema).drop(packing.names)]
    seen = 0

    def add(batch: pl.DataFrame) -> None:
        nonlocal seen
        weights = batch[COUNT].to_numpy() if weight else 1
        for name, total in zip(keys, totals, strict=True):
            np.add.at(total, batch[name].to_numpy(), weights)
        first, last = np.searchsorted(positions, [seen, seen + batch.height])
        picked.append(batch[positions[first:last] - seen])
        seen += batch.height

    # Keys this small index their counts directly, at half the cost of a group-by.
    batch_rows = max(_BATCH_CELLS // (len(keys) + 1), 4_096)
    plans = [feeding(rows.drop(packing.names), add, batch_rows)]
    if granule is not None:
        plans.append(summary(masked(rows.drop(*keys), n_classes)))
    _, *summaries = pl.collect_all(plans)
    counts = {
        member: bundle.margin(member, total.reshape(*shape(bundle.axes), n_classes))
        for bundle, total in zip(bundles, totals, strict=True)
        for member in bundle.members
    }
    return (counts, pl.concat(picked)), summaries[0] if summaries else None
