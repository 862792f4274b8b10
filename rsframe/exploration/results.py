"""What an exploration found. What the report does not print is computed on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.wording import classes_in_words
from rsframe.analysis.reducts.result import Reduct
from rsframe.analysis.table import DecisionTable
from rsframe.bayes.model import Model
from rsframe.display import plots
from rsframe.errors import OptionError, listing
from rsframe.evaluation import Evaluation
from rsframe.exploration.prediction import ModelTrial
from rsframe.exploration.rows import ExploredRows
from rsframe.exploration.views import Settling, View
from rsframe.measures.thresholds import Thresholds
from rsframe.options import require_choice

_SEARCHED = ["importance", "reduct", "algorithm", "reasons"]
_TESTED = ["model", "held_out", "accuracy", "evaluation", "terms", "explanation"]
_OF_THE_MODEL = ("gains", "roc", "calibration", "confusion")
_MOST_CONDITIONS = 3
# Rules may name the chosen attributes, and this many of the next most important.
_RUNNERS_UP = 7
_MOST_FLOW_NODES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The figures and tables behind a report."""

    target: Any
    """The class that the report is about."""
    undecided: int
    """The rows that are left out for want of a decision or a weight."""
    findings: pl.DataFrame
    """`column`, `kind` and `detail`. A "likely leak" is kept, and any other kind is left out."""
    segments: DecisionAlgorithm
    """`DecisionTable.segments` of the target."""
    importance: pl.DataFrame
    """`DecisionTable.importance()`."""
    rates: pl.DataFrame
    """For each `value` of each `column` that matters, its `rows` and the target's `rate`."""
    files: tuple[str, ...]
    """The files that were read."""
    _rows: ExploredRows
    _trial: ModelTrial
    _settling: Settling

    @property
    def table(self) -> DecisionTable:
        """All the rows counted, to ask further questions of."""
        return self._rows.table

    @property
    def decision(self) -> list[str]:
        """The names of the decision columns."""
        return self.table.decision

    @property
    def rows(self) -> int:
        """The rows that were counted."""
        return self._rows.prepared.survey.rows

    @property
    def repeats(self) -> int:
        """The rows that only copy another, which the searches and the model count once."""
        return self._rows.copies

    @property
    def searched_rows(self) -> int | None:
        """The size of the sample in which columns were ranked, or None if that was all the rows."""
        return self._rows.sample.height if self._rows.is_sampled else None

    @property
    def tested_rows(self) -> int | None:
        """The size of the model's sample, or None if that was all the rows."""
        return self._trial.rows.sample.height if self._trial.rows.is_sampled else None

    @property
    def sampled(self) -> list[str]:
        """The names of the results that come from a sample, and not from all the rows."""
        return (_SEARCHED if self.searched_rows else []) + (_TESTED if self.tested_rows else [])

    @cached_property
    def reduct(self) -> Reduct:
        """`DecisionTable.reduct(stop="held_out")`."""
        return self._rows.sample_table.reduct(stop="held_out")

    @cached_property
    def algorithm(self) -> DecisionAlgorithm:
        """Rules of up to three conditions, for every class."""
        return self._shortlist.algorithm(max_conditions=_MOST_CONDITIONS)

    @cached_property
    def reasons(self) -> DecisionAlgorithm:
        """Inverse rules of one condition: what is common in each class."""
        return self._shortlist.algorithm(max_conditions=1).inverse()

    @property
    def model(self) -> Model:
        """The default model, fitted on the tested rows."""
        return self._trial.model

    @property
    def held_out(self) -> Evaluation:
        """The model's figures on the rows that its fit held out. The report prints these."""
        return self._trial.held_out

    @cached_property
    def evaluation(self) -> Evaluation:
        """A 5-fold cross-validation of the default model."""
        return self._trial.cross_validated("granular")

    @cached_property
    def accuracy(self) -> pl.DataFrame:
        """`method`, with its cross-validated `accuracy` and mean `recall` over the classes."""
        trial, best = self._trial, self.evaluation
        results = {"naive Bayes": trial.cross_validated("naive"), "granular naive Bayes": best}
        if trial.innocent:
            without = trial.cross_validated("granular", trial.innocent)
            results["granular, without the likely leaks"] = without
        guess = "guess the largest class", best.baseline, 1 / best.confusion["actual"].n_unique()
        rows = ((name, *x.metrics["accuracy", "recall"].row(0)) for name, x in results.items())
        return pl.DataFrame([guess, *rows], ["method", "accuracy", "recall"], orient="row")

    @cached_property
    def terms(self) -> pl.DataFrame:
        """`Model.terms` of the model."""
        return self.model.terms()

    @cached_property
    def explanation(self) -> pl.DataFrame:
        """`Model.explain` for a typical row of the target class."""
        return self.model.explain(self._trial.typical_row())

    @property
    def views(self) -> list[View]:
        """The dependency on all the attributes, and then on the reduct if that has fewer."""
        return self._settling.views

    @property
    def tolerance(self) -> float:
        """The share of exceptions that the tolerant figures allow in a granule."""
        return self._settling.tolerance

    @cached_property
    def approximations(self) -> pl.DataFrame:
        """`DecisionTable.approximations` on the last view."""
        return self._settling.focus.approximations()

    @cached_property
    def tolerant_approximations(self) -> pl.DataFrame:
        """The same, allowing the `tolerance` of exceptions."""
        thresholds = Thresholds.variable_precision(self.tolerance)
        return self._settling.focus.approximations(thresholds=thresholds)

    @cached_property
    def priors(self) -> pl.DataFrame:
        """`DecisionTable.priors` on the last view."""
        return self._settling.focus.priors()

    @cached_property
    def flow_graph(self) -> FlowGraph:
        """The flow to the classes from as many of the leading attributes as fit in a picture."""
        table = self._settling.focus
        ranked = self.reduct.attributes or self.importance["attribute"][:1].to_list()
        shown = table.select(ranked[:1])
        for length in range(2, len(ranked) + 1):
            finer = table.select(ranked[:length])
            if finer.granules().height > _MOST_FLOW_NODES:
                break
            shown = finer
        return shown.flow_graph()

    def plot(self, kind: str = "flow", *, column: str | None = None) -> plots.Figure:
        """A Plotly figure: the "rates" of a `column`, "gains", "roc", "calibration", "confusion",
        "explanation", "flow", "regions", "reduct" or "rules".
        """
        drawings: dict[str, Callable[[], plots.Figure]] = {
            "rates": lambda: self._plot_rates(column),
            **dict.fromkeys(_OF_THE_MODEL, lambda: self.held_out.plot(kind=kind)),
            "explanation": lambda: plots.explanation(
                self.explanation, target=self._target_label, most=8
            ),
            "flow": lambda: plots.flow(self.flow_graph.nodes, self.flow_graph.edges, most=16),
            "regions": lambda: plots.regions(
                self.tolerant_approximations if self.views[-1].is_noisy else self.approximations
            ),
            "reduct": lambda: plots.reduct_steps(self.reduct.steps),
            "rules": lambda: plots.rules(self.algorithm.flow_graph().edges),
        }
        require_choice("kind", kind, drawings)
        return drawings[kind]()

    @property
    def _target_code(self) -> int:
        return self._rows.prepared.survey.decision.position(self.target)

    @property
    def _target_label(self) -> str | None:
        """The target as the model's columns name it, if the model knows it."""
        labels = self._rows.prepared.survey.decision.labels()
        return None if self._trial.target is None else labels[self._target_code]

    @cached_property
    def _target_in_words(self) -> str:
        return classes_in_words(self._rows.prepared.survey.decision)[self._target_code]

    @property
    def _overall_rate(self) -> float:
        sizes = self._rows.prepared.survey.class_sizes
        return float(sizes[self._target_code] / sizes.sum())

    @cached_property
    def _shortlist(self) -> DecisionTable:
        others = self.importance.filter(~pl.col("selected"))["attribute"]
        dropped = set(others[_RUNNERS_UP:])
        return self._rows.sample_table.select(
            [n for n in self.table.attributes if n not in dropped]
        )

    def _plot_rates(self, column: str | None) -> plots.Figure:
        names = self.rates["column"].unique(maintain_order=True).to_list()
        column = next(iter(names), None) if column is None else column
        if column not in names:
            raise OptionError(
                f"There are rates for {listing(names) or 'no column'}, not {column!r}."
            )
        return plots.rates(self.rates.filter(column=column), self._overall_rate)
