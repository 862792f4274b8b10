"""Flow graphs: how the rows flow from conditions to decisions."""

from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from rsframe.analysis.rules import in_words
from rsframe.counting.counts import Counts
from rsframe.counting.universe import CLASS, COUNT
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.text import counted, number, printable
from rsframe.measures.rules import BASIC_MEASURES, RuleCounts, share


@dataclass(frozen=True, eq=False, repr=False)
class FlowGraph(Displayed):
    """Layers of nodes, with an edge wherever rows pass from one layer's node to the next's.

    Attributes
    ----------
    nodes
        `node` (its row number here), `layer`, `label`, `support`, and `flow`, the share of all
        rows that pass through it.
    edges
        `source` and `target` (nodes), their labels, `support`, `strength`, `certainty` and
        `coverage`.
    """

    nodes: pl.DataFrame
    edges: pl.DataFrame

    @classmethod
    def of(cls, nodes: pl.DataFrame, links: pl.DataFrame, total: float) -> FlowGraph:
        """From nodes (`layer`, `label`, `support`) and links (`source`, `target`, `support`)."""
        support, everything = pl.col("support"), pl.lit(total)
        nodes = nodes.select(
            pl.row_index("node"), "layer", "label", support, flow=share(support, everything)
        )
        ends = {end: nodes[links[end]] for end in ("source", "target")}
        leaving, arriving = (pl.lit(end["support"]) for end in ends.values())
        rule = RuleCounts(support, leaving, arriving, everything)
        edges = links.select(
            pl.col(*ends).cast(nodes["node"].dtype),
            *(end["label"].alias(f"{name}_label") for name, end in ends.items()),
            *map(rule.measure, BASIC_MEASURES),
        )
        return cls(nodes, edges.sort("source", "target"))

    def plot(self) -> plots.Figure:
        """The graph as a plotly Sankey diagram."""
        return plots.flow(self.nodes, self.edges)

    def to_dot(self) -> str:
        """The graph in Graphviz's DOT language."""
        lines = ["digraph flow {", "  rankdir=LR;", "  node [shape=box];"]
        for node, label, flow in self.nodes.select("node", "label", "flow").iter_rows():
            lines.append(f"  n{node} [label={_dot_label(label, f'flow {number(flow)}')}];")
        for edge in self.edges.iter_rows(named=True):
            label = _dot_label(*(f"{name} {number(edge[name])}" for name in BASIC_MEASURES[1:]))
            lines.append(f"  n{edge['source']} -> n{edge['target']} [label={label}];")
        return "\n".join([*lines, "}", ""])

    def _blocks(self) -> list[Block]:
        size = f"{counted(self.nodes.height, 'node')} and {counted(self.edges.height, 'edge')}"
        strongest = self.edges.sort("support", descending=True, maintain_order=True)
        return [f"Flow graph of {size}", strongest.drop("source", "target")]


def flow_graph(counts: Counts, *, layered: bool = False) -> FlowGraph:
    """From granules to classes, or through one layer for each attribute."""
    if not layered:
        identities = [[*map(pl.col, counts.keys)] or [pl.lit(0)]]
        contents, values = [counts.names], [counts.conditions()]
    else:
        identities = [[digit] for digit in counts.packing.unpack()]
        contents, values = [[name] for name in counts.names], [[v] for v in counts.conditions()]
    identities.append([pl.col(CLASS)])
    contents.append(list(counts.decision.names))
    values.append(counts.decisions())

    rows = counts.frame.collect()
    support = pl.col(COUNT).sum().alias("support")
    nodes, columns, first = [], [], 0
    for layer, (identity, names, decoded) in enumerate(
        zip(identities, contents, values, strict=True)
    ):
        keys = rows.with_columns(node=pl.struct(identity).rank("dense") - 1 + first)
        members = keys.group_by("node").agg(pl.exclude(COUNT).first(), support).sort("node")
        shown = members.select(decoded)
        label = shown.select(in_words(counts, names, shown.schema)).to_series()
        nodes.append(members.select(layer=pl.lit(layer), label=label, support="support"))
        columns.append(keys["node"])
        first += members.height
    links = [
        rows.select(COUNT, source=source, target=target).group_by("source", "target").agg(support)
        for source, target in pairwise(columns)
    ]
    no_links = rows.clear().select(source=pl.row_index(), target=pl.row_index(), support=COUNT)
    return FlowGraph.of(pl.concat(nodes), pl.concat([no_links, *links]), float(rows[COUNT].sum()))


def _dot_label(*lines: str) -> str:
    # Graphviz reads backslash escapes and HTML entities inside quotes.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
