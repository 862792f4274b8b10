"""The classifier's one pass: class counts of many small tables, and the classes' regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.counts import packing_of
from rsframe.counting.regions import class_sets, regions_of_sets
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, Bundle, fuse, gathered, shape
from rsframe.encoding.decision import Decision
from rsframe.encoding.packing import pack

# Keys with the class in them stay within 16 bits, and their counts within the processor's cache.
_BUNDLE_CELLS = 2**16 - 1
_BATCH_CELLS = 2**21

Array = NDArray[Any]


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


def count_cells(
    survey: Survey,
    attributes: Sequence[Attribute],
    tables: Sequence[Axes],
    granule: Sequence[Attribute] | None,
    positions: Sequence[NDArray[np.int64]],
) -> CellCounts:
    """Count `tables`, which begin with one for the codes of each attribute, in one pass.

    The same pass finds the regions on the `granule` attributes and picks the rows at `positions`.
    """
    n_classes = len(survey.decision.classes)
    bundles = fuse(tables, min(_BUNDLE_CELLS, 4 * survey.rows) // n_classes)
    job = partial(
        _count_piece,
        attributes=attributes,
        bundles=bundles,
        granule=granule,
        decision=survey.decision,
    )
    fused, picked, sets = zip(*survey.universe.map(job, positions), strict=True)
    rows = pl.concat(frame for frames in picked for frame in frames)

    counts: dict[int, Array] = {}
    codes = np.empty((len(attributes), rows.height), np.uint32)
    for at, bundle in enumerate(bundles):
        lengths = [*shape(bundle.axes), n_classes]
        summed = np.reshape(sum(piece[at] for piece in fused), lengths)
        digits = np.unravel_index(rows[f"bundle{at}"].to_numpy(), lengths)
        for member, axes in bundle.members.items():
            counts[member] = bundle.margin(member, summed)
            if member < len(attributes):
                codes[member] = digits[bundle.axes.index(axes[0])]
    weights = rows[COUNT].cast(pl.Float64).to_numpy() if COUNT in rows else np.ones(rows.height)
    sample = CodedRows(codes, rows[CLASS].to_numpy().astype(np.intp), weights)
    regions = None if granule is None else regions_of_sets(sets[0].lazy(), n_classes).collect()
    return CellCounts([counts[at] for at in range(len(tables))], regions, sample)


def _count_piece(
    universe: Universe,
    positions: NDArray[np.int64],
    attributes: Sequence[Attribute],
    bundles: Sequence[Bundle],
    granule: Sequence[Attribute] | None,
    decision: Decision,
) -> tuple[list[Array], list[pl.DataFrame], pl.DataFrame | None]:
    n_classes, weight = len(decision.classes), [] if universe.weight is None else [COUNT]
    coded = {attribute.name: attribute for attribute in [*attributes, *(granule or ())]}
    code = {name: f"code{at}" for at, name in enumerate(coded)}
    codes = universe.select(
        *(universe.code(attribute).alias(code[name]) for name, attribute in coded.items()),
        decision.attribute.code(*universe.decision).alias(CLASS),
    )
    keys = {
        f"bundle{at}": pack(
            [*(a.cell(pl.col(f"code{a.attribute}"), gathered) for a in bundle.axes), pl.col(CLASS)],
            [*shape(bundle.axes), n_classes],
        )
        for at, bundle in enumerate(bundles)
    }
    packing = packing_of(granule or ())
    words = packing.pack([pl.col(code[attribute.name]) for attribute in granule or ()])
    rows = codes.select(CLASS, *weight, *words, **keys)

    is_fractional = bool(weight) and rows.collect_schema()[COUNT].is_float()
    dtype = np.float64 if is_fractional else np.int64
    totals = [np.zeros(np.prod([*shape(bundle.axes), n_classes]), dtype) for bundle in bundles]
    picked: list[pl.DataFrame] = []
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
    plans = [rows.drop(packing.names).sink_batches(add, chunk_size=batch_rows, lazy=True)]
    if granule is not None:
        plans.append(class_sets(rows.drop(*keys), packing.names, n_classes))
    _, *sets = pl.collect_all(plans)
    return totals, picked, sets[0] if sets else None
