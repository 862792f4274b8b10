"""`rsframe rules`."""

import polars as pl
import polars.selectors as cs

import rsframe as rs
from rsframe.analysis.rules import sentences as in_sentences
from rsframe.cli.inputs import CountedTable
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Missing,
    Names,
    RelationOptions,
    RuleLimits,
    ScaleOptions,
    TableFile,
)
from rsframe.cli.output import Format, check_output, deliver, deliver_rules, emit, note, show
from rsframe.cli.parsing import given
from rsframe.counting.universe import COUNT
from rsframe.display.text import remainder
from rsframe.errors import OptionError
from rsframe.options import require_whole

_SHOWN_RULES = 50


def rules(
    data: Data,
    /,
    *,
    target: str | None = None,
    minimal: bool = False,
    min_coverage: float | None = None,
    measures: Names = None,
    inverse: bool = False,
    missing: Missing = "value",
    sentences: bool = False,
    limit: int | None = None,
    output: TableFile = None,
    format: Format = "table",
    limits: RuleLimits = RuleLimits(),
    columns: ColumnOptions = ColumnOptions(),
    relating: RelationOptions = RelationOptions(),
    scale: ScaleOptions = ScaleOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """List if-then rules with their support, strength, certainty and coverage.

    Parameters
    ----------
    target
        Only the rules for this class.
    minimal
        A short list of rules, in place of a rule for each granule. A relation always gives one.
    min_coverage
        Only rules that cover at least this share of their class.
    measures
        Further columns: lift, d, r, l, f, s, b, or all.
    inverse
        Give the reasons for each decision.
    missing
        Take null as a value, drop its rows, or let it match any value.
    sentences
        Print sentences instead of a table.
    limit
        The most rules to print. By default 50 for reading, and all as CSV or JSON.
    output
        Write the rules to a .parquet, .csv, .ndjson, .arrow or .xlsx file instead, or save
        them as a .rough file to score with.
    format
        How to print the rules.
    """
    source = files.open(data)
    relation = relating.relation(source, missing)
    minimal = minimal or relation is not None
    if minimal and (min_coverage is not None or measures):
        raise OptionError("--min-coverage and --measures do not go with --minimal.")
    if not minimal and (limits.max_conditions is not None or (output or "").endswith(".rough")):
        raise OptionError("--max-conditions and a .rough file are for short lists. Add --minimal.")
    if limit is not None:
        require_whole("--limit", limit)
    elif format == "table":
        limit = _SHOWN_RULES
    check_output(output, source.files, saves_rules=True)

    counted_table = CountedTable.of(source, columns, scale, missing, relation)
    if not minimal and columns.by is None:
        _note_lone_rows(counted_table.table)
    table, options = counted_table.announced(), given(vars(limits) | {"target": target})
    if minimal:
        algorithm = (table if relation is None else table.under(relation)).algorithm(**options)
        algorithm = algorithm.inverse() if inverse else algorithm
        if output:
            return deliver_rules(algorithm, output, format, [])
        found = algorithm.rules.lazy().drop(cs.by_name(algorithm.attributes))
    else:
        options |= {"min_coverage": min_coverage, "measures": measures}
        found = table.rules(lazy=True, inverse=inverse, **options)
        if output:
            with table._counts.runtime.bounded():
                return deliver(found, output, format)

    shown = table._counts.run(found.slice(0, limit))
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
    return None


def _note_lone_rows(table: rs.DecisionTable) -> None:
    counts = table._counts
    sizes = counts.frame.group_by(counts.keys).agg(pl.col(COUNT).sum())
    granules, lone = counts.run(sizes.select(pl.len(), (pl.col(COUNT) == 1).sum())).row(0)
    if lone > granules / 2:
        note(
            f"Most granules are single rows ({lone:,} of {granules:,}), so these rules mostly "
            "repeat the table. For the groups to act on, use `rsframe segments`. For a short list "
            "of rules, add --minimal, or name a few columns in --by."
        )
