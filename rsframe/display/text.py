"""Frames and numbers as plain text."""

import polars as pl

MOST_ROWS = 20


def printable(text: str) -> str:
    r"""Text with control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def number(value: float) -> str:
    """A count in full, or a measure to four significant digits.

    >>> number(1234567), number(2 / 3), number(1.0), number(0.99999)
    ('1,234,567', '0.6667', '1', '0.99999')
    """
    if isinstance(value, int) or 1_000 <= abs(value) < 1e15:
        return f"{round(value):,}"
    # A certainty of 1 means that there is no exception, so nothing less may print as 1.
    texts = (f"{value:.{digits}g}" for digits in range(4, 13))
    return next((text for text in texts if text != "1"), "1")


def counted(amount: float, noun: str) -> str:
    """An amount with its noun.

    >>> counted(1, "rule"), counted(1200, "class")
    ('1 rule', '1,200 classes')
    """
    plural = "" if amount == 1 else "es" if noun.endswith("s") else "s"
    return f"{number(amount)} {noun}{plural}"


def cells(frame: pl.DataFrame) -> list[list[str]]:
    """The header and then each row, as text."""
    body = [[_cell(value) for value in row] for row in frame.iter_rows()]
    return [[printable(name) for name in frame.columns], *body]


def remainder(rows: int, shown: int) -> list[str]:
    """A line for the rows that were left out, if any were."""
    return [f"... and {rows - shown:,} more"] if rows > shown else []


def text_table(frame: pl.DataFrame, most_rows: int = MOST_ROWS) -> str:
    """Aligned columns under their names.

    >>> print(text_table(pl.DataFrame({"test": ["+", "-"], "size": [480, 1420]})))
    test   size
    +       480
    -     1,420
    """
    rows = cells(frame.head(most_rows))
    pads = [str.rjust if dtype.is_numeric() else str.ljust for dtype in frame.dtypes]
    widths = [max(map(len, texts)) for texts in zip(*rows, strict=True)]
    lines = [
        "  ".join(pad(text, width) for text, pad, width in zip(row, pads, widths, strict=True))
        for row in rows
    ]
    return "\n".join([*map(str.rstrip, lines), *remainder(frame.height, most_rows)])


def _cell(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return number(value) if isinstance(value, int | float) else printable(str(value))
