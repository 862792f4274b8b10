"""Round numbers for cuts."""

from decimal import ROUND_FLOOR, Context, Decimal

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
        pairs = zip(below.cast(pl.String), above.cast(pl.String), strict=True)
        texts = [f"{_roundest(Decimal(low), Decimal(high)):f}" for low, high in pairs]
        cuts = pl.Series(texts, dtype=pl.String).cast(dtype)
        return cuts.zip_with(cuts > below, above)
    cuts = above
    if dtype in (pl.Date, pl.Datetime):
        for unit in ("1s", "1m", "1h", "1d", "1mo", "1y")[3 if dtype == pl.Date else 0 :]:
            rounded = above.dt.truncate(unit)
            cuts = rounded.zip_with(rounded > below, cuts)
    return cuts


def _roundest(low: Decimal, high: Decimal) -> Decimal:
    """The multiple of the largest step among ..., 10, 5, 1, 0.5, ... that is nearest the middle."""
    if low < 0 <= high:
        return Decimal(0)
    exponent = max(abs(low), abs(high)).adjusted()
    while True:
        for step in (Decimal(5).scaleb(exponent), Decimal(1).scaleb(exponent)):
            first, last = (_CONTEXT.to_integral(_CONTEXT.divide(end, step)) for end in (low, high))
            if first < last:
                return _CONTEXT.multiply((int(first) + int(last) + 1) // 2, step)
        exponent -= 1
