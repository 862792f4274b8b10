"""A relation in terms of codes: the values of an attribute that each of its values relates to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction

import numpy as np
import polars as pl

from rsframe.analysis.reducts.partition import Ints
from rsframe.analysis.relations.relation import Radius, Relation
from rsframe.dtypes import converted, is_ordered, is_text, kind_of
from rsframe.encoding.decision import Decision
from rsframe.errors import ColumnError, OptionError, listing

_TICKS_IN_A_MICROSECOND = {"ms": Fraction(1, 1000), "us": Fraction(1), "ns": Fraction(1000)}


@dataclass(frozen=True, eq=False)
class Reach:
    """Code v relates to the codes from `low[v]` to below `high[v]`. The last code is null's.

    With `nulls_match`, every code relates to null as well.
    """

    low: Ints
    high: Ints
    nulls_match: bool = False

    @classmethod
    def equal(cls, size: int) -> Reach:
        """Each of so many codes relates to itself alone."""
        return cls(np.arange(size), np.arange(size) + 1)

    @property
    def is_equality(self) -> bool:
        return not self.nulls_match and bool((self.high - self.low == 1).all())

    def reversed(self) -> Reach:
        """The reach in which v relates to u where u related to v."""
        codes = np.arange(len(self.low) - 1)
        low = np.searchsorted(self.high[:-1], codes, "right")
        high = np.searchsorted(self.low[:-1], codes, "right")
        return Reach(np.append(low, self.low[-1]), np.append(high, self.high[-1]), self.nulls_match)

    def among(self, codes: Ints) -> tuple[Reach, Ints]:
        """The reach among just the codes that occur in `codes`, and those numbered afresh."""
        null = np.array([len(self.low) - 1], codes.dtype)
        found, renumbered = np.unique(np.append(codes, null), return_inverse=True)
        low, high = (np.searchsorted(found, ends.take(found)) for ends in (self.low, self.high))
        return Reach(low, high, self.nulls_match), renumbered[:-1]


def reach_of(relation: Relation, name: str, values: pl.Series, *, has_nulls: bool) -> Reach:
    """How an attribute relates rows, given its distinct values in rising order."""
    size = len(values)
    low: Ints = np.arange(size)
    high: Ints = low + 1
    if name in relation.gain:
        high = np.full(size, size)
    elif name in relation.cost:
        low = np.zeros(size, np.intp)
    elif name in relation.within and size:
        high = _past_radius(values, relation.within[name])
        # Taken from the upper ends, so that rounding cannot make the relation one-sided.
        low = np.searchsorted(high, low, "right")
    nulls_match = has_nulls and relation.missing == "any"
    return Reach(np.append(low, 0 if nulls_match else size), np.append(high, size + 1), nulls_match)


def _past_radius(values: pl.Series, radius: Radius) -> Ints:
    """For each value, the place of the first that is more than `radius` above it."""
    dtype = values.dtype
    if dtype.is_float():
        numbers = pl.select(converted(pl.lit(values), dtype, pl.Float64())).to_series().to_numpy()
        assert not isinstance(radius, timedelta)
        # 0.4 is within 0.3 of 0.1, though in binary it is a little further.
        with np.errstate(over="ignore"):
            sizes = np.abs(np.where(np.isfinite(numbers), numbers, 0)) + float(radius)
            ends = numbers + (float(radius) + sizes * 2.0**-51) if radius else numbers
        return np.asarray(np.searchsorted(numbers, ends, "right"))
    if not isinstance(radius, timedelta):
        steps = Fraction(str(radius)) * 10 ** getattr(dtype, "scale", 0)
    elif dtype == pl.Date:
        steps = Fraction(radius.days)
    else:
        ticks = _TICKS_IN_A_MICROSECOND[getattr(dtype, "time_unit", "ns")]
        steps = Fraction(radius // timedelta(microseconds=1)) * ticks
    whole = values.to_physical().cast(pl.Int128)
    limits = whole + pl.Series([min(math.floor(steps), whole[-1] - whole[0])], dtype=pl.Int128)
    return whole.search_sorted(limits, "right").to_numpy().astype(np.intp)


def text_orders(
    relation: Relation, dtypes: Mapping[str, pl.DataType], decision: Sequence[str] | None
) -> dict[str, pl.Enum]:
    """Check a relation against the attributes' dtypes, and give the Enums that `order` asks for.

    A set has no `decision`, and then `order` may name one that is not used.
    """
    orders = relation.order if isinstance(relation.order, dict) else {}
    if absent := [name for name in relation.names if name not in dtypes]:
        raise ColumnError(
            f"The relation names {listing(absent)}, but the conditions are "
            f"{listing(dtypes, most=30) or 'none'}. Correct the name, or add it to by."
        )
    criteria = [*relation.gain, *relation.cost]
    texts = [name for name in criteria if is_text(dtypes[name])]
    takers = [*texts, *(orders.keys() - dtypes.keys() if decision is None else decision)]
    if strays := [name for name in orders if name not in takers]:
        raise OptionError(
            f"order names {listing(strays)}, but only the decision and text among the gains and "
            "costs take an order."
        )
    for name in criteria:
        if name not in orders and not _has_order(dtypes[name]):
            raise ColumnError(
                f"{name!r} is a gain or a cost, but it holds {kind_of(dtypes[name])} in no order. "
                f'Give order={{{name!r}: ["low", "high"]}}, or cast it to an Enum.'
            )
    for name, radius in relation.within.items():
        _require_distances(name, dtypes[name], radius)
    return {name: pl.Enum(list(map(str, orders[name]))) for name in texts if name in orders}


def require_listed(name: str, values: pl.Series, order: pl.Enum) -> None:
    """Refuse text that an attribute's `order` gives no place."""
    if absent := sorted(set(values.drop_nulls().unique()) - set(order.categories)):
        raise OptionError(f"The order of {name!r} leaves out {listing(absent)}. List every value.")


def class_ranking(relation: Relation, dtype: pl.DataType, name: str) -> list[object] | None:
    """The classes as `order` lists them, or None if their dtype orders them."""
    listed = relation.order.get(name) if isinstance(relation.order, dict) else relation.order
    if listed is None and relation.is_dominance and not _has_order(dtype):
        raise ColumnError(
            f"Under dominance the classes need an order, and the decision {name!r} has none. List "
            'them from lowest to highest, as in rs.Relation(..., order=["low", "high"]), or cast '
            "the decision to an Enum."
        )
    return listed


def class_order(relation: Relation, decision: Decision) -> Ints:
    """The codes of the classes, from the lowest to the highest."""
    listed = class_ranking(relation, decision.dtype, decision.names[0])
    if listed is None:
        by_value = decision.classes.arg_sort().to_numpy().astype(np.intp)
        return by_value if relation.is_dominance else np.arange(len(by_value))
    codes = []
    for each in listed:
        try:
            codes.append(decision.position(each))
        except OptionError:
            continue  # a scale may have steps that these rows do not
    if absent := [label for code, label in enumerate(decision.labels()) if code not in codes]:
        raise OptionError(f"order leaves out the class {listing(absent)}. List every class.")
    return np.array(list(dict.fromkeys(codes)), np.intp)


def _has_order(dtype: pl.DataType) -> bool:
    return is_ordered(dtype) or dtype in (pl.Enum, pl.Boolean, pl.Null)


def _require_distances(name: str, dtype: pl.DataType, radius: Radius) -> None:
    if dtype == pl.Null:
        return
    if not is_ordered(dtype):
        raise ColumnError(
            f"A radius needs numbers or times, and {name!r} holds {kind_of(dtype)}. Take it out of "
            "within, so that it must be equal, or cast it to numbers."
        )
    if dtype.is_temporal() != isinstance(radius, timedelta):
        wanted = "a timedelta, such as timedelta(days=7)" if dtype.is_temporal() else "a number"
        raise OptionError(f"{name!r} holds {kind_of(dtype)}, so its radius must be {wanted}.")
