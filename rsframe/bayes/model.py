"""The fitted classifier."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack, overload

import numpy as np
import polars as pl

from rsframe.analysis import approximations
from rsframe.batch.guard import warn_if_broken
from rsframe.batch.report import Report
from rsframe.batch.scoring import score_parquet
from rsframe.bayes import explanation, naive, storage
from rsframe.bayes.learned import Learned
from rsframe.bayes.predictor import ModelPredictor
from rsframe.binning.bins import Bins
from rsframe.columns import free_name
from rsframe.counting.arguments import Columns
from rsframe.counting.universe import CLASS
from rsframe.display import plots
from rsframe.display.document import Block, Displayed
from rsframe.display.phrases import value_text
from rsframe.display.text import counted
from rsframe.dtypes import is_text
from rsframe.encoding.inputs import inputs_of
from rsframe.errors import listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
from rsframe.io.source import ReadOptions, SourceLike, open_source, scan
from rsframe.measures.rules import share
from rsframe.options import require_number
from rsframe.prediction.options import ScoreOptions
from rsframe.prediction.scoring import open_for_scoring, score_source


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A classifier whose log score is a prior plus a sum of table look-ups. `fit` makes one."""

    _learned: Learned
    left_out: Mapping[str, str]
    """The columns that a default `by` left out, each with the reason."""

    @property
    def classes(self) -> list[Any]:
        """The classes, in sorted order."""
        return self._learned.decision.classes.to_list()

    @property
    def attributes(self) -> list[str]:
        """The columns that scoring needs."""
        return [attribute.name for attribute in self._learned.attributes]

    @property
    def decision(self) -> list[str]:
        """The names of the decision columns."""
        return list(self._learned.decision.names)

    @property
    def method(self) -> str:
        """Either "naive" or "granular"."""
        return "naive" if self._learned.recipe is None else "granular"

    @property
    def ignored(self) -> list[str]:
        """The identifiers, dates and nested columns that a default `by` left out."""
        return list(self.left_out)

    @property
    def bins(self) -> Bins:
        """The cuts of the numeric columns."""
        return Bins.among(self._learned.attributes)

    @cached_property
    def _predictor(self) -> ModelPredictor:
        return ModelPredictor(self._learned)

    @property
    def fingerprint(self) -> str:
        """A digest of all that is saved, which names the model in the files that it scores."""
        return self._predictor.fingerprint

    def priors(self) -> pl.DataFrame:
        """For each class, the columns of `DecisionTable.priors` and the `prior` in use.

        A model whose prior did not need granules has only `frequency` and `prior`.
        """
        decision, classes = self._learned.decision, self._learned.classes.lazy()
        if "lower" in self._learned.classes:
            table = approximations.priors(decision, classes)
        else:
            size = approximations.SIZE
            table = approximations.by_class(decision, classes, frequency=share(size, size.sum()))
        used = pl.Series(free_name("prior", decision.names), self._learned.prior)
        return table.collect().with_columns(used)

    def likelihoods(self) -> pl.DataFrame:
        """`attribute`, `value` (as text), the decision, `count`, and the smoothed `likelihood`."""
        learned, n_classes = self._learned, len(self.classes)
        schema = {"attribute": pl.String, "value": pl.String, CLASS: pl.Int64}
        parts = [pl.DataFrame(schema=schema | {"count": pl.Int64, "likelihood": pl.Float64})]
        tables = zip(learned.attributes, learned.value_counts, learned.strengths, strict=True)
        for attribute, counts, strength in tables:
            seen = np.flatnonzero(counts.any(axis=1))
            values = attribute.decode(pl.lit(pl.Series(np.repeat(seen, n_classes))))
            dtype = attribute.listing.dtype
            parts.append(
                pl.select(
                    pl.lit(attribute.name).alias("attribute"),
                    (values.cast(pl.String) if is_text(dtype) else value_text(values, dtype)).alias(
                        "value"
                    ),
                    pl.Series(CLASS, np.tile(np.arange(n_classes), len(seen))),
                    count=counts[seen].ravel(),
                    likelihood=naive.likelihoods(counts, strength).ravel(),
                )
            )
        own = {
            name: pl.col(name).alias(free_name(name, self.decision)) for name in parts[0].columns
        }
        attribute_name, value, _, *figures = own.values()
        classes = learned.decision.columns(pl.col(CLASS))
        table = pl.concat(parts, how="vertical_relaxed")
        return table.select(attribute_name, value, *classes, *figures)

    def terms(self) -> pl.DataFrame:
        """The model's tables, ranked: `term`, the `cells` that hold rows, and `influence`.

        Influence is the mean size, over the training rows, of the term's push for or against
        the row's own class, in nats.
        """
        return explanation.ranked_terms(self._learned)

    @overload
    def score(
        self, frame: pl.DataFrame, keep: Columns | None = None, **options: Unpack[ScoreOptions]
    ) -> pl.DataFrame: ...
    @overload
    def score(
        self,
        frame: pl.LazyFrame | PathLike,
        keep: Columns | None = None,
        **options: Unpack[ScoreOptions],
    ) -> pl.LazyFrame: ...
    @overload
    def score(
        self, frame: SourceLike, keep: Columns | None = None, **options: Unpack[ScoreOptions]
    ) -> pl.DataFrame | pl.LazyFrame: ...
    def score(
        self, frame: SourceLike, keep: Columns | None = None, **options: Unpack[ScoreOptions]
    ) -> pl.DataFrame | pl.LazyFrame:
        """The kept columns, `prediction`, and `p_<class>` for each class, in the rows' order.

        The result is lazy for a LazyFrame or a path. Null and unseen values are skipped.

        Parameters
        ----------
        keep
            The columns to carry over: all by default, and none for `[]`.
        prefix
            Goes before the name of each new column.
        thresholds, target_class
            Add `calibrated`, a probability checked on held-out rows, and a `verdict` on it. For
            `target_class` that is accept, defer or reject. Without one it is accept or defer,
            for the predicted class.
        explain
            Add this many columns `reason_1`, `reason_2`, ...: the conditions that speak most for
            the prediction.
        max_unknown
            A frame in memory draws a warning if a column's share of null and unseen values has
            risen by more than this since training. The default is 0.5, and 1 never warns.
        **read
            Options of `rs.scan`.

        Examples
        --------
        >>> from rsframe import fit
        >>> model = fit(pl.DataFrame({"a": [0, 0, 1], "y": ["no", "no", "yes"]}), "y")
        >>> model.score(pl.DataFrame({"a": [1, None]}))["prediction"].to_list()
        ['yes', 'no']
        """
        rest = dict(options)
        source = open_for_scoring(frame, rest)
        max_unknown = require_number("max_unknown", rest.pop("max_unknown", 0.5), 0, 1)
        scored = score_source(self._predictor, source, keep, **rest)
        if isinstance(scored, pl.DataFrame) and max_unknown < 1:
            warn_if_broken(self._predictor, source)
        return scored

    def score_parquet(
        self, source: SourceLike, target: PathLike, keep: Columns | None = None, **options: Any
    ) -> Report:
        """Score files into one `.parquet` file, or into a folder that mirrors them.

        Takes the options of `score` and `rs.scan`, and `resume`, `max_unknown`, `progress` and
        `client`. Returns a report of the run.
        """
        return score_parquet(self._predictor, source, target, keep, **options)

    def explain(self, frame: SourceLike, **read: Unpack[ReadOptions]) -> pl.DataFrame:
        """`row`, `term`, `condition` and `score_<class>`: the prior and each term, for each row.

        A row's scores add up to its log score, and the softmax of that is its probabilities.
        """
        source = open_source(frame, **read)
        inputs = inputs_of(self._learned.attributes, source)
        with source.reading(inputs.needs):
            return explanation.explain(
                self._predictor.scorer, inputs.frame, inputs.columns
            ).collect()

    def plot(self, frame: SourceLike, row: int = 0, **read: Unpack[ReadOptions]) -> plots.Figure:
        """A plotly figure of the `explain` of one row."""
        return plots.explanation(self.explain(scan(frame, **read).slice(row, 1)))

    def save(self, path: PathLike) -> None:
        """Write the model as one Parquet file, which `rs.load` reads."""
        counts, header = storage.to_saved(self._learned)
        write_saved(path, "model", counts, header | {"left_out": dict(self.left_out)})

    @classmethod
    def from_saved(cls, counts: pl.LazyFrame, header: dict[str, Any]) -> Model:
        return cls(storage.from_saved(counts.collect(), header), header["left_out"])

    def _blocks(self) -> list[Block]:
        rows = counted(self._learned.classes["size"].sum(), "row")  # type: ignore[arg-type]
        kind = "Naive" if self.method == "naive" else "Granular naive"
        width = counted(len(self.attributes), "attribute")
        lines = [f"{kind} Bayes model of {listing(self.decision)}, from {rows} and {width}"]
        lines += [f"Left out {name!r}: {reason}" for name, reason in self.left_out.items()]
        return ["\n".join(lines), self.priors(), self.terms()]
