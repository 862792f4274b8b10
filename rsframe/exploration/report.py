"""What an exploration found, and the forms in which it can be kept."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import PurePath
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.reducts.result import Reduct
from rsframe.analysis.table import DecisionTable
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.page import as_page
from rsframe.display.text import counted
from rsframe.evaluation import Evaluation
from rsframe.exploration import story, wording
from rsframe.exploration.views import View
from rsframe.io.atomic import PathLike, replacing
from rsframe.options import require_choice

_SEARCHED = ["importance", "reduct", "algorithm", "reasons"]
_TESTED = ["accuracy", "evaluation", "terms", "explanation"]


@dataclass(frozen=True, eq=False, repr=False)
class Exploration(Displayed):
    """A report on what determines a decision. `explore` makes one; print it to read it.

    Attributes
    ----------
    decision
        The names of the decision columns.
    rows, undecided
        The rows counted, and those left out for want of a decision or a weight.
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

    @property
    def summary(self) -> list[str]:
        """The main findings, as sentences."""
        return wording.summary(self)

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

    def to_html(self, path: PathLike) -> None:
        """Write the report with its figures as one page, which works offline."""
        origin = [PurePath(self.files[0]).name] if len(self.files) == 1 else []
        size = [counted(self.rows, "row"), counted(len(self.table.attributes), "column")]
        sections = story.sections(self, "In short")
        page = as_page(story.title(self), " · ".join(origin + size), sections)
        with replacing(path, self.files) as temporary:
            temporary.write_text(page, encoding="utf-8")

    def to_json(self) -> str:
        """The results as one JSON object, under their attributes' names. A frame is a list of
        objects.
        """
        plain = ["summary", "decision", "rows", "undecided", "searched_rows", "tested_rows"]
        frames = {
            "findings": self.findings,
            "approximations": self.approximations,
            "tolerant_approximations": self.tolerant_approximations,
            "priors": self.priors,
            "importance": self.importance,
            "reduct": self.reduct.steps,
            "algorithm": self.algorithm.rules.drop(cs.by_name(self.algorithm.attributes)),
            "reasons": self.reasons.rules.drop(cs.by_name(self.reasons.attributes)),
            "accuracy": self.accuracy,
            "terms": self.terms,
        }
        results = {name: getattr(self, name) for name in (*plain, "sampled", "tolerance")}
        results["views"] = [asdict(view) for view in self.views]
        results |= {name: _records(frame) for name, frame in frames.items()}
        results["evaluation"] = {
            "metrics": _records(self.evaluation.metrics),
            "confusion": _records(self.evaluation.confusion),
        }
        return json.dumps(results, indent=2, allow_nan=False)

    def _blocks(self) -> list[Block]:
        return story.sections(self, story.title(self))


def _records(frame: pl.DataFrame) -> Any:
    # By way of Polars, which knows how to spell dates, decimals and NaN in JSON.
    return json.loads(frame.with_columns(cs.binary().as_expr().bin.encode("hex")).write_json())
