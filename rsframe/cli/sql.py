"""`rsframe sql`."""

import sys

import rsframe as rs
from rsframe.cli.inputs import load_saved
from rsframe.cli.options import (
    Names,
)
from rsframe.cli.output import (
    show,
)
from rsframe.cli.parsing import given
from rsframe.errors import OptionError


def sql(
    model: str,
    /,
    table: str | None = None,
    *,
    dialect: str = "duckdb",
    keep: Names = None,
    outputs: Names = None,
    prefix: str | None = None,
    otherwise: str | None = None,
    filters: bool = False,
) -> None:
    """Print a saved model or rule set as one SQL query.

    Parameters
    ----------
    model
        A saved model or rule set.
    table
        The table that the query reads.
    dialect
        duckdb, sqlite, postgres, bigquery, databricks, mysql, snowflake or spark.
    keep
        The columns to carry over: all by default, and none if no name follows.
    outputs
        Only these of the new columns, such as prediction or p_yes.
    prefix
        Goes before the name of each new column.
    otherwise
        For a rule set, the class of a row that no rule matches.
    filters
        For a rule set, print each rule's WHERE condition on a line instead.
    """
    options = given({"keep": keep, "outputs": outputs, "prefix": prefix, "otherwise": otherwise})
    if filters:
        if options:
            raise OptionError("--filters gives conditions, so it takes no option for the columns.")
        query = "\n".join(load_saved(model, rs.DecisionAlgorithm).sql_filters(dialect=dialect))
    elif table is None:
        raise OptionError("Name the table that the query reads, as in --table applicants.")
    else:
        saved = load_saved(model, rs.Model, rs.DecisionAlgorithm)
        query = saved.to_sql(table, dialect=dialect, **options)
    # Escaping a value would change the query, so that is done only for a person's eyes.
    (show if sys.stdout.isatty() else print)(query)
