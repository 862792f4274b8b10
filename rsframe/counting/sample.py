"""Seeded samples, drawn by position from the whole source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.errors import OptionError
from rsframe.measures.columns import nan_as_null

# A wide table gets fewer rows, so that no sample outgrows memory.
_MOST_CELLS = 20_000_000
_FEWEST_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a universe's rows: the values of chosen conditions, class codes and weights."""

    columns: dict[str, pl.Series]
    labels: NDArray[np.intp]
    weights: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.labels)


def take_sample(survey: Survey, names: Sequence[str], rows: int, seed: int) -> Sample:
    """About `rows` rows in the source's order, or all of them if there are no more."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise OptionError(f"seed must be a whole number of at least 0, not {seed!r}.")
    rows = min(rows, max(_MOST_CELLS // (len(names) + 1), _FEWEST_ROWS))
    universe, total = survey.universe, sum(survey.piece_rows)
    wanted = [nan_as_null(*universe.conditions[n]).alias(str(at)) for at, n in enumerate(names)]
    wanted.append(survey.decision.attribute.code(*universe.decision).alias(CLASS))
    positions = None
    if rows < survey.rows:
        drawn = np.random.default_rng(seed).choice(
            total, rows * total // survey.rows, replace=False, shuffle=False
        )
        positions = pl.Series(np.sort(drawn))
    frame = pl.concat(universe.map(partial(_rows_at, wanted=wanted, positions=positions)))
    weights = frame[COUNT].cast(pl.Float64).to_numpy() if COUNT in frame else np.ones(frame.height)
    columns = {name: frame[str(at)].rechunk() for at, name in enumerate(names)}
    return Sample(columns, frame[CLASS].to_numpy().astype(np.intp), weights)


def _rows_at(
    universe: Universe, wanted: list[pl.Expr], positions: pl.Series | None
) -> pl.DataFrame:
    if positions is None:
        return universe.select(*wanted).collect()
    rows = universe.select(*wanted, pl.row_index("position"))
    chosen = pl.col("position").is_in(positions.cast(pl.get_index_type()).implode())
    return rows.filter(chosen).drop("position").collect()
