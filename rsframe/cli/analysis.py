"""`rsframe explore`, `rules` and `reduct`."""

from typing import Annotated, Any, Literal

import polars as pl
import polars.selectors as cs
from cyclopts import Parameter

import rsframe as rs
from rsframe.analysis.rules import sentences as in_sentences
from rsframe.bayes.columns import default_conditions
from rsframe.cli.options import (
    ColumnOptions,
    Data,
    FileOptions,
    Names,
    ScaleOptions,
    note_bins,
    threshold_pair,
)
from rsframe.cli.output import Format, emit, note, show
from rsframe.display.document import Heading
from rsframe.display.text import counted, remainder
from rsframe.errors import DataError, OptionError, import_extra, listing
from rsframe.io.atomic import output_path, refuse_inputs, replacing
from rsframe.io.source import Source

Missing = Literal["value", "drop"]
_SHOWN_RULES = 50


def explore(
    data: Data,
    /,
    *,
    html: str | None = None,
    ignore: Names = None,
    format: Literal["table", "json"] = "table",
    columns: ColumnOptions = ColumnOptions(),
    files: FileOptions = FileOptions(),
) -> None:
    """Report, in plain words, what explains a column.

    Parameters
    ----------
    html
        Also write the report, with plots, as one page that works offline.
    ignore
        Columns to leave out, such as one that leaks the decision.
    format
        How to print the report.
    """
    options, source = columns.arguments(), files.open(data)
    if html:
        refuse_inputs([output_path(html)], source.files)
        import_extra("plotly", "plot")
    found = rs.explore(source, ignore=ignore or [], **options)
    print(found.to_json() if format == "json" else found)
    if html:
        found.to_html(html)
        note(f"Wrote {html}")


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
    table = _granulated(source, columns, scale, missing)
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
    table = _granulated(files.open(data), columns, scale, missing)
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


def _granulated(
    source: Source, columns: ColumnOptions, scale: ScaleOptions, missing: str
) -> "rs.DecisionTable":
    options = columns.arguments()
    if columns.by is None:
        named = [*(columns.numeric or ()), *(columns.nominal or ())]
        options["by"], left_out = default_conditions(
            source, options["decision"], columns.weight, named, columns.seed
        )
        for name, reason in left_out.items():
            note(f"Left out {name!r}: {reason}. To use it, name it in --by.")
    with scale.arguments() as where:
        table = rs.granulate(source, missing=missing, **options, **where)
    if table._counts.decision.classes.is_empty():
        raise DataError(f"No row has a value for {listing(table.decision)}.")
    note_bins(list(table.bins.cuts))
    return table
