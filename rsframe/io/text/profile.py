"""One pass over a file, in bounded memory, that notes what each column holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from rsframe.io.text.dates import DAY_FORMATS, all_fit, day_formats_used
from rsframe.io.text.grid import Grid, is_blank
from rsframe.io.text.kinds import USUAL_FORMS, Kind, classify
from rsframe.io.text.options import TextOptions, as_list

MOST_VALUES = 100
ABSENT = frozenset({Kind.EMPTY, Kind.NULL, Kind.MISSING})
_BATCH_CELLS = 2_000_000
_FIRST_ROWS = 2_000


@dataclass
class Profile:
    """What one column holds. Profiles of several files add up."""

    rows: Counter[Kind] = field(default_factory=Counter)
    # For each kind, the first file that has it, and its values until they pass MOST_VALUES.
    files: dict[Kind, Path] = field(default_factory=dict)
    values: defaultdict[Kind, set[str]] = field(default_factory=lambda: defaultdict(set))
    symbols: Counter[str] = field(default_factory=Counter)
    plain: bool = True
    # The spellings of the day that fit every date so far, each with its full formats.
    days: dict[str, set[str]] = field(default_factory=lambda: {day: set() for day in DAY_FORMATS})
    fits_date_format: bool = True

    def note(self, kind: Kind, rows: int, values: Iterable[str], path: Path) -> None:
        """Count rows of one kind."""
        self.rows[kind] += rows
        self.files.setdefault(kind, path)
        if len(self.values[kind]) <= MOST_VALUES:
            self.values[kind].update(values)

    def add(self, other: "Profile") -> None:
        """Take in the same column of another file."""
        for kind, rows in other.rows.items():
            self.note(kind, rows, other.values[kind], other.files[kind])
        self.symbols += other.symbols
        self.plain &= other.plain
        self.days = {
            day: self.days[day] | other.days[day] for day in self.days if day in other.days
        }
        self.fits_date_format &= other.fits_date_format

    def count(self, kinds: Iterable[Kind]) -> int:
        """The rows of these kinds."""
        return sum(self.rows[kind] for kind in kinds)

    def seen(self, kinds: Iterable[Kind]) -> list[str]:
        """The noted values of these kinds."""
        return sorted(value for kind in kinds for value in self.values[kind])

    @property
    def kinds(self) -> set[Kind]:
        """The kinds found, but for those that can mean missing."""
        return self.rows.keys() - ABSENT


@dataclass
class Survey:
    """What a grid holds: a profile for each position, and the last row that is not blank."""

    grid: Grid
    profiles: list[Profile]
    height: int = 0
    has_blank_rows: bool = False
    last_row: tuple[str | None, ...] = ()


class IrregularError(Exception):
    """Polars splits the file's rows or fields otherwise than a spreadsheet would."""


def survey(grid: Grid, options: TextOptions) -> Survey:
    """Profile every row of a grid."""
    found = Survey(grid, [Profile() for _ in range(grid.header.width)])
    null_values = as_list(options.get("null_values", ()))
    batch_rows = max(_BATCH_CELLS // grid.header.width, _FIRST_ROWS)
    for batch in _batches(grid, batch_rows):
        batch = _drop_blank_rows(batch, found)
        if batch.is_empty():
            continue
        found.height += batch.height
        found.last_row = batch.row(-1)
        cells = _distinct_cells(_count_usual_cells(batch, found.profiles, options))
        if not grid.copy and cells["text"].str.contains('^ +"|\r[^\n]').any():
            raise IrregularError
        cells = classify(cells, null_values)
        _note_kinds(cells, found)
        _note_dates(cells, found.profiles, options.get("date_format"))
    return found


def _batches(grid: Grid, rows: int) -> Iterator[pl.DataFrame]:
    """The grid in batches, starting small, since the first shows which cells are usual."""
    for index, batch in enumerate(grid.scan().collect_batches(chunk_size=rows)):
        if index == 0 and batch.height > 10 * _FIRST_ROWS:
            yield batch.head(_FIRST_ROWS)
            batch = batch.slice(_FIRST_ROWS)
        yield batch


def _drop_blank_rows(batch: pl.DataFrame, found: Survey) -> pl.DataFrame:
    if not batch.select(is_blank(pl.first()).any()).item():
        return batch
    blank = batch.select(is_blank(pl.all())).to_series()
    found.has_blank_rows |= blank.any()
    for profile, cells in zip(found.profiles, batch.filter(blank), strict=True):
        profile.plain &= cells.null_count() == len(cells)
    return batch.filter(~blank)


def _count_usual_cells(
    batch: pl.DataFrame, profiles: list[Profile], options: TextOptions
) -> pl.DataFrame:
    """Count and clear the cells that are only more of a kind that is already well known.

    This spares hashing the values of measurements and identifiers, which seldom repeat.
    """
    usual = {}
    for name, profile in zip(batch.columns, profiles, strict=True):
        known = [kind for kind in USUAL_FORMS if len(profile.values[kind]) > MOST_VALUES]
        if known and not ("date_format" in options and profile.fits_date_format):
            usual[name] = max(known, key=profile.rows.__getitem__)
    null_values = as_list(options.get("null_values", ()))
    masks = batch.select(
        pl.col(name).str.contains(USUAL_FORMS[kind]) & ~pl.col(name).is_in(null_values)
        for name, kind in usual.items()
    )
    for mask in masks:
        profiles[int(mask.name)].rows[usual[mask.name]] += int(mask.sum())
    return batch.with_columns(pl.when(~mask).then(pl.col(mask.name)) for mask in masks)


def _distinct_cells(batch: pl.DataFrame) -> pl.DataFrame:
    """A row for each `text` of each position `at`, with its count of `rows`."""
    counts = pl.all().drop_nulls().value_counts(name="rows").struct.rename_fields(["text", "rows"])
    lists = batch.select(counts.implode()).unpivot(variable_name="at")
    return lists.with_columns(pl.col("at").cast(pl.UInt32)).explode("value").unnest("value")


def _note_kinds(cells: pl.DataFrame, found: Survey) -> None:
    groups = cells.group_by("at", "kind", "symbol").agg(
        pl.col("rows").sum(), pl.col("plain").all(), pl.col("text").head(MOST_VALUES + 1)
    )
    for at, kind, symbol, rows, plain, values in groups.iter_rows():
        profile = found.profiles[at]
        profile.note(Kind(kind), rows, values, found.grid.path)
        profile.plain &= plain
        if symbol:
            profile.symbols[symbol] += rows


def _note_dates(cells: pl.DataFrame, profiles: list[Profile], date_format: str | None) -> None:
    kind = pl.col("kind")
    for (at,), dates in cells.filter(kind == Kind.DATE.value).group_by("at"):
        days = profiles[at].days
        used = {day: day_formats_used(dates["text"], day) for day in days}
        profiles[at].days = {day: days[day] | more for day, more in used.items() if more}
    if date_format:
        present = cells.filter(~kind.is_in([absent.value for absent in ABSENT]))
        for (at,), texts in present.group_by("at"):
            if profiles[at].fits_date_format:
                profiles[at].fits_date_format = all_fit(texts["text"], date_format)
