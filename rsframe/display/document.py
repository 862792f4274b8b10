"""What an object shows: headings, paragraphs and frames, for a terminal, a notebook or a page."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any

import polars as pl

from rsframe.display.text import MOST_ROWS, cells, printable, remainder, text_table

_WIDTH = 96
_SHORT_CELL = 24


@dataclass(frozen=True)
class Heading:
    """The title of the blocks that follow, and a remark that holds for them all."""

    text: str
    remark: str = ""


@dataclass(frozen=True)
class Prose:
    """A paragraph, which a terminal wraps. A plain `str` keeps its lines."""

    text: str


@dataclass(frozen=True)
class Points:
    """A list of short paragraphs."""

    texts: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """A frame whose `shares` are shown as percentages."""

    frame: pl.DataFrame
    shares: Collection[str] = ()


@dataclass(frozen=True)
class Plot:
    """A figure, which is drawn only on a page."""

    draw: Callable[[], Any]
    caption: str = ""
    is_small: bool = False
    """Whether a wide page has room for another beside it."""


type Block = Heading | Prose | Points | Table | Plot | str | pl.DataFrame


class Displayed:
    """Gives a class its text and HTML forms from one list of blocks."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def percent(share: float) -> str:
    """A share in percent. Only all reads 100%, and only nothing 0%.

    >>> [percent(share) for share in (0, 0.0001, 0.25, 0.9999, 1)]
    ['0%', '<0.1%', '25.0%', '>99.9%', '100%']
    """
    if share in (0, 1):
        return f"{share:.0%}"
    text = f"{share:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)


def as_text(blocks: Sequence[Block], most_rows: int = MOST_ROWS) -> str:
    """The blocks as plain text, with long frames cut short."""
    return "\n\n".join(_text(block, most_rows) for block in blocks if not isinstance(block, Plot))


def as_html(blocks: Sequence[Block], most_rows: int = MOST_ROWS) -> str:
    """The blocks as an HTML fragment, in which users' text stays text."""
    parts = (html_of(block, most_rows) for block in blocks)
    # The two classes stop a notebook from reading dollar signs as mathematics.
    return f'<div class="rsframe tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_of(block: Block, most_rows: int = MOST_ROWS, heading: str = "h3") -> str:
    """One block as HTML. A plot has none."""
    match block:
        case Heading(text, remark):
            small = f" <small>{_escaped(remark)}</small>" if remark else ""
            return f"<{heading}>{_escaped(text)}{small}</{heading}>"
        case Prose(text):
            return f"<p>{_escaped(text)}</p>"
        case Points(texts):
            return "<ul>" + "".join(f"<li>{_escaped(text)}</li>" for text in texts) + "</ul>"
        case Table():
            return _html_table(block, most_rows)
        case pl.DataFrame():
            return _html_table(Table(block), most_rows)
        case Plot():
            return ""
        case str():
            return "<p>" + "<br>".join(map(_escaped, block.split("\n"))) + "</p>"


def _text(block: Heading | Prose | Points | Table | str | pl.DataFrame, most_rows: int) -> str:
    match block:
        case Heading(text, remark):
            line = printable(f"{text} ({remark})" if remark else text)
            return f"{line}\n{'-' * len(line)}"
        case Prose(text):
            return _wrapped(text)
        case Points(texts):
            return "\n".join(_wrapped(text, "- ") for text in texts)
        case Table():
            # As text the shares would stand to the left, so they are padded to a common width.
            columns = (
                _right_aligned(column) if column.name in block.shares else column
                for column in _with_percentages(block)
            )
            return text_table(pl.DataFrame(list(columns)), most_rows)
        case pl.DataFrame():
            return text_table(block, most_rows)
        case str():
            return "\n".join(map(printable, block.split("\n")))


def _wrapped(text: str, bullet: str = "") -> str:
    return fill(
        printable(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _escaped(text: str) -> str:
    return escape(printable(text))


def _with_percentages(table: Table) -> pl.DataFrame:
    return table.frame.with_columns(
        pl.Series(name, ["" if x is None else percent(x) for x in table.frame[name]], pl.String)
        for name in table.shares
    )


def _right_aligned(texts: pl.Series) -> pl.Series:
    width = max(map(len, [texts.name, *texts]))
    return texts.str.pad_start(width).alias(texts.name.rjust(width))


def _html_table(table: Table, most_rows: int) -> str:
    sides = ["right" if dtype.is_numeric() else "left" for dtype in table.frame.dtypes]

    def row(tag: str, texts: Sequence[str]) -> str:
        pairs = zip(texts, sides, strict=True)
        inner = (f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>' for text, side in pairs)
        return f"<tr>{''.join(inner)}</tr>"

    header, *body = cells(_with_percentages(table).head(most_rows))
    rows = "".join(row("td", texts) for texts in body)
    rest = "".join(f"<p>{line}</p>" for line in remainder(table.frame.height, most_rows))
    # A narrow page gives a last column of long text a line of its own.
    kind = ' class="wordy"' * any(len(texts[-1]) > _SHORT_CELL for texts in body)
    return f"<table{kind}><thead>{row('th', header)}</thead><tbody>{rows}</tbody></table>{rest}"
