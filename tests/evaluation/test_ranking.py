import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit, softmax
from sklearn import metrics

import rsframe as rs
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.evaluation import result as results
from rsframe.evaluation import tally
from rsframe.evaluation.holdout import evaluate_scores
from rsframe.evaluation.ranking import MEASURES, Ranking
from tests.evaluation.rows import noisy


def reference(is_member, stated, weights=None):
    alarms, found, _ = metrics.roc_curve(is_member, stated, sample_weight=weights)
    return [
        metrics.roc_auc_score(is_member, stated, sample_weight=weights),
        metrics.average_precision_score(is_member, stated, sample_weight=weights),
        np.abs(found - alarms).max(),
        metrics.brier_score_loss(is_member, stated, sample_weight=weights),
    ]


def of_class(rows, label):
    weights = rows.get_column("count", default=None)
    return reference(rows["actual"] == label, rows[f"p_{label}"], weights)


def rare():
    return noisy().with_columns(y=pl.when(y="oak").then(pl.lit("bad")).otherwise(pl.lit("good")))


def numbers(n_classes):
    return Decision(("y",), pl.Int64(), Attribute("y", pl.int_range(n_classes, eager=True)))


SHAPES = {
    "plain": expit,
    "tiny": lambda score: np.exp(10 * score - 400),
    "near one": lambda score: expit(4 * score + 25),
    "bunched": lambda score: 0.3 + score * 1e-11,
    "partly bunched": lambda score: np.where(score > 3, expit(score), 0.3 + score * 1e-11),
    "tied": lambda score: expit(np.where(score < 1, score.round(), score)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("share", "is_weighted"), [(0.0002, False), (0.01, True), (0.4, False)])
def test_pooled_batches_agree_with_scikit_learn(shape, share, is_weighted, monkeypatch):
    # The least room that a class ever has, and many batches.
    monkeypatch.setattr(tally, "_FOR_ALL_CLASSES", 0)
    monkeypatch.setattr(results, "_BATCH_CELLS", 15_000)
    random = np.random.default_rng(0)
    labels = (random.random(60_000) < share).astype(int)
    # Rows that drift, so that no batch is like the last.
    stated = SHAPES[shape](random.normal(2.5 * labels + np.linspace(-1, 1, len(labels))))
    weights = random.lognormal(0, 2 * is_weighted, len(labels))
    result = evaluate_scores(numbers(2), labels, np.stack([1 - stated, stated], 1), weights, 1)
    assert len(result._tallies[()].ranking(1).others.values) <= tally._FOR_A_CLASS
    expected = reference(labels, stated, weights)
    assert result.metrics.select(MEASURES).row(0) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("weight", [None, "whole", "fraction"])
@pytest.mark.parametrize(("target", "label"), [(None, "bad"), ("good", "good")])
def test_two_classes_are_measured_for_the_rarer_or_the_named(weight, target, label):
    frame = rare().with_columns(whole=pl.row_index() % 7, fraction=pl.row_index() % 7 + 0.5)
    options = {"by": ["colour", "size"], "weight": weight, "target_class": target}
    result = rs.cross_validate(frame, "y", 3, 2, method="naive", **options)
    assert result.target_class == label
    assert "verdict" not in result.predictions
    for table, keys in ((result.metrics, ["repeat"]), (result.folds, ["repeat", "fold"])):
        for row in table.iter_rows(named=True):
            rows = result.predictions.filter(**{key: row[key] for key in keys})
            assert [row[name] for name in MEASURES] == pytest.approx(of_class(rows, label))


def test_more_classes_are_averaged_even_where_a_fold_lacks_one():
    frame = noisy()
    frame[1, "y"] = "box"
    result = rs.cross_validate(frame, "y", 3, method="naive")
    each = [of_class(result.predictions, label) for label in ("ash", "box", "elm", "oak")]
    assert result.target_class is None
    assert result.metrics.select(MEASURES).row(0) == pytest.approx(np.mean(each, axis=0))
    named = rs.cross_validate(frame, "y", 3, method="naive", target_class="box")
    assert named.metrics.select(MEASURES).row(0) == pytest.approx(each[1])
    assert named.folds["auc"].null_count() == 2


def test_many_classes_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    labels = random.choice(30, 10_000)
    stated = softmax(random.normal(2 * np.eye(30)[labels]), axis=1)
    result = evaluate_scores(numbers(30), labels, stated, np.ones(len(labels)))
    expected = np.mean([reference(labels == at, stated[:, at]) for at in range(30)], axis=0)
    assert result.metrics.select(MEASURES).row(0) == pytest.approx(expected, abs=1e-3)
    assert result.metrics["accuracy"].item() == (stated.argmax(axis=1) == labels).mean()
    assert result.predictions["actual"].to_list() == labels.tolist()


def test_a_models_target_is_its_rarer_class_whatever_the_batch_holds():
    model, batch = rs.fit(rare(), "y", method="naive"), rare().sort("y").head(80)
    result = rs.evaluate(model, batch)
    assert result.target_class == "bad"
    assert result.metrics.select(MEASURES).row(0) == pytest.approx(
        of_class(result.predictions, "bad")
    )
    alone = rs.evaluate(model, batch.filter(y="good"))
    assert alone.metrics.select("auc", "average_precision", "ks").row(0) == (None,) * 3
    assert alone.gains(2)["lift"].to_list() == [None] * 2
    assert "Ranking needs rows" in repr(alone)


def test_gains_are_those_of_the_sorted_rows():
    random = np.random.default_rng(0)
    stated = random.random(1_000) / 2
    is_member = random.random(1_000) < stated
    rows = pl.DataFrame({"p": stated, "y": is_member}).sort("p", descending=True)
    bins = rows.group_by(bin=pl.row_index() // 125 + 1, maintain_order=True)
    expected = bins.agg(rows=pl.len(), probability=pl.mean("p"), rate=pl.mean("y")).with_columns(
        lift=pl.col("rate") / is_member.mean(), captured=pl.cum_sum("rate") / pl.sum("rate")
    )
    assert_frame_equal(Ranking.of(stated, is_member).gains(8), expected, check_dtypes=False)


def test_tied_rows_are_shared_among_the_bins_and_no_bin_is_empty():
    ranking = Ranking.of(np.full(4, 0.5), np.array([True, False, False, False]))
    assert ranking.gains(10).select("rows", "lift").rows() == [(1, 1.0)] * 4


def test_gains_name_the_class_that_they_need():
    result = rs.cross_validate(noisy(), "y", 3, method="naive")
    with pytest.raises(rs.OptionError, match="as target_class"):
        result.gains()
    with pytest.raises(rs.OptionError, match="bins"):
        result.gains(0, target_class="oak")
    named = rs.cross_validate(noisy(), "y", 3, method="naive", target_class="oak")
    assert_frame_equal(result.gains(target_class="oak"), named.gains())
    with pytest.raises(rs.OptionError, match="Only 'oak'"):
        named.gains(target_class="ash")


@pytest.mark.parametrize("kind", ["roc", "gains", "calibration"])
def test_curves_show_each_method_or_each_class(kind):
    result = rs.cross_validate(rare(), "y", 3, method="naive", prior=["uniform", "frequency"])
    assert [each.name for each in result.plot(kind=kind).data] == [
        "naive, uniform",
        "naive, frequency",
    ]
    assert len(result.plot(prior="uniform", kind=kind).data) == 1
    marked = noisy().with_columns(pl.format("<b>{}", "y"))
    figure = rs.cross_validate(marked, "y", 3, method="naive").plot(kind)
    assert [each.name for each in figure.data] == [f"&lt;b&gt;{x}" for x in ("ash", "elm", "oak")]


def test_the_roc_curve_encloses_the_auc():
    frame = rs.datasets.customers(3_000).drop("customer_id")
    result = rs.cross_validate(
        frame, "outcome", 3, method="naive", target_class=frame[0, "outcome"]
    )
    (curve,) = result.plot(kind="roc").data
    assert metrics.auc(curve.x, curve.y) == pytest.approx(result.metrics["auc"].item(), abs=1e-3)
    with pytest.raises(rs.OptionError, match="'calibration'"):
        result.plot(kind="lift")


def test_the_printed_form_leads_with_the_rare_class():
    text = repr(rs.cross_validate(rare(), "y", 3, method="naive"))
    assert text.index("Finding 'bad'") < text.index("auc") < text.index("accuracy")
