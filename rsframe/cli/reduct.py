"""`rsframe reduct`."""

from typing import Annotated, Literal

import polars as pl
from cyclopts import Parameter

from rsframe.cli.inputs import Missing, counted_table
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Names,
    ScaleOptions,
    threshold_pair,
)
from rsframe.cli.output import Format, emit
from rsframe.display.document import Heading
from rsframe.display.text import counted
from rsframe.errors import OptionError


def reduct(
    data: Data,
    /,
    *,
    criterion: Literal["entropy", "dependency"] = "entropy",
    stop: Literal["exact", "held_out"] | None = None,
    tolerance: float = 0.0,
    max_attributes: int | None = None,
    thresholds: Names = None,
    every: Annotated[bool, Parameter(name="--all", negative=())] = False,
    missing: Missing = "value",
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Find the few columns that do the work of all.

    Parameters
    ----------
    criterion
        What a reduct must keep.
    stop
        When the criterion is kept, or when nothing helps on held-out rows. By default both show.
    tolerance
        The share of the criterion's gain that may be given up.
    max_attributes
        Stop at this many.
    thresholds
        ALPHA BETA, for the dependency criterion.
    every
        List every exact reduct.
    missing
        Take null as a value, or drop its rows.
    format
        How to print the steps.
    """
    regions = threshold_pair(thresholds)
    if every and (stop or tolerance or max_attributes or regions):
        raise OptionError("--all lists exact reducts, so it takes no option for stopping early.")
    table = counted_table(files.open(data), columns, scale, missing)
    if every:
        listed = table.reducts(criterion)
        rows = [(at, name) for at, names in enumerate(listed, 1) for name in names]
        frame = pl.DataFrame(rows, {"reduct": pl.Int64, "attribute": pl.String}, orient="row")
        lines = "\n".join(", ".join(names) or "(no attribute)" for names in listed)
        emit(frame, format, [Heading(counted(len(listed), "reduct")), lines])
        return
    found = {
        rule: table.reduct(
            criterion,
            tolerance if rule == stop or rule == "exact" else 0.0,
            rule,
            max_attributes=max_attributes,
            thresholds=regions,
        )
        for rule in ([stop] if stop else ["held_out", "exact"])
    }
    steps = [
        each.steps.select(pl.lit(rule).alias("stop"), pl.all()) for rule, each in found.items()
    ]
    titles = {"held_out": "What helps to predict", "exact": "What tells the rows apart"}
    readable = [part for rule, each in found.items() for part in (Heading(titles[rule]), str(each))]
    emit(pl.concat(steps, how="diagonal"), format, readable)
