"""The groups of options that several commands share, and their Python arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

from cyclopts import Group, Parameter

from rsframe.cli.output import note
from rsframe.errors import OptionError, listing
from rsframe.io.source import Source, open_source
from rsframe.runtime.cluster import connected

Names: TypeAlias = Annotated[list[str] | None, Parameter(consume_multiple=True)]
Data: TypeAlias = Annotated[
    list[str], Parameter(help="Files, folders or globs: Parquet, Arrow, NDJSON, CSV or Excel.")
]
Output: TypeAlias = Annotated[str, Parameter(alias="-o")]
Method: TypeAlias = Literal["naive", "granular"]


def _group(title: str) -> Any:
    return Parameter(name="*", group=Group.create_ordered(title))


@_group("Columns")
@dataclass(frozen=True)
class ColumnOptions:
    """Which columns play which part.

    Parameters
    ----------
    decision
        The column to explain or predict. Several make one combined decision.
    by
        The conditions. By default all other columns, less identifiers and dates.
    weight
        A column of row counts.
    discretize
        How numeric columns are binned.
    numeric
        Columns to bin, however few their values.
    nominal
        Columns never to bin.
    seed
        Picks samples and folds.
    """

    decision: Names = None
    by: Names = None
    weight: str | None = None
    discretize: Literal["auto", "mdlp", "canopy", "quantile", "width", "none"] = "auto"
    numeric: Names = None
    nominal: Names = None
    seed: int = 0

    def arguments(self) -> dict[str, Any]:
        if not self.decision:
            raise OptionError("Name the column to explain or predict with --decision.")
        return vars(self) | ({"discretize": None} if self.discretize == "none" else {})


@_group("The model")
@dataclass(frozen=True)
class ModelOptions:
    """How a model is fitted.

    Parameters
    ----------
    prior_by
        The columns whose granules give the prior.
    smoothing
        The count added to every value, or "tuned".
    missing
        Skip nulls, as the naive method does by default, or learn from them.
    """

    prior_by: Names = None
    smoothing: str | None = None
    missing: Literal["skip", "value"] | None = None

    def arguments(self) -> dict[str, Any]:
        as_is = self.smoothing in (None, "tuned")
        return vars(self) | (
            {} if as_is else {"smoothing": number(str(self.smoothing), "--smoothing")}
        )


@_group("Three-way decisions")
@dataclass(frozen=True)
class VerdictOptions:
    """Accept, defer or reject.

    Parameters
    ----------
    thresholds
        ALPHA BETA: accept at a calibrated probability of ALPHA, and reject at BETA.
    target_class
        The class to accept or reject. By default the predicted class is accepted or deferred.
    """

    thresholds: Names = None
    target_class: str | None = None

    def arguments(self) -> dict[str, Any]:
        return {"thresholds": threshold_pair(self.thresholds), "target_class": self.target_class}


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
    """What a text or Excel file leaves open.

    Parameters
    ----------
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
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.storage_options:
            given["storage_options"] = pairs(self.storage_options, "--storage-options", "KEY=VALUE")
        return open_source(data, **given)


def number(text: str, option: str) -> float:
    """A number from the command line."""
    try:
        return float(text)
    except ValueError:
        raise OptionError(f"{option} needs a number, not {text!r}.") from None


def pairs(items: list[str], option: str, form: str) -> dict[str, str]:
    """Items of the form NAME=VALUE. They are not quoted back, as they may be secrets."""
    if not all("=" in item for item in items):
        raise OptionError(f"{option} takes items of the form {form}.")
    return dict(item.split("=", 1) for item in items)


def threshold_pair(items: list[str] | None) -> tuple[float, float] | None:
    """`--thresholds 0.9 0.1` or `--thresholds 0.9,0.1`."""
    if items is None:
        return None
    numbers = [number(part, "--thresholds") for item in items for part in item.split(",")]
    if len(numbers) != 2:
        raise OptionError("--thresholds takes two numbers, alpha and beta, such as 0.9 0.1.")
    return numbers[0], numbers[1]


def prior_of(text: str) -> str | dict[str, float]:
    """A prior's name, or CLASS=MASS items joined by commas."""
    if "=" not in text:
        return text
    # From the right, because a class such as <=50K has an equals sign of its own.
    items = (item.rpartition("=") for item in text.split(","))
    return {name: number(mass, "--prior") for name, _, mass in items}


def note_bins(binned: list[str]) -> None:
    """Say which columns were binned."""
    if binned:
        note(f"Binned {listing(binned)}. To take values as they are, add --discretize none.")
