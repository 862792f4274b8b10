"""Refuse a target that would replace an input, or that the next run would read as one."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch
from glob import has_magic
from itertools import takewhile
from pathlib import Path

from rsframe.batch.outputs import Output, read_stamp
from rsframe.display.formats import PARQUET
from rsframe.engine.plans import Scans
from rsframe.errors import WriteError
from rsframe.io.atomic import refuse_inputs
from rsframe.io.listing import is_hidden, plain_location
from rsframe.io.source import Source
from rsframe.urls import is_url


def refuse_overlap(source: Source, scans: Scans, target: Path, outputs: Sequence[Output]) -> None:
    """Check a target's files against a source, and against the `scans` of its LazyFrame."""
    scanned = [plain_location(location) for location in scans.locations]
    files = [*source.files, *source.behind, *scanned, *filter(os.path.isfile, scans.mentions)]
    refuse_inputs((output.path for output in outputs), files)
    starts = {*(Path(file).parent for file in files if not is_url(file)), *map(Path, scanned)}
    if target.is_dir() and any(start.resolve().is_relative_to(target) for start in starts):
        raise WriteError(f"Cannot write to {target}: it holds inputs. Choose another folder.")
    for location in (*source.locations, *scanned):
        root, pattern = _split(location)
        # Polars' own scans do not skip hidden names.
        skips = location not in scanned and not any(map(is_hidden, pattern))
        for output in outputs if target.is_relative_to(root) or root.is_relative_to(target) else ():
            names = output.path.parts[len(root.parts) :]
            is_read = output.path.is_relative_to(root) and _matches(pattern, names)
            if is_read and not (skips and any(map(is_hidden, names))):
                raise WriteError(
                    f"Cannot write {target}: it is inside the input {location}, whose readers "
                    "would then see each row twice. Choose a place outside it."
                )
    if scans.is_opaque:
        _refuse_unless_rerun(scans, target, outputs[0])


def _refuse_unless_rerun(scans: Scans, target: Path, output: Output) -> None:
    """A plan that does not list all its files may replace only the output of a like job."""
    for path in target.rglob("*.parquet") if target.is_dir() else filter(Path.exists, [target]):
        stamp = read_stamp(path) or {}
        # Only Parquet has a stamp to tell earlier output by.
        may_be_ours = bool(stamp) or output.format != PARQUET
        is_alike = stamp.get("settings") == output.stamp["settings"]
        if not (may_be_ours if scans.is_legible else is_alike):
            raise WriteError(
                f"Cannot write {target}: the LazyFrame may be reading it. Choose another name, or "
                "remove it if it holds no input."
            )
        if not output.rows:
            raise WriteError(
                f"The LazyFrame has no rows, as happens to a stream that was read before, so "
                f"{target} is left as it is. Open the stream again, or remove the old output."
            )


def _split(location: str) -> tuple[Path, tuple[str, ...]]:
    """The folder or file that a location starts from, and the names after its first wildcard."""
    path = Path(location).expanduser()
    plain = path.parts if path.exists() else [*takewhile(lambda n: not has_magic(n), path.parts)]
    return Path(*plain).resolve(), path.parts[len(plain) :]


def _matches(pattern: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a glob matches a path, or a folder above it."""
    if not pattern or not names:
        return not pattern
    if pattern[0] == "**":
        return _matches(pattern[1:], names) or _matches(pattern, names[1:])
    return fnmatch(names[0], pattern[0]) and _matches(pattern[1:], names[1:])
