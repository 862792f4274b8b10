"""Score files into files: check the input, write the scores, and report."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import polars as pl

from rsframe.batch import drift
from rsframe.batch.census import watched_columns
from rsframe.batch.outputs import COUNTED, Job
from rsframe.batch.plan import planned
from rsframe.batch.report import Report
from rsframe.columns import Typed, column
from rsframe.counting.arguments import Columns
from rsframe.display.text import counted
from rsframe.encoding.cells import gathered
from rsframe.encoding.inputs import needs_of
from rsframe.engine.plans import Scans, scans_of
from rsframe.errors import DriftError, OptionError, listing, warn
from rsframe.io.atomic import PathLike
from rsframe.io.source import Needs, Source, SourceLike
from rsframe.options import require_known, require_number
from rsframe.prediction.memo import Memo
from rsframe.prediction.predictor import Predictor
from rsframe.prediction.scoring import kept_columns, open_for_scoring, transform_of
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
    max_unknown: float = drift.MAX_UNKNOWN,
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
        watched = watched_columns(predictor, opened)
        inputs = [(each.values, each.dtype) for each in watched]
        # Folders' names carry partition columns even if they are not kept, so they may clash too.
        if keys := {key: column(key) for key in opened.partition_columns if key not in kept}:
            transform_of(predictor, inputs, keys, gathered, options)
        given = sorted((name, value) for name, value in options.items() if value is not None)
        stamp = {"model": predictor.fingerprint, "options": repr(given)}
        job = Job(_Scoring(predictor, inputs, kept, options), needs, stamp, runtime)
        with planned(opened, scans, target, job) as batch:
            columns = drift.inspect(batch.portions, watched, max_unknown, runtime)
            if message := drift.refusal(columns, max_unknown):
                raise DriftError(
                    f"{message} Nothing was written. Repair the input, or raise max_unknown "
                    f"(--max-unknown) from {max_unknown:g}; 1 accepts any batch."
                )
            warnings = drift.warnings_of(columns) if max_unknown < 1 else []
            if empty_rows := sum(part.empty_rows for part in opened.parts):
                rows = counted(empty_rows, "row")
                warnings.append(f"Left out {rows} of only separators in {opened.label}.")
            # A caller who turns warnings into errors keeps the earlier output.
            for message in warnings:
                warn(message)
            outcome = batch.run(resume=resume)
    return Report(
        target=os.fspath(target),
        model=predictor.fingerprint,
        rows=batch.rows,
        files=outcome.files,
        skipped=outcome.skipped,
        removed=outcome.removed,
        empty_rows=empty_rows,
        predicted=_predicted(predictor, outcome.counts),
        columns=drift.shares(columns),
        worst_file=drift.worst_file(columns),
        warnings=tuple(warnings),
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


@dataclass(frozen=True, eq=False)
class _Scoring:
    """The kept columns and the scores, with the prediction as `COUNTED`, asked for or not."""

    predictor: Predictor
    inputs: Sequence[Typed]
    kept: dict[str, pl.Expr]
    options: dict[str, Any]
    memo: Memo = field(default_factory=Memo)
    """Building the expressions takes longer than scoring a small file, so all files share them."""

    def __call__(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return self.memo.recall(None, None, lambda: self._built(frame))(frame)

    def _built(self, first: pl.LazyFrame) -> Callable[[pl.LazyFrame], pl.LazyFrame]:
        kept, options = self.kept, self.options
        asked = transform_of(self.predictor, self.inputs, kept, gathered, options)
        name = f"{options.get('prefix') or ''}prediction"
        is_all = options.get("outputs") is None
        outputs = [name] if is_all else asked(first).collect_schema().names()[len(kept) :]
        if name in outputs:
            return lambda frame: asked(frame).with_columns(column(name).alias(COUNTED))
        # A kept column may have the prediction's name, so the kept ones go by number for a moment.
        apart = {f"{COUNTED}.{at}": old for at, old in enumerate(kept)}
        renamed = {new: kept[old].alias(new) for new, old in apart.items()}
        options = options | {"outputs": [*outputs, name]}
        more = transform_of(self.predictor, self.inputs, renamed, gathered, options)
        return lambda frame: more(frame).rename({name: COUNTED} | apart)


def _predicted(predictor: Predictor, counts: Counter[str]) -> pl.DataFrame:
    """A row for each class, and one with a null class for any rows that have no prediction."""
    classes, training = predictor.decision.classes, predictor.training
    if counts[repr(None)]:
        classes = classes.extend_constant(None, 1)
    rows = pl.Series([counts[repr(each)] for each in classes], dtype=pl.Int64)
    trained = None if training is None else training.classes / training.classes.sum()
    return pl.DataFrame({"class": classes, "rows": rows}).with_columns(
        share=rows / max(1, counts.total()), training_share=pl.lit(trained).cast(pl.Float64)
    )
