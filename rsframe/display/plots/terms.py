"""The figure of one term of a model: its scores, over the training rows behind them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from rsframe.display.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    figure,
    hover,
    labelled_axis,
    literal,
)
from rsframe.display.text import number

_MOST_LABELS = {"x": 300, "y": 40}
_MOST_TICKS = 40
_LONGEST_TICK = 26
_MOST_NUMBERED_COLUMNS = 16


def term_effect(frame: pl.DataFrame, attributes: Sequence[str], target: str) -> Figure:
    """Bars for a term of one attribute, and a heat map for a group.

    `frame` has a row for each cell: an Enum of labels for each of the `attributes`, and then
    `rows`, `rate` and `score`. A side with too many labels shows the fullest.
    """
    # An unsmoothed model has infinite scores, which are drawn just past the largest finite one.
    reach = 1.1 * np.abs(frame["score"].filter(frame["score"].is_finite()).to_numpy()).max(
        initial=0
    )
    frame = frame.with_columns(drawn=pl.col("score").clip(-(reach or 1), reach or 1))
    title = (
        f"What {literal(' × '.join(attributes))} adds to the log odds of “{literal(target, 30)}”"
    )
    draw = _bars if len(attributes) == 1 else _heat_map
    return draw(frame, attributes, title)


def _bars(frame: pl.DataFrame, attributes: Sequence[str], title: str) -> Figure:
    cells, labels, note = _placed(frame, frame.columns[:1], "x")
    cells = cells.sort("x")
    shared = {"type": "bar", "x": cells["x"].to_list(), "showlegend": False, "hoverinfo": "text"}
    shared["hovertext"] = _hovers(cells, attributes)
    fills = [ORANGE if score > 0 else BLUE for score in cells["score"]]
    return figure(
        [
            shared | {"y": cells["drawn"].to_list(), "marker": {"color": fills}},
            shared | {"y": cells["rows"].to_list(), "marker": {"color": GREY}, "yaxis": "y2"},
        ],
        title,
        f"Bars above 0 make the class more likely{note}",
        bargap=0.2,
        xaxis=_axis(labels, attributes, anchor="y2"),
        yaxis={
            "domain": [0.3, 1],
            "title": {"text": "score"},
            "zeroline": True,
            "zerolinecolor": GREY,
        },
        yaxis2={"domain": [0, 0.2], "title": {"text": "rows"}, "nticks": 3},
        height=480,
    )


def _heat_map(frame: pl.DataFrame, attributes: Sequence[str], title: str) -> Figure:
    names = dict(zip(frame.columns, attributes, strict=False))
    across = max(names, key=lambda column: frame[column].n_unique())
    down = [column for column in names if column != across]
    cells, columns, cut_across = _placed(frame, [across], "x")
    cells, lines, cut_down = _placed(cells, down, "y")

    def grid(values: Sequence[Any]) -> Any:
        table = np.full((len(lines), len(columns)), None)
        table[cells["y"], cells["x"]] = values
        return table.tolist()

    trace = {
        "type": "heatmap",
        "z": grid(cells["drawn"].to_list()),
        "zmid": 0,
        "colorscale": [[0, BLUE], [0.5, "#f4f7fa"], [1, ORANGE]],
        "colorbar": {"title": {"text": "score"}, "thickness": 12, "outlinewidth": 0},
        "xgap": 2,
        "ygap": 2,
        "hovertext": grid(_hovers(cells, attributes)),
        "hoverinfo": "text",
    }
    note = "Point at a cell for its training rows"
    if len(columns) <= _MOST_NUMBERED_COLUMNS:
        note = "The numbers are training rows"
        texts = grid([number(rows) if rows else "" for rows in cells["rows"]])
        trace |= {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11}}
    return figure(
        [trace],
        title,
        f"Orange makes the class more likely. {note}{cut_across or cut_down}",
        xaxis=_axis(columns, [names[across]]),
        yaxis=_axis(lines, [names[column] for column in down]),
        height=240 + 28 * max(len(lines), 4),
    )


def _placed(
    frame: pl.DataFrame, columns: Sequence[str], side: str
) -> tuple[pl.DataFrame, list[list[str]], str]:
    """The cells with their place along one side, that side's labels, and a note if it is cut."""
    most = _MOST_LABELS[side]
    totals = frame.group_by(columns, maintain_order=True).agg(pl.col("rows").sum())
    fullest = totals.sort("rows", descending=True, maintain_order=True).head(most)
    places = fullest.drop("rows").sort(columns)
    note = (
        f". Only the {most} fullest of {totals.height:,} are drawn" if totals.height > most else ""
    )
    cells = frame.join(places.with_row_index(side), on=columns, maintain_order="left")
    return cells, list(map(list, places.rows())), note


def _axis(labels: Sequence[Sequence[str]], names: Sequence[str], **settings: Any) -> dict[str, Any]:
    ticks = [" · ".join(literal(part, _LONGEST_TICK) for part in label) for label in labels]
    title = {"text": " · ".join(map(literal, names))}
    places = list(range(0, len(ticks), -(-len(ticks) // _MOST_TICKS)))
    shown = {"tickvals": places, "ticktext": [ticks[at] for at in places]}
    return labelled_axis([], **shown, title=title, **settings)


def _hovers(cells: pl.DataFrame, attributes: Sequence[str]) -> list[str]:
    labels = cells[:, : len(attributes)].iter_rows()
    figures = cells.select("score", "rows", "rate").iter_rows(named=True)
    return [
        hover(map("{}: {}".format, attributes, label), measures)
        for label, measures in zip(labels, figures, strict=True)
    ]
