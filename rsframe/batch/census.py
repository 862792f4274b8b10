"""Count a batch's rows in the cells of each column's baseline, file by file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.batch.baseline import (
    CELLS,
    NULL,
    UNSEEN,
    Baseline,
    Floats,
    baselines_of,
    stability_terms,
)
from rsframe.batch.portions import Detail, Portion, grouped, joined, sample_of
from rsframe.columns import numbered
from rsframe.encoding.inputs import inputs_of
from rsframe.engine.streaming import batches_of
from rsframe.io.source import Source
from rsframe.prediction.predictor import Predictor
from rsframe.runtime.progress import Advance

_SAMPLES_AT_ONCE = 32


class Watched(NamedTuple):
    """A column of the batch, and the expression of the values that the predictor reads."""

    column: str
    values: pl.Expr
    dtype: pl.DataType
    baseline: Baseline

    @property
    def cell(self) -> pl.Expr:
        return self.baseline.cell(self.values, self.dtype)


def watched_columns(predictor: Predictor, source: Source) -> list[Watched]:
    """Pair each attribute with its column, and refuse a dtype that cannot match."""
    inputs = inputs_of(predictor.attributes, source)
    paired = zip(inputs.needs, inputs.columns, baselines_of(predictor), strict=True)
    return [Watched(name, *typed, baseline) for name, typed, baseline in paired]


@dataclass(frozen=True, eq=False)
class Census:
    """One column's rows in each cell, with a row of `cells` for each file."""

    watched: Watched
    files: Sequence[Sequence[Portion]]
    cells: Floats
    detail: Detail

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.cells.sum(axis=0))

    def psi(self) -> float | None:
        """The batch's population stability index. A rule set has none."""
        baseline, total = self.watched.baseline, self.total
        if baseline.counts is None or not total.any():
            return None
        return float(stability_terms(baseline.expected(total), total).sum())

    def excess(self, *, beyond_chance: bool) -> Floats:
        """The unknown values past those of training: in the batch, and then in each file."""
        baseline = self.watched.baseline
        cells = np.vstack([self.total, self.cells])
        rows = cells.sum(axis=1)
        unseen = cells[:, UNSEEN] - (baseline.novelty * rows if beyond_chance else 0)
        if (null := baseline.null) is None:
            return unseen
        # Nulls often gather in some files. Those count against a file only as far as the whole
        # batch has more than its due, or a table split by region would fail on its own rows.
        own = cells[:, NULL] - null * rows
        spread = np.sqrt(null * (1 - null) * rows[0] * (1 + rows[0] / baseline.rows))
        own[1:] = np.minimum(own[1:], max(own[0] - 3 * spread * beyond_chance, 0))
        return np.asarray(unseen + own)

    def sizes(self) -> Floats:
        """The rows of the batch, and then of each file."""
        return np.append(self.total.sum(), self.cells.sum(axis=1))


def take_census(
    portions: Sequence[Portion], watched: Sequence[Watched], advance: Advance, detail: Detail
) -> list[Census]:
    """Count each column, in at least this much detail. Samples are scaled up to all the rows."""
    if not watched:
        return []
    cells, least = np.zeros((len(watched), len(portions), CELLS)), Detail.ALL
    names, codes = [each.column for each in watched], [each.cell for each in watched]
    for reading in _readings(portions, names, detail):
        places, sizes = reading.places, reading.sizes
        rows = np.array([portions[at].rows for at in places])
        with joined([portions[at] for at in places]).reading():
            counts = _counted(reading.frame, sizes, codes)
        cells[:, places] = counts * (rows / np.maximum(sizes, 1))[:, None]
        least = min(least, reading.detail)
        advance(int(rows.sum()))
    files = [list(same) for _, same in groupby(portions, lambda portion: portion.path)]
    starts = np.cumsum([0, *map(len, files[:-1])])
    return [
        Census(each, files, np.add.reduceat(own, starts), least)
        for each, own in zip(watched, cells, strict=True)
    ]


class _Reading(NamedTuple):
    """A frame to count, with the portions that it stands for and the rows that it has of each."""

    frame: pl.LazyFrame
    places: list[int]
    sizes: list[int]
    detail: Detail


def _readings(
    portions: Sequence[Portion], names: Sequence[str], detail: Detail
) -> Iterator[_Reading]:
    total, samples = sum(each.rows for each in portions), {}
    for span in grouped(portions):
        some = portions[span.start : span.stop]
        if sample := len(span) == 1 and sample_of(some[0], names, total, detail):
            samples[span.start] = sample
        else:
            sizes = [each.rows for each in some]
            yield _Reading(joined(some).frame(), list(span), sizes, Detail.ALL)
        # Planning the count of a sample takes longer than running it, so several share one.
        if samples and (len(samples) == _SAMPLES_AT_ONCE or span.stop == len(portions)):
            frames, details = zip(*samples.values(), strict=True)
            sizes = list(map(len, frames))
            yield _Reading(pl.concat(frames).lazy(), list(samples), sizes, min(details))
            samples = {}


def _counted(frame: pl.LazyFrame, sizes: Sequence[int], codes: Sequence[pl.Expr]) -> Floats:
    """For each column, the rows in each cell of each run of `sizes` rows."""
    counts, ends, done = np.zeros((len(codes), len(sizes) * CELLS)), np.cumsum(sizes[:-1]), 0
    for batch in batches_of(frame.select(numbered(codes))):
        offsets: NDArray[np.intp] | int = 0
        if len(sizes) > 1:
            offsets = CELLS * np.searchsorted(ends, np.arange(done, done + len(batch)), "right")
        for own, cells in zip(counts, batch, strict=True):
            own += np.bincount(cells.to_numpy() + offsets, minlength=len(own))
        done += len(batch)
    return counts.reshape(len(codes), len(sizes), CELLS)
