"""Results to standard output, and notes to standard error."""

import json
import sys
from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl
import polars.selectors as cs

from rsframe.display.document import Block, as_text
from rsframe.display.spreadsheet import as_csv
from rsframe.display.text import printable

Format: TypeAlias = Literal["table", "csv", "json"]


def note(message: str) -> None:
    """Say something that is not the result."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def show(*blocks: Block, most_rows: int = sys.maxsize) -> None:
    """Print text and tables for a reader."""
    print(as_text(blocks, most_rows))


def emit(result: pl.DataFrame, form: Format, readable: Sequence[Block] | None = None) -> None:
    """Print a result. A reader gets `readable` instead, if it is given."""
    if form == "csv":
        sys.stdout.write(as_csv(result))
    elif form == "json":
        result = result.with_columns(cs.binary().bin.encode("hex"))
        print(json.dumps(json.loads(result.write_json()), indent=2))
    else:
        show(*(readable or [result]))
