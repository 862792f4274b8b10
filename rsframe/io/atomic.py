"""Write a file under a temporary name, so that it appears whole or not at all."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import polars as pl

from rsframe.engine.faults import system_cause
from rsframe.engine.writing import Footer, sink_parquet
from rsframe.errors import WriteError
from rsframe.io.locks import locked
from rsframe.urls import is_url, shown

type PathLike = str | os.PathLike[str]

# The leading dot hides a file in progress from rsframe, Spark and shell globs.
_IN_PROGRESS = re.compile(r"(\.rsframe-[0-9a-f]{16})\.(tmp|parts|lock)")


@contextmanager
def replacing(target: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path beside `target`, and rename it to `target` on success.

    After any failure, Ctrl-C included, the temporary file is gone and `target` is as it was.
    What a killed process leaves is removed by the next write to the same folder. Missing folders
    are made. A `target` that is one of `inputs`, under any name, is refused.
    """
    path = output_path(target)
    refuse_inputs([path], inputs)
    if path.exists() and not path.is_file():
        raise WriteError(f"Cannot write {target}: it is not a regular file. Give a file's name.")
    with writing(target):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent)
        temporary = temporary_path(path.parent, ".tmp")
        with locked(temporary.with_suffix(".lock")), swapping(temporary, path):
            yield temporary


@contextmanager
def swapping(temporary: Path, target: Path) -> Iterator[Path]:
    """The last step of `replacing`, for a job that locks and tidies the folder itself."""
    try:
        with writing(target):
            temporary.touch()
            yield temporary
            flush(temporary)
            rename(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _remove_abandoned(folder: Path) -> None:
    """Remove the work in progress whose lock no living process holds."""
    for path in folder.glob(".rsframe-*"):
        if _IN_PROGRESS.fullmatch(path.name):
            with suppress(OSError), locked(path.with_suffix(".lock")) as is_held:
                if is_held and path.suffix != ".lock":
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def writing(target: PathLike) -> Iterator[None]:
    """Turn a failure of the operating system into a `WriteError` that names `target`."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = system_cause(error)
        if cause is None:
            raise
        raise WriteError(f"Cannot write {target}: {cause}.") from error


def sink(frame: pl.LazyFrame, path: Path, footer: Footer = None) -> None:
    """Stream a frame into a Parquet file, with entries in its footer."""
    with sinking(path) as file:
        sink_parquet(frame, file, footer)


@contextmanager
def sinking(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for a query. Given a name, one that outlived Ctrl-C could make the file again."""
    with path.open("wb") as file:
        try:
            yield file
        except KeyboardInterrupt:
            # Polars raises this, and then so does Python at its next call. Take the second one
            # here, or it would land in the code that cleans up.
            time.sleep(0)
            raise


def output_path(target: PathLike) -> Path:
    """The local file that a target means, with links followed so that they survive a rename."""
    if is_url(spelled := os.fspath(target)):
        raise WriteError(f"Cannot write {shown(spelled)}: output goes to a local or mounted path.")
    return Path(os.path.realpath(Path(target).expanduser()))


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Refuse to replace an input, even by way of a link or another spelling."""
    existing = {identity: target for target in targets if (identity := _identity(target))}
    for path in inputs if existing else ():
        if (identity := _identity(path)) in existing:
            raise WriteError(
                f"Cannot write {existing[identity]}: it is an input. Choose another name."
            )


def temporary_path(folder: Path, suffix: str) -> Path:
    """A fresh hidden name in `folder`."""
    return folder / f".rsframe-{os.urandom(8).hex()}{suffix}"


def flush(path: Path) -> None:
    """Put a file on the disk, so that a power cut cannot leave an empty one under a good name."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def rename(temporary: Path, target: Path) -> None:
    """Replace `target` in one step, keeping its permissions: a private file stays private."""
    with suppress(FileNotFoundError):
        # Only its owner may change a file's mode, and a worker of another user may own it.
        if (mode := target.stat().st_mode) != temporary.stat().st_mode:
            temporary.chmod(mode)
    temporary.replace(target)


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).expanduser().stat()
    except OSError, ValueError, RuntimeError:
        return None
    return status.st_dev, status.st_ino
