"""Profile the files, decide each column's type over all of them, and scan them with it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from rsframe.columns import zero_unless
from rsframe.dtypes import kind_of
from rsframe.engine.faults import READ_FAILURES, reading_file
from rsframe.errors import ColumnError, ReadError, listing
from rsframe.io.text.delimited import needs_copy, open_delimited, regular_copy
from rsframe.io.text.excel import open_sheet, sheet_header
from rsframe.io.text.files import FILE, TextFile, count_separator_rows, is_blank, scan_cells
from rsframe.io.text.footer import refuse_footer
from rsframe.io.text.kinds import ABSENT, MISSING, NUMBERS, Kind, tidy, tidy_cells
from rsframe.io.text.options import EXCEL_SUFFIXES, TextOptions, as_list, check_options, spell
from rsframe.io.text.profile import Contents, Profile, profile_cells
from rsframe.io.text.readings import TEXT, AmbiguityError, Evidence, Reading, choose_reading

Group = tuple[list[TextFile], Contents]
"""Files of one layout, with what they hold."""


@dataclass(frozen=True, eq=False)
class Typing:
    """How files of one layout are typed: by the CSV parser where it can, and else by `columns`."""

    dtypes: dict[str, pl.DataType]
    null_values: dict[str, str]
    is_filled: pl.Expr
    columns: list[pl.Expr]

    def scan(self, files: Sequence[TextFile]) -> pl.LazyFrame:
        cells = scan_cells(files, self.dtypes, null_values=self.null_values or None)
        return cells.filter(self.is_filled).select(self.columns)


@dataclass(frozen=True, eq=False)
class TextScan:
    """A text file whose columns have been typed."""

    file: TextFile
    typing: Typing
    empty_rows: int
    """The rows that hold only separators, which are left out. Blank lines do not count."""

    @property
    def frame(self) -> pl.LazyFrame:
        return self.typing.scan([self.file])


def column_names(path: str | Path, options: TextOptions) -> list[str]:
    """The names of a file's columns, as `scan_files` gives them, from its first rows."""
    check_options(options)
    path = Path(path)
    with reading_file(str(path)):
        is_workbook = path.suffix.lower() in EXCEL_SUFFIXES
        header = sheet_header(path, options) if is_workbook else _open(path, options).header
    return list(header.names.values())


def scan_files(
    paths: Sequence[str | Path],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None = None,
) -> list[TextScan]:
    """Scan text and Excel files, with types decided over all rows of all of them.

    Parameters
    ----------
    paths
        The files. Each gives one scan, and a column has the same type in all.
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
    layouts = defaultdict(list)
    for path in dict.fromkeys(map(Path, paths)):
        with reading_file(str(path)):
            file = _open(path, options)
            if not file.copy and needs_copy(file, options):
                file = regular_copy(file, options)
        layouts[file.layout].append(file)
    groups = [group for files in layouts.values() for group in _profiled(files, options)]
    key = column_key(file.header.names.values() for (file, *_), _ in groups)
    readings = _choose_readings(groups, key, options, expect)
    scans = {}
    for files, contents in groups:
        typing = _typing(files[0], contents, lambda name: readings[key(name)])
        empty = _empty_rows(files, contents)
        scans |= {file.path: TextScan(file, typing, empty[str(file.path)]) for file in files}
    return [scans[Path(path)] for path in paths]


def column_key(headers: Iterable[Iterable[str]]) -> Callable[[str], str]:
    """What identifies a column across files: its name in any case, unless that fits two."""
    folded = (Counter(name.casefold() for name in names) for names in headers)
    twins = {name for counts in folded for name, count in counts.items() if count > 1}

    def key(name: str) -> str:
        name = tidy(name)
        return name if name.casefold() in twins else name.casefold()

    return key


def read_as(
    text: pl.Expr, dtype: pl.DataType, name: str, rows: pl.LazyFrame | None = None
) -> pl.Expr:
    """A column of text from any source, typed as a text file's column of that dtype would be.

    Without its `rows` to look at, it must be in the plainest notation, or its query fails.
    """
    cells = tidy_cells(text)
    if rows is None:
        evidence = Evidence(Profile(), lambda: pl.LazyFrame(schema={"text": pl.String}), dtype)
        typed = choose_reading(evidence).convert(cells)
        is_absent = cells.str.to_lowercase().is_in(["", *MISSING])
        is_stray = (typed.is_null() | cells.str.contains("[,%]")) & ~is_absent
        return pl.when(zero_unless(is_stray, f"text among {kind_of(dtype)}") == 0).then(typed)
    profile = profile_cells(rows.select(text.alias("0"), pl.lit("").alias(FILE)), 1, {}).profiles[0]
    try:
        reading = choose_reading(Evidence(profile, lambda: rows.select(text=cells), dtype))
    except AmbiguityError as doubt:
        raise ColumnError(
            f"Column {name!r} holds text, but it was fitted on {kind_of(dtype)}, and it "
            f"{doubt.problem}. Cast the column, or fit again."
        ) from None
    return reading.convert(_without(cells, profile.seen(ABSENT)))


def _open(path: Path, options: TextOptions) -> TextFile:
    is_workbook = path.suffix.lower() in EXCEL_SUFFIXES
    return open_sheet(path, options) if is_workbook else open_delimited(path, options)


def _profiled(files: list[TextFile], options: TextOptions) -> list[Group]:
    """Profile files of one layout together. One that Polars cannot split rightly is copied."""
    first, footer = files[0], options.get("skip_footer", 0)
    if footer and len(files) > 1:
        return [group for file in files for group in _profiled([file], options)]
    with reading_file(str(first.path)):
        try:
            shown = [file.without_footer(footer) for file in files]
            contents = profile_cells(scan_cells(shown), first.header.width, options)
        except READ_FAILURES:
            if first.copy:
                raise
            contents = Contents([], regular=False)
        if not (contents.regular or first.copy):
            half = len(files) // 2
            parts = [files[:half], files[half:]] if half else [[regular_copy(first, options)]]
            return [group for part in parts for group in _profiled(part, options)]
        _refuse_unnamed_values(shown, contents)
        for file in shown if "skip_footer" not in options else ():
            refuse_footer(file, contents.last_rows.get(str(file.path), ()))
    return [(shown, contents)]


def _refuse_unnamed_values(files: list[TextFile], contents: Contents) -> None:
    header = files[0].header
    for at, profile in enumerate(contents.profiles):
        strays = profile.kinds - NUMBERS if at in header.index else profile.kinds
        if at not in header.names and strays:
            values = profile.seen(strays)[:3]
            raise ReadError(
                f"{_holder(_column([(files, at)]), values)} has {listing(values)} in field "
                f"{at + 1}, which the header does not name. Name it, put quotes around a value "
                f"that holds the separator, or pass {spell('separator')} or {spell('skip_rows')} "
                "if the header was misread."
            )


def _column(places: Sequence[tuple[list[TextFile], int]]) -> pl.LazyFrame:
    """The FILE and tidy `text` of a column, from its position in each group of files."""
    scans = (scan_cells(files).select(FILE, text=pl.col(str(at))) for files, at in places)
    return pl.concat(scans).with_columns(tidy_cells(pl.col("text")))


def _holder(cells: pl.LazyFrame, values: Sequence[str]) -> str:
    """The first file that has one of the values."""
    return str(cells.filter(pl.col("text").is_in(values)).head(1).collect()[FILE].item())


def _choose_readings(
    groups: Sequence[Group],
    key: Callable[[str], str],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None,
) -> dict[str, Reading]:
    names: dict[str, str] = {}
    profiles: defaultdict[str, Profile] = defaultdict(Profile)
    places = defaultdict(list)
    for files, contents in groups:
        for at, name in files[0].header.names.items():
            names.setdefault(key(name), name)
            profiles[key(name)].add(contents.profiles[at])
            places[key(name)].append((files, at))

    as_text = as_list(options.get("text_columns", ()))
    if groups and (unknown := [name for name in as_text if key(name) not in names]):
        raise ColumnError(
            f"{spell('text_columns')} names {listing(unknown)}, but {groups[0][0][0].path} has "
            f"{listing(names.values())}."
        )
    used = dict.fromkeys(names) if expect is None else {key(n): expect[n] for n in expect}
    used |= {key(name): pl.String() for name in as_text}
    commas = (
        any(Kind.COMMA in each.kinds and Kind.CODE not in each.kinds for each in profiles.values()),
        any(files[0].separator == "," for files, _ in groups),
    )
    readings = dict.fromkeys(names, TEXT)
    for column, name in names.items():
        # An empty Series turns a dtype's class into an instance.
        dtype = None if used.get(column) in (None, pl.Null) else pl.Series(dtype=used[column]).dtype
        cells = partial(_column, places[column])
        try:
            evidence = Evidence(profiles[column], cells, dtype, options, *commas)
            readings[column] = choose_reading(evidence)
        except AmbiguityError as doubt:
            if column in used:
                labels = f" To keep the column as labels, pass {spell('text_columns', name)}."
                raise ReadError(
                    f"Column {name!r} of {_holder(cells(), doubt.values)} {doubt.problem}. "
                    f"{doubt.fix}{labels if dtype is None else ''}"
                ) from None
    return readings


def _typing(file: TextFile, contents: Contents, reading_of: Callable[[str], Reading]) -> Typing:
    dtypes: dict[str, pl.DataType] = {}
    null_values: dict[str, str] = {}
    columns = []
    for at, name in file.header.names.items():
        profile, reading, cells = contents.profiles[at], reading_of(name), pl.col(str(at))
        nulls = profile.seen({Kind.EMPTY} if reading is TEXT else ABSENT)
        # The parser takes one null value for a column, and would hide a row of them among
        # the blank rows. It also reads on into a footer.
        fits = len(nulls) <= (0 if contents.blank_rows else 1) and file.height is None
        if reading.native is not None and profile.plain and fits:
            dtypes[str(at)] = reading.native
            null_values |= {str(at): null for null in nulls}
        else:
            cells = reading.convert(_without(cells if profile.plain else tidy_cells(cells), nulls))
        columns.append(cells.alias(name))
    positions = map(str, [*file.header.index, *file.header.names])
    blanks = (pl.col(at).is_null() if at in dtypes else is_blank(pl.col(at)) for at in positions)
    is_filled = ~pl.all_horizontal(blanks) if contents.blank_rows else pl.lit(True)
    return Typing(dtypes, null_values, is_filled, columns)


def _without(cells: pl.Expr, nulls: Sequence[str]) -> pl.Expr:
    return pl.when(~cells.is_in(nulls)).then(cells) if nulls else cells


def _empty_rows(files: list[TextFile], contents: Contents) -> Counter[str]:
    # A row of one column has no separator to tell it from a blank line.
    if not contents.blank_rows or files[0].header.width == 1:
        return contents.blank_rows
    return contents.blank_rows & Counter(count_separator_rows(files))
