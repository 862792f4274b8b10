"""A model for each fold, from one encoding of the source and counts that the folds share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rsframe.bayes import fitting, granular
from rsframe.bayes.columns import choose_attributes
from rsframe.bayes.evaluation.coding import Recoded, code_columns, finest, numbered, survey_of
from rsframe.bayes.evaluation.regions import training_regions
from rsframe.bayes.evaluation.trial import Trial
from rsframe.bayes.learned import HeldOut, Learned, table_axes
from rsframe.bayes.options import Settings
from rsframe.bayes.training import Training
from rsframe.counting.cells import CellCounts, count_cells
from rsframe.counting.folds import FOLD, ROW, Folds
from rsframe.counting.sample import Sample, draw_positions, take_sample
from rsframe.counting.scratch import stored
from rsframe.counting.survey import Survey
from rsframe.counting.universe import CLASS
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, Axis
from rsframe.measures.columns import Typed

Array = NDArray[Any]

_NO_ROWS = [np.empty(0, np.int64)]


@dataclass(frozen=True, eq=False)
class Choice:
    """What one fold's training sample decides."""

    attributes: dict[str, Attribute]
    left_out: dict[str, str]
    recipe: granular.Recipe | None
    held_out: HeldOut


@dataclass(frozen=True, eq=False)
class Coded:
    """The source's rows as the finest codes that any fold needs, with CLASS, FOLD and ROW."""

    rows: pl.LazyFrame
    fine: dict[str, Attribute]
    height: int
    n_folds: int
    n_classes: int

    @classmethod
    def of(cls, survey: Survey, folds: Folds, choices: Sequence[Choice]) -> Coded:
        universe, n_classes = survey.universe, len(survey.decision.classes)
        found = (
            [choice.attributes[name] for choice in choices if name in choice.attributes]
            for name in universe.conditions
        )
        fine = {each[0].name: finest(each) for each in found if each}
        fitting.limit_size(_singles(fine), n_classes * len(folds))
        codes = universe.select(
            *(universe.code(each).alias(f"code{at}") for at, each in enumerate(fine.values())),
            survey.decision.attribute.code(*universe.decision).alias(CLASS),
            pl.row_index(ROW),
        )
        with universe.source.reading(universe.needs):
            rows = stored(folds.beside(codes))
        return cls(rows, fine, survey.rows, len(folds), n_classes)

    @property
    def columns(self) -> dict[str, Typed]:
        return code_columns(self.fine)

    def survey(self, rows: pl.LazyFrame) -> Survey:
        """Some of the rows, ready for counting."""
        return survey_of(rows, self.columns, pl.col(CLASS), self.n_classes, self.height)

    def training_counts(self) -> tuple[Array, dict[str, Array]]:
        """The class sizes and each attribute's counts, with an axis for the fold left out."""
        label = pl.col(FOLD).cast(pl.Int64) * self.n_classes + pl.col(CLASS)
        survey = survey_of(
            self.rows, self.columns, label, self.n_folds * self.n_classes, self.height
        )
        attributes = [Recoded.of(each, each) for each in self.fine.values()]
        tables = count_cells(survey, attributes, [*_singles(self.fine), ()], None, _NO_ROWS).tables
        by_fold = (each.reshape(*each.shape[:-1], self.n_folds, -1) for each in tables)
        *counts, sizes = (each.sum(axis=-2, keepdims=True) - each for each in by_fold)
        return sizes, dict(zip(self.fine, counts, strict=True))


def fold_trials(
    training: Training, variants: Sequence[Settings], folds: Folds, calibrates: bool
) -> tuple[list[list[Trial]], dict[str, str]]:
    """For each of the settings, which differ only in their priors, a trial on each fold.

    Also returns the identifiers that any fold left out.
    """
    survey, settings = training.survey, variants[0]
    choices = list(_choose(training, settings, folds, calibrates))
    coded = Coded.of(survey, folds, choices)
    sizes, counts = coded.training_counts()
    recoded = [
        {name: Recoded.of(each, coded.fine[name]) for name, each in choice.attributes.items()}
        for choice in choices
    ]
    regions: Iterator[pl.DataFrame | None] = repeat(None)
    if any(variant.needs_regions for variant in variants):
        names = training.by if training.prior_by is None else training.prior_by
        granules = [_among(each, names) for each in recoded]
        regions = training_regions(coded.survey(coded.rows).universe, granules, sizes)

    trials: list[list[Trial]] = [[] for _ in variants]
    for fold, (choice, region) in enumerate(zip(choices, regions, strict=False)):
        attributes = _among(recoded[fold], training.by)
        axes = table_axes(attributes, settings.missing, choice.recipe)
        if choice.recipe is None:
            tables = [each.merged(counts[each.name][:, fold]) for each in attributes]
            # Where null is a value, the row for unknown values comes after it.
            tables = [np.pad(each, [(0, settings.missing == "value"), (0, 0)]) for each in tables]
        else:
            others = coded.survey(coded.rows.filter(pl.col(FOLD) != fold))
            tables = count_cells(others, attributes, axes, None, _NO_ROWS).tables
        rows = coded.rows.filter(pl.col(FOLD) == fold)
        inputs = [coded.columns[each.name] for each in attributes]
        counted = CellCounts(tables, region, choice.held_out.rows)
        for variant, found in zip(variants, trials, strict=True):
            learned = _learn(survey, attributes, sizes[fold], counted, variant, choice)
            found.append(Trial(learned, rows, inputs))
    return trials, {name: why for choice in choices for name, why in choice.left_out.items()}


def _choose(
    training: Training, settings: Settings, folds: Folds, calibrates: bool
) -> Iterator[Choice]:
    survey, n_classes = training.survey, len(training.survey.decision.classes)
    is_granular = settings.method == "granular"
    samples = _training_samples(survey, folds, *training.sample_wanted(settings), settings.seed)
    # The granular method calibrates on the rows that it learns from.
    wanted = training.by if calibrates and not is_granular else []
    checks = _training_samples(survey, folds, wanted, fitting._CALIBRATION_ROWS, settings.seed)
    for sample, check in zip(samples, checks, strict=True):
        chosen = choose_attributes(survey, training.binning, training.optional, sample)
        # Values that took a pass over the source to list are not listed again.
        listed = {name: each for name, each in chosen.attributes.items() if each.cuts is None}
        survey = replace(survey, attributes=survey.attributes | listed)
        attributes = [chosen.attributes[name] for name in training.by if name in chosen.attributes]
        fitting.limit_size(table_axes(attributes, settings.missing, None), n_classes)
        if is_granular and attributes and len(sample):
            rows = fitting.coded_rows(survey.universe, attributes, sample)
            recipe, held_out = fitting.learn_recipe(attributes, rows, n_classes, settings)
        else:
            rows = fitting.coded_rows(survey.universe, attributes if wanted else [], check)
            recipe, held_out = None, HeldOut(rows)
        yield Choice(chosen.attributes, chosen.left_out, recipe, held_out)


def _training_samples(
    survey: Survey, folds: Folds, names: Sequence[str], rows: int, seed: int
) -> Iterator[Sample]:
    sample = take_sample(survey, names, rows, seed)
    if not names:
        return repeat(sample, len(folds))
    pieces = draw_positions(survey, rows, len(names), seed)
    starts = np.cumsum([0, *survey.piece_rows[:-1]])
    return folds.training_samples(sample, np.concatenate(list(map(np.add, pieces, starts))))


def _learn(
    survey: Survey,
    attributes: Sequence[Attribute],
    sizes: Array,
    counted: CellCounts,
    settings: Settings,
    choice: Choice,
) -> Learned:
    """A model of the classes that the training rows have. It predicts their codes in the whole."""
    whole, present = survey.decision, np.flatnonzero(sizes)
    decision = replace(whole, attribute=replace(whole.attribute, values=whole.classes[present]))
    if isinstance(prior := settings.prior, Mapping):
        prior = {label: mass for label, mass in prior.items() if sizes[whole.position(label)]}
        settings = replace(settings, prior=prior)
    rows, scores = choice.held_out.rows, choice.held_out.scores
    rows = replace(rows, labels=np.searchsorted(present, rows.labels))
    counted = CellCounts(
        [table[..., present] for table in counted.tables],
        None if counted.regions is None else counted.regions[present],
        rows,
    )
    held_out = HeldOut(rows, None if scores is None else scores[:, present])
    class_sizes = pl.Series(sizes[present])
    learned = fitting.learn(
        attributes, decision, class_sizes, counted, settings, choice.recipe, held_out
    )
    return replace(learned, decision=numbered(pl.Series(present)))


def _among(attributes: Mapping[str, Recoded], names: Sequence[str]) -> list[Recoded]:
    return [attributes[name] for name in names if name in attributes]


def _singles(fine: Mapping[str, Attribute]) -> list[Axes]:
    return [(Axis(at, each.size + 1),) for at, each in enumerate(fine.values())]
