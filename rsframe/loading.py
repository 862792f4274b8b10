"""Read back whatever `save` wrote."""

from typing import Any

from rsframe.analysis.algorithms.algorithm import DecisionAlgorithm
from rsframe.analysis.table import DecisionTable
from rsframe.bayes.model import Model
from rsframe.errors import ReadError
from rsframe.io.atomic import PathLike
from rsframe.io.saved import read_saved

_KINDS: dict[str, Any] = {"model": Model, "table": DecisionTable, "algorithm": DecisionAlgorithm}


def load(path: PathLike) -> Any:
    """Read a saved `Model`, `DecisionTable` or `DecisionAlgorithm`. No code in the file is run."""
    kind, counts, header = read_saved(path)
    if kind not in _KINDS:
        raise ReadError(f"{path} holds a {kind!r}, which this rsframe cannot read. Upgrade it.")
    return _KINDS[kind].from_saved(counts, header)
