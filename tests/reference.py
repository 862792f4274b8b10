"""Rough sets with Python sets and fractions: slow, and plainly right. And tables to try them on."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

import polars as pl
from hypothesis import strategies as st

BY = ["a", "b", "c"]
_SCHEMA = {"a": pl.Int64, "b": pl.String, "c": pl.Float64, "y": pl.String, "w": pl.Int64}
_ROW = st.tuples(
    st.sampled_from([0, 1, -3, None]),
    st.sampled_from(["x", "", None]),
    st.sampled_from([0.5, None, float("nan")]),
    st.sampled_from(["p", "q", "q", "r", None]),
    st.integers(0, 4),
)

frames = st.lists(_ROW, max_size=24).map(
    lambda rows: pl.DataFrame([(0, "x", 0.5, "p", 1), *rows], _SCHEMA, orient="row")
)
"""Small tables with nulls, NaN, null decisions and zero weights. The first row always counts."""

subsets = st.lists(st.sampled_from(BY), unique=True)
threshold_pairs = st.sampled_from(
    [(1, 0), (0.75, 0.25), (0.5, 0.5), (0.6, 0), (1, 0.4), (0.3, 0.2)]
)


def repeated(frame):
    """Each row as many times as its weight says."""
    return frame[[at for at, times in enumerate(frame["w"]) for _ in range(times)]].drop("w")


@dataclass
class Space:
    """A universe of row numbers, cut into granules."""

    weights: dict
    granule_of: dict
    classes: dict

    @classmethod
    def of(cls, frame, by, weight=None):
        weights, granules, classes = {}, defaultdict(set), defaultdict(set)
        for at, row in enumerate(frame.fill_nan(None).iter_rows(named=True)):
            if row["y"] is not None and (weight is None or row[weight] > 0):
                weights[at] = row[weight] if weight else 1
                granules[tuple(row[name] for name in by)].add(at)
                classes[row["y"]].add(at)
        granule_of = {at: granule for granule in granules.values() for at in granule}
        return cls(weights, granule_of, dict(sorted(classes.items())))

    def size(self, rows):
        return sum(self.weights[at] for at in rows)

    @property
    def total(self):
        return self.size(self.weights)

    def membership(self, at, rows):
        return Fraction(self.size(self.granule_of[at] & rows), self.size(self.granule_of[at]))

    def regions(self, rows, thresholds=(1, 0)):
        """The lower and upper approximations. "bayesian" sets both thresholds to P(rows)."""
        if thresholds == "bayesian":
            alpha = beta = Fraction(self.size(rows), self.total)
        else:
            alpha, beta = (Fraction(str(each)) for each in thresholds)
        shares = {at: self.membership(at, rows) for at in self.weights}
        lower = {at for at, mu in shares.items() if mu > alpha or mu == alpha != beta}
        negative = {at for at, mu in shares.items() if mu < beta or mu == beta != alpha}
        return lower, set(shares) - negative

    def dependency(self, thresholds=(1, 0)):
        lowers = (self.regions(rows, thresholds)[0] for rows in self.classes.values())
        return Fraction(self.size(set().union(*lowers)), self.total)

    def priors(self):
        """For each class: frequency, rough mass, rough and blended."""
        masses = {}
        for label, rows in self.classes.items():
            lower, upper = map(self.size, self.regions(rows))
            quality, frequency = Fraction(lower, upper), Fraction(self.size(rows), self.total)
            rough = (lower + (upper - lower) * quality) / self.total
            masses[label] = frequency, rough, quality * rough + (1 - quality) * frequency
        _, all_rough, all_blended = map(sum, zip(*masses.values(), strict=True))
        return {
            label: (frequency, rough, rough / all_rough if all_rough else None, mix / all_blended)
            for label, (frequency, rough, mix) in masses.items()
        }
