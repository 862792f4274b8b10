"""What Polars' scans do that their documentation does not promise."""

from typing import Any

import polars as pl
import polars.selectors as cs
from polars.datatypes import DataTypeClass
from polars.io._expand_paths import _expand_paths

type Storage = dict[str, Any] | None
"""Polars' `storage_options`."""

_LAST_NANOSECOND = 2**63 - 1


def remote_paths(pattern: str, storage: Storage) -> list[str]:
    """The objects that a glob matches in a store, in order. None of them is opened."""
    return sorted(_expand_paths(pattern, storage_options=storage).collect().to_series())


def parquet_notes(path: str, storage: Storage) -> dict[str, str]:
    """The key-value pairs in a Parquet file's footer."""
    return pl.read_parquet_metadata(path, storage_options=storage)


def scan_dataset(dataset: Any) -> pl.LazyFrame:
    """The rows of a pyarrow dataset, in the order of its files."""
    return pl.scan_pyarrow_dataset(dataset)


def extension_of(dtype: pl.DataType) -> tuple[str, str] | None:
    """The name and the metadata of an Arrow extension type, or None for any other dtype."""
    if isinstance(dtype, pl.Extension):
        return dtype.ext_name(), dtype.ext_metadata() or ""
    return None


def stored_values(values: pl.Expr) -> pl.Expr:
    """The plain values behind an extension type."""
    return values.ext.storage()


def unclamped_schema(
    path: str, schema: dict[str, pl.DataType], notes: dict[str, str], storage: Storage
) -> dict[str, pl.DataType]:
    """The schema under which a Parquet file's INT96 timestamps keep their values.

    Polars reads INT96 in nanoseconds, and clamps whatever lies outside the years 1677 to 2262.
    Asked for microseconds it reads every year, and refuses a column that is not INT96.
    """
    coarse = {name: _in_microseconds(dtype) for name, dtype in schema.items()}
    if coarse == schema or "ARROW:schema" in notes:
        return schema
    if "org.apache.spark.version" in notes:  # Spark has no finer unit
        return coarse

    def scan(columns: dict[str, pl.DataType]) -> pl.LazyFrame:
        options: dict[str, Any] = {"glob": False, "hive_partitioning": False}
        return pl.scan_parquet(
            path, schema=columns, extra_columns="ignore", storage_options=storage, **options
        )

    def needs_nanoseconds(name: str) -> bool:
        try:
            scan({name: coarse[name]}).head(1).collect()
        except pl.exceptions.SchemaError:
            return True
        if schema[name].is_nested():
            return False
        ticks = pl.first().to_physical()
        fits = ticks.is_between(-_LAST_NANOSECOND, _LAST_NANOSECOND, closed="none").all()
        return bool(
            scan({name: schema[name]}).select(fits & (ticks % 1000 > 0).any()).collect()[0, 0]
        )

    return {
        name: dtype if dtype == coarse[name] or needs_nanoseconds(name) else coarse[name]
        for name, dtype in schema.items()
    }


def has_clamped_times(frame: pl.LazyFrame) -> bool:
    """Whether a column in microseconds holds the value that INT96 is clamped to. Takes a pass."""
    times = cs.datetime("us")
    if not frame.select(times).collect_schema():
        return False
    is_clamped = (times.to_physical() == _LAST_NANOSECOND // 1000).any()
    return any(frame.select(is_clamped).collect().row(0))


def _in_microseconds(dtype: pl.DataType | DataTypeClass) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_in_microseconds(dtype.inner))
    if isinstance(dtype, pl.Map):
        # Polars takes another unit for a map only if it is read as a list of entries.
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        return dtype if (coarse := _in_microseconds(entries)) == entries else coarse
    is_fine = isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns" and not dtype.time_zone
    return pl.Datetime("us") if is_fine else dtype
