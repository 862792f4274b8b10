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
from rsframe.display.text import counted

_MOST_LABELS = {"x": 300, "y": 40}
_MOST_TICKS = 55
_LONGEST_TICK = 26
_MOST_NUMBERED_COLUMNS = 10
_ROWS_HEIGHT = 90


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
    names = dict(zip(frame.columns, attributes, strict=False))
    across = max(names, key=lambda column: frame[column].n_unique())
    down = [column for column in names if column != across]
    cells, columns, cut = _placed(frame, [across], "x")
    if down:
        cells, lines, cut_down = _placed(cells, down, "y")
        scores, height = _heat_map(cells, attributes), 28 * max(len(lines), 5)
        note = f"Orange makes the class more likely{cut or cut_down}"
        side = _axis(lines, [names[column] for column in down])
    else:
        scores, height = _bars(cells.sort("x"), attributes), 240
        note = f"Bars above 0 make the class more likely{cut}"
        side = {"title": {"text": "score"}, "zeroline": True, "zerolinecolor": GREY}
    rows = {
        "type": "bar",
        "y": np.bincount(cells["x"], cells["rows"]).tolist(),
        "marker": {"color": GREY},
        "yaxis": "y2",
        "hoverinfo": "y",
    }
    below = _ROWS_HEIGHT / (_ROWS_HEIGHT + height)
    return figure(
        [scores, rows],
        f"What {literal(' × '.join(attributes))} adds to the log odds of “{literal(target, 30)}”",
        note,
        bargap=0.2,
        showlegend=False,
        xaxis=_axis(columns, [names[across]]) | {"anchor": "y2"},
        yaxis=side | {"domain": [below, 1]},
        yaxis2={"domain": [0, 0.7 * below], "title": {"text": "rows"}, "nticks": 3},
        height=190 + _ROWS_HEIGHT + height,
    )


def _bars(cells: pl.DataFrame, attributes: Sequence[str]) -> dict[str, Any]:
    return {
        "type": "bar",
        "y": cells["drawn"].to_list(),
        "marker": {"color": [ORANGE if score > 0 else BLUE for score in cells["score"]]},
        "hovertext": _hovers(cells, attributes),
        "hoverinfo": "text",
    }


def _heat_map(cells: pl.DataFrame, attributes: Sequence[str]) -> dict[str, Any]:
    places = cells.select("y", "x").to_numpy().T

    def grid(values: Sequence[Any]) -> Any:
        table = np.full(places.max(axis=1) + 1, None)
        table[*places] = values
        return table.tolist()

    trace = {
        "type": "heatmap",
        "z": grid(cells["drawn"].to_list()),
        "zmid": 0,
        "colorscale": [[0, BLUE], [0.5, "#f4f7fa"], [1, ORANGE]],
        "colorbar": {"title": {"text": "score"}, "thickness": 12, "outlinewidth": 0},
        "xgap": 1,
        "ygap": 1,
        "hovertext": grid(_hovers(cells, attributes)),
        "hoverinfo": "text",
    }
    if places[1].max() < _MOST_NUMBERED_COLUMNS:
        texts = grid([counted(rows, "row") if rows else "" for rows in cells["rows"]])
        trace |= {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 10}}
    return trace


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


def _axis(labels: Sequence[Sequence[str]], names: Sequence[str]) -> dict[str, Any]:
    ticks = [" · ".join(literal(part, _LONGEST_TICK) for part in label) for label in labels]
    title = {"text": " · ".join(map(literal, names))}
    places = list(range(0, len(ticks), -(-len(ticks) // _MOST_TICKS)))
    shown = {"tickvals": places, "ticktext": [ticks[at] for at in places]}
    return labelled_axis([], **shown, title=title)


def _hovers(cells: pl.DataFrame, attributes: Sequence[str]) -> list[str]:
    labels = cells[:, : len(attributes)].iter_rows()
    figures = cells.select("score", "rows", "rate").iter_rows(named=True)
    return [
        hover(map("{}: {}".format, attributes, label, strict=True), measures)
        for label, measures in zip(labels, figures, strict=True)
    ]
