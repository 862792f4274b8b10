"""Run a pass over a universe: in this process, or piece by piece on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from rsframe.counting.universe import Universe
from rsframe.engine.expressions import is_row_wise
from rsframe.errors import OptionError
from rsframe.io.source import Source
from rsframe.runtime.cluster import Cluster
from rsframe.runtime.runtime import Runtime

if TYPE_CHECKING:
    from distributed import Future


def within(universe: Universe, runtime: Runtime) -> Universe:
    """The same rows, to be read within a memory limit, and by the workers of any cluster."""
    client = runtime.client
    cluster = None if client is None else Cluster.over(client, universe.source, universe.needs)
    if cluster is not None:
        _require_row_wise(universe)
    return replace(universe, runtime=runtime.local(), cluster=cluster)


def run_pass[Result](
    universe: Universe, job: Callable[..., Result], *for_each_piece: Sequence[Any]
) -> list[Result]:
    """Call a job on each piece of the universe, in order. Without a cluster there is one piece."""
    if universe.cluster is not None:
        return list(universe.cluster.results(start_pass(universe, job, *for_each_piece)))
    with universe.reading():
        return list(map(job, [universe], *for_each_piece, strict=True))


def start_pass(
    universe: Universe, job: Callable[..., Any], *for_each_piece: Sequence[Any]
) -> list[Future[Any]]:
    """As `run_pass`, for a universe on a cluster, but the results stay on the workers."""
    cluster = universe.cluster
    assert cluster is not None
    # A piece brings its own rows, so the list of all the files stays here.
    rowless = replace(universe, source=Source(()), frame=pl.LazyFrame(), cluster=None)
    name = getattr(job, "func", job).__name__  # for Dask's dashboard
    return cluster.start(name, partial(_on_piece, job, rowless), cluster.pieces, *for_each_piece)


def _on_piece[Result](
    job: Callable[..., Result], rowless: Universe, piece: Source, *rest: Any
) -> Result:
    frame = piece.frame(rowless.needs)
    frame = frame.with_columns(rowless.prelude) if rowless.prelude else frame
    universe = replace(rowless, source=piece, frame=frame)
    with universe.reading():
        return job(universe, *rest)


def _require_row_wise(universe: Universe) -> None:
    schema = universe.frame.collect_schema()
    exprs = [values for values, _ in (universe.decision, *universe.conditions.values())]
    exprs += [*universe.prelude[1:], *([] if universe.weight is None else [universe.weight])]
    for expr in exprs:
        if not is_row_wise(expr, schema):
            raise OptionError(
                f"On a cluster each worker sees only some rows, and {expr} depends on the others. "
                "Compute what it needs first, such as a mean, and put that value in the expression."
            )
