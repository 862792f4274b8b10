"""A model as frames that people read: its terms, its scorecard and its likelihoods."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rsframe.bayes import effects, naive
from rsframe.bayes.conditions import Wording
from rsframe.bayes.learned import Array, Floats, Learned, Term
from rsframe.columns import free_name
from rsframe.counting.universe import CLASS
from rsframe.display.phrases import value_text
from rsframe.dtypes import is_text
from rsframe.encoding.cells import shape
from rsframe.errors import OptionError, listing


def ranked_terms(wording: Wording) -> pl.DataFrame:
    """`term`, `cells` and `influence`, the most influential first."""
    rows = [
        (
            wording.name(term),
            int(np.count_nonzero(term.counts[(slice(-1),) * len(term.axes)].any(axis=-1))),
            _influence(term, wording.learned.frequencies),
        )
        for term in _by_influence(wording.learned)
        if term.axes
    ]
    schema = {"term": pl.String, "cells": pl.Int64, "influence": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def scorecard(wording: Wording, targets: Sequence[int]) -> list[pl.DataFrame]:
    """For each target class, the `term`, `condition`, `rows`, `rate` and `score` of each line."""
    learned = wording.learned
    with np.errstate(divide="ignore"):
        prior_odds = learned.log_prior - np.log1p(-learned.prior)
    lines = [pl.DataFrame({"term": "prior", "condition": pl.Series([None], dtype=pl.String)})]
    counts, scores = [learned.classes["size"].to_numpy()[None]], [prior_odds[None]]
    for term in _by_influence(learned):
        conditions, cells, held = _lines(wording, term)
        lines.append(pl.DataFrame({"term": wording.name(term), "condition": conditions}))
        counts.append(held)
        scores.append(_scores(term, learned)[cells])
    card, held, added = pl.concat(lines), np.concatenate(counts), np.concatenate(scores)
    return [card.hstack(_figures(held, added, target)) for target in targets]


def term_cells(wording: Wording, term: Term, target: int) -> pl.DataFrame:
    """A label for each axis, in columns "0", "1" and so on, then `rows`, `rate` and `score`.

    Labels are Enums in the order to draw them: bins ascend, and values go by their mean score.
    Unknown values that no training row had are left out.
    """
    learned = wording.learned
    counts = term.counts.reshape(-1, len(learned.prior))
    figures = _figures(counts, _scores(term, learned), target)
    rows, scores = counts.sum(axis=1), figures["score"].clip(-effects.DECISIVE, effects.DECISIVE)
    labels: list[pl.Series] = []
    is_drawn = np.ones(len(rows), bool)
    for axis, cells in zip(term.axes, np.indices(shape(term.axes)), strict=True):
        words, cell = wording.axes[axis], cells.ravel()
        held = np.bincount(cell, rows)
        order = np.flatnonzero(held)
        if learned.attributes[axis.attribute].cuts is None:
            means = np.bincount(cell, rows * scores.to_numpy())[order] / held[order]
            order = order[np.argsort(-means, kind="stable")]
        drawn = words.labels.cast(pl.Enum(words.labels.gather(order)), strict=False)
        labels.append(drawn.gather(cell).alias(str(len(labels))))
        is_drawn &= held[cell] > 0
    return pl.DataFrame(labels).hstack(figures).filter(is_drawn)


def find_term(wording: Wording, wanted: str | Sequence[str]) -> Term:
    """The term of this name, or of these attributes in any order."""
    learned = wording.learned
    terms = {wording.name(term): term for term in _by_influence(learned) if term.axes}
    if isinstance(wanted, str) and wanted in terms:
        return terms[wanted]
    names = set(wanted) if isinstance(wanted, list | tuple) else set(str(wanted).split(" × "))
    for term in terms.values():
        if set(wording.attributes(term)) == names:
            return term
    advice = f"The terms are {listing(terms)}."
    if larger := [name for name, term in terms.items() if names < set(wording.attributes(term))]:
        advice = f"It counts only as a part of {listing(larger)}."
    elif len(names) == 1 and names <= {attribute.name for attribute in learned.attributes}:
        advice = f"The fit found no effect of it. {advice}"
    raise OptionError(f"The model has no term {wanted!r}. {advice}")


def likelihoods(learned: Learned) -> pl.DataFrame:
    """A naive model's `attribute`, `value`, decision, `count` and `likelihood`."""
    n_classes = len(learned.prior)
    schema = {CLASS: pl.Int64, "attribute": pl.String, "value": pl.String}
    parts = [pl.DataFrame(schema=schema | {"count": pl.Int64, "likelihood": pl.Float64})]
    tables = zip(learned.attributes, learned.evidence, learned.strengths, strict=True)
    for attribute, counts, strength in tables:
        seen = np.flatnonzero(counts.any(axis=1))
        values = attribute.decode(pl.lit(pl.Series(np.repeat(seen, n_classes))))
        dtype = attribute.listing.dtype
        parts.append(
            pl.select(
                pl.Series(CLASS, np.tile(np.arange(n_classes), len(seen))),
                attribute=pl.lit(attribute.name),
                value=values.cast(pl.String) if is_text(dtype) else value_text(values, dtype),
                count=counts[seen].ravel(),
                likelihood=naive.likelihoods(counts, strength).ravel(),
            )
        )
    names = learned.decision.names
    _, attribute_name, value, *figures = (
        pl.col(name).alias(free_name(name, names)) for name in parts[0].columns
    )
    classes = learned.decision.columns(pl.col(CLASS))
    table = pl.concat(parts, how="vertical_relaxed")
    return table.select(attribute_name, value, *classes, *figures)


def _influence(term: Term, frequencies: Floats) -> float:
    leads = np.abs(effects.lead(term.table, frequencies))
    return float((leads * term.counts).sum() / term.counts.sum())


def _by_influence(learned: Learned) -> list[Term]:
    """The terms, with the baseline first and the least influential last."""
    return sorted(learned.terms, key=lambda t: (bool(t.axes), -_influence(t, learned.frequencies)))


def _scores(term: Term, learned: Learned) -> Floats:
    return effects.log_odds(term.table.reshape(-1, len(learned.prior)), learned.frequencies)


def _lines(wording: Wording, term: Term) -> tuple[pl.Series, Array, Array]:
    """A term's different conditions, a cell that has each, and the class counts of all that do."""
    cells = wording.conditions(term).to_frame("condition").with_row_index("cell")
    if term.axes:
        cells = cells.drop_nulls()
    # Going by the last cell of a condition puts unknown values after the known ones.
    cell, line = cells.select("cell", line=pl.col("cell").max().over("condition")).to_numpy().T
    held = np.zeros_like(counts := term.counts.reshape(-1, term.counts.shape[-1]))
    np.add.at(held, line, counts[cell])
    is_line = cell == line
    return cells["condition"].filter(is_line), cell[is_line], held[cell[is_line]]


def _figures(counts: Array, scores: Floats, target: int) -> pl.DataFrame:
    rows = pl.Series(counts.sum(axis=1))
    rate = (pl.Series(counts[:, target]) / rows).fill_nan(None)
    return pl.DataFrame({"rows": rows, "rate": rate, "score": scores[:, target] + 0.0})
