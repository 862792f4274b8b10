"""Seeded samples, drawn by position from the whole source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.columns import numbered
from rsframe.counting.passes import run_pass
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.dtypes import nan_as_null
from rsframe.encoding.decision import Decision

# A wide table gets fewer rows, so that no sample outgrows memory.
_MOST_CELLS = 20_000_000
_FEWEST_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a universe's rows: the values of chosen conditions, class codes and weights."""

    columns: dict[str, pl.Series]
    labels: NDArray[np.intp]
    weights: NDArray[np.float64]
    drawn_from: int

    def __len__(self) -> int:
        return len(self.labels)


def draw_positions(survey: Survey, rows: int, width: int, seed: int) -> list[NDArray[np.int64]]:
    """For each piece, the ascending positions of its share of a sample of `width` columns."""
    rows = min(rows, max(_MOST_CELLS // (width + 1), _FEWEST_ROWS))
    if rows >= survey.rows:
        return [np.arange(piece) for piece in survey.piece_rows]
    drawn = np.sort(np.random.default_rng(seed).choice(survey.rows, rows, replace=False))
    starts = np.cumsum([0, *survey.piece_rows[:-1]])
    pieces = np.split(drawn, np.searchsorted(drawn, starts[1:]))
    return [positions - start for positions, start in zip(pieces, starts, strict=True)]


def take_sample(survey: Survey, names: Sequence[str], rows: int, seed: int) -> Sample:
    """`rows` rows in the source's order, or all if there are no more. No names need no rows."""
    if not names:
        return Sample({}, np.empty(0, np.intp), np.empty(0), survey.rows)
    positions = draw_positions(survey, rows, len(names), seed)
    job = partial(_rows_at, names=names, decision=survey.decision)
    with survey.universe.runtime.step("Drawing a sample"):
        frame = pl.concat(run_pass(survey.universe, job, positions, survey.piece_rows))
    weights = frame[COUNT].cast(pl.Float64).to_numpy() if COUNT in frame else np.ones(frame.height)
    columns = {name: frame[str(at)].rechunk() for at, name in enumerate(names)}
    return Sample(columns, frame[CLASS].to_numpy().astype(np.intp), weights, survey.rows)


def _rows_at(
    universe: Universe,
    positions: NDArray[np.int64],
    piece_rows: int,
    names: Sequence[str],
    decision: Decision,
) -> pl.DataFrame:
    typed = [universe.conditions[name] for name in names]
    wanted = numbered(values for values, _ in typed)
    rows = universe.select(*wanted, universe.decision[0].alias(CLASS))
    if len(positions) < piece_rows:
        chosen = pl.col("position").is_in(pl.Series(positions, dtype=pl.get_index_type()).implode())
        rows = rows.with_row_index("position").filter(chosen).drop("position")
    return rows.with_columns(
        *(nan_as_null(pl.col(str(at)), dtype) for at, (_, dtype) in enumerate(typed)),
        decision.attribute.code(pl.col(CLASS), universe.decision[1]).alias(CLASS),
    ).collect()
