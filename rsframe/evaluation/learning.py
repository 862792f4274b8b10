"""A model for each fold, from one encoding of the source and counts that the folds share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
import polars as pl

from rsframe.bayes import fitting, granular
from rsframe.bayes.columns import Chosen, choose_attributes
from rsframe.bayes.learned import Array, HeldOut, Learned, table_axes
from rsframe.bayes.options import Settings
from rsframe.bayes.training import Training
from rsframe.counting.cells import CellCounts, CodedRows
from rsframe.counting.folds import Folds
from rsframe.counting.sample import Sample, draw_positions, take_sample
from rsframe.counting.survey import Survey
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.evaluation.coding import Coded, Recoded, numbered
from rsframe.evaluation.regions import training_regions
from rsframe.evaluation.trial import Trial


@dataclass(frozen=True, eq=False)
class Choice:
    """What one fold's training sample decides."""

    chosen: Chosen
    sizes: Array
    """The training rows of every class. The fold's model knows only the classes that have some."""
    recipe: granular.Recipe | None
    held_out: HeldOut


def fold_trials(
    training: Training, variants: Sequence[Settings], folds: Folds, calibrates: bool
) -> tuple[list[list[Trial]], dict[str, str]]:
    """For each of the settings, which differ only in their priors, a trial on each fold.

    Also returns the identifiers that any fold left out.
    """
    survey, settings = training.survey, variants[0]
    choices = list(_choose(training, settings, folds, calibrates))
    chosen = [choice.chosen.attributes for choice in choices]
    coded = Coded.of(survey, folds, chosen)
    recoded = [{name: Recoded.of(a, coded.fine[name]) for name, a in c.items()} for c in chosen]
    regions: Iterator[pl.DataFrame | None] = repeat(None)
    if any(variant.needs_regions for variant in variants):
        names = training.by if training.prior_by is None else training.prior_by
        granules = [_among(each, names) for each in recoded]
        regions = training_regions(coded, granules, np.array([each.sizes for each in choices]))
    shared = coded.training_counts() if any(each.recipe is None for each in choices) else {}

    trials: list[list[Trial]] = [[] for _ in variants]
    for fold, (choice, region) in enumerate(zip(choices, regions, strict=False)):
        attributes = _among(recoded[fold], training.by)
        if choice.recipe is None:
            # Where null is a value, a row for unknown values comes after it.
            padding = [(0, int(settings.missing == "value")), (0, 0)]
            tables = [np.pad(a.merged(shared[a.name][:, fold]), padding) for a in attributes]
        else:
            axes = table_axes(attributes, settings.missing, choice.recipe)
            tables = coded.counts_without(fold, attributes, axes)
        inputs = [coded.universe.conditions[each.name] for each in attributes]
        for variant, found in zip(variants, trials, strict=True):
            learned = _learn(survey.decision, attributes, tables, region, variant, choice)
            found.append(Trial(learned, coded.rows, inputs, fold))
    return trials, {name: why for each in choices for name, why in each.chosen.left_out.items()}


def _choose(
    training: Training, settings: Settings, folds: Folds, calibrates: bool
) -> Iterator[Choice]:
    survey, is_granular = training.survey, settings.method == "granular"
    samples = _training_samples(survey, folds, *training.sample_wanted(settings), settings.seed)
    # The granular method calibrates on the rows that it learns from.
    wanted = training.by if calibrates and not is_granular else []
    checks = _training_samples(survey, folds, wanted, fitting.CALIBRATION_ROWS, settings.seed)
    for sizes in folds.training_sizes(len(survey.decision.classes)):
        present = np.flatnonzero(sizes)
        sample, check = (
            replace(each, labels=np.searchsorted(present, each.labels))
            for each in (next(samples), next(checks))
        )
        chosen = choose_attributes(survey, training.binning, training.optional, sample)
        # Values that took a pass over the source to list are not listed again.
        listed = {name: each for name, each in chosen.attributes.items() if each.cuts is None}
        survey = replace(survey, attributes=survey.attributes | listed)
        attributes = [chosen.attributes[name] for name in training.by if name in chosen.attributes]
        fitting.limit_size(table_axes(attributes, settings.missing, None), len(present))
        if is_granular and attributes:
            rows = fitting.coded_rows(survey.universe, attributes, sample)
            recipe, held_out = fitting.learn_recipe(attributes, rows, len(present), settings)
            yield Choice(chosen, sizes, recipe, held_out if calibrates else _by_class(sizes))
        elif wanted:
            rows = fitting.coded_rows(survey.universe, attributes, check)
            yield Choice(chosen, sizes, None, HeldOut(rows))
        else:
            yield Choice(chosen, sizes, None, _by_class(sizes))


def _by_class(sizes: Array) -> HeldOut:
    """The training rows without their attributes, where there are none or no verdict needs them."""
    weights = sizes[sizes > 0].astype(np.float64)
    return HeldOut(CodedRows(np.empty((0, len(weights))), np.arange(len(weights)), weights))


def _training_samples(
    survey: Survey, folds: Folds, names: Sequence[str], rows: int, seed: int
) -> Iterator[Sample]:
    sample = take_sample(survey, names, rows, seed)
    if not names:
        return repeat(sample)
    pieces = draw_positions(survey, rows, len(names), seed)
    starts = np.cumsum([0, *survey.piece_rows[:-1]])
    return folds.training_samples(sample, np.concatenate(list(map(np.add, pieces, starts))))


def _learn(
    whole: Decision,
    attributes: Sequence[Attribute],
    tables: Sequence[Array],
    regions: pl.DataFrame | None,
    settings: Settings,
    choice: Choice,
) -> Learned:
    """A model of the classes that the training rows have. It predicts their codes in the whole."""
    sizes, present = choice.sizes, np.flatnonzero(choice.sizes)
    decision = replace(whole, attribute=replace(whole.attribute, values=whole.classes[present]))
    if isinstance(prior := settings.prior, Mapping):
        prior = {label: mass for label, mass in prior.items() if sizes[whole.position(label)]}
        settings = replace(settings, prior=prior)
    counted = CellCounts(
        [table[..., present] for table in tables],
        None if regions is None else regions[present],
        choice.held_out.rows,
    )
    class_sizes = pl.Series(sizes[present])
    learned = fitting.learn(
        attributes, decision, class_sizes, counted, settings, choice.recipe, choice.held_out
    )
    return replace(learned, decision=numbered(pl.Series(present)))


def _among(attributes: Mapping[str, Recoded], names: Sequence[str]) -> list[Recoded]:
    return [attributes[name] for name in names if name in attributes]
