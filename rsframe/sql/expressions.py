"""Long sums and searches as shallow trees, because databases limit an expression's depth."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from rsframe.sql.dialects import Dialect

# Below SQLite's limit of 127 arguments, and its depth of 1,000 even when nested.
_LONGEST_CHAIN = 48
_BRANCHES = 8
_LONGEST_SCAN = 24


def case(branches: Iterable[tuple[object, object]], otherwise: object, subject: str = "") -> str:
    """The result beside the first test that holds, or the first value that equals `subject`."""
    whens = "".join(f" WHEN {test} THEN {result}" for test, result in branches)
    return (
        f"CASE{subject and ' '}{subject}{whens} ELSE {otherwise} END" if whens else f"{otherwise}"
    )


def chained(operator: str, parts: Sequence[str], empty: str = "") -> str:
    """The parts with an operator between them."""
    return _grouped(parts or [empty], lambda group: f"({f' {operator} '.join(group)})")


def greatest(dialect: Dialect, parts: Sequence[str]) -> str:
    """The largest of some numbers, none of which is null."""
    return _grouped(parts, lambda group: f"{dialect.greatest}({', '.join(group)})")


def concatenated(dialect: Dialect, parts: Sequence[str]) -> str:
    if dialect.name == "mysql":
        return f"CONCAT({', '.join(parts)})"
    return chained("||", parts)


def by_interval(subject: str, edges: Sequence[str], results: Sequence[object]) -> str:
    """The result for the left-closed interval, between ascending edges, that holds `subject`."""
    changes = [at for at in range(len(edges)) if results[at] != results[at + 1]]
    edges, results = [edges[at] for at in changes], [results[at] for at in [*changes, -1]]

    def search(start: int, stop: int) -> object:
        if stop - start == 1:
            return results[start]
        bounds = [*range(start, stop, math.ceil((stop - start) / _BRANCHES)), stop]
        *earlier, last = pairwise(bounds)
        tests = ((f"{subject} < {edges[high - 1]}", search(low, high)) for low, high in earlier)
        return case(tests, search(*last))

    return str(search(0, len(results)))


def by_value(subject: str, results: Sequence[tuple[str, int]], otherwise: int) -> str:
    """The result beside the value that equals `subject`."""
    if len(results) <= _LONGEST_SCAN:
        return case(results, otherwise, subject)
    # CASE tries each value in turn, where IN is a hash or an index: it picks a short CASE first.
    step = 2 * math.isqrt(len(results))
    blocks = [results[start : start + step] for start in range(0, len(results), step)]
    tests = (one_of(subject, [value for value, _ in block]) for block in blocks)
    return case(zip(tests, (case(b, otherwise, subject) for b in blocks), strict=True), otherwise)


def one_of(subject: str, values: Sequence[str]) -> str:
    return f"{subject} = {values[0]}" if len(values) == 1 else f"{subject} IN ({', '.join(values)})"


def _grouped(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    while len(parts) > 1:
        groups = (parts[at : at + _LONGEST_CHAIN] for at in range(0, len(parts), _LONGEST_CHAIN))
        parts = [join(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]
