"""Score a frame or a struct with any predictor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from rsframe.columns import Typed, column, named, numbered
from rsframe.counting.arguments import Columns, resolve
from rsframe.dtypes import kind_of, require_match
from rsframe.encoding.cells import LookUp, gathered, listed
from rsframe.encoding.inputs import inputs_of
from rsframe.encoding.matching import matched, matched_name
from rsframe.engine.expressions import with_dtypes
from rsframe.engine.shortcuts import collect_as_written, is_struct_of
from rsframe.errors import ColumnError, listing
from rsframe.io.source import ReadOptions, Source, SourceLike, open_source
from rsframe.prediction.outputs import Outputs, chosen_outputs, refuse_clashes
from rsframe.prediction.predictor import Predictor
from rsframe.prediction.stages import Stages


def open_for_scoring(source: SourceLike, options: dict[str, Any]) -> Source:
    """Open a source with those of `options` that are about reading, which are taken out of it."""
    read = {name: options.pop(name) for name in options.keys() & ReadOptions.__optional_keys__}
    return open_source(source, **read)


def score_source(
    predictor: Predictor, source: Source, keep: Columns | None, **options: Any
) -> pl.DataFrame | pl.LazyFrame:
    """The kept columns and the scores: a DataFrame for rows in memory, and otherwise a plan."""
    if (rows := source.data) is None:
        inputs, kept = inputs_of(predictor.attributes, source), kept_columns(source, keep)
        return transform_of(predictor, inputs.columns, kept, listed, options)(inputs.frame)
    is_lazy = isinstance(rows, pl.LazyFrame)

    def build() -> Callable[[pl.LazyFrame], pl.LazyFrame]:
        inputs, kept = inputs_of(predictor.attributes, source).columns, kept_columns(source, keep)
        return transform_of(predictor, inputs, kept, listed if is_lazy else gathered, options)

    transform = None
    if predictor.memo is not None:
        # A DataFrame lists its dtypes much faster than it builds a schema.
        dtypes = rows.dtypes if isinstance(rows, pl.DataFrame) else rows.collect_schema().dtypes()
        transform = predictor.memo.recall(
            ("frame", is_lazy, keep, options),
            (source.columns, dtypes),
            lambda: build() if _fits(predictor, source.columns, dtypes) else None,
        )
    plan = (transform or build())(source.frame())
    return collect_as_written(plan, rows.height) if isinstance(rows, pl.DataFrame) else plan


def kept_columns(source: Source, keep: Columns | None) -> dict[str, pl.Expr]:
    """The columns that go before the scores."""
    return resolve(source, source.columns if keep is None else keep, "keep")


def transform_of(
    predictor: Predictor,
    inputs: Sequence[Typed],
    kept: dict[str, pl.Expr],
    look_up: LookUp,
    options: dict[str, Any],
) -> Callable[[pl.LazyFrame], pl.LazyFrame]:
    """From a frame to its kept columns and scores. `inputs` has a column for each attribute."""
    stages, scores = _formula(predictor, inputs, pl.col, look_up, **options)
    refuse_clashes(scores, kept)
    columns = [*kept.values(), *named(scores)]
    return lambda frame: stages.on_frame(frame).select(columns)


def score_struct(predictor: Predictor, struct: pl.Expr, **options: Any) -> pl.Expr:
    """A struct of scores, from a struct that has a field for each attribute."""

    def build(typed: list[Typed]) -> pl.Expr:
        values, dtype = typed[0]
        if not isinstance(dtype, pl.Struct):
            raise ColumnError("Score a struct of columns: pl.struct(pl.all()).rough.score(model).")
        schema = dtype.to_schema()
        # Polars copies a struct's whole dtype for each field that is read, which takes seconds
        # for thousands of fields. So a struct of plain columns is bypassed for those columns.
        is_bypassed = is_struct_of(values, list(map(column, schema)))
        of_fields = partial(_of_fields, predictor, schema, is_bypassed, options)
        if predictor.memo is not None:
            arguments = "struct", is_bypassed, options
            of_fields = partial(predictor.memo.recall, arguments, list(schema.items()), of_fields)
        stages, scores = of_fields()
        if is_bypassed:
            values = pl.struct(numbered([column(next(iter(schema))).is_null()]))
        else:
            values = values.struct.rename_fields([str(at) for at in range(len(schema))])
        return stages.on_struct(values).struct.eval(named(scores)).alias("scores")

    return with_dtypes([struct], build)


def _of_fields(
    predictor: Predictor, schema: Any, is_bypassed: bool, options: dict[str, Any]
) -> tuple[Stages, dict[str, pl.Expr]]:
    """`_formula` for a struct whose fields have been renamed to their positions."""
    attributes, places = predictor.attributes, {name: str(at) for at, name in enumerate(schema)}
    names = [matched_name(each.name, schema, each.from_text) for each in attributes]
    if absent := [name for name in names if name not in schema]:
        raise ColumnError(f"The struct lacks {listing(absent)}. It has {listing(schema)}.")
    typed = [(column(n) if is_bypassed else pl.field(places[n]), schema[n]) for n in names]
    inputs = list(map(matched, attributes, typed, strict=True))
    for attribute, (_, found) in zip(attributes, inputs, strict=True):
        require_match(attribute.name, found, attribute.dtype if attribute.size else found)
    return _formula(predictor, inputs, pl.field, listed, **options)


def _formula(
    predictor: Predictor,
    inputs: Sequence[Typed],
    reference: Callable[[str], pl.Expr],
    look_up: LookUp,
    /,
    prefix: str = "",
    outputs: Outputs = None,
    **options: Any,
) -> tuple[Stages, dict[str, pl.Expr]]:
    """The chosen outputs by name, and just the stages that they build on."""
    stages = Stages(reference, look_up)
    scores = chosen_outputs(predictor.outputs(inputs, stages, **options), outputs, prefix)
    if outputs is not None:
        traced, results = stages, scores
        if reference is not pl.col:
            traced, results = _formula(predictor, inputs, pl.col, gathered, prefix, **options)
        stages.keep_only(traced.needed_for(results[name] for name in scores))
    return stages, scores


def _fits(predictor: Predictor, names: Sequence[str], dtypes: Sequence[pl.DataType]) -> bool:
    """Whether the dtypes alone settle how the columns are read, with no look at their values."""
    by_name = dict(zip(names, dtypes, strict=True))
    found = ((each, by_name.get(each.name)) for each in predictor.attributes)
    return all(
        dtype is not None and (dtype == pl.Null or kind_of(dtype) == kind_of(attribute.dtype))
        for attribute, dtype in found
    )
