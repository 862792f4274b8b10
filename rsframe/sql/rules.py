"""A vote of rules in SQL: which clauses hold, then each class's votes, then the winner."""

from collections import defaultdict
from collections.abc import Sequence

from rsframe.prediction.formula import TIE, VoteOfRules, VotingRule
from rsframe.sql.dialects import Dialect
from rsframe.sql.expressions import case, chained, concatenated, greatest
from rsframe.sql.query import Query
from rsframe.sql.spelling import double, type_name

# A rule with the condition under which a row matches it.
type Matched = tuple[str, VotingRule]
# What rules conclude: a class, and their `union`.
type Conclusion = tuple[int, int]

_NO_MATCH = -1


def election(
    query: Query, formula: VoteOfRules, fallback: int | None, *, numbers: bool
) -> tuple[str, str, str]:
    """Add the steps that classify a row. Returns its class's code, certainty and rule numbers.

    The numbers cost the most, so they are left empty unless `numbers` asks for them.
    """
    dialect, order = query.dialect, formula.order
    premises = _premises(query, formula.rules)
    groups: dict[Conclusion, list[Matched]] = defaultdict(list)
    for premise, rule in zip(premises, formula.rules, strict=True):
        groups[rule.label, rule.union].append((premise, rule))
    conclusions = sorted(groups)

    surest = [_surest(groups[each]) for each in conclusions]
    votes = [_votes(dialect, groups[each]) for each in conclusions if order is None]
    listed, *found = query.add([_numbers(dialect, premises if numbers else []), *surest, *votes])
    surest, votes = found[: len(surest)], found[len(surest) :]
    if order is None:
        most, listed, *found = query.add([greatest(dialect, votes or ["0"]), listed, *found])
        surest, votes = found[: len(surest)], found[len(surest) :]
        reached = (f"{each} >= {most} * {double(1 - TIE)}" for each in votes)
        winner = case(zip(reached, (label for label, _ in conclusions), strict=True), 0)
    else:
        winner = _median(dialect, formula, dict(zip(conclusions, surest, strict=True)))
    if order is None or fallback is not None:
        is_matched = chained("OR", [f"{each} > {_NO_MATCH}" for each in surest], "FALSE")
        none = f"CAST(NULL AS {type_name(dialect, 'INTEGER')})"
        winner = case([(is_matched, winner)], none if fallback is None else fallback)
    winner, listed, *surest = query.add([winner, listed, *surest])

    agreeing = [
        case([(f"{winner} IN ({', '.join(map(str, _concluded(order, *conclusion)))})", each)], 0)
        for conclusion, each in zip(conclusions, surest, strict=True)
    ]
    certainty = f"NULLIF({greatest(dialect, ['0', *agreeing])}, 0)"
    certainty = f"CAST({certainty} AS {type_name(dialect, 'DOUBLE')})"
    winner, certainty, listed = query.results([winner, certainty, f"SUBSTR({listed}, 2)"])
    return winner, certainty, dialect.integers.format(listed)


def _premises(query: Query, rules: Sequence[VotingRule]) -> list[str]:
    """For each rule, the condition under which a row matches it."""
    clauses = {id(clause): clause for rule in rules for clause in rule.clauses}
    attributes = {clause.attribute.name: clause.attribute for clause in clauses.values()}
    columns = dict(zip(attributes, query.read(list(attributes.values())), strict=True))
    tests = [columns[clause.attribute.name].meets(clause) for clause in clauses.values()]
    if len(tests) <= query.dialect.most_columns:
        tests = query.add(tests)
    test_of = dict(zip(clauses, tests, strict=True))
    return [chained("AND", [test_of[id(each)] for each in rule.clauses], "TRUE") for rule in rules]


def _surest(rules: Sequence[Matched]) -> str:
    """The highest certainty of the rules that match."""
    ranked = sorted(rules, key=lambda pair: -pair[1].certainty)
    return case(((premise, double(rule.certainty)) for premise, rule in ranked), _NO_MATCH)


def _votes(dialect: Dialect, rules: Sequence[Matched]) -> str:
    zero = f"CAST(0 AS {type_name(dialect, 'DOUBLE')})"
    votes = (case([(premise, double(rule.vote))], 0) for premise, rule in rules)
    return chained("+", [zero, *votes])


def _numbers(dialect: Dialect, premises: Sequence[str]) -> str:
    """The numbers of the rules that match, each after a comma."""
    parts = [case([(premise, f"',{at}'")], "''") for at, premise in enumerate(premises, start=1)]
    return concatenated(dialect, ["''", *parts])


def _median(dialect: Dialect, formula: VoteOfRules, surest: dict[Conclusion, str]) -> str:
    """The median of the highest "at least", the lowest "at most" and the largest class."""
    order = list(formula.order or ())

    def furthest(union: int) -> str:
        """The rank of the matching conclusion that goes furthest in one direction."""
        ranks = range(len(order))[::-union]
        found = ((surest.get((order[rank], union)), rank) for rank in ranks)
        return case(((f"{name} > {_NO_MATCH}", rank) for name, rank in found if name), ranks[-1])

    floor, ceiling, usual = furthest(1), furthest(-1), str(order.index(formula.largest))
    highest = greatest(dialect, [floor, ceiling, usual])
    minus_lowest = greatest(dialect, [f"0 - {each}" for each in (floor, ceiling, usual)])
    median = f"{floor} + {ceiling} + {usual} - {highest} + {minus_lowest}"
    return case(enumerate(order[:-1]), order[-1], median)


def _concluded(order: Sequence[int] | None, label: int, union: int) -> Sequence[int]:
    """The classes about which a rule is right."""
    return [label] if order is None or not union else order[order.index(label) :: union]
