"""What several commands start from: a counted table, or a saved model or rule set."""

from dataclasses import dataclass
from typing import Any

import rsframe as rs
from rsframe.analysis.granulation import count_table
from rsframe.cli.options import Binning, ColumnOptions, ScaleOptions
from rsframe.cli.output import note, note_bins
from rsframe.cli.parsing import column_or_sql
from rsframe.errors import DataError, ReadError, listing
from rsframe.io.source import Source
from rsframe.preparation.route import Request
from rsframe.preparation.screening import Reason
from rsframe.runtime.runtime import Runtime


@dataclass(frozen=True, eq=False)
class CountedTable:
    """The table of the columns that a model would use, and the columns left out of it."""

    table: rs.DecisionTable
    left_out: dict[str, Reason]

    @classmethod
    def of(
        cls,
        source: Source,
        columns: ColumnOptions,
        scale: ScaleOptions,
        missing: str = "value",
        relation: rs.Relation | None = None,
        binning: Binning = "auto",
    ) -> CountedTable:
        options = columns.arguments(source, binning)
        if relation is not None and columns.discretize is None:
            # A relation compares its columns' own values.
            compared = [*relation.gain, *relation.cost, *relation.within]
            options["nominal"] = list(dict.fromkeys([*(columns.nominal or ()), *compared]))
        request = Request(**options, missing="drop" if missing == "drop" else "value")
        with scale.arguments() as where:
            table, left_out = count_table(source, request, Runtime.of(**where))
        if table._counts.decision.classes.is_empty():
            raise DataError(f"No row has a value for {listing(table.decision)}.")
        return cls(table, left_out)

    def announced(self) -> rs.DecisionTable:
        """The table, after notes of the columns that were left out or binned."""
        for name, reason in self.left_out.items():
            note(f"Left out {name!r}: {reason}. To use it, name it in --by.")
        note_bins(list(self.table.bins.cuts))
        return self.table


def load_saved(path: str, *kinds: type) -> Any:
    """A saved file of one of the kinds that a command can use."""
    saved = rs.load(path)
    if not isinstance(saved, kinds):
        names = {rs.Model: "a model", rs.DecisionAlgorithm: "a rule set"}
        held = next((name for kind, name in names.items() if isinstance(saved, kind)), "a table")
        raise ReadError(f"{path} holds {held}, not {' or '.join(names[kind] for kind in kinds)}.")
    return saved


def true_classes(
    saved: rs.Model | rs.DecisionAlgorithm, decision: list[str] | None, source: Source
) -> Any:
    """The `decision` that labels a source's rows. A saved one that was SQL is named by its text."""
    known = saved._predictor.decision
    found = [column_or_sql(text, source) for text in decision or known.names]
    return found if decision or not all(isinstance(each, str) for each in found) else None
