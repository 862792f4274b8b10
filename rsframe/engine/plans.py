"""The files that a LazyFrame reads, which only its serialised tree lists in full."""

import json
import pickletools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Scans:
    """What a plan is known to read."""

    locations: tuple[str, ...] = ()
    """The paths, globs and folders of Polars' own scans, as they were given."""
    mentions: tuple[str, ...] = ()
    """Every string that its Python scans hold. An Arrow dataset's files are among them."""
    is_opaque: bool = False
    """Whether it may read something else, perhaps a stream that can be read only once."""
    is_legible: bool = True
    """Whether it could be serialised at all. An open file or a lambda may prevent that."""


def scans_of(plan: pl.LazyFrame) -> Scans:
    """Find a plan's scans without running it."""
    text = _WithoutRows()
    try:
        plan._ldf.serialize_json(text)
    except pl.exceptions.PolarsError:
        return Scans(is_opaque=True, is_legible=False)
    locations: list[str] = []
    pickles: list[list[int]] = []

    def visit(node: dict[str, Any]) -> dict[str, Any]:
        match node:
            case {"sources": {"Paths": list(paths)}}:
                locations.extend(path["inner"] for path in paths)
            case {"scan_fn": list(content)} | {"dataset_object": list(content)}:
                pickles.append(content)
        return node

    try:
        json.loads(b"".join(text.chunks), object_hook=visit)
    except RecursionError:
        return Scans(is_opaque=True, is_legible=False)
    mentions = [word for content in pickles for word in _strings(bytes(content))]
    return Scans(tuple(locations), tuple(mentions), is_opaque=bool(pickles))


class _WithoutRows:
    """A file that leaves out most bytes of the frames in a plan, which may be gigabytes."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self._in_frame = False

    def write(self, chunk: bytes) -> int:
        if chunk.translate(None, b"0123456789,") or b"," not in chunk:
            self.chunks.append(chunk)
            recent = b"".join(self.chunks[-2:])
            self._in_frame = recent.rpartition(b"[")[0].endswith(b'"df":')
        elif self._in_frame:
            self.chunks.append(chunk[: chunk.index(b",")] + chunk[chunk.rindex(b",") :])
        else:
            self.chunks.append(chunk)
        return len(chunk)

    def flush(self) -> None:
        pass


def _strings(content: bytes) -> Iterator[str]:
    # Polars puts a few bytes of its own before the pickle, which starts with its protocol.
    with suppress(ValueError):
        for _, argument, _ in pickletools.genops(content[content.index(b"\x80") :]):
            if isinstance(argument, str):
                yield argument
