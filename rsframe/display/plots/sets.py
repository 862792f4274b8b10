"""Figures of the classes' regions, and of the search for a reduct."""

import polars as pl

from rsframe.display.plots.canvas import (
    BLUE,
    INK,
    Figure,
    bars_height,
    figure,
    hover,
    labelled_axis,
    literal,
    require_most,
    translucent,
)
from rsframe.display.text import cells, counted

_REGION_FIGURES = ("size", "lower", "upper", "boundary", "accuracy")
_PALE = translucent(BLUE, 0.28)
_LEGEND = {"orientation": "h", "traceorder": "normal", "yref": "container", "y": 0, "x": 0}


def regions(approximations: pl.DataFrame, *, most: int = 20) -> Figure:
    """A bar for each class of `DecisionTable.approximations`: its lower and boundary regions.

    The `most` largest classes are drawn, and a note counts the others.
    """
    require_most(most)
    # By position, because the figures' names yield to those of the decision.
    *decision, size, _, _, _, _ = columns = approximations.get_columns()
    largest = size.rank("ordinal", descending=True) <= most
    names, *values = cells(pl.DataFrame(decision).filter(largest))
    labels = [", ".join(parts) for parts in values]
    shown = pl.DataFrame(dict(zip(_REGION_FIGURES, columns[len(decision) :], strict=True)))
    shown = shown.filter(largest)
    common = {
        "y": list(range(shown.height)),
        "hovertext": [hover([x], row) for x, row in zip(labels, shown.to_dicts(), strict=True)],
        "hoverinfo": "text",
    }
    bars = [("lower", "lower: surely in the class", BLUE), ("boundary", "boundary: maybe", _PALE)]
    traces = [
        common
        | {"type": "bar", "orientation": "h", "name": name, "x": shown[region].to_list()}
        | {"marker": {"color": fill}}
        for region, name, fill in bars
    ]
    tick = {"symbol": "line-ns", "size": 18, "line": {"width": 2, "color": INK}}
    traces.append(
        common
        | {"type": "scatter", "mode": "markers", "name": "rows of the class", "marker": tick}
        | {"x": shown["size"].to_list()}
    )
    note = "A whole bar is the upper region"
    if rest := approximations.height - shown.height:
        note += f". Not shown: {counted(rest, 'smaller class')}"
    return figure(
        traces,
        f"Regions of each {literal(', '.join(names))}",
        note,
        barmode="stack",
        bargap=0.35,
        xaxis={"rangemode": "tozero"},
        yaxis=labelled_axis(labels, autorange="reversed"),
        legend=_LEGEND,
        height=bars_height(shown.height),
    )


def reduct_steps(steps: pl.DataFrame, *, most: int = 20) -> Figure:
    """What each attribute of `Reduct.steps` adds to those before it.

    The first `most` steps are drawn, and one more bar pools the rest.
    """
    require_most(most)
    shown = steps.head(most)
    labels, reached = shown["attribute"].to_list(), shown["share"].to_list()
    figures = shown.drop("attribute").to_dicts()
    if steps.height > most:
        labels.append(f"{steps.height - most:,} more")
        reached.append(steps["share"][-1])
        figures.append({"share": reached[-1]})
    before = [0.0, *reached][:-1]
    common = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(labels))),
        "hovertext": [hover([label], row) for label, row in zip(labels, figures, strict=True)],
        "hoverinfo": "text",
    }
    added = [now - earlier for now, earlier in zip(reached, before, strict=True)]
    traces = [
        common | {"name": "attributes before it", "x": before, "marker": {"color": _PALE}},
        common | {"name": "this attribute", "x": added, "marker": {"color": BLUE}},
    ]
    return figure(
        traces,
        "The reduct, step by step",
        "Share of what all the attributes together tell about the decision",
        barmode="stack",
        bargap=0.35,
        xaxis={"tickformat": ".0%", "range": [0, 1.01]},
        yaxis=labelled_axis(labels, autorange="reversed"),
        legend=_LEGEND,
        height=bars_height(len(labels)),
    )
