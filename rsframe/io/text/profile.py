"""One pass over text cells, in bounded memory, that notes what each column holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from rsframe.engine.streaming import batches_of
from rsframe.io.text.dates import DAY_FORMATS, all_fit, day_formats_used
from rsframe.io.text.files import FILE, is_blank
from rsframe.io.text.kinds import ABSENT, USUAL_FORMS, Kind, classify
from rsframe.io.text.options import TextOptions, as_list

MOST_VALUES = 100
_BATCH_CELLS = 2_000_000
_FIRST_ROWS = 2_000


@dataclass
class Profile:
    """What one column holds. Profiles of several files add up."""

    rows: Counter[Kind] = field(default_factory=Counter)
    values: defaultdict[Kind, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The values of each kind, until they pass MOST_VALUES."""
    symbols: Counter[str] = field(default_factory=Counter)
    plain: bool = True
    days: dict[str, set[str]] = field(default_factory=lambda: {day: set() for day in DAY_FORMATS})
    """The spellings of the day that fit every date so far, each with its full formats."""
    fits_date_format: bool = True
    second_digits: int = 0
    """The most decimal places that the seconds of a date need."""

    def note(self, kind: Kind, rows: int, values: Iterable[str]) -> None:
        """Count rows of one kind."""
        self.rows[kind] += rows
        if len(self.values[kind]) <= MOST_VALUES:
            self.values[kind].update(values)

    def add(self, other: Profile) -> None:
        """Take in the same column of other files."""
        for kind, rows in other.rows.items():
            self.note(kind, rows, other.values[kind])
        self.symbols += other.symbols
        self.days = {day: self.days[day] | other.days[day] for day in self.days.keys() & other.days}
        self.fits_date_format &= other.fits_date_format
        self.second_digits = max(self.second_digits, other.second_digits)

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
class Contents:
    """A profile for each column of some files, and by path, what each file has in all."""

    profiles: list[Profile]
    blank_rows: Counter[str] = field(default_factory=Counter)
    last_rows: dict[str, list[str | None]] = field(default_factory=dict)
    regular: bool = True
    """False if Polars seems to have split rows or fields otherwise than a spreadsheet would."""


def profile_cells(cells: pl.LazyFrame, width: int, options: TextOptions) -> Contents:
    """Profile every row of `scan_cells`."""
    found = Contents([Profile() for _ in range(width)])
    for batch in _batches(cells, max(_BATCH_CELLS // width, _FIRST_ROWS)):
        batch = _without_blank_rows(batch, found)
        last_rows = batch.filter(pl.col(FILE).ne_missing(pl.col(FILE).shift(-1)))
        found.last_rows |= {path: row for *row, path in last_rows.rows()}
        unusual = _without_usual_cells(batch.drop(FILE), found.profiles, options)
        distinct = _distinct_cells(unusual)
        found.regular &= not distinct["text"].str.contains('^ +"|\r[^\n]').any()
        distinct = classify(distinct, as_list(options.get("null_values", ())))
        _note_kinds(distinct, found.profiles)
        _note_dates(distinct, found.profiles, options.get("date_format"))
    return found


def _batches(cells: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """The rows in batches, starting small, since the first shows which cells are usual."""
    for index, batch in enumerate(batches_of(cells, rows)):
        if index == 0 and batch.height > 10 * _FIRST_ROWS:
            yield batch.head(_FIRST_ROWS)
            batch = batch.slice(_FIRST_ROWS)
        yield batch


def _without_blank_rows(batch: pl.DataFrame, found: Contents) -> pl.DataFrame:
    if not batch.select(is_blank(pl.first()).any()).item():
        return batch
    is_left_out = batch.select(is_blank(pl.exclude(FILE))).to_series()
    blank = batch.filter(is_left_out)
    found.blank_rows.update(dict(blank[FILE].value_counts().rows()))
    for profile, cells in zip(found.profiles, blank, strict=False):
        profile.plain &= cells.null_count() == len(cells)
    return batch.filter(~is_left_out)


def _without_usual_cells(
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


def _note_kinds(cells: pl.DataFrame, profiles: list[Profile]) -> None:
    groups = cells.group_by("at", "kind", "symbol").agg(
        pl.col("rows").sum(), pl.col("plain").all(), pl.col("text").head(MOST_VALUES + 1)
    )
    for at, kind, symbol, rows, plain, values in groups.iter_rows():
        profiles[at].note(Kind(kind), rows, values)
        profiles[at].plain &= plain
        if symbol:
            profiles[at].symbols[symbol] += rows


def _note_dates(cells: pl.DataFrame, profiles: list[Profile], date_format: str | None) -> None:
    kind = pl.col("kind")
    for (at,), dates in cells.filter(kind == Kind.DATE.value).group_by("at"):
        places = dates["text"].str.extract(r":\d\d\.(\d*[1-9])").str.len_bytes().fill_null(0)
        profiles[at].second_digits = max(profiles[at].second_digits, places.top_k(1).item())
        days = profiles[at].days
        used = {day: day_formats_used(dates["text"], day) for day in days}
        profiles[at].days = {day: days[day] | more for day, more in used.items() if more}
    if date_format:
        for (at,), texts in cells.filter(~kind.is_in(list(ABSENT))).group_by("at"):
            if profiles[at].fits_date_format:
                profiles[at].fits_date_format = all_fit(texts["text"], date_format)
