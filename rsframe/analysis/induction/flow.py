"""A rule set as a flow graph."""

import polars as pl

from rsframe.analysis.flow import FlowGraph
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.analysis.induction.wording import conclusions_in_words, premises_in_words


def rule_graph(rule_set: RuleSet, *, inverse: bool) -> FlowGraph:
    """A layer of premises and a layer of classes, with an edge for each rule."""
    premises = pl.Series(premises_in_words(rule_set), dtype=pl.String)
    classes = pl.Series(conclusions_in_words(rule_set), dtype=pl.String)
    conclusion = ["label"] if rule_set.order is None else ["label", "union"]
    sides = [(["premise"], premises, "matched"), (conclusion, classes, "class_size")]
    nodes, ends, first = [], [], 0
    for layer, (key, labels, size) in enumerate(sides[:: -1 if inverse else 1]):
        node = pl.col("index").min().over(key).rank("dense") - 1 + first
        members = rule_set.counts.with_row_index().select(
            node=node, layer=layer, label=labels, support=size
        )
        nodes.append(members.unique("node").sort("node"))
        ends.append(members["node"])
        first += nodes[-1].height
    links = rule_set.counts.select("support", source=ends[0], target=ends[1])
    return FlowGraph.of(pl.concat(nodes), links, rule_set.total)
