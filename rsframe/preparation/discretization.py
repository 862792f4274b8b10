"""Fit bins on their own, to look at them or to use them again."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from rsframe.binning.bins import Bins
from rsframe.binning.choice import choose_binning
from rsframe.binning.cuts import Method
from rsframe.columns import free_name
from rsframe.counting.arguments import Columns, open_argument
from rsframe.dtypes import is_ordered
from rsframe.errors import OptionError
from rsframe.io.source import ReadOptions, SourceLike
from rsframe.preparation.route import Request, open_conditions, prepare
from rsframe.runtime.runtime import Runtime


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
        As for `granulate`. Only "mdlp" and "discernibility" need a decision.
    method
        "mdlp" cuts where the classes change. "canopy" is Canopy-K-means. "quantile" and "width"
        make bins of equal weight and equal width. "auto" is MDLP, with quintiles added where it
        makes fewer than four cuts. "discernibility" takes few cuts that, with the other
        conditions, keep rows of different classes apart. A mapping gives each column's cuts.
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
    opened = open_argument(source, read, discretize)
    if decision is None:
        if method in ("mdlp", "discernibility"):
            raise OptionError(f'{method!r} cuts by class. Give a decision, or use "quantile".')
        decision = pl.repeat(True, pl.len()).alias(free_name("all", opened.columns))
    how = Method(method, bins, radius) if isinstance(method, str) else method
    request = Request(decision, by, weight, "value", how, numeric, nominal, seed, screens=False)
    universe = open_conditions(opened, request)[0]
    binning = choose_binning(universe, how, numeric, nominal)
    if binning.method is None and not binning.numeric:
        return Bins.among(binning.given.values())
    others = [name for name, (_, dtype) in universe.conditions.items() if not is_ordered(dtype)]
    ignore = [name for name in others if name in opened.columns and not binning.is_joint]
    prepared = prepare(opened, replace(request, ignore=ignore), Runtime())
    return Bins.among(prepared.choose(prepared.sample()).attributes.values())
