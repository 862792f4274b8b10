"""The few rules of an algorithm that are worth a reader's time."""

import polars as pl

from rsframe.analysis.induction.algorithm import DecisionAlgorithm

_MOST_RULES = 18
_MOST_FOR_A_CLASS = 3


def strongest(algorithm: DecisionAlgorithm) -> pl.DataFrame:
    """The best rules of each class, the largest class first, read from conditions to class.

    The columns are `if`, `then`, the rule's measures, the shares of all rows that are in
    its class (`usual`) and that it matches (`matched`), and its `gain`: the share of all rows that
    it gets right beyond what chance would.
    """
    graph = (algorithm.inverse() if algorithm.inverted else algorithm).flow_graph()
    flow, edges = graph.nodes["flow"], graph.edges
    rules = edges.rename({"source_label": "if", "target_label": "then"}).with_columns(
        usual=flow.gather(edges["target"]), matched=flow.gather(edges["source"])
    )
    rules = rules.with_columns(gain=pl.col("strength") - pl.col("usual") * pl.col("matched"))
    ranked = rules.filter(
        pl.col("gain") > (pl.col("gain").max().over("then") / 10).clip(1e-12)
    ).sort(-pl.col("usual"), "then", -pl.col("gain"), maintain_order=True)
    each = min(max(_MOST_RULES // max(ranked["then"].n_unique(), 1), 1), _MOST_FOR_A_CLASS)
    return ranked.filter(pl.int_range(pl.len()).over("then") < each)
