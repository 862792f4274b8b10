"""The scorer's output columns, for frames and for structs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from rsframe.bayes.explanation import reasons
from rsframe.bayes.learned import Learned
from rsframe.bayes.options import ScoreOptions
from rsframe.bayes.scorer import Posterior, Scorer, Stages
from rsframe.counting.arguments import Columns, resolve
from rsframe.encoding.cells import LookUp, gathered, listed
from rsframe.encoding.inputs import inputs_of
from rsframe.errors import ColumnError, OptionError, listing, require_choice
from rsframe.io.source import Source
from rsframe.measures.columns import Typed, fields, named, with_dtypes
from rsframe.measures.thresholds import Thresholds, ThresholdsLike, as_thresholds

if TYPE_CHECKING:
    from rsframe.bayes.model import Model

VERDICT = pl.Enum(["accept", "defer", "reject"])


def score_source(
    scorer: Scorer, source: Source, keep: Columns | None, **options: Unpack[ScoreOptions]
) -> pl.DataFrame | pl.LazyFrame:
    """`score_plan`, collected if the source is a frame in memory."""
    inputs = inputs_of(scorer.learned.attributes, source)
    is_eager = isinstance(source.data, pl.DataFrame)
    kept, look_up = kept_columns(source, keep), gathered if is_eager else listed
    plan = score_plan(scorer, inputs.frame, inputs.columns, kept, look_up, **options)
    return plan.collect() if is_eager else plan


def kept_columns(source: Source, keep: Columns | None) -> dict[str, pl.Expr]:
    """The columns that go before the scores."""
    return resolve(source, source.columns if keep is None else keep, "keep")


def score_plan(
    scorer: Scorer,
    frame: pl.LazyFrame,
    inputs: Sequence[Typed],
    kept: dict[str, pl.Expr],
    look_up: LookUp,
    **options: Unpack[ScoreOptions],
) -> pl.LazyFrame:
    """The kept columns and then the scores, where `inputs` has a column for each attribute."""
    stages = Stages(pl.col, look_up)
    scores = _outputs(scorer, inputs, stages, **options)
    if clash := [name for name in scores if name in kept]:
        raise ColumnError(
            f"The input has a column {listing(clash)} already, which could pass for the new one. "
            'Give the new columns a prefix, as in prefix="new_" (--prefix), or drop it.'
        )
    return stages.on_frame(frame).select(*kept.values(), *named(scores))


def score_struct(model: Model, struct: pl.Expr, **options: Unpack[ScoreOptions]) -> pl.Expr:
    """A struct of scores, from a struct that has a field for each attribute."""

    def build(typed: list[Typed]) -> pl.Expr:
        values, dtype = typed[0]
        if not isinstance(dtype, pl.Struct):
            raise ColumnError("Score a struct of columns: pl.struct(pl.all()).rough.score(model).")
        given = dict(zip(dtype.to_schema(), fields(values, dtype), strict=True))
        if absent := [name for name in model.attributes if name not in given]:
            raise ColumnError(f"The struct lacks {listing(absent)}. It has {listing(given)}.")
        stages = Stages(pl.field, listed)
        places = {name: str(at) for at, name in enumerate(given)}
        inputs = [(pl.field(places[name]), given[name][1]) for name in model.attributes]
        scores = _outputs(model.scorer, inputs, stages, **options)
        staged = stages.on_struct(values.struct.rename_fields(list(places.values())))
        result = pl.struct(named(scores)).alias("scores")
        return staged.struct.with_fields(result).struct.field("scores")

    return with_dtypes([struct], build)


def _outputs(
    scorer: Scorer,
    inputs: Sequence[Typed],
    stages: Stages,
    prefix: str = "",
    thresholds: ThresholdsLike = None,
    target_class: Any = None,
    explain: int = 0,
    **unknown: Any,
) -> dict[str, pl.Expr]:
    for option in unknown:
        require_choice("An option for scoring", option, ScoreOptions.__annotations__)
    learned = scorer.learned
    posterior = scorer.posterior(inputs, stages)
    labels = learned.decision.labels()
    if twice := [label for label, times in Counter(labels).items() if times > 1]:
        raise ColumnError(f"Two classes would both be written {listing(twice)}. Rename one.")
    scores = {"prediction": stages.look_up(learned.decision.classes, posterior.label)}
    scores |= {f"p_{label}": p for label, p in zip(labels, posterior.probabilities, strict=True)}
    if thresholds is not None:
        target = None if target_class is None else learned.decision.position(target_class)
        scores |= _verdict(learned, posterior, stages, as_thresholds(thresholds), target)
    elif target_class is not None:
        raise OptionError("target_class names the class of a verdict, so it needs thresholds.")
    if explain:
        scores |= reasons(learned, posterior, stages, explain)
    return {(prefix or "") + name: expr for name, expr in scores.items()}


def _verdict(
    learned: Learned, posterior: Posterior, stages: Stages, model: Thresholds, target: int | None
) -> dict[str, pl.Expr]:
    """Yao and Zhou's three-way decision: the regions, with a probability in place of μ."""
    if target is None:
        curve, stated = learned.calibration.predicted, pl.max_horizontal(posterior.probabilities)
    else:
        curve, stated = learned.calibration.classes[target], posterior.probabilities[target]
        posterior = replace(posterior, label=pl.lit(target))
    (calibrated,) = stages.add([curve.at(stated, stages.look_up)])
    amounts = calibrated, 1.0, stages.look_up(pl.Series(learned.frequencies), posterior.label), 1.0
    code = (~model.positive(*amounts)).cast(pl.UInt8)
    if target is not None:
        code += model.negative(*amounts).cast(pl.UInt8)
    return {"calibrated": calibrated, "verdict": code.cat.to(VERDICT)}
