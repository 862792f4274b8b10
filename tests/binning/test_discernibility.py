from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsframe as rs

VALUE = st.sampled_from([None, 0.0, 1.0, 2.0, 3.0, 4.0])
ROWS = st.lists(
    st.tuples(VALUE, VALUE, st.sampled_from("uv"), st.integers(0, 2), st.integers(1, 3)),
    min_size=1,
    max_size=20,
)
SCHEMA = {"a": pl.Float64, "b": pl.Float64, "kind": pl.String, "y": pl.Int64, "w": pl.Int64}


def greedy_by_pairs(rows):
    """The heuristic as it is defined, on a list of all the pairs."""

    def shape(row):
        return row[0] is None, row[1] is None, row[2]

    def parts(pair, at, cut):
        return pair[0][at] is not None and (pair[0][at] < cut) != (pair[1][at] < cut)

    pairs = [(x, y) for x, y in combinations(rows, 2) if x[3] != y[3] and shape(x) == shape(y)]
    values = [sorted({row[at] for row in rows} - {None}) for at in (0, 1)]
    offers = [(at, (low + high) / 2) for at in (0, 1) for low, high in pairwise(values[at])]
    cuts = {"a": [], "b": []}
    while offers:
        gains = [sum(x[4] * y[4] for x, y in pairs if parts((x, y), *cut)) for cut in offers]
        if not max(gains):
            break
        at, cut = offers[gains.index(max(gains))]
        cuts["ab"[at]].append(cut)
        pairs = [pair for pair in pairs if not parts(pair, at, cut)]
    return {name: sorted(found) for name, found in cuts.items()}


@given(ROWS)
def test_the_cuts_are_those_of_the_definition_and_keep_the_dependency(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    bins = rs.discretize(frame, "y", "discernibility", weight="w")
    assert bins.cuts == greedy_by_pairs(rows)
    raw, binned = (rs.granulate(frame, "y", weight="w", discretize=d) for d in (None, bins))
    assert binned.dependency() == raw.dependency()


def test_two_cuts_that_settle_the_class_leave_noise_uncut():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(random.integers(0, 100, (2000, 3)), ["a", "b", "noise"])
    frame = frame.with_columns(y=(pl.col("a") >= 50) & (pl.col("b") >= 30))
    table = rs.granulate(frame, "y", discretize="discernibility")
    assert table.bins.cuts == {"a": [50], "b": [30], "noise": []}


def test_it_needs_a_decision():
    with pytest.raises(rs.OptionError, match="Give a decision"):
        rs.discretize(pl.DataFrame({"a": [1.0]}), method="discernibility")
