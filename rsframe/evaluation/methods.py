"""The ways of fitting that a cross-validation compares, and one fold's fit by each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import polars as pl

from rsframe.analysis.induction.approximate import Limits
from rsframe.analysis.induction.inducing import induce
from rsframe.bayes.fitting import fit_rows
from rsframe.bayes.options import METHODS, Prior, Settings, options_of
from rsframe.bayes.predictor import ModelPredictor
from rsframe.bayes.priors import resolve_prior
from rsframe.errors import OptionError
from rsframe.evaluation.fold_rows import FoldRows
from rsframe.evaluation.trial import Trial
from rsframe.options import require_choice
from rsframe.prediction.predictor import Predictor

RULE_OPTIONS = frozenset({"target", *(field.name for field in fields(Limits))})

_RULES = "rules"
# What rule sets take of the options of `fit`: those that choose and bin the columns.
_PREPARING = frozenset({"seed", "weight", "discretize", "numeric", "nominal"})


@dataclass(frozen=True, eq=False)
class ModelMethod:
    """A method of `fit` with the user's options, and the priors to try it with."""

    settings: Settings
    priors: Mapping[str, Prior]
    """Each prior under its name in the results."""

    @property
    def name(self) -> str:
        return self.settings.method

    def trials(self, rows: FoldRows) -> dict[str | None, Trial]:
        """Fit one fold. The priors share the fit, since a prior changes none of its counts."""
        priors = {name: _among_present(prior, rows) for name, prior in self.priors.items()}
        variants = (replace(self.settings, prior=prior) for prior in priors.values())
        learned = fit_rows(rows, max(variants, key=lambda each: each.needs_regions))
        trials: dict[str | None, Trial] = {}
        for name, prior in priors.items():
            own = replace(learned, prior=resolve_prior(prior, learned.decision, learned.classes))
            trials[name] = _trial(ModelPredictor(own), rows)
        return trials


@dataclass(frozen=True, eq=False)
class RuleMethod:
    """`DecisionTable.algorithm` with the user's options."""

    settings: Settings
    """Only for the preparation, which is that of the naive method."""
    options: Mapping[str, Any]
    name = _RULES

    def trials(self, rows: FoldRows) -> dict[str | None, Trial]:
        """Find one fold's rules. They have no prior."""
        algorithm = induce(rows.granules(), **self.options)
        return {None: _trial(algorithm._predictor, rows, rows.class_sizes.arg_max())}


def methods_of(options: Mapping[str, Any], thresholds: object) -> list[ModelMethod | RuleMethod]:
    """Give each chosen method the options that it uses, and refuse one that none of them does."""
    names, priors = (
        _several(name, options.get(name, getattr(Settings, name))) for name in ("method", "prior")
    )
    for name in names:
        require_choice("method", name, [*METHODS, _RULES])
    uses = {name: options_of(name) | {"thresholds"} for name in METHODS}
    uses[_RULES] = _PREPARING | RULE_OPTIONS | {"method"}
    for option, value in {**options, "thresholds": thresholds}.items():
        users = [name for name in uses if option in uses[name]]
        if value is not None and not set(users) & set(names):
            raise OptionError(
                f"{option} is an option of method {' or '.join(map(repr, users))}, and not of "
                f"{' or '.join(map(repr, names))}. Leave it out, or choose method={users[0]!r}."
            )

    def own(known: Collection[str]) -> dict[str, Any]:
        return {option: value for option, value in options.items() if option in known}

    methods: list[ModelMethod | RuleMethod] = []
    for name in names:
        if name == _RULES:
            Limits(**own(RULE_OPTIONS - {"target"}))
            methods.append(RuleMethod(Settings("naive", **own(_PREPARING)), own(RULE_OPTIONS)))
        else:
            checked = [Settings(**own(uses[name]) | {"method": name, "prior": p}) for p in priors]
            methods.append(ModelMethod(checked[0], _by_name(priors)))
    return methods


def is_comparison(options: Mapping[str, Any]) -> bool:
    """Whether the user gave a list of methods or priors."""
    return any(isinstance(options.get(name), list | tuple) for name in ("method", "prior"))


def _trial(predictor: Predictor, rows: FoldRows, otherwise: int | None = None) -> Trial:
    inputs = [rows.encoded.universe.conditions[each.name] for each in predictor.attributes]
    return Trial(predictor, inputs, pl.Series(rows.present), otherwise)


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
