"""Transform files row by row into one Parquet file, or a folder that mirrors them."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import polars as pl

from rsframe.batch.mirror import Mirror, part_names, survey
from rsframe.batch.outputs import Job, Output, Stamp, footer, read_stamp, write_outputs
from rsframe.batch.pieces import Piece, joined, measure
from rsframe.batch.tasks import write_all
from rsframe.errors import WriteError
from rsframe.io.atomic import PathLike, output_path, refuse_inputs, replacing, sink, writing
from rsframe.io.listing import is_hidden, is_url, named_format, without_query
from rsframe.io.saved import is_saved
from rsframe.io.source import Source
from rsframe.runtime.cluster import slots
from rsframe.runtime.progress import Advance
from rsframe.runtime.runtime import Runtime

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Outcome:
    """The files that hold a job's result, and how many were skipped or removed on the way."""

    files: tuple[Path, ...]
    skipped: int
    removed: int


@dataclass(frozen=True)
class Batch:
    """A job whose inputs are measured and whose target is checked. Nothing is written yet."""

    job: Job
    pieces: list[Piece]
    target: Output | Mirror
    client: "Client | None"

    def run(
        self, *, resume: bool = False, progress: bool | None = None, label: str = "Writing"
    ) -> Outcome:
        """Write the result. With `resume`, files that already hold it are left alone."""
        rows = sum(piece.rows for piece in self.pieces)
        with Runtime(progress=progress).step(label, rows, "rows") as advance:
            if isinstance(self.target, Mirror):
                return self._fill_folder(self.target, resume, advance)
            return self._fill_file(self.target, resume, advance)

    def _fill_file(self, output: Output, resume: bool, advance: Advance | None) -> Outcome:
        finished = resume and read_stamp(output.path) == output.stamp
        if finished:
            if advance:
                advance(output.rows)
        elif self.client is None:
            write_outputs(self.job, [output], advance)
        else:
            self._join_from_workers(output, advance)
        return Outcome((output.path,), int(finished), 0)

    def _join_from_workers(self, output: Output, advance: Advance | None) -> None:
        with (
            replacing(output.path) as temporary,
            TemporaryDirectory(prefix=".rsframe-", dir=temporary.parent) as scratch,
        ):
            parts = [
                Output(Path(scratch, f"{at}.parquet"), (piece,), {})
                for at, piece in enumerate(self.pieces)
            ]
            write_all(self.job, parts, self.client, advance)
            paths = [part.path for part in parts]
            whole = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
            sink(whole, temporary, footer(output.stamp))

    def _fill_folder(self, mirror: Mirror, resume: bool, advance: Advance | None) -> Outcome:
        staging = mirror.staging if mirror.has_earlier_output else None
        pending, staged = [], []
        for name, output in mirror.outputs.items():
            finished = resume and mirror.earlier.get(name) == output.stamp
            if staging and not finished:
                staged.append(name)
                output = replace(output, path=staging / name)
                finished = resume and read_stamp(output.path) == output.stamp
            if not finished:
                pending.append(output)
            elif advance:
                advance(output.rows)
        try:
            write_all(self.job, pending, self.client, advance)
        finally:
            mirror.tidy()
        mirror.publish(staged)
        files = tuple(output.path for output in mirror.outputs.values())
        return Outcome(files, len(files) - len(pending), len(mirror.stale))


def plan_batch(source: Source, target: PathLike, job: Job, client: "Client | None" = None) -> Batch:
    """Check all that can be checked before the long work.

    A `target` that ends in ``.parquet`` is one file, unless it is a folder already.
    """
    path = output_path(target)
    spelled = os.fspath(target)
    one_file = spelled.lower().endswith(".parquet") and not path.is_dir()
    _refuse_target(source, path, one_file)
    pieces = measure(source, job.needs, slots(client))
    schema = job.transform(joined(pieces[:1]).frame(job.needs)).collect_schema()
    options = {name: value for name, value in source.options.items() if name != "storage_options"}
    # Passing through JSON makes the stamp equal to one that is read back.
    stamp = json.loads(json.dumps(dict(job.stamp)))
    stamp["settings"] = _digest([sorted(options.items()), schema])
    if one_file:
        output = Output(path, tuple(pieces), stamp | {"state": _state(pieces)})
        return Batch(job, pieces, output, client)
    outputs = {
        name: _part_output(path, name, piece, stamp)
        for name, piece in zip(part_names(pieces), pieces, strict=True)
    }
    refuse_inputs((output.path for output in outputs.values()), source.files)
    with writing(path):
        return Batch(job, pieces, survey(path, outputs), client)


def _part_output(folder: Path, name: str, piece: Piece, stamp: Stamp) -> Output:
    stamp = stamp | {"part": name, "input": None, "root": None, "state": _state([piece])}
    omit: list[str] = []
    for part in piece.source.parts:
        stamp |= {"input": without_query(part.path), "root": part.root}
        omit += [key for key in part.partition if key not in part.schema]
    return Output(folder / name, (piece,), stamp, tuple(omit))


def _state(pieces: Sequence[Piece]) -> str:
    """Tells these inputs from any others. What has no state to go by is new in every run."""
    return _digest(
        [
            (piece.path, [part.rows for part in piece.source.parts], piece.state or os.urandom(16))
            for piece in pieces
        ]
    )


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _may_read(frame: pl.LazyFrame, path: Path) -> bool:
    """A plan does not list all its files, so only earlier output that it does not name is safe."""
    stamps = list(map(read_stamp, path.rglob("*.parquet") if path.is_dir() else [path]))
    mention = path.name + (os.sep if path.is_dir() else "")
    return {} in stamps or (any(stamps) and mention in frame.explain(optimized=False))


def _refuse_target(source: Source, path: Path, one_file: bool) -> None:
    """Refuse a target that would replace an input, or be read as one by the next run."""
    refuse_inputs([path], source.files)
    if one_file and is_saved(path):
        raise WriteError(f"Cannot write {path}: it is a saved model or table. Choose another name.")
    if isinstance(source.data, pl.LazyFrame) and _may_read(source.data, path):
        raise WriteError(
            f"Cannot write {path}: the LazyFrame may be reading it. Choose another name, or remove "
            "it if it holds no input."
        )
    if not one_file and not path.exists() and named_format(path.name) not in (None, "parquet"):
        raise WriteError(f"Cannot write {path}: output is Parquet. Name a .parquet file or folder.")
    for folder in {Path(file).parent for file in source.files if not is_url(file)}:
        if folder.resolve().is_relative_to(path):
            raise WriteError(f"Cannot write to {path}: it holds inputs. Choose another folder.")
    for location in source.locations:
        folder = Path(location).expanduser().resolve()
        if path.is_relative_to(folder) and not any(map(is_hidden, path.relative_to(folder).parts)):
            raise WriteError(
                f"Cannot write {path}: it is inside the input {location}, whose readers would "
                "then see each row twice. Choose a place outside it."
            )
