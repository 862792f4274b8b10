"""The searches that are methods of `DecisionTable`, in the data's own terms."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.analysis.induction.inducing import induce
from rsframe.analysis.reducts import core as indispensable
from rsframe.analysis.reducts.criterion import CRITERIA, Criterion
from rsframe.analysis.reducts.exhaustive import all_reducts
from rsframe.analysis.reducts.greedy import held_out_gains, held_out_search, preserving_search
from rsframe.analysis.reducts.held_out import HeldOut
from rsframe.analysis.reducts.partition import Partition
from rsframe.analysis.reducts.result import Reduct
from rsframe.counting.arrays import CountArrays, as_arrays
from rsframe.counting.counts import Counts
from rsframe.errors import DataError, OptionError
from rsframe.measures.thresholds import ThresholdsLike, as_thresholds
from rsframe.options import require_choice

if TYPE_CHECKING:
    from rsframe.analysis.table import DecisionTable


def significance(table: DecisionTable) -> pl.DataFrame:
    """How far γ falls without each attribute: γ(B) − γ(B without a).

    It is 0 for any attribute that the others can replace, which on wide tables is all of them.
    `importance` still ranks those.

    Returns
    -------
    DataFrame
        `attribute` and `significance`, in the order of the attributes.

    Examples
    --------
    >>> import rsframe as rs
    >>> frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 0], "y": [0, 1, 1, 1]})
    >>> rs.granulate(frame, "y").significance().rows()
    [('a', 0.75), ('b', 0.5)]
    """
    falls = indispensable.significance(Criterion.of(_arrays(table._counts), "dependency"))
    return pl.DataFrame([_names(table._counts.names), pl.Series("significance", falls, pl.Float64)])


def importance(table: DecisionTable) -> pl.DataFrame:
    """Attributes ranked by how much they help to predict held-out rows.

    A gain is the share of the leave-one-out log loss of the class frequencies that the attribute
    removes, from 0 to 1. An identifier gains nothing, and a copy as much as its original.

    Returns
    -------
    DataFrame
        `attribute`; `importance`, the larger of the next two; its gain `alone`; the gain it has
        `added` to the other attributes of `reduct(stop="held_out")`; and whether it is `selected`
        for that reduct. The most important come first.

    Examples
    --------
    >>> import rsframe as rs
    >>> frame = pl.DataFrame({"id": range(40), "a": [0, 1] * 20, "y": ["no", "yes"] * 20})
    >>> ranked = rs.granulate(frame, "y").importance()
    >>> ranked.select("attribute", pl.col("importance").round(2)).rows()
    [('a', 0.99), ('id', 0.0)]
    """
    alone, added, chosen = held_out_gains(_arrays(table._counts))
    columns = {
        "attribute": _names(table._counts.names),
        "importance": np.maximum(alone, added),
        "alone": np.array(alone),
        "added": np.array(added),
        "selected": np.isin(np.arange(len(alone)), chosen),
    }
    return pl.DataFrame(columns).sort(
        pl.col("importance").round(12), descending=True, maintain_order=True
    )


def core(table: DecisionTable, criterion: str = "entropy") -> list[str]:
    """The attributes that every reduct holds, in the order of the attributes.

    Parameters
    ----------
    criterion
        What a reduct keeps: "entropy", the conditional entropy of the decision, or "dependency", γ.

    Examples
    --------
    >>> import rsframe as rs
    >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 1, 0], "c": [0, 1, 0], "y": [0, 1, 1]})
    >>> rs.granulate(frame, "y").core()
    ['a']
    """
    require_choice("criterion", criterion, CRITERIA)
    names = table._counts.names
    return [names[at] for at in indispensable.core(Criterion.of(_arrays(table._counts), criterion))]


def reduct(
    table: DecisionTable,
    criterion: str = "entropy",
    tolerance: float = 0.0,
    stop: str = "exact",
    *,
    max_attributes: int | None = None,
    thresholds: ThresholdsLike = None,
) -> Reduct:
    """Few attributes that do the work of all, by greedy search and pruning.

    No attribute can be left out of the result, though a shorter reduct may exist.

    Parameters
    ----------
    criterion
        What to keep: "entropy", the conditional entropy of the decision, or "dependency", γ.
    tolerance
        The share of the criterion's gain that may be given up, from 0 to below 1.
    stop
        "exact" goes on until the criterion is kept, which on noisy data takes attributes that only
        tell rows apart. "held_out" chooses by leave-one-out log loss instead and stops when nothing
        clearly lowers it; the criterion is then only reported in the steps.
    max_attributes
        Stop at this many attributes.
    thresholds
        The regions behind γ, for the "dependency" criterion.

    Examples
    --------
    >>> import rsframe as rs
    >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 1, 0], "c": [0, 1, 0], "y": [0, 1, 1]})
    >>> found = rs.granulate(frame, "y").reduct()
    >>> found.attributes, found.stopped
    (['a', 'b'], 'exact')
    """
    require_choice("criterion", criterion, CRITERIA)
    require_choice("stop", stop, ["exact", "held_out"])
    _require(
        "tolerance",
        tolerance,
        isinstance(tolerance, Real) and 0 <= tolerance < 1,
        "from 0 to below 1",
    )
    _require_count("max_attributes", max_attributes)
    if tolerance and stop == "held_out":
        raise OptionError('tolerance and stop="held_out" are two ways to stop. Give only one.')
    regions = as_thresholds(thresholds)
    if criterion == "entropy" and not regions.exact:
        raise OptionError('thresholds shape γ, not entropy. Add criterion="dependency".')

    arrays, names = _arrays(table._counts), table._counts.names
    kept, most = Criterion.of(arrays, criterion, regions), max_attributes or len(names)
    if stop == "exact":
        search = preserving_search(kept, tolerance, most)
        steps = _steps(kept, search.losses)
    else:
        held_out, whole = HeldOut.of(arrays), Partition.whole(arrays)
        search = held_out_search(held_out, most)
        prefixes = (search.attributes[:length] for length in range(len(search.losses)))
        bits = np.array(search.losses[1:]) / held_out.arrays.weights.sum() / math.log(2)
        steps = _steps(kept, [kept.loss(whole.cells(prefix)) for prefix in prefixes])
        steps = steps.with_columns(held_out_loss=pl.Series(bits))
    chosen = [names[at] for at in search.attributes]
    return Reduct(
        chosen, steps.insert_column(0, _names(chosen)), search.stopped, criterion, len(names)
    )


def reducts(table: DecisionTable, criterion: str = "entropy") -> list[list[str]]:
    """Every reduct, shortest first, each in the order of the attributes.

    Parameters
    ----------
    criterion
        What a reduct keeps: "entropy", the conditional entropy of the decision, or "dependency", γ.

    Raises
    ------
    LimitError
        Past 24 attributes outside the core, 2^37 for distinct rows × 2^(those attributes), or
        200,000 reducts. `reduct` has no such limit.

    Examples
    --------
    >>> import rsframe as rs
    >>> frame = pl.DataFrame({"a": [0, 0, 1], "b": [0, 1, 0], "c": [0, 1, 0], "y": [0, 1, 1]})
    >>> rs.granulate(frame, "y").reducts()
    [['a', 'b'], ['a', 'c']]
    """
    require_choice("criterion", criterion, CRITERIA)
    names = table._counts.names
    found = all_reducts(Criterion.of(_arrays(table._counts), criterion))
    return [[names[at] for at in attributes] for attributes in found]


def algorithm(
    table: DecisionTable,
    target: object = None,
    *,
    min_certainty: float | None = None,
    min_lift: float | None = None,
    min_support: float | None = None,
    max_conditions: int | None = None,
) -> DecisionAlgorithm:
    """A short list of if-then rules that covers the table.

    With no limit it is exact: a rule matches only granules of one class distribution, so the rules
    say just what the table says. Any limit makes it approximate, which is what noisy data needs.

    Parameters
    ----------
    target
        Find rules for this class only.
    min_certainty
        The least share of a rule's rows that have its class.
    min_lift
        The least ratio of that share to the class's frequency. With neither this nor
        `min_certainty`, an approximate rule must be certain or clearly above the frequency.
    min_support
        The least weight of its class that a rule adds to the rules found before it. By default it
        is 0.5% of the class, and small rules that chance could explain are left out.
    max_conditions
        The most attributes that a rule may name.

    Raises
    ------
    LimitError
        If the search is heading for more than 20,000 rules, or fewer on a large table.

    Examples
    --------
    >>> import rsframe as rs
    >>> frame = pl.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 1]})
    >>> rs.granulate(frame, "y").algorithm().rules.select("conditions", "y", "support").rows()
    [('a = 1', 1, 2), ('b = 1', 1, 2), ('a = 0 and b = 0', 0, 1)]
    """
    return induce(
        table._counts,
        target,
        min_certainty=min_certainty,
        min_lift=min_lift,
        min_support=min_support,
        max_conditions=max_conditions,
    )


def _arrays(counts: Counts) -> CountArrays:
    arrays = as_arrays(counts)
    if not len(arrays.labels):
        raise DataError("The table has no rows to search. Check its filters, decision and weights.")
    return arrays


def _steps(criterion: Criterion, losses: list[float]) -> pl.DataFrame:
    """What each attribute added, from the losses before the first and after each."""
    values = np.array([criterion.value(loss) for loss in losses])
    gains = np.diff(values) if criterion.name == "dependency" else values[:-1] - values[1:]
    possible = losses[0] - criterion.loss(criterion.mixed.cells())
    reached = losses[0] - np.array(losses[1:])
    shares = reached / possible if possible > 0 else np.ones_like(reached)
    return pl.DataFrame({criterion.name: values[1:], "gain": gains, "share": shares})


def _names(names: list[str]) -> pl.Series:
    return pl.Series("attribute", names, pl.String)


def _require(option: str, value: object, sound: bool, wanted: str) -> None:
    if not sound:
        raise OptionError(f"{option} must be {wanted}, not {value!r}.")


def _require_count(option: str, value: int | None) -> None:
    sound = value is None or (isinstance(value, Integral) and value >= 1)
    _require(option, value, sound, "a whole number from 1")
