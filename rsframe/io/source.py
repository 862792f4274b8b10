"""Frames, Arrow objects and files behind one interface."""

import errno
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Unpack, cast

import polars as pl
import polars.selectors as cs

from rsframe.columns import column, free_name
from rsframe.engine.faults import READ_FAILURES, reading_file, system_error
from rsframe.engine.streaming import batches_of
from rsframe.engine.trees import tests_for_nan
from rsframe.errors import ColumnError, ReadError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.frames import convert
from rsframe.io.joining import Needs as Needs
from rsframe.io.joining import Run, common_schema, plan_runs, with_text_typed
from rsframe.io.listing import folder_at, list_files, plain_location
from rsframe.io.logged import is_delta, open_delta
from rsframe.io.partitions import hinted_dtype, partition_dtypes
from rsframe.io.parts import Part, Schema, open_parts, split_part
from rsframe.io.text import TextOptions, tidy
from rsframe.options import require_known
from rsframe.urls import shown

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
    data: pl.DataFrame | pl.LazyFrame | None = field(default=None, repr=False)
    parts: tuple[Part, ...] = field(default=(), repr=False)
    keys: Schema = field(default_factory=dict)
    """The dtypes of the partition columns."""
    options: ReadOptions = field(default_factory=ReadOptions, repr=False)
    locations: tuple[str, ...] = field(default=(), repr=False)
    """The paths, globs and URLs that were given."""
    behind: tuple[str, ...] = field(default=(), repr=False)
    """The files that `data` reads, if it is an Arrow dataset or a Delta table."""
    nominal: frozenset[str] = frozenset()
    """The columns that pandas or Arrow holds as categories, even if their values are numbers."""
    mixed: frozenset[str] = frozenset()
    """The columns of Python objects with no common dtype, which became text."""
    schema: Schema | None = None
    """Once settled, the dtypes, which a piece shares with the whole."""
    hints: Schema = field(default_factory=dict, repr=False)
    """The hints that `schema` already follows."""
    where: pl.Expr | None = None
    """Which rows of `parts` count. A part's footer and its range of rows still cover them all."""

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
            return f"{shown(self.parts[0].path)} and {len(self.parts) - 1:,} more"
        return shown((*self.files, *self.locations, "the frame")[0])

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.columns)

    def find(self, name: str) -> str:
        """The source's spelling of a column. In files, a lone match in another case will do."""
        if name in self._known:
            return name
        is_text = any(part.format == "text" for part in self.parts)
        wanted = (tidy(str(name)) if is_text else str(name)).casefold()
        alike = [each for each in self.columns if each.casefold() == wanted]
        if self.locations and len(alike) == 1:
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
        return _kept(frames[0] if len(frames) == 1 else pl.concat(frames), self.where)

    def filtered(self, predicate: pl.Expr) -> Source:
        """The same source with only the rows that pass a row-wise test, to which NaN is null."""
        for name in predicate.meta.root_names():
            if self.find(name) != name:
                raise _missing(name, self.columns, self.label)
        if self.data is not None:
            kept = _kept(self.data.lazy(), predicate)
            return replace(
                self, data=kept.collect() if isinstance(self.data, pl.DataFrame) else kept
            )
        return replace(self, where=predicate if self.where is None else self.where & predicate)

    def pieces(self, at_least: int = 1, needs: Needs | None = None) -> list[Source]:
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

    def settled(self, needs: Needs | None = None) -> Source:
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
            if (system := system_error(error)) and system.errno in _OUT_OF_ROOM:
                raise
            if isinstance(self.data, pl.LazyFrame):
                with reading_file(self.label if self.locations else "the LazyFrame"):
                    raise
            for piece in self.pieces(needs=needs or {}) if self.parts else []:
                with reading_file(piece.files[0]):
                    deque(batches_of(piece.frame()), maxlen=0)
            raise

    def _plan(self, needs: Needs | None) -> tuple[list[Run], Schema]:
        if self.where is not None and needs is not None:
            needs = dict.fromkeys(self.where.meta.root_names()) | dict(needs)
        for name in needs or ():
            for part in self.parts:
                if name not in part.schema and name not in part.partition:
                    raise _missing(name, part.columns, shown(part.path))
        hints = self.hints | _hints(needs)
        news = {name: dtype for name, dtype in hints.items() if dtype != self.hints.get(name)}
        keys = {
            key: hinted_dtype(dtype, hints.get(key), {p.partition.get(key) for p in self.parts})
            for key, dtype in self.keys.items()
        }
        parts = self.parts
        if self.schema is None or news:
            expect = needs if self.schema is None else self.schema | news
            parts = with_text_typed(parts, _text_options(self.options), expect)
        runs = plan_runs(parts, keys, self.options.get("storage_options"))
        if self.schema is None:
            return runs, common_schema(runs, self.columns, needs or {})
        # A piece follows the whole, except where a new hint decides how text is read.
        has_text = any(part.format == "text" for part in parts)
        guided = [name for name in news if has_text or name in keys]
        return runs, self.schema | common_schema(runs, guided, {})


type SourceLike = (
    Source
    | pl.DataFrame
    | pl.LazyFrame
    | ArrowStream
    | Mapping[str, Any]
    | Sequence[Mapping[str, Any]]
    | PathLike
    | Sequence[PathLike]
)


def scan(source: SourceLike, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """Open any source as a LazyFrame, the way that the rest of rsframe reads it.

    Parameters
    ----------
    source
        A Polars, pandas or Arrow table, a dict of columns, a list of dicts, the root of a Delta
        table, or a path, glob, folder, URL or list of Parquet, Arrow IPC, JSON, CSV or Excel
        files. In folders, names that start with ``_`` or ``.`` are skipped, and names such as
        ``shop=007`` become columns. A column that only some files have is null in the others.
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
    require_known(options, ReadOptions.__optional_keys__)
    if isinstance(source, Source):
        return source
    paths: Any = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(paths, Sequence) and all(isinstance(path, str | os.PathLike) for path in paths):
        return _open_paths(tuple(map(plain_location, paths)), options)
    return from_memory(source)


def from_memory(table: Any, *, index: bool = True) -> Source:
    """A table that is not a path. With `index=False` a pandas frame's index is left out."""
    found = convert(table, index=index)
    with reading_file("the LazyFrame"):
        columns = tuple(found.frame.collect_schema())
    return Source(
        columns, found.frame, behind=found.files, nominal=found.nominal, mixed=found.mixed
    )


def _open_paths(locations: tuple[str, ...], options: ReadOptions) -> Source:
    if not locations:
        raise ReadError("The list of files is empty.")
    storage, text = options.get("storage_options"), _text_options(options)
    if len(locations) == 1 and (root := folder_at(locations[0])) and is_delta(root, storage):
        frame, files = open_delta(root, storage)
        return replace(from_memory(frame), locations=locations, behind=files)
    parts = tuple(open_parts(list_files(locations, storage), text, storage))
    keys = partition_dtypes((part.partition for part in parts), {part.root for part in parts})
    columns = dict.fromkeys(name for part in parts for name in part.schema) | keys
    nominal = frozenset(name for part in parts for name in part.conventions.nominal)
    return Source(tuple(columns), None, parts, keys, options, locations, nominal=nominal)


def _kept(frame: pl.LazyFrame, where: pl.Expr | None) -> pl.LazyFrame:
    if where is None:
        return frame
    schema = frame.collect_schema()
    floats = [name for name in set(where.meta.root_names()) if schema[name].is_float()]
    if not floats or tests_for_nan(where):
        return frame.filter(where)
    # The test sees NaN as null, and the rows that pass it keep their NaN.
    spares = {name: free_name(name, schema) for name in floats}
    tested = frame.with_columns(
        *(column(name).alias(spare) for name, spare in spares.items()),
        cs.by_name(floats).fill_nan(None),
    ).filter(where)
    restored = (column(spare).alias(name) for name, spare in spares.items())
    return tested.with_columns(restored).select(cs.by_name(schema))


def _hints(needs: Needs | None) -> Schema:
    return {name: dtype for name, dtype in (needs or {}).items() if dtype is not None}


def _text_options(options: ReadOptions) -> TextOptions:
    return cast(TextOptions, {k: v for k, v in options.items() if k != "storage_options"})


def _missing(name: str, columns: Sequence[str], where: str) -> ColumnError:
    return ColumnError(
        f"There is no column {name!r} in {where}. The columns are {listing(columns, most=30)}."
    )
