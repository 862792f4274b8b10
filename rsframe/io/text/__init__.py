"""Text, ARFF and Excel files, as people really save them, to typed LazyFrames.

`open_files` reads headers. `scan_files` then profiles the cells (`kinds`, `profile`), and chooses
a type for each column (`readings`).
"""

from rsframe.io.text.files import TextFile
from rsframe.io.text.kinds import as_cells, tidy
from rsframe.io.text.opening import open_files
from rsframe.io.text.options import EXCEL_SUFFIXES, TEXT_SUFFIXES, TextOptions
from rsframe.io.text.scan import Typing, read_as, scan_files

__all__ = [
    "EXCEL_SUFFIXES",
    "TEXT_SUFFIXES",
    "TextFile",
    "TextOptions",
    "Typing",
    "as_cells",
    "open_files",
    "read_as",
    "scan_files",
    "tidy",
]
