"""Transform files row by row into one file, or a folder of Parquet files that mirrors them."""

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from rsframe.batch.mirror import Mirror, claimed, make_folder, part_names
from rsframe.batch.outputs import (
    COUNTED,
    Job,
    Output,
    Stamp,
    read_counts,
    read_stamp,
    write_counted,
    write_outputs,
)
from rsframe.batch.portions import Portion, grouped, joined, measure
from rsframe.batch.target import refuse_overlap
from rsframe.display.formats import FORMATS
from rsframe.engine.plans import Scans
from rsframe.engine.trees import digest
from rsframe.errors import WriteError, listing
from rsframe.io.atomic import PathLike, output_path, replacing
from rsframe.io.listing import named_format
from rsframe.io.saved import is_saved
from rsframe.io.source import Source
from rsframe.runtime.cluster import has_other_users, run_each, slots
from rsframe.runtime.progress import Advance
from rsframe.urls import shown


@dataclass(frozen=True)
class Outcome:
    """What a job wrote, and how many files were skipped or removed on the way."""

    counts: Counter[str]
    files: int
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
            if resume and read_stamp(self.target.path) == self.target.stamp:
                advance(self.rows)
                return Outcome(read_counts(self.target.path), 1, 1, 0)
            return Outcome(self._fill_file(self.target, advance), 1, 0, 0)

    def _fill_file(self, output: Output, advance: Advance) -> Counter[str]:
        with replacing(output.path) as temporary:
            if self.job.runtime.client is None:
                return write_outputs(self.job, [output], advance, into=temporary)
            scratch = temporary.with_suffix(".parts")
            parts = [
                Output(scratch / f"{at}.parquet", (portion,), {}, omit=())
                for at, portion in enumerate(self.portions)
            ]
            try:
                self._write_parts(parts, advance)
                paths = [part.path for part in parts]
                with self.job.streaming():
                    whole = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
                    return write_counted(whole, output, temporary, None)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _fill_folder(self, mirror: Mirror, resume: bool, advance: Advance) -> Outcome:
        staging = mirror.staging if mirror.has_earlier_output else None
        pending, staged, counts = [], [], Counter[str]()
        for name, output in mirror.outputs.items():
            finished = resume and mirror.earlier.get(name) == output.stamp
            if staging and not finished:
                staged.append(name)
                output = replace(output, path=staging / name)
                finished = resume and read_stamp(output.path) == output.stamp
            if finished:
                advance(output.rows)
                counts.update(read_counts(output.path))
            else:
                pending.append(output)
        with mirror.tidied():
            counts += self._write_parts(pending, advance)
        mirror.publish(staged)
        files = len(mirror.outputs)
        return Outcome(counts, files, files - len(pending), len(mirror.stale))

    def _write_parts(self, parts: Sequence[Output], advance: Advance) -> Counter[str]:
        """Write outputs of one portion each, small neighbours in one task."""
        client = self.job.runtime.client
        # Workers make no folders, so one that outlives Ctrl-C cannot bring a removed one back.
        is_shared = client is not None and has_other_users(client)
        for folder in {part.path.parent for part in parts}:
            make_folder(folder, is_shared)
        spans = grouped([part.portions[0] for part in parts])
        tasks = [parts[span.start : span.stop] for span in spans]
        counts: Counter[str] = Counter()
        if client is None:
            for task in tasks:
                counts.update(write_outputs(self.job, task, advance))
        else:
            for found in run_each(client, "score", partial(write_outputs, self.job), tasks):
                counts.update(found)
                advance(found.total())
        return counts


@contextmanager
def planned(source: Source, scans: Scans, target: PathLike, job: Job) -> Iterator[Batch]:
    """Check all that can be checked before the long work, and keep other runs out of a folder.

    A `target` that ends in a suffix of `FORMATS` is one file, unless it is a folder already.
    """
    path, client = output_path(target), job.runtime.client
    form = FORMATS.get(os.path.splitext(target)[1].lower())  # noqa: PTH122
    one_file = None if path.is_dir() else form
    if one_file and is_saved(path):
        raise WriteError(f"Cannot write {path}: it is a saved model or table. Choose another name.")
    if not form and not path.exists() and named_format(path.name) not in (None, "parquet"):
        raise WriteError(f"Cannot write {path}: name a folder, or end it in {listing(FORMATS)}.")
    with nullcontext() if one_file else claimed(path, bool(client and has_other_users(client))):
        portions = measure(source, job.needs, slots(client))
        schema = job.transform(joined(portions[:1]).frame(job.needs)).collect_schema()
        stamp = _stamp(job, source, schema)
        if one_file:
            output = Output(
                path, tuple(portions), stamp | {"state": _state(portions)}, format=one_file
            )
            refuse_overlap(source, scans, path, [output])
            if one_file.require_size:
                one_file.require_size(output.rows, len(schema) - 1)
            yield Batch(job, portions, output)
        else:
            named = zip(part_names(portions), portions, strict=True)
            outputs = {name: _part_output(path, name, portion, stamp) for name, portion in named}
            refuse_overlap(source, scans, path, list(outputs.values()))
            yield Batch(job, portions, Mirror.found(path, outputs, source))


def _stamp(job: Job, source: Source, schema: pl.Schema) -> Stamp:
    options = {name: value for name, value in source.options.items() if name != "storage_options"}
    where = [] if source.where is None else [digest(source.where) or os.urandom(16)]
    # Passing through JSON makes the stamp equal to one that is read back.
    stamp: Stamp = json.loads(json.dumps(dict(job.stamp)))
    return stamp | {"settings": _digest([sorted(options.items()), schema, *where])}


def _part_output(folder: Path, name: str, portion: Portion, stamp: Stamp) -> Output:
    stamp = stamp | {"part": name, "input": None, "root": None, "state": _state([portion])}
    omit = [COUNTED]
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
