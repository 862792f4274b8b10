"""Text and Excel files, as people really save them, to typed LazyFrames."""

from rsframe.io.text.kinds import tidy, tidy_cells
from rsframe.io.text.options import EXCEL_SUFFIXES, TEXT_SUFFIXES, TextOptions
from rsframe.io.text.scan import TextScan, column_names, read_as, scan_files

__all__ = [
    "EXCEL_SUFFIXES",
    "TEXT_SUFFIXES",
    "TextOptions",
    "TextScan",
    "column_names",
    "read_as",
    "scan_files",
    "tidy",
    "tidy_cells",
]
