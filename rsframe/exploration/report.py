"""An exploration as text, a page or JSON."""

import json
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

import polars as pl
import polars.selectors as cs

from rsframe.display.document import Block, Displayed
from rsframe.display.page import as_page
from rsframe.display.text import counted
from rsframe.exploration import story, wording
from rsframe.exploration.results import Results
from rsframe.io.atomic import PathLike, replacing


class Exploration(Results, Displayed):
    """A report on what determines a decision. `explore` makes one; print it to read it.

    Its attributes are those of `Results`.
    """

    @property
    def summary(self) -> list[str]:
        """The main findings, as sentences."""
        return wording.summary(self)

    def to_html(self, path: PathLike) -> None:
        """Write the report with its figures as one page, which works offline."""
        origin = [PurePath(self.files[0]).name] if len(self.files) == 1 else []
        size = [counted(self.rows, "row"), counted(len(self.table.attributes), "column")]
        sections = story.sections(self, "In short")
        page = as_page(story.title(self), " · ".join(origin + size), sections)
        with replacing(path, self.files) as temporary:
            temporary.write_text(page, encoding="utf-8")

    def to_json(self) -> str:
        """The results as one JSON object, under their attributes' names. A frame is a list of
        objects.
        """
        plain = [
            "summary",
            "decision",
            "rows",
            "undecided",
            "repeats",
            "searched_rows",
            "tested_rows",
        ]
        frames = {
            "findings": self.findings,
            "approximations": self.approximations,
            "tolerant_approximations": self.tolerant_approximations,
            "priors": self.priors,
            "importance": self.importance,
            "reduct": self.reduct.steps,
            "algorithm": self.algorithm.rules.drop(cs.by_name(self.algorithm.attributes)),
            "reasons": self.reasons.rules.drop(cs.by_name(self.reasons.attributes)),
            "accuracy": self.accuracy,
            "terms": self.terms,
        }
        results = {name: getattr(self, name) for name in (*plain, "sampled", "tolerance")}
        results["views"] = [asdict(view) for view in self.views]
        results |= {name: _records(frame) for name, frame in frames.items()}
        results["evaluation"] = {
            "metrics": _records(self.evaluation.metrics),
            "confusion": _records(self.evaluation.confusion),
        }
        return json.dumps(results, indent=2, allow_nan=False)

    def _blocks(self) -> list[Block]:
        return story.sections(self, story.title(self))


def _records(frame: pl.DataFrame) -> Any:
    # By way of Polars, which knows how to spell dates, decimals and NaN in JSON.
    return json.loads(frame.with_columns(cs.binary().as_expr().bin.encode("hex")).write_json())
