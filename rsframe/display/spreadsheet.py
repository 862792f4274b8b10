"""CSV in which no user's text runs as a formula."""

import polars as pl

from rsframe.columns import column
from rsframe.display.phrases import value_text
from rsframe.dtypes import is_text

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"  # noqa: RUF001
# Signs alone, as in the labels + and --, and plain numbers cannot call anything.
_HARMLESS = r"^(?:[+\-]+|[+\-](?:\d+[.,]?\d*|\.\d+)(?:[eE][+\-]?\d+)?%?)$"


def as_csv(frame: pl.DataFrame) -> str:
    """The frame as CSV, with an apostrophe before any text that a spreadsheet would run.

    >>> print(as_csv(pl.DataFrame({"=x": ["=1+1", "+", "-5"]})), end="")
    '=x
    '=1+1
    +
    -5
    """
    names = pl.DataFrame({"name": frame.columns}).select(_inert(pl.col("name"))).to_series()
    header = pl.DataFrame([names.to_list()], orient="row").write_csv(include_header=False)
    cells = frame.select(_cell(column(name), dtype) for name, dtype in frame.schema.items())
    return header + cells.write_csv(include_header=False)


def _cell(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if is_text(dtype):
        return _inert(value.cast(pl.String))
    if dtype.is_nested() or dtype in (pl.Duration, pl.Binary):
        return _inert(value_text(value, dtype)).alias(value.meta.output_name())
    return value


def _inert(text: pl.Expr) -> pl.Expr:
    is_safe = ~text.str.contains(_FORMULA) | text.str.contains(_HARMLESS)
    return pl.when(is_safe).then(text).otherwise(pl.lit("'") + text)
