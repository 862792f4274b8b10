"""What an evaluation found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import polars as pl

from rsframe.counting.folds.assignment import FOLD, ROW
from rsframe.counting.universe import CLASS, COUNT
from rsframe.display.document import Block, Displayed, Heading
from rsframe.display.text import counted, number
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision
from rsframe.errors import OptionError, listing
from rsframe.evaluation.metrics import measure
from rsframe.evaluation.tally import Tally
from rsframe.evaluation.trial import PREDICTION, Goal, probability_of

REPEAT = "repeat"
_TRIAL = "trial"

ScoredBatches: TypeAlias = Callable[[], Iterable[tuple[int, pl.DataFrame]]]
"""Scores the rows anew at each call: batches from `Trial.scored`, each with its trial's number."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """Predictions on held-out rows, and their metrics. `cross_validate` and `evaluate` make one.

    Where methods or priors are compared, every frame begins with `method` and `prior`.
    """

    _decision: Decision
    _goal: Goal
    _keys: pl.DataFrame
    """A row for each trial: its method and prior if those are compared, its repeat and fold."""
    _scored: ScoredBatches
    _tallies: Mapping[int, Tally]
    left_out: Mapping[str, str]
    """The columns that a default `by` left out, each with the reason."""

    @classmethod
    def of(
        cls,
        decision: Decision,
        goal: Goal,
        scored: ScoredBatches,
        keys: pl.DataFrame | None = None,
        left_out: Mapping[str, str] | None = None,
    ) -> Evaluation:
        """Score the rows and count the outcomes. Without `keys` there is one trial."""
        keys = pl.DataFrame({REPEAT: 0, FOLD: 0}) if keys is None else keys
        tallies: dict[int, Tally] = {}
        for trial, batch in scored():
            tally = Tally.of(batch, len(decision.classes))
            tallies[trial] = tallies[trial] + tally if trial in tallies else tally
        return cls(decision, goal, keys, scored, dict(sorted(tallies.items())), left_out or {})

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row for each `repeat`, pooled over its folds.

        The columns are `accuracy`, macro `precision`, `recall` and `f1`, and `log_loss`, with
        probabilities clipped at 1e-6. Thresholds add the share of rows `deferred`, and the
        `decided_accuracy` of the verdicts on the rest.
        """
        return measure(self._outcomes, [*self._compared, REPEAT], self._goal).drop("rows")

    @cached_property
    def folds(self) -> pl.DataFrame:
        """A row for each `repeat` and `fold`, with its number of `rows` and its own metrics."""
        return measure(self._outcomes, self._keys.columns, self._goal)

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """`actual`, `predicted` and `count` for each pair that occurs, summed over the repeats."""
        pairs = [CLASS, PREDICTION]
        cells = self._outcomes.group_by(*self._compared, *pairs, maintain_order=True)
        return (
            cells.agg(pl.sum(COUNT), pl.min(_TRIAL))
            .sort(pl.min(_TRIAL).over(self._compared or 0), *pairs)
            .select(
                *self._compared,
                self._class(CLASS).alias("actual"),
                self._class(PREDICTION).alias("predicted"),
                COUNT,
            )
        )

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """`repeat`, `fold`, the source's `row`, `actual`, and the columns of `Model.score`.

        They are computed on first use, and come in the source's order. With weights there is a
        `count`, and a row appears in each fold that got a share of it.
        """
        rows = self._stacked(self._scored())
        names = {probability_of(at): f"p_{x}" for at, x in enumerate(self._decision.labels())}
        # A model gives no chance to a class that its training rows lack.
        chances = (
            (pl.col(name).fill_null(0) if name in rows else pl.lit(0.0)).alias(shown)
            for name, shown in names.items()
        )
        in_order = rows.sort(pl.min(_TRIAL).over(*self._compared, REPEAT), ROW, _TRIAL)
        return in_order.select(
            *self._keys.columns,
            pl.col(ROW).cast(pl.Int64),
            self._class(CLASS).alias("actual"),
            self._class(PREDICTION).alias(PREDICTION),
            *chances,
            *(name for name in ("calibrated", "verdict", COUNT) if name in rows),
        )

    @cached_property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        sizes = self._outcomes.group_by(CLASS, maintain_order=True).agg(pl.sum(COUNT))[COUNT]
        return float(sizes.to_numpy().max() / sizes.sum())

    def plot(self, method: str | None = None, prior: str | None = None) -> Any:
        """The confusion matrix as a Plotly figure. A comparison shows its first match."""
        from rsframe.display import plots

        return plots.confusion(self._confusion_of(method=method, prior=prior))

    @property
    def _compared(self) -> list[str]:
        return self._keys.drop(REPEAT, FOLD).columns

    @cached_property
    def _outcomes(self) -> pl.DataFrame:
        return self._stacked((trial, tally.outcomes) for trial, tally in self._tallies.items())

    def _stacked(self, parts: Iterable[tuple[int, pl.DataFrame]]) -> pl.DataFrame:
        """Frames of several trials as one, each row after its trial's keys and number."""
        marked = [frame.with_columns(pl.lit(trial).alias(_TRIAL)) for trial, frame in parts]
        rows = pl.concat(marked, how="diagonal_relaxed")
        return self._keys[rows[_TRIAL]].hstack(rows)

    def _class(self, name: str) -> pl.Expr:
        return gathered(self._decision.classes, pl.col(name))

    def _confusion_of(self, **wanted: str | None) -> pl.DataFrame:
        if not self._compared:
            return self.confusion
        tests = (pl.col(name) == value for name, value in wanted.items() if value is not None)
        if (found := self._keys.filter(True, *tests)).is_empty():
            known = self._keys.select(self._compared).unique(maintain_order=True).rows()
            raise OptionError(f"The methods and priors that were compared are {listing(known)}.")
        first = found.select(self._compared).row(0, named=True)
        return self.confusion.filter(**first).drop(self._compared)

    def _blocks(self) -> list[Block]:
        n_folds, repeats = self._keys[FOLD].n_unique(), self._keys[REPEAT].n_unique()
        rows = counted(self.folds["rows"].head(n_folds).sum(), "row")  # type: ignore[arg-type]
        subject = f"{listing(self._decision.names)} on {rows}"
        lines = [
            f"Cross-validation of {subject}, in {n_folds:,} folds"
            if n_folds > 1
            else f"Evaluation of {subject}",
            f"Always guessing the largest class has an accuracy of {number(self.baseline)}",
            *(f"Left out {name!r}: {reason}" for name, reason in self.left_out.items()),
        ]
        blocks: list[Block] = ["\n".join(lines)]
        blocks.append(self.metrics if repeats > 1 else self.metrics.drop(REPEAT))
        if not self._compared:
            title = "Confusion" if repeats == 1 else f"Confusion, summed over {repeats} repeats"
            blocks += [Heading(title), self.confusion]
        return blocks
