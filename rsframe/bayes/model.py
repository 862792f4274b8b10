"""The fitted classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack, overload

import numpy as np
import polars as pl

from rsframe.analysis import approximations
from rsframe.batch.drift import drift
from rsframe.batch.guard import warn_if_broken
from rsframe.batch.report import Report
from rsframe.batch.scoring import score_parquet
from rsframe.bayes import explanation, storage, tables
from rsframe.bayes.learned import Learned
from rsframe.bayes.predictor import ModelPredictor
from rsframe.binning.bins import Bins
from rsframe.columns import free_name
from rsframe.counting.arguments import Columns
from rsframe.display import plots
from rsframe.display.document import Block, Displayed, Table
from rsframe.display.text import counted
from rsframe.encoding.inputs import inputs_of
from rsframe.errors import OptionError, listing
from rsframe.io.atomic import PathLike
from rsframe.io.saved import write_saved
from rsframe.io.source import ReadOptions, SourceLike, open_source, scan
from rsframe.measures.rules import share
from rsframe.options import require_number
from rsframe.prediction.options import ScoreOptions
from rsframe.prediction.scoring import open_for_scoring, score_source
from rsframe.sql.scoring import to_sql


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
        return self._learned.method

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

    def terms(self) -> pl.DataFrame:
        """The model's tables, ranked: `term`, the `cells` that hold rows, and `influence`.

        Influence is the mean size, over the training rows, of the term's effect on the row's own
        class, in nats.
        """
        return tables.ranked_terms(self._predictor.wording)

    def scorecard(self, target_class: Any = None) -> pl.DataFrame:
        """The whole model as a table: the prior, and then a line for each condition of each term.

        `term` and `condition` are those of `explain`. `rows` counts the training rows that meet
        the condition, `rate` is the target class's share of them, and `score` is what the
        condition adds to the log odds of that class. With two classes, the scores of the lines
        that a row meets add up to its log odds.

        Parameters
        ----------
        target_class
            By default the rarer of two classes. With three or more, the default is a card for
            each class, told apart by a last column `class`.

        Examples
        --------
        >>> from rsframe import fit
        >>> rows = pl.DataFrame({"debt": ["high"] * 2 + ["low"] * 4, "bad": [1, 1, 0, 0, 0, 0]})
        >>> card = fit(rows, "bad", method="naive").scorecard()
        >>> for condition, rate, score in card.select("condition", "rate", "score").rows():
        ...     print(condition, rate and round(rate, 2), round(score, 2))
        None 0.33 -0.69
        debt = high 1.0 1.5
        debt = low 0.0 -1.2
        debt is null or unseen None 0.0
        """
        wording, classes = self._predictor.wording, self._learned.decision.classes
        if target_class is not None or len(classes) <= 2:
            return tables.scorecard(wording, [self._target(target_class)])[0]
        cards = pl.concat(tables.scorecard(wording, range(len(classes))))
        codes = pl.int_range(cards.height, eager=True) // (cards.height // len(classes))
        return cards.with_columns(classes.gather(codes).alias("class"))

    def plot_term(self, term: str | Sequence[str], target_class: Any = None) -> plots.Figure:
        """A plotly figure of one term's lines of the scorecard, over the rows behind them.

        Parameters
        ----------
        term
            A name from `terms()`, or a list of the term's attributes.
        target_class
            By default the rarest class.
        """
        wording, target = self._predictor.wording, self._target(target_class)
        found, label = tables.find_term(wording, term), self._learned.decision.labels()[target]
        cells = tables.term_cells(wording, found, target)
        return plots.term_effect(cells, wording.attributes(found), label)

    def _target(self, target_class: Any) -> int:
        """The code of the named class, or else of the rarest, which is the last if several tie."""
        if target_class is not None:
            return self._learned.decision.position(target_class)
        frequencies = self._learned.frequencies
        return int(np.flatnonzero(frequencies == frequencies.min())[-1])

    def likelihoods(self) -> pl.DataFrame:
        """`attribute`, `value` (as text), the decision, `count`, and the smoothed `likelihood`.

        Only a naive model has likelihoods. `scorecard` shows a model of either method.
        """
        if self.method != "naive":
            raise OptionError(
                "A granular model does not score by likelihoods. scorecard() shows its tables, "
                'and fit(..., method="naive") makes a model that has them.'
            )
        return tables.likelihoods(self._learned)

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
        target_class
            The class that verdicts and reasons are about. By default it is each row's prediction.
        thresholds
            Add `calibrated`, the class's probability as checked on held-out rows, and a `verdict`
            on it: accept, defer or reject. A predicted class is never rejected.
        explain
            Add this many columns `reason_1`, `reason_2`, ...: the conditions that speak most for
            the class, or null where fewer do.
        outputs
            Only these of the new columns, in this order, named with or without the prefix. The
            others are not computed.
        max_unknown
            A frame in memory draws a warning if a column's share of null and unseen values has
            risen by more than this since training. The default is 0.5, and 1 never warns.
        **read
            Options of `rs.scan`.

        Examples
        --------
        >>> from rsframe import fit
        >>> model = fit(pl.DataFrame({"a": [0, 0, 1] * 10, "y": ["no", "no", "yes"] * 10}), "y")
        >>> model.score(pl.DataFrame({"a": [1, None]}))["prediction"].to_list()
        ['yes', 'no']
        """
        rest = dict(options)
        source = open_for_scoring(frame, rest)
        max_unknown = require_number("max_unknown", rest.pop("max_unknown", 0.5), 0, 1)
        scored = score_source(self._predictor, source, keep, **rest)
        if isinstance(scored, pl.DataFrame):
            warn_if_broken(self._predictor, source, max_unknown)
        return scored

    def score_parquet(
        self, source: SourceLike, target: PathLike, keep: Columns | None = None, **options: Any
    ) -> Report:
        """Score rows into files, in order and in bounded memory, and return a report of the run.

        A failure leaves earlier output whole, and no partial file.

        Parameters
        ----------
        source
            Anything that `rs.scan` opens: a frame, a file, a glob, a folder or a list of files.
        target
            One file if it ends in ``.parquet``, and otherwise a folder that mirrors the inputs.
        keep, prefix, target_class, thresholds, explain, outputs
            As in `score`. `keep` takes columns as they are, not expressions.
        resume
            Skip the files that the same model and options have made from the same input.
        max_unknown
            Write nothing, and raise `DriftError`, if a column's share of null and unseen values
            has risen by more than this since training, in a batch or a file of at least 100 rows.
            The default is 0.5, and 1 accepts any batch.
        memory_limit, client, progress
            As in `rs.fit`. A Dask client's workers must share the caller's file system.
        **read
            Options of `rs.scan`.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from rsframe import fit
        >>> model = fit(pl.DataFrame({"a": [0, 0, 1], "y": ["no", "no", "yes"]}), "y")
        >>> with TemporaryDirectory() as folder:
        ...     model.score_parquet(pl.DataFrame({"a": [0, 1, 1]}), folder).rows
        3
        """
        return score_parquet(self._predictor, source, target, keep, **options)

    def drift(self, source: SourceLike, **options: Any) -> pl.DataFrame:
        """How far each column of new rows has moved from the training rows.

        Gives each `column` its population stability index `psi`, its shares of `null` and `unseen`
        values, and its `training_null`. An index under 0.1 is stable, and one over 0.25 is high.
        The options are `memory_limit`, `progress` and those of `rs.scan`.

        Examples
        --------
        >>> from rsframe import fit
        >>> rows = pl.DataFrame({"a": ["x", "y"] * 2, "y": [0, 1] * 2})
        >>> model = fit(rows, "y", method="naive")
        >>> model.drift(rows).rows()
        [('a', 0.0, 0.0, 0.0, 0.0)]
        """
        return drift(self._predictor, source, **options)

    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        keep: str | Sequence[str] | None = None,
        outputs: str | Sequence[str] | None = None,
        prefix: str = "",
    ) -> str:
        """One SELECT statement that scores a table in a database as `score` does.

        It gives the table's columns, `prediction` and each `p_<class>`. Needs the `sql` extra.

        Parameters
        ----------
        table
            The name of a table or view, such as `applicants` or `sales.applicants`.
        dialect
            "duckdb", "sqlite", "postgres", "bigquery", "databricks", "mysql", "snowflake" or
            "spark".
        keep, outputs, prefix
            As for `score`, except that `keep` takes only names.
        """
        return to_sql(self._predictor, table, dialect, keep=keep, outputs=outputs, prefix=prefix)

    def explain(self, frame: SourceLike, **read: Unpack[ReadOptions]) -> pl.DataFrame:
        """`row`, `term`, `condition` and `score_<class>`: the prior and each term, for each row.

        A row's scores add up to its log score, and the softmax of that is its probabilities.
        """
        source = open_source(frame, **read)
        inputs = inputs_of(self._learned.attributes, source)
        scorer, wording = self._predictor.scorer, self._predictor.wording
        with source.reading(inputs.needs):
            return explanation.explain(scorer, wording, inputs.frame, inputs.columns).collect()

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
        kind = "Naive Bayes" if self.method == "naive" else "Granular"
        width = counted(len(self.attributes), "attribute")
        lines = [f"{kind} model of {listing(self.decision)}, from {rows} and {width}"]
        lines += [f"Left out {name!r}: {reason}" for name, reason in self.left_out.items()]
        blocks: list[Block] = ["\n".join(lines)]
        if (held_out := self._learned.performance) is not None:
            figures = {
                f"on {counted(held_out.rows, 'held-out row')}": ["this model", "guessing"],
                "accuracy": [held_out.accuracy, held_out.guess_accuracy],
                "log loss": [held_out.log_loss, held_out.guess_log_loss],
            }
            blocks.append(Table(pl.DataFrame(figures), shares=["accuracy"]))
        return [*blocks, self.priors(), self.terms()]
