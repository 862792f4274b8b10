"""An exploration as text, a page, a workbook or JSON."""

import json
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.analysis.induction.algorithm import DecisionAlgorithm
from rsframe.display.document import Block, Displayed
from rsframe.display.formats import write_table
from rsframe.display.page import as_page
from rsframe.display.text import counted
from rsframe.errors import OptionError
from rsframe.exploration import story, wording
from rsframe.exploration.results import Results
from rsframe.io.atomic import PathLike, replacing
from rsframe.urls import shown


class Exploration(Results, Displayed):
    """A report on where a class is common and what explains it. `explore` makes one.

    Print it to read it. Its figures and tables are its attributes.
    """

    @property
    def summary(self) -> list[str]:
        """The main findings, as sentences."""
        return wording.summary(self)

    def to_html(self, path: PathLike) -> None:
        """Write the report with its figures as one page, which works offline."""
        origin = [PurePath(shown(self.files[0])).name] if len(self.files) == 1 else []
        size = [counted(self.rows, "row"), counted(len(self.table.attributes), "column")]
        page = as_page(
            story.title(self), " · ".join(origin + size), story.sections(self, "In short")
        )
        with replacing(path, self.files) as temporary:
            temporary.write_text(page, encoding="utf-8")

    def to_excel(self, path: PathLike) -> None:
        """Write the report's tables as a workbook, a sheet each."""
        if PurePath(path).suffix.lower() != ".xlsx":
            raise OptionError(f"A workbook's name ends in .xlsx, and {path} does not.")
        summary = {"summary": pl.DataFrame({"summary": self.summary})}
        write_table(summary | self._tables(), path, self.files)

    def to_json(self) -> str:
        """The results as one JSON object, under their attributes' names.

        A frame is a list of objects. This runs the cross-validation, if nothing has yet.
        """
        plain = ["summary", "decision", "rows", "undecided", "repeats", "tolerance", "sampled"]
        results = {name: getattr(self, name) for name in (*plain, "searched_rows", "tested_rows")}
        results["target"] = self._rows.prepared.survey.decision.labels()[self._target_code]
        results["views"] = [asdict(view) for view in self.views]
        frames = self._tables() | {
            "tolerant_approximations": self.tolerant_approximations,
            "reduct": self.reduct.steps,
            "algorithm": _without_lists(self.algorithm),
            "reasons": _without_lists(self.reasons),
            "accuracy": self.accuracy,
        }
        results |= {name: _records(frame) for name, frame in frames.items()}
        results["evaluation"] = {
            "metrics": _records(self.evaluation.metrics),
            "confusion": _records(self.evaluation.confusion),
        }
        return json.dumps(results, indent=2, allow_nan=False)

    def _tables(self) -> dict[str, pl.DataFrame]:
        """The tables behind the printed report."""
        gains = {} if self._trial.target is None else {"gains": self.held_out.gains()}
        return {
            "segments": _without_lists(self.segments),
            "importance": self.importance,
            "rates": self.rates,
            "findings": self.findings,
            "held_out": self.held_out.metrics.drop("repeat"),
            **gains,
            "terms": self.terms,
            "dependency": pl.DataFrame(map(asdict, self.views)),
            "approximations": self.approximations,
            "priors": self.priors,
        }

    def _blocks(self) -> list[Block]:
        return story.sections(self, story.title(self))


def _without_lists(algorithm: DecisionAlgorithm) -> pl.DataFrame:
    return algorithm.rules.drop(cs.by_name(algorithm.attributes))


def _records(frame: pl.DataFrame) -> Any:
    # By way of Polars, which knows how to spell dates, decimals and NaN in JSON.
    return json.loads(frame.with_columns(cs.binary().as_expr().bin.encode("hex")).write_json())
