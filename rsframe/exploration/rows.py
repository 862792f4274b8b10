"""The rows under exploration: all of them counted, and a sample kept for the searches."""

from dataclasses import dataclass

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes.columns import choose_attributes, unfit_dtypes, without_unfit
from rsframe.binning.choice import SAMPLE_ROWS, Binning, Discretize, choose_binning
from rsframe.columns import free_name
from rsframe.counting.arguments import Columns, resolve
from rsframe.counting.granules import count_now
from rsframe.counting.sample import Sample, take_sample
from rsframe.counting.survey import Survey, take_survey
from rsframe.counting.universe import COUNT, Universe, open_universe
from rsframe.dtypes import nan_as_null
from rsframe.encoding.attribute import Attribute
from rsframe.errors import DataError, listing
from rsframe.io.source import Source, open_source

MAX_CLASSES = 100


@dataclass(frozen=True)
class Finding:
    """Something about a column that the reader should know."""

    column: str
    kind: str
    detail: str


@dataclass(frozen=True, eq=False)
class Rows:
    """A source as the exploration sees it."""

    survey: Survey
    discretize: Discretize
    binning: Binning
    table: DecisionTable
    """All the rows, on the columns that are kept."""
    sample: pl.DataFrame
    """Some or all of the rows, with their own values, the decision and any weight."""
    weight: str | None
    sample_table: DecisionTable
    left_out: list[Finding]

    @property
    def is_sampled(self) -> bool:
        return self.sample.height < self.survey.rows

    @property
    def undecided(self) -> int:
        """The source's rows that are not counted: they have no decision, or a weight of 0."""
        universe = self.survey.universe
        if universe.belongs is None:
            return 0
        with universe.source.reading(universe.needs):
            return int(universe.frame.select(pl.len()).collect().item()) - self.survey.rows


def read_rows(
    source: Source,
    decision: Columns,
    by: Columns | None,
    *,
    ignore: Columns,
    weight: str | pl.Expr | None,
    discretize: Discretize,
    numeric: Columns | None,
    nominal: Columns | None,
    seed: int,
) -> Rows:
    """Survey, sample, leave out the columns that can explain nothing, and count."""
    universe = open_universe(source, decision, by, weight=weight)
    ignored = resolve(source, ignore, "ignore")
    universe = universe.keeping(name for name in universe.conditions if name not in ignored)
    binning = choose_binning(universe, discretize, numeric, nominal)
    spoken_for = binning.named
    optional = [name for name in universe.conditions if by is None and name not in spoken_for]
    left_out = [_unfit(universe, name) for name in unfit_dtypes(universe, optional)]
    unfit = {finding.column for finding in left_out}
    universe = without_unfit(universe, unfit)

    survey = take_survey(universe, most_classes=MAX_CLASSES, skip=binning.given)
    _require_classes(survey)
    if survey.weights_look_like_shares:
        raise DataError(
            "The weights look like shares, and an exploration needs counts to tell patterns from "
            "chance. Multiply them by the number of cases, or use granulate, which takes shares."
        )
    sample = take_sample(survey, list(universe.conditions), SAMPLE_ROWS, seed)
    chosen = choose_attributes(survey, binning, set(optional) - unfit, sample)
    evidence = "has a value of its own in nearly every row"
    evidence += " of the sample" * (len(sample) < survey.rows)
    identifiers = [name for name in universe.conditions if name in chosen.left_out]
    left_out += [Finding(name, "identifier", evidence) for name in identifiers]
    left_out += _constants(survey, sample)
    gone = {finding.column for finding in left_out}
    kept = [chosen.attributes[name] for name in universe.conditions if name not in gone]
    if not kept:
        reasons = "".join(f" {each.column!r} {each.detail}." for each in left_out[:5])
        raise DataError(f"No column is left that could explain the decision.{reasons}")

    table = _counted(survey.universe, kept, survey)
    frame, weights = _as_frame(survey, sample, table.attributes)
    sample_table = table
    if frame.height < survey.rows:
        rows = open_universe(open_source(frame), table.decision, table.attributes, weight=weights)
        sample_table = _counted(rows, kept, survey)
    return Rows(survey, discretize, binning, table, frame, weights, sample_table, left_out)


def _counted(universe: Universe, attributes: list[Attribute], survey: Survey) -> DecisionTable:
    return DecisionTable(count_now(universe, attributes, survey.decision))


def _as_frame(survey: Survey, sample: Sample, names: list[str]) -> tuple[pl.DataFrame, str | None]:
    """The sample in the data's own terms, and the name of its weights."""
    frame = pl.DataFrame({name: sample.columns[name] for name in names})
    frame = frame.hstack(survey.decision.frame()[sample.labels])
    if survey.universe.weight is None:
        return frame, None
    weights = pl.Series(free_name(COUNT, frame.columns), sample.weights)
    return frame.hstack([weights.cast(survey.class_sizes.dtype)]), weights.name


def _unfit(universe: Universe, name: str) -> Finding:
    if universe.conditions[name][1].is_nested():
        return Finding(name, "nested", "holds lists or structs")
    return Finding(name, "date", "is a date; its month, weekday or hour may serve")


def _constants(survey: Survey, sample: Sample) -> list[Finding]:
    """The columns with one value. A sample can only suggest them, so all rows are checked."""
    universe, found = survey.universe, []
    for name, values in sample.columns.items():
        if values.n_unique() > 1:
            continue
        rows = universe.select(nan_as_null(*universe.conditions[name]).alias("value"))
        with universe.source.reading(universe.needs):
            distinct = rows.select(pl.col("value").n_unique()).collect().item()
        if distinct == 1:
            detail = "is empty" if values.has_nulls() else "has the same value in every row"
            found.append(Finding(name, "constant", detail))
    return found


def _require_classes(survey: Survey) -> None:
    names, labels = listing(survey.decision.names), survey.decision.labels()
    if not labels:
        raise DataError(f"No row has a value for {names}, so there is nothing to explore.")
    if len(labels) == 1:
        raise DataError(f"{names} is {labels[0]!r} in every row, so there is nothing to explain.")
