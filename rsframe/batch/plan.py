"""Transform files row by row into one Parquet file, or a folder that mirrors them."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from rsframe.batch.mirror import Mirror, claimed, make_folder, part_names
from rsframe.batch.outputs import Job, Output, Stamp, footer, read_stamp, write_outputs
from rsframe.batch.portions import Portion, grouped, joined, measure
from rsframe.batch.target import refuse_overlap
from rsframe.engine.plans import Scans
from rsframe.engine.trees import digest
from rsframe.errors import WriteError
from rsframe.io.atomic import PathLike, output_path, replacing, sink
from rsframe.io.listing import named_format
from rsframe.io.saved import is_saved
from rsframe.io.source import Source
from rsframe.runtime.cluster import has_other_users, run_each, slots
from rsframe.runtime.progress import Advance
from rsframe.urls import shown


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
    portions: list[Portion]
    target: Output | Mirror

    @property
    def rows(self) -> int:
        return sum(portion.rows for portion in self.portions)

    def run(self, *, resume: bool = False) -> Outcome:
        """Write the result. With `resume`, files that already hold it are left alone."""
        with self.job.runtime.step("Scoring", self.rows, "rows") as advance:
            if isinstance(self.target, Mirror):
                return self._fill_folder(self.target, resume, advance)
            finished = resume and read_stamp(self.target.path) == self.target.stamp
            if finished:
                advance(self.rows)
            else:
                self._fill_file(self.target, advance)
            return Outcome((self.target.path,), int(finished), 0)

    def _fill_file(self, output: Output, advance: Advance) -> None:
        with replacing(output.path) as temporary:
            if self.job.runtime.client is None:
                return write_outputs(self.job, [output], advance, into=temporary)
            scratch = temporary.with_suffix(".parts")
            parts = [
                Output(scratch / f"{at}.parquet", (portion,), {})
                for at, portion in enumerate(self.portions)
            ]
            try:
                self._write_parts(parts, advance)
                paths = [part.path for part in parts]
                with self.job.streaming():
                    whole = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
                    sink(whole, temporary, footer(output.stamp))
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _fill_folder(self, mirror: Mirror, resume: bool, advance: Advance) -> Outcome:
        staging = mirror.staging if mirror.has_earlier_output else None
        pending, staged = [], []
        for name, output in mirror.outputs.items():
            finished = resume and mirror.earlier.get(name) == output.stamp
            if staging and not finished:
                staged.append(name)
                output = replace(output, path=staging / name)
                finished = resume and read_stamp(output.path) == output.stamp
            if finished:
                advance(output.rows)
            else:
                pending.append(output)
        with mirror.tidied():
            self._write_parts(pending, advance)
        mirror.publish(staged)
        files = tuple(output.path for output in mirror.outputs.values())
        return Outcome(files, len(files) - len(pending), len(mirror.stale))

    def _write_parts(self, parts: Sequence[Output], advance: Advance) -> None:
        """Write outputs of one portion each, small neighbours in one task."""
        client = self.job.runtime.client
        # Workers make no folders, so one that outlives Ctrl-C cannot bring a removed one back.
        is_shared = client is not None and has_other_users(client)
        for folder in {part.path.parent for part in parts}:
            make_folder(folder, is_shared)
        spans = grouped([part.portions[0] for part in parts])
        tasks = [parts[span.start : span.stop] for span in spans]
        if client is None:
            for task in tasks:
                write_outputs(self.job, task, advance)
        else:
            for task, _ in run_each(client, "score", partial(write_outputs, self.job), tasks):
                advance(sum(part.rows for part in task))


@contextmanager
def planned(source: Source, scans: Scans, target: PathLike, job: Job) -> Iterator[Batch]:
    """Check all that can be checked before the long work, and keep other runs out of a folder.

    A `target` that ends in ``.parquet`` is one file, unless it is a folder already.
    """
    path, client = output_path(target), job.runtime.client
    one_file = os.fspath(target).lower().endswith(".parquet") and not path.is_dir()
    if one_file and is_saved(path):
        raise WriteError(f"Cannot write {path}: it is a saved model or table. Choose another name.")
    if not one_file and not path.exists() and named_format(path.name) not in (None, "parquet"):
        raise WriteError(f"Cannot write {path}: output is Parquet. Name a .parquet file or folder.")
    with nullcontext() if one_file else claimed(path, bool(client and has_other_users(client))):
        portions = measure(source, job.needs, slots(client))
        stamp = _stamp(job, joined(portions[:1]))
        if one_file:
            output = Output(path, tuple(portions), stamp | {"state": _state(portions)})
            refuse_overlap(source, scans, path, [output])
            yield Batch(job, portions, output)
        else:
            named = zip(part_names(portions), portions, strict=True)
            outputs = {name: _part_output(path, name, portion, stamp) for name, portion in named}
            refuse_overlap(source, scans, path, list(outputs.values()))
            yield Batch(job, portions, Mirror.found(path, outputs, source))


def _stamp(job: Job, source: Source) -> Stamp:
    schema = job.transform(source.frame(job.needs)).collect_schema()
    options = {name: value for name, value in source.options.items() if name != "storage_options"}
    where = [] if source.where is None else [digest(source.where) or os.urandom(16)]
    # Passing through JSON makes the stamp equal to one that is read back.
    stamp: Stamp = json.loads(json.dumps(dict(job.stamp)))
    return stamp | {"settings": _digest([sorted(options.items()), schema, *where])}


def _part_output(folder: Path, name: str, portion: Portion, stamp: Stamp) -> Output:
    stamp = stamp | {"part": name, "input": None, "root": None, "state": _state([portion])}
    omit: list[str] = []
    for part in portion.source.parts:
        stamp |= {"input": shown(part.path), "root": part.root}
        omit += [key for key in part.partition if key not in part.schema]
    return Output(folder / name, (portion,), stamp, tuple(omit))


def _state(portions: Sequence[Portion]) -> str:
    """Tells these inputs from any others. What has no state to go by is new in every run."""
    return _digest(
        [
            (each.path, [part.rows for part in each.source.parts], each.state or os.urandom(16))
            for each in portions
        ]
    )


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
