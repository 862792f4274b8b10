import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from rsframe.counting.folds import dealing
from rsframe.counting.folds.dealing import Deck, deal_folds
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import open_universe
from rsframe.io.source import open_source
from rsframe.runtime import scratch


def dealt(frame, n_folds, seed=0, repeat=0, weight=None):
    """Each row's `id` and class, beside the folds that got a share of it."""
    survey = take_survey(open_universe(open_source(frame), "y", ["id"], weight=weight))
    ids = survey.universe.select(survey.universe.conditions["id"][0].alias("id"))
    return deal_folds(survey, n_folds, seed, repeat).beside(ids).collect()


def labelled(rows, classes=3):
    labels = np.random.default_rng(0).choice(classes, rows)
    return pl.DataFrame({"y": labels}).with_row_index("id")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(1, 7000), min_size=1, max_size=5), st.integers(2, 13))
def test_a_deck_is_even_and_its_counts_are_those_of_its_cards(units, n_folds):
    deck = Deck.shuffled(np.array(units), n_folds, np.random.default_rng(0))
    totals = np.zeros(n_folds)
    for label, size in enumerate(units):
        labels, ranks = np.full(size + 1, label), np.arange(size + 1)
        running = np.eye(n_folds)[deck.fold_of(labels[:-1], ranks[:-1])].cumsum(axis=0)
        before = deck.units_before(labels, ranks)
        assert not before[0].any()
        assert np.array_equal(before[1:], running)
        assert np.ptp(running[-1]) <= 1
        totals += running[-1]
    assert np.ptp(totals) <= 1


def test_folds_are_stratified_and_ignore_the_batches(monkeypatch):
    frame = labelled(30_000)
    whole = dealt(frame, 7)
    sizes = whole.group_by("class", "fold").len().group_by("class").agg("len")["len"]
    assert (sizes.list.len() == 7).all()
    assert (sizes.list.max() - sizes.list.min() <= 1).all()
    monkeypatch.setattr(dealing, "_BATCH_CELLS", 16_000)
    monkeypatch.setattr(scratch, "_ROOM", 0)
    assert_frame_equal(dealt(frame, 7), whole)


def test_folds_follow_the_seed_and_not_the_values():
    frame = labelled(200)
    first = dealt(frame, 5)["fold"]
    assert first.equals(dealt(frame.with_columns(id=0), 5)["fold"])
    assert not first.equals(dealt(frame, 5, seed=1)["fold"])
    assert not first.equals(dealt(frame, 5, repeat=1)["fold"])


@pytest.mark.parametrize("dtype", [pl.Int32, pl.Float64])
def test_a_whole_weight_is_dealt_as_its_rows(dtype, monkeypatch):
    monkeypatch.setattr(dealing, "_BATCH_CELLS", 100)
    weights = np.random.default_rng(1).choice([0, 1, 2, 9, 5000], 60)
    frame = labelled(60).with_columns(w=pl.Series(weights, dtype=dtype))
    repeated = dealt(frame[np.repeat(np.arange(60), weights)], 4)
    expected = repeated.group_by("id", "class", "fold").len("count")
    found = dealt(frame, 4, weight="w")
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False)


def test_huge_weights_are_never_expanded():
    frame = pl.DataFrame({"id": [0, 1], "y": [0, 1], "w": [10**15, 3 * 10**15]})
    assert dealt(frame, 10, weight="w")["count"].to_list() == [10**14] * 10 + [3 * 10**14] * 10


def test_fractional_weights_go_whole_to_one_fold():
    frame = labelled(50).with_columns(w=pl.col("id") + 0.5)
    found = dealt(frame, 5, weight="w")
    assert found["count"].equals(frame["w"])
    assert found["fold"].equals(dealt(frame, 5)["fold"])
