"""Results to standard output or a file, and notes to standard error."""

import json
import sys
from collections.abc import Sequence
from typing import Literal

import polars as pl
import polars.selectors as cs

import rsframe as rs
from rsframe.display.document import Block, as_text
from rsframe.display.formats import format_of, write_table
from rsframe.display.page import as_page
from rsframe.display.spreadsheet import as_csv
from rsframe.display.text import printable
from rsframe.errors import import_extra, listing
from rsframe.io.atomic import output_path, refuse_inputs, replacing

type Format = Literal["table", "csv", "json"]
_SAVED = ".rough"


def note(message: str) -> None:
    """Say something that is not the result."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def note_bins(binned: list[str]) -> None:
    """Say which columns were binned."""
    if binned:
        note(f"Binned {listing(binned)}. To take values as they are, add --discretize none.")


def check_output(output: str | None, inputs: Sequence[str], *, saves_rules: bool = False) -> None:
    """Refuse, before the work, an output that could not be written."""
    if output:
        refuse_inputs([output_path(output)], inputs)
        if not (saves_rules and output.lower().endswith(_SAVED)):
            format_of(output)


def deliver(
    result: pl.DataFrame | pl.LazyFrame,
    output: str | None,
    form: Format,
    readable: Sequence[Block] | None = None,
) -> None:
    """Write a result to the file that `check_output` has passed, or else print it."""
    if output:
        write_table(result, output)
        note(f"Wrote {output}")
    else:
        emit(result.lazy().collect(), form, readable)


def deliver_rules(
    algorithm: rs.DecisionAlgorithm, output: str | None, form: Format, readable: Sequence[Block]
) -> None:
    """As `deliver`, but a name that ends in .rough saves the rule set itself."""
    if output and output.lower().endswith(_SAVED):
        algorithm.save(output)
        note(f"Saved the rule set as {output}")
    else:
        deliver(algorithm.rules.drop(cs.by_name(algorithm.attributes)), output, form, readable)


def write_page(path: str, title: str, blocks: Sequence[Block]) -> None:
    """Write text and figures as one HTML page."""
    page = as_page(title, "", blocks)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
    note(f"Wrote {path}")


def check_page(path: str | None, inputs: Sequence[str]) -> None:
    """Refuse, before the work, a page that could not be written."""
    if path:
        refuse_inputs([output_path(path)], inputs)
        import_extra("plotly", "plot")


def show(*blocks: Block, most_rows: int = sys.maxsize) -> None:
    """Print text and tables for a reader."""
    print(as_text(blocks, most_rows))


def emit(result: pl.DataFrame, form: Format, readable: Sequence[Block] | None = None) -> None:
    """Print a result. A reader gets `readable` instead, if it is given."""
    if form == "csv":
        text = as_csv(result)
        if sys.stdout.isatty():
            text = "\n".join(map(printable, text.split("\n")))
        sys.stdout.write(text)
    elif form == "json":
        result = result.with_columns(cs.binary().bin.encode("hex"))
        print(json.dumps(json.loads(result.write_json()), indent=2))
    else:
        show(*(readable or [result]))
