"""A query as steps of helper columns, which never meet the table's own or reach the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rsframe.encoding.attribute import Attribute
from rsframe.errors import LimitError
from rsframe.sql.columns import Column, reading
from rsframe.sql.dialects import Dialect
from rsframe.sql.expressions import concatenated
from rsframe.sql.spelling import identifier

# Where helper columns stand beside the table's, whose names are unknown, they need unlikely names.
_UNLIKELY = "rsframe_7f3a_"


@dataclass
class Query:
    """Steps, each of which reads only the step before it. The first reads the table, as `t`."""

    dialect: Dialect
    steps: list[dict[str, str]] = field(default_factory=list)

    def add(self, expressions: Sequence[str]) -> list[str]:
        """Compute expressions once, and return the names by which the next step reads them."""
        self._require_room(len(expressions))
        stem = f"{_UNLIKELY * bool(self.dialect.exclude)}{chr(ord('a') + len(self.steps))}"
        step = {f"{stem}{at}": expression for at, expression in enumerate(expressions)}
        if step:
            self.steps.append(step)
        return list(step)

    def read(self, attributes: Sequence[Attribute]) -> list[Column]:
        """The first step, which takes these attributes' columns from the table."""
        dialect = self.dialect
        names = self.add([reading(dialect, each, self._column(each.name)) for each in attributes])
        return [Column(dialect, *pair) for pair in zip(attributes, names, strict=True)]

    def text(self, table: str, keep: Sequence[str] | None, outputs: Mapping[str, str]) -> str:
        """The query that gives the kept columns, or all for None, and then the outputs."""
        dialect = self.dialect
        self._require_room(len(outputs))
        kept = ["t.*"] if keep is None else [self._column(name) for name in keep]
        named = {identifier(dialect, name): output for name, output in outputs.items()}
        if dialect.exclude:
            rows, carried = table, "*"
            for step in self.steps:
                rows = f"(\n{_select([carried], step)}\nFROM {rows} AS t\n)"
                carried = dialect.exclude.format(", ".join(step))
            return f"{_select([carried] if keep is None else kept, named)}\nFROM {rows} AS t"

        # A lateral subquery is run for each row of the table, and has a scope of its own.
        rows = ""
        for step in self.steps:
            source = rows and f"\nFROM {rows} AS s"
            rows = f"(\n{_select([], step)}{source}{dialect.fence}\n)"
        join = self._as_json(rows) if dialect.name == "sqlite" else f"LATERAL {rows}"
        return f"{_select(kept, named)}\nFROM {table} AS t\nCROSS JOIN {join} AS s"

    def results(self, expressions: Sequence[str]) -> list[str]:
        """The last step, which holds only numbers and text. Returns how the outputs read them."""
        names = self.add(expressions)
        if self.dialect.name == "sqlite":
            return [f"JSON_EXTRACT(s.value, '$[{at}]')" for at in range(len(names))]
        return names if self.dialect.exclude else [f"s.{name}" for name in names]

    def _as_json(self, rows: str) -> str:
        """SQLite has no LATERAL, but the argument of a table function can read the row."""
        items = [part for name in self.steps[-1] for part in ("','", f"JSON_QUOTE({name})")][1:]
        array = concatenated(self.dialect, ["'[['", *items, "']]'"])
        return f"JSON_EACH((\nSELECT {array}\nFROM {rows}\n))"

    def _column(self, name: str) -> str:
        return f"t.{identifier(self.dialect, name)}"

    def _require_room(self, columns: int) -> None:
        if columns > self.dialect.most_columns:
            raise LimitError(
                f"The query needs {columns:,} columns at once, and {self.dialect.name} allows "
                f"{self.dialect.most_columns:,}. Fit on fewer attributes or classes."
            )


def _select(first: Sequence[str], named: Mapping[str, str]) -> str:
    columns = [*first, *(f"{expression} AS {name}" for name, expression in named.items())]
    return "SELECT\n  " + ",\n  ".join(columns)
