"""Figures of how well probabilities rank a class's rows, and how often they come true.

Each takes a frame for each curve, under the curve's name.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rsframe.display.plots.canvas import GREY, Figure, colour, figure, hover, literal

_MOST_POINTS = 400


def roc(curves: Mapping[str, pl.DataFrame], subject: str) -> Figure:
    """ROC curves, from the rising shares `false_alarms` and `captured`."""
    traces = [
        _curve(at, name, _thinned(frame.drop_nulls()), "false_alarms", "captured")
        for at, (name, frame) in enumerate(curves.items())
    ]
    sides = "other rows flagged (false alarms)", "rows of the class flagged (captured)"
    note = "Higher is better, and the diagonal is guessing"
    return _square(traces, f"ROC curve for {literal(subject)}", note, sides)


def gains(curves: Mapping[str, pl.DataFrame], subject: str) -> Figure:
    """Cumulative gains, from the `rows` and `captured` of `Evaluation.gains`."""
    traces = []
    for at, (name, frame) in enumerate(curves.items()):
        points = frame.select("captured", taken=pl.col("rows").cum_sum() / pl.sum("rows"))
        points = pl.concat([points.clear(1).fill_null(0), points])
        traces.append(_curve(at, name, points, "taken", "captured"))
    sides = "rows taken, the most likely first", "share of the class captured"
    note = "Higher is better, and the diagonal is guessing"
    return _square(traces, f"Gains for {literal(subject)}", note, sides)


def calibration(curves: Mapping[str, pl.DataFrame], subject: str) -> Figure:
    """Stated against observed shares, from the `probability` and `rate` of `Evaluation.gains`."""
    frames = {name: frame.select("probability", "rate", "rows") for name, frame in curves.items()}
    traces = [
        _curve(at, name, frame, "probability", "rate") | {"mode": "lines+markers"}
        for at, (name, frame) in enumerate(frames.items())
    ]
    # A rare class's points would all huddle in one corner of the full square.
    top = max(frame.drop("rows").to_numpy().max() for frame in frames.values())
    sides = "mean probability stated", "share of the rows in the class"
    note = "On the diagonal, probabilities come true"
    title = f"Calibration for {literal(subject)}"
    return _square(traces, title, note, sides, min(float(top) * 1.1, 1) or 1)


def _thinned(points: pl.DataFrame) -> pl.DataFrame:
    """Points at even steps along a rising curve, with both ends of any long straight part."""
    if points.height <= _MOST_POINTS:
        return points
    along = points.sum_horizontal().to_numpy()
    after = np.searchsorted(along, np.linspace(0, along[-1], _MOST_POINTS // 2))
    return points[np.union1d(after, (after - 1).clip(0))]


def _curve(at: int, name: str, points: pl.DataFrame, x: str, y: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": literal(name, 40),
        "x": points[x].to_list(),
        "y": points[y].to_list(),
        "line": {"color": colour(at), "width": 2.5},
        "hovertext": [hover([name], row) for row in points.iter_rows(named=True)],
        "hoverinfo": "text",
    }


def _square(
    traces: list[dict[str, Any]], title: str, note: str, sides: tuple[str, str], top: float = 1
) -> Figure:
    """Curves on two equal scales of shares, over the diagonal."""
    x, y = (
        {"title": {"text": side}, "range": [-top / 50, top * 1.02], "tickformat": ".3~%"}
        for side in sides
    )
    line = {"color": GREY, "width": 1, "dash": "dash"}
    diagonal = {"type": "line", "x0": 0, "y0": 0, "x1": top, "y1": top, "layer": "below"}
    return figure(
        traces,
        title,
        note,
        xaxis=x,
        yaxis=y,
        shapes=[diagonal | {"line": line}],
        showlegend=len(traces) > 1,
        height=480,
    )
