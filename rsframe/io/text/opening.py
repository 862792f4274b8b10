"""Open a file by its suffix, and give several files' columns one spelling."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rsframe.engine.faults import reading_file
from rsframe.io.text.arff import open_arff
from rsframe.io.text.delimited import open_delimited
from rsframe.io.text.excel import open_sheet
from rsframe.io.text.files import TextFile
from rsframe.io.text.options import EXCEL_SUFFIXES, TextOptions, check_options


def open_files(paths: Sequence[str | Path], options: TextOptions) -> list[TextFile]:
    """Read each file's header. Names that differ only in case are one, unless a file has both."""
    check_options(options)
    files: list[TextFile] = []
    for path in paths:
        files.append(_open(Path(path), options, files[-1] if files else None))
    headers = dict.fromkeys(tuple(file.header.names.values()) for file in files)
    spellings = {name.casefold(): name for names in reversed(headers) for name in names}
    for names in headers:
        folded = Counter(name.casefold() for name in names)
        spellings = {key: name for key, name in spellings.items() if folded[key] < 2}

    def respelled(file: TextFile) -> TextFile:
        names = {at: spellings.get(name.casefold(), name) for at, name in file.header.names.items()}
        return replace(file, header=replace(file.header, names=names))

    return list(map(respelled, files)) if len(headers) > 1 else files


def _open(path: Path, options: TextOptions, previous: TextFile | None) -> TextFile:
    with reading_file(str(path)):
        if path.suffix.lower() in EXCEL_SUFFIXES:
            return open_sheet(path, options)
        is_arff = path.name.lower().endswith((".arff", ".arff.gz", ".arff.zst"))
        return open_arff(path, options) if is_arff else open_delimited(path, options, previous)
