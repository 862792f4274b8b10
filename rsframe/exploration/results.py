"""What an exploration found."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.reducts.result import Reduct
from rsframe.analysis.table import DecisionTable
from rsframe.display import plots
from rsframe.evaluation import Evaluation
from rsframe.exploration.views import View
from rsframe.options import require_choice

_SEARCHED = ["importance", "reduct", "algorithm", "reasons"]
_TESTED = ["accuracy", "evaluation", "terms", "explanation"]


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The figures and tables behind a report.

    Attributes
    ----------
    decision
        The names of the decision columns.
    rows, undecided
        The rows counted, and those left out for want of a decision or a weight.
    repeats
        The rows that only copy another, which the searches and the model's test count once.
    searched_rows, tested_rows
        The sizes of the samples for the searches and for the cross-validation. None means all rows.
    findings
        `column`, `kind` and `detail`. A "likely leak" is kept. An "identifier", "constant",
        "date" or "nested" column is left out.
    tolerance
        The share of exceptions that the tolerant figures allow in a granule.
    views
        The dependency on all the attributes, and then on the reduct if that has fewer.
    approximations, tolerant_approximations, priors
        As a `DecisionTable` gives them, on the last view.
    flow_graph
        From the leading attributes to the classes.
    importance, reduct
        `DecisionTable.importance()` and `DecisionTable.reduct(stop="held_out")`.
    algorithm, reasons
        Rules of up to three conditions, and inverse rules of one.
    accuracy
        `method`, with its cross-validated `accuracy` and mean `recall` over the classes.
    evaluation, terms, explanation
        The granular method's cross-validation, its `Model.terms`, and `Model.explain` for one row.
    table
        All the rows counted, to ask further questions of.
    files
        The files that were read.
    """

    decision: list[str]
    rows: int
    undecided: int
    repeats: int
    searched_rows: int | None
    tested_rows: int | None
    findings: pl.DataFrame
    tolerance: float
    views: list[View]
    approximations: pl.DataFrame
    tolerant_approximations: pl.DataFrame
    priors: pl.DataFrame
    flow_graph: FlowGraph
    importance: pl.DataFrame
    reduct: Reduct
    algorithm: DecisionAlgorithm
    reasons: DecisionAlgorithm
    accuracy: pl.DataFrame
    evaluation: Evaluation
    terms: pl.DataFrame
    explanation: pl.DataFrame
    table: DecisionTable
    files: tuple[str, ...]

    @property
    def sampled(self) -> list[str]:
        """The names of the results that come from a sample, and not from all the rows."""
        return (_SEARCHED if self.searched_rows else []) + (_TESTED if self.tested_rows else [])

    def plot(self, kind: str = "flow") -> plots.Figure:
        """One of the page's figures: "flow", "regions", "reduct", "rules", "confusion" or
        "explanation".
        """
        regions = self.tolerant_approximations if self.views[-1].is_noisy else self.approximations
        drawings: dict[str, Callable[[], plots.Figure]] = {
            "flow": lambda: plots.flow(self.flow_graph.nodes, self.flow_graph.edges, most=16),
            "regions": lambda: plots.regions(regions),
            "reduct": lambda: plots.reduct_steps(self.reduct.steps),
            "rules": lambda: plots.rules(self.algorithm.flow_graph().edges),
            "confusion": self.evaluation.plot,
            "explanation": lambda: plots.explanation(self.explanation),
        }
        require_choice("kind", kind, drawings)
        return drawings[kind]()
