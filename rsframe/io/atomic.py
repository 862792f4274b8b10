"""Write a file under a temporary name, so that it appears whole or not at all."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from rsframe.engine.faults import system_cause
from rsframe.errors import WriteError

PathLike = str | os.PathLike[str]

# The leading dot hides a file in progress from rsframe, Spark and shell globs.
TEMPORARY_NAME = re.compile(r"\.rsframe-[0-9a-f]{16}\.tmp")
# Left to itself, Polars would serve all the slices of a file from one read of the whole.
_SLICES_APART = pl.QueryOptFlags(comm_subplan_elim=False)
_ROW_GROUP_CELLS = 5_000_000
_NARROW_COLUMNS = 40


@contextmanager
def replacing(target: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path beside `target`, and rename it to `target` on success.

    After any failure, Ctrl-C included, the temporary file is gone and `target` is as it was.
    Missing folders are made. A `target` that is one of `inputs`, under any name, is refused.
    """
    path = output_path(target)
    refuse_inputs([path], inputs)
    if path.exists() and not path.is_file():
        raise WriteError(f"Cannot write {target}: it is not a regular file. Give a file's name.")
    temporary = temporary_path(path.parent)
    try:
        with writing(target):
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.touch()
            yield temporary
            flush(temporary)
            rename(temporary, path)
    finally:
        with suppress(OSError):
            temporary.unlink()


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


def sink(frame: pl.LazyFrame, path: Path, footer: dict[str, str]) -> None:
    """Stream a frame into a Parquet file, with entries in its footer."""
    # The writer holds several row groups at once, so those of a wide table must be shorter.
    width = len(frame.collect_schema())
    rows = max(1024, _ROW_GROUP_CELLS // width) if width > _NARROW_COLUMNS else None
    # Given a name, a query that outlives Ctrl-C could make the file again after its removal.
    with path.open("wb") as file:
        try:
            # Snappy takes little over half the time of zstd, for files a few percent larger.
            frame.sink_parquet(
                file,
                compression="snappy",
                row_group_size=rows,
                metadata=footer,
                optimizations=_SLICES_APART,
            )
        except KeyboardInterrupt:
            # Polars raises this, and then so does Python at its next call. Take the second one
            # here, or it would land in the code that cleans up.
            time.sleep(0)
            raise


def output_path(target: PathLike) -> Path:
    """The local file that a target means, with links followed so that they survive a rename."""
    if "://" in os.fspath(target):
        raise WriteError(f"Cannot write {target}: output goes to a local or mounted path.")
    return Path(os.path.realpath(Path(target).expanduser()))


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Refuse to replace an input, even by way of a link or another spelling."""
    existing = {identity: target for target in targets if (identity := _identity(target))}
    for path in inputs if existing else ():
        if (identity := _identity(path)) in existing:
            raise WriteError(
                f"Cannot write {existing[identity]}: it is an input. Choose another name."
            )


def temporary_path(folder: Path) -> Path:
    """A fresh hidden name in `folder`."""
    return folder / f".rsframe-{os.urandom(8).hex()}.tmp"


def flush(path: Path) -> None:
    """Put a file on the disk, so that a power cut cannot leave an empty one under a good name."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def rename(temporary: Path, target: Path) -> None:
    """Replace `target` in one step, keeping its permissions: a private file stays private."""
    with suppress(FileNotFoundError):
        temporary.chmod(target.stat().st_mode)
    temporary.replace(target)


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).expanduser().stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
