"""Text and Excel files, as people really save them, to typed LazyFrames."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from rsframe.io.text.options import EXCEL_SUFFIXES, TEXT_SUFFIXES, TextOptions

__all__ = ["EXCEL_SUFFIXES", "TEXT_SUFFIXES", "TextOptions", "scan_text", "text_columns"]


def text_columns(path: str | Path, options: TextOptions) -> list[str]:
    """The names in a file's header."""
    return pl.scan_csv(path, separator=options.get("separator", ",")).collect_schema().names()


def scan_text(
    paths: Sequence[str | Path],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None = None,
) -> list[pl.LazyFrame]:
    """One frame for each file."""
    separator = options.get("separator", ",")
    return [pl.scan_csv(path, separator=separator, infer_schema_length=None) for path in paths]
