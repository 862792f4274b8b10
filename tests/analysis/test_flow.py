import json
import shutil
import subprocess

import polars as pl
import pytest
from hypothesis import given

import rsframe as rs
from tests.reference import frames, subsets


def test_granules_flow_to_decisions_along_the_rules():
    table = rs.granulate(rs.datasets.pawlak_example_2(), "test", weight="support")
    graph, measures = table.flow_graph(), ["support", "strength", "certainty", "coverage"]
    assert graph.edges.select(measures).equals(table.rules().select(measures))
    assert graph.nodes["flow"].to_list() == [n / 900 for n in (100, 220, 140, 440, 480, 420)]
    assert graph.nodes["label"][0] == "disease = no and age = old and sex = man"


@given(frames, subsets)
def test_flow_is_conserved(frame, layers):
    table = rs.granulate(frame, "y", weight="w")
    for graph in (table.flow_graph(), table.flow_graph(layers)):
        nodes, last = graph.nodes, graph.nodes["layer"].max()
        assert nodes.group_by("layer").agg(pl.col("flow").sum())["flow"].is_close(1).all()
        for end, share, closed in (("source", "certainty", last), ("target", "coverage", 0)):
            sums = graph.edges.group_by(end).agg(pl.col("strength", share).sum()).sort(end)
            expected = nodes.filter(pl.col("layer") != closed)["flow"].to_list()
            assert sums["strength"].to_list() == pytest.approx(expected)
            assert sums[share].is_close(1).all()


def test_null_and_the_word_null_are_different_nodes():
    frame = pl.DataFrame({"a": [None, "null", ""], "y": [1, 1, 1]})
    labels = rs.granulate(frame, "y").flow_graph("a").nodes["label"].to_list()
    assert labels == ['a = ""', 'a = "null"', "a is null", "y = 1"]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_hostile_labels_as_they_are():
    frame = pl.DataFrame({"a": ['"]; x -> y; //', "back\\N\\", "&lt;<b>"], "y": ["+", "-", "-"]})
    graph = rs.granulate(frame, "y").flow_graph()
    drawn = json.loads(subprocess.check_output(["dot", "-Tjson"], input=graph.to_dot().encode()))
    texts = [
        next(op["text"] for op in node["_ldraw_"] if "text" in op) for node in drawn["objects"]
    ]
    assert texts == graph.nodes["label"].to_list()
