"""The steps of an exploration, in order."""

from dataclasses import asdict
from typing import Any, Unpack

import numpy as np
import polars as pl

from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns, open_argument
from rsframe.counting.survey import Survey
from rsframe.exploration.prediction import try_model
from rsframe.exploration.rates import rates_by_value
from rsframe.exploration.report import Exploration
from rsframe.exploration.rows import read_rows
from rsframe.exploration.suspects import leaks
from rsframe.exploration.views import settling
from rsframe.io.source import ReadOptions, SourceLike
from rsframe.preparation.route import Request
from rsframe.runtime.runtime import Runtime

# Among three or more classes, the default target is the rarest that has this many rows.
_ENOUGH_ROWS = 200


def explore(
    source: SourceLike,
    decision: Columns,
    by: Columns | None = None,
    *,
    target: Any = None,
    ignore: Columns | None = None,
    weight: str | pl.Expr | None = None,
    discretize: Discretize = "auto",
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    seed: int = 0,
    progress: bool | None = None,
    **read: Unpack[ReadOptions],
) -> Exploration:
    """Find where a class is common and what explains it, and say so in plain words.

    Segments, rates, dependency, regions and priors count every row. The search for columns uses a
    sample of at most 100,000 rows, and the model one of at most 20,000. The report marks those.

    Parameters
    ----------
    source, decision, weight, discretize, numeric, nominal, progress, **read
        As for `granulate`, but numeric columns are binned by default. The decision may have up to
        100 classes.
    by
        The columns to examine. The default leaves out identifiers and dates, and says so.
    target
        The class that the report is about. By default it is the rarer of two, or among more the
        rarest that has 200 rows.
    ignore
        Columns to leave out, such as those that are known only after the decision.
    seed
        Picks the samples and the held-out rows.

    Examples
    --------
    >>> from rsframe.datasets import customers
    >>> report = explore(customers(3000), "outcome", target="leave")
    >>> report.segments.rules["held_out_certainty"][0] > 0.7
    True
    >>> report.findings.select("column", "kind").rows()
    [('customer_id', 'identifier')]
    """
    opened, runtime = open_argument(source, read, explore), Runtime(progress=progress)
    request = Request(
        decision, by, weight, "value", discretize, numeric, nominal, seed, ignore=ignore
    )
    with runtime.step("Exploring"):
        rows = read_rows(opened, request, runtime)
        code = _target_code(rows.prepared.survey, target)
        target = rows.prepared.survey.decision.classes[code]
        segments = rows.for_segments().segments(target, seed=seed)
        importance = rows.sample_table.importance()
        suspects = leaks(rows, importance)
        findings = [asdict(each) for each in (*suspects, *rows.left_out)]
        return Exploration(
            target=target,
            undecided=rows.count_undecided(),
            findings=pl.DataFrame(findings, dict.fromkeys(("column", "kind", "detail"), pl.String)),
            segments=segments,
            importance=importance,
            rates=rates_by_value(rows.table, importance, code),
            files=opened.files,
            _rows=rows,
            _trial=try_model(rows, target, [each.column for each in suspects]),
            _settling=settling(rows.table, importance.filter("selected")["attribute"].to_list()),
        )


def _target_code(survey: Survey, target: Any) -> int:
    if target is not None:
        return survey.decision.position(target)
    sizes = survey.class_sizes.to_numpy()
    enough = 0 if len(sizes) == 2 else min(_ENOUGH_ROWS, np.sort(sizes)[-2])
    # Of equal classes the last wins, which makes it "yes" or true.
    return int(np.flatnonzero(sizes == sizes[sizes >= enough].min())[-1])
