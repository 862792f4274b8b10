import math
import sys
from collections import Counter

import polars as pl
import pytest

import rsframe as rs
from rsframe.display import plots

MARKUP = "<a href='x'>$1 & %{y}$</a>"
AS_TEXT = "&lt;a href='x'&gt;&#36;1 &amp; &#37;{y}&#36;&lt;/a&gt;"


@pytest.fixture
def patients():
    return rs.granulate(rs.datasets.pawlak_example_2(), "test", weight="support")


def graph_of(rows, classes):
    """Granule i holds i + 1 rows."""
    frame = pl.DataFrame({"a": range(rows), "y": [i % classes for i in range(rows)]})
    return rs.granulate(frame.with_columns(w=pl.col("a") + 1), "y", weight="w").flow_graph()


def links_of(figure):
    link, labels = figure.data[0].link, figure.data[0].node.label
    ends = zip(link.source, link.target, link.value, strict=True)
    return {(labels[source], labels[target]): value for source, target, value in ends}


def test_flow_has_a_link_for_each_rule(patients):
    graph = patients.flow_graph()
    rules = graph.edges.select("source_label", "target_label", "support").rows()
    assert links_of(plots.flow(graph.nodes, graph.edges)) == {(a, b): n for a, b, n in rules}


def test_flow_pools_small_nodes_and_keeps_every_row():
    graph = graph_of(100, 2)
    assert links_of(plots.flow(graph.nodes, graph.edges, most=2)) == {
        ("a = 98", "y = 0"): 99,
        ("a = 99", "y = 1"): 100,
        ("98 more", "y = 0"): sum(range(1, 99, 2)),
        ("98 more", "y = 1"): sum(range(2, 99, 2)),
    }


def test_rules_stand_at_their_coverage_and_certainty(patients):
    positive, negative = plots.rules(patients.flow_graph().edges).data
    assert (positive.name, negative.name) == ("test = +", "test = -")
    assert positive.x == pytest.approx((5 / 6, 1 / 6))
    assert positive.y == pytest.approx((10 / 11, 4 / 7))


def test_rules_count_what_they_leave_out():
    figure = plots.rules(graph_of(100, 20).edges, most=40)
    assert sum(len(trace.x) for trace in figure.data) == 40
    assert figure.data[-1].name == "13 more"
    assert "60 weaker rules" in figure.layout.title.subtitle.text


def test_no_rules_make_an_empty_figure(patients):
    graph = patients.algorithm(min_support=10_000).flow_graph()
    assert not plots.rules(graph.edges).data
    assert not links_of(plots.flow(graph.nodes, graph.edges))


def test_regions_stack_up_to_the_upper_approximation(patients):
    figure = plots.regions(patients.approximations())
    assert [trace.x for trace in figure.data] == [(0, 320), (580, 580), (480, 420)]
    assert figure.layout.yaxis.ticktext == ("+", "-")


def test_regions_keep_the_largest_classes_whatever_the_decision_is_called():
    table = rs.granulate(pl.DataFrame({"size": list("abbccc")}), "size", [])
    figure = plots.regions(table.approximations(), most=2)
    assert figure.layout.yaxis.ticktext == ("b", "c")
    assert "1 smaller class" in figure.layout.title.subtitle.text


def test_reduct_steps_pool_the_last():
    steps = pl.DataFrame({"attribute": list("abcd"), "share": [0.5, 0.75, 0.875, 1.0]})
    figure = plots.reduct_steps(steps, most=2)
    assert figure.layout.yaxis.ticktext == ("a", "b", "2 more")
    assert [trace.x for trace in figure.data] == [(0, 0.5, 0.75), (0.5, 0.25, 0.25)]


@pytest.mark.parametrize("dtype", [pl.String, pl.Enum(list("dcba")), pl.Categorical])
def test_confusion_pools_small_classes(dtype):
    rows = [("a", "a", 1), ("b", "b", 9), ("b", "d", 2), ("c", "b", 3), ("d", "d", 8)]
    frame = pl.DataFrame(rows, {"actual": dtype, "predicted": dtype, "count": int}, orient="row")
    figure = plots.confusion(frame, most=2)
    labels, found = figure.layout.xaxis.ticktext, Counter()
    for actual, row in zip(labels, figure.data[0].text, strict=True):
        found.update({(actual, x): int(text) for x, text in zip(labels, row, strict=True) if text})
    rest = "2 more"
    assert found == {("b", "b"): 9, ("b", "d"): 2, ("d", "d"): 8, (rest, "b"): 3, (rest, rest): 1}


def test_explanation_adds_up_to_the_log_odds():
    rows = rs.datasets.customers(500).drop("customer_id")
    model = rs.fit(rows, "outcome", method="naive")
    figure = plots.explanation(model.explain(rows.head(1)), most=3)
    *_, second, first = sorted(model.score(rows.head(1), keep=[]).drop("prediction").row(0))
    assert sum(figure.data[0].x) == pytest.approx(math.log(first / second))
    assert figure.layout.yaxis.ticktext[-1] == "6 more"


def test_explanation_of_a_class_that_is_ruled_out_is_finite():
    rows = pl.DataFrame({"a": [0, 1], "y": ["no", "yes"]})
    explained = rs.fit(rows, "y", method="naive", smoothing=0).explain(rows)
    assert plots.explanation(explained.filter(row=1)).data[0].x == (50, 0)
    with pytest.raises(rs.DataError, match="one row, not 2"):
        plots.explanation(explained)


def test_users_text_stays_text():
    rows = pl.DataFrame({MARKUP: [MARKUP, "b"], f"y{MARKUP}": [MARKUP, "n"]})
    table = rs.granulate(rows, f"y{MARKUP}")
    graph = table.flow_graph()
    figures = [
        plots.flow(graph.nodes, graph.edges),
        plots.rules(graph.edges),
        plots.regions(table.approximations()),
        plots.reduct_steps(table.reduct().steps),
        plots.confusion(pl.DataFrame({"actual": [MARKUP], "predicted": [MARKUP], "count": [1]})),
        plots.explanation(rs.fit(table).explain(rows.head(1))),
    ]
    for figure in figures:
        drawn = str(figure.to_dict())
        assert AS_TEXT in drawn
        assert not any(raw in drawn for raw in ("<a", "$", "%{y}"))


def test_a_limit_below_one_is_refused(patients):
    with pytest.raises(rs.OptionError, match="most"):
        plots.regions(patients.approximations(), most=0)


def test_without_plotly_the_error_names_the_extra(patients, monkeypatch):
    monkeypatch.setitem(sys.modules, "plotly.graph_objects", None)
    with pytest.raises(rs.MissingExtraError, match='"plot" extra'):
        plots.regions(patients.approximations())
