"""Compare new rows with the training rows: the guard that stops a job, and warnings of drift.

A predictor skips null and unseen values, so broken input scores without complaint: a stray leading
space makes every string unseen, and every prediction falls back towards the prior.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from rsframe.batch.baseline import NULL, UNSEEN, chance, stability_terms
from rsframe.batch.census import Census, Watched, take_census, watched_columns
from rsframe.batch.portions import Detail, Portion, joined, measure
from rsframe.encoding.inputs import needs_of
from rsframe.errors import listing
from rsframe.io.source import Source, SourceLike, open_source
from rsframe.prediction.predictor import Predictor
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

MAX_UNKNOWN = 0.5
MIN_ROWS = 100
"""In fewer rows than this, even a high share of unknown values does not stop a job."""

_HIGH_PSI = 0.25
_HIGH_RISE = 0.05
_RARE_CHANCE = 1e-6
_EXACT_ROWS = 300_000
# The largest shares of a file that each kind of sample could overlook.
_MISSED_BY_WINDOWS, _MISSED_BY_SAMPLES = 1 / 3, 0.02


def drift(
    predictor: Predictor,
    source: SourceLike,
    *,
    memory_limit: MemoryLimit = None,
    progress: bool | None = None,
    **read: Any,
) -> pl.DataFrame:
    """`shares` of a source, with every row counted."""
    runtime = Runtime.of(memory_limit, None, progress)
    portions, watched = prepared(predictor, open_source(source, **read))
    rows = sum(portion.rows for portion in portions)
    with runtime.bounded(), runtime.step("Comparing", rows, "rows") as advance:
        return shares(take_census(portions, watched, advance, Detail.ALL))


def inspect(
    portions: Sequence[Portion], watched: Sequence[Watched], max_unknown: float, runtime: Runtime
) -> list[Census]:
    """Count a batch's columns, from a sample if it is large.

    A column whose sample is halfway to a limit is looked at more closely, so that an unlucky
    sample of sorted rows is never the reason for a warning or a refusal.
    """

    def needed(census: Census) -> Detail:
        sizes = census.sizes()
        has_risen = census.excess(beyond_chance=True) > sizes * _HIGH_RISE / 2
        may_stop = census.excess(beyond_chance=False) > sizes * max_unknown / 2
        if (has_risen | may_stop).any():
            return Detail.ALL
        return Detail.SPREAD if (census.psi() or 0) > _HIGH_PSI / 2 else Detail.WINDOWS

    first = Detail.WINDOWS if max_unknown > _MISSED_BY_WINDOWS else Detail.SPREAD
    if max_unknown < _MISSED_BY_SAMPLES or sum(each.rows for each in portions) <= _EXACT_ROWS:
        first = Detail.ALL
    with runtime.step("Checking", unit="rows") as advance:
        found = take_census(portions, watched, advance, first)
        for detail in Detail.SPREAD, Detail.ALL:
            doubtful = [each for each in found if each.detail < needed(each) == detail]
            again = take_census(portions, [each.watched for each in doubtful], advance, detail)
            closer = dict(zip(doubtful, again, strict=True))
            found = [closer.get(each, each) for each in found]
    return found


def shares(columns: Sequence[Census]) -> pl.DataFrame:
    """For each `column`: `psi`, the shares `null` and `unseen`, and `training_null`."""
    schema = {"column": pl.String} | dict.fromkeys(
        ["psi", "null", "unseen", "training_null"], float
    )
    rows = []
    for each in columns:
        null, unseen = each.total[[NULL, UNSEEN]] / max(each.total.sum(), 1)
        rows.append((each.watched.column, each.psi(), null, unseen, each.watched.baseline.null))
    return pl.DataFrame(rows, schema, orient="row")


def worst_file(columns: Sequence[Census]) -> str | None:
    """The file in which some column's unknown share has risen most, if it has risen in any."""
    if not columns:
        return None
    rises = np.max([each.excess(beyond_chance=True)[1:] for each in columns], axis=0)
    rises /= np.maximum(columns[0].sizes()[1:], MIN_ROWS)
    return columns[0].files[rises.argmax()][0].path if rises.max() > 1e-9 else None


def refusal(columns: Sequence[Census], max_unknown: float) -> str | None:
    """Describe a batch or a file whose unknown share has risen by more than the limit."""
    broken = {}
    for each in columns:
        sizes = each.sizes()
        is_over = each.excess(beyond_chance=False) > sizes * (max_unknown + 1e-12)
        if (scopes := np.flatnonzero(is_over & (sizes >= MIN_ROWS))).size:
            broken[each] = int(scopes[0])
    if not broken:
        return None
    first, *others = broken
    message = _unknown_values(first, broken[first])
    if others:
        message += f" The same goes for {listing(each.watched.column for each in others)}."
    return message


def warnings_of(columns: Sequence[Census]) -> list[str]:
    """A message for each column that has moved further than both its limit and chance allow."""
    return [message for each in columns if (message := _risen(each) or _shifted(each))]


def prepared(predictor: Predictor, source: Source) -> tuple[list[Portion], list[Watched]]:
    """A source's portions, and its column for each attribute."""
    needs = needs_of(predictor.attributes, source)
    source = source.settled(needs)
    return measure(source, needs), watched_columns(predictor, source)


def _risen(census: Census) -> str | None:
    """Describe the worst file, or else the batch, if its unknown share has clearly risen."""
    baseline, sizes = census.watched.baseline, census.sizes()
    rises = census.excess(beyond_chance=True) / np.maximum(sizes, 1)
    usual = (baseline.null or 0) + baseline.novelty
    for scope in [*(np.argsort(-rises[1:]) + 1), 0]:
        if (rise := rises[scope]) > _HIGH_RISE:
            trained = np.array([usual, 1 - usual]) * baseline.rows
            found = np.array([usual + rise, max(1 - usual - rise, 0)]) * sizes[scope]
            if chance(trained, found) < _RARE_CHANCE / len(census.files):
                return _unknown_values(census, scope)
    return None


def _shifted(census: Census) -> str | None:
    """Describe the cell that has grown most, if the column's index is clearly high."""
    baseline, total = census.watched.baseline, census.total
    if (psi := census.psi() or 0) <= _HIGH_PSI:
        return None
    if chance(expected := baseline.expected(total), total) > _RARE_CHANCE:
        return None
    before, now = expected / expected.sum(), total / total.sum()
    cell = int((stability_terms(expected, total) * (now > before)).argmax())
    file = int((census.cells[:, cell] - before[cell] * census.sizes()[1:]).argmax())
    grown = "Nulls" if cell == NULL else f"Values like {listing(_examples(census, file, cell))}"
    return (
        f"Column {census.watched.column!r} has drifted in {_place(census, file, whole=True)}: its "
        f"population stability index is {psi:.2f}, and {_HIGH_PSI} is high. {grown} are "
        f"{now[cell]:.0%} of the rows, against {before[cell]:.0%} in training."
    )


def _unknown_values(census: Census, scope: int) -> str:
    """Describe the null and unseen values of the batch, as scope 0, or of a file, from 1."""
    baseline, cells = census.watched.baseline, census.cells[scope - 1] if scope else census.total
    file = scope - 1 if scope else int(census.cells[:, [NULL, UNSEEN]].sum(axis=1).argmax())
    null, unseen = cells[[NULL, UNSEEN]] / cells.sum()
    message = (
        f"Column {census.watched.column!r} is {null:.0%} null and {unseen:.0%} unseen in "
        f"{_place(census, file, whole=not scope)}."
    )
    if baseline.null is not None:
        message += f" In training it was {baseline.null:.0%} null."
    if census.cells[file, UNSEEN]:
        known = baseline.attribute.listing.filter(baseline.cell_of[:-2] != UNSEEN)
        message += (
            f" Unseen values include {listing(_examples(census, file, UNSEEN))}, where training "
            f"had {listing(known, most=3)}."
        )
    return message


def _place(census: Census, file: int, *, whole: bool) -> str:
    label = census.files[file][0].source.label
    return f"the batch, most of all in {label}" if whole and len(census.files) > 1 else label


def _examples(census: Census, file: int, cell: int) -> list[object]:
    watched, frame = census.watched, joined(census.files[file]).frame()
    values = frame.filter(watched.cell == cell).select(watched.values).head(1000)
    return (
        values.unique(maintain_order=True).head(3).collect(engine="streaming").to_series().to_list()
    )
