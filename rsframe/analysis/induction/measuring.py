"""Count a rule set again, on the labelled rows of another source."""

from collections.abc import Iterator

import polars as pl

from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.columns import numbered
from rsframe.counting.arguments import Columns
from rsframe.counting.arrays import CountArrays
from rsframe.counting.survey import take_survey
from rsframe.counting.universe import CLASS, COUNT, open_universe
from rsframe.encoding.inputs import inputs_of, is_from_text, label_attributes, needs_of
from rsframe.encoding.matching import matched
from rsframe.engine.streaming import batches_of
from rsframe.errors import DataError, OptionError, listing
from rsframe.io.source import Source


def measured(
    rule_set: RuleSet, source: Source, decision: Columns | None, weight: str | pl.Expr | None
) -> RuleSet:
    """The same rules with the counts of a source's rows, which are read in a stream."""
    known, attributes = rule_set.decision, rule_set.attributes
    needs, hints = needs_of(attributes, source), {}
    if decision is None:
        if known.computed:
            raise OptionError(
                f"The rules predict an expression of {listing(known.names)}, which they cannot "
                "repeat. Give that expression, or a column that holds its value, as decision."
            )
        hints = dict(needs_of(label_attributes(known, known.names), source))
        decision = list(hints)
    universe = open_universe(source, decision, list(needs), weight=weight, hints={**needs, **hints})
    # The survey refuses bad weights.
    if not take_survey(universe.keeping([])).rows:
        raise DataError(f"No row has a value for {listing(universe.decision_names)} to check.")

    inputs = zip(attributes, inputs_of(attributes, universe.source).columns, strict=True)
    codes = numbered(attribute.code_with_null(*values) for attribute, values in inputs)
    labels = matched(known.attribute, universe.decision, is_from_text(source))
    rows = universe.select(*codes, known.attribute.code(*labels).alias(CLASS))
    if universe.weight is None:
        rows = rows.with_columns(pl.lit(1, pl.Int64).alias(COUNT))

    def parts() -> Iterator[CountArrays]:
        sizes, n_labels = [each.size + 2 for each in attributes], len(known.classes) + 1
        for batch in batches_of(rows):
            *columns, classes, weights = (values.to_numpy() for values in batch)
            yield CountArrays(columns, sizes, [0] * len(sizes), classes, weights, n_labels)

    with universe.reading():
        return rule_set.counted(parts())
