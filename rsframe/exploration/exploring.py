"""The steps of an exploration, in order."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Unpack

import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.table import DecisionTable
from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns, open_argument
from rsframe.exploration import prediction
from rsframe.exploration.report import Exploration
from rsframe.exploration.rows import read_rows
from rsframe.exploration.suspects import leaks
from rsframe.exploration.views import tolerance_for, view_of
from rsframe.io.source import ReadOptions, SourceLike
from rsframe.measures.thresholds import Thresholds
from rsframe.preparation.route import Request
from rsframe.runtime.runtime import Runtime

_MOST_CONDITIONS = 3
# Rules may name the reduct's attributes, and this many of the next most important.
_RUNNERS_UP = 7
_MOST_FLOW_NODES = 12


def explore(
    source: SourceLike,
    decision: Columns,
    by: Columns | None = None,
    *,
    ignore: Columns | None = None,
    weight: str | pl.Expr | None = None,
    discretize: Discretize = "auto",
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    seed: int = 0,
    progress: bool | None = None,
    **read: Unpack[ReadOptions],
) -> Exploration:
    """Find out what determines a decision, and say it in plain words.

    Dependency, regions and priors count every row. The searches use a sample of at most 100,000
    rows, and the cross-validation one of at most 20,000. The report marks such figures.

    Parameters
    ----------
    source, decision, weight, discretize, numeric, nominal, progress, **read
        As for `granulate`, but numeric columns are binned by default. The decision may have up to
        100 classes.
    by
        The columns to examine. The default leaves out identifiers and dates, and says so.
    ignore
        Columns to leave out, such as those that are known only after the decision.
    seed
        Picks the sample and the folds.

    Examples
    --------
    >>> from rsframe.datasets import customers
    >>> report = explore(customers(3000), "outcome")
    >>> report.reduct.attributes[:3]
    ['usage_gb', 'months', 'contract']
    >>> report.findings.select("column", "kind").rows()
    [('customer_id', 'identifier')]
    """
    opened = open_argument(source, read, explore)
    request = Request(
        decision,
        by,
        weight,
        "value",
        discretize,
        numeric,
        nominal,
        seed,
        ignore=ignore,
    )
    rows = read_rows(opened, request, Runtime(progress=progress))
    table, searched = rows.table, rows.sample_table
    importance, reduct = searched.importance(), searched.reduct(stop="held_out")
    suspects = leaks(rows, importance)
    tested = prediction.tested_rows(rows, seed)
    evaluation, accuracy = prediction.compare(tested, [each.column for each in suspects], seed)
    model = prediction.granular_model(tested, seed)
    runners_up = [name for name in importance["attribute"] if name not in reduct.attributes]
    leading = {*reduct, *runners_up[:_RUNNERS_UP]}
    shortlist = searched.select([name for name in table.attributes if name in leading])

    is_narrower = 0 < len(reduct) < len(table.attributes)
    focus = table.select(reduct.attributes) if is_narrower else table
    sizes = rows.prepared.survey.class_sizes.to_numpy()
    tolerance = tolerance_for(sizes.max() / sizes.sum())
    findings = [asdict(each) for each in (*suspects, *rows.left_out)]
    return Exploration(
        decision=table.decision,
        rows=rows.prepared.survey.rows,
        undecided=rows.undecided,
        repeats=rows.copies,
        searched_rows=rows.sample.height if rows.is_sampled else None,
        tested_rows=tested.sample.height if tested.is_sampled else None,
        findings=pl.DataFrame(findings, dict.fromkeys(("column", "kind", "detail"), pl.String)),
        tolerance=tolerance,
        views=[view_of(each, tolerance) for each in ([table, focus] if is_narrower else [table])],
        approximations=focus.approximations(),
        tolerant_approximations=focus.approximations(
            thresholds=Thresholds.variable_precision(tolerance)
        ),
        priors=focus.priors(),
        flow_graph=_readable_flow(
            focus, reduct.attributes or importance["attribute"][:1].to_list()
        ),
        importance=importance,
        reduct=reduct,
        algorithm=shortlist.algorithm(max_conditions=_MOST_CONDITIONS),
        reasons=shortlist.algorithm(max_conditions=1).inverse(),
        accuracy=accuracy,
        evaluation=evaluation,
        terms=model.terms(),
        explanation=model.explain(tested.sample.head(1)),
        table=table,
        files=opened.files,
    )


def _readable_flow(table: DecisionTable, ranked: Sequence[str]) -> FlowGraph:
    """The flow from as many of the leading attributes as fit in one picture."""
    shown = table.select(ranked[:1])
    for length in range(2, len(ranked) + 1):
        finer = table.select(ranked[:length])
        if finer.granules().height > _MOST_FLOW_NODES:
            break
        shown = finer
    return shown.flow_graph()
