"""Fit a model: survey, sample, choose, and count."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.bayes import granular, naive
from rsframe.bayes.held_out import HeldOutScores, Performance
from rsframe.bayes.learned import LEAST_NULLS, Learned, code_axes
from rsframe.bayes.model import Model
from rsframe.bayes.options import Prior, Settings
from rsframe.bayes.priors import resolve_prior
from rsframe.bayes.rows import (
    SourceRows,
    TrainingRows,
    choose_for_model,
    is_sample_thin,
    prepare_training,
    sample_wanted,
)
from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns, open_argument
from rsframe.counting.cells import CodedRows
from rsframe.counting.universe import CLASS
from rsframe.encoding.cells import Axes, shape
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
    ignore: Columns | None = None,
    method: str = "granular",
    max_group: int | None = None,
    monotone: Mapping[str, Any] | None = None,
    prior: Prior = "blended",
    prior_by: Columns | None = None,
    smoothing: float | str | None = None,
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
    ignore
        Further columns for that default to leave out, such as those known only after the decision.
    method
        "granular" fits smooth tables for single attributes and for small groups of them.
        "naive" is naive Bayes: quicker to fit, and usually less accurate.
    max_group
        The most attributes in one table of the granular method, by default 4. With 1, the model
        is a scorecard with at most ten rows for each attribute.
    monotone
        For the granular method and two classes, a mapping from numeric column to class. As the
        column rises, the probability of that class never falls, in any row.
    prior
        "blended", "rough", "frequency", "uniform", a mapping from class to mass, or a function
        from the `approximations()` frame to masses.
    prior_by
        The columns whose granules give the prior. By default, those of `by`.
    smoothing
        The naive method's count added to every value, by default 1. "tuned" picks one for each
        attribute.
    discretize, numeric, nominal
        How numeric columns are binned, as in `rs.discretize`. Columns that given cuts do not
        cover get "auto". With None, every value is a category.
    missing
        "skip" ignores nulls, and is the naive method's default. "value" learns from them in each
        column that has at least 30.
    seed
        Picks the samples and the held-out rows.

    Examples
    --------
    >>> frame = pl.DataFrame({"debt": range(200)}).with_columns(bad=pl.col("debt") >= 150)
    >>> model = fit(frame, "bad", by="debt", monotone={"debt": True})
    >>> model.score(pl.DataFrame({"debt": [20, 180]}))["prediction"].to_list()
    [False, True]
    """
    settings = Settings(
        method=method,
        prior=prior,
        smoothing=smoothing,
        max_group=max_group,
        monotone=monotone,
        missing=missing,
        seed=seed,
        prior_by=prior_by,
        discretize=discretize,
        numeric=numeric,
        nominal=nominal,
        weight=weight,
    )
    runtime = Runtime.of(memory_limit, client, progress)
    rows = source._counts if isinstance(source, DecisionTable) else open_argument(source, read, fit)
    prepared = prepare_training(rows, decision, by, settings, runtime, ignore)
    sample = prepared.sample(*sample_wanted(prepared, settings))
    chosen = choose_for_model(prepared, sample)
    learned = fit_rows(SourceRows.of(prepared, chosen, sample), settings)
    report_left_out(chosen.left_out)
    return Model(learned, {name: str(reason) for name, reason in chosen.left_out.items()})


def fit_rows(rows: TrainingRows, settings: Settings) -> Learned:
    """Learn the model's tables, count the rows in their cells, and settle the prior."""
    singles = code_axes(rows.attributes, settings.nulls)
    _limit_size(singles, len(rows.class_sizes))
    is_naive = settings.method == "naive"
    tables, held_out = ([], None) if is_naive or not singles else _learn_tables(rows, settings)
    counted = rows.count([*singles, *(each.axes for each in tables)], settings.needs_regions)

    classes = rows.class_sizes.alias("size").to_frame().with_row_index(CLASS)
    if counted.regions is not None:
        classes = classes.hstack(counted.regions.select("lower", "upper"))
    strengths = (naive.strength_for(counts[:-1], settings.smoothing) for counts in counted.tables)
    learned = Learned(
        attributes=tuple(rows.attributes),
        decision=rows.decision,
        missing=settings.nulls,
        classes=classes,
        prior=resolve_prior(settings.prior, rows.decision, classes),
        counts=tuple(counted.tables),
        strengths=tuple(strengths) if is_naive else (),
        tables=None if is_naive else tuple(tables),
        held_out=held_out or counted.sample,
    )
    if held_out and settings.max_group != 1 and is_sample_thin(rows.class_sizes):
        return _or_counted_tables(learned, counted.sample)
    return learned


def _or_counted_tables(learned: Learned, sample: CodedRows) -> Learned:
    """The model, or naive Bayes' tables in its place if they do better for having seen all rows."""
    singles = learned.counts[: len(learned.attributes)]
    strengths = tuple(naive.strength_for(counts[:-1], "tuned") for counts in singles)
    plain = replace(learned, counts=singles, strengths=strengths, tables=None, held_out=sample)
    rival = replace(
        learned,
        counts=singles * 2,
        tables=tuple(granular.Scores(term.axes, term.table) for term in plain.terms),
        held_out=plain.held_out_evidence(),
    )
    own, other = (Performance.of(m.held_out_scores(), m.frequencies) for m in (learned, rival))
    return rival if other.log_loss < own.log_loss else learned


def _learn_tables(
    rows: TrainingRows, settings: Settings
) -> tuple[list[granular.Scores], HeldOutScores]:
    """The granular method, on a sample of the rows."""
    n_classes = len(rows.class_sizes)
    # A fold may have only one of the two classes, and then has nothing to learn.
    monotone = settings.monotone if settings.monotone and n_classes == 2 else {}
    directions = {name: 2 * rows.decision.position(label) - 1 for name, label in monotone.items()}
    with rows.runtime.step("Learning the tables"):
        sample, columns = rows.sample(), []
        for attribute, codes in zip(rows.attributes, sample.codes, strict=True):
            known = attribute.size + (settings.nulls == "value")
            is_rare = 0 < sample.weights[codes == attribute.size].sum() < LEAST_NULLS
            learned = attribute.size if is_rare else known
            bins = 0 if attribute.cuts is None else attribute.size
            columns.append(granular.Column(known, learned, bins, directions.get(attribute.name, 0)))
        max_group = settings.max_group or granular.MAX_GROUP
        return granular.learn(sample, columns, n_classes, max_group, settings.seed)


def _limit_size(tables: Sequence[Axes], n_classes: int) -> None:
    """Refuse a model whose tables would not fit in memory."""
    cells = n_classes * sum(math.prod(shape(axes)) for axes in tables)
    if cells > MAX_CELLS:
        raise LimitError(
            f"The model would hold {cells:,} counts (values × classes), and the limit is "
            f"{MAX_CELLS:,}. Leave the columns with the most values out of by, or merge classes."
        )
