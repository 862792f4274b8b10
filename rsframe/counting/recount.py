"""Counts treated as weighted rows, to be counted again in another way."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rsframe.counting.arguments import Columns, resolve
from rsframe.counting.counts import Counts
from rsframe.counting.granules import count_now
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import COUNT, Origin, Universe, open_universe
from rsframe.encoding.attribute import Attribute
from rsframe.io.source import open_source
from rsframe.runtime.runtime import Runtime


def universe_of(
    rows: pl.LazyFrame,
    decision: Sequence[str],
    by: Columns,
    weight: str,
    bins: Iterable[Attribute],
    runtime: Runtime,
    origin: Origin,
) -> Universe:
    """Counted rows as a universe again, with the bins that their labels came from."""
    universe = open_universe(open_source(rows), decision, by, weight=weight)
    by_name = {attribute.name: attribute for attribute in bins}
    return replace(universe, bins=by_name, runtime=runtime, origin=origin)


def as_universe(counts: Counts) -> Universe:
    """The counts as weighted rows."""
    bins = [attribute for attribute in counts.attributes if attribute.cuts is not None]
    names = counts.decision.names, counts.names, counts.free_name(COUNT)
    return universe_of(counts.rows(), *names, bins, counts.runtime, counts.origin)


def conditions_named(counts: Counts, columns: Columns, option: str) -> dict[str, pl.Expr]:
    """An argument's conditions by name. Selectors see the source's dtypes, not the codes'."""
    shape = counts.rows().drop(counts.free_name(COUNT)).collect_schema()
    shape.update({each.name: each.dtype for each in counts.attributes if each.values is not None})
    found = resolve(open_source(pl.DataFrame(schema=shape)), columns, option)
    return {name: expr for name, expr in found.items() if name not in counts.decision.names}


def recounted(universe: Universe, computed_decision: bool) -> Counts:
    """The counts of weighted rows, with the values and classes that they have."""
    survey = take_survey(replace(universe, computed_decision=computed_decision))
    return count_now(survey.universe, list(survey.attributes.values()), survey.decision)


def sampled(counts: Counts, rows: int, seed: int) -> Counts:
    """The counts of about so many of the rows, each drawn with the same chance."""
    is_whole = counts.frame.collect_schema()[COUNT].is_integer()
    total = counts.run(counts.frame.select(pl.col(COUNT).sum() if is_whole else pl.len())).item()
    if rows >= total:
        return counts
    random = np.random.default_rng(seed)

    def thinned(batch: pl.DataFrame) -> pl.DataFrame:
        weights = batch[COUNT].to_numpy()
        # A fractional weight is no number of rows, so it is drawn whole or not at all.
        drawn = random.binomial(weights if is_whole else 1, rows / total, len(weights))
        kept = pl.Series(COUNT, drawn if is_whole else drawn * weights)
        return batch.with_columns(kept).filter(kept > 0)

    return counts.holding(map(thinned, counts.batches_in_order()))
