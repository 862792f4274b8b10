"""Profile the files, decide each column's type over all of them, and scan them with it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from rsframe.columns import zero_unless
from rsframe.dtypes import is_text, kind_of
from rsframe.engine.faults import READ_FAILURES, reading_file
from rsframe.errors import ColumnError, ReadError, listing
from rsframe.io.text.delimited import regular_copy
from rsframe.io.text.files import FILE, TextFile, count_separator_rows, is_blank, scan_cells
from rsframe.io.text.footer import refuse_footer
from rsframe.io.text.kinds import ABSENT, MISSING, NUMBERS, Kind, tidy, tidy_cells
from rsframe.io.text.options import TextOptions, as_list, spell
from rsframe.io.text.profile import Contents, Profile, profile_cells
from rsframe.io.text.readings import TEXT, AmbiguityError, Evidence, Reading, choose_reading

type Group = tuple[list[TextFile], Contents]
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


class TextScan(NamedTuple):
    """A file with its typing, and the count of its rows of only separators, which are left out."""

    file: TextFile
    typing: Typing
    empty_rows: int


def scan_files(
    files: Sequence[TextFile],
    options: TextOptions,
    expect: Mapping[str, pl.DataType | None] | None = None,
) -> list[TextScan]:
    """Type each column over all rows of all the files.

    Parameters
    ----------
    expect
        The columns that the job uses, each with the dtype that a model has for it, or None.
        Any other column stays text if it is ambiguous. By default every column is used.

    Raises
    ------
    ReadError
        If a file is unreadable or ambiguous. The message names the option that settles it.
    """
    layouts = defaultdict(list)
    for file in {file.path: file for file in files}.values():
        layouts[file.layout].append(file)
    groups = [group for alike in layouts.values() for group in _profiled(alike, options)]
    readings = _choose_readings(groups, options, expect)
    scans: dict[Path, TextScan] = {}
    for alike, contents in groups:
        typing, empty = _typing(alike[0], contents, readings), _empty_rows(alike, contents)
        scans |= {file.path: TextScan(file, typing, empty[str(file.path)]) for file in alike}
    return [scans[file.path] for file in files]


def read_as(
    text: pl.Expr, dtype: pl.DataType, name: str, rows: pl.LazyFrame | None = None
) -> pl.Expr:
    """A column of text from any source, typed as a text file's column of that dtype would be.

    Without its `rows` to look at, it must be in the plainest notation, or its query fails.
    """
    cells = tidy_cells(text)
    if rows is None:
        evidence = Evidence(Profile(), lambda: pl.LazyFrame(schema={"text": pl.String}), dtype)
        typed = choose_reading(evidence).convert(cells).cast(dtype, strict=False)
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
        for file in () if "skip_footer" in options or first.header.declared else shown:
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
    groups: Sequence[Group], options: TextOptions, expect: Mapping[str, pl.DataType | None] | None
) -> dict[str, Reading]:
    profiles: defaultdict[str, Profile] = defaultdict(Profile)
    places = defaultdict(list)
    for files, contents in groups:
        for at, name in files[0].header.names.items():
            profiles[name].add(contents.profiles[at])
            places[name].append((files, at))
    as_text = _text_columns(options, list(profiles), groups[0][0][0])
    used = dict.fromkeys(profiles) if expect is None else expect
    plain_files = [files[0] for files, _ in groups if not files[0].header.declared]
    commas = (
        bool(plain_files)
        and any({Kind.COMMA, Kind.CODE} & each.kinds == {Kind.COMMA} for each in profiles.values()),
        any(file.separator == "," for file in plain_files),
    )
    readings = dict.fromkeys(profiles, TEXT)
    for name in (name for name in profiles if name not in as_text):
        declared = [files[0].header.declared.get(at) for files, at in places[name]]
        # An empty Series turns a dtype's class into an instance.
        wanted = None if used.get(name) in (None, pl.Null) else pl.Series(dtype=used[name]).dtype
        dtype = wanted or next(filter(None, declared), None)
        enums = [each.categories for each in declared if isinstance(each, pl.Enum)]
        if dtype is not None and is_text(dtype) and len(enums) == len(declared):
            labels = pl.Enum(pl.concat(enums).unique(maintain_order=True))
            readings[name] = Reading(partial(pl.Expr.cast, dtype=labels), is_typed=False)
            continue
        cells = partial(_column, places[name])
        try:
            readings[name] = choose_reading(
                Evidence(profiles[name], cells, dtype, options, *commas)
            )
        except AmbiguityError as doubt:
            if name in used:
                way_out = f" To keep the column as labels, pass {spell('text_columns', name)}."
                raise ReadError(
                    f"Column {name!r} of {_holder(cells(), doubt.values)} {doubt.problem}. "
                    f"{doubt.fix}{way_out if wanted is None else ''}"
                ) from None
    return readings


def _text_columns(options: TextOptions, names: list[str], first: TextFile) -> set[str]:
    """The columns that the option of that name means, in any letter case."""
    folded = {name.casefold(): name for name in names} | {name: name for name in names}
    given = map(tidy, as_list(options.get("text_columns", ())))
    found = {name: folded.get(name, folded.get(name.casefold(), "")) for name in given}
    if unknown := [name for name in found if not found[name]]:
        raise ColumnError(
            f"{spell('text_columns')} names {listing(unknown)}, but {first.path} has "
            f"{listing(names)}."
        )
    return set(found.values())


def _typing(file: TextFile, contents: Contents, readings: Mapping[str, Reading]) -> Typing:
    dtypes: dict[str, pl.DataType] = {}
    null_values: dict[str, str] = {}
    columns = []
    for at, name in file.header.names.items():
        profile, reading, cells = contents.profiles[at], readings[name], pl.col(str(at))
        nulls = profile.seen(ABSENT if reading.is_typed else {Kind.EMPTY})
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
