"""One method on all the folds: its fits, and then its scores of the held-out rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from rsframe.bayes.rows import prepare_training, sample_wanted
from rsframe.counting.folds import FOLD, Folds
from rsframe.counting.sample import Sample, draw_positions
from rsframe.engine.streaming import batches_of
from rsframe.evaluation.fold_rows import rows_of_folds
from rsframe.evaluation.methods import Candidate
from rsframe.evaluation.result import REPEAT
from rsframe.evaluation.splitting import Opened
from rsframe.evaluation.trial import Goal, Trial
from rsframe.preparation.route import Prepared
from rsframe.runtime.runtime import Runtime

_BATCH_CELLS = 2**25


@dataclass(frozen=True, eq=False)
class FittedFold:
    """A fold's predictor, ready to score."""

    key: pl.DataFrame
    """One row: `method`, `prior`, REPEAT and the fold's name."""
    trial: Trial
    rows: pl.LazyFrame
    """The encoded rows of all the folds."""
    fold: int
    left_out: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Contest:
    """The rows as one candidate needs them, with the one sample that all its folds draw on."""

    candidate: Candidate
    prepared: Prepared
    sample: Sample

    @classmethod
    def of(cls, opened: Opened, candidate: Candidate) -> Contest:
        settings = candidate.settings
        prepared = prepare_training(
            opened.rows, opened.decision, opened.by, settings, opened.runtime, opened.hidden
        )
        rows = sample_wanted(prepared, settings)[1]
        return cls(candidate, prepared, prepared.sample([*prepared.survey.attributes], rows))

    def fit(self, splits: Sequence[Folds], goal: Goal) -> list[FittedFold]:
        """A fit for each prior, repeat and fold, in that order."""
        settings, survey = self.candidate.settings, self.prepared.survey
        names, size = sample_wanted(self.prepared, settings)
        sample = replace(self.sample, columns={name: self.sample.columns[name] for name in names})
        (positions,) = draw_positions(survey, size, len(self.sample.columns), settings.seed)
        fitted: dict[str, list[FittedFold]] = {}
        label, total = f"Fitting ({settings.method})", sum(map(len, splits))
        with survey.universe.runtime.step(label, total) as advance:
            for repeat, folds in enumerate(splits):
                for rows in rows_of_folds(self.prepared, folds.split(sample, positions)):
                    for prior, trial in self.candidate.trials(rows, goal).items():
                        marks = {"method": settings.method, "prior": prior, REPEAT: repeat}
                        key = pl.DataFrame(marks | {FOLD: folds.names[[rows.fold]]})
                        found = FittedFold(
                            key.cast({REPEAT: pl.Int64}),
                            trial,
                            rows.encoded.rows,
                            rows.fold,
                            rows.chosen.left_out,
                        )
                        fitted.setdefault(prior, []).append(found)
                    advance(1)
        return [fold for folds_of_prior in fitted.values() for fold in folds_of_prior]


def scored_folds(
    fitted: Sequence[FittedFold], goal: Goal, runtime: Runtime
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each fold's held-out rows, scored, in batches. Rows that folds share are read once."""
    sharing: dict[int, dict[int, FittedFold]] = {}
    for at, each in enumerate(fitted):
        sharing.setdefault(id(each.rows), {})[at] = each
    with runtime.bounded(), runtime.step("Scoring") as advance:
        for members in sharing.values():
            first = next(iter(members.values()))
            width = len(first.rows.collect_schema()) + 16 + len(first.trial.codes)
            for batch in batches_of(first.rows, _BATCH_CELLS // width):
                parts = batch.partition_by(FOLD, as_dict=True)
                for at, each in members.items():
                    if (part := parts.get((each.fold,))) is not None:
                        yield at, each.trial.scored(part.lazy(), goal).collect()
                advance(batch.height)
