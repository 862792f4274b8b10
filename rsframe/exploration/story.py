"""The sections of a report, for a reader who knows no rough-set theory."""

from functools import partial

import polars as pl

from rsframe.display.document import Block, Heading, Plot, Points, Prose, Table, percent
from rsframe.display.text import counted
from rsframe.exploration import prediction, wording
from rsframe.exploration.rates import useful
from rsframe.exploration.results import Results

_FEWEST_CHARTS = 4
_TENTHS_SHOWN = [0, 1, 2, 4, 9]


def title(report: Results) -> str:
    """The question that the report answers."""
    return f"What determines {wording.joined(report.decision)}?"


def sections(report: Results, opening: str) -> list[Block]:
    """The whole report. `opening` heads its first section, the summary."""
    parts = _in_short, _segments, _importance, _findings, _ranking, _rough_sets
    return [Heading(opening), *(block for part in parts for block in part(report))]


def _in_short(report: Results) -> list[Block]:
    sizes = report._rows.prepared.survey.class_sizes
    scope = f"This looks at {counted(report.rows, 'row')} in {counted(len(sizes), 'class')}"
    if sizes.sum() != report.rows:
        scope += ", and counts each row by its weight"
    scope += f". It is about {report._target_in_words}, which is {percent(report._overall_rate)}"
    scope += " of them" + "; the target option picks another class" * (len(sizes) > 2)
    if report.undecided:
        scope += f". It leaves out {counted(report.undecided, 'row')} with no decision or weight"
    if report.sampled:
        scope += '. What is marked "sample" comes from fewer rows, drawn at random'
    return [Points(wording.summary(report)), Prose(f"{scope}. Patterns need not be causes.")]


def _segments(report: Results) -> list[Block]:
    return [Heading(f"Where {report._target_in_words} is most common"), *report.segments._blocks()]


def _importance(report: Results) -> list[Block]:
    heading = _sampled_heading("The columns that matter", report.searched_rows)
    helpful = useful(report.importance)
    if helpful.is_empty():
        return [
            heading,
            Prose("No column removes any uncertainty about rows that it has not seen."),
        ]
    shown = helpful.head(report.rates["column"].n_unique())
    table = shown.join(_highest_rates(report), "attribute", "left", maintain_order="left").select(
        pl.col("attribute").alias("column"),
        pl.when("selected").then(pl.lit("yes")).otherwise(pl.lit("")).alias("chosen"),
        "alone",
        "added",
        pl.col("rate").alias("highest rate"),
        pl.col("value").fill_null("").alias("at"),
    )
    text = (
        "The share of the uncertainty about the decision that a column removes on held-out rows: "
        "alone, and when added to the other chosen columns. Columns are chosen one by one until "
        "no other clearly helps."
    )
    notes = []
    if weaker := helpful["attribute"][shown.height :].to_list():
        notes.append(f"Weaker: {wording.joined(weaker)}.")
    if idle := [
        name for name in report.importance["attribute"] if name not in helpful["attribute"]
    ]:
        notes.append(f"No help, alone or added: {wording.joined(idle)}.")
    # Charts stand in pairs. A column that was not chosen mostly repeats one that was.
    names = shown["attribute"].head(
        max(_FEWEST_CHARTS, (int(shown["selected"].sum()) + 1) // 2 * 2)
    )
    return [
        heading,
        Prose(text),
        Table(table, ["alone", "added", "highest rate"]),
        *([Prose(" ".join(notes))] if notes else []),
        *(Plot(partial(report.plot, "rates", column=name), is_small=True) for name in names),
    ]


def _highest_rates(report: Results) -> pl.DataFrame:
    """Each column's value with the highest rate, among those that hold at least 1% of the rows."""
    rows = pl.col("rows")
    common = report.rates.filter(rows >= rows.sum().over("column") / 100)
    best = common.sort("rate", descending=True, maintain_order=True).unique("column", keep="first")
    return best.rename({"column": "attribute"})


def _findings(report: Results) -> list[Block]:
    if report.findings.is_empty():
        return []
    blocks: list[Block] = [Heading("Columns to know about"), Points(wording.findings(report))]
    if "likely leak" in report.findings["kind"]:
        advice = (
            "A leak is a column that is filled in after the decision, or copied from it. Only you "
            "can tell it from a true cause. To leave one out, name it in the ignore option."
        )
        blocks.append(Prose(advice))
    return blocks


def _ranking(report: Results) -> list[Block]:
    heading = _sampled_heading("How well the default model ranks", report.tested_rows)
    held_out = report.held_out
    if report._trial.target is None:
        return [heading, Prose(f"The sample has no row with {report._target_in_words} to rank.")]
    blocks: list[Block] = [heading, Prose(wording.model_figures(report))]
    if not prediction.ranks_better_than_chance(held_out):
        return [*blocks, _plot(report, "confusion")]
    tenths = held_out.gains().with_columns(
        top=pl.format("{}%", pl.col("bin") * 10),
        rate=pl.col("rate").cum_sum() / pl.col("bin"),
        lift=(pl.col("lift").cum_sum() / pl.col("bin")).round(1),
    )
    table = tenths.filter(pl.row_index().is_in(_TENTHS_SHOWN)).select(
        pl.col("top").alias("the surest"), "rate", "lift", pl.col("captured").alias("class found")
    )
    influence = pl.col("influence")
    terms = report.terms.filter(influence > influence.max() / 10)["term"].head(6).to_list()
    together = ", where × joins columns that act together" * any(" × " in term for term in terms)
    example = f"A typical row with {report._target_in_words}: half of those score higher."
    return [
        *blocks,
        Table(table, ["rate", "class found"]),
        Prose(f"The model leans most on {wording.joined(terms)}{together}."),
        _plot(report, "gains", is_small=True),
        _plot(report, "calibration", is_small=True),
        _plot(report, "explanation", example),
    ]


def _rough_sets(report: Results) -> list[Block]:
    view, binned = report.views[-1], ", with numbers put into ranges" * bool(report.table.bins.cuts)
    text = (
        f"Rows that agree on every column form a group, or granule{binned}. A row is settled if "
        "its whole group is in one class. The settled share is the dependency, γ."
    )
    legend = (
        f"Going by {wording.columns_of(view, report)}, a class's lower region holds the rows that "
        "are surely in it, and its upper region all that may be. The rough prior favours classes "
        "with large lower regions. Models blend it with the frequency."
    )
    regions, priors = (_by_class(report, each) for each in (report.approximations, report.priors))
    table = regions[:, :4].hstack(priors.select(frequency="0", rough="2", blended="3"))
    table = table.rename({"0": "rows", "1": "lower", "2": "upper"})
    if view.is_noisy:
        tolerant = _by_class(report, report.tolerant_approximations)["1"].alias("nearly sure")
        table = table.insert_column(3, tolerant)
        legend += (
            f" Nearly sure is the lower region allowing {wording.exceptions(report.tolerance)}."
        )
    return [
        Heading("How far the columns settle it"),
        Prose(text),
        Points(wording.dependency(report)),
        Prose(legend),
        Table(table, ["frequency", "rough", "blended"]),
        _plot(report, "flow"),
    ]


def _by_class(report: Results, frame: pl.DataFrame) -> pl.DataFrame:
    """A frame with its decision columns as one of text, and the others named by position."""
    columns, width = frame.get_columns(), len(report.decision)
    figures = (values.alias(str(at)) for at, values in enumerate(columns[width:]))
    return pl.DataFrame([wording.class_names(pl.DataFrame(columns[:width])), *figures])


def _sampled_heading(text: str, rows: int | None) -> Heading:
    return Heading(text, f"sample of {rows:,} rows" if rows else "")


def _plot(report: Results, kind: str, caption: str = "", *, is_small: bool = False) -> Plot:
    return Plot(partial(report.plot, kind), caption, is_small)
