"""The query that scores a table with any predictor, and the conditions of a rule set."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from rsframe.encoding.decision import Decision
from rsframe.errors import ColumnError, OptionError
from rsframe.options import require_known
from rsframe.prediction.formula import Clause, SumOfTables
from rsframe.prediction.outputs import Outputs, chosen_outputs, refuse_clashes
from rsframe.prediction.predictor import Predictor
from rsframe.sql.columns import Column, reading
from rsframe.sql.dialects import Dialect, dialect_named
from rsframe.sql.expressions import case, chained
from rsframe.sql.query import Query
from rsframe.sql.rules import election
from rsframe.sql.spelling import identifier, literals, table_name
from rsframe.sql.tables import posterior


def to_sql(
    predictor: Predictor,
    table: str,
    dialect: str = "duckdb",
    *,
    keep: str | Iterable[str] | None = None,
    outputs: Outputs = None,
    prefix: str = "",
    **options: Any,
) -> str:
    """One SELECT statement that gives the kept columns of a table, and then its scores."""
    target, formula, decision = dialect_named(dialect), predictor.formula, predictor.decision
    query, kept, known = Query(target), _names(keep), ["dialect", "keep", "outputs", "prefix"]

    if isinstance(formula, SumOfTables):
        require_known(options, known)
        winner, probabilities = posterior(query, formula, predictor.attributes)
        names = [f"p_{label}" for label in decision.labels()]
        _refuse_same_names(names, "Rename one of the classes.", folds_case=False)
        others = dict(zip(names, probabilities, strict=True))
    else:
        require_known(options, [*known, "otherwise"])
        otherwise = options.get("otherwise")
        fallback = None if otherwise is None else decision.position(otherwise)
        offered = {name: name for name in ("prediction", "certainty", "rules")}
        wanted = chosen_outputs(offered, outputs, prefix)
        outputs, with_numbers = list(wanted), "rules" in wanted.values()
        winner, certainty, numbers = election(query, formula, fallback, numbers=with_numbers)
        others = {"certainty": certainty, "rules": numbers}

    columns: dict[str, str] = {}
    for name, output in chosen_outputs({"prediction": winner} | others, outputs, prefix).items():
        is_class = name == f"{prefix or ''}prediction"
        columns |= _prediction(target, decision, name, output) if is_class else {name: output}
    read = [attribute.name for attribute in predictor.attributes]
    carried = read if kept is None else kept
    refuse_clashes(columns, carried)
    _refuse_same_names(read, "Rename one, and fit again.", folds_case=target.folds_case)
    advice = "Choose one with outputs or keep, or give the new columns a prefix."
    _refuse_same_names([*carried, *columns], advice, folds_case=target.folds_case)
    return query.text(table_name(target, table), kept, columns)


def sql_filters(premises: Sequence[Sequence[Clause]], dialect: str = "duckdb") -> list[str]:
    """For each rule's clauses, a WHERE condition on the raw columns."""
    target = dialect_named(dialect)
    read = {clause.attribute.name: None for clauses in premises for clause in clauses}
    _refuse_same_names(read, "Rename one, and fit again.", folds_case=target.folds_case)

    @cache
    def test(clause: Clause) -> str:
        attribute = clause.attribute
        values = reading(target, attribute, identifier(target, attribute.name))
        return Column(target, attribute, values).meets(clause)

    return [chained("AND", [test(each) for each in clauses], "TRUE") for clauses in premises]


def _prediction(dialect: Dialect, decision: Decision, name: str, code: str) -> dict[str, str]:
    """The class that a code stands for. Several decision columns make a struct, or stay apart."""
    parts = {
        part.name: case(enumerate(literals(dialect, part, part.name)), "NULL", code)
        for part in decision.frame()
    }
    if len(parts) == 1:
        return {name: parts.popitem()[1]}
    if not dialect.struct:
        return {f"{name}_{part}": value for part, value in parts.items()}
    fields = ", ".join(f"{identifier(dialect, part)} := {value}" for part, value in parts.items())
    return {name: case([(f"{code} IS NOT NULL", dialect.struct.format(fields))], "NULL")}


def _names(keep: object) -> list[str] | None:
    if keep is None:
        return None
    names = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    if not all(isinstance(name, str) for name in names):
        raise OptionError(f"In a query, keep takes the names of columns, not {keep!r}.")
    return list(dict.fromkeys(map(str, names)))


def _refuse_same_names(names: Iterable[str], advice: str, *, folds_case: bool) -> None:
    """Refuse two names of which the database would silently read one for the other."""
    seen: dict[str, str] = {}
    for name in names:
        key = name.lower() if folds_case else name
        if key in seen:
            raise ColumnError(
                f"The database takes {seen[key]!r} and {name!r} as one name. {advice}"
            )
        seen[key] = name
