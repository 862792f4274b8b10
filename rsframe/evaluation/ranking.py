"""How well a class's probability sets its rows apart from the others, from counts that add up.

All that matters is how many rows, in the class and outside it, got each probability. Those counts
are exact until there are too many different probabilities to keep. Then neighbours in rank are
pooled, so the error is a small share of the rows, however tiny or close the probabilities are.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rsframe.counting.cells import Array

MEASURES = ("auc", "average_precision", "ks", "brier")


@dataclass(frozen=True, eq=False)
class Spread:
    """Distinct probabilities in rising order, and the number or weight of the rows with each."""

    values: Array
    counts: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Spread:
        if weights is None:
            return cls(*np.unique(values, return_counts=True))
        order = np.argsort(values)
        starts = np.flatnonzero(np.diff(values[order], prepend=-1))
        return cls(values[order[starts]], np.add.reduceat(weights[order], starts))

    def __add__(self, other: Spread) -> Spread:
        values = np.concatenate([self.values, other.values])
        return Spread.of(values, np.concatenate([self.counts, other.counts]))

    def within(self, most: int) -> Spread:
        """At most so many probabilities, with each pool of neighbours at its median."""
        if len(self.values) <= most:
            return self
        values, counts = self.values[::-1], self.counts[::-1]
        surer = np.cumsum(counts, dtype=np.float64)
        # Pools shrink towards the top, where a few rows decide the precision of a rare class.
        steps = np.arange(most) / most
        starts = np.searchsorted(surer, surer[-1] * steps * steps * steps)
        starts = starts[np.diff(starts, prepend=-1) > 0]
        pools = np.add.reduceat(counts, starts)
        medians = np.searchsorted(surer, surer[starts] - counts[starts] + pools / 2)
        return Spread(values[medians.clip(max=len(values) - 1)][::-1], pools[::-1])


@dataclass(frozen=True, eq=False)
class Ranking:
    """The probabilities of one class that were given to its members, and to the other rows.

    Examples
    --------
    >>> ranking = Ranking.of(np.array([0.9, 0.6, 0.6, 0.1]), np.array([True, True, False, False]))
    >>> ranking.measures()["auc"], ranking.measures()["ks"]
    (0.875, 0.5)
    """

    members: Spread
    others: Spread

    @classmethod
    def of(cls, probabilities: Array, is_member: Array, weights: Array | None = None) -> Ranking:
        members, others = (
            Spread.of(probabilities[side], None if weights is None else weights[side])
            for side in (is_member, ~is_member)
        )
        return cls(members, others)

    def __add__(self, other: Ranking) -> Ranking:
        return Ranking(self.members + other.members, self.others + other.others)

    def within(self, most: int) -> Ranking:
        return Ranking(self.members.within(most), self.others.within(most))

    def measures(self) -> dict[str, float | None]:
        """The `MEASURES`. All but `brier` need rows both in the class and outside it."""
        values, hits, misses = self._steps()
        brier = (hits @ (1 - values) ** 2 + misses @ values**2) / (hits.sum() + misses.sum())
        if not (hits.any() and misses.any()):
            return dict.fromkeys(MEASURES) | {"brier": float(brier)}
        found, alarms = np.cumsum(hits), np.cumsum(misses)
        return {
            # The chance that a member ranks above another row, where a tie counts half.
            "auc": float(misses / alarms[-1] @ (found - hits / 2) / found[-1]),
            "average_precision": float(hits @ (found / (found + alarms)) / found[-1]),
            "ks": float(np.abs(found / found[-1] - alarms / alarms[-1]).max()),
            "brier": float(brier),
        }

    def roc(self) -> pl.DataFrame:
        """The shares of the others (`false_alarms`) and members (`captured`) above each cut-off."""
        _, hits, misses = self._steps()
        running = pl.DataFrame({"false_alarms": _running(misses), "captured": _running(hits)})
        return running.select((pl.all() / pl.all().last()).fill_nan(None))

    def gains(self, bins: int) -> pl.DataFrame:
        """Bins of equally many rows, the surest first. Tied rows are shared in proportion."""
        values, hits, misses = self._steps()
        rows = _running(hits + misses)
        edges = np.linspace(0, rows[-1], bins + 1)
        is_whole = self.members.counts.dtype.kind != "f"
        edges = np.unique(edges.round()) if is_whole else edges
        sizes, found = np.diff(edges), np.interp(edges, rows, _running(hits))
        stated = np.interp(edges, rows, _running(values * (hits + misses)))
        members = pl.col("captured").last()
        table = {"rows": sizes, "probability": np.diff(stated) / sizes}
        table |= {"rate": np.diff(found) / sizes, "captured": found[1:]}
        return pl.DataFrame(table).select(
            pl.int_range(1, pl.len() + 1).alias("bin"),
            pl.col("rows").cast(pl.Int64 if is_whole else pl.Float64),
            pl.col("probability", "rate").clip(0, 1),
            lift=(pl.col("rate") * rows[-1] / members).fill_nan(None),
            captured=(pl.col("captured") / members).fill_nan(None),
        )

    def _steps(self) -> tuple[Array, Array, Array]:
        """Every probability in falling order, with the members and the others that have it."""
        values = np.union1d(self.members.values, self.others.values)
        hits, misses = (
            np.bincount(np.searchsorted(values, side.values), side.counts, len(values))[::-1]
            for side in (self.members, self.others)
        )
        return values[::-1], hits, misses


def _running(amounts: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(amounts)])
