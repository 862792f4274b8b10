"""Which columns get bins, and how: the `discretize`, `numeric` and `nominal` arguments."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, Unpack

import polars as pl

from rsframe.binning.bins import Bins
from rsframe.binning.cuts import Method, given_cuts, learn_cuts, sorted_rows
from rsframe.columns import free_name
from rsframe.counting.arguments import Columns, resolve
from rsframe.counting.sample import Sample, take_sample
from rsframe.counting.survey import Survey, take_survey
from rsframe.counting.universe import Universe, open_universe
from rsframe.dtypes import is_ordered
from rsframe.encoding.attribute import Attribute
from rsframe.errors import ColumnError, OptionError, listing
from rsframe.io.source import ReadOptions, SourceLike, open_source

Discretize: TypeAlias = str | Bins | Mapping[str, Iterable[Any]] | None

SAMPLE_ROWS = 100_000
MANY_VALUES = 33
"""An integer column with this many distinct values is a quantity, and with fewer a category."""


@dataclass(frozen=True, eq=False)
class Binning:
    """The bins that were given, and how the other conditions are to get theirs."""

    given: dict[str, Attribute]
    method: Method | None
    numeric: frozenset[str] = frozenset()
    nominal: frozenset[str] = frozenset()
    named: frozenset[str] = frozenset()
    """The conditions that the arguments name one by one, so the user wants them."""
    many_values: int = MANY_VALUES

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
        bins = dict(self.given)
        for name in names:
            distinct, rows = sorted_rows(sample.columns[name], sample.labels, sample.weights)
            is_category = distinct.dtype.is_integer() and len(distinct) < self.many_values
            if name in self.numeric or not is_category:
                bins[name] = Attribute.binned(
                    name, learn_cuts(distinct, rows, self.method or Method())
                )
        return bins

    def fit(self, survey: Survey, seed: int) -> dict[str, Attribute]:
        """`learn`, on a sample taken for the purpose."""
        names = self.candidates(survey)
        return self.learn(take_sample(survey, names, SAMPLE_ROWS, seed), names)

    def _has_few(self, attribute: Attribute) -> bool:
        return attribute.values is not None and attribute.size < self.many_values


def choose_binning(
    universe: Universe,
    discretize: Discretize,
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
    elif not isinstance(discretize, str | None):
        raise OptionError(
            "discretize is a method's name, fitted bins, a mapping from column to cuts, or None, "
            f"not {discretize!r}."
        )
    method = Method(discretize) if isinstance(discretize, str) else None
    named = as_numbers | as_names | frozenset(given if isinstance(discretize, Mapping) else ())
    given |= universe.bins
    if both := as_names & given.keys():
        raise OptionError(f"{listing(sorted(both))} has cuts, so it cannot be nominal.")
    return Binning(given, method, as_numbers, as_names, named)


def discretize(
    source: SourceLike,
    decision: Columns | None = None,
    method: str | Mapping[str, Iterable[Any]] = "auto",
    *,
    by: Columns | None = None,
    bins: int = 10,
    radius: float = 0.5,
    numeric: Columns | None = None,
    nominal: Columns | None = None,
    weight: str | pl.Expr | None = None,
    seed: int = 0,
    **read: Unpack[ReadOptions],
) -> Bins:
    """Fit bins to floats, decimals, dates, times, and integers with more than 32 values.

    Parameters
    ----------
    source, decision, by, weight
        As for `granulate`. Only "mdlp" needs a decision.
    method
        "mdlp" cuts where the classes change. "canopy" is Canopy-K-means. "quantile" and "width"
        make bins of equal weight and equal width. "auto" is MDLP, with quintiles added where it
        makes fewer than four cuts. A mapping gives each column's cuts outright.
    bins
        The number of bins for "quantile" and "width".
    radius
        The canopy's radius, in standard deviations.
    numeric, nominal
        Columns to bin, and to leave alone, whatever their number of values.
    seed
        Picks the 100,000 rows that cuts are learned from when there are more.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": [1.0, 2.0, 3.0, 4.0]})
    >>> fitted = discretize(frame, method="quantile", bins=2)
    >>> fitted.cuts
    {'x': [2.5]}
    >>> fitted.transform(frame)["x"].to_list()
    ['(-inf, 2.5)', '(-inf, 2.5)', '[2.5, inf)', '[2.5, inf)']
    """
    opened = open_source(source, **read)
    if decision is None:
        if method == "mdlp":
            raise OptionError('MDLP cuts by class. Give a decision, or use method="quantile".')
        decision = pl.repeat(True, pl.len()).alias(free_name("all", opened.columns))
    universe = open_universe(opened, decision, by, weight=weight)
    binning = choose_binning(universe, method, numeric, nominal)
    if binning.method is not None:
        binning = replace(binning, method=replace(binning.method, bins=bins, radius=radius))
    elif not binning.numeric:
        return Bins.among(binning.given.values())
    ordered = [name for name, (_, dtype) in universe.conditions.items() if is_ordered(dtype)]
    return Bins.among(binning.fit(take_survey(universe.keeping(ordered)), seed).values())


def _conditions_named(universe: Universe, columns: Columns | None, option: str) -> frozenset[str]:
    if columns is None:
        return frozenset()
    return frozenset(resolve(universe.source, columns, option).keys() & universe.conditions.keys())
