"""A predictor's output columns, on a frame or on a struct."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from rsframe.columns import Typed, fields, named
from rsframe.counting.arguments import Columns, resolve
from rsframe.encoding.cells import LookUp, gathered, listed
from rsframe.encoding.inputs import inputs_of
from rsframe.encoding.matching import matched, matched_name
from rsframe.engine.expressions import with_dtypes
from rsframe.errors import ColumnError, listing
from rsframe.io.source import ReadOptions, Source, SourceLike, open_source
from rsframe.prediction.predictor import Predictor
from rsframe.prediction.stages import Stages


def open_for_scoring(source: SourceLike, options: dict[str, Any]) -> Source:
    """Open a source with those of `options` that are about reading, which are taken out of it."""
    read = {name: options.pop(name) for name in options.keys() & ReadOptions.__optional_keys__}
    return open_source(source, **read)


def score_source(
    predictor: Predictor, source: Source, keep: Columns | None, **options: Any
) -> pl.DataFrame | pl.LazyFrame:
    """`score_plan`, collected if the source is a frame in memory."""
    inputs = inputs_of(predictor.attributes, source)
    is_eager = isinstance(source.data, pl.DataFrame)
    kept, look_up = kept_columns(source, keep), gathered if is_eager else listed
    plan = score_plan(predictor, inputs.frame, inputs.columns, kept, look_up, **options)
    return plan.collect() if is_eager else plan


def kept_columns(source: Source, keep: Columns | None) -> dict[str, pl.Expr]:
    """The columns that go before the scores."""
    return resolve(source, source.columns if keep is None else keep, "keep")


def score_plan(
    predictor: Predictor,
    frame: pl.LazyFrame,
    inputs: Sequence[Typed],
    kept: dict[str, pl.Expr],
    look_up: LookUp,
    **options: Any,
) -> pl.LazyFrame:
    """The kept columns and then the scores, where `inputs` has a column for each attribute."""
    stages = Stages(pl.col, look_up)
    scores = _scores(predictor, inputs, stages, **options)
    if clash := [name for name in scores if name in kept]:
        raise ColumnError(
            f"The input has a column {listing(clash)} already, which could pass for the new one. "
            'Give the new columns a prefix, as in prefix="new_" (--prefix), or drop it.'
        )
    return stages.on_frame(frame).select(*kept.values(), *named(scores))


def score_struct(predictor: Predictor, struct: pl.Expr, **options: Any) -> pl.Expr:
    """A struct of scores, from a struct that has a field for each attribute."""
    attributes = predictor.attributes

    def build(typed: list[Typed]) -> pl.Expr:
        values, dtype = typed[0]
        if not isinstance(dtype, pl.Struct):
            raise ColumnError("Score a struct of columns: pl.struct(pl.all()).rough.score(model).")
        given = dict(zip(dtype.to_schema(), fields(values, dtype), strict=True))
        names = [matched_name(each.name, given, each.from_text) for each in attributes]
        if absent := [name for name in names if name not in given]:
            raise ColumnError(f"The struct lacks {listing(absent)}. It has {listing(given)}.")
        stages = Stages(pl.field, listed)
        places = {name: str(at) for at, name in enumerate(given)}
        typed = [(pl.field(places[name]), given[name][1]) for name in names]
        inputs = list(map(matched, attributes, typed))
        scores = _scores(predictor, inputs, stages, **options)
        staged = stages.on_struct(values.struct.rename_fields(list(places.values())))
        result = pl.struct(named(scores)).alias("scores")
        return staged.struct.with_fields(result).struct.field("scores")

    return with_dtypes([struct], build)


def _scores(
    predictor: Predictor, inputs: Sequence[Typed], stages: Stages, prefix: str = "", **options: Any
) -> dict[str, pl.Expr]:
    outputs = predictor.outputs(inputs, stages, **options)
    return {(prefix or "") + name: expr for name, expr in outputs.items()}
