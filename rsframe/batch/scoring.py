"""Score files into Parquet: check the input, write the scores, and report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rsframe.batch import guard
from rsframe.batch.outputs import Job
from rsframe.batch.plan import planned
from rsframe.batch.report import Report
from rsframe.columns import column
from rsframe.counting.arguments import Columns
from rsframe.display.text import counted
from rsframe.encoding.cells import gathered
from rsframe.encoding.inputs import needs_of
from rsframe.engine.plans import Scans, scans_of
from rsframe.errors import DriftError, OptionError, listing, warn
from rsframe.io.atomic import PathLike
from rsframe.io.source import Needs, Source, SourceLike
from rsframe.options import require_known, require_number
from rsframe.prediction.predictor import Predictor
from rsframe.prediction.scoring import kept_columns, open_for_scoring, score_plan
from rsframe.runtime.cluster import slots
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime
from rsframe.runtime.scratch import stored

if TYPE_CHECKING:
    from distributed import Client

_OWN_OPTIONS = ("resume", "max_unknown", "memory_limit", "progress", "client")


def score_parquet(
    predictor: Predictor,
    source: SourceLike,
    target: PathLike,
    keep: Columns | None = None,
    *,
    resume: bool = False,
    max_unknown: float = guard.MAX_UNKNOWN,
    memory_limit: MemoryLimit = None,
    progress: bool | None = None,
    client: Client | None = None,
    **options: Any,
) -> Report:
    """Stream a source through a predictor into files, as `docs/batch-scoring.md` describes.

    `options` are those of `scan`, and those of the predictor's own scoring.
    """
    max_unknown = require_number("max_unknown", max_unknown, 0, 1)
    require_known([n for n in options if get_close_matches(n, _OWN_OPTIONS, 1, 0.8)], _OWN_OPTIONS)
    runtime = Runtime.of(memory_limit, client, progress)
    opened = open_for_scoring(source, options)
    if opened.data is not None:
        slots(client)
        runtime = runtime.local()
    kept = _carried(opened, keep)
    needs = dict.fromkeys(() if keep is None else kept) | dict(
        needs_of(predictor.attributes, opened)
    )
    with runtime.bounded():
        opened, scans = _repeatable(opened.settled(needs), dict.fromkeys(kept) | needs)
        watched = guard.watched_columns(predictor, opened)
        inputs = [(each.values, each.dtype) for each in watched]
        transform = partial(score_plan, predictor, inputs=inputs, look_up=gathered, **options)
        # Folders' names carry partition columns even if they are not kept, so they may clash too.
        if keys := {key: column(key) for key in opened.partition_columns if key not in kept}:
            transform(opened.frame(), kept=keys)
        given = sorted((name, value) for name, value in options.items() if value is not None)
        stamp = {"model": predictor.fingerprint, "options": repr(given)}
        job = Job(partial(transform, kept=kept), needs, stamp, runtime)
        with planned(opened, scans, target, job) as batch:
            unknowns = guard.count_unknowns(batch.portions, watched, max_unknown)
            if finding := unknowns.finding(max_unknown):
                raise DriftError(
                    f"{finding} Nothing was written. Repair the input, or raise max_unknown "
                    f"(--max-unknown) from {max_unknown:g}; 1 accepts any batch."
                )
            outcome = batch.run(resume=resume)
            name = f"{options.get('prefix') or ''}prediction"
            predicted = _predicted(predictor, outcome.files, name)
    if empty_rows := sum(part.empty_rows for part in opened.parts):
        warn(f"Left out {counted(empty_rows, 'row')} of only separators in {opened.label}.")
    return Report(
        target=os.fspath(target),
        model=predictor.fingerprint,
        rows=batch.rows,
        files=len(outcome.files),
        skipped=outcome.skipped,
        removed=outcome.removed,
        empty_rows=empty_rows,
        predicted=predicted,
        columns=unknowns.shares(),
    )


def _carried(source: Source, keep: Columns | None) -> dict[str, pl.Expr]:
    kept = kept_columns(source, keep)
    if computed := [name for name, expr in kept.items() if not expr.meta.is_column_selection()]:
        # Files are scored apart, so a rank or a running sum would depend on how they are split.
        raise OptionError(
            f"keep takes columns as they are, but {listing(computed)} is computed. "
            "Add it to a LazyFrame, and score that."
        )
    return kept


def _repeatable(source: Source, used: Needs) -> tuple[Source, Scans]:
    """What a user's LazyFrame reads. One that may hold a stream is run once, to a scratch file."""
    if not isinstance(source.data, pl.LazyFrame) or source.behind or source.locations:
        return source, Scans()
    if (scans := scans_of(source.data)).is_opaque:
        with source.reading():
            rows = stored(source.data.select(map(column, used or source.columns)))
        source = replace(source, data=rows)
    return source, scans


def _predicted(predictor: Predictor, files: Sequence[Path], name: str) -> pl.DataFrame:
    """Count the predictions in the output itself, which takes in the files that were skipped."""
    written = pl.scan_parquet(list(files), glob=False, hive_partitioning=False)
    groups = written.group_by(column(name).alias("class")).agg(rows=pl.len().cast(pl.Int64))
    found = groups.collect(engine="streaming")
    classes = predictor.decision.classes
    totals = dict(zip(map(repr, found["class"]), found["rows"], strict=True))
    rows = pl.Series([totals.get(repr(each), 0) for each in classes])
    sizes = None if predictor.training is None else pl.Series(predictor.training.classes)
    share = rows / max(1, rows.sum())
    return pl.DataFrame(
        {
            "class": classes,
            "rows": rows,
            "share": share,
            "training_share": share.clear(len(share)) if sizes is None else sizes / sizes.sum(),
        }
    )
