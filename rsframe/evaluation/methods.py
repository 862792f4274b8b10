"""The ways of fitting that a cross-validation compares, and one fold's fit by each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from rsframe.bayes.calibration import Calibration, Curve
from rsframe.bayes.fitting import fit_rows
from rsframe.bayes.options import Prior, Settings
from rsframe.bayes.predictor import ModelPredictor
from rsframe.bayes.priors import resolve_prior
from rsframe.errors import OptionError
from rsframe.evaluation.fold_rows import FoldRows
from rsframe.evaluation.trial import Goal, Trial

_UNCALIBRATED = Calibration(Curve((), ()), ())


@dataclass(frozen=True, eq=False)
class Candidate:
    """One method with the user's options, and the priors to try it with."""

    settings: Settings
    priors: Mapping[str, Prior]
    """Each prior under its name in the results."""

    def trials(self, rows: FoldRows, goal: Goal) -> dict[str, Trial]:
        """Fit one fold. The priors share the fit, since a prior changes none of its counts."""
        priors = {name: _among_present(prior, rows) for name, prior in self.priors.items()}
        variants = (replace(self.settings, prior=prior) for prior in priors.values())
        learned = fit_rows(rows, max(variants, key=lambda each: each.needs_regions))
        inputs = [rows.encoded.universe.conditions[each.name] for each in learned.attributes]
        trials = {}
        for name, prior in priors.items():
            own = replace(learned, prior=resolve_prior(prior, learned.decision, learned.classes))
            # Every fold's model is kept, so none may hold on to its sample of rows.
            curves = _UNCALIBRATED if goal.thresholds is None else own.calibration
            predictor = ModelPredictor(replace(own, held_out=curves))
            trials[name] = Trial(predictor, inputs, pl.Series(rows.present))
        return trials


def candidates_of(options: Mapping[str, Any]) -> list[Candidate]:
    """Check the options of `fit`, of which `method` and `prior` may be lists."""
    methods, priors = (
        _several(name, options.get(name, getattr(Settings, name))) for name in ("method", "prior")
    )
    settings = [[Settings(**{**options, "method": m, "prior": p}) for p in priors] for m in methods]
    return [Candidate(each[0], _by_name(priors)) for each in settings]


def is_comparison(options: Mapping[str, Any]) -> bool:
    """Whether the user gave a list of methods or priors."""
    return any(isinstance(options.get(name), list | tuple) for name in ("method", "prior"))


def _several(option: str, value: Any) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not values or any(each in values[:at] for at, each in enumerate(values)):
        raise OptionError(f"A list for {option} needs at least one item, and none twice.")
    return values


def _by_name(priors: Sequence[Prior]) -> dict[str, Prior]:
    named: dict[str, Prior] = {}
    for at, prior in enumerate(priors):
        name = str(prior) if isinstance(prior, str | Mapping) else getattr(prior, "__name__", "")
        named[name if name and name not in named else f"prior {at}"] = prior
    return named


def _among_present(prior: Prior, rows: FoldRows) -> Prior:
    """The prior without the masses of classes that a fold's training rows lack."""
    if not isinstance(prior, Mapping):
        return prior
    whole = rows.encoded.survey.decision
    return {label: mass for label, mass in prior.items() if whole.position(label) in rows.present}
