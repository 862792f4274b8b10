"""An opened text file, and Polars' scan of its cells."""

import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import polars as pl

from rsframe.io.text.header import Header

FILE = "file"
# Many small copies would use up the files that a process may have open.
_LARGEST_IN_MEMORY = 1 << 18


class Copy:
    """Data rows that were written again for Polars: in memory if small, or in a nameless file."""

    def __init__(self, content: bytes | IO[bytes] = b"") -> None:
        self.content = content

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - a scan takes a handle of its own
        close = weakref.finalize(self, file.close)
        yield file
        self.content = file
        if file.seek(0, 2) <= _LARGEST_IN_MEMORY:
            self.content = self._bytes()
            close()
        else:
            file.seek(0)

    def _bytes(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        self.content.seek(0)
        content = self.content.read()
        self.content.seek(0)
        return content

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Copy, (self._bytes(),)


@dataclass(frozen=True, eq=False)
class TextFile:
    """Delimited UTF-8 text: the file at `path`, or a `copy` of its data rows."""

    path: Path
    header: Header
    separator: str
    copy: Copy | None = None
    height: int | None = None
    """The rows above a footer, blank ones included."""

    @property
    def layout(self) -> object:
        """Equal for files that one scan can read together."""
        if self.copy or self.height is not None:
            return self
        header = self.header
        return self.separator, header.lines, header.width, header.index, *header.names.items()

    def without_footer(self, rows: int) -> TextFile:
        """The file without its last `rows` rows that are not blank."""
        if not rows or self.height is not None:
            return self
        filled = scan_cells([self]).with_row_index().filter(~is_blank(pl.exclude("index", FILE)))
        footer = filled.select("index").tail(rows).collect().to_series()
        return replace(self, height=footer[0] if len(footer) else 0)


def scan_cells(
    files: Sequence[TextFile], dtypes: Mapping[str, pl.DataType] | None = None, **options: Any
) -> pl.LazyFrame:
    """The data rows of files of one layout, as text but for `dtypes`, and then each row's FILE.

    Columns are named by position ("0", "1", ...), so that users' names never pass for patterns.
    """
    first = files[0]
    text = {str(at): pl.String() for at in range(first.header.width)}
    options.setdefault("separator", first.separator)
    cells = pl.scan_csv(
        first.copy.content if first.copy else [file.path for file in files],
        has_header=False,
        skip_lines=0 if first.copy else first.header.lines,
        schema=text | dict(dtypes or {}),
        missing_columns="insert",
        glob=False,
        include_file_paths=FILE if len(files) > 1 else None,
        **options,
    )
    if len(files) == 1:
        cells = cells.with_columns(pl.lit(str(first.path)).alias(FILE))
    return cells if first.height is None else cells.head(first.height)


def count_separator_rows(files: Sequence[TextFile]) -> dict[str, int]:
    """For each file, the lines that hold separators and no value."""
    lines = scan_cells(files, separator="\0", quote_char=None, truncate_ragged_lines=True)
    line = pl.col("0")
    bare = line.str.strip_chars(f'" \t\r{files[0].separator}') == ""
    found = lines.filter(bare & line.str.contains(files[0].separator, literal=True))
    return dict(found.group_by(FILE).len().collect().rows())


def is_blank(cells: pl.Expr) -> pl.Expr:
    """Whether all of a row's cells are empty or hold only spaces."""
    return pl.all_horizontal(cells.str.strip_chars().fill_null("") == "")
