"""Run the tasks of a batch job, here or on a Dask cluster."""

import pickle
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rsframe.batch.outputs import Job, Output, write_outputs
from rsframe.batch.pieces import bundle
from rsframe.errors import WriteError, import_extra
from rsframe.runtime.cluster import slots
from rsframe.runtime.progress import Advance

if TYPE_CHECKING:
    from distributed import Client, Future

_RETRIES = 2


def write_all(
    job: Job, outputs: Sequence[Output], client: "Client | None", advance: Advance | None
) -> None:
    """Write outputs of one piece each, small neighbours in one task."""
    spans = bundle([output.pieces[0] for output in outputs])
    tasks = [outputs[span.start : span.stop] for span in spans]
    if client is None:
        for task in tasks:
            write_outputs(job, task, advance)
    else:
        _on_cluster(job, tasks, client, advance)


def _on_cluster(
    job: Job, tasks: Sequence[Sequence[Output]], client: "Client", advance: Advance | None
) -> None:
    distributed = import_extra("distributed", "dask")
    # The job goes out once, as a task: unlike scattered data, that survives a worker's death.
    shared = client.submit(pickle.loads, pickle.dumps(job), pure=False)
    waiting = iter(tasks)
    running: dict[Future[None], Sequence[Output]] = {}
    finished = distributed.as_completed(loop=client.loop)
    try:
        while True:
            # Dask cannot stop a running task. With few in flight, a failure can wait for them
            # all, and nothing is written after the error is raised.
            for task in islice(waiting, max(0, 2 * slots(client) - len(running))):
                future = client.submit(
                    _run, shared, pickle.dumps(task), retries=_RETRIES, pure=False
                )
                running[future] = task
                finished.add(future)
            if not running:
                return
            future = next(finished)
            task = running.pop(future)
            try:
                future.result()
            except distributed.KilledWorker as error:
                raise WriteError(
                    f"Cannot write {task[0].path}: each worker that tried it died, "
                    "perhaps for lack of memory."
                ) from error
            if advance:
                advance(sum(output.rows for output in task))
    except Exception:
        list(finished)
        raise


def _run(job: Job, task: bytes) -> None:
    write_outputs(job, pickle.loads(task))
