"""The batch guard's finding as a warning, for scoring in memory and for evaluation."""

import numpy as np
import polars as pl

from rsframe.batch.baseline import baselines_of
from rsframe.batch.drift import MAX_UNKNOWN, MIN_ROWS, inspect, prepared, refusal
from rsframe.errors import warn
from rsframe.io.source import Source
from rsframe.prediction.predictor import Predictor
from rsframe.runtime.runtime import Runtime

# Where half of a frame's rows are unknown, under a quarter of these are so once in 80,000 times.
_GLANCE = np.random.default_rng(0).random(64)


def warn_if_broken(predictor: Predictor, source: Source, max_unknown: float = MAX_UNKNOWN) -> None:
    """Warn of rows that the guard would stop in a batch job."""
    if max_unknown >= 1 or _looks_sound(predictor, source, max_unknown):
        return
    columns = inspect(*prepared(predictor, source), max_unknown, Runtime(progress=False))
    if message := refusal(columns, max_unknown):
        warn(f"{message} Such values say nothing, so the predictions may be poor.")


def _looks_sound(predictor: Predictor, source: Source, max_unknown: float) -> bool:
    """A glance at a few rows in memory, which costs less than planning a query."""
    if not isinstance(frame := source.data, pl.DataFrame):
        return False
    if frame.height < MIN_ROWS:
        return True
    drawn = frame[(_GLANCE * frame.height).astype(np.int64)]
    for baseline in baselines_of(predictor):
        found = drawn.get_column(baseline.attribute.name, default=None)
        if found is None or found.dtype.is_nested():
            return False
        present = [v for v in found.to_list() if v is not None and v == v]
        unseen = 0 if baseline.known is None else sum(v not in baseline.known for v in present)
        more_null = 0 if baseline.null is None else len(drawn) * (1 - baseline.null) - len(present)
        if unseen + more_null >= len(drawn) * max_unknown / 2:
            return False
    return True
