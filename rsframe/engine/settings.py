"""Polars' settings for memory. They hold for the whole process, and most are undocumented."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import polars as pl
from polars.lazyframe.engine_config import (
    get_engine_affinity_override,
    set_engine_affinity_override,
)

_in_force: list[Mapping[str, int]] = []
_users_own: dict[str, str | None] = {}
_lock = threading.Lock()


def reading_ahead(row_groups: int) -> dict[str, int]:
    """Settings that bound the rows on their way through a query, which cannot spill."""
    return {
        "POLARS_ROW_GROUP_PREFETCH_SIZE": row_groups,
        # Each thread queues several batches, so more threads get shorter ones.
        "POLARS_IDEAL_MORSEL_SIZE": max(200_000 // max(pl.thread_pool_size(), 2), 4_096),
    }


def spilling_at(budget: int) -> dict[str, int]:
    """Settings that make queries spill to disk when they hold more than `budget` bytes."""
    return reading_ahead(min(max(budget // 2**26, 2), 128)) | {
        "POLARS_OOC_MEMORY_BUDGET_MB": budget // 2**20,
        # A bucket that is being sorted cannot spill.
        "POLARS_SORT_PARTITION_THRESHOLD_BYTES": min(budget // 2, 2**28),
        "POLARS_SORT_TARGET_BUCKET_BYTES": min(budget // 5, 2**26),
    }


@contextmanager
def applied(settings: Mapping[str, int]) -> Iterator[None]:
    """Use settings for a while. Where jobs overlap, the lowest value of each holds for them all."""
    with _lock:
        _in_force.append(settings)
        _refresh()
    try:
        yield
    finally:
        with _lock:
            _in_force.remove(settings)
            _refresh()


def _refresh() -> None:
    names = {name for settings in _in_force for name in settings}
    wanted = {name: str(min(each[name] for each in _in_force if name in each)) for name in names}
    if "POLARS_OOC_MEMORY_BUDGET_MB" in wanted:
        # No other engine spills.
        wanted["POLARS_ENGINE_AFFINITY"] = "streaming"
    for name in wanted.keys() - _users_own.keys():
        _users_own[name] = os.environ.get(name)
    for name in list(_users_own):
        value = wanted[name] if name in wanted else _users_own.pop(name)
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    pl.Config.reload_env_vars()
    _set_engine_object_aside("POLARS_ENGINE_AFFINITY" in wanted)


_engine_objects: list[pl.Engine] = []


def _set_engine_object_aside(aside: bool) -> None:
    """An affinity that was given as an object, not a name, would win over the variable."""
    if aside and (engine := get_engine_affinity_override()) is not None:
        _engine_objects[:] = [engine]
        set_engine_affinity_override(None)
    elif not aside and _engine_objects:
        set_engine_affinity_override(_engine_objects.pop())
