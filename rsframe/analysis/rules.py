"""Granules and rules, as query plans over the counts."""

import math
from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

import polars as pl

from rsframe.columns import column
from rsframe.counting.counts import Counts
from rsframe.counting.regions import RULE, with_sizes
from rsframe.counting.universe import CLASS, COUNT
from rsframe.display.phrases import conjunction, phrase, sentence
from rsframe.measures.rules import measure_names
from rsframe.measures.thresholds import reaches
from rsframe.options import require_known, require_number


class RuleOptions(TypedDict, total=False):
    """The filters and further measures of a rule table."""

    target: Any
    min_support: float | None
    min_certainty: float | None
    min_coverage: float | None
    min_lift: float | None
    measures: str | Iterable[str] | None


def granules(counts: Counts) -> pl.LazyFrame:
    """Conditions, `size` and `consistent`, in order of the conditions."""
    grouped = counts.frame.group_by(counts.keys).agg(pl.col(COUNT).sum(), classes=pl.len())
    ordered = grouped.sort(counts.keys, nulls_last=True) if counts.keys else grouped
    return ordered.filter(pl.col("classes") > 0).select(
        *counts.conditions(),
        pl.col(COUNT).alias(counts.free_name("size")),
        (pl.col("classes") == 1).alias(counts.free_name("consistent")),
    )


def rules(counts: Counts, *, inverse: bool = False, **options: Unpack[RuleOptions]) -> pl.LazyFrame:
    """A row for each rule. Inverse rules lead with the decision, and rank its reasons."""
    require_known(options, RuleOptions.__optional_keys__)
    rule = RULE.inverse() if inverse else RULE
    tests = []
    for name in ("support", "certainty", "coverage", "lift"):
        if (least := options.get(f"min_{name}")) is not None:
            most = 1 if name in ("certainty", "coverage") else math.inf
            tests.append(reaches(rule.measure(name), require_number(f"min_{name}", least, 0, most)))
    if (target := options.get("target")) is not None:
        tests.append(counts.decision.is_class(pl.col(CLASS), target))
    kept = counts.in_order(with_sizes(counts).filter(*tests) if tests else with_sizes(counts))
    sides = [counts.conditions(), counts.decisions()]
    if inverse:
        ranking = [*counts.class_order(), -pl.col(COUNT)]
        kept, sides = kept.sort(ranking, maintain_order=True), sides[::-1]
    names = measure_names(options.get("measures"))
    figures = (rule.measure(name).alias(counts.free_name(name)) for name in names)
    return kept.select(*sides[0], *sides[1], *figures)


def in_words(counts: Counts, names: Iterable[str], schema: pl.Schema) -> pl.Expr:
    """The named conditions or decisions of a result frame, as one phrase for each row."""
    binned = {attribute.name for attribute in counts.attributes if attribute.cuts is not None}
    return conjunction([phrase(n, column(n), schema[n], binned=n in binned) for n in names])


def sentences(counts: Counts, table: pl.DataFrame, *, inverse: bool = False) -> list[str]:
    """The rows of a rule table as if-then sentences."""
    sides = [counts.names, list(counts.decision.names)][:: -1 if inverse else 1]
    measures = table.columns[len(sides[0]) + len(sides[1]) :]
    premise, conclusion = (in_words(counts, names, table.schema) for names in sides)
    worded = table.select(*measures, premise.alias("if"), conclusion.alias("then"))
    return [
        sentence(given, concluded, dict(zip(measures, figures, strict=True)))
        for *figures, given, concluded in worded.iter_rows()
    ]
