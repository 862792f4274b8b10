"""The groups of options that several commands share, and their Python arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from rsframe.analysis.relations.relation import Relation
from rsframe.cli.parsing import (
    column_or_sql,
    column_pairs,
    given,
    number,
    pairs,
    sql_expression,
    threshold_pair,
)
from rsframe.errors import OptionError
from rsframe.io.source import Source, open_source
from rsframe.measures.thresholds import Thresholds
from rsframe.runtime.cluster import connected

type Names = Annotated[list[str] | None, Parameter(consume_multiple=True)]
type Data = Annotated[
    list[str],
    Parameter(help="Files, folders or globs: Parquet, Arrow, NDJSON, CSV, Excel or ARFF."),
]
type Output = Annotated[str, Parameter(alias="-o")]
type TableFile = Annotated[str | None, Parameter(alias="-o")]
type Missing = Literal["value", "drop", "any"]
type Binning = Literal["auto", "mdlp", "canopy", "quantile", "width", "discernibility", "none"]


def _group(title: str) -> Any:
    return Parameter(name="*", group=Group.create_ordered(title))


@_group("Columns")
@dataclass(frozen=True)
class ColumnOptions:
    """Which columns play which part.

    Parameters
    ----------
    decision
        The column to explain or predict, or SQL such as "delay > 15". Several make one decision.
    by
        The conditions. By default all other columns, less identifiers and dates.
    ignore
        Further columns for that default to leave out, such as one that leaks the decision.
    weight
        A column of row counts.
    discretize
        How numeric columns are binned. By default auto, except for segments.
    numeric
        Columns to bin, however few their values.
    nominal
        Columns never to bin.
    seed
        Picks samples and folds.
    """

    decision: Names = None
    by: Names = None
    ignore: Names = None
    weight: str | None = None
    discretize: Binning | None = None
    numeric: Names = None
    nominal: Names = None
    seed: int = 0

    def arguments(self, source: Source, binning: Binning = "auto") -> dict[str, Any]:
        if not self.decision:
            raise OptionError("Name the column to explain or predict with --decision.")
        binning = self.discretize or binning
        return {
            **vars(self),
            "decision": [column_or_sql(text, source) for text in self.decision],
            "by": self.by and [column_or_sql(text, source) for text in self.by],
            "discretize": None if binning == "none" else binning,
        }


@_group("The model")
@dataclass(frozen=True)
class ModelOptions:
    """How a model is fitted.

    Parameters
    ----------
    max_group
        The most columns in one term. 1 gives a classic scorecard.
    monotone
        COLUMN=CLASS: as the column rises, the probability of the class never falls.
    prior_by
        The columns whose granules give the prior.
    smoothing
        For the naive method, the count added to every value, or "tuned". By default 1.
    missing
        Learn from nulls, or skip them, as the naive method does by default.
    """

    max_group: int | None = None
    monotone: Names = None
    prior_by: Names = None
    smoothing: str | None = None
    missing: Literal["skip", "value"] | None = None

    def arguments(self, source: Source) -> dict[str, Any]:
        options = given(vars(self))
        if self.smoothing not in (None, "tuned"):
            options["smoothing"] = number(options["smoothing"], "--smoothing")
        if self.monotone:
            options["monotone"] = column_pairs(self.monotone, source, "--monotone", "COLUMN=CLASS")
        return options


@_group("Limits on rules")
@dataclass(frozen=True)
class RuleLimits:
    """Which rules count.

    Parameters
    ----------
    min_support
        Only rules with at least this many rows.
    min_certainty
        Only rules that are right at least this often.
    min_lift
        Only rules that make their class this many times as likely.
    max_conditions
        In a short list of rules, the most conditions in one.
    """

    min_support: float | None = None
    min_certainty: float | None = None
    min_lift: float | None = None
    max_conditions: int | None = None


@_group("Relations between rows")
@dataclass(frozen=True)
class RelationOptions:
    """How rows relate, where they need not be equal.

    Parameters
    ----------
    gain
        Columns in which more is better.
    cost
        Columns in which less is better.
    within
        COLUMN=RADIUS: values this close count as alike.
    order
        The classes from worst to best, if they are text.
    """

    gain: Names = None
    cost: Names = None
    within: Names = None
    order: Names = None

    def relation(self, source: Source, missing: str) -> Relation | None:
        if self == RelationOptions() and missing != "any":
            return None
        radii = column_pairs(self.within or [], source, "--within", "COLUMN=RADIUS")
        return Relation(
            gain=[source.find(name) for name in self.gain or ()],
            cost=[source.find(name) for name in self.cost or ()],
            within={source.find(name): number(r, "--within") for name, r in radii.items()},
            missing="any" if missing == "any" else "value",
            order=self.order,
        )


@_group("One class, and verdicts")
@dataclass(frozen=True)
class VerdictOptions:
    """Accept, defer or reject.

    Parameters
    ----------
    target_class
        The class that verdicts, reasons and ranking metrics concern.
    thresholds
        ALPHA BETA: accept at a calibrated probability of ALPHA, and reject at BETA.
    miss
        In place of --thresholds, the cost of missing a row of the class.
    false_alarm
        With --miss, the cost of accepting a row that is not of the class.
    defer
        With --miss, the cost of leaving a row to a person.
    """

    target_class: str | None = None
    thresholds: Names = None
    miss: float | None = None
    false_alarm: float | None = None
    defer: float | None = None

    def arguments(self) -> dict[str, Any]:
        thresholds: Any = threshold_pair(self.thresholds)
        if (self.miss, self.false_alarm, self.defer) != (None, None, None):
            if thresholds or self.miss is None or self.false_alarm is None:
                raise OptionError("Give both --miss and --false-alarm, or else --thresholds.")
            costs = {"miss": self.miss, "false_alarm": self.false_alarm, "defer": self.defer}
            thresholds = Thresholds.from_errors(**given(costs))
        return given({"thresholds": thresholds, "target_class": self.target_class})


@_group("Large data")
@dataclass(frozen=True)
class ScaleOptions:
    """Where the counting happens.

    Parameters
    ----------
    memory_limit
        The most memory to use, such as 2GB.
    scheduler
        The address of a Dask scheduler, whose workers can read the files.
    """

    memory_limit: str | None = None
    scheduler: str | None = None

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        with connected(self.scheduler) as client:
            yield {"memory_limit": self.memory_limit, "client": client}


@_group("Reading files")
@dataclass(frozen=True)
class FileOptions:
    """Which rows to read, and what a text or Excel file leaves open.

    Parameters
    ----------
    where
        A SQL condition that rows must meet, such as "month <= 6".
    separator
        The character between fields, or "tab".
    encoding
        The encoding, if it is not UTF-8.
    skip_rows
        Lines above the header.
    skip_footer
        Rows to leave out at the end.
    has_header
        Whether the first row names the columns.
    decimal_comma
        Whether 1,5 is one and a half.
    null_values
        Further values that mean missing.
    date_format
        How dates are spelled, such as %d/%m/%Y.
    text_columns
        Columns to keep as text.
    sheet
        A workbook's sheet, by name or by position from 1.
    storage_options
        KEY=VALUE settings for cloud URLs.
    """

    where: str | None = None
    separator: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    has_header: bool | None = None
    decimal_comma: bool | None = None
    null_values: Names = None
    date_format: str | None = None
    text_columns: Names = None
    sheet: str | None = None
    storage_options: Names = None

    def open(self, data: list[str]) -> Source:
        options = given(vars(self) | {"where": None})
        if self.storage_options:
            options["storage_options"] = pairs(
                self.storage_options, "--storage-options", "KEY=VALUE"
            )
        source = open_source(data, **options)
        return source if self.where is None else source.filtered(sql_expression(self.where, source))
