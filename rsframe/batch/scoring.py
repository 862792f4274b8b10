"""Score files into Parquet: check the input, write the scores, and report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from rsframe.batch import guard
from rsframe.batch.outputs import Job
from rsframe.batch.plan import plan_batch
from rsframe.batch.report import Report
from rsframe.columns import column
from rsframe.counting.arguments import Columns
from rsframe.encoding.cells import gathered
from rsframe.encoding.inputs import needs_of
from rsframe.errors import OptionError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.source import ReadOptions, SourceLike, open_source
from rsframe.measures.thresholds import ThresholdsLike, as_thresholds
from rsframe.prediction import scoring
from rsframe.prediction.predictor import Predictor
from rsframe.runtime.memory import bounded

if TYPE_CHECKING:
    from distributed import Client


# Left alone, Polars reads further ahead of the writer the more threads it has.
_STREAMING_MEMORY = 600_000_000


def score_parquet(
    predictor: Predictor,
    source: SourceLike,
    target: PathLike,
    keep: Columns | None = None,
    *,
    prefix: str = "",
    thresholds: ThresholdsLike = None,
    target_class: Any = None,
    explain: int = 0,
    resume: bool = False,
    max_unknown: float = 0.5,
    progress: bool | None = None,
    client: Client | None = None,
    **read: Unpack[ReadOptions],
) -> Report:
    """Stream a source through a model into Parquet, keeping the rows' order.

    A failure leaves earlier output whole, and no partial file.

    Parameters
    ----------
    target
        One file if it ends in ``.parquet``, and otherwise a folder that mirrors the inputs.
    keep, prefix, thresholds, target_class, explain
        As in `Model.score`.
    resume
        Skip output files that the same model and options made from the same input.
    max_unknown
        Write nothing, and raise `DriftError`, if a column's share of null and unseen values has
        risen by more than this since training, in a batch or a file of at least 100 rows.
    progress
        Show a bar on standard error. By default it shows in a terminal.
    client
        A Dask client, whose workers share the caller's file system.
    **read
        As in `scan`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from rsframe import fit
    >>> model = fit(pl.DataFrame({"a": [0, 0, 1], "y": ["no", "no", "yes"]}), "y")
    >>> with TemporaryDirectory() as folder:
    ...     report = model.score_parquet(pl.DataFrame({"a": [0, 1, 1, 7]}), folder)
    >>> report.columns.select("column", "unseen").rows()
    [('a', 0.25)]
    """
    if not (isinstance(max_unknown, Real) and 0 <= float(max_unknown) <= 1):
        raise OptionError(f"max_unknown is a share from 0 to 1, not {max_unknown!r}.")
    opened = open_source(source, **read)
    inputs = needs_of(predictor.attributes, opened)
    kept = scoring.kept_columns(opened, keep)
    if computed := [name for name, expr in kept.items() if not expr.meta.is_column_selection()]:
        # Files are scored apart, so a rank or a running sum would depend on how they are split.
        raise OptionError(
            f"keep takes columns as they are, but {listing(computed)} is computed. "
            "Add it to a LazyFrame, and score that."
        )
    needs = dict.fromkeys(() if keep is None else kept) | dict(inputs)
    opened = opened.settled(needs)
    watched = guard.watched_columns(predictor, opened)

    options = {
        "prefix": prefix,
        "thresholds": thresholds,
        "target_class": target_class,
        "explain": explain,
    }
    transform = partial(_scored, predictor, watched, kept, options)
    # The folders' names carry partition columns even if they are not kept, so they may clash too.
    if keys := {key: column(key) for key in opened.partition_columns if key not in kept}:
        _scored(predictor, watched, keys, options, opened.frame())
    verdict = thresholds is not None and (as_thresholds(thresholds), target_class)
    stamp = {"model": predictor.fingerprint, "options": repr((prefix, verdict, explain))}
    batch = plan_batch(opened, target, Job(transform, needs, stamp), client)

    unknowns = guard.count_unknowns(batch.pieces, watched, max_unknown)
    unknowns.guard(max_unknown)
    # A LazyFrame may hold a join or a sort, which so tight a bound would only slow down.
    with bounded(_STREAMING_MEMORY if opened.files else None):
        outcome = batch.run(resume=resume, progress=progress, label="Scoring")
    return Report(
        target=os.fspath(target),
        model=predictor.fingerprint,
        rows=sum(piece.rows for piece in batch.pieces),
        files=len(outcome.files),
        skipped=outcome.skipped,
        removed=outcome.removed,
        predicted=_predicted(predictor, outcome.files, f"{prefix}prediction"),
        columns=unknowns.shares(),
    )


def _scored(
    predictor: Predictor,
    watched: Sequence[guard.Watched],
    kept: dict[str, pl.Expr],
    options: dict[str, Any],
    frame: pl.LazyFrame,
) -> pl.LazyFrame:
    inputs = [(column(each.column), each.dtype) for each in watched]
    return scoring.score_plan(predictor, frame, inputs, kept, gathered, **options)


def _predicted(predictor: Predictor, files: Sequence[Path], name: str) -> pl.DataFrame:
    """Count the predictions in the output itself, which takes in the files that were skipped."""
    written = pl.scan_parquet(list(files), glob=False, hive_partitioning=False)
    groups = written.group_by(column(name).alias("class")).agg(rows=pl.len().cast(pl.Int64))
    found = groups.collect()
    classes = predictor.decision.classes
    totals = dict(zip(map(repr, found["class"]), found["rows"], strict=True))
    rows = pl.Series([totals.get(repr(each), 0) for each in classes])
    sizes = predictor.training.classes
    share = rows / max(1, rows.sum())
    return pl.DataFrame(
        {
            "class": classes,
            "rows": rows,
            "share": share,
            "training_share": sizes / sizes.sum(),
        }
    )
