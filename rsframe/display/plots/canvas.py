"""What all figures share: their look, and the way in which users' text gets into them."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import Any

from rsframe.display.text import number, printable
from rsframe.errors import OptionError, import_extra

type Figure = Any
"""A `plotly.graph_objects.Figure`. Plotly is optional, and has no type annotations."""

INK, GREY, FAINT = "#1f2933", "#9aa5b1", "#e9edf1"
_MUTED = "#616e7c"
BLUE, ORANGE = "#2f6fb0", "#e0812b"
COLOURS = (BLUE, ORANGE, "#2e9c7e", "#c4497a", "#7a5cc0", "#b39a14", "#3fa9cf", "#8c5a3c")

# Plotly reads tags and entities in any text, mathematics between dollar signs, and %{fields}.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "%": "&#37;"})
_LONGEST_LABEL = 60
_LONGEST_HOVER = 140


def literal(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Text that Plotly shows as it is, cut short if it is long.

    >>> literal("<b>age</b> < 30")
    '&lt;b&gt;age&lt;/b&gt; &lt; 30'
    """
    text = printable(text)
    return (text if len(text) <= longest else text[: longest - 1] + "…").translate(_ENTITIES)


def wrapped(text: str, width: int = 32, lines: int = 3) -> str:
    """As `literal`, on a few short lines."""
    found = wrap(printable(text), width, max_lines=lines, placeholder="…", break_on_hyphens=False)
    return "<br>".join(map(literal, found))


def hover(lines: Iterable[str], figures: Mapping[str, float | None]) -> str:
    """Lines of users' text in bold, over named figures."""
    heads = [f"<b>{literal(line, _LONGEST_HOVER)}</b>" for line in lines]
    return "<br>".join(heads + [f"{k} {number(x)}" for k, x in figures.items() if x is not None])


def colour(position: int) -> str:
    """The colour of a class."""
    return COLOURS[position % len(COLOURS)]


def translucent(solid: str, opacity: float) -> str:
    """A colour that lets others show through."""
    red, green, blue = bytes.fromhex(solid[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def labelled_axis(labels: Sequence[str], **settings: Any) -> dict[str, Any]:
    """An axis with labels at 0, 1, 2, ...

    On an axis of categories, Plotly would merge labels that read alike and parse numbers and dates.
    """
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [literal(x) for x in labels]}
    return {**ticks, "showgrid": False, "ticklabelstandoff": 6, **settings}


def bars_height(bars: int) -> int:
    """The height in pixels of a figure of horizontal bars."""
    return 150 + 34 * bars


def require_most(most: int) -> None:
    """Refuse a limit that would leave nothing to draw."""
    if not isinstance(most, int) or most < 1:
        raise OptionError(f"most must be a whole number from 1, not {most!r}.")


def figure(traces: Sequence[dict[str, Any]], title: str, note: str = "", **layout: Any) -> Figure:
    """A figure in the common look. The note stands under the title."""
    caption = {"standoff": 10, "font": {"size": 13, "color": _MUTED}}
    axis = {
        "gridcolor": FAINT,
        "zeroline": False,
        "automargin": True,
        "ticks": "",
        "title": caption,
    }
    heading = {"font": {"size": 15}, "x": 0, "xref": "container", "pad": {"l": 12, "t": 14}}
    look = {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "title": heading | {"y": 1, "yanchor": "top"},
        "margin": {"l": 12, "r": 20, "t": 72 if note else 48, "b": 16},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hoverlabel": {"bgcolor": "white", "align": "left", "font": {"color": INK}},
        "xaxis": axis,
        "yaxis": axis,
    }
    subtitle = {"text": note, "font": {"size": 12, "color": _MUTED}}
    layout |= {"title": {"text": title, "subtitle": subtitle}, "template": {"layout": look}}
    return import_extra("plotly.graph_objects", "plot").Figure(list(traces), layout)
