"""A rule set as a `Predictor`: the class of a row, from the rules that it matches."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from rsframe.analysis.induction.conditions import AT_LEAST, AT_MOST
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.analysis.reducts.partition import Floats, Ints
from rsframe.columns import Typed, fields
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.measures.thresholds import reaches
from rsframe.options import require_known
from rsframe.prediction.formula import VoteOfRules, VotingRule
from rsframe.prediction.stages import Stages

_BLOCK_VOTES = 1 << 17


@dataclass(frozen=True, eq=False)
class RulePredictor:
    """Gives each row its `prediction`, `certainty` and the numbers of its `rules`."""

    rule_set: RuleSet
    training = None
    memo = None

    @property
    def attributes(self) -> Sequence[Attribute]:
        return self.rule_set.attributes

    @property
    def decision(self) -> Decision:
        return self.rule_set.decision

    @cached_property
    def fingerprint(self) -> str:
        saved = [self.rule_set.header(), self.rule_set.counts.rows()]
        return hashlib.sha256(json.dumps(saved).encode()).hexdigest()

    @property
    def formula(self) -> VoteOfRules:
        rule_set = self.rule_set
        numbers = rule_set.labels, rule_set.unions, self.votes, self.certainties
        rules = map(VotingRule, rule_set.clauses, *(each.tolist() for each in numbers), strict=True)
        return VoteOfRules(list(rules), rule_set.order, rule_set.largest)

    def outputs(
        self, inputs: Sequence[Typed], stages: Stages, otherwise: object = None, **unknown: Any
    ) -> dict[str, pl.Expr]:
        require_known(unknown, ["otherwise", "prefix"])
        fallback = None if otherwise is None else self.decision.position(otherwise)
        pairs = zip(self.attributes, inputs, strict=True)
        codes = [attribute.code_with_null(*values) for attribute, values in pairs]
        dtype = pl.Struct(
            {
                "prediction": self.decision.dtype,
                "certainty": pl.Float64,
                "rules": pl.List(pl.UInt32),
            }
        )
        # Rules with no condition read no column, so the row numbers stand in for one.
        votes = pl.map_batches(
            codes or [pl.int_range(pl.len())],
            partial(self._scores, fallback),
            dtype,
            is_elementwise=True,
        )
        parts = zip(dtype.fields, fields(stages.add([votes])[0], dtype), strict=True)
        return {field.name: values for field, (values, _) in parts}

    @cached_property
    def votes(self) -> Floats:
        """What each rule's vote weighs."""
        return self.rule_set.measures()["certainty_low"].to_numpy()

    @cached_property
    def certainties(self) -> Floats:
        return self.rule_set.measures()["certainty"].to_numpy()

    def _scores(self, fallback: int | None, columns: Sequence[pl.Series]) -> pl.Series:
        rule_set, length = self.rule_set, len(columns[0])
        choose = self._voted if rule_set.order is None else self._median
        labels, surest = np.empty(length, np.uint32), np.zeros(length)
        offsets, numbers = np.zeros(length + 1, np.int64), []
        codes, most = [each.to_numpy() for each in columns], _BLOCK_VOTES // len(self._classes) + 1
        for block, rows, rules in rule_set.matcher.matches(codes, length, most):
            size = block.stop - block.start
            labels[block] = chosen = choose(size, rows, rules)
            agrees = rule_set.concludes(rules, chosen.take(rows))
            np.maximum.at(surest[block], rows, self.certainties.take(rules) * agrees)
            offsets[1:][block] = np.bincount(rows, minlength=size)
            numbers.append(rules.astype(np.uint32) + 1)

        predicted = pl.Series(labels)
        if rule_set.order is None or fallback is not None:
            predicted = predicted.scatter(np.flatnonzero(offsets[1:] == 0), fallback)
        return pl.DataFrame(
            {
                "prediction": self._classes.gather(predicted),
                "certainty": pl.Series(np.where(surest > 0, surest, np.nan), nan_to_null=True),
                "rules": _lists(np.concatenate(numbers), offsets.cumsum()),
            }
        ).to_struct()

    @cached_property
    def _classes(self) -> pl.Series:
        return self.decision.classes.cast(self.decision.dtype)

    def _voted(self, size: int, rows: Ints, rules: Ints) -> Ints:
        """For each row, the class with the most votes, or the first of those that tie."""
        n_classes = len(self._classes)
        cells = self.rule_set.labels.take(rules) * size + rows
        flat = np.bincount(cells, self.votes.take(rules), n_classes * size)
        votes = flat.reshape(n_classes, size)
        winners: Ints = np.argmax(reaches(votes, votes.max(axis=0)), axis=0)
        return winners

    def _median(self, size: int, rows: Ints, rules: Ints) -> Ints:
        """The median of the highest "at least", the lowest "at most" and the largest class.

        A vote could lower a row's class when the row gets better, and the median cannot.
        """
        rule_set, top = self.rule_set, len(self._classes) - 1
        ranks, unions = (
            rule_set.ranks.take(rule_set.labels.take(rules)),
            rule_set.unions.take(rules),
        )
        floor, ceiling = np.zeros(size, np.intp), np.full(size, top)
        np.maximum.at(floor, rows, np.where(unions == AT_LEAST, ranks, 0))
        np.minimum.at(ceiling, rows, np.where(unions == AT_MOST, ranks, top))
        ends = np.minimum(floor, ceiling), np.maximum(floor, ceiling)
        median: Ints = np.clip(rule_set.ranks[rule_set.largest], *ends)
        return np.take(rule_set.order or (), median)


def _lists(numbers: Ints, offsets: Ints) -> pl.Series:
    """UInt32 numbers as lists, which start at the Int64 offsets."""
    import pyarrow as pa

    # From buffers, because `pa.array` imports pandas, which takes longer than most scoring.
    flat = pa.Array.from_buffers(pa.uint32(), len(numbers), [None, pa.py_buffer(numbers.data)])
    buffers, dtype = [None, pa.py_buffer(offsets.data)], pa.large_list(flat.type)
    return pl.Series(pa.Array.from_buffers(dtype, len(offsets) - 1, buffers, children=[flat]))
