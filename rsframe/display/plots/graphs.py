"""Figures of a flow graph: the flow itself, and its edges as rules."""

import polars as pl

from rsframe.display.plots.canvas import (
    COLOURS,
    GREY,
    Figure,
    colour,
    figure,
    hover,
    literal,
    require_most,
    translucent,
)
from rsframe.display.text import counted

_ENDS = ("source", "target")
_MEASURES = ("support", "certainty", "coverage")
_POOLED = "#d5dbe1"


def flow(nodes: pl.DataFrame, edges: pl.DataFrame, *, most: int = 12) -> Figure:
    """A Sankey diagram of a `FlowGraph`'s nodes and edges.

    Each layer shows its `most` largest nodes, and one more that pools the rest.
    """
    require_most(most)
    rank = pl.col("support").rank("ordinal", descending=True).over("layer")
    # A pool of one node would only hide its name.
    pooled = (rank > most) & (pl.len().over("layer") > most + 1)
    nodes = nodes.with_columns(pooled=pooled).with_columns(
        place=pl.struct("layer", "pooled", pl.col("node") * ~pl.col("pooled")).rank("dense") - 1
    )
    shown = (
        nodes.group_by("place", "layer", "pooled")
        .agg(pl.col("label").first(), pl.col("support", "flow").sum(), members=pl.len())
        .sort("place")
    )
    labels = [
        f"{node['members']:,} more" if node["pooled"] else node["label"]
        for node in shown.iter_rows(named=True)
    ]
    colours = _node_colours(shown)
    links = (
        edges.with_columns(nodes["place"].gather(edges[end]).alias(end) for end in _ENDS)
        .group_by(_ENDS)
        .agg(pl.col("support").sum(), pl.when(pl.len() == 1).then(pl.col(_MEASURES[1:]).first()))
        .sort(_ENDS)
    )
    trace = {
        "type": "sankey",
        "textfont": {"size": 13, "shadow": "none"},
        "node": {
            "label": [literal(label) for label in labels],
            "color": colours,
            "customdata": [
                hover([label], figures)
                for label, figures in zip(
                    labels, shown.select("support", "flow").to_dicts(), strict=True
                )
            ],
            "hovertemplate": "%{customdata}<extra></extra>",
            "line": {"width": 0},
            "pad": 16,
            "thickness": 14,
        },
        "link": {
            "source": links["source"].to_list(),
            "target": links["target"].to_list(),
            "value": links["support"].to_list(),
            "color": [translucent(colours[target], 0.35) for target in links["target"]],
            "customdata": [
                hover([labels[link.pop("source")], "→ " + labels[link.pop("target")]], link)
                for link in links.to_dicts()
            ],
            "hovertemplate": "%{customdata}<extra></extra>",
        },
    }
    note = f"The {most} largest nodes of each layer, and the rest" if shown["pooled"].any() else ""
    tallest = max(shown["layer"].unique_counts(), default=0)
    return figure([trace], "How the rows flow to each decision", note, height=260 + 26 * tallest)


def _node_colours(shown: pl.DataFrame) -> list[str]:
    """The last layer holds the classes, and only those have colours of their own."""
    is_class = pl.col("layer") == pl.col("layer").max()
    # By label, as in `rules`, so that a class has one colour in both.
    position = pl.col("label").rank("ordinal").over("layer", "pooled") - 1
    kinds = shown.select("pooled", is_class, position)
    return [
        _POOLED if pooled else colour(position) if last else GREY
        for pooled, last, position in kinds.iter_rows()
    ]


def rules(edges: pl.DataFrame, *, most: int = 300) -> Figure:
    """Rules as points, by certainty and coverage, from a `FlowGraph`'s edges.

    The `most` rules of greatest support are drawn, and a note counts the others.
    """
    require_most(most)
    shown = edges.sort("support", descending=True, maintain_order=True).head(most)
    shown = shown.with_columns(size=7 + 21 * (pl.col("support") / pl.col("support").max()).sqrt())
    classes = shown.sort("target_label", maintain_order=True).partition_by("target")
    if len(classes) > len(COLOURS):
        classes.sort(key=lambda part: -part["support"].sum())
        classes[len(COLOURS) - 1 :] = [pl.concat(classes[len(COLOURS) - 1 :])]
    traces = []
    for position, part in enumerate(classes):
        others = part["target"].n_unique()
        texts = [
            hover(
                [f"if {rule['source_label']}", f"then {rule['target_label']}"],
                {name: rule[name] for name in _MEASURES},
            )
            for rule in part.iter_rows(named=True)
        ]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": literal(part["target_label"][0]) if others == 1 else f"{others:,} more",
                "x": part["coverage"].to_list(),
                "y": part["certainty"].to_list(),
                "marker": {
                    "size": part["size"].to_list(),
                    "color": colour(position) if others == 1 else GREY,
                    "opacity": 0.75,
                    "line": {"color": "white", "width": 1},
                },
                "cliponaxis": False,
                "hovertext": texts,
                "hoverinfo": "text",
            }
        )
    note = "Larger points stand for more rows"
    if edges.height > most:
        note += f". Not shown: {counted(edges.height - most, 'weaker rule')}"
    share = {"tickformat": "~%", "rangemode": "tozero", "ticklabelstandoff": 6}
    return figure(
        traces,
        "Rules by certainty and coverage",
        note,
        xaxis=share | {"title": {"text": "coverage: how much of its class a rule finds"}},
        yaxis=share | {"title": {"text": "certainty: how often it is right"}, "range": [0, 1.05]},
        legend={"itemsizing": "constant"},
        showlegend=True,
        height=420,
    )
