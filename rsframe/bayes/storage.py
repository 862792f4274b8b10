"""A model as one frame of counts and a JSON header."""

from typing import Any

import numpy as np
import polars as pl

from rsframe.bayes.calibration import Calibration
from rsframe.bayes.granular import Recipe
from rsframe.bayes.learned import Learned, table_axes
from rsframe.counting.universe import CLASS
from rsframe.encoding import json_form
from rsframe.encoding.cells import shape


def to_saved(learned: Learned) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The counts that are not 0, by `table` and flat `cell`, and all the rest as JSON."""
    dtype = learned.classes["size"].dtype
    parts = [pl.DataFrame(schema={"table": pl.Int64, "cell": pl.Int64, "count": dtype})]
    for at, table in enumerate(learned.counts):
        cells = np.flatnonzero(table)
        columns = {"table": np.full(len(cells), at), "cell": cells, "count": table.ravel()[cells]}
        parts.append(pl.DataFrame(columns))
    header = {
        "attributes": [json_form.attribute_to_json(attribute) for attribute in learned.attributes],
        "decision": json_form.decision_to_json(learned.decision),
        "missing": learned.missing,
        "classes": learned.classes.drop(CLASS).to_dict(as_series=False),
        "prior": learned.prior.tolist(),
        "smoothing": list(learned.strengths),
        "recipe": learned.recipe and learned.recipe.to_json(),
        "calibration": learned.calibration.to_json(),
    }
    return pl.concat(parts, rechunk=True), header


def from_saved(counts: pl.DataFrame, header: dict[str, Any]) -> Learned:
    """The inverse of `to_saved`."""
    attributes = tuple(map(json_form.attribute_from_json, header["attributes"]))
    recipe = header["recipe"] and Recipe.from_json(header["recipe"])
    number, cell, count = (values.to_numpy() for values in counts)
    tables = []
    for at, axes in enumerate(table_axes(attributes, header["missing"], recipe)):
        table = np.zeros([*shape(axes), len(header["prior"])], count.dtype)
        rows = slice(*np.searchsorted(number, [at, at + 1]))
        table.flat[cell[rows]] = count[rows]
        tables.append(table)
    return Learned(
        attributes=attributes,
        decision=json_form.decision_from_json(header["decision"]),
        missing=header["missing"],
        classes=pl.DataFrame(header["classes"]).with_row_index(CLASS),
        prior=np.array(header["prior"]),
        counts=tuple(tables),
        strengths=tuple(header["smoothing"]),
        recipe=recipe,
        held_out=Calibration.from_json(header["calibration"]),
    )
