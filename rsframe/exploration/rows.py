"""The rows under exploration: all of them counted, and a sample kept for the searches."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from rsframe.analysis.granulation import granulate
from rsframe.analysis.table import DecisionTable
from rsframe.binning.choice import SAMPLE_ROWS
from rsframe.columns import column, free_name
from rsframe.counting.granules import count_now
from rsframe.counting.sample import Sample
from rsframe.counting.survey import Survey
from rsframe.counting.universe import COUNT, open_universe
from rsframe.dtypes import nan_as_null
from rsframe.errors import DataError, listing
from rsframe.io.source import Source, open_source
from rsframe.preparation.repeats import repeats_are_copies, without_copies
from rsframe.preparation.route import Prepared, Request, prepare
from rsframe.preparation.screening import Reason
from rsframe.runtime.runtime import Runtime

MAX_CLASSES = 100
_DETAILS = {
    Reason.IDENTIFIER: "has a value of its own in nearly every row",
    Reason.DATE: "is a date; its month, weekday or hour may serve",
    Reason.NESTED: "holds lists or structs",
    Reason.OBJECTS: "holds Python objects of several types",
    Reason.PARTITION: "comes from the names of the folders; name it in by to examine it",
}


@dataclass(frozen=True)
class Finding:
    """Something about a column that the reader should know."""

    column: str
    kind: str
    detail: str


@dataclass(frozen=True, eq=False)
class ExploredRows:
    """A source as the exploration sees it."""

    request: Request
    prepared: Prepared
    table: DecisionTable
    """All the rows, on the columns that are kept."""
    sample: pl.DataFrame
    """Some or all of the rows, with their own values, the decision and any weight."""
    weight: str | None
    sample_table: DecisionTable
    left_out: list[Finding]
    has_copies: bool
    """Whether rows are repeated, or weighted as if they were, beyond what is natural."""
    copies: int
    """The rows that were taken out of the sample, because they only repeat another."""

    @property
    def is_sampled(self) -> bool:
        return self.sample.height + self.copies < self.prepared.survey.rows

    @cached_property
    def sampled_class_sizes(self) -> pl.Series:
        """The weight of each class that the sample has, in no set order."""
        size = pl.len() if self.weight is None else column(self.weight).sum()
        classes = self.sample.group_by(map(column, self.table.decision))
        return classes.agg(size.alias(free_name(COUNT, self.table.decision)))[:, -1]

    def for_segments(self) -> DecisionTable:
        """The largest table in which no row gives away another's class.

        It has the values themselves if the sample holds every row. The search then learns its own
        ranges, apart from the rows that it tests on.
        """
        if self.is_sampled or self.request.discretize != "auto" or self.prepared.binning.nominal:
            return self.sample_table if self.has_copies else self.table
        return granulate(
            self.sample, self.table.decision, self.table.attributes, weight=self.weight
        )

    def count_undecided(self) -> int:
        """The source's rows that are not counted: they have no decision, or a weight of 0."""
        survey = self.prepared.survey
        if survey.universe.belongs is None:
            return 0
        with survey.universe.reading():
            return int(survey.universe.frame.select(pl.len()).collect().item()) - survey.rows


def read_rows(source: Source, request: Request, runtime: Runtime) -> ExploredRows:
    """Survey, sample, leave out the columns that can explain nothing, and count."""
    prepared = prepare(source, replace(request, most_classes=MAX_CLASSES), runtime)
    survey = prepared.survey
    _require_something_to_explain(survey)
    sample = prepared.sample(prepared.by, SAMPLE_ROWS)
    chosen = prepared.choose(sample)

    left_out = [
        Finding(name, why.name.lower(), _DETAILS[why]) for name, why in chosen.left_out.items()
    ]
    left_out += _constants(survey, sample)
    gone = {finding.column for finding in left_out}
    names = [name for name in prepared.by if name not in gone]
    if not names:
        reasons = "".join(f" {each.column!r} {each.detail}." for each in left_out[:5])
        raise DataError(f"No column is left that could explain the decision.{reasons}")

    drawn, sample = len(sample), replace(sample, columns={n: sample.columns[n] for n in names})
    attributes = chosen.attributes
    if has_copies := repeats_are_copies(sample):
        sample = without_copies(sample)
        # Cuts that follow the classes would have learned from the copies too.
        attributes = attributes | prepared.binning.learn(sample, prepared.to_bin(names))
    kept = [attributes[name] for name in names]
    table = sample_table = DecisionTable(count_now(survey.universe, kept, survey.decision))
    frame, weight = _as_frame(survey, sample)
    if has_copies or drawn < survey.rows:
        rows = open_universe(open_source(frame), table.decision, names, weight=weight)
        sample_table = DecisionTable(count_now(rows, kept, survey.decision))
    copies = drawn - len(sample)
    return ExploredRows(
        request, prepared, table, frame, weight, sample_table, left_out, has_copies, copies
    )


def _as_frame(survey: Survey, sample: Sample) -> tuple[pl.DataFrame, str | None]:
    """The sample in the data's own terms, and the name of its weights."""
    frame = pl.DataFrame(sample.columns).hstack(survey.decision.frame()[sample.labels])
    if survey.universe.weight is None:
        return frame, None
    weights = pl.Series(free_name(COUNT, frame.columns), sample.weights)
    is_whole = survey.class_sizes.dtype.is_integer() and (weights % 1 == 0).all()
    return frame.hstack([weights.cast(pl.Int64) if is_whole else weights]), weights.name


def _constants(survey: Survey, sample: Sample) -> list[Finding]:
    """The columns with one value. A sample can only suggest them, so all rows are checked."""
    universe, found = survey.universe, []
    for name, values in sample.columns.items():
        if values.n_unique() > 1:
            continue
        rows = universe.select(nan_as_null(*universe.conditions[name]).alias("value"))
        with universe.reading():
            distinct = rows.select(pl.col("value").n_unique()).collect().item()
        if distinct == 1:
            detail = "is empty" if values.has_nulls() else "has the same value in every row"
            found.append(Finding(name, "constant", detail))
    return found


def _require_something_to_explain(survey: Survey) -> None:
    names, labels = listing(survey.decision.names), survey.decision.labels()
    if not labels:
        raise DataError(f"No row has a value for {names}, so there is nothing to explore.")
    if len(labels) == 1:
        raise DataError(f"{names} is {labels[0]!r} in every row, so there is nothing to explain.")
    if survey.weights_look_like_shares:
        raise DataError(
            "The weights look like shares, and an exploration needs counts to tell patterns from "
            "chance. Multiply them by the number of cases, or use granulate, which takes shares."
        )
