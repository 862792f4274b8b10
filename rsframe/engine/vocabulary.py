"""The distinct values of text columns, found at the speed of Parquet's dictionaries."""

from collections.abc import Mapping, Sequence

import polars as pl

from rsframe.columns import numbered

MOST_TEXTS = 2**16 - 1
"""All that a 16-bit Categorical holds."""


def collect_with_vocabularies(
    frame: pl.LazyFrame, summaries: Sequence[pl.Expr], texts: Mapping[str, pl.Expr]
) -> tuple[list[pl.Series], dict[str, pl.Series | None]]:
    """In one pass, the summaries and each text's values: None if it has more than `MOST_TEXTS`.

    Next to a scan, a cast to Categorical reads Parquet's dictionary and not each row. Polars notes
    every value that it casts in the dtype's categories, and fails when they are full, so that a
    column of millions of values never fills the memory.
    """
    dtypes = {name: pl.Categorical(pl.Categories.random(physical=pl.UInt16)) for name in texts}
    casts = [texts[name].cast(dtype).to_physical().max() for name, dtype in dtypes.items()]
    try:
        found = frame.select(numbered([*summaries, *casts])).collect().get_columns()
    except pl.exceptions.ComputeError:
        full = [n for n, dtype in dtypes.items() if len(dtype.categories.to_series()) >= MOST_TEXTS]
        if not full:
            raise
        others = {name: text for name, text in texts.items() if name not in full}
        found, vocabularies = collect_with_vocabularies(frame, summaries, others)
        return found, vocabularies | dict.fromkeys(full)
    return found[: len(summaries)], {n: dtype.categories.to_series() for n, dtype in dtypes.items()}
