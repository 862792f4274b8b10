"""The figure of a class's rate by the values of one column, over the rows behind them."""

import polars as pl

from rsframe.display.plots.canvas import (
    GREY,
    ORANGE,
    Figure,
    figure,
    hover,
    labelled_axis,
    literal,
    translucent,
)

_LONGEST_TICK = 18
_MOST_TICKS = 13


def rates(frame: pl.DataFrame, overall: float) -> Figure:
    """Bars of each `value`'s `rate` and of its `rows`, from one `column` of `Exploration.rates`."""
    figures = frame.select("rate", "rows").to_dicts()
    places = list(range(frame.height))
    bars = {"type": "bar", "x": places, "showlegend": False, "hoverinfo": "text"}
    bars["hovertext"] = [hover([x], each) for x, each in zip(frame["value"], figures, strict=True)]
    fills = [ORANGE if rate > overall else translucent(ORANGE, 0.4) for rate in frame["rate"]]
    step = -(-frame.height // _MOST_TICKS)
    ticks = {
        "tickvals": places[::step],
        "ticktext": [literal(value, _LONGEST_TICK) for value in frame["value"][::step]],
    }
    line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": overall, "y1": overall}
    return figure(
        [
            bars | {"y": frame["rate"].to_list(), "marker": {"color": fills}},
            bars | {"y": frame["rows"].to_list(), "marker": {"color": GREY}, "yaxis": "y2"},
        ],
        f"Rate by {literal(frame['column'][0], 32)}",
        "The dotted line is the overall rate",
        bargap=0.2,
        shapes=[line | {"line": {"color": GREY, "dash": "dot", "width": 1.5}}],
        xaxis=labelled_axis([], **ticks, anchor="y2", tickfont={"size": 11}),
        yaxis={"domain": [0.3, 1], "tickformat": "~%", "rangemode": "tozero", "nticks": 6},
        yaxis2={"domain": [0, 0.2], "title": {"text": "rows"}, "nticks": 2},
        height=350,
    )
