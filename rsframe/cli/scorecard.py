"""`rsframe scorecard`."""

from functools import partial

import polars as pl

import rsframe as rs
from rsframe.cli.inputs import load_saved
from rsframe.cli.options import Names, TableFile
from rsframe.cli.output import Format, check_output, check_page, deliver, write_page
from rsframe.display.document import Plot, Table
from rsframe.errors import OptionError, listing


def scorecard(
    model: str,
    /,
    *,
    target_class: str | None = None,
    html: str | None = None,
    term: Names = None,
    output: TableFile = None,
    format: Format = "table",
) -> None:
    """Show a saved model as a table of conditions and scores.

    Parameters
    ----------
    model
        A saved model.
    target_class
        The class whose log odds the scores add up to. By default the rarer of two.
    html
        Also write a figure of each term, as one page that works offline.
    term
        Draw only these terms.
    output
        Write the table to this .parquet, .csv, .ndjson, .arrow or .xlsx file instead.
    format
        How to print the table.
    """
    fitted = load_saved(model, rs.Model)
    check_output(output, [model])
    check_page(html, [model])
    if term and not html:
        raise OptionError("--term picks the figures of a page. Add --html FILE.")
    card = fitted.scorecard(target_class)
    if html:
        names = term or fitted.terms()["term"]
        figures = [Plot(partial(fitted.plot_term, name, target_class)) for name in names]
        write_page(html, f"The terms of the model of {listing(fitted.decision)}", figures)
    # A condition names its term, and is too wide to stand before the figures.
    readable = card.select("rows", "rate", "score", pl.col("condition").fill_null(pl.col("term")))
    deliver(card, output, format, [Table(readable, ["rate"])])
