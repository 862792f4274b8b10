"""Rough-set analysis and rough-prior naive Bayes, native to Polars and Arrow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rsframe.errors import (
    ColumnError,
    DataError,
    DriftError,
    LimitError,
    MissingExtraError,
    OptionError,
    ReadError,
    RsframeError,
    RsframeWarning,
    WriteError,
)
from rsframe.measures.thresholds import Thresholds
from rsframe.namespace import rough

if TYPE_CHECKING:
    from rsframe import datasets
    from rsframe.analysis.flow import FlowGraph
    from rsframe.analysis.granulation import granulate
    from rsframe.analysis.induction.algorithm import DecisionAlgorithm
    from rsframe.analysis.reducts.result import Reduct
    from rsframe.analysis.related import RelatedTable
    from rsframe.analysis.relations.relation import Relation
    from rsframe.analysis.table import DecisionTable
    from rsframe.batch.report import Report
    from rsframe.bayes.fitting import fit
    from rsframe.bayes.model import Model
    from rsframe.binning.bins import Bins
    from rsframe.evaluation import Evaluation, cross_validate, evaluate
    from rsframe.exploration import Exploration, explore
    from rsframe.io.source import scan
    from rsframe.loading import load
    from rsframe.preparation.discretization import discretize

__version__ = "0.2.0"

# These load on first use: NumPy alone takes nearly half as long to import as Polars does.
_HOMES = {
    "Bins": "binning.bins",
    "DecisionAlgorithm": "analysis.induction.algorithm",
    "DecisionTable": "analysis.table",
    "Evaluation": "evaluation",
    "Exploration": "exploration",
    "FlowGraph": "analysis.flow",
    "Model": "bayes.model",
    "RelatedTable": "analysis.related",
    "Relation": "analysis.relations.relation",
    "Report": "batch.report",
    "Reduct": "analysis.reducts.result",
    "cross_validate": "evaluation",
    "discretize": "preparation.discretization",
    "evaluate": "evaluation",
    "explore": "exploration",
    "fit": "bayes.fitting",
    "granulate": "analysis.granulation",
    "load": "loading",
    "scan": "io.source",
}

__all__ = [
    "Bins",
    "ColumnError",
    "DataError",
    "DecisionAlgorithm",
    "DecisionTable",
    "DriftError",
    "Evaluation",
    "Exploration",
    "FlowGraph",
    "LimitError",
    "MissingExtraError",
    "Model",
    "OptionError",
    "ReadError",
    "Reduct",
    "RelatedTable",
    "Relation",
    "Report",
    "RsframeError",
    "RsframeWarning",
    "Thresholds",
    "WriteError",
    "cross_validate",
    "datasets",
    "discretize",
    "evaluate",
    "explore",
    "fit",
    "granulate",
    "load",
    "rough",
    "scan",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("datasets", "sklearn"):
            return import_module(f"rsframe.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'rsframe' has no attribute {name!r}")
        return getattr(import_module(f"rsframe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
