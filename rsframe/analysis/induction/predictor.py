"""A rule set as a `Predictor`: the rules that a row matches vote for its class."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from rsframe.analysis.induction.conditions import matching
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.analysis.reducts.partition import Ints
from rsframe.columns import Typed, fields
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.measures.thresholds import reaches
from rsframe.options import require_known
from rsframe.prediction.stages import Stages

_BLOCK_VOTES = 1 << 21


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
            partial(self._votes, fallback),
            dtype,
            is_elementwise=True,
        )
        parts = zip(dtype.fields, fields(*stages.add([votes]), dtype), strict=True)
        return {field.name: values for field, (values, _) in parts}

    @cached_property
    def _measures(self) -> list[tuple[float, float]]:
        return self.rule_set.measures().select("certainty_low", "certainty").rows()

    def _votes(self, fallback: int | None, columns: Sequence[pl.Series]) -> pl.Series:
        codes, length = [each.to_numpy() for each in columns], len(columns[0])
        block = _BLOCK_VOTES // max(len(self.decision.classes), 8) + 1
        return pl.concat(
            self._block_votes(fallback, [each[at : at + block] for each in codes])
            for at in range(0, max(length, 1), block)
        )

    def _block_votes(self, fallback: int | None, codes: list[Ints]) -> pl.Series:
        import pyarrow as pa

        rules, length = self.rule_set.rules, len(codes[0])
        classes = self.decision.classes.cast(self.decision.dtype)
        matched = [matching(rule.premise, codes, length) for rule in rules]
        votes, best = np.zeros((2, len(classes), length))
        fired = np.zeros(length, np.int64)
        for (_, label), (vote, certainty), rows in zip(rules, self._measures, matched, strict=True):
            votes[label, rows] += vote
            best[label, rows] = np.maximum(best[label, rows], certainty)
            fired[rows] += 1
        winners = np.argmax(reaches(votes, votes.max(axis=0)), axis=0)

        offsets = np.concatenate([[0], np.cumsum(fired)])
        numbers, free = np.empty(offsets[-1], np.uint32), offsets[:-1].copy()
        for number, rows in enumerate(matched, start=1):
            numbers[free[rows]] = number
            free[rows] += 1
        labels = pl.Series(winners).scatter(np.flatnonzero(fired == 0), fallback)
        outcomes = {
            "certainty": pa.array(best[winners, np.arange(length)], mask=fired == 0),
            "rules": pa.LargeListArray.from_arrays(pa.array(offsets), pa.array(numbers)),
        }
        predictions = classes.gather(labels).alias("prediction")
        return pl.DataFrame(pa.table(outcomes)).insert_column(0, predictions).to_struct()
