"""A model as one frame of cells and a JSON header."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from rsframe.bayes import format1
from rsframe.bayes.calibration import Calibration
from rsframe.bayes.granular import Scores
from rsframe.bayes.held_out import Performance
from rsframe.bayes.learned import Array, Learned, code_axes
from rsframe.counting.universe import CLASS
from rsframe.encoding import json_form
from rsframe.encoding.cells import Axes, Axis, shape


def to_saved(learned: Learned) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The `count` and `score` of each `table` and flat `cell` that has either, and the header.

    The tables are first the counts of each attribute's codes, and then a granular model's terms.
    """
    tables = learned.tables or ()
    scores: list[Array] = [np.zeros(c.shape) for c in learned.counts[: len(learned.attributes)]]
    scores += [each.table for each in tables]
    dtype = learned.classes["size"].dtype
    schema: Any = {"table": pl.Int64, "cell": pl.Int64, "count": dtype, "score": pl.Float64}
    parts = [pl.DataFrame(schema=schema)]
    for at, (count, score) in enumerate(zip(learned.counts, scores, strict=True)):
        cells = np.flatnonzero((count != 0) | (score != 0))
        columns = [np.full(len(cells), at), cells, count.ravel()[cells], score.ravel()[cells]]
        parts.append(pl.DataFrame(dict(zip(schema, columns, strict=True))))
    terms = [[{"attribute": a.attribute, "cells": a.cell_of} for a in each.axes] for each in tables]
    header = {
        "attributes": [json_form.attribute_to_json(attribute) for attribute in learned.attributes],
        "decision": json_form.decision_to_json(learned.decision),
        "missing": learned.missing,
        "least_nulls": learned.least_nulls,
        "classes": learned.classes.drop(CLASS).to_dict(as_series=False),
        "prior": learned.prior.tolist(),
        "smoothing": list(learned.strengths),
        "terms": None if learned.tables is None else terms,
        "calibration": learned.calibration.to_json(),
        "performance": learned.performance and asdict(learned.performance),
    }
    return pl.concat(parts, rechunk=True), header


def from_saved(cells: pl.DataFrame, header: dict[str, Any]) -> Learned:
    """The inverse of `to_saved`, which reads format 1 as well."""
    if "recipe" in header:
        header = format1.migrated_header(header)
    attributes = tuple(map(json_form.attribute_from_json, header["attributes"]))
    classes = pl.DataFrame(header["classes"]).with_row_index(CLASS)
    singles = code_axes(attributes, header["missing"])
    terms = [tuple(_axis(singles, **axis) for axis in term) for term in header["terms"] or ()]
    counts = _tables(cells, "count", [*singles, *terms], len(classes))
    if recipe := header.get("recipe"):
        pairs = zip(recipe["groups"], counts[len(singles) :], strict=True)
        scores = [format1.table_of(*pair, classes["size"].to_numpy()) for pair in pairs]
        terms = [tuple(_without_unseen(a, counts[a.attribute]) for a in axes) for axes in terms]
    else:
        scores = _tables(cells, "score", terms, len(classes), first=len(singles))
    return Learned(
        attributes=attributes,
        decision=json_form.decision_from_json(header["decision"]),
        missing=header["missing"],
        classes=classes,
        prior=np.array(header["prior"]),
        counts=tuple(counts),
        strengths=tuple(header["smoothing"]),
        tables=None if header["terms"] is None else tuple(map(Scores, terms, scores, strict=True)),
        held_out=Calibration.from_json(header["calibration"]),
        saved_performance=header["performance"] and Performance(**header["performance"]),
        least_nulls=header["least_nulls"],
    )


def _axis(singles: Sequence[Axes], attribute: int, cells: list[int] | None) -> Axis:
    return singles[attribute][0] if cells is None else Axis(attribute, cells[-1] + 1, tuple(cells))


def _without_unseen(axis: Axis, counts: Array) -> Axis:
    """Format 1 sent codes without rows to the unknown cell, and not to the merged one it lists."""
    if axis.cell_of is None:
        return axis
    cell_of = np.where(counts.any(axis=1), axis.cell_of, axis.length - 1)
    return axis._replace(cell_of=tuple(cell_of.tolist()))


def _tables(
    cells: pl.DataFrame, column: str, tables: Sequence[Axes], n_classes: int, first: int = 0
) -> list[Array]:
    """One column of the saved frame as full tables, from the table numbered `first`."""
    found, numbers = [], cells["table"].to_numpy()
    for at, axes in enumerate(tables, start=first):
        start, end = np.searchsorted(numbers, [at, at + 1])
        values = cells[column][start:end].to_numpy()
        found.append(np.zeros([*shape(axes), n_classes], values.dtype))
        found[-1].flat[cells["cell"][start:end].to_numpy()] = values
    return found
