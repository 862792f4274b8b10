"""Rules in the data's own terms: as words, and as lists of values."""

from collections.abc import Sequence

import polars as pl

from rsframe.analysis.induction.clauses import Clause, Range
from rsframe.analysis.induction.compared import Compared
from rsframe.analysis.induction.conditions import AT_LEAST, AT_MOST, Condition
from rsframe.analysis.induction.rule_set import RuleSet
from rsframe.columns import column
from rsframe.display.phrases import conjunction, phrase, value_text
from rsframe.encoding.attribute import Attribute, spelled
from rsframe.encoding.decision import Decision

UNIONS = {AT_LEAST: "at least", AT_MOST: "at most"}

# A range of a compared attribute with more values than this is not listed value by value.
_MOST_LISTED = 1_000


def premises_in_words(rule_set: RuleSet) -> list[str]:
    """Each premise as a phrase such as `plan in {basic, plus} and 30 <= age < 60`."""
    words: dict[Condition, str] = {}
    for attribute, conditions in zip(rule_set.attributes, _by_attribute(rule_set), strict=True):
        distinct = list(set(conditions.values()))
        words.update(zip(distinct, _phrases(attribute, distinct), strict=True))
    return [" and ".join(map(words.__getitem__, r.premise)) or "anything" for r in rule_set.rules]


def conclusions_in_words(rule_set: RuleSet) -> list[str]:
    """Each conclusion as a phrase such as `test = +` or `price is at least 2`."""
    if rule_set.order is not None:
        name, texts = rule_set.decision.names[0], _texts(rule_set.decision.classes)
        return [f"{name} is {UNIONS[rule.union]} {texts[rule.label]}" for rule in rule_set.rules]
    texts = classes_in_words(rule_set.decision)
    return [texts[rule.label] for rule in rule_set.rules]


def classes_in_words(decision: Decision) -> list[str]:
    """Each class as a phrase such as `test = +`."""
    classes = decision.frame()
    phrases = [phrase(name, column(name), dtype) for name, dtype in classes.schema.items()]
    return classes.select(conjunction(phrases)).to_series().to_list()


def allowed_values(rule_set: RuleSet) -> list[pl.Series]:
    """For each attribute, the list of values or bins that each rule allows, or null for any."""
    columns = []
    for attribute, conditions in zip(rule_set.attributes, _by_attribute(rule_set), strict=True):
        places = {each: at for at, each in enumerate(set(conditions.values()))}
        rows = [places[conditions[at]] if at in conditions else None for at in range(len(rule_set))]
        allowed = _allowed(attribute, list(places))
        columns.append(allowed.gather(pl.Series(rows, dtype=pl.UInt32)).alias(attribute.name))
    return columns


def _by_attribute(rule_set: RuleSet) -> list[dict[int, Condition]]:
    found: list[dict[int, Condition]] = [{} for _ in rule_set.attributes]
    for at, rule in enumerate(rule_set.rules):
        for condition in rule.premise:
            found[condition.attribute][at] = condition
    return found


def _allowed(attribute: Attribute, conditions: Sequence[Condition]) -> pl.Series:
    if not isinstance(attribute, Compared):
        places = [each.codes for each in conditions]
    elif len(attribute.listing) <= _MOST_LISTED:
        places = [[code // 2 for code in each.codes if code % 2] for each in conditions]
    else:
        clauses = (Clause.of(attribute, each) for each in conditions)
        return pl.Series(list(map(_intervals, clauses)), dtype=pl.List(pl.String))
    values = pl.lit(attribute.listing.extend_constant(None, 1)).gather(pl.element())
    return pl.Series(places, dtype=pl.List(pl.UInt32)).list.eval(values)


def _intervals(clause: Clause) -> list[str | None]:
    texts: list[str | None] = [*spelled(clause.values), *[None] * clause.null]
    if clause.range is not None:
        low, high = _ends(clause.range)
        texts.insert(0, f"{f'[{low}' if low else '(-inf'}, {f'{high}]' if high else 'inf)'}")
    return texts


def _phrases(attribute: Attribute, conditions: Sequence[Condition]) -> list[str]:
    name, null = attribute.name, attribute.size
    is_compared = isinstance(attribute, Compared)
    # Only the values that are named are put in words: an attribute may list millions.
    named = sorted({code for c in conditions for code in (c.low, c.high, *c.also)} - {null})
    if is_compared:
        named = [code for code in named if code % 2]
        texts = spelled(attribute.listing.gather([code // 2 for code in named]))
    else:
        texts = _texts(attribute.listing.gather(named))
    text = dict(zip(named, texts, strict=True))

    def worded(low: int, high: int, also: Sequence[int]) -> str:
        if attribute.cuts is not None and not is_compared:
            return attribute.inequality(low, high)
        if also:
            return f"{name} in {{{', '.join(text[code] for code in sorted([low, *also]))}}}"
        if low == high:
            return f"{name} = {text[low]}"
        if low == 0:
            return f"{name} is not null" if high == null - 1 else f"{name} <= {text[high]}"
        if high == null - 1:
            return f"{name} >= {text[low]}"
        return f"{text[low]} <= {name} <= {text[high]}"

    phrases = []
    for _, low, high, also in conditions:
        if low == null:
            phrases.append(f"{name} is null")
        else:
            words = worded(low, high, [code for code in also if code != null])
            phrases.append(f"({words} or null)" if null in also else words)
    return phrases


def _texts(values: pl.Series) -> list[str]:
    return pl.select(value_text(pl.lit(values), values.dtype)).to_series().to_list()


def _ends(ends: Range) -> list[str | None]:
    return [None if end is None else spelled(end)[0] for end in (ends.low, ends.high)]
