"""Columns held in the names of folders, such as ``shop=007``."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from rsframe.io.listing import is_hidden
from rsframe.urls import is_url

type Partition = dict[str, str | None]

_FOLDER = re.compile(r"([^=]+)=([^=]*)")
_NULLS = ("__HIVE_DEFAULT_PARTITION__", "")
# As DuckDB, pandas, Dask and R may spell a missing number or date. In text they are words.
_NULL_WORDS = ("NULL", "null", "None", "nan", "NaN", "NaT", "<NA>", "NA")


def table_root(root: str) -> str:
    """The folder above the partition folders that `root` ends in, if it ends in any."""
    folders = _split(root)
    while len(folders) > 1 and _FOLDER.fullmatch(folders[-1]):
        folders.pop()
    return root[: len("/".join(folders))]


def partition_of(relative: str) -> Partition:
    """The keys and values in the folders of a file's path.

    >>> partition_of("shop=007/city=S%C3%A3o%20Paulo/part-0.parquet")
    {'shop': '007', 'city': 'São Paulo'}
    """
    matches = filter(None, map(_FOLDER.fullmatch, _split(relative)[:-1]))
    return {unquote(found[1]): _value(found[2]) for found in matches}


def partition_dtypes(
    partitions: Iterable[Partition], roots: Iterable[str]
) -> dict[str, pl.DataType]:
    """The dtype of each key: the first that spells all its values back exactly.

    Values in the other partitions under local `roots` count too. So ``shop=12`` is a string
    beside ``shop=007``, whether it is read alone or with the rest.
    """
    values: dict[str, set[str | None]] = {}
    for partition in partitions:
        for key, value in partition.items():
            values.setdefault(key, set()).add(value)
    for root in roots if values else ():
        if not is_url(root):
            _add_neighbours(Path(root or "/"), values)
    return {
        key: _dtype({text for text in texts if text and text not in _NULL_WORDS})
        for key, texts in values.items()
    }


def hinted_dtype(
    inferred: pl.DataType, hint: pl.DataType | None, texts: Collection[str | None]
) -> pl.DataType:
    """The dtype for a key that a model knows as `hint`, if the folders' names can be read so."""
    if isinstance(hint, pl.String | pl.Categorical | pl.Enum):
        return pl.String()
    if hint is None or inferred != pl.String:
        return inferred
    with suppress(pl.exceptions.PolarsError):
        pl.select(parsed(pl.lit(pl.Series(list(texts), dtype=pl.String)), hint))
        return hint
    return inferred


def parsed(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values that folders' names spell."""
    if dtype != pl.String:
        text = pl.when(~text.is_in(_NULL_WORDS)).then(text)
    if dtype == pl.Boolean:
        return text.str.to_lowercase().replace_strict({"true": True, "false": False, None: None})
    if dtype.is_temporal():
        return text.str.strptime(dtype)  # type: ignore[arg-type]
    return text.cast(dtype)


def polars_reads(path: str, partition: Partition, keys: Mapping[str, pl.DataType]) -> bool:
    """Whether Polars' own partition reading, which lets a filter skip files, would be right.

    It takes every ``key=value`` in a path, even above the table, and knows one spelling of null.
    """
    return (
        0 < len(partition) == path.count("=")
        and f"={os.sep}" not in path
        and all(
            f"{key}=" in path
            and keys[key] in (pl.String, pl.Int64, pl.Date, pl.Boolean)
            and value not in _NULL_WORDS
            for key, value in partition.items()
        )
    )


def _split(path: str) -> list[str]:
    return path.replace(os.sep, "/").split("/")


def _value(text: str) -> str | None:
    return None if text in _NULLS else unquote(text)


def _add_neighbours(folder: Path, values: dict[str, set[str | None]]) -> None:
    # A neighbour that cannot be listed is no reason to refuse the partition that was asked for.
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            found = _FOLDER.fullmatch(entry.name)
            key = unquote(found[1]) if found else None
            if found and key in values and not is_hidden(entry.name) and entry.is_dir():
                values[key].add(_value(found[2]))
                if key != next(reversed(values)):
                    _add_neighbours(Path(entry), values)


def _dtype(texts: set[str]) -> pl.DataType:
    if texts and texts <= {"true", "false"}:
        return pl.Boolean()
    with suppress(ValueError):
        if texts and all(str(int(text)) == text and len(text) < 19 for text in texts):
            return pl.Int64()
    with suppress(ValueError):
        if texts and all("." in text and str(float(text)) == text for text in texts):
            return pl.Float64()
    with suppress(ValueError):
        if texts and all(date.fromisoformat(text).isoformat() == text for text in texts):
            return pl.Date()
    return pl.String()
