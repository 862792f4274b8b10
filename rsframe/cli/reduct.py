"""`rsframe reduct`."""

from typing import Annotated, Literal

import polars as pl
from cyclopts import Parameter

from rsframe.cli.inputs import CountedTable
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Missing,
    Names,
    RelationOptions,
    ScaleOptions,
)
from rsframe.cli.output import Format, emit
from rsframe.cli.parsing import given, threshold_pair
from rsframe.display.document import Block, Heading, Table
from rsframe.display.text import counted, remainder
from rsframe.errors import OptionError

_TITLES = {"held_out": "What helps to predict", "exact": "What tells the rows apart"}
_SHOWN_REDUCTS = 1_000


def reduct(
    data: Data,
    /,
    *,
    criterion: Literal["entropy", "dependency"] | None = None,
    stop: Literal["exact", "held_out"] | None = None,
    tolerance: float = 0.0,
    max_attributes: int | None = None,
    thresholds: Names = None,
    every: Annotated[bool, Parameter(name="--all", negative=())] = False,
    most: int | None = None,
    missing: Missing = "value",
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    relating: RelationOptions = RelationOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Find the few columns that do the work of all.

    Parameters
    ----------
    criterion
        What a reduct must keep. By default entropy, or dependency under a relation.
    stop
        When the criterion is kept, or when nothing helps on held-out rows. By default both show.
    tolerance
        The share of the criterion's gain that may be given up.
    max_attributes
        Stop at this many.
    thresholds
        ALPHA BETA, for the dependency criterion.
    every
        List every exact reduct, and how often each column occurs in them.
    most
        As --all, but only so many different reducts, where all would be too many.
    missing
        Take null as a value, drop its rows, or let it match any value.
    format
        How to print the steps.
    """
    source, regions = files.open(data), threshold_pair(thresholds)
    relation, is_listing = relating.relation(source, missing), every or most is not None
    if is_listing and (stop or tolerance or max_attributes or regions):
        raise OptionError("--all lists exact reducts, so it takes no option for stopping early.")
    if relation is not None and (is_listing or stop == "held_out"):
        raise OptionError("A relation has one exact reduct. Leave out --all, --most and --stop.")
    table = CountedTable.of(source, columns, scale, missing, relation).announced()
    if is_listing:
        _list_reducts(table.reducts(criterion or "entropy", most=most, seed=columns.seed), format)
        return
    options = given(
        {"criterion": criterion, "max_attributes": max_attributes, "thresholds": regions}
    )
    if relation is not None:
        found = {"exact": table.under(relation).reduct(tolerance=tolerance, **options)}
    else:
        found = {
            rule: table.reduct(
                tolerance=tolerance * (rule in (stop, "exact")), stop=rule, **options
            )
            for rule in ([stop] if stop else ["held_out", "exact"])
        }
    steps = [
        each.steps.select(pl.lit(rule).alias("stop"), pl.all()) for rule, each in found.items()
    ]
    readable = [
        part for rule, each in found.items() for part in (Heading(_TITLES[rule]), str(each))
    ]
    emit(pl.concat(steps, how="diagonal"), format, readable)


def _list_reducts(reducts: list[list[str]], form: Format) -> None:
    rows = [(at, name) for at, names in enumerate(reducts, 1) for name in names]
    frame = pl.DataFrame(rows, {"reduct": pl.Int64, "attribute": pl.String}, orient="row")
    lines = [", ".join(names) or "(no attribute)" for names in reducts[:_SHOWN_REDUCTS]]
    lines += [f"{rest}. --format csv lists all." for rest in remainder(len(reducts), len(lines))]
    often = frame.group_by("attribute", maintain_order=True).agg(reducts=pl.len())
    often = often.sort("reducts", descending=True, maintain_order=True)
    shares = Table(often.with_columns(share=pl.col("reducts") / len(reducts)), ["share"])
    listed: list[Block] = [Heading(counted(len(reducts), "reduct")), "\n".join(lines)]
    emit(frame, form, [*listed, Heading("How often each column occurs"), shares])
