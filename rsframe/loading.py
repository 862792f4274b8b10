"""Read back whatever `save` wrote."""

from typing import Any

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.table import table_from_saved
from rsframe.bayes.model import Model
from rsframe.errors import ReadError
from rsframe.io.atomic import PathLike
from rsframe.io.saved import read_saved
from rsframe.runtime.memory import MemoryLimit

_SMALL_KINDS: dict[str, Any] = {"model": Model, "algorithm": DecisionAlgorithm}


def load(path: PathLike, *, memory_limit: MemoryLimit = None) -> Any:
    """Read a saved `Model`, `DecisionTable` or `DecisionAlgorithm`. No code in the file is run.

    `memory_limit` bounds a table, as in `granulate`.
    """
    kind, counts, header = read_saved(path)
    if kind == "table":
        return table_from_saved(counts, header, memory_limit)
    if kind not in _SMALL_KINDS:
        raise ReadError(f"{path} holds a {kind!r}, which this rsframe cannot read. Upgrade it.")
    return _SMALL_KINDS[kind].from_saved(counts, header)
