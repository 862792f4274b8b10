"""A model's terms in words: for each row, and over the training rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rsframe.bayes.learned import Floats, Learned, Term
from rsframe.bayes.scorer import Posterior, Scorer
from rsframe.columns import Typed
from rsframe.display.phrases import conjunction, phrase, value_text
from rsframe.encoding.cells import Axis, cell_key, gathered, shape
from rsframe.encoding.packing import pack, unpack
from rsframe.prediction.stages import Stages

# Unsmoothed tables hold −∞. Past this many nats a class is ruled out either way.
_DECISIVE = 700.0
_VALUES_NAMED = 4


def explain(scorer: Scorer, frame: pl.LazyFrame, inputs: Sequence[Typed]) -> pl.LazyFrame:
    """For each row, the prior and then each term, with what they add to each class's score."""
    learned, stages = scorer.learned, Stages(pl.col, gathered)
    cells = scorer.cells(inputs, stages)
    starts = np.cumsum([1, *(term.table[..., 0].size for term in learned.terms)])
    entries = [pl.lit(0, pl.Int64)] + [
        cell_key(term.axes, cells.__getitem__).cast(pl.Int64) + int(start)
        for term, start in zip(learned.terms, starts, strict=False)
    ]
    names = [f"score_{label}" for label in learned.decision.labels()]

    def described(term: str, conditions: pl.Series, table: Floats) -> pl.DataFrame:
        scores = pl.DataFrame(table.reshape(-1, len(names)), names, orient="row")
        return scores.select(pl.lit(term).alias("term"), conditions.alias("condition"), pl.all())

    catalogue = pl.concat(
        [described("prior", pl.Series([None], dtype=pl.String), learned.log_prior)]
        + [described(_name(learned, t), _conditions(learned, t), t.table) for t in learned.terms]
    )
    rows = stages.on_frame(frame).select(pl.row_index("row"), entry=pl.concat_list(entries))
    looked_up = (gathered(values, pl.col("entry")).alias(values.name) for values in catalogue)
    return rows.explode("entry").select("row", *looked_up)


def reasons(
    learned: Learned, posterior: Posterior, stages: Stages, most: int
) -> dict[str, pl.Expr]:
    """The conditions that speak most for each row's predicted class, the strongest first."""
    terms, n_classes = [term for term in learned.terms if term.axes], len(learned.prior)
    # Every (term, cell, class) gets its rank among all, so a row's best reason is a maximum of
    # small integers, and only the winners are turned into text. Rank 0 is "no reason".
    pushes = np.concatenate([[], *(_push(learned, term).ravel() for term in terms)])
    order = np.argsort(-pushes, kind="stable")[: np.count_nonzero(pushes > 0)][::-1]
    ranks = np.zeros(len(pushes), np.uint32)
    ranks[order] = np.arange(1, len(order) + 1)
    nothing = pl.Series([None], dtype=pl.String)
    texts = pl.concat([nothing, *(_conditions(learned, term) for term in terms)])
    text_of_rank = texts.gather(np.concatenate([[0], order // n_classes + 1]))

    tables = np.split(ranks, np.cumsum([term.table.size for term in terms])[:-1])
    found = [pl.lit(0, pl.UInt32)]
    for term, table in zip(terms, tables, strict=False):
        digits = [*(posterior.cells[axis] for axis in term.axes), posterior.label]
        found.append(stages.look_up(pl.Series(table), pack(digits, term.table.shape)))
    found, columns = stages.add(found), {}
    for place in range(1, most + 1):
        (best,) = stages.add([pl.max_horizontal(found)])
        columns[f"reason_{place}"] = stages.look_up(text_of_rank, best)
        found = stages.add([rank * (rank < best) for rank in found])
    return columns


def ranked_terms(learned: Learned) -> pl.DataFrame:
    """`term`, `cells` and `influence`, the most influential first."""
    rows = [
        (
            _name(learned, term),
            int(np.count_nonzero(term.counts[(slice(-1),) * len(term.axes)].any(axis=-1))),
            float((np.abs(_push(learned, term)) * term.counts).sum() / term.counts.sum()),
        )
        for term in learned.terms
        if term.axes
    ]
    schema = {"term": pl.String, "cells": pl.Int64, "influence": pl.Float64}
    ranked = pl.DataFrame(rows, schema, orient="row")
    return ranked.sort("influence", descending=True, maintain_order=True)


def _push(learned: Learned, term: Term) -> Floats:
    """How far a cell favours each class over the others, which count by their frequency."""
    table, frequencies = np.maximum(term.table, -_DECISIVE), learned.frequencies
    mean = (table @ frequencies)[..., None]
    return np.asarray((table - mean) / np.maximum(1 - frequencies, 1e-12))


def _name(learned: Learned, term: Term) -> str:
    return " × ".join(learned.attributes[axis.attribute].name for axis in term.axes) or "baseline"


def _conditions(learned: Learned, term: Term) -> pl.Series:
    """Each cell of a term's flattened table in words."""
    if not term.axes:
        return pl.Series([None], dtype=pl.String)
    cells = unpack(pl.int_range(term.table[..., 0].size, dtype=pl.UInt64), shape(term.axes))
    phrases = [gathered(_phrases(learned, a), c) for a, c in zip(term.axes, cells, strict=True)]
    return pl.select(conjunction(phrases)).to_series()


def _phrases(learned: Learned, axis: Axis) -> pl.Series:
    """Each cell of an axis in words."""
    attribute, counts = learned.attributes[axis.attribute], learned.counts[axis.attribute]
    name, is_binned = attribute.name, attribute.cuts is not None
    values = attribute.listing.extend_constant(None, len(counts) - attribute.size)
    unknown = pl.lit(f"{name} is null or unseen")
    stated = phrase(name, pl.lit(values), values.dtype, binned=is_binned)
    is_known = pl.Series(counts.sum(axis=1) > 0).scatter(len(counts) - 1, False)
    by_code = pl.select(pl.when(is_known).then(stated).otherwise(unknown)).to_series()
    if axis.cell_of is None:
        return by_code
    members: list[list[int]] = [[] for _ in range(axis.length)]
    for code, cell in enumerate(axis.cell_of):
        members[cell].append(code)
    texts = pl.select(value_text(pl.lit(values), values.dtype).fill_null("null")).to_series()

    def worded(codes: list[int]) -> str:
        if len(codes) < 2 or codes[-1] == len(counts) - 1:
            return str(by_code[codes[-1] if codes else -1])
        if is_binned and codes[-1] < attribute.size:
            return f"{name} in {attribute.interval(codes[0], codes[-1])}"
        more = f", and {len(codes) - _VALUES_NAMED:,} more" if len(codes) > _VALUES_NAMED else ""
        return f"{name} in {{{', '.join(texts.gather(codes[:_VALUES_NAMED]))}{more}}}"

    return pl.Series([worded(codes) for codes in members])
