"""What an object shows: headings, paragraphs and frames, for a terminal or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

import polars as pl

from rsframe.display.text import MOST_ROWS, cells, printable, remainder, text_table


@dataclass(frozen=True)
class Heading:
    """The title of the blocks that follow."""

    text: str


Block: TypeAlias = Heading | str | pl.DataFrame


class Displayed:
    """Gives a class its text and HTML forms from one list of blocks."""

    def _blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


def as_text(blocks: Sequence[Block], most_rows: int = MOST_ROWS) -> str:
    """The blocks as plain text, with long frames cut short."""
    parts = []
    for block in blocks:
        if isinstance(block, pl.DataFrame):
            parts.append(text_table(block, most_rows))
        elif isinstance(block, Heading):
            parts.append(f"{printable(block.text)}\n{'-' * len(block.text)}")
        else:
            parts.append("\n".join(map(printable, block.split("\n"))))
    return "\n\n".join(parts)


def as_html(blocks: Sequence[Block], most_rows: int = MOST_ROWS) -> str:
    """The blocks as an HTML fragment, in which users' text stays text."""
    parts = []
    for block in blocks:
        if isinstance(block, pl.DataFrame):
            parts.append(_html_table(block, most_rows))
        elif isinstance(block, Heading):
            parts.append(f"<h3>{escape(block.text)}</h3>")
        else:
            parts.append("<p>" + "<br>".join(map(escape, block.split("\n"))) + "</p>")
    # The two classes stop a notebook from reading dollar signs as mathematics.
    return f'<div class="rsframe tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_table(frame: pl.DataFrame, most_rows: int) -> str:
    sides = ["right" if dtype.is_numeric() else "left" for dtype in frame.dtypes]

    def row(tag: str, texts: Sequence[str]) -> str:
        pairs = zip(texts, sides, strict=True)
        inner = (f'<{tag} style="text-align:{side}">{escape(text)}</{tag}>' for text, side in pairs)
        return f"<tr>{''.join(inner)}</tr>"

    header, *body = cells(frame.head(most_rows))
    rows = "".join(row("td", texts) for texts in body)
    rest = "".join(f"<p>{line}</p>" for line in remainder(frame.height, most_rows))
    return f"<table><thead>{row('th', header)}</thead><tbody>{rows}</tbody></table>{rest}"
