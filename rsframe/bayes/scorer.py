"""The one scorer: a log score that is a sum of look-ups, as stages of Polars expressions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add, mul

import numpy as np
import polars as pl

from rsframe.bayes.learned import Floats, Learned
from rsframe.columns import Typed
from rsframe.encoding.attribute import Slot
from rsframe.encoding.cells import Axes, Bundle, cell_key, fuse, shape
from rsframe.encoding.packing import balanced, constant, unsigned
from rsframe.prediction.formula import TIE
from rsframe.prediction.stages import Stages

# One class's table of this many cells stays in the processor's cache while a batch reads it.
_BUNDLE_CELLS = 2**15
# Many terms or classes get smaller bundles, so that all the tables together stay near this size.
_MODEL_CELLS = 2**24
# Floats reach e to the power of 709, which leaves room to add up the odds of all classes.
_SAFE_EXPONENT = 690


@dataclass(frozen=True, eq=False)
class Posterior:
    """A row's slot for each attribute, its probabilities, and its predicted class's code."""

    slots: dict[int, Slot]
    probabilities: list[pl.Expr]
    label: pl.Expr


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model's terms, fused into few tables and added up ahead of time."""

    learned: Learned
    bundles: list[Axes]
    tables: list[list[pl.Series]]
    """For each bundle, a flat table for each class. The first bundle's include the prior."""
    holds_odds: bool
    """Whether the tables hold odds against the first class, which then needs none, or log scores.

    Exponentials are half the cost of scoring a row. Where no sum of the tables can leave the range
    of a float, they are taken ahead of time too, and a row's look-ups are multiplied.
    """

    @classmethod
    def of(cls, learned: Learned) -> Scorer:
        terms, n_classes = learned.terms, len(learned.prior)
        capacity = min(_BUNDLE_CELLS, _MODEL_CELLS // (n_classes * len(terms) or 1))
        bundles = fuse([term.axes for term in terms], capacity) or [Bundle((), {})]
        logs = [learned.log_prior, *(term.table for term in terms)]
        holds_odds = sum(map(_widest_gap, logs)) < _SAFE_EXPONENT
        tables: list[list[pl.Series]] = []
        for bundle in bundles:
            parts = [bundle.spread(member, terms[member].table) for member in bundle.members]
            if not tables:
                parts.append(learned.log_prior)
            if holds_odds:
                parts = [part[..., 1:] - part[..., :1] for part in parts]
            # Summed smallest first, the tables reach their full size only at the last step.
            sums = (
                sum(part[..., label] for part in reversed(parts))
                for label in range(n_classes - holds_odds)
            )
            full = (np.broadcast_to(each, shape(bundle.axes)).ravel() for each in sums)
            tables.append([pl.Series(np.exp(each) if holds_odds else each) for each in full])
        return cls(learned, [bundle.axes for bundle in bundles], tables, holds_odds)

    def slots(
        self, inputs: Sequence[Typed], stages: Stages, reread: bool = True
    ) -> dict[int, Slot]:
        """A row's slot for each attribute that a term has, from a column for every attribute."""
        uses = Counter(axis.attribute for axes in self.bundles for axis in axes)
        slots = {at: self.learned.slot(at, *inputs[at]) for at in sorted(uses)}
        # A stage pays only for a slot that is read twice. In a struct, each one slows every read.
        shared = [at for at in slots if uses[at] > 1 or reread]
        for at, number in zip(shared, stages.add([slots[at].number for at in shared]), strict=True):
            slots[at] = Slot(number, slots[at].code_of)
        return slots

    def posterior(self, inputs: Sequence[Typed], stages: Stages, reread: bool) -> Posterior:
        """Add the stages that score rows. `reread` says whether the caller will use the slots."""
        slots, index = self.slots(inputs, stages, reread), pl.get_index_type()
        keys = [cell_key(on, slots, stages.look_up).cast(index) for on in self.bundles]
        totals = stages.combined(mul if self.holds_odds else add, self.tables, keys)
        odds = [pl.lit(1.0), *totals] if self.holds_odds else self._odds(totals, stages)
        whole, label = stages.add([balanced(add, odds), _likeliest(odds, stages)])
        return Posterior(slots, [each / whole for each in odds], label)

    def _odds(self, scores: list[pl.Expr], stages: Stages) -> list[pl.Expr]:
        """Each class's odds against the likeliest, from log scores of any size."""
        # A row that rules out every class says nothing, and gets the prior.
        (possible,) = stages.add([pl.max_horizontal(scores) > -np.inf])
        pairs = zip(scores, self.learned.log_prior.tolist(), strict=True)
        scores = stages.add([pl.when(possible).then(s).otherwise(p) for s, p in pairs])
        (top,) = stages.add([pl.max_horizontal(scores)])
        return stages.add([(score - top).exp() for score in scores])


def _widest_gap(table: Floats) -> float:
    """The most by which a table can set a class apart from the first."""
    return float(np.abs(table - table[..., :1]).max()) if np.isfinite(table).all() else np.inf


def _likeliest(odds: Sequence[pl.Expr], stages: Stages) -> pl.Expr:
    """The code of the first class whose odds tie with the highest."""
    count, dtype = len(odds), unsigned(len(odds))
    if count == 2:
        return (odds[1] * (1 - TIE) > odds[0]).cast(dtype)
    (least,) = stages.add([pl.max_horizontal(odds) * (1 - TIE)])
    from_end = (
        (each >= least).cast(dtype) * constant(count - label, count)
        for label, each in enumerate(odds)
    )
    return constant(count, count) - pl.max_horizontal(from_end)
