"""Null and unseen values in a batch, against the share of them in training.

The classifier skips such values, so broken input scores without complaint: a stray leading space
makes every string unseen, and every prediction falls back towards the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.batch.pieces import Piece, bundle, joined, measure, unbundle, windows
from rsframe.columns import column
from rsframe.dtypes import is_missing
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.inputs import inputs_of, needs_of
from rsframe.errors import DriftError, listing, warn
from rsframe.io.source import Source
from rsframe.prediction.predictor import Predictor

MIN_ROWS = 100
"""In fewer rows than this, a high share of unknown values may well be chance."""

_EXACT_ROWS = 300_000
# A window costs about half as much as its row group, whatever its length.
_WINDOW_ROWS = 8192
_ROWS_PER_WINDOW = 1_000_000
_WINDOWS = range(4, 65)
_NOTICEABLE_RISE = 0.05

Shares = NDArray[np.float64]


@dataclass(frozen=True)
class Watched:
    """A column of the batch, with what the model knows of it."""

    column: str
    dtype: pl.DataType
    attribute: Attribute
    """Its bins, or just the values that occurred in training."""
    training_null: float


@dataclass(frozen=True)
class Unknowns:
    """For each piece and column, how many values are null and how many unseen."""

    pieces: Sequence[Piece]
    watched: Sequence[Watched]
    null: Shares
    unseen: Shares

    def shares(self) -> pl.DataFrame:
        """A row for each column: `column`, `null`, `unseen` and `training_null`."""
        rows = max(1, sum(piece.rows for piece in self.pieces))
        return pl.DataFrame(
            {
                "column": pl.Series([each.column for each in self.watched], dtype=pl.String),
                "null": self.null.sum(axis=0) / rows,
                "unseen": self.unseen.sum(axis=0) / rows,
                "training_null": np.array([each.training_null for each in self.watched]),
            }
        )

    def guard(self, max_unknown: float) -> None:
        """Refuse a batch or a file in which an unknown share has risen by more than the limit."""
        rows = np.array([piece.rows for piece in self.pieces])
        extra_null = self.null - np.outer(rows, [each.training_null for each in self.watched])
        everything = list(range(len(rows)))
        by_file = [list(same) for _, same in groupby(everything, lambda at: self.pieces[at].path)]
        # Nulls often gather in some files. Those count against a file only as far as the whole
        # batch has more than its due, or a table split by region would fail on its own rows.
        surplus = extra_null.sum(axis=0)
        for scope in [everything, *by_file]:
            size = rows[scope].sum()
            own = extra_null[scope].sum(axis=0)
            rise = self.unseen[scope].sum(axis=0) + np.minimum(own, np.maximum(surplus, 0))
            if (
                size >= MIN_ROWS
                and (risen := np.flatnonzero(rise / size > max_unknown + 1e-12)).size
            ):
                raise self._refusal(scope, risen.tolist(), max_unknown)

    def _refusal(self, scope: list[int], risen: list[int], max_unknown: float) -> DriftError:
        at, watched = risen[0], self.watched[risen[0]]
        rows = sum(self.pieces[piece].rows for piece in scope)
        null, unseen = self.null[scope, at].sum() / rows, self.unseen[scope, at].sum() / rows
        worst = self.pieces[max(scope, key=lambda p: self.null[p, at] + self.unseen[p, at])]
        where = worst.path or "the frame"
        if len({self.pieces[piece].path for piece in scope}) > 1:
            where = f"the batch, most of all in {where}"
        message = (
            f"Column {watched.column!r} is {null:.0%} null and {unseen:.0%} unseen in {where}. "
            f"In training it was {watched.training_null:.0%} null."
        )
        if examples := _unseen_examples(worst, watched):
            message += (
                f" Unseen values include {listing(examples)}, where the model knows "
                f"{listing(watched.attribute.listing, most=3)}."
            )
        if others := [self.watched[other].column for other in risen[1:]]:
            message += f" The same goes for {listing(others)}."
        return DriftError(
            f"{message} Nothing was written. Repair the input, or raise max_unknown "
            f"(--max-unknown) from {max_unknown:g}; 1 accepts any batch."
        )


def warn_if_broken(predictor: Predictor, source: Source) -> None:
    """Warn of rows that the guard would stop in a batch job."""
    if isinstance(source.data, pl.DataFrame) and source.data.height < MIN_ROWS:
        return
    needs = needs_of(predictor.attributes, source)
    source = source.settled(needs)
    try:
        count_unknowns(measure(source, needs), watched_columns(predictor, source), 0.5).guard(0.5)
    except DriftError as error:
        warn(str(error).partition(" Nothing was written")[0])


def watched_columns(predictor: Predictor, source: Source) -> list[Watched]:
    """Pair each attribute with its column, and refuse a dtype that cannot match."""
    inputs, watched = inputs_of(predictor.attributes, source), []
    typed = zip(inputs.needs, inputs.columns, predictor.attributes, strict=True)
    for at, (name, (_, dtype), attribute) in enumerate(typed):
        null = 1.0
        if predictor.training is not None:
            counts = predictor.training.codes[at]
            null = float(counts[attribute.size :].sum() / counts.sum())
            if attribute.cuts is None:
                # An attribute may list values that no training row had, and those are unseen.
                occurs = pl.Series(counts[: attribute.size] > 0)
                attribute = Attribute(attribute.name, attribute.listing.filter(occurs))
        watched.append(Watched(name, dtype, attribute, null))
    return watched


def count_unknowns(
    pieces: Sequence[Piece], watched: Sequence[Watched], max_unknown: float
) -> Unknowns:
    """Count null and unseen values in every file.

    A large Parquet file is sampled. Where the sample shows a rise, the column is counted in full,
    so that an unlucky sample of sorted rows can never be the reason for a refusal.
    """
    total = sum(piece.rows for piece in pieces)
    budget = min(max(total // _ROWS_PER_WINDOW, _WINDOWS[0]), _WINDOWS[-1])
    training = np.array([each.training_null for each in watched])
    counts = np.zeros((len(pieces), len(watched), 2))
    for span in bundle(pieces) if watched and total else ():
        if len(span) > 1:
            counts[span] = _bundle_counts([pieces[at] for at in span], watched)
            continue
        piece = pieces[span.start]
        whole = joined([piece])
        # An odd number has one in the middle, which no fault in over half the file can miss.
        spread = budget * piece.rows // total | 1
        sample = whole if total <= _EXACT_ROWS else windows(piece, spread, _WINDOW_ROWS)
        found, seen = _counts(sample, watched)
        if seen < piece.rows:
            rise = found.sum(axis=1) / seen - training
            found *= piece.rows / seen
            if doubtful := np.flatnonzero(rise > min(_NOTICEABLE_RISE, max_unknown / 2)).tolist():
                found[doubtful] = _counts(whole, [watched[at] for at in doubtful])[0]
        counts[span.start] = found
    return Unknowns(pieces, watched, counts[..., 0], counts[..., 1])


def _counts(source: Source, watched: Sequence[Watched]) -> tuple[Shares, int]:
    """Each column's null and unseen values, and the number of rows read."""
    sums = []
    # In one query Polars would open all the slices at once, each with its row group in memory.
    for run in source.pieces():
        with run.reading():
            flags = _flags(run.frame(), watched)
            sums.append(flags.select(pl.all().cast(pl.Int64).sum(), pl.len()).collect().row(0))
    totals = np.array(sums, np.float64).sum(axis=0)
    return totals[:-1].reshape(-1, 2), int(totals[-1])


def _bundle_counts(pieces: Sequence[Piece], watched: Sequence[Watched]) -> Shares:
    source = joined(pieces)
    with source.reading():
        flags = _flags(source.frame(), watched).collect()
    sums = [part.sum().row(0) for part in unbundle(flags, pieces)]
    return np.array(sums, dtype=np.float64).reshape(len(pieces), -1, 2)


def _flags(frame: pl.LazyFrame, watched: Sequence[Watched]) -> pl.LazyFrame:
    flags = [flag for each in watched for flag in _null_and_unseen(each)]
    return frame.select(flag.alias(str(at)) for at, flag in enumerate(flags))


def _null_and_unseen(watched: Watched) -> tuple[pl.Expr, pl.Expr]:
    values, attribute = column(watched.column), watched.attribute
    # The dtype is Null for a column that holds no value, whatever it is stored as.
    null = is_missing(values, watched.dtype) | (watched.dtype == pl.Null)
    if attribute.cuts is not None:
        return null, pl.lit(False)
    return null, (attribute.code(values, watched.dtype) == attribute.size) & ~null


def _unseen_examples(piece: Piece, watched: Watched) -> list[object]:
    frame = joined([piece]).frame().select(column(watched.column))
    unseen = frame.filter(_null_and_unseen(watched)[1]).head(1000).collect().to_series()
    return unseen.unique(maintain_order=True).head(3).to_list()
