"""What an evaluation found."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from rsframe.counting.folds import FOLD, ROW
from rsframe.counting.universe import CLASS, COUNT
from rsframe.display.document import Block, Displayed, Heading
from rsframe.display.text import counted, number
from rsframe.encoding.cells import gathered
from rsframe.encoding.decision import Decision
from rsframe.errors import OptionError, listing
from rsframe.evaluation.metrics import measure
from rsframe.evaluation.trial import Trial, Verdicts, in_pieces

REPEAT = "repeat"
_TRIAL = "trial"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """Predictions on held-out rows, and their metrics. `cross_validate` and `evaluate` make one.

    Where methods or priors are compared, every frame begins with `method` and `prior`.
    """

    _decision: Decision
    _trials: Sequence[Trial]
    _keys: pl.DataFrame
    """A row for each trial: its method and prior if those are compared, its repeat and fold."""
    _tallies: pl.DataFrame
    _verdicts: Verdicts | None
    left_out: Mapping[str, str]
    """The columns that a default `by` left out, each with the reason."""

    @classmethod
    def of(
        cls,
        decision: Decision,
        trials: Sequence[Trial],
        keys: pl.DataFrame,
        verdicts: Verdicts | None,
        left_out: Mapping[str, str],
    ) -> Evaluation:
        """Score the trials."""
        pieces = _stacked(trials, lambda trial: trial.tally(verdicts))
        cell = pl.exclude(COUNT, "loss")
        cells = pieces.group_by(cell, maintain_order=True).sum().sort(cell)
        tallies = keys[cells[_TRIAL]].hstack(cells)
        return cls(decision, trials, keys, tallies, verdicts, left_out)

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row for each `repeat`, pooled over its folds.

        The columns are `accuracy`, macro `precision`, `recall` and `f1`, and `log_loss`, with
        probabilities clipped at 1e-6. Thresholds add the share of rows `deferred`, and the
        `decided_accuracy` of the verdicts on the rest.
        """
        return measure(self._tallies, [*self._compared, REPEAT], self._verdicts).drop("rows")

    @cached_property
    def folds(self) -> pl.DataFrame:
        """A row for each `repeat` and `fold`, with its number of `rows` and its own metrics."""
        return measure(self._tallies, self._keys.columns, self._verdicts)

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """`actual`, `predicted` and `count` for each pair that occurs, summed over the repeats."""
        pairs = [CLASS, "prediction"]
        cells = self._tallies.group_by(*self._compared, *pairs, maintain_order=True)
        return (
            cells.agg(pl.sum(COUNT), pl.min(_TRIAL))
            .sort(pl.min(_TRIAL).over(self._compared or 0), *pairs)
            .select(
                *self._compared,
                self._class(CLASS).alias("actual"),
                self._class("prediction").alias("predicted"),
                COUNT,
            )
        )

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """`repeat`, `fold`, the source's `row`, `actual`, and the columns of `Model.score`.

        They are computed on first use, and come in the source's order. With weights there is a
        `count`, and a row appears in each fold that got a share of it.
        """
        rows = _stacked(self._trials, lambda trial: trial.scored(self._verdicts).collect())
        rows = self._keys[rows[_TRIAL]].hstack(rows)
        chances = (
            (pl.col(f"p_{code}").fill_null(0) if f"p_{code}" in rows else pl.lit(0.0)).alias(
                f"p_{label}"
            )
            for code, label in enumerate(self._decision.labels())
        )
        in_order = rows.sort(pl.min(_TRIAL).over(*self._compared, REPEAT), ROW, _TRIAL)
        return in_order.select(
            *self._keys.columns,
            pl.col(ROW).cast(pl.Int64),
            self._class(CLASS).alias("actual"),
            self._class("prediction").alias("prediction"),
            *chances,
            *(name for name in ("calibrated", "verdict", COUNT) if name in rows),
        )

    @cached_property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        sizes = self._tallies.group_by(CLASS, maintain_order=True).agg(pl.sum(COUNT))[COUNT]
        return float(sizes.to_numpy().max() / sizes.sum())

    def plot(self, method: str | None = None, prior: str | None = None) -> Any:
        """The confusion matrix as a Plotly figure. A comparison shows its first match."""
        from rsframe.display import plots

        return plots.confusion(self._confusion_of(method=method, prior=prior))

    @property
    def _compared(self) -> list[str]:
        return self._keys.drop(REPEAT, FOLD).columns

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


def _stacked(trials: Sequence[Trial], run: Callable[[Trial], pl.DataFrame]) -> pl.DataFrame:
    """The results of all the trials, each row after its trial's number."""
    marked = [
        run(piece).select(pl.lit(at).alias(_TRIAL), pl.all()) for at, piece in in_pieces(trials)
    ]
    return pl.concat(marked, how="diagonal_relaxed")
