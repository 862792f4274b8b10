"""Frames, Arrow objects and files behind one interface."""

import errno
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias, Unpack, cast

import polars as pl

from rsframe.engine.faults import READ_FAILURES, cause, reading_file, system_cause
from rsframe.errors import ColumnError, DataError, OptionError, ReadError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.listing import list_files
from rsframe.io.partitions import hinted_dtype, partition_dtypes
from rsframe.io.parts import (
    Part,
    Run,
    Schema,
    common_schema,
    open_part,
    plan_runs,
    respelled,
    split_part,
    with_text_scans,
)
from rsframe.io.text import TextOptions

Needs: TypeAlias = Mapping[str, pl.DataType | None]
"""The columns that a job uses, each with the dtype that a model knows it by, or None."""

_WRITE_CAUSES = {os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)}


class ReadOptions(TextOptions, total=False):
    """How to read files: the options for text, and `storage_options` for cloud URLs."""

    storage_options: dict[str, Any] | None


class ArrowStream(Protocol):
    """A table that exports Arrow, as those of pyarrow, pandas and DuckDB do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


@dataclass(frozen=True, eq=False)
class Source:
    """Rows in a frame or in files, with their columns known and nothing else read yet."""

    columns: tuple[str, ...]
    data: pl.DataFrame | pl.LazyFrame | None = None
    parts: tuple[Part, ...] = field(default=(), repr=False)
    keys: Schema = field(default_factory=dict)
    """The dtypes of the partition columns."""
    options: ReadOptions = field(default_factory=ReadOptions, repr=False)
    locations: tuple[str, ...] = ()
    """The paths and globs as they were given."""
    schema: Schema | None = None
    """Once settled, the dtypes, which a piece shares with the whole."""
    hints: Schema = field(default_factory=dict, repr=False)
    """The hints that `schema` already follows."""

    @property
    def partition_columns(self) -> tuple[str, ...]:
        """The columns that the names of folders give."""
        return tuple(self.keys)

    @property
    def files(self) -> tuple[str, ...]:
        """Absolute paths or URLs, in reading order. A frame has none."""
        return tuple(part.path for part in self.parts)

    @property
    def label(self) -> str:
        """What a message calls the source."""
        if len(self.parts) > 1:
            return f"{self.parts[0].path} and {len(self.parts) - 1:,} more"
        return self.parts[0].path if self.parts else "the frame"

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.columns)

    def find(self, name: str) -> str:
        """The source's spelling of a column. In files, a lone match in another case will do."""
        if name in self._known:
            return name
        alike = [column for column in self.columns if column.casefold() == str(name).casefold()]
        if self.parts and len(alike) == 1:
            return alike[0]
        raise _missing(name, self.columns, self.label)

    def frame(self, needs: Needs | None = None) -> pl.LazyFrame:
        """All the columns. Those in `needs` must be in every file, with dtypes of one kind."""
        if self.data is not None:
            for name in needs or ():
                self.find(name)
            return self.data.lazy()
        runs, schema = self._plan(needs)
        frames = [run.conformed(schema) for run in runs]
        return frames[0] if len(frames) == 1 else pl.concat(frames)

    def pieces(self, at_least: int = 1, needs: Needs | None = None) -> list["Source"]:
        """The same rows in order, a file to a piece, each with the dtypes of `frame(needs)`.

        With fewer than `at_least` files, local Parquet files are cut between row groups.
        A frame is one piece.
        """
        if self.data is not None:
            return [self]
        whole = self.settled(needs)
        cuts = -(-at_least // len(self.parts))
        return [
            replace(whole, parts=(cut,)) for part in whole.parts for cut in split_part(part, cuts)
        ]

    def settled(self, needs: Needs | None = None) -> "Source":
        """The source with the dtypes of `frame(needs)` fixed, and its text files surveyed once."""
        if self.data is not None:
            return self
        runs, schema = self._plan(needs)
        parts = tuple(part for run in runs for part in run.parts)
        return replace(self, parts=parts, schema=schema, hints=self.hints | _hints(needs))

    @contextmanager
    def reading(self, needs: Needs | None = None) -> Iterator[None]:
        """Turn a failure while collecting into a `ReadError` that names the file at fault.

        Polars seldom says which file it was, so each is read alone until one fails. If none
        does, the fault was the query's, and its error passes through.
        """
        try:
            yield
        except READ_FAILURES as error:
            if system_cause(error) in _WRITE_CAUSES:
                raise
            if isinstance(self.data, pl.LazyFrame):
                raise ReadError(f"Cannot collect the LazyFrame: {cause(error)}.") from error
            message = str(error)
            pieces = self.pieces(needs=needs or {}) if self.parts else []
            for piece in sorted(pieces, key=lambda piece: piece.files[0] not in message):
                with reading_file(piece.files[0]):
                    piece.frame().sink_batches(lambda _: None, lazy=False)
            raise

    def _plan(self, needs: Needs | None) -> tuple[list[Run], Schema]:
        for name in needs or ():
            for part in self.parts:
                if name not in part.schema and name not in part.partition:
                    raise _missing(name, part.columns, part.path)
        hints = self.hints | _hints(needs)
        news = {name: dtype for name, dtype in hints.items() if dtype != self.hints.get(name)}
        keys = {
            key: hinted_dtype(dtype, hints.get(key), {p.partition.get(key) for p in self.parts})
            for key, dtype in self.keys.items()
        }
        parts = self.parts
        if self.schema is None or news:
            expect = needs if self.schema is None else self.schema | news
            parts = with_text_scans(parts, _text_options(self.options), expect)
        runs = plan_runs(parts, keys, self.options.get("storage_options"))
        if self.schema is None:
            return runs, common_schema(runs, self.columns, needs or {})
        # A piece follows the whole, except where a new hint decides how text is read.
        has_text = any(part.format == "text" for part in parts)
        guided = [name for name in news if has_text or name in keys]
        return runs, self.schema | common_schema(runs, guided, {})


SourceLike: TypeAlias = (
    Source | pl.DataFrame | pl.LazyFrame | ArrowStream | PathLike | Sequence[PathLike]
)


def scan(source: SourceLike, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """Open any source as a LazyFrame, the way that the rest of rsframe reads it.

    Parameters
    ----------
    source
        A DataFrame, a LazyFrame, a table that exports Arrow, or a path, glob, folder, URL or
        list of Parquet, Arrow IPC, NDJSON, CSV or Excel files. In folders, names that start with
        ``_`` or ``.`` are skipped, and names such as ``shop=007`` become columns. A column that
        only some files have is null in the others.
    **options
        ``storage_options`` for cloud URLs, as in Polars, and the options for text files.

    Examples
    --------
    >>> scan(pl.DataFrame({"a": [1, 2]})).collect().to_dict(as_series=False)
    {'a': [1, 2]}
    """
    return open_source(source, **options).frame()


def open_source(source: SourceLike, **options: Unpack[ReadOptions]) -> Source:
    """Find a source's files and columns. A `Source` passes through."""
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise OptionError(
            f"Unknown option {listing(sorted(unknown))}. The options for reading files are "
            f"{listing(sorted(ReadOptions.__optional_keys__))}."
        )
    if isinstance(source, Source):
        return source
    if isinstance(source, pl.DataFrame):
        return Source(tuple(source.columns), source)
    if isinstance(source, pl.LazyFrame):
        with reading_file("the LazyFrame"):
            return Source(tuple(source.collect_schema()), source)
    if isinstance(source, str | os.PathLike):
        return _open_files([source], options)
    if hasattr(source, "scanner"):
        return open_source(pl.scan_pyarrow_dataset(cast(Any, source)))
    if hasattr(source, "__arrow_c_stream__"):
        return open_source(_from_arrow(source))
    if isinstance(source, Sequence) and all(isinstance(path, str | os.PathLike) for path in source):
        return _open_files(source, options)
    raise DataError(
        f"Cannot read a {type(source).__name__}. Give a Polars, pandas or Arrow table, or a path, "
        "glob, folder or list of files."
    )


def _from_arrow(table: Any) -> pl.DataFrame:
    # Read once and for all: an Arrow stream is empty the second time.
    try:
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(table, pandas.DataFrame):
            return pl.DataFrame([_from_pandas(name, column) for name, column in table.items()])
        return pl.DataFrame(table)
    except DataError:
        raise
    except (ValueError, TypeError, NotImplementedError, *READ_FAILURES) as error:
        raise DataError(f"Cannot convert the {type(table).__name__}: {cause(error)}.") from error


def _from_pandas(name: object, column: Any) -> pl.Series:
    values = column.cat.categories if column.dtype == "category" else column
    # Intervals would arrive as structs and periods as ordinals, where labels are meant.
    if values.dtype.name.startswith(("interval", "period")):
        column = column.astype("category").cat.rename_categories(str)
    try:
        return pl.Series(str(name), column, nan_to_null=True)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise DataError(
            f"Cannot convert column {name!r}: {cause(error)}. Cast or drop it."
        ) from error


def _open_files(locations: Sequence[PathLike], options: ReadOptions) -> Source:
    if not locations:
        raise ReadError("The list of files is empty.")
    storage, text = options.get("storage_options"), _text_options(options)
    names = tuple(os.fspath(location) for location in locations)
    parts = respelled(
        [open_part(file, text, storage) for name in names for file in list_files(name, storage)]
    )
    keys = partition_dtypes((part.partition for part in parts), {part.root for part in parts})
    stored = dict.fromkeys(name for part in parts for name in part.schema)
    return Source(tuple({**stored, **keys}), None, parts, keys, options, names)


def _hints(needs: Needs | None) -> Schema:
    return {name: dtype for name, dtype in (needs or {}).items() if dtype is not None}


def _text_options(options: ReadOptions) -> TextOptions:
    return cast(TextOptions, {k: v for k, v in options.items() if k != "storage_options"})


def _missing(name: str, columns: Sequence[str], where: str) -> ColumnError:
    return ColumnError(
        f"There is no column {name!r} in {where}. The columns are {listing(columns, most=30)}."
    )
