"""Which columns get bins, and how: the `discretize`, `numeric` and `nominal` arguments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rsframe.binning.bins import Bins
from rsframe.binning.cuts import Method, discerning_cuts, given_cuts, learn_cuts, sorted_rows
from rsframe.counting.arguments import Columns, is_computed, resolve
from rsframe.counting.sample import Sample
from rsframe.counting.survey import Survey
from rsframe.counting.universe import Universe
from rsframe.dtypes import is_ordered
from rsframe.encoding.attribute import Attribute
from rsframe.errors import ColumnError, OptionError, listing

type Discretize = str | Bins | Mapping[str, Iterable[Any]] | None

SAMPLE_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Binning:
    """The bins that were given, and how the other conditions are to get theirs."""

    given: dict[str, Attribute]
    method: Method | None
    numeric: frozenset[str] = frozenset()
    nominal: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    """The conditions that the arguments name one by one, so the user wants them."""

    def candidates(self, survey: Survey) -> list[str]:
        """The conditions that may need cuts. For integers, only a sample can settle it."""
        return [
            name
            for name, (_, dtype) in survey.universe.conditions.items()
            if is_ordered(dtype)
            and name not in self.given
            and name not in self.nominal
            and (
                name in self.numeric or (self.method and not self._has_few(survey.attributes[name]))
            )
        ]

    def learn(self, sample: Sample, names: Iterable[str]) -> dict[str, Attribute]:
        """The given bins, and new ones for those of the `candidates` that prove to need them."""
        method, rows = self.method or Method(), (sample.labels, sample.weights)
        numeric = {
            name: sample.columns[name]
            for name in names
            if name in self.numeric or _is_quantity(sample.columns[name], method)
        }
        if self.is_joint and numeric:
            others = [self._as_counted(sample, n) for n in sample.columns if n not in numeric]
            cuts = discerning_cuts(list(numeric.values()), others, *rows)
        else:
            cuts = [learn_cuts(*sorted_rows(values, *rows), method) for values in numeric.values()]
        binned = map(Attribute.binned, numeric, cuts, strict=True)
        return self.given | {each.name: each for each in binned}

    @property
    def is_joint(self) -> bool:
        """Whether the cuts of one column depend on the other conditions."""
        return self.method is not None and self.method.name == "discernibility"

    def _as_counted(self, sample: Sample, name: str) -> pl.Series:
        values = sample.columns[name]
        if name not in self.given or not is_ordered(values.dtype):
            return values
        return pl.select(self.given[name].code(pl.lit(values), values.dtype)).to_series()

    def _has_few(self, attribute: Attribute) -> bool:
        method = self.method or Method()
        return attribute.values is not None and attribute.size < method.many_values


def _is_quantity(values: pl.Series, method: Method) -> bool:
    # The first rows settle it for most quantities.
    return not values.dtype.is_integer() or any(
        some.drop_nulls().n_unique() >= method.many_values for some in (values.head(200), values)
    )


def choose_binning(
    universe: Universe,
    discretize: Discretize | Method,
    numeric: Columns | None = None,
    nominal: Columns | None = None,
) -> Binning:
    """Read the arguments. Cuts and fitted bins cover their own columns, and bring no method."""
    source, conditions = universe.source, universe.conditions
    as_numbers, as_names = (
        _conditions_named(universe, columns, option)
        for columns, option in ((numeric, "numeric"), (nominal, "nominal"))
    )
    if both := as_numbers & as_names:
        raise OptionError(f"{listing(sorted(both))} cannot be both numeric and nominal.")
    for name in as_numbers:
        if not is_ordered(dtype := conditions[name][1]) and dtype != pl.Null:
            raise ColumnError(
                f"Column {name!r} is {dtype}, so it cannot be numeric. Cast it first."
            )

    given: dict[str, Attribute] = {}
    if isinstance(discretize, Bins):
        wanted = conditions.keys() - as_names
        given = {each.name: each for each in discretize.attributes if each.name in wanted}
    elif isinstance(discretize, Mapping):
        for key, cuts in discretize.items():
            name = key if key in conditions else source.find(key)
            if name in universe.bins:
                raise OptionError(f"The table has binned {name!r} already, so its cuts are fixed.")
            if name in conditions:
                given[name] = Attribute.binned(name, given_cuts(name, cuts, conditions[name][1]))
    elif not isinstance(discretize, str | Method | None):
        raise OptionError(
            "discretize is a method's name, fitted bins, a mapping from column to cuts, or None, "
            f"not {discretize!r}."
        )
    method = Method(discretize) if isinstance(discretize, str) else discretize
    named = as_numbers | as_names | frozenset(given if isinstance(discretize, Mapping) else ())
    given |= universe.bins
    if both := as_names & given.keys():
        raise OptionError(f"{listing(sorted(both))} has cuts, so it cannot be nominal.")
    stored = {name for name, (values, _) in conditions.items() if not is_computed(name, values)}
    as_names |= (source.nominal & stored) - as_numbers - given.keys()
    return Binning(
        given, method if isinstance(method, Method) else None, as_numbers, as_names, named
    )


def _conditions_named(universe: Universe, columns: Columns | None, option: str) -> frozenset[str]:
    if columns is None:
        return frozenset()
    return frozenset(resolve(universe.source, columns, option).keys() & universe.conditions.keys())
