"""γ, reducts, dominance, rule lists and segments, against scikit-rough, NumPy and pysubgroup."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import polars as pl

import rsframe as rs
from bench import real, tables
from bench.race import Timed, report, timed
from bench.tables import DECISION


def reducts(folder):
    flights = real.real_table("flights").rename({real.DECISION: DECISION})
    # Codes from 0 are scikit-rough's best input, and spare it the step that makes them.
    coded = flights.select((pl.all().rank("dense") - 1).cast(pl.Int64))
    for name, frame in (("the flights", coded), ("2M rows", tables.coded(2_000_000))):
        _race_scikit_rough(name, frame, folder / "table.npy")


def _race_scikit_rough(name, frame, path):
    gamma = timed(lambda: rs.granulate(frame, DECISION).dependency())
    reduct = timed(lambda: rs.granulate(frame, DECISION).reduct().attributes)
    jobs = f"γ of {name}", f"greedy reduct of {name}, {len(reduct.result)} attributes long"
    if not (python := os.environ.get("SKROUGH_PYTHON")):
        report(jobs[0], gamma, "set SKROUGH_PYTHON to compare")
        report(jobs[1], reduct, "set SKROUGH_PYTHON to compare")
        return
    np.save(path, frame.to_numpy())
    script = Path(__file__).with_name("skrough_peer.py")
    output = subprocess.check_output([python, "-P", "-W", "ignore", script, path])
    their_gamma, their_reduct = (Timed(*each) for each in json.loads(output))
    assert abs(gamma.result - their_gamma.result) < 1e-12
    assert len(reduct.result) <= their_reduct.result + 1
    report(jobs[0], gamma, "scikit-rough", their_gamma)
    report(jobs[1], reduct, f"scikit-rough, {their_reduct.result} long", their_reduct)


def all_reducts(folder):
    source = real.data_folder() / "arff" / "dermatology.arff"
    found = timed(lambda: rs.granulate(source, "class").reducts())
    report(f"all {len(found.result):,} reducts of the dermatology table", found)


def dominance(folder):
    frame = _graded(20_000)
    ours = timed(lambda: _gamma_under_dominance(frame))
    criteria, labels = tables.as_arrays(frame)
    theirs = timed(lambda: _gamma_in_numpy(criteria, labels))
    assert abs(ours.result - theirs.result) < 1e-12
    report("γ under dominance, 20,000 × 10", ours, "NumPy, in blocks", theirs)
    frame = _graded(100_000)
    report("γ under dominance, 100,000 × 10", timed(lambda: _gamma_under_dominance(frame)))


def _graded(rows):
    """Ten scores from 0 to 99, and four classes that follow their sum with noise."""
    random = np.random.default_rng(0)
    scores = random.integers(0, 100, (rows, 10), np.uint8)
    merit = scores.sum(axis=1) + random.normal(0, 50, rows)
    labels = np.searchsorted(np.quantile(merit, [0.25, 0.5, 0.75]), merit).astype(np.uint8)
    return pl.DataFrame(scores).with_columns(pl.Series(DECISION, labels))


def _gamma_under_dominance(frame):
    table = rs.granulate(frame, DECISION)
    return table.under(rs.Relation(gain=table.attributes)).dependency()


def _gamma_in_numpy(criteria, labels, block=64):
    """Compare a block of rows, which fits the cache, with only the rows of higher classes."""
    in_conflict = np.zeros(len(labels), np.bool_)
    for label in np.unique(labels)[:-1]:
        rows, higher = np.flatnonzero(labels == label), np.flatnonzero(labels > label)
        columns = np.ascontiguousarray(criteria[higher].T)
        for start in range(0, len(rows), block):
            some = rows[start : start + block]
            dominates = np.ones((len(some), len(higher)), np.bool_)
            for own, theirs in zip(criteria[some].T, columns, strict=True):
                dominates &= own[:, None] >= theirs
            in_conflict[some] |= dominates.any(axis=1)
            in_conflict[higher] |= dominates.any(axis=0)
    return 1 - in_conflict.mean()


def algorithms(folder):
    diamonds = real.real_table("diamonds").sample(20_000, seed=0)
    table = rs.granulate(diamonds, real.DECISION, discretize="auto")
    found = timed(table.algorithm)
    report(f"exact algorithm of 20,000 binned diamonds, {len(found.result):,} rules", found)
    frame, limits = tables.ruled(1_000_000), {"min_certainty": 0.9, "min_support": 100}
    found = timed(lambda: rs.granulate(frame, DECISION).algorithm(**limits))
    report(f"approximate algorithm of 1M noisy rows, {len(found.result)} rules", found)


def segments(folder):
    import pysubgroup as ps

    flights = real.real_table("flights")
    ours = timed(lambda: rs.granulate(flights, real.DECISION).segments(True))
    # pysubgroup compares pandas' categoricals much faster than its strings.
    rows = flights.cast({pl.String: pl.Categorical}).to_pandas()

    def beam_search():
        selectors = ps.create_selectors(rows, ignore=[real.DECISION])
        target = ps.BinaryTarget(real.DECISION, True)
        task = ps.SubgroupDiscoveryTask(rows, target, selectors, ps.StandardQF(0.5), 10, depth=3)
        return ps.BeamSearch(beam_width=10).execute(task).to_dataframe()

    with np.errstate(invalid="ignore"):  # It divides by the size of empty groups.
        theirs = timed(beam_search)
    # The two searches rank groups differently, so all that they must share is a raised rate.
    rates = ours.result.rules["certainty"], theirs.result["target_share_sg"]
    assert all(each.min() > flights[real.DECISION].mean() for each in rates)
    peer = f"pysubgroup's beam search, {len(theirs.result)} groups"
    report(f"{len(ours.result)} segments of the flights", ours, peer, theirs)


def summaries(folder):
    source = folder / "rows.parquet"
    tables.mixed(10_000_000).write_parquet(source)
    counting = timed(lambda: rs.granulate(source, DECISION).attributes)
    ours = timed(lambda: rs.granulate(source, DECISION).segments("value_000"))
    report(f"{len(ours.result)} segments of 10M mixed rows", ours, "only counting them", counting)
    report("explore 10M mixed rows", timed(lambda: rs.explore(source, DECISION)))
