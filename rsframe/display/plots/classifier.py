"""Figures of a classifier: its mistakes, and its reasons for one row."""

import numpy as np
import polars as pl

from rsframe.display.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    bars_height,
    figure,
    hover,
    labelled_axis,
    literal,
    require_most,
    wrapped,
)
from rsframe.display.text import cells, number
from rsframe.errors import DataError
from rsframe.options import require_choice

# An unsmoothed model rules classes out with −∞, which no bar can show.
_LONGEST_BAR = 50.0


def confusion(frame: pl.DataFrame, *, most: int = 12) -> Figure:
    """A confusion matrix, from the columns `actual`, `predicted` and `count`.

    The `most` largest classes are drawn, and one more row and column pool the rest.
    """
    require_most(most)
    classes = pl.concat([frame["actual"], frame["predicted"]]).unique().sort()
    rows, columns = (classes.search_sorted(frame[side]) for side in ("actual", "predicted"))
    weights = frame["count"].to_numpy()
    labels = [text for (text,) in cells(classes.to_frame())[1:]]
    places = np.arange(len(labels))
    if len(labels) > most + 1:
        kept = np.sort(np.argsort(-np.bincount(rows, weights, len(labels)), kind="stable")[:most])
        places[:] = most
        places[kept] = np.arange(most)
        labels = [*(labels[at] for at in kept), f"{len(labels) - most:,} more"]
    counts = np.zeros((len(labels), len(labels)), weights.dtype)
    np.add.at(counts, (places[rows], places[columns]), weights)
    sizes = counts.sum(axis=1, keepdims=True)
    trace = {
        "type": "heatmap",
        "z": (counts / np.where(sizes, sizes, 1)).tolist(),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f4f7fa"], [1, BLUE]],
        "showscale": False,
        "xgap": 3,
        "ygap": 3,
        "text": [[number(count) if count else "" for count in row] for row in counts.tolist()],
        "texttemplate": "%{text}",
        "textfont": {"size": 13},
        "hovertext": [
            [
                hover([f"actual {actual}", f"predicted {predicted}"], {"rows": count})
                for predicted, count in zip(labels, row, strict=True)
            ]
            for actual, row in zip(labels, counts.tolist(), strict=True)
        ],
        "hoverinfo": "text",
    }
    return figure(
        [trace],
        "Actual and predicted classes",
        "Darker cells hold more of their row",
        xaxis=labelled_axis(labels, title={"text": "predicted"}),
        yaxis=labelled_axis(labels, title={"text": "actual"}, autorange="reversed"),
        height=bars_height(len(labels)) + 70,
    )


def explanation(frame: pl.DataFrame, *, target: str | None = None, most: int = 12) -> Figure:
    """Why one row of `Model.explain` gets its class and not the runner-up.

    A bar is what a term adds to the log odds between the two. The `most` longest are drawn, and
    one more pools the rest. With a `target`, that class is set against the likeliest other one.
    """
    require_most(most)
    if (rows := frame["row"].n_unique()) != 1:
        raise DataError(f"An explanation shows one row, not {rows:,}. Filter on `row` first.")
    table = frame.drop("row", "term", "condition")
    classes, scores = [name.removeprefix("score_") for name in table.columns], table.to_numpy()
    ranking = np.argsort(-scores.sum(axis=0).round(12), kind="stable")
    if target is not None:
        require_choice("target", target, classes)
    best = ranking[0] if target is None else classes.index(target)
    rival = next((other for other in ranking if other != best), best)
    finite = np.maximum(scores, np.finfo(float).min / 2)
    pushes = (finite[:, best] - finite[:, rival]).clip(-_LONGEST_BAR, _LONGEST_BAR)

    order = np.argsort(-np.abs(pushes), kind="stable")
    names = frame["condition"].fill_null(frame["term"])
    labels, lengths = names.gather(order[:most]).to_list(), pushes[order[:most]].tolist()
    fills = [BLUE if length >= 0 else ORANGE for length in lengths]
    if len(order) > most:
        labels.append(f"{len(order) - most:,} more")
        lengths.append(float(pushes[order[most:]].sum()))
        fills.append(GREY)
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": lengths,
        "y": list(range(len(labels))),
        "marker": {"color": fills},
        "hovertext": [hover([x], {"log odds": n}) for x, n in zip(labels, lengths, strict=True)],
        "hoverinfo": "text",
    }
    chosen, other = literal(classes[best], 30), literal(classes[rival], 30)
    title = f"Why “{chosen}”" + (f" and not “{other}”" if best != rival else "")
    return figure(
        [trace],
        title if best == ranking[0] else f"For and against “{chosen}”",
        "What each term adds to the log odds",
        bargap=0.35,
        xaxis={
            "title": {"text": f"← for {other}   ·   for {chosen} →"},
            "zeroline": True,
            "zerolinecolor": GREY,
        },
        yaxis=labelled_axis(
            labels, ticktext=[*map(wrapped, labels)], tickfont={"size": 11}, autorange="reversed"
        ),
        height=bars_height(len(labels)) + 12 * len(labels),
    )
