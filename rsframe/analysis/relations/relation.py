"""Which rows count as related to a row, attribute by attribute."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from rsframe.errors import OptionError, listing
from rsframe.options import require_choice, require_number

type Radius = float | Decimal | timedelta
type Order = Iterable[Any] | Mapping[str, Iterable[Any]]


@dataclass(frozen=True, init=False, repr=False)
class Relation:
    """When a row y is related to a row x. The related rows take the place of x's granule.

    y must be related on every attribute, and an attribute that is not named here must be equal.
    Use a relation in `table.under`, or as `relation=` in the `.rough` expressions.

    Parameters
    ----------
    gain, cost
        Attributes where more is better, so y is at least x, and where less is better, so y is at
        most x. With either, this is dominance, and the classes are ordered too.
    within
        For each of some attributes, the most by which y may differ from x. For dates and times
        it is a `timedelta`.
    missing
        "value" relates a null only to a null. "any" relates it to everything, which is tolerance.
    order
        The classes from lowest to highest. Numbers and Enums have an order already, and text
        needs this. To order text attributes too, give a list for each column by name.

    Examples
    --------
    >>> relation = Relation(gain="area", cost="age", within={"rooms": 1})
    >>> relation.reversed()
    Relation(gain=['age'], cost=['area'], within={'rooms': 1})
    """

    gain: tuple[str, ...]
    cost: tuple[str, ...]
    within: Mapping[str, Radius]
    missing: str
    order: list[Any] | dict[str, list[Any]] | None

    def __init__(
        self,
        *,
        gain: str | Iterable[str] | None = None,
        cost: str | Iterable[str] | None = None,
        within: Mapping[str, Radius] | None = None,
        missing: str = "value",
        order: Order | None = None,
    ) -> None:
        require_choice("missing", missing, ("value", "any"))
        vars(self).update(
            gain=_names("gain", gain),
            cost=_names("cost", cost),
            within=_radii({} if within is None else within),
            missing=missing,
            order=_orders(order),
        )
        if twice := [name for name, times in Counter(self.names).items() if times > 1]:
            raise OptionError(
                f"The relation names {listing(twice)} twice. Name each attribute once, in one of "
                "gain, cost and within."
            )
        if order is not None and not self.is_dominance:
            raise OptionError("order has a meaning only under dominance. Add a gain or a cost.")

    @property
    def names(self) -> list[str]:
        """The attributes that need not be equal."""
        return [*self.gain, *self.cost, *self.within]

    @property
    def is_dominance(self) -> bool:
        """Whether it has a gain or a cost, and so orders the classes."""
        return bool(self.gain or self.cost)

    def reversed(self) -> Relation:
        """The relation with gains and costs swapped, for sets such as "at most class c"."""
        return Relation(
            gain=self.cost,
            cost=self.gain,
            within=self.within,
            missing=self.missing,
            order=self.order,
        )

    def __repr__(self) -> str:
        given = vars(self) | {"gain": list(self.gain), "cost": list(self.cost)}
        shown = (f"{name}={value!r}" for name, value in given.items() if value and value != "value")
        return f"Relation({', '.join(shown)})"


def require_relation(relation: object) -> Relation:
    """Check a `relation` argument."""
    if not isinstance(relation, Relation):
        raise OptionError(f'relation must be like rs.Relation(gain=["area"]), not {relation!r}.')
    return relation


def _names(option: str, given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(name, str) for name in names):
        raise OptionError(f"{option} takes the names of attributes, not {given!r}.")
    return tuple(map(str, names))


def _radii(within: object) -> dict[str, Radius]:
    if not isinstance(within, Mapping):
        raise OptionError(f'within gives each radius by name, as {{"age": 5}}, not {within!r}.')
    for name in _names("within", within):
        radius = within[name]
        size = radius.total_seconds() if isinstance(radius, timedelta) else radius
        require_number(f"within[{name!r}]", float(size) if isinstance(size, Decimal) else size)
    return dict(within)


def _orders(order: Order | None) -> list[Any] | dict[str, list[Any]] | None:
    if isinstance(order, Mapping):
        return {name: _ranking(values) for name, values in order.items()}
    return None if order is None else _ranking(order)


def _ranking(values: object) -> list[Any]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise OptionError(f'order is a list such as ["low", "high"], lowest first, not {values!r}.')
    ranking = list(values)
    if twice := [value for value, times in Counter(ranking).items() if times > 1]:
        raise OptionError(f"order lists {listing(twice)} twice. Give each value one place.")
    return ranking
