"""The rows and columns that a job is about, from the arguments that name them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl
import polars.selectors as cs

from rsframe.columns import Typed, named, numbered
from rsframe.counting.arguments import Columns, blind_to_nan, inputs_read, is_computed, resolve
from rsframe.dtypes import is_missing
from rsframe.encoding.attribute import Attribute
from rsframe.engine.faults import cause
from rsframe.errors import ColumnError, DataError, OptionError, listing
from rsframe.io.source import Needs, Source
from rsframe.measures.weights import as_weight
from rsframe.options import require_choice
from rsframe.runtime.cluster import Cluster
from rsframe.runtime.runtime import Runtime

if TYPE_CHECKING:
    from distributed import Future

CLASS = "class"
COUNT = "count"

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Universe:
    """A source with its conditions, decision and weight picked out. Nothing has been read."""

    source: Source
    needs: Needs
    frame: pl.LazyFrame
    conditions: dict[str, Typed]
    decision: Typed
    """The one decision column, or a struct of several."""
    decision_names: tuple[str, ...]
    weight: pl.Expr | None = None
    belongs: pl.Expr | None = None
    """Which of the source's rows are in the universe, or None if all are."""
    bins: Mapping[str, Attribute] = field(default_factory=dict)
    """The conditions that hold bin labels already, because the rows come from a table."""
    runtime: Runtime = field(default_factory=Runtime)
    cluster: Cluster | None = None
    nan_to_null: Sequence[str] = ()
    computed_decision: bool = False

    def select(self, *exprs: pl.Expr) -> pl.LazyFrame:
        """The given columns for the universe's rows, with COUNT beside them if rows have weights.

        The expressions come before the filter. Next to the scan, a cast of text reads Parquet's
        dictionary and not each row.
        """
        weight = [] if self.weight is None else [self.weight.alias(COUNT)]
        if self.belongs is None:
            return self.frame.select(*exprs, *weight)
        marked = self.frame.select(*exprs, *weight, belongs=self.belongs)
        return marked.filter("belongs").drop("belongs")

    def total(self) -> pl.Expr:
        """The aggregation that counts the rows from `select`."""
        rows = pl.len().cast(pl.Int64) if self.weight is None else pl.col(COUNT).sum()
        return rows.alias(COUNT)

    def coder(self, attribute: Attribute) -> Attribute:
        """The attribute as it must read these rows, which may hold its bins' labels."""
        return replace(attribute, cuts=None) if attribute.name in self.bins else attribute

    def code(self, attribute: Attribute) -> pl.Expr:
        """The codes of the condition that an attribute is named for."""
        return self.coder(attribute).code(*self.conditions[attribute.name])

    def keeping(self, names: Iterable[str]) -> Universe:
        """The same rows with fewer conditions."""
        return replace(self, conditions={name: self.conditions[name] for name in names})

    def map(self, job: Callable[..., Result], *for_each_piece: Sequence[Any]) -> list[Result]:
        """Run a pass over each piece of the universe, in order. Its results must merge."""
        if self.cluster is not None:
            return list(self.cluster.results(self.start(job, *for_each_piece)))
        with self.reading():
            return list(map(job, [self], *for_each_piece))

    def start(self, job: Callable[..., Any], *for_each_piece: Sequence[Any]) -> list[Future[Any]]:
        """As `map`, for a universe on a cluster, but the results stay on the workers."""
        assert self.cluster is not None
        # A piece brings its own rows, so the list of all the files stays here.
        rowless = replace(self, source=Source(()), frame=pl.LazyFrame(), cluster=None)
        on_piece = partial(_on_piece, job, rowless)
        name = getattr(job, "func", job).__name__  # for Dask's dashboard
        return self.cluster.start(name, on_piece, self.cluster.pieces, *for_each_piece)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Where queries on these rows run: within the memory limit, and with faults explained."""
        try:
            with self.runtime.bounded(), self.source.reading(self.needs):
                yield
        except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError) as error:
            raise DataError(f"Cannot evaluate the columns: {cause(error)}.") from error

    def within(self, runtime: Runtime) -> Universe:
        """The same rows, to be read within a memory limit, and by any cluster's workers."""
        client = runtime.client
        cluster = None if client is None else Cluster.over(client, self.source, self.needs)
        if cluster is not None:
            schema = self.frame.collect_schema()
            values = [typed[0] for typed in (self.decision, *self.conditions.values())]
            for expr in values if self.weight is None else [*values, self.weight]:
                _require_row_wise(expr, schema)
        return replace(self, runtime=runtime.local(), cluster=cluster)


def _on_piece(job: Callable[..., Result], rowless: Universe, piece: Source, *rest: Any) -> Result:
    universe = replace(
        rowless, source=piece, frame=_rows(piece, rowless.needs, rowless.nan_to_null)
    )
    with universe.reading():
        return job(universe, *rest)


def _require_row_wise(expr: pl.Expr, schema: pl.Schema) -> None:
    if not expr.meta.is_row_separable(schema=schema):
        raise OptionError(
            f"On a cluster each worker sees only some rows, and {expr} depends on the others. "
            "Compute what it needs first, such as a mean, and put that value in the expression."
        )


def open_universe(
    source: Source,
    decision: Columns,
    by: Columns | None = None,
    *,
    weight: str | pl.Expr | None = None,
    missing: str = "value",
    hints: Needs | None = None,
) -> Universe:
    """Resolve the column arguments. `hints` gives the dtypes that text files should be read as."""
    require_choice("missing", missing, ("value", "drop"))
    decided = resolve(source, decision, "decision")
    if not decided:
        raise OptionError("decision must name at least one column.")
    weighed = {} if weight is None else resolve(source, weight, "weight")
    reserved = inputs_read(source, [*decided.values(), *weighed.values()])
    if by is None:
        left_out = {*reserved, *decided, *source.partition_columns}
        chosen = resolve(source, [name for name in source.columns if name not in left_out], "by")
    else:
        chosen = resolve(source, by, "by", but=reserved)
    if both := chosen.keys() & decided.keys():
        raise ColumnError(
            f"{listing(sorted(both))} cannot be both a condition and the decision. Take it out of "
            "by, or give the decision another name with alias."
        )
    used = [*reserved, *inputs_read(source, chosen.values())]
    needs = {name: (hints or {}).get(name) for name in used}
    source = source.settled(needs)
    # NaN is missing, but to Polars it is a number above all others, and so passes `x > 15`.
    nan_to_null = blind_to_nan(source, decided | chosen)
    frame = _rows(source, needs, nan_to_null)
    outcome = pl.struct(named(decided)) if len(decided) > 1 else next(iter(decided.values()))
    *typed, outcome_typed = _typed(frame, [*chosen.values(), outcome])
    tests = [~is_missing(*outcome_typed)]
    if missing == "drop":
        tests += [~is_missing(*condition) for condition in typed]
    counts = as_weight(*_typed(frame, list(weighed.values()))[0]) if weighed else None
    if counts is not None:
        # Bad weights stay in, so that they are found and reported.
        tests.append(counts.ne_missing(0))
    conditions = dict(zip(chosen, typed, strict=True))
    belongs = pl.all_horizontal(tests)
    return Universe(
        source,
        needs,
        frame,
        conditions,
        outcome_typed,
        tuple(decided),
        counts,
        belongs,
        nan_to_null=nan_to_null,
        computed_decision=any(is_computed(*each) for each in decided.items()),
    )


def _rows(source: Source, needs: Needs, nan_to_null: Sequence[str]) -> pl.LazyFrame:
    frame = source.frame(needs)
    if not nan_to_null:
        return frame
    return frame.with_columns((cs.by_name(nan_to_null) & cs.float()).fill_nan(None))


def _typed(frame: pl.LazyFrame, exprs: list[pl.Expr]) -> list[Typed]:
    try:
        schema = frame.select(numbered(exprs)).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise ColumnError(f"Cannot evaluate the columns: {cause(error)}.") from error
    if pl.Object in schema.dtypes():
        raise ColumnError("A column holds Python objects, which cannot be compared. Cast it.")
    return list(zip(exprs, schema.dtypes(), strict=True))
