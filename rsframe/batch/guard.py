"""Null and unseen values in a batch, against the share of them in training.

The classifier skips such values, so broken input scores without complaint: a stray leading space
makes every string unseen, and every prediction falls back towards the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.batch.portions import Portion, grouped, joined, measure, ungrouped, windows
from rsframe.dtypes import is_missing
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.inputs import inputs_of, needs_of
from rsframe.errors import listing, warn
from rsframe.io.source import Source
from rsframe.prediction.predictor import Predictor

MIN_ROWS = 100
"""In fewer rows than this, a high share of unknown values may well be chance."""

MAX_UNKNOWN = 0.5

_EXACT_ROWS = 300_000
# A window costs about half as much as its row group, whatever its length.
_WINDOW_ROWS = 8192
_ROWS_PER_WINDOW = 1_000_000
_WINDOWS = range(4, 65)
_NOTICEABLE_RISE = 0.05
# The chance that under a quarter of these rows are unknown, where half of all are, is 1 in 80,000.
_GLANCE = np.random.default_rng(0).random(64)
_KNOWN: WeakKeyDictionary[Predictor, list[tuple[str, frozenset[object] | None, float | None]]]
_KNOWN = WeakKeyDictionary()

Shares = NDArray[np.float64]


@dataclass(frozen=True)
class Watched:
    """A column of the batch, with what the model knows of it."""

    column: str
    values: pl.Expr
    dtype: pl.DataType
    attribute: Attribute
    """Its bins, or just the values that occurred in training."""
    training_null: float | None

    @property
    def allowed_null(self) -> float:
        """With no training counts to go by, no share of nulls is a surprise."""
        return 1 if self.training_null is None else self.training_null


@dataclass(frozen=True)
class Unknowns:
    """For each portion and column, how many values are null and how many unseen."""

    portions: Sequence[Portion]
    watched: Sequence[Watched]
    null: Shares
    unseen: Shares

    def shares(self) -> pl.DataFrame:
        """A row for each column: `column`, `null`, `unseen` and `training_null`."""
        rows = max(1, sum(portion.rows for portion in self.portions))
        return pl.DataFrame(
            {
                "column": pl.Series([each.column for each in self.watched], dtype=pl.String),
                "null": self.null.sum(axis=0) / rows,
                "unseen": self.unseen.sum(axis=0) / rows,
                "training_null": pl.Series([w.training_null for w in self.watched], dtype=float),
            }
        )

    def finding(self, max_unknown: float) -> str | None:
        """Describe a batch or a file whose unknown share has risen by more than the limit."""
        rows = np.array([portion.rows for portion in self.portions])
        extra_null = self.null - np.outer(rows, [each.allowed_null for each in self.watched])
        everything = list(range(len(rows)))
        by_file = [list(same) for _, same in groupby(everything, lambda at: self.portions[at].path)]
        # Nulls often gather in some files. Those count against a file only as far as the whole
        # batch has more than its due, or a table split by region would fail on its own rows.
        surplus = extra_null.sum(axis=0)
        for scope in [everything, *by_file]:
            size = rows[scope].sum()
            own = extra_null[scope].sum(axis=0)
            own = np.where([each.training_null is None for each in self.watched], 0, own)
            rise = self.unseen[scope].sum(axis=0) + np.minimum(own, np.maximum(surplus, 0))
            if (
                size >= MIN_ROWS
                and (risen := np.flatnonzero(rise / size > max_unknown + 1e-12)).size
            ):
                return self._described(scope, risen.tolist())
        return None

    def _described(self, scope: list[int], risen: list[int]) -> str:
        at, watched = risen[0], self.watched[risen[0]]
        rows = sum(self.portions[portion].rows for portion in scope)
        null, unseen = self.null[scope, at].sum() / rows, self.unseen[scope, at].sum() / rows
        worst = self.portions[max(scope, key=lambda p: self.null[p, at] + self.unseen[p, at])]
        where = worst.source.label
        if len({self.portions[portion].path for portion in scope}) > 1:
            where = f"the batch, most of all in {where}"
        message = (
            f"Column {watched.column!r} is {null:.0%} null and {unseen:.0%} unseen in {where}."
        )
        if watched.training_null is not None:
            message += f" In training it was {watched.training_null:.0%} null."
        if examples := _unseen_examples(worst, watched):
            message += (
                f" Unseen values include {listing(examples)}, where the model knows "
                f"{listing(watched.attribute.listing, most=3)}."
            )
        if others := [self.watched[other].column for other in risen[1:]]:
            message += f" The same goes for {listing(others)}."
        return message


def warn_if_broken(predictor: Predictor, source: Source, max_unknown: float = MAX_UNKNOWN) -> None:
    """Warn of rows that the guard would stop in a batch job."""
    frame = source.data
    if max_unknown >= 1 or (
        isinstance(frame, pl.DataFrame) and _looks_sound(predictor, frame, max_unknown)
    ):
        return
    needs = needs_of(predictor.attributes, source)
    source = source.settled(needs)
    unknowns = count_unknowns(
        measure(source, needs), watched_columns(predictor, source), max_unknown
    )
    if finding := unknowns.finding(max_unknown):
        warn(f"{finding} Such values say nothing, so the predictions may be poor.")


def _looks_sound(predictor: Predictor, frame: pl.DataFrame, max_unknown: float) -> bool:
    """A glance at a few rows, which costs less than planning a query. It errs towards doubt."""
    if frame.height < MIN_ROWS:
        return True
    drawn = frame[(_GLANCE * frame.height).astype(np.int64)]
    if predictor not in _KNOWN:
        _KNOWN[predictor] = [(a.name, _known_values(a), null) for a, null in _as_trained(predictor)]
    for name, known, null in _KNOWN[predictor]:
        if (found := drawn.get_column(name, default=None)) is None or found.dtype.is_nested():
            return False
        values = found.to_list()
        present = [value for value in values if value is not None and value == value]
        unseen = sum(value not in known for value in present) if known is not None else 0
        more_null = 0 if null is None else len(values) * (1 - null) - len(present)
        if unseen + more_null >= len(values) * max_unknown / 2:
            return False
    return True


def _known_values(attribute: Attribute) -> frozenset[object] | None:
    is_listed = attribute.cuts is None and attribute.values is not None
    return frozenset(attribute.listing) if is_listed and not attribute.dtype.is_nested() else None


def _as_trained(predictor: Predictor) -> list[tuple[Attribute, float | None]]:
    """Each attribute with only the values that training rows had, and its share of nulls."""
    if predictor.training is None:
        return [(attribute, None) for attribute in predictor.attributes]
    trained: list[tuple[Attribute, float | None]] = []
    for attribute, counts in zip(predictor.attributes, predictor.training.codes, strict=True):
        if attribute.cuts is None and not counts[:-1].all():
            attribute = replace(attribute, values=attribute.listing.filter(counts[:-1] > 0))
        trained.append((attribute, float(counts[-1] / counts.sum())))
    return trained


def watched_columns(predictor: Predictor, source: Source) -> list[Watched]:
    """Pair each attribute with its column, and refuse a dtype that cannot match."""
    inputs = inputs_of(predictor.attributes, source)
    paired = zip(inputs.needs, inputs.columns, _as_trained(predictor), strict=True)
    return [Watched(name, *typed, *trained) for name, typed, trained in paired]


def count_unknowns(
    portions: Sequence[Portion], watched: Sequence[Watched], max_unknown: float = MAX_UNKNOWN
) -> Unknowns:
    """Count null and unseen values in every file.

    A large Parquet file is sampled. Where the sample shows a rise, the column is counted in full,
    so that an unlucky sample of sorted rows can never be the reason for a refusal.
    """
    total = sum(portion.rows for portion in portions)
    budget = min(max(total // _ROWS_PER_WINDOW, _WINDOWS[0]), _WINDOWS[-1])
    training = np.array([each.training_null or 0 for each in watched])
    counts = np.zeros((len(portions), len(watched), 2))
    for span in grouped(portions) if watched and total else ():
        if len(span) > 1:
            counts[span] = _group_counts([portions[at] for at in span], watched)
            continue
        portion = portions[span.start]
        whole = joined([portion])
        # An odd number has one in the middle, which no fault in over half the file can miss.
        spread = budget * portion.rows // total | 1
        sample = whole if total <= _EXACT_ROWS else windows(portion, spread, _WINDOW_ROWS)
        found, seen = _counts(sample, watched)
        if seen < portion.rows:
            rise = found.sum(axis=1) / seen - training
            found *= portion.rows / seen
            if doubtful := np.flatnonzero(rise > min(_NOTICEABLE_RISE, max_unknown / 2)).tolist():
                found[doubtful] = _counts(whole, [watched[at] for at in doubtful])[0]
        counts[span.start] = found
    return Unknowns(portions, watched, counts[..., 0], counts[..., 1])


def _counts(source: Source, watched: Sequence[Watched]) -> tuple[Shares, int]:
    """Each column's null and unseen values, and the number of rows read."""
    sums = []
    # In one query Polars would open all the slices at once, each with its row group in memory.
    for run in source.pieces():
        with run.reading():
            flags = _flags(run.frame(), watched)
            sums.append(
                flags.select(pl.all().cast(pl.Int64).sum(), pl.len())
                .collect(engine="streaming")
                .row(0)
            )
    totals = np.array(sums, np.float64).sum(axis=0)
    return totals[:-1].reshape(-1, 2), int(totals[-1])


def _group_counts(portions: Sequence[Portion], watched: Sequence[Watched]) -> Shares:
    source = joined(portions)
    with source.reading():
        flags = _flags(source.frame(), watched).collect()
    sums = [part.sum().row(0) for part in ungrouped(flags, portions)]
    return np.array(sums, dtype=np.float64).reshape(len(portions), -1, 2)


def _flags(frame: pl.LazyFrame, watched: Sequence[Watched]) -> pl.LazyFrame:
    flags = [flag for each in watched for flag in _null_and_unseen(each)]
    return frame.select(flag.alias(str(at)) for at, flag in enumerate(flags))


def _null_and_unseen(watched: Watched) -> tuple[pl.Expr, pl.Expr]:
    values, attribute = watched.values, watched.attribute
    # The dtype is Null for a column that holds no value, whatever it is stored as.
    null = is_missing(values, watched.dtype) | (watched.dtype == pl.Null)
    if attribute.cuts is not None or attribute.values is None:
        return null, pl.lit(False)
    return null, (attribute.code(values, watched.dtype) == attribute.size) & ~null


def _unseen_examples(portion: Portion, watched: Watched) -> list[object]:
    frame = joined([portion]).frame().filter(_null_and_unseen(watched)[1])
    unseen = frame.select(watched.values).head(1000).collect().to_series()
    return unseen.unique(maintain_order=True).head(3).to_list()
