"""From a source to its decision table: survey, bin, and count."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import polars as pl

from rsframe.analysis.table import DecisionTable
from rsframe.binning.choice import Discretize
from rsframe.counting.arguments import Columns, open_argument
from rsframe.counting.granules import count_now
from rsframe.io.source import ReadOptions, Source, SourceLike
from rsframe.preparation.route import Request, prepare
from rsframe.preparation.screening import Reason
from rsframe.runtime.memory import MemoryLimit
from rsframe.runtime.runtime import Runtime

if TYPE_CHECKING:
    from distributed import Client


def granulate(
    source: SourceLike,
    decision: Columns,
    by: Columns | None = None,
    *,
    weight: str | pl.Expr | None = None,
    missing: str = "value",
    discretize: Discretize = None,
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    seed: int = 0,
    memory_limit: MemoryLimit = None,
    client: Client | None = None,
    progress: bool | None = None,
    **read: Unpack[ReadOptions],
) -> DecisionTable:
    """Count the rows of each class in each granule: each set of rows with equal conditions.

    Parameters
    ----------
    source
        A frame, an Arrow table, or a path, glob, folder or list of files.
    decision
        A column, several columns, or an expression. Rows where it is null are left out.
    by
        The conditions: names, selectors or expressions. By default, every column but the
        decision's inputs, the weight and partition columns.
    weight
        A column of row counts or strengths.
    missing
        "value" makes null a value of its own, and "drop" leaves such rows out.
    discretize, numeric, nominal, seed
        Bin numeric columns: by a method of `rs.discretize`, fitted bins, or a mapping from column
        to cuts. By default values are taken as they are.
    memory_limit
        The most memory that the process is to use, as bytes or as "2GB". The table keeps to it
        too. With or without one, counts that outgrow memory go to a scratch file.
    client
        A `dask.distributed.Client`, whose workers then read and count the files.
    progress
        Show progress on standard error. By default it shows in a terminal.
    **read
        Options of `rs.scan`.

    Examples
    --------
    >>> frame = pl.DataFrame({"fever": [1, 1, 0], "flu": ["yes", "no", "no"]})
    >>> granulate(frame, "flu").approximations().rows()
    [('no', 2, 1, 3, 2, 0.3333333333333333), ('yes', 1, 0, 2, 2, 0.0)]
    """
    request = Request(
        decision, by, weight, missing, discretize, numeric, nominal, seed, screens=False
    )
    runtime = Runtime.of(memory_limit, client, progress)
    return count_table(open_argument(source, read, granulate), request, runtime)[0]


def count_table(
    source: Source, request: Request, runtime: Runtime
) -> tuple[DecisionTable, dict[str, Reason]]:
    """The table that a request asks for, and the columns that were left out of it."""
    prepared = prepare(source, request, runtime)
    chosen, survey = prepared.choose(prepared.sample()), prepared.survey
    counts = count_now(survey.universe, chosen.among(prepared.by), survey.decision)
    return DecisionTable(counts, request.missing), chosen.left_out
