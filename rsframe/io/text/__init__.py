"""Text and Excel files, as people really save them, to typed LazyFrames."""

from rsframe.io.text.header import tidy
from rsframe.io.text.kinds import tidy_cells
from rsframe.io.text.options import EXCEL_SUFFIXES, TEXT_SUFFIXES, TextOptions
from rsframe.io.text.scan import (
    TextScan,
    column_names,
    read_as,
    scan_files,
    scan_text,
    text_columns,
)

__all__ = [
    "EXCEL_SUFFIXES",
    "TEXT_SUFFIXES",
    "TextOptions",
    "TextScan",
    "column_names",
    "read_as",
    "scan_files",
    "scan_text",
    "text_columns",
    "tidy",
    "tidy_cells",
]
