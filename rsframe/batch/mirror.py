"""An output folder that mirrors the inputs: what goes where, what is stale, and publishing."""

import os
import posixpath
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from rsframe.batch.outputs import PART_IN_PROGRESS, Output, Stamp, read_stamp
from rsframe.batch.portions import Portion
from rsframe.engine.faults import READ_FAILURES
from rsframe.errors import WriteError
from rsframe.io.atomic import rename, writing
from rsframe.io.listing import data_stem, is_hidden
from rsframe.io.locks import locked
from rsframe.io.source import Source
from rsframe.urls import is_url, shown

SUCCESS = "_SUCCESS"


def part_names(portions: Sequence[Portion]) -> list[str]:
    """Where each portion's output goes in the folder: where its input is among the inputs."""
    parts = [part for portion in portions for part in portion.source.parts]
    if not parts:
        return ["part-0.parquet"]
    base = posixpath.commonpath({_rooted(part.root) for part in parts})
    relatives = [_rooted(part.path)[len(base) :].lstrip("/") for part in parts]
    # Readers would skip an output whose name hides it.
    relatives = ["/".join(map(_visible, name.split("/"))) for name in relatives]
    stems = Counter(map(data_stem, set(relatives)))
    names = [
        (data_stem(name) if stems[data_stem(name)] == 1 else name)
        + ("" if part.rows is None else f"-{part.rows.start:012}")
        + ".parquet"
        for name, part in zip(relatives, parts, strict=True)
    ]
    repeats = Counter(names)
    for name, part in zip(names, parts, strict=True):
        if repeats[name] > 1:
            raise WriteError(f"{shown(part.path)} and another input would both become {name}.")
    return names


@contextmanager
def claimed(folder: Path, is_shared: bool) -> Iterator[None]:
    """Make a folder, and keep other runs out. It is removed again if it is new and stays empty."""
    if folder.exists() and not folder.is_dir():
        raise WriteError(
            f"Cannot write the folder {folder}: a file has that name. "
            "To write one file, end its name in .parquet."
        )
    with ExitStack() as stack:
        for new in make_folder(folder, is_shared):
            stack.callback(_remove_if_empty, new)
        with writing(folder):
            try:
                stack.enter_context(locked(folder / ".rsframe.lock"))
            except BlockingIOError:
                stack.pop_all()
                raise WriteError(f"Cannot write {folder}: another run is writing it.") from None
        yield


def make_folder(folder: Path, is_shared: bool) -> list[Path]:
    """Make a folder and any missing ones above it, and return those, the outermost first.

    For workers of another user, each takes the group and the permissions of its parent.
    """
    with writing(folder):
        missing = [each for each in (*reversed(folder.parents), folder) if not each.exists()]
        for each in missing:
            each.mkdir(exist_ok=True)
            if is_shared:
                above = each.parent.stat()
                with suppress(OSError):
                    os.chown(each, -1, above.st_gid)
                each.chmod(above.st_mode | 0o700)
    return missing


@dataclass(frozen=True)
class Mirror:
    """An output folder as a run found it, and the parts that the run is to leave there."""

    folder: Path
    outputs: dict[str, Output]
    earlier: dict[str, Stamp]
    """The parts that rsframe wrote before, by name."""
    stale: list[str]

    @classmethod
    def found(cls, folder: Path, outputs: dict[str, Output], source: Source) -> Self:
        """Find the earlier parts in a folder, and refuse a run that would lose anything."""
        earlier = {}
        for path in folder.rglob("*.parquet"):
            name, stamp = path.relative_to(folder).as_posix(), read_stamp(path)
            # A part that someone copied or moved has another name in its stamp, and is theirs.
            if stamp and stamp.get("part") == name:
                earlier[name] = stamp
            elif name in outputs and not (stamp is None and _is_broken_parquet(path)):
                raise WriteError(
                    f"Cannot write {path}: it exists, and rsframe did not write it there. "
                    "Move it, or choose another folder."
                )
        others = {name: stamp for name, stamp in earlier.items() if name not in outputs}
        return cls(folder, outputs, earlier, _stale(folder, others, source))

    @property
    def staging(self) -> Path:
        """Where new parts wait while the folder holds earlier output.

        It lies beside the folder where it can, because some readers do not skip hidden names.
        """
        parent = self.folder.parent
        enclosed = os.path.ismount(self.folder) or not os.access(parent, os.W_OK)
        return (self.folder if enclosed else parent) / f".{self.folder.name}.rsframe-staging"

    @property
    def has_earlier_output(self) -> bool:
        """Whether writing in place would mix this run's parts with another's."""
        return (self.folder / SUCCESS).exists() or any(
            name not in self.outputs or stamp != self.outputs[name].stamp
            for name, stamp in self.earlier.items()
        )

    def publish(self, staged: Sequence[str]) -> None:
        """Swap the staged parts for the stale ones, and mark the folder complete."""
        marker = self.folder / SUCCESS
        with writing(self.folder):
            marker.unlink(missing_ok=True)
            # Removal comes first, so that no reader ever sees a row twice.
            for name in self.stale:
                (self.folder / name).unlink(missing_ok=True)
                self._prune(name)
            for name in staged:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                rename(self.staging / name, self.folder / name)
            shutil.rmtree(self.staging, ignore_errors=True)
            for name, output in self.outputs.items():
                if read_stamp(self.folder / name) != output.stamp:
                    raise WriteError(
                        f"{self.folder / name} is not the part that this run wrote. Does a worker "
                        "not share the folder's file system?"
                    )
            marker.touch()

    @contextmanager
    def tidied(self) -> Iterator[None]:
        """Remove unfinished parts before and after, which also stops any worker still on one."""
        self._tidy()
        try:
            yield
        finally:
            self._tidy()

    def _tidy(self) -> None:
        with suppress(OSError):
            for folder in (self.folder, self.staging):
                for leftover in list(folder.rglob(f".rsframe-*{PART_IN_PROGRESS}")):
                    leftover.unlink(missing_ok=True)
            if not any(self.staging.rglob("*.parquet")):
                shutil.rmtree(self.staging)
        for name in {posixpath.dirname(name): name for name in self.outputs}.values():
            self._prune(name)

    def _prune(self, name: str) -> None:
        for parent in Path(name).parents[:-1]:
            _remove_if_empty(self.folder / parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _stale(folder: Path, others: dict[str, Stamp], source: Source) -> list[str]:
    """Those of the parts that this run does not write which it makes obsolete."""
    paths = {shown(part.path) for part in source.parts}
    roots = {part.root for part in source.parts}
    origins = tuple(
        {part.origin + ("/" if is_url(part.origin) else os.sep) for part in source.parts}
    )
    stale = []
    for name, stamp in others.items():
        made_from = stamp["input"]
        # A narrower list or glob may have its root below the earlier one.
        is_related = made_from and any(_are_nested(stamp["root"], root) for root in roots)
        if is_related and made_from not in paths:
            if stamp["root"] in roots and not made_from.startswith(origins):
                continue  # another partition of the same table
            if _exists(made_from, source):
                raise WriteError(
                    f"{folder / name} was made from {made_from}, which still exists but is not "
                    "among the inputs. Include it (resume skips finished parts), remove the "
                    "part, or choose another folder."
                )
        stale.append(name)
    return stale


def _exists(path: str, source: Source) -> bool:
    """A remote file is taken to exist unless its server says that it does not."""
    if not is_url(path):
        return Path(path).exists()
    try:
        storage = source.options.get("storage_options")
        pl.scan_parquet(path, glob=False, storage_options=storage).collect_schema()
    except READ_FAILURES as error:
        return not isinstance(error, FileNotFoundError)
    return True


def _are_nested(first: str, second: str) -> bool:
    folders = [_rooted(first), _rooted(second)]
    return posixpath.commonpath(folders) in folders


def _is_broken_parquet(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return b"PAR1".startswith(file.read(4))
    return False


def _rooted(path: str) -> str:
    """A path or URL in one form, so that any two have a common folder."""
    return "/" + "/".join(filter(None, shown(path).replace(os.sep, "/").split("/")))


def _visible(name: str) -> str:
    return f"part{name}" if is_hidden(name) else name
