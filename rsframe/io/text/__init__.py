"""Text and Excel files, as people really save them, to typed LazyFrames."""

from rsframe.io.text.options import EXCEL_SUFFIXES, TEXT_SUFFIXES, TextOptions
from rsframe.io.text.scan import scan_text, text_columns

__all__ = ["EXCEL_SUFFIXES", "TEXT_SUFFIXES", "TextOptions", "scan_text", "text_columns"]
