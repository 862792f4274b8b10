"""Tasks on a Dask cluster: passes over the pieces of a source, and an exchange by key."""

from __future__ import annotations

import math
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from operator import getitem
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl

from rsframe.engine.faults import cause
from rsframe.errors import LimitError, OptionError, RsframeError, import_extra
from rsframe.io.parts import row_groups
from rsframe.io.source import Needs, Source
from rsframe.runtime.scratch import to_bytes
from rsframe.urls import shown

if TYPE_CHECKING:
    from distributed import Client, Future

type Finish = Callable[[pl.LazyFrame], pl.LazyFrame]

# These two keep each task to a few hundred megabytes.
_PIECE_CELLS = 100_000_000
_PART_BYTES = 2**26
# An exchange among more parts than this goes in rounds, so that tasks do not grow as the square.
_FAN = 32


def slots(client: Client | None) -> int:
    """How many tasks can run at once."""
    if client is None:
        return 1
    if not isinstance(client, import_extra("distributed", "dask").Client):
        raise OptionError(f"client must be a dask.distributed Client, not {client!r}.")
    with _explained(client):
        return max(1, sum(client.nthreads().values()))


def has_other_users(client: Client) -> bool:
    """Whether any worker may run as another user than the caller."""
    if os.name != "posix":
        return False
    with _explained(client):
        return set(client.run(os.geteuid).values()) != {os.geteuid()}


def run_each[Task](
    client: Client, name: str, job: Callable[[Task], Any], tasks: Iterable[Task]
) -> Iterator[Any]:
    """Run tasks that write files, and yield each one's result as it finishes."""
    finished = import_extra("distributed", "dask").as_completed(loop=client.loop)
    waiting = iter(tasks)
    running: set[Any] = set()
    try:
        with _explained(client):
            start = _starter(client, name, job, retries=2)
            while True:
                # Dask cannot stop a running task. With few in flight, a failure can wait for them
                # all, and nothing is written after the error is raised.
                for task in islice(waiting, max(0, 2 * slots(client) - len(running))):
                    running.add(future := start(task))
                    finished.add(future)
                if not running:
                    return
                running.remove(future := next(finished))
                yield future.result()
    except Exception:
        list(finished if client.status == "running" else ())
        raise
    finally:
        for future in running:
            future.release()


@contextmanager
def connected(address: str | None) -> Iterator[Client | None]:
    """A client of the Dask scheduler at an address, closed at the end. No address needs none."""
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"Cannot reach a Dask scheduler at {shown(address)!r}: {cause(error)}. Give the "
            "address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        yield client


@dataclass(frozen=True, eq=False)
class Cluster:
    """A client, and the pieces of a source that its workers read.

    Every task is a function of its inputs alone, so Dask can run again whatever a dead worker held.
    """

    client: Client
    pieces: list[Source]

    @classmethod
    def over(cls, client: Client, source: Source, needs: Needs) -> Cluster | None:
        """Cut files into pieces. Frames and Delta tables are read by the caller."""
        workers = slots(client)
        if isinstance(source.data, pl.LazyFrame) and not source.locations:
            raise OptionError(
                "A cluster shares out files, and cannot split a LazyFrame. Give the path, glob or "
                "folder, or sink the query to Parquet first."
            )
        if source.data is not None:
            return None
        files, pieces = source.pieces(needs=needs), []
        for file in files:
            cells = sum(row_groups(file.parts[0]) or ()) * len(needs)
            pieces += file.pieces(math.ceil(max(cells / _PIECE_CELLS, workers / len(files))), needs)
        return cls(client, pieces)

    def start(
        self, name: str, job: Callable[..., Any], *arguments: Iterable[Any]
    ) -> list[Future[Any]]:
        """Call a job with the first item of each iterable, with the second of each, and so on."""
        start = _starter(self.client, name, job)
        return [start(*call) for call in zip(*arguments, strict=True)]

    def item(self, futures: Sequence[Future[Any]], at: int) -> list[Future[Any]]:
        """One item of each result, left where it lies."""
        return [_submit(self.client, getitem, future, at) for future in futures]

    def results(self, futures: list[Future[Any]]) -> Iterator[Any]:
        """Fetch results in order, one at a time. The list is emptied, which frees the workers."""
        try:
            with _explained(self.client):
                while futures:
                    yield futures.pop(0).result()
        finally:
            futures.clear()

    def by_key(
        self, frames: list[Future[bytes]], keys: Sequence[str], finish: Finish
    ) -> Iterator[pl.DataFrame]:
        """Deal the frames' rows into parts, equal keys together, and fetch `finish` of each."""
        parts = self._exchange(frames, keys)
        finished = [_submit(self.client, _finish, finish, part) for part in parts]
        del frames[:], parts[:]
        return map(pl.read_ipc, self.results(finished))

    def _exchange(self, frames: list[Future[bytes]], keys: Sequence[str]) -> list[list[Any]]:
        size = sum(self.results([_submit(self.client, len, frame) for frame in frames]))
        wanted = max(math.ceil(size / _PART_BYTES), slots(self.client))
        rounds = max(math.ceil(math.log(wanted, _FAN)), 1)
        fan = math.ceil(wanted ** (1 / rounds))
        parts = [frames[at :: fan**rounds] for at in range(fan**rounds)]
        # Each round settles one digit of a row's part number, which is the hash of its key.
        for step in (fan**digit for digit in range(rounds)):
            dealt = [_submit(self.client, _deal, part, list(keys), step, fan) for part in parts]
            parts = []
            for at in range(len(dealt)):
                digit = at // step % fan
                senders = dealt[at - digit * step :: step][:fan]
                parts.append(self.item(senders, digit))
        return parts


def _starter(
    client: Client, name: str, job: Callable[..., Any], retries: int = 0
) -> Callable[..., Future[Any]]:
    """Send a job out once, and return the function that starts it on some arguments."""
    # It goes as a task: unlike scattered data, that survives a worker's death.
    shared = _submit(client, pickle.loads, pickle.dumps(job))
    return lambda *call: _submit(
        client, _call, shared, pickle.dumps(call), name=name, retries=retries
    )


def _submit(
    client: Client, function: Callable[..., Any], *arguments: Any, name: str = "", retries: int = 0
) -> Future[Any]:
    key = f"{name or function.__name__}-{uuid4().hex}"
    with _explained(client):
        return client.submit(function, *arguments, key=key, retries=retries)


@contextmanager
def _explained(client: Client) -> Iterator[None]:
    """Turn the failures of the cluster itself into our own errors."""
    distributed = import_extra("distributed", "dask")
    try:
        yield
    except RsframeError:
        raise
    except distributed.KilledWorker as error:
        raise LimitError(
            "Each worker that tried one part of the job died, perhaps for lack of memory. Give "
            "the workers more memory or fewer threads, or write smaller files."
        ) from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | OSError):
            raise
        raise RsframeError(
            f"The Dask scheduler restarted, closed or cancelled the job: {cause(error)}. Run the "
            "job again when the cluster is back."
        ) from error


def _call(job: Callable[..., Any], arguments: bytes) -> Any:
    return job(*pickle.loads(arguments))


def _joined(part: Sequence[bytes | None]) -> pl.DataFrame:
    return pl.concat(pl.read_ipc(frame) for frame in part if frame)


def _finish(finish: Finish, part: Sequence[bytes | None]) -> bytes:
    return to_bytes(finish(_joined(part).lazy()).collect())


def _deal(part: Sequence[bytes | None], keys: list[str], step: int, fan: int) -> list[bytes | None]:
    if not any(part):
        return [None] * fan
    rows = _joined(part)
    # A Categorical's codes differ between processes, so it is hashed as text. Nested keys may
    # hide one, and are left out: fewer columns still send equal keys to one place.
    portable = [
        pl.col(key).cast(pl.String) if rows.schema[key] == pl.Categorical else pl.col(key)
        for key in keys
        if not rows.schema[key].is_nested()
    ]
    digit = pl.struct(pl.lit(0), *portable).hash(0) // step % fan
    hands = rows.with_columns(digit=digit).partition_by("digit", as_dict=True, include_key=False)
    return [to_bytes(hands.get((at,), rows.clear())) for at in range(fan)]
