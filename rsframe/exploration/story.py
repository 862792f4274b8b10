"""The sections of a report, for a reader who knows no rough-set theory."""

from functools import partial

import polars as pl

from rsframe.display.document import Block, Heading, Plot, Points, Prose, Table
from rsframe.display.text import counted
from rsframe.exploration import prediction, wording
from rsframe.exploration.results import Results
from rsframe.exploration.strongest import strongest

_MOST_COLUMNS = 12


def title(report: Results) -> str:
    """The question that the report answers."""
    return f"What determines {wording.joined(report.decision)}?"


def sections(report: Results, opening: str) -> list[Block]:
    """The whole report. `opening` heads its first section, the summary."""
    answers = _in_short, _findings, _importance, _rules, _reasons, _accuracy
    theory = _dependency, _regions, _priors
    return [Heading(opening), *(block for part in answers + theory for block in part(report))]


def _in_short(report: Results) -> list[Block]:
    scope = (
        f"This looks at {counted(report.rows, 'row')} in "
        f"{counted(report.approximations.height, 'class')}"
    )
    sizes = _by_class(report, report.approximations)[:, 1]
    if sizes.sum() != report.rows:
        scope += ", and counts each row by its weight"
    if report.undecided:
        scope += f". It leaves out {counted(report.undecided, 'row')} with no decision or weight"
    if report.sampled:
        scope += '. What is marked "sample" comes from fewer rows, drawn at random'
    scope += ". Patterns need not be causes."
    return [Points(wording.summary(report)), _plot(report, "flow"), Prose(scope)]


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


def _importance(report: Results) -> list[Block]:
    heading = _sampled_heading("The columns that matter", report.searched_rows)
    useful = report.importance.filter((pl.col("importance") >= 0.0005) | pl.col("selected"))
    if useful.is_empty():
        return [
            heading,
            Prose("No column removes any uncertainty about rows that it has not seen."),
        ]
    useful = useful.sort("selected", descending=True, maintain_order=True)
    shown = useful.head(max(_MOST_COLUMNS, len(report.reduct))).select(
        column="attribute",
        chosen=pl.when("selected").then(pl.lit("yes")).otherwise(pl.lit("")),
        alone="alone",
        added="added",
    )
    text = (
        "The share of the uncertainty about the decision that a column removes, tested on held-out "
        "rows: alone, and when added to the other chosen columns. Columns are chosen one by one "
        "until no other clearly helps, which gives a reduct."
    )
    blocks: list[Block] = [heading, Prose(text), Table(shown, ["alone", "added"])]
    idle = report.importance.join(useful, on="attribute", how="anti", maintain_order="left")
    notes = []
    if weaker := useful["attribute"][shown.height :].to_list():
        notes.append(f"Weaker: {wording.joined(weaker)}.")
    if idle.height:
        notes.append(f"No help, alone or added: {wording.joined(idle['attribute'].to_list())}.")
    blocks += [Prose(" ".join(notes))] if notes else []
    caption = "Unlike the table, this is not held out, so the full 100% may include noise."
    return blocks + ([_plot(report, "reduct", caption)] if len(report.reduct) > 1 else [])


def _rules(report: Results) -> list[Block]:
    heading, rules = (
        _sampled_heading("The strongest rules", report.searched_rows),
        strongest(report.algorithm),
    )
    if rules.is_empty():
        return [heading, Prose("No short rule does clearly better than chance.")]
    text = (
        "Certainty is how often a rule is right, to set against the class's overall share. "
        "Coverage is how much of the class it finds, and support is that in rows. All are counted "
        "on the rows that the rules were found in."
    )
    if rules.height < len(report.algorithm):
        text += f" These are the best {rules.height:,} of {len(report.algorithm):,}."
    # The conditions come last, where their length cannot push the figures off a terminal.
    table = rules.rename({"then": "decision", "usual": "overall", "if": "where"}).select(
        "decision", "certainty", "overall", "coverage", "support", "where"
    )
    shares = ["certainty", "overall", "coverage"]
    return [heading, Prose(text), Table(table, shares), _plot(report, "rules")]


def _reasons(report: Results) -> list[Block]:
    reasons = strongest(report.reasons)
    if reasons.is_empty():
        return []
    table = reasons.select(
        pl.col("then").alias("among rows with"),
        pl.col("if").alias("this is common"),
        share="coverage",
        overall="matched",
    )
    return [
        _sampled_heading("The reasons for each decision", report.searched_rows),
        Prose("Rules read backward: what is more common in a class than among all the rows."),
        Table(table, ["share", "overall"]),
    ]


def _accuracy(report: Results) -> list[Block]:
    folds = report.evaluation.folds.height
    text = (
        f"Each row is predicted by a model that was fitted without it ({folds}-fold "
        "cross-validation). Balanced accuracy gives every class the same say, however small. "
        "The folds are random, so rows from another time or place may be harder."
    )
    classes = prediction.by_class(report.evaluation)
    actual = classes["actual"]
    names = wording.class_names(
        actual.struct.unnest() if len(report.decision) > 1 else actual.to_frame()
    )
    return [
        _sampled_heading("How well it can be predicted", report.tested_rows),
        Prose(text),
        Table(report.accuracy.rename({"recall": "balanced"}), ["accuracy", "balanced"]),
        Prose("How much of each class the granular model finds:"),
        Table(classes.select(names, "rows", "found"), ["found"]),
        _plot(report, "confusion"),
        *_terms(report),
        _plot(report, "explanation", "An example: the first of the tested rows."),
    ]


def _terms(report: Results) -> list[Block]:
    """What the model uses, which can show joint effects that the search for a reduct missed."""
    influence = pl.col("influence")
    terms = report.terms.filter(influence > influence.max() / 10)["term"].head(6).to_list()
    if not terms or not prediction.beats_guessing(report.evaluation):
        return []
    together = ", where × joins columns that act together" * any(" × " in term for term in terms)
    return [Prose(f"The model leans most on {wording.joined(terms)}{together}.")]


def _dependency(report: Results) -> list[Block]:
    binned = ", with numbers put into ranges" if report.table.bins.cuts else ""
    text = (
        f"Rows that agree on every column form a group, or granule{binned}. A row is settled if "
        "its whole group is in one class. The settled share is the dependency, γ."
    )
    tolerant = f"with {wording.exceptions(report.tolerance)}"
    table = pl.DataFrame(
        {
            "columns": wording.columns_of(view, report),
            "groups": view.granules,
            "rows alone": view.alone,
            "settled": view.dependency,
            "by chance": view.shuffled,
            tolerant: view.tolerant,
        }
        for view in report.views
    )
    return [
        Heading("How far the columns settle it"),
        Prose(text),
        Table(table, table.columns[2:]),
        Points(wording.dependency(report)),
    ]


def _regions(report: Results) -> list[Block]:
    def table(approximations: pl.DataFrame) -> pl.DataFrame:
        frame = _by_class(report, approximations)
        frame.columns = ["class", "rows", "lower", "upper", "boundary", "accuracy"]
        return frame.select("class", "rows", "lower", "boundary", "upper")

    view = report.views[-1]
    text = (
        f"Going by {wording.columns_of(view, report)}, the lower region of a class holds the rows "
        "that are surely in it: their whole group is. The boundary holds the rows whose group is "
        "partly in it. The upper region is both, so it holds every row that may be."
    )
    if view.is_inflated:
        text += " Here the lower regions are partly due to chance."
    blocks: list[Block] = [Heading("Sure and doubtful rows"), Prose(text)]
    blocks.append(table(report.approximations))
    if view.is_noisy:
        allowing = f"The same, allowing {wording.exceptions(report.tolerance)} in a group:"
        blocks += [Prose(allowing), table(report.tolerant_approximations)]
    caption = f"Allowing {wording.exceptions(report.tolerance)}." if view.is_noisy else ""
    return [*blocks, _plot(report, "regions", caption)]


def _priors(report: Results) -> list[Block]:
    table = _by_class(report, report.priors)
    table.columns = ["class", "frequency", "mass", "rough", "blended"]
    text = (
        "A prior is the chance of a class before anything is known of the row. Frequency is its "
        "share of the rows. The rough prior favours classes with large lower regions. The blended "
        "prior, which models use by default, follows it only as far as the boundaries are thin."
    )
    if table["rough"].has_nulls():
        text += " Here no class has a lower region, so there is no rough prior."
    elif (table["rough"] == 0).any():
        text += " A class with a rough prior of 0 would never be predicted under it."
    elif report.views[-1].dependency == 1:
        text += " Here no group is mixed, so all three are equal."
    shares = ["frequency", "rough", "blended"]
    return [Heading("Priors"), Prose(text), Table(table.select("class", *shares), shares)]


def _by_class(report: Results, frame: pl.DataFrame) -> pl.DataFrame:
    """A frame with its decision columns as one of text, and the others named by position."""
    columns, width = frame.get_columns(), len(report.decision)
    figures = (values.alias(str(at)) for at, values in enumerate(columns[width:]))
    return pl.DataFrame([wording.class_names(pl.DataFrame(columns[:width])), *figures])


def _sampled_heading(text: str, rows: int | None) -> Heading:
    return Heading(text, f"sample of {rows:,} rows" if rows else "")


def _plot(report: Results, kind: str, caption: str = "") -> Plot:
    return Plot(partial(report.plot, kind), caption)
