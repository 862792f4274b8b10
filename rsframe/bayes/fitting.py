"""Fit a model: survey, sample, choose, and count."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes import granular, naive
from rsframe.bayes.learned import HeldOut, Learned, known_codes, table_axes
from rsframe.bayes.model import Model
from rsframe.bayes.options import Prior, Settings
from rsframe.bayes.priors import resolve_prior
from rsframe.bayes.rows import (
    SourceRows,
    TrainingRows,
    choose_for_model,
    prepare_training,
    sample_wanted,
)
from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns, open_argument
from rsframe.counting.cells import CellCounts, CodedRows
from rsframe.counting.universe import CLASS
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, shape
from rsframe.encoding.decision import Decision
from rsframe.errors import LimitError
from rsframe.io.source import ReadOptions, SourceLike
from rsframe.preparation.screening import report_left_out
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

if TYPE_CHECKING:
    from distributed import Client

MAX_CELLS = 50_000_000


def fit(
    source: SourceLike | DecisionTable,
    decision: Columns | None = None,
    by: Columns | None = None,
    *,
    method: str = "naive",
    prior: Prior = "blended",
    prior_by: Columns | None = None,
    smoothing: float | str = 1.0,
    discretize: Discretize = "auto",
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    missing: str | None = None,
    weight: str | pl.Expr | None = None,
    seed: int = 0,
    memory_limit: MemoryLimit = None,
    client: Client | None = None,
    progress: bool | None = None,
    **read: Unpack[ReadOptions],
) -> Model:
    """Fit a classifier to a source's rows, or to a `DecisionTable`'s counts.

    Parameters
    ----------
    source, decision, weight, memory_limit, client, progress, **read
        As for `granulate`. A table has its own decision and weights, and keeps its bins.
    by
        The columns to use. The default leaves out identifiers and dates, and says so.
    method
        "naive" has one table for each attribute. "granular" weighs the tables and adds some for
        small groups of attributes. It takes longer to fit, and is usually more accurate.
    prior
        "blended", "rough", "frequency", "uniform", a mapping from class to mass, or a function
        from the `approximations()` frame to masses.
    prior_by
        The columns whose granules give the prior. By default, those of `by`.
    smoothing
        The naive method's count added to every value. "tuned" picks one for each attribute.
    discretize, numeric, nominal
        How numeric columns are binned, as in `rs.discretize`. Columns that given cuts do not
        cover get "auto". With None, every value is a category.
    missing
        "skip" ignores nulls, and is the naive method's default. "value" learns from them.
    seed
        Picks the samples that cuts, groups and calibration are learned from.

    Examples
    --------
    >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 0, 1], "class": ["no", "no", "yes"]})
    >>> scored = fit(frame, "class").score(pl.DataFrame({"a": [2], "b": [0]}))
    >>> round(scored["p_no"].item() * 11, 9)
    9.0
    """
    settings = Settings(
        method, prior, smoothing, missing, seed, prior_by, discretize, numeric, nominal, weight
    )
    runtime = Runtime.of(memory_limit, client, progress)
    rows = source._counts if isinstance(source, DecisionTable) else open_argument(source, read, fit)
    prepared = prepare_training(rows, decision, by, settings, runtime)
    sample = prepared.sample(*sample_wanted(prepared, settings))
    chosen = choose_for_model(prepared, sample)
    learned = fit_rows(SourceRows.of(prepared, chosen, sample), settings)
    report_left_out(chosen.left_out)
    return Model(learned, {name: str(reason) for name, reason in chosen.left_out.items()})


def fit_rows(rows: TrainingRows, settings: Settings) -> Learned:
    """Choose the model's tables, count them, and settle the prior."""
    attributes, n_classes = rows.attributes, len(rows.class_sizes)
    _limit_size(table_axes(attributes, settings.nulls, None), n_classes)
    recipe, held_out = None, None
    if settings.method == "granular" and attributes:
        with rows.runtime.step("Learning the tables"):
            recipe, held_out = _learn_recipe(attributes, rows.sample(), n_classes, settings)
    counted = rows.count(table_axes(attributes, settings.nulls, recipe), settings.needs_regions)
    return _learn(attributes, rows.decision, rows.class_sizes, counted, settings, recipe, held_out)


def _learn(
    attributes: Sequence[Attribute],
    decision: Decision,
    class_sizes: pl.Series,
    counted: CellCounts,
    settings: Settings,
    recipe: granular.Recipe | None = None,
    held_out: HeldOut | None = None,
) -> Learned:
    """A model's state, from the counts of its `table_axes`."""
    classes = class_sizes.alias("size").to_frame().with_row_index(CLASS)
    if counted.regions is not None:
        classes = classes.hstack(counted.regions.select("lower", "upper"))
    strengths = [
        naive.tuned_strength(counts[:-1]) if settings.smoothing == "tuned" else settings.smoothing
        for counts in counted.tables[: len(attributes)]
    ]
    return Learned(
        attributes=tuple(attributes),
        decision=decision,
        missing=settings.nulls,
        classes=classes,
        prior=resolve_prior(settings.prior, decision, classes),
        counts=tuple(counted.tables),
        strengths=tuple(map(float, strengths)),
        recipe=recipe,
        held_out=held_out or HeldOut(counted.sample),
    )


def _learn_recipe(
    attributes: Sequence[Attribute], rows: CodedRows, n_classes: int, settings: Settings
) -> tuple[granular.Recipe, HeldOut]:
    """The granular method's groups and weights, and its honest scores of the sample."""
    recipe, scores = granular.learn(
        rows.codes,
        [known_codes(attribute, settings.nulls) for attribute in attributes],
        [0 if attribute.cuts is None else attribute.size for attribute in attributes],
        rows.labels,
        rows.weights,
        n_classes,
        settings.seed,
    )
    return recipe, HeldOut(rows, np.asarray(scores, np.float64))


def _limit_size(tables: Sequence[Axes], n_classes: int) -> None:
    """Refuse a model whose tables would not fit in memory."""
    cells = n_classes * sum(math.prod(shape(axes)) for axes in tables)
    if cells > MAX_CELLS:
        raise LimitError(
            f"The model would hold {cells:,} counts (values × classes), and the limit is "
            f"{MAX_CELLS:,}. Leave the columns with the most values out of by, or merge classes."
        )
