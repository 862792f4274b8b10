"""The keyword arguments that every way to score a model has in common."""

from typing import Any

from rsframe.io.source import ReadOptions
from rsframe.measures.thresholds import ThresholdsLike
from rsframe.prediction.outputs import Outputs


class ScoreOptions(ReadOptions, total=False):
    """The keyword arguments of `Model.score`."""

    prefix: str
    thresholds: ThresholdsLike
    target_class: Any
    explain: int
    outputs: Outputs
    max_unknown: float
