"""The rows that a model is fitted on: a whole source, or the training part of a fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from rsframe.bayes.options import Settings
from rsframe.binning.choice import SAMPLE_ROWS
from rsframe.binning.cuts import Method
from rsframe.counting.arguments import Columns
from rsframe.counting.cells import CellCounts, CodedRows, count_tables
from rsframe.counting.counts import Counts
from rsframe.counting.sample import Sample, draw_positions
from rsframe.counting.survey import Survey, list_values
from rsframe.counting.universe import Universe
from rsframe.dtypes import is_ordered
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes
from rsframe.encoding.decision import Decision
from rsframe.errors import ColumnError, DataError, OptionError, listing, warn
from rsframe.io.source import Source
from rsframe.preparation.route import Chosen, Prepared, Request, prepare
from rsframe.runtime.memory import room_for_arrays
from rsframe.runtime.runtime import Runtime

MAX_CLASSES = 1_000
CALIBRATION_ROWS = 20_000

# The granular method smooths between neighbouring bins and merges them afterwards, so it starts
# from a fine grid, with more bins where each class has more rows.
_GRID = Method("quantile", 64, many_values=3, leeway=0.3)
_FINER_GRIDS = {4_000: 128, 16_000: 256}
# It learns from a sample of at most so many rows, and rows times classes.
_MOST_ROWS, _MOST_SCORES, _FEWEST_ROWS = 1_000_000, 16_000_000, 1_000
# What it holds for each sampled row, in bytes, measured with some to spare.
_ROW_BYTES, _COLUMN_BYTES, _CLASS_BYTES = 200, 30, 50


class TrainingRows(Protocol):
    """All that a fit asks of its rows."""

    @property
    def attributes(self) -> Sequence[Attribute]: ...

    @property
    def decision(self) -> Decision:
        """The classes that these rows have."""

    @property
    def class_sizes(self) -> pl.Series: ...

    @property
    def runtime(self) -> Runtime: ...

    def sample(self) -> CodedRows:
        """The rows of `sample_wanted`, as codes."""

    def count(self, tables: Sequence[Axes], with_regions: bool) -> CellCounts:
        """The class counts of each table over all the rows, and some rows to calibrate on."""


@dataclass(frozen=True, eq=False)
class SourceRows:
    """All the rows of a source, as `TrainingRows`."""

    survey: Survey
    attributes: Sequence[Attribute]
    granule: Sequence[Attribute]
    """The attributes whose granules give the prior."""
    drawn: Sample
    seed: int

    @classmethod
    def of(cls, prepared: Prepared, chosen: Chosen, drawn: Sample) -> SourceRows:
        attributes = chosen.among(prepared.by)
        granule = attributes if prepared.prior_by is None else chosen.among(prepared.prior_by)
        return cls(prepared.survey, attributes, granule, drawn, prepared.seed)

    @property
    def decision(self) -> Decision:
        return self.survey.decision

    @property
    def class_sizes(self) -> pl.Series:
        return self.survey.class_sizes

    @property
    def runtime(self) -> Runtime:
        return self.survey.universe.runtime

    def sample(self) -> CodedRows:
        return coded_rows(self.survey.universe, self.attributes, self.drawn)

    def count(self, tables: Sequence[Axes], with_regions: bool) -> CellCounts:
        survey, granule = self.survey, self.granule if with_regions else None
        width = len(self.attributes) + len(self.class_sizes)
        picked = draw_positions(survey, CALIBRATION_ROWS, width, self.seed)
        with self.runtime.step("Counting"):
            return count_tables(
                survey.universe,
                survey.decision,
                survey.rows,
                self.attributes,
                tables,
                granule,
                picked,
            )


def prepare_training(
    source: Source | Counts,
    decision: Columns | None,
    by: Columns | None,
    settings: Settings,
    runtime: Runtime,
    ignore: Columns | None = None,
) -> Prepared:
    """`prepare`, as a model needs it."""
    request = Request(
        decision,
        by,
        weight=settings.weight,
        discretize=settings.discretize,
        numeric=settings.numeric,
        nominal=settings.nominal,
        seed=settings.seed,
        prior_by=settings.prior_by,
        ignore=ignore,
        default_bins=Method() if settings.method == "naive" else _GRID,
        scores_later=True,
        most_classes=MAX_CLASSES,
    )
    prepared = prepare(source, request, runtime)
    survey = prepared.survey
    if not survey.rows:
        raise DataError(f"No row has a value for {listing(survey.decision.names)} to fit on.")
    if survey.weights_look_like_shares:
        warn(
            f"The weights of {survey.rows:,} rows add up to {survey.class_sizes.sum():.4g}, so "
            "they look like shares. The classifier reads them as counts, and smoothing will swamp "
            "them. Multiply them by the number of cases."
        )
    return _with_monotone(prepared, settings.monotone) if settings.monotone else prepared


def _with_monotone(prepared: Prepared, monotone: Mapping[str, Any]) -> Prepared:
    """Check the option, and make sure that its columns are kept and binned."""
    decision, binning = prepared.survey.decision, prepared.binning
    if len(decision.classes) != 2:
        raise OptionError(
            f"monotone needs two classes, and {listing(decision.names)} has "
            f"{len(decision.classes)}. Make the decision a yes or no, or leave monotone out."
        )
    for name, label in monotone.items():
        decision.position(label)
        if name not in prepared.by:
            raise ColumnError(
                f"monotone names {name!r}, which is not among the model's columns: "
                f"{listing(prepared.by)}."
            )
        dtype = prepared.survey.universe.conditions[name][1]
        if name not in binning.given and (name in binning.nominal or not is_ordered(dtype)):
            raise OptionError(
                f"monotone needs a numeric column, and {name!r} is nominal, so its values have no "
                "order. Turn them into numbers, or leave the column out of monotone."
            )
    binning = replace(binning, numeric=binning.numeric | monotone.keys())
    optional = [name for name in prepared.optional if name not in monotone]
    return replace(prepared, binning=binning, optional=optional)


def sample_wanted(prepared: Prepared, settings: Settings) -> tuple[list[str], int]:
    """The columns that the method must see a sample of, and how many rows."""
    if settings.method == "naive":
        return prepared.unsettled, SAMPLE_ROWS
    survey = prepared.survey
    names, n_classes = list(survey.attributes), len(survey.class_sizes)
    room = room_for_arrays(survey.universe.runtime.memory_limit)
    fitting = room // (_ROW_BYTES + _COLUMN_BYTES * len(names) + _CLASS_BYTES * n_classes)
    return names, max(min(_MOST_ROWS, _MOST_SCORES // n_classes, fitting), _FEWEST_ROWS)


def is_sample_thin(class_sizes: pl.Series) -> bool:
    """Whether the granular method must leave rows out of its sample because classes are many."""
    return _MOST_SCORES // len(class_sizes) < min(_MOST_ROWS, class_sizes.sum())


def choose_for_model(prepared: Prepared, sample: Sample) -> Chosen:
    """`Prepared.choose`, with every value listed, since a model has a cell for each."""
    if prepared.binning.method is _GRID:
        per_class = sample.weights.sum() / len(prepared.survey.class_sizes)
        bins = max([_GRID.bins, *(n for rows, n in _FINER_GRIDS.items() if per_class >= rows)])
        binning = replace(prepared.binning, method=replace(_GRID, bins=bins))
        prepared = replace(prepared, binning=binning)
    chosen = prepared.choose(sample)
    raw = [name for name, attribute in chosen.attributes.items() if attribute.values is None]
    return replace(
        chosen, attributes=chosen.attributes | list_values(prepared.survey.universe, raw)
    )


def coded_rows(universe: Universe, attributes: Sequence[Attribute], sample: Sample) -> CodedRows:
    """A sample that has a column for each attribute, as codes."""
    frame = pl.DataFrame({str(at): sample.columns[a.name] for at, a in enumerate(attributes)})
    coded = frame.select(
        universe.coder(attribute).code(pl.col(name), dtype)
        for attribute, (name, dtype) in zip(attributes, frame.schema.items(), strict=True)
    )
    largest = max((attribute.size for attribute in attributes), default=0)
    codes = np.empty((len(attributes), len(sample)), np.min_scalar_type(largest))
    for row, column in zip(codes, coded, strict=True):
        row[:] = column.to_numpy()
    return CodedRows(codes, sample.labels, sample.weights)
