"""What a batch-scoring run did."""

import json
from dataclasses import dataclass

import polars as pl

from rsframe.display.document import Block, Displayed
from rsframe.display.text import counted


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayed):
    """The result of `score_parquet`."""

    target: str
    model: str
    """The model's fingerprint, which is also in each output's footer."""
    rows: int
    files: int
    skipped: int
    """How many of the files were right already, and left alone by `resume`."""
    removed: int
    """How many stale parts of earlier runs were removed."""
    empty_rows: int
    """How many rows of text files held only separators, and have no score."""
    predicted: pl.DataFrame
    """For each `class`, its `rows` and `share` of the predictions, and its `training_share`."""
    columns: pl.DataFrame
    """For each `column`, its `psi`, the shares `null` and `unseen`, and `training_null`."""
    worst_file: str | None
    """The input in which a column's share of unknown values has risen most, if it has in any."""
    warnings: tuple[str, ...]
    """The warnings that the run gave."""

    def to_json(self) -> str:
        """All the fields as one JSON object, with each frame as a list of rows."""
        frames = {"predicted": self.predicted.to_dicts(), "columns": self.columns.to_dicts()}
        return json.dumps(vars(self) | frames, indent=2, default=str)

    def _blocks(self) -> list[Block]:
        lines = [f"Scored {counted(self.rows, 'row')} into {self.target}"]
        if self.files > 1:
            lines[0] += f" ({counted(self.files, 'file')})"
        if self.skipped:
            lines.append(f"Skipped {counted(self.skipped, 'finished file')}")
        if self.removed:
            lines.append(f"Removed {counted(self.removed, 'stale part')}")
        if self.empty_rows:
            lines.append(f"Left out {counted(self.empty_rows, 'row')} of only separators")
        if self.worst_file:
            lines.append(f"Unknown values rose most in {self.worst_file}")
        columns = self.columns.sort("psi", "unseen", descending=True, maintain_order=True)
        return ["\n".join(lines), self.predicted, columns]
