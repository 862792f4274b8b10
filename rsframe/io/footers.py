"""What pyarrow can tell of a local file from its footer, and Polars cannot."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsframe.engine.faults import reading_file
from rsframe.errors import ReadError
from rsframe.io.frames import lacks_zone

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.parquet import FileMetaData

_BEYOND_POLARS = ("INTERVAL", "GEOMETRY", "GEOGRAPHY")
_MOST_DIGITS = 38


def parquet_footer(path: str) -> FileMetaData | None:
    """The footer, or None if it has a type that only Polars reads, such as Int128."""
    import pyarrow.parquet as pq

    with reading_file(path), Path(path).open("rb") as file:
        try:
            footer = pq.read_metadata(file)
        except ValueError, NotImplementedError:
            return None
    if not footer.num_rows and (rows := sum(group_sizes(footer))):  # Polars would read none
        raise _unsupported(path, f"its footer says 0 rows and its row groups hold {rows:,}")
    return footer


def group_sizes(footer: FileMetaData) -> list[int]:
    """The rows in each row group."""
    return [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]


def are_alike(first: FileMetaData, second: FileMetaData) -> bool:
    """Whether two files must have the same columns. Those of INT96 depend on the values too."""
    notes = first.metadata or {}
    if not first.schema.equals(second.schema) or notes != (second.metadata or {}):
        return False
    if b"pandas" in notes and first.num_rows != second.num_rows:  # a RangeIndex may fit only one
        return False
    return b"ARROW:schema" in notes or all(leaf.physical_type != "INT96" for leaf in _leaves(first))


def check_parquet(path: str, footer: FileMetaData) -> None:
    """Refuse, by name, a column on which Polars would panic or fail."""
    for column in _leaves(footer):
        logical = str(column.logical_type).partition("(")[0].upper()
        for kind in (column.converted_type, logical):
            if kind in _BEYOND_POLARS:
                raise _unsupported(path, f"column {column.path!r} is {kind}")
    _check_types(path, footer.schema.to_arrow_schema())


def ipc_schema(path: str) -> pa.Schema | None:
    """The schema of an Arrow file, checked as `check_parquet` does, or None as for a footer."""
    import pyarrow as pa

    try:
        with pa.ipc.open_file(path) as file:
            schema = file.schema
    except ValueError, NotImplementedError:
        return None
    _check_types(path, schema)
    return schema


def _leaves(footer: FileMetaData) -> Iterator[Any]:
    return map(footer.schema.column, range(footer.num_columns))


def _check_types(path: str, schema: pa.Schema) -> None:
    for name, kind in zip(schema.names, schema.types, strict=True):
        if lacks_zone(kind):
            raise _unsupported(path, f"column {name!r} is {kind}")
        if getattr(kind, "precision", 0) > _MOST_DIGITS:
            raise ReadError(
                f"Cannot read {path}: column {name!r} is {kind}, and Polars holds at most "
                f"{_MOST_DIGITS} digits. Write the file again with that column as text."
            )


def _unsupported(path: str, fault: str) -> ReadError:
    return ReadError(
        f"Cannot read {path}: {fault}, which Polars does not support. Pass it as "
        "pyarrow.dataset.dataset(path), or write it again without that."
    )
