"""The rows that a model is fitted on: a whole source, or the training part of a fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import polars as pl

from rsframe.bayes import granular
from rsframe.bayes.options import Settings
from rsframe.binning.choice import SAMPLE_ROWS
from rsframe.binning.cuts import Method
from rsframe.counting.arguments import Columns
from rsframe.counting.cells import CellCounts, CodedRows, count_tables
from rsframe.counting.counts import Counts
from rsframe.counting.sample import Sample, draw_positions
from rsframe.counting.survey import Survey, list_values
from rsframe.counting.universe import Universe
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes
from rsframe.encoding.decision import Decision
from rsframe.errors import DataError, listing, warn
from rsframe.io.source import Source
from rsframe.preparation.route import Chosen, Prepared, Request, prepare
from rsframe.runtime.runtime import Runtime

MAX_CLASSES = 1_000
CALIBRATION_ROWS = 20_000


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
    # The granular method smooths between neighbouring bins, so it does best on a fine grid.
    grid = Method("quantile", granular.GRID_BINS, many_values=granular.ORDERED_FROM)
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
        default_bins=Method() if settings.method == "naive" else grid,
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
    return prepared


def sample_wanted(prepared: Prepared, settings: Settings) -> tuple[list[str], int]:
    """The columns that the method must see a sample of, and how many rows."""
    if settings.method == "granular":
        return list(prepared.survey.attributes), granular.SAMPLE_ROWS
    return prepared.unsettled, SAMPLE_ROWS


def choose_for_model(prepared: Prepared, sample: Sample) -> Chosen:
    """`Prepared.choose`, with every value listed, since a model has a cell for each."""
    chosen = prepared.choose(sample)
    raw = [name for name, attribute in chosen.attributes.items() if attribute.values is None]
    return replace(
        chosen, attributes=chosen.attributes | list_values(prepared.survey.universe, raw)
    )


def coded_rows(universe: Universe, attributes: Sequence[Attribute], sample: Sample) -> CodedRows:
    """A sample that has a column for each attribute, as codes."""
    codes = np.empty((len(attributes), len(sample)), np.uint32)
    for at, attribute in enumerate(attributes):
        values = sample.columns[attribute.name]
        codes[at] = pl.select(
            universe.coder(attribute).code(pl.lit(values), values.dtype)
        ).to_series()
    return CodedRows(codes, sample.labels, sample.weights)
