"""The source of a cross-validation: in a fixed order, and with its column of folds set apart."""

from collections.abc import Sequence
from dataclasses import replace
from tempfile import TemporaryFile, gettempdir

import polars as pl

from rsframe.bayes.training import training_universe
from rsframe.columns import column, free_name
from rsframe.counting.arguments import Columns, resolve
from rsframe.counting.universe import Universe, open_universe
from rsframe.errors import OptionError
from rsframe.io.atomic import writing
from rsframe.io.source import Source


def open_rows(
    source: Source,
    folds: int | str | pl.Expr,
    decision: Columns | None,
    by: Columns | None,
    prior_by: Columns | None,
    weight: str | pl.Expr | None,
) -> tuple[Source, Universe | None]:
    """The source to fit on and, if a column gives the folds, the universe of that column."""
    used = [*training_universe(source, decision, by, prior_by, weight)[0].needs]
    if not isinstance(folds, str | pl.Expr):
        return _run_once(source, used), None
    labels = resolve(source, folds, "folds")
    if len(labels) != 1:
        raise OptionError("folds takes one column. Combine several with pl.concat_str.")
    ((name, values),) = labels.items()
    assert decision is not None
    bare = open_universe(source, decision, [], weight=weight)
    values = values.alias(free_name(name, bare.decision_names))
    source = _run_once(source, used + values.meta.root_names())
    labelled = open_universe(source, decision, values, weight=weight)
    hidden = labelled.needs.keys() - bare.needs if by is None else ()
    return replace(source, columns=tuple(n for n in source.columns if n not in hidden)), labelled


def _run_once(source: Source, used: Sequence[str]) -> Source:
    """A query's rows in a fixed order. Folds go by position, and a join may reorder every run."""
    if not isinstance(query := source.data, pl.LazyFrame):
        return source
    # Parquet holds each repeated text once, and later passes cast only its dictionaries.
    with source.reading(), writing(f"a scratch file in {gettempdir()}"), TemporaryFile() as file:
        wanted = query.select(map(column, dict.fromkeys(used)))
        wanted.sink_parquet(file, compression="uncompressed", statistics=False)
        file.seek(0)
        rows = pl.scan_parquet(file)
    # The unused columns stay in name, for the arguments that mention them.
    schema = query.collect_schema()
    blanks = (pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in used)
    return replace(source, data=rows.with_columns(blanks).select(map(column, schema)))
