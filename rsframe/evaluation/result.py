"""What an evaluation found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from rsframe.columns import named
from rsframe.counting.folds.assignment import FOLD, ROW
from rsframe.counting.universe import CLASS, COUNT
from rsframe.display import plots
from rsframe.display.document import Block, Displayed, Heading
from rsframe.display.plots import ranking as curve_plots
from rsframe.display.text import counted
from rsframe.encoding.cells import gathered
from rsframe.engine.streaming import batches_of
from rsframe.errors import OptionError, listing
from rsframe.evaluation.metrics import measure
from rsframe.evaluation.summary import summary
from rsframe.evaluation.tally import Tally
from rsframe.evaluation.trial import MATCHED, PREDICTION, Goal, probability_of
from rsframe.options import require_choice, require_whole
from rsframe.runtime.runtime import Runtime

_KINDS = ("confusion", "roc", "gains", "calibration")
_MOST_BINS = 10_000
_MOST_CURVES = 8
_BATCH_CELLS = 2**22

type Choice = tuple[str | None, ...]
"""A method and a prior of a comparison. Where nothing is compared it is empty."""


class Run(NamedTuple):
    """One repeat of one method and prior."""

    scored: Sequence[pl.LazyFrame]
    """Each fold's rows, from `Trial.scored`."""
    folds: pl.Series = pl.Series([0])
    repeat: int = 0
    choice: Choice = ()


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """Predictions on held-out rows, and their metrics. `cross_validate` and `evaluate` make one.

    Where methods or priors are compared, every frame begins with `method` and `prior`.
    """

    metrics: pl.DataFrame
    """A row for each `repeat`, pooled over its folds.

    The columns are `accuracy`, macro `precision`, `recall` and `f1`, and `log_loss`, with
    probabilities clipped at 1e-6. `auc`, `average_precision`, `ks` and `brier` are those of the
    `target_class`, or else means over the classes. Thresholds add the share of rows `deferred`,
    and the `decided_accuracy` on the rest. Rule sets add the share `matched`, and have null for
    whatever needs probabilities.
    """
    folds: pl.DataFrame
    """A row for each `repeat` and `fold`, with its number of `rows` and its own metrics."""
    left_out: Mapping[str, str]
    """The columns that a default `by` left out, each with the reason."""
    _title: str
    _goal: Goal
    _runs: Sequence[Run]
    _tallies: Mapping[Choice, Tally]
    """The rows of all the repeats together."""

    @classmethod
    def of(
        cls,
        runs: Sequence[Run],
        goal: Goal,
        runtime: Runtime,
        left_out: Mapping[str, str],
        title: str = "Evaluation",
    ) -> Evaluation:
        """Score the runs' rows, one fold at a time, and measure them."""
        choices = [*dict.fromkeys(run.choice for run in runs)]
        runs, metrics, folds = sorted(runs, key=lambda run: choices.index(run.choice)), [], []

        def of_folds(run: Run) -> Iterator[Tally]:
            for at, plan in enumerate(run.scored):
                batches = batches_of(plan, _BATCH_CELLS // (len(goal.decision.classes) + 4))
                tally = Tally.total((Tally.of(batch, goal) for batch in batches), goal)
                folds.append(
                    _keyed(
                        measure(tally, goal), run.choice, repeat=run.repeat, fold=run.folds[[at]]
                    )
                )
                advance(1)
                yield tally

        def of_repeats(choice: Choice) -> Iterator[Tally]:
            for run in (run for run in runs if run.choice == choice):
                tally = Tally.total(of_folds(run), goal)
                metrics.append(
                    _keyed(measure(tally, goal).drop("rows"), run.choice, repeat=run.repeat)
                )
                yield tally

        total = sum(len(run.scored) for run in runs)
        with (
            runtime.bounded(),
            runtime.step("Scoring", total if total > 1 else None, "folds") as advance,
        ):
            tallies = {choice: Tally.total(of_repeats(choice), goal) for choice in choices}
        return cls(_stacked(metrics), _stacked(folds), left_out, title, goal, runs, tallies)

    @property
    def target_class(self) -> Any:
        """The class that was named, or the rarer of two. None if there are more and none was."""
        return None if self._goal.target is None else self._goal.decision.classes[self._goal.target]

    @cached_property
    def confusion(self) -> pl.DataFrame:
        """`actual`, `predicted` and `count` for each pair that occurs, summed over the repeats."""
        return _stacked(_keyed(self._confusion(choice), choice) for choice in self._tallies)

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """`repeat`, `fold`, the source's `row`, `actual`, and the columns of `Model.score`.

        They are computed on first use, and come in the source's order. With weights there is a
        `count`, and a row appears in each fold that got a share of it.
        """
        return _stacked(map(self._predictions, self._runs))

    @cached_property
    def baseline(self) -> float:
        """The accuracy of always guessing the largest class."""
        sizes = self._class_sizes[COUNT]
        return float(sizes[0] / sizes.sum())

    def gains(self, bins: int = 10, *, target_class: Any = None) -> pl.DataFrame:
        """The rows in equal bins by their probability of the target class, the surest bin first.

        The columns are `bin`, its `rows`, their mean `probability`, the `rate` at which they have
        the class, the `lift` of that rate over all rows', and the share of the class `captured`
        by this bin and those before it. Repeats are pooled.

        Examples
        --------
        >>> from rsframe import cross_validate
        >>> frame = pl.DataFrame({"a": [0, 1, 1], "y": ["no", "no", "yes"], "n": [50, 20, 30]})
        >>> cross_validate(frame, "y", weight="n").gains(2).select("rate", "lift").rows()
        [(0.6, 2.0), (0.0, 0.0)]
        """
        bins = require_whole("bins", bins, 1, _MOST_BINS)
        choices, (code, *others) = self._of_models(self._tallies), self._ranked(target_class)
        if others:
            labels = listing(self._goal.decision.labels())
            raise OptionError(f"Gains are for one class. Give one of {labels} as target_class.")
        return _stacked(_keyed(self._tallies[x].ranking(code).gains(bins), x) for x in choices)

    def plot(
        self,
        method: str | None = None,
        prior: str | None = None,
        *,
        kind: str = "confusion",
        target_class: Any = None,
    ) -> plots.Figure:
        """A Plotly figure: the "confusion" matrix, or the "roc", "gains" or "calibration" curve.

        `method` and `prior` pick from a comparison. Curves show every match, and the matrix the
        first. With three or more classes and no target, the largest classes get a curve each.
        """
        # Other objects' plots take the kind first, and no method is named as a kind is.
        if method in _KINDS:
            kind, method = method, None
        require_choice("kind", kind, _KINDS)
        choices = [
            choice
            for choice in self._tallies
            if all(
                wanted in (None, own) for wanted, own in zip((method, prior), choice, strict=False)
            )
        ]
        if not choices:
            known = listing(self._tallies)
            raise OptionError(f"The methods and priors that were compared are {known}.")
        if kind == "confusion":
            return plots.confusion(self._confusion(choices[0]))

        choices, codes = self._of_models(choices), self._ranked(target_class)
        labels = self._goal.decision.labels()
        if len(codes) > 1:
            subject = "each class" if len(codes) <= _MOST_CURVES else "the largest classes"
            shown = {labels[code]: (choices[0], code) for code in sorted(codes[:_MOST_CURVES])}
        else:
            subject = f"“{labels[codes[0]]}”"
            shown = {", ".join(map(str, x)) or labels[codes[0]]: (x, codes[0]) for x in choices}
        rankings = {name: self._tallies[x].ranking(code) for name, (x, code) in shown.items()}
        if kind == "roc":
            return curve_plots.roc({name: each.roc() for name, each in rankings.items()}, subject)
        draw, bins = (curve_plots.gains, 100) if kind == "gains" else (curve_plots.calibration, 10)
        return draw({name: each.gains(bins) for name, each in rankings.items()}, subject)

    @property
    def _class_sizes(self) -> pl.DataFrame:
        """CLASS and COUNT, the largest class first."""
        outcomes = self._tallies[self._runs[0].choice].outcomes
        return outcomes.group_by(CLASS).agg(pl.sum(COUNT)).sort(-pl.col(COUNT), CLASS)

    def _class(self, name: str) -> pl.Expr:
        return gathered(self._goal.decision.classes, pl.col(name))

    def _confusion(self, choice: Choice) -> pl.DataFrame:
        pairs = self._tallies[choice].outcomes.group_by(CLASS, PREDICTION, maintain_order=True)
        classes = self._class(CLASS).alias("actual"), self._class(PREDICTION).alias("predicted")
        return pairs.agg(pl.sum(COUNT)).select(*classes, COUNT)

    def _predictions(self, run: Run) -> pl.DataFrame:
        parts = (
            plan.collect().with_columns(pl.lit(at).alias(FOLD))
            for at, plan in enumerate(run.scored)
        )
        rows = pl.concat(parts, how="diagonal").sort(ROW, FOLD)
        # A model gives no chance to a class that its training rows lack.
        chances = (
            (pl.col(name).fill_null(0) if name in rows else pl.lit(0.0)).alias(f"p_{label}")
            for code, label in enumerate([] if MATCHED in rows else self._goal.decision.labels())
            for name in [probability_of(code)]
        )
        shown = rows.select(
            gathered(run.folds, pl.col(FOLD)).alias(FOLD),
            pl.col(ROW).cast(pl.Int64),
            self._class(CLASS).alias("actual"),
            self._class(PREDICTION).alias(PREDICTION),
            *chances,
            *(name for name in ("calibrated", "verdict", MATCHED, COUNT) if name in rows),
        )
        return _keyed(shown, run.choice, repeat=run.repeat)

    def _of_models(self, choices: Iterable[Choice]) -> list[Choice]:
        if found := [choice for choice in choices if self._tallies[choice].rankings is not None]:
            return found
        raise OptionError("A rule set gives no probabilities, so it has no gains and no curves.")

    def _ranked(self, target_class: Any) -> list[int]:
        """The class that is asked for, or else the target, or else all, the largest first."""
        goal = self._goal
        code = goal.target if target_class is None else goal.decision.position(target_class)
        if code is None:
            return self._class_sizes[CLASS].to_list()
        if code not in goal.ranked:
            raise OptionError(
                f"Only {self.target_class!r} was ranked. Evaluate again, with "
                f"target_class={target_class!r} or with none."
            )
        return [code]

    def _blocks(self) -> list[Block]:
        first, repeats = self._runs[0], self._runs[-1].repeat + 1
        rows = counted(self.folds["rows"].head(len(first.folds)).sum(), "row")  # type: ignore[arg-type]
        title = f"{self._title} of {listing(self._goal.decision.names)} on {rows}"
        lines = [f"{title}, in {len(first.folds):,} folds" if len(first.folds) > 1 else title]
        lines += [f"Left out {name!r}: {reason}" for name, reason in self.left_out.items()]
        metrics = self.metrics if repeats > 1 else self.metrics.drop("repeat")
        tally = self._tallies[first.choice]
        blocks = ["\n".join(lines), *summary(metrics, self._goal, tally, self.baseline)]
        if not first.choice:
            title = "Confusion" if repeats == 1 else f"Confusion, summed over {repeats} repeats"
            blocks += [Heading(title), self.confusion]
        return blocks


def _keyed(
    frame: pl.DataFrame, choice: Choice, repeat: int | None = None, fold: pl.Series | None = None
) -> pl.DataFrame:
    """The frame after the columns that say whose rows these are."""
    pairs = zip(("method", "prior"), choice, strict=False)
    keys = {name: pl.lit(value, pl.String) for name, value in pairs}
    if repeat is not None:
        keys["repeat"] = pl.lit(repeat, pl.Int64)
    if fold is not None:
        keys[FOLD] = pl.lit(fold).first()
    return frame.select(*named(keys), pl.all())


def _stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal")
