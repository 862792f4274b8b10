"""Round numbers for cuts."""

from decimal import ROUND_FLOOR, Context, Decimal
from math import floor

import polars as pl

# Wide enough for a 128-bit integer.
_CONTEXT = Context(prec=50, rounding=ROUND_FLOOR)


def roundest_between(below: pl.Series, above: pl.Series) -> pl.Series:
    """For each pair of finite values, the roundest one above `below` and up to `above`.

    Examples
    --------
    >>> roundest_between(pl.Series([262.3, 0.011]), pl.Series([268.1, 0.014])).to_list()
    [265.0, 0.013]
    """
    dtype = above.dtype
    if dtype.is_numeric():
        # By way of their digits, so that the float 0.3 counts as round.
        lows, highs = (map(Decimal, ends.cast(pl.String).to_list()) for ends in (below, above))
        texts = list(map(_roundest, lows, highs, strict=True))
        cuts = pl.Series(texts, dtype=pl.String).cast(dtype)
        return cuts.zip_with(cuts > below, above)
    cuts = above
    if dtype in (pl.Date, pl.Datetime):
        for unit in ("1s", "1m", "1h", "1d", "1mo", "1y")[3 if dtype == pl.Date else 0 :]:
            rounded = above.dt.truncate(unit)
            cuts = rounded.zip_with(rounded > below, cuts)
    return cuts


def _roundest(low: Decimal, high: Decimal) -> str:
    """The multiple of the largest step among ..., 10, 5, 1, 0.5, ... that is nearest the middle."""
    # The gap is 1 to 10 units wide, so it holds a whole unit, and at most one multiple of 10.
    unit = _CONTEXT.subtract(high, low).adjusted()
    first, last = floor(low.scaleb(-unit, _CONTEXT)), floor(high.scaleb(-unit, _CONTEXT))
    step = 10 if first // 10 < last // 10 else 5 if first // 5 < last // 5 else 1
    units = (first // step + last // step + 1) // 2 * step
    return str(units * 10**unit) if unit >= 0 else f"{Decimal(units).scaleb(unit, _CONTEXT):f}"
