"""`rsframe rules`."""

from typing import Annotated, Any

import polars as pl
import polars.selectors as cs
from cyclopts import Parameter

from rsframe.analysis.rules import sentences as in_sentences
from rsframe.cli.inputs import Missing, counted_table
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Names,
    ScaleOptions,
)
from rsframe.cli.output import Format, emit, note, show
from rsframe.display.text import remainder
from rsframe.errors import OptionError
from rsframe.io.atomic import replacing

_SHOWN_RULES = 50


def rules(
    data: Data,
    /,
    *,
    target: str | None = None,
    min_support: float | None = None,
    min_certainty: float | None = None,
    min_coverage: float | None = None,
    min_lift: float | None = None,
    measures: Names = None,
    inverse: bool = False,
    minimal: bool = False,
    max_conditions: int | None = None,
    missing: Missing = "value",
    sentences: bool = False,
    limit: int | None = None,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    format: Format = "table",
    columns: ColumnOptions = ColumnOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """List if-then rules with their support, strength, certainty and coverage.

    Parameters
    ----------
    target
        Only the rules for this class.
    min_support
        Only rules with at least this many rows.
    min_certainty
        Only rules that are right at least this often.
    min_coverage
        Only rules that cover at least this share of their class.
    min_lift
        Only rules that make their class this many times as likely.
    measures
        Further columns: lift, d, r, l, f, s, b, or all.
    inverse
        Give the reasons for each decision.
    minimal
        A short decision algorithm, in place of a rule for each granule.
    max_conditions
        With --minimal, the most conditions in a rule.
    missing
        Take null as a value, or drop its rows.
    sentences
        Print sentences instead of a table.
    limit
        The most rules to print. By default 50 for reading, and all as CSV or JSON.
    output
        Write all the rules to this .parquet file instead.
    format
        How to print the rules.
    """
    if minimal and (min_coverage is not None or measures):
        raise OptionError("--min-coverage and --measures do not go with --minimal.")
    if max_conditions is not None and not minimal:
        raise OptionError("--max-conditions shortens rules, so it needs --minimal.")
    if limit is not None and limit < 0:
        raise OptionError(f"--limit is a number of rules, not {limit}.")
    if output and not output.lower().endswith(".parquet"):
        raise OptionError("--output takes a .parquet file. For CSV, use --format csv > FILE.")
    source = files.open(data)
    table = counted_table(source, columns, scale, missing)
    limits: dict[str, Any] = {"target": target, "min_support": min_support}
    limits |= {"min_certainty": min_certainty, "min_lift": min_lift}
    if minimal:
        algorithm = table.algorithm(**limits, max_conditions=max_conditions)
        algorithm = algorithm.inverse() if inverse else algorithm
        found = algorithm.rules.lazy().drop(cs.by_name(algorithm.attributes))
    else:
        limits |= {"min_coverage": min_coverage, "measures": measures}
        found = table.rules(lazy=True, inverse=inverse, **limits)
    if output:
        with replacing(output, source.files) as temporary:
            found.sink_parquet(temporary)
        note(f"Wrote {output}")
        return

    limit = _SHOWN_RULES if limit is None and format == "table" else limit
    shown = found.slice(0, limit).collect()
    if format == "table" and minimal:
        show("\n".join(algorithm.sentences()[:limit]) or "No rule meets the limits.")
    elif format == "table" and sentences:
        show("\n".join(in_sentences(table._counts, shown, inverse=inverse)))
    else:
        emit(shown, format)
    if shown.height == limit:
        for line in remainder(found.select(pl.len()).collect().item(), shown.height):
            fewer = "--min-certainty" if minimal else "--minimal and --min-certainty"
            note(f"{line}. Raise --limit, or get fewer with {fewer}.")
