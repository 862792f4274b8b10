"""A sum of tables in SQL: codes, then each table's key, then log scores and probabilities."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rsframe.encoding.attribute import Attribute
from rsframe.encoding.cells import Axes, shape
from rsframe.prediction.formula import TIE, SumOfTables
from rsframe.sql.dialects import Dialect
from rsframe.sql.expressions import case, chained, greatest
from rsframe.sql.query import Query
from rsframe.sql.spelling import double, type_name

type Floats = NDArray[np.float64]

# Stands for the log of 0, because not every database has infinities.
_IMPOSSIBLE = -1e30
# PostgreSQL raises an error where EXP would underflow, which it does below about -745.
_LEAST_EXPONENT = -700
_SHORT_DECIMALS = 6


def posterior(
    query: Query, formula: SumOfTables, attributes: Sequence[Attribute]
) -> tuple[str, list[str]]:
    """Add the steps that score a row. Returns its class's code and each class's probability."""
    dialect = query.dialect
    keys = _keys(query, [axes for axes, _ in formula.terms], attributes)
    prior, tables = _compact(formula.log_prior), [_compact(table) for _, table in formula.terms]
    sums = []
    for label, start in enumerate(prior):
        cells = (table[..., label].ravel() for table in tables)
        found = [
            _look_up(dialect, *pair) for pair in zip(cells, keys, strict=True) if pair[0].any()
        ]
        sums.append(chained("+", [_double(dialect, start), *found]))
    scores = query.add(sums)

    if any((table == _IMPOSSIBLE).any() for table in tables):
        possible, *scores = query.add([f"{greatest(dialect, scores)} > {_IMPOSSIBLE / 2}", *scores])
        pairs = zip(scores, prior, strict=True)
        scores = query.add([case([(possible, score)], double(start)) for score, start in pairs])
    top, *scores = query.add([greatest(dialect, scores), *scores])
    gaps = (f"{score} - {top}" for score in scores)
    odds = query.add([case([(f"{gap} > {_LEAST_EXPONENT}", f"EXP({gap})")], 0) for gap in gaps])

    reaching = ((f"{each} >= {double(1 - TIE)}", label) for label, each in enumerate(odds[:-1]))
    winner, whole, *odds = query.results([case(reaching, len(odds) - 1), chained("+", odds), *odds])
    return winner, [f"{each} / {whole}" for each in odds]


def _keys(query: Query, tables: Sequence[Axes], attributes: Sequence[Attribute]) -> list[str]:
    """A row's place in each of the flattened tables."""
    unseen = {
        axis.attribute: (axis.length if axis.cell_of is None else len(axis.cell_of)) - 1
        for axes in tables
        for axis in axes
    }
    columns = query.read([attributes[at] for at in unseen])
    names = query.add(
        [each.code(last) for each, last in zip(columns, unseen.values(), strict=True)]
    )
    codes, keys = dict(zip(unseen, names, strict=True)), []
    for axes in tables:
        parts = []
        for at, axis in enumerate(axes):
            code, stride = codes[axis.attribute], math.prod(shape(axes[at + 1 :]))
            if axis.cell_of is None:
                parts.append(code if stride == 1 else f"{code} * {stride}")
            else:
                parts.append(_look_up(query.dialect, np.multiply(axis.cell_of, stride), code))
        keys.append(chained("+", parts))
    return query.add(keys)


def _compact(logs: Floats) -> Floats:
    """Log scores that give the same probabilities, and take less text to write."""
    if not np.isfinite(logs).all():
        return np.maximum(logs, _IMPOSSIBLE)
    # Only differences between classes count, so the first class needs no table.
    gaps = logs - logs[..., :1]
    # Subtraction leaves noise in the last digit of numbers that were short.
    short = gaps.round(_SHORT_DECIMALS)
    return short if np.allclose(short, gaps, rtol=0, atol=TIE / 200) else gaps


def _look_up(dialect: Dialect, table: NDArray[np.generic], key: str) -> str:
    is_float = table.dtype.kind == "f"
    # Only Spark reads a list of numbers without exponents as decimals, and adds them as such.
    spell = double if is_float and dialect.name in ("spark", "databricks") else repr
    numbers = list(map(spell, table.tolist()))
    name = type_name(dialect, "DOUBLE" if is_float else "INTEGER")
    if dialect.element:
        return dialect.element.format(",".join(numbers), key, type=name)
    # SQLite has no arrays, but it can step straight to a number of fixed width among bytes.
    width = max(map(len, numbers))
    row = f"CAST('{''.join(number.ljust(width) for number in numbers)}' AS BLOB)"
    size = f"({width} * LENGTH(CAST('0' AS BLOB)))"  # Twice the width in a UTF-16 database.
    return f"CAST(SUBSTR({row}, {key} * {size} + 1, {size}) AS {name})"


def _double(dialect: Dialect, value: float) -> str:
    return f"CAST({double(value)} AS {type_name(dialect, 'DOUBLE')})"
