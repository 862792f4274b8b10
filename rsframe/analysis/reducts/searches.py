"""The searches for attributes, from their options to results under the attributes' names."""

import math
from collections.abc import Sized
from typing import Any

import numpy as np
import polars as pl

from rsframe.analysis.reducts import core as indispensable
from rsframe.analysis.reducts.criterion import Criterion
from rsframe.analysis.reducts.exhaustive import all_reducts, some_reducts
from rsframe.analysis.reducts.goal import Choose, Goal
from rsframe.analysis.reducts.greedy import (
    Selection,
    greedy_search,
    held_out_gains,
    held_out_search,
)
from rsframe.analysis.reducts.held_out import LeaveOneOut
from rsframe.analysis.reducts.partition import Partition
from rsframe.analysis.reducts.result import Reduct
from rsframe.counting.arrays import CountArrays, as_arrays
from rsframe.counting.counts import Counts
from rsframe.errors import DataError, OptionError
from rsframe.options import require_number, require_whole
from rsframe.runtime.runtime import Runtime


def searchable(counts: Counts) -> CountArrays:
    """The counts in memory, or an error if there are none."""
    arrays = as_arrays(counts)
    if not len(arrays.labels):
        raise DataError("The table has no rows to search. Check its filters, decision and weights.")
    return arrays


def significance(dependency: Goal[Any], names: list[str], runtime: Runtime) -> pl.DataFrame:
    """`attribute`, and how far γ falls without it."""
    with runtime.step("Leaving out each attribute", len(names), "attributes") as advance:
        falls = indispensable.significance(dependency, advance)
    return pl.DataFrame([_attribute_column(names), pl.Series("significance", falls, pl.Float64)])


def core(criterion: Goal[Any], names: list[str], runtime: Runtime) -> list[str]:
    """The attributes that every reduct holds."""
    with runtime.step("Leaving out each attribute", len(names), "attributes") as advance:
        return [names[at] for at in indispensable.core(criterion, advance)]


def reduct[Unsettled: Sized](
    criterion: Goal[Unsettled],
    choose: Choose[Unsettled],
    names: list[str],
    tolerance: float,
    most: int | None,
    runtime: Runtime,
) -> Reduct:
    """One reduct that keeps the criterion, or all but the share `tolerance` of its gain."""
    if require_number("tolerance", tolerance, most=1) == 1:
        raise OptionError("tolerance must be below 1, or no attribute would be needed.")
    with runtime.step("Searching for a reduct"):
        found = greedy_search(criterion, choose, tolerance, _most_attributes(most, names))
    return _result(criterion, names, found, found.losses)


def held_out_reduct(
    criterion: Criterion, names: list[str], most: int | None, runtime: Runtime
) -> Reduct:
    """The attributes that predict held-out rows best. The criterion is only reported."""
    held_out, whole = LeaveOneOut.of(criterion.arrays), Partition.whole(criterion.arrays)
    with runtime.step("Searching for a reduct"):
        found = held_out_search(held_out, _most_attributes(most, names))
        prefixes = (found.attributes[:length] for length in range(len(found.losses)))
        losses = [criterion.loss(whole.cells(prefix)) for prefix in prefixes]
    bits = np.array(found.losses[1:]) / held_out.arrays.weights.sum() / math.log(2)
    return _result(criterion, names, found, losses, held_out_loss=pl.Series(bits))


def reducts(
    criterion: Criterion, names: list[str], most: int | None, seed: int, runtime: Runtime
) -> list[list[str]]:
    """Every reduct, or `most` of them, shortest first."""
    most = None if most is None else require_whole("most", most, 1)
    seed = require_whole("seed", seed)
    with runtime.step("Listing reducts", most, "reducts") as advance:
        if most is None:
            found = all_reducts(criterion, advance)
        else:
            found = some_reducts(criterion, most, seed, advance)
    return [[names[at] for at in attributes] for attributes in found]


def importance(arrays: CountArrays, names: list[str], runtime: Runtime) -> pl.DataFrame:
    """The attributes, ranked by their gains on held-out rows."""
    with runtime.step("Ranking attributes"):
        alone, added, chosen = held_out_gains(arrays)
    columns = {
        "attribute": _attribute_column(names),
        "importance": np.maximum(alone, added),
        "alone": np.array(alone),
        "added": np.array(added),
        "selected": np.isin(np.arange(len(alone)), chosen),
    }
    return pl.DataFrame(columns).sort(
        pl.col("importance").round(12), descending=True, maintain_order=True
    )


def _most_attributes(most: int | None, names: list[str]) -> int:
    return len(names) if most is None else require_whole("max_attributes", most, 1)


def _result(
    criterion: Goal[Any], names: list[str], found: Selection, losses: list[float], **more: pl.Series
) -> Reduct:
    """`losses` are the criterion's, before the first attribute and after each."""
    chosen = [names[at] for at in found.attributes]
    values = np.array([criterion.value(loss) for loss in losses])
    gains = np.diff(values) if criterion.name == "dependency" else values[:-1] - values[1:]
    possible, reached = losses[0] - criterion.least_loss, losses[0] - np.array(losses[1:])
    steps = {
        "attribute": _attribute_column(chosen),
        criterion.name: values[1:],
        "gain": gains,
        "share": reached / possible if possible > 0 else np.ones_like(reached),
    }
    return Reduct(chosen, pl.DataFrame(steps | more), found.stopped, criterion.name, len(names))


def _attribute_column(names: list[str]) -> pl.Series:
    return pl.Series("attribute", names, pl.String)
