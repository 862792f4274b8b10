"""An output folder that mirrors the inputs: what goes where, what is stale, and publishing."""

import os
import posixpath
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rsframe.batch.outputs import Output, Stamp, read_stamp
from rsframe.batch.pieces import Piece
from rsframe.errors import WriteError
from rsframe.io.atomic import TEMPORARY_NAME, rename, writing
from rsframe.io.listing import data_stem, is_hidden, is_url, without_query
from rsframe.io.parts import Part

SUCCESS = "_SUCCESS"


def part_names(pieces: Sequence[Piece]) -> list[str]:
    """Where each piece's output goes in the folder: where its input is among the inputs."""
    parts = [part for piece in pieces for part in piece.source.parts]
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
            raise WriteError(f"Two inputs would be written to {name}. Is {part.path} given twice?")
    return names


@dataclass(frozen=True)
class Mirror:
    """An output folder as a run found it, and the parts that the run is to leave there."""

    folder: Path
    outputs: dict[str, Output]
    earlier: dict[str, Stamp]
    """The parts that rsframe wrote before, by name."""
    stale: list[str]

    @property
    def staging(self) -> Path:
        """Where new parts wait while the folder holds earlier output.

        It lies beside the folder where it can, because some readers do not skip hidden names.
        """
        parent = self.folder.parent
        enclosed = self.folder.is_mount() or (parent.exists() and not os.access(parent, os.W_OK))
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
            self.folder.mkdir(parents=True, exist_ok=True)
            marker.unlink(missing_ok=True)
            # Removal comes first, so that no reader ever sees a row twice.
            for name in self.stale:
                self._remove(name)
            for name in staged:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                rename(self.staging / name, self.folder / name)
            shutil.rmtree(self.staging, ignore_errors=True)
            for name, output in self.outputs.items():
                if read_stamp(self.folder / name) != output.stamp:
                    raise WriteError(
                        f"{self.folder / name} is not the part that this run wrote. Is another "
                        "run using the folder, or does a worker not share its file system?"
                    )
            marker.touch()

    def tidy(self) -> None:
        """Remove the temporary files of killed processes, and a staging folder with no part."""
        with suppress(OSError):
            for leftover in [*self.folder.rglob(".rsframe-*"), *self.staging.rglob(".rsframe-*")]:
                if TEMPORARY_NAME.fullmatch(leftover.name):
                    leftover.unlink(missing_ok=True)
            if not any(self.staging.rglob("*.parquet")):
                shutil.rmtree(self.staging)

    def _remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self.folder / parent).rmdir()


def survey(folder: Path, outputs: dict[str, Output]) -> Mirror:
    """Find the earlier parts in a folder, and refuse a run that would lose anything."""
    if folder.exists() and not folder.is_dir():
        raise WriteError(
            f"Cannot write the folder {folder}: a file has that name. "
            "To write one file, end its name in .parquet."
        )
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
    inputs = [part for output in outputs.values() for part in output.pieces[0].source.parts]
    others = {name: stamp for name, stamp in earlier.items() if name not in outputs}
    return Mirror(folder, outputs, earlier, _stale(folder, others, inputs))


def _stale(folder: Path, others: dict[str, Stamp], inputs: Sequence[Part]) -> list[str]:
    """Those of the parts that this run does not write which it makes obsolete."""
    paths = {without_query(part.path) for part in inputs}
    roots = {part.root for part in inputs}
    origins = tuple({part.origin + ("/" if is_url(part.origin) else os.sep) for part in inputs})
    stale = []
    for name, stamp in others.items():
        made_from = stamp["input"]
        # A narrower list or glob may have its root below the earlier one.
        is_related = made_from and any(_are_nested(stamp["root"], root) for root in roots)
        if is_related and made_from not in paths:
            if stamp["root"] in roots and not made_from.startswith(origins):
                continue  # another partition of the same table
            if Path(made_from).exists():
                raise WriteError(
                    f"{folder / name} was made from {made_from}, which still exists but is not "
                    "among the inputs. Include it (resume skips finished parts), remove the "
                    "part, or choose another folder."
                )
        stale.append(name)
    return stale


def _are_nested(first: str, second: str) -> bool:
    folders = [_rooted(first), _rooted(second)]
    return posixpath.commonpath(folders) in folders


def _is_broken_parquet(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return b"PAR1".startswith(file.read(4))
    return False


def _rooted(path: str) -> str:
    """A path or URL in one form, so that any two have a common folder."""
    return "/" + "/".join(filter(None, without_query(path).replace(os.sep, "/").split("/")))


def _visible(name: str) -> str:
    return f"part{name}" if is_hidden(name) else name
