"""Match a column's name and values to an attribute that was fitted on other rows.

Text matches exactly, unless either side came from a text file. Our reader tidies such a file's
names and cells, and chooses its dtypes, so the other side is then read by the same rules.
"""

from collections.abc import Collection, Mapping

import polars as pl

from rsframe.columns import Typed, column
from rsframe.dtypes import is_printable, is_text
from rsframe.encoding.attribute import Attribute
from rsframe.io.text import as_cells, read_as, tidy


def matched_name(name: str, names: Collection[str], from_text: bool) -> str:
    """The one of `names` that stands for `name`, or `name` itself if there is no single such."""
    if name in names or not from_text:
        return name
    alike = [other for other in names if tidy(other) == tidy(name)]
    return alike[0] if len(alike) == 1 else name


def matched(
    attribute: Attribute, given: Typed, from_text: bool = False, rows: pl.LazyFrame | None = None
) -> Typed:
    """A column with its values spelled and typed as the attribute knows them.

    Parameters
    ----------
    from_text
        Whether the column itself comes from a text file.
    rows
        The frame that holds the column, if it is at hand. Text that must be read as numbers or
        dates is then checked first, in any notation that a text file may have.

    Examples
    --------
    >>> state = Attribute.listed("state", pl.Series(["LA  ", "NY  "]))
    >>> values, _ = matched(state, (pl.col("state"), pl.String()), from_text=True)
    >>> pl.DataFrame({"state": ["NY", "TX"]}).select(values).to_series().to_list()
    ['NY  ', 'TX']
    """
    values, found = given
    if not attribute.size:
        return given
    wanted = attribute.dtype
    # Some writers store text in Parquet without saying that it is text.
    if is_text(found) and wanted == pl.Binary:
        return values.cast(pl.String).cast(wanted), wanted
    if found == pl.Binary and wanted != pl.Binary and (is_text(wanted) or attribute.from_text):
        values, found = values.cast(pl.String), pl.String()

    if is_text(found) and is_text(wanted):
        if from_text:
            values = _respelled(values.cast(pl.String), attribute.listing.cast(pl.String))
            return values, wanted
        if attribute.from_text and not _lists_tidy_text(found):
            # Values that are known as they stand, which is the usual case, skip the tidying.
            known = values.cast(pl.Enum(attribute.listing.cast(pl.String)), strict=False)
            text = values.cast(pl.String)
            return pl.when(known.is_not_null()).then(text).otherwise(as_cells(text)), wanted
    elif attribute.from_text and is_text(found) and is_printable(wanted):
        typed = read_as(values.cast(pl.String), wanted, attribute.name, rows)
        return typed, wanted if rows is None else rows.select(typed).collect_schema().dtypes()[0]
    elif attribute.from_text and is_text(wanted) and found.is_numeric():
        labels = attribute.listing.cast(pl.String)
        # Labels such as 2, 4 and "more" were read as text, and these rows have only the numbers.
        if (numbers := labels.cast(found, strict=False)).count():
            lone = numbers.is_not_null() & numbers.is_unique()
            pairs = numbers.filter(lone), labels.filter(lone)
            return values.replace_strict(*pairs, default=values.cast(pl.String)), wanted
    return values, found


def as_if_from_text(rows: pl.LazyFrame, read: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """Rows with their text tidied and typed like that of a text file whose dtypes are `read`."""
    columns = []
    for name, found in rows.collect_schema().items():
        text, wanted = column(name).cast(pl.String), read.get(name, found)
        holds_text = is_text(found) or (found == pl.Binary and wanted != pl.Binary)
        if holds_text and is_printable(wanted):
            columns.append(read_as(text, wanted, name, rows).alias(name))
        elif holds_text and not _lists_tidy_text(found):
            columns.append(as_cells(text))
    return rows.with_columns(columns)


def _lists_tidy_text(dtype: pl.DataType) -> bool:
    if not isinstance(dtype, pl.Enum):
        return False
    return dtype.categories.equals(pl.select(as_cells(pl.lit(dtype.categories))).to_series())


def _respelled(cells: pl.Expr, known: pl.Series) -> pl.Expr:
    """Tidy cells in the spelling of the known values. Of several spellings, a tidy one wins."""
    tidied = pl.select(as_cells(pl.lit(known))).to_series()
    differs = tidied.is_first_distinct() & ~tidied.is_in(known.implode()).fill_null(False)
    return cells.replace(tidied.filter(differs), known.filter(differs)) if differs.any() else cells
