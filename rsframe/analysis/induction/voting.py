"""Classify rows by a vote of the rules that they match."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from rsframe.analysis.induction.conditions import matching
from rsframe.analysis.induction.search import Rule
from rsframe.analysis.reducts.partition import Floats, Ints
from rsframe.columns import Typed
from rsframe.dtypes import is_missing
from rsframe.encoding.attribute import Attribute
from rsframe.engine.expressions import with_dtypes

_BLOCK_VOTES = 1 << 21


@dataclass(frozen=True, eq=False)
class Ballot:
    """The rules in their printed order, each with its vote and its certainty."""

    rules: Sequence[Rule]
    votes: Floats
    certainties: Floats
    attributes: Sequence[Attribute]
    classes: pl.Series
    otherwise: int | None

    def expression(self, inputs: Sequence[pl.Expr]) -> pl.Expr:
        """A struct of prediction, certainty and rules, from a column for each attribute."""
        outcome = {
            "prediction": self.classes.dtype,
            "certainty": pl.Float64(),
            "rules": pl.List(pl.UInt32),
        }
        if not inputs:
            return pl.map_batches([pl.int_range(pl.len())], self._count, pl.Struct(outcome)).alias(
                "vote"
            )

        def vote(columns: list[Typed]) -> pl.Expr:
            pairs = zip(self.attributes, columns, strict=True)
            codes = [_code(attribute, *values) for attribute, values in pairs]
            return pl.map_batches(codes, self._count, pl.Struct(outcome), is_elementwise=True)

        return with_dtypes(inputs, vote).alias("vote")

    def _count(self, columns: Sequence[pl.Series]) -> pl.Series:
        codes, length = [each.to_numpy() for each in columns], len(columns[0])
        block = _BLOCK_VOTES // max(len(self.classes), 8) + 1
        starts = range(0, max(length, 1), block)
        return pl.concat(self._outcomes([each[at : at + block] for each in codes]) for at in starts)

    def _outcomes(self, codes: list[Ints]) -> pl.Series:
        import pyarrow as pa

        length = len(codes[0])
        matched = [matching(rule.premise, codes, length) for rule in self.rules]
        votes, best = np.zeros((2, len(self.classes), length))
        fired = np.zeros(length, np.int64)
        for at, rows in enumerate(matched):
            label = self.rules[at].label
            votes[label, rows] += self.votes[at]
            best[label, rows] = np.maximum(best[label, rows], self.certainties[at])
            fired[rows] += 1
        winners = np.argmax(votes >= votes.max(axis=0) * (1 - 1e-12), axis=0)

        offsets = np.concatenate([[0], np.cumsum(fired)])
        numbers, free = np.empty(offsets[-1], np.uint32), offsets[:-1].copy()
        for number, rows in enumerate(matched, start=1):
            numbers[free[rows]] = number
            free[rows] += 1
        labels = pl.Series(winners).scatter(np.flatnonzero(fired == 0), self.otherwise)
        outcomes = {
            "certainty": pa.array(best[winners, np.arange(length)], mask=fired == 0),
            "rules": pa.LargeListArray.from_arrays(pa.array(offsets), pa.array(numbers)),
        }
        predictions = self.classes.gather(labels).alias("prediction")
        return pl.DataFrame(pa.table(outcomes)).insert_column(0, predictions).to_struct()


def _code(attribute: Attribute, values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The attribute's codes, with one more for unseen values, which must not pass for null."""
    code = attribute.code(values, dtype)
    return code + ((code == attribute.size) & ~is_missing(values, dtype)).cast(pl.UInt8)
