"""Survey the files, decide each column's type over all of them, and scan them with it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from rsframe.errors import ColumnError, ReadError, listing
from rsframe.io.text.delimited import needs_copy, open_delimited, regular_copy
from rsframe.io.text.excel import open_sheet, sheet_header
from rsframe.io.text.footer import refuse_footer
from rsframe.io.text.grid import Grid, is_blank
from rsframe.io.text.header import tidy
from rsframe.io.text.kinds import Kind, tidy_cells
from rsframe.io.text.options import EXCEL_SUFFIXES, TextOptions, as_list, check_options, spell
from rsframe.io.text.profile import IrregularError, Profile, Survey, survey
from rsframe.io.text.readings import TEXT, Column, Reading, choose_reading


def text_columns(path: str | Path, options: TextOptions) -> list[str]:
    """The names of a file's columns, as `scan_text` gives them, from its first rows."""
    check_options(options)
    path = Path(path)
    with _reading(path):
        is_workbook = path.suffix.lower() in EXCEL_SUFFIXES
        header = (
            sheet_header(path, options) if is_workbook else open_delimited(path, options).header
        )
    return list(header.names.values())


def scan_text(
    paths: Sequence[str | Path],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None = None,
) -> list[pl.LazyFrame]:
    """Scan text and Excel files, with types decided over all rows of all of them.

    Parameters
    ----------
    paths
        The files. Each gives one frame, and a column has the same type in all.
    options
        What settles an ambiguous file.
    expect
        The columns that the job uses, each with the dtype that a model has for it, or None.
        Any other column stays text if it is ambiguous. By default every column is used.

    Raises
    ------
    ReadError
        If a file is unreadable or ambiguous. The message names the option that settles it.
    """
    check_options(options)
    # A scan keeps its own handle on a scratch copy, which so lives as long as the frame.
    with ExitStack() as copies:
        surveys = [_survey_file(Path(path), options, copies) for path in paths]
        key = _column_key(surveys)
        readings = _choose_readings(surveys, key, options, expect)
        return [_typed(found, lambda name: readings[key(name)]) for found in surveys]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise ReadError(f"{path} cannot be read: {cause}") from error


def _survey_file(path: Path, options: TextOptions, copies: ExitStack) -> Survey:
    def look(grid: Grid) -> Survey:
        if grid.copy:
            copies.enter_context(grid.copy)
        return survey(grid.without_footer(options.get("skip_footer", 0)), options)

    with _reading(path):
        if path.suffix.lower() in EXCEL_SUFFIXES:
            found = look(open_sheet(path, options))
        else:
            grid = open_delimited(path, options)
            try:
                if needs_copy(grid, options):
                    raise IrregularError
                found = look(grid)
            except (IrregularError, pl.exceptions.ComputeError, pl.exceptions.SchemaError):
                found = look(regular_copy(grid, options))
        _refuse_unnamed_values(found)
        if "skip_footer" not in options:
            refuse_footer(found)
    return found


def _refuse_unnamed_values(found: Survey) -> None:
    for at, profile in enumerate(found.profiles):
        if at not in found.grid.header.names and profile.kinds:
            raise ReadError(
                f"{found.grid.path} has {listing(profile.seen(profile.kinds)[:3])} in field "
                f"{at + 1}, which the header does not name. Name it, put quotes around a value "
                f"that holds the separator, or pass {spell('separator')} or {spell('skip_rows')} "
                "if the header was misread."
            )


def _column_key(surveys: Sequence[Survey]) -> Callable[[str], str]:
    """What identifies a column across files: its name in any case, unless that fits two."""
    twins = set()
    for found in surveys:
        folded = Counter(name.casefold() for name in found.grid.header.names.values())
        twins |= {name for name, count in folded.items() if count > 1}

    def key(name: str) -> str:
        name = tidy(name)
        return name if name.casefold() in twins else name.casefold()

    return key


def _choose_readings(
    surveys: Sequence[Survey],
    key: Callable[[str], str],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None,
) -> dict[str, Reading]:
    names: dict[str, str] = {}
    profiles: defaultdict[str, Profile] = defaultdict(Profile)
    for found in surveys:
        for at, name in found.grid.header.names.items():
            names.setdefault(key(name), name)
            profiles[key(name)].add(found.profiles[at])

    as_text = as_list(options.get("text_columns", ()))
    if surveys and (unknown := [name for name in as_text if key(name) not in names]):
        raise ColumnError(
            f"{spell('text_columns')} names {listing(unknown)}, but {surveys[0].grid.path} has "
            f"{listing(names.values())}."
        )
    used = dict.fromkeys(names) if expect is None else {key(n): expect[n] for n in expect}
    used |= {key(name): pl.String() for name in as_text}
    comma_nearby = any(
        Kind.COMMA in profile.kinds and Kind.CODE not in profile.kinds
        for profile in profiles.values()
    )
    comma_separated = any(found.grid.separator == "," for found in surveys)
    readings = {}
    for column, name in names.items():
        # An empty Series turns a dtype's class into an instance.
        dtype = None if used.get(column) in (None, pl.Null) else pl.Series(dtype=used[column]).dtype
        known = Column(name, profiles[column], dtype, options, comma_nearby, comma_separated)
        try:
            readings[column] = choose_reading(known)
        except ReadError:
            if column in used:
                raise
            readings[column] = TEXT
    return readings


def _typed(found: Survey, reading_of: Callable[[str], Reading]) -> pl.LazyFrame:
    """Scan a file, leaving to the CSV parser each column that it reads rightly by itself."""
    dtypes: dict[str, pl.DataType] = {}
    null_values: dict[str, str] = {}
    columns = []
    for at, name in found.grid.header.names.items():
        profile, reading, cells = found.profiles[at], reading_of(name), pl.col(str(at))
        nulls = profile.seen(
            {Kind.EMPTY, Kind.NULL} | (set() if reading is TEXT else {Kind.MISSING})
        )
        # The parser takes one null value for a column, and would hide a row of them among
        # the blank rows. It also reads on into a footer.
        fits = len(nulls) <= (0 if found.has_blank_rows else 1) and found.grid.height is None
        if reading.native is not None and profile.plain and fits:
            dtypes[str(at)] = reading.native
            null_values |= {str(at): null for null in nulls}
        else:
            cells = cells if profile.plain else tidy_cells(cells)
            cells = reading.convert(pl.when(~cells.is_in(nulls)).then(cells) if nulls else cells)
        columns.append(cells.alias(name))
    frame = found.grid.scan(dtypes, null_values)
    if found.has_blank_rows:
        positions = map(str, found.grid.header.names)
        frame = frame.filter(
            ~pl.all_horizontal(
                pl.col(at).is_null() if at in dtypes else is_blank(pl.col(at)) for at in positions
            )
        )
    return frame.select(columns)


column_names = text_columns


@dataclass(frozen=True, eq=False)
class TextScan:
    """The typed rows of a text file, and how many rows without any value were left out."""

    frame: pl.LazyFrame
    empty_rows: int


def scan_files(
    paths: Sequence[str | Path],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None = None,
) -> list[TextScan]:
    """As `scan_text`, with the count of each file's rows that hold only separators."""
    scans = []
    for path, frame in zip(paths, scan_text(paths, options, expect), strict=True):
        with Path(path).open("rb") as lines:
            empty = sum(bool(line.strip()) and not line.strip(b',;|" \t\r\n') for line in lines)
        scans.append(TextScan(frame, empty))
    return scans


def read_as(
    text: pl.Expr, dtype: pl.DataType, name: str, rows: pl.LazyFrame | None = None
) -> pl.Expr:
    """A column of text that is stored elsewhere, typed as the cells of a text file would be."""
    cells = tidy_cells(text)
    if dtype == pl.Boolean:
        return cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    if isinstance(dtype, pl.Datetime):
        return cells.str.to_datetime(time_unit=dtype.time_unit, time_zone=dtype.time_zone)
    if dtype.is_temporal():
        return cells.str.to_date() if dtype == pl.Date else cells.str.to_time()
    return cells.cast(dtype)
