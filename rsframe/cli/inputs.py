"""What several commands start from: a counted table, or a saved model."""

from typing import Literal

import rsframe as rs
from rsframe.analysis.granulation import count_table
from rsframe.cli.options import ColumnOptions, ScaleOptions, note_bins
from rsframe.cli.output import note
from rsframe.errors import DataError, ReadError, listing
from rsframe.io.source import Source
from rsframe.preparation.route import Request
from rsframe.runtime.runtime import Runtime

Missing = Literal["value", "drop"]


def counted_table(
    source: Source, columns: ColumnOptions, scale: ScaleOptions, missing: str
) -> "rs.DecisionTable":
    """The table of the columns that a model would use, with a note of those left out."""
    request = Request(**columns.arguments(), missing=missing)
    with scale.arguments() as where:
        table, left_out = count_table(source, request, Runtime.of(**where))
    for name, reason in left_out.items():
        note(f"Left out {name!r}: {reason}. To use it, name it in --by.")
    if table._counts.decision.classes.is_empty():
        raise DataError(f"No row has a value for {listing(table.decision)}.")
    note_bins(list(table.bins.cuts))
    return table


def load_model(path: str) -> "rs.Model":
    saved = rs.load(path)
    if not isinstance(saved, rs.Model):
        raise ReadError(f"{path} holds a {type(saved).__name__}, not a model. Make one with fit.")
    return saved
