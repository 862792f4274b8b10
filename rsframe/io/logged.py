"""Delta, Iceberg and Hudi tables, in which only a log tells the live files from deleted ones."""

import glob
import os
import posixpath
from collections.abc import Iterable

import polars as pl

from rsframe.engine.faults import READ_FAILURES, cause
from rsframe.engine.scans import Storage, has_clamped_times, remote_paths, scan_dataset
from rsframe.errors import ReadError, import_extra
from rsframe.io.conventions import conventions_of
from rsframe.urls import is_url, shown

_LOGS = {"Delta": "_delta_log/*", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie/*"}


def is_delta(folder: str, storage: Storage) -> bool:
    """Whether a folder is the root of a Delta table."""
    return _holds(folder, _LOGS["Delta"], storage)


def open_delta(root: str, storage: Storage) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    """A Delta table's rows and live files. Later commits change neither."""
    deltalake = import_extra("deltalake", "delta")
    settings = {key: str(value) for key, value in (storage or {}).items()}
    try:
        table = deltalake.DeltaTable(root, storage_options=settings or None)
        frame = pl.scan_delta(table, storage_options=storage)
        if has_clamped_times(frame):  # Spark wrote INT96, whose unit only this way can be set
            from pyarrow.dataset import ParquetReadOptions

            read = {"parquet_read_options": ParquetReadOptions(coerce_int96_timestamp_unit="us")}
            frame = scan_dataset(table.to_pyarrow_dataset(**read))
        frame = conventions_of(frame).applied(frame)
        return frame, tuple(table.file_uris())
    except (deltalake.exceptions.DeltaError, *READ_FAILURES) as error:
        problem = f"Cannot read the Delta table {root} through its transaction log: {cause(error)}."
        raise ReadError(shown(problem)) from None


def refuse_logged(files: Iterable[str], storage: Storage) -> None:
    """Refuse files that lie anywhere in a table with a log."""
    folders = {os.path.dirname(file) for file in files}  # noqa: PTH120
    folders |= {os.path.realpath(folder) for folder in folders if not is_url(folder)}
    for folder in sorted({above for each in folders for above in _lineage(each)}):
        for kind, log in _LOGS.items():
            if _holds(folder, log, storage):
                advice = (
                    "Give its root as the only source, or filter pl.scan_delta"
                    if kind == "Delta"
                    else "Open it with its own reader, such as pl.scan_iceberg,"
                )
                raise ReadError(
                    f"{shown(folder)} is a table with a transaction log ({kind}), whose files "
                    f"include deleted rows. {advice} and pass the LazyFrame."
                )


def _lineage(folder: str) -> list[str]:
    """A folder and those above it, less the partitions: to ask a store about each would be slow."""
    names = folder.replace(os.sep, "/").split("/")
    first = 3 if is_url(folder) else 2
    lineage = ["/".join(names[:depth]) for depth in range(first, len(names) + 1)]
    return [each for each in lineage if "=" not in posixpath.basename(each) or not is_url(each)]


def _holds(folder: str, pattern: str, storage: Storage) -> bool:
    if not is_url(folder):
        return any(glob.iglob(f"{glob.escape(folder)}/{pattern.removesuffix('/*')}"))  # noqa: PTH207
    try:
        # A web server has no listing to ask.
        return not folder.startswith("http") and bool(remote_paths(f"{folder}/{pattern}", storage))
    except READ_FAILURES:  # the right to read a folder need not extend to those above it
        return False
