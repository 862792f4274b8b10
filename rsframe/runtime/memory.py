"""The `memory_limit` argument, and how a limit is shared out."""

import re
from contextlib import AbstractContextManager, nullcontext, suppress
from numbers import Real
from pathlib import Path

from rsframe.engine import settings
from rsframe.errors import OptionError

type MemoryLimit = str | float | None
"""Bytes, or text such as "2GB" or "1.5 GiB"."""

LEAST_LIMIT = 500_000_000

# Python, the libraries, and the batches on their way through a query.
_OVERHEAD = 400_000_000
# Polars starts to spill at its budget, and overshoots while it does.
_ENGINE_SHARE = 0.4
# A rule table or a sort takes about ten times the space of its counts.
_COUNTS_SHARE = 0.05
_COUNTS_WITHOUT_LIMIT = 2**29


def limit_in_bytes(limit: MemoryLimit) -> int | None:
    """Read the argument.

    >>> limit_in_bytes("2GB"), limit_in_bytes("0.5 GiB")
    (2000000000, 536870912)
    """
    if limit is None:
        return None
    size = float(limit) if isinstance(limit, Real) else float("nan")
    if found := re.fullmatch(r"(\d*\.?\d+) *(?:([kmgt])(i?))?b?", str(limit).strip().lower()):
        number, prefix, binary = found.groups()
        size = float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " ")
    if not LEAST_LIMIT <= size < 2**63:
        raise OptionError(
            f'memory_limit is a number of bytes or a size such as "2GB", and at least '
            f"{spelled_size(LEAST_LIMIT)}, not {limit!r}."
        )
    return int(size)


def spelled_size(size: float) -> str:
    """Bytes, for a message."""
    return f"{size / 1e6:.0f}MB" if size < 1e9 else f"{size / 1e9:,.1f}GB"


def room_for_counts(limit: int | None) -> int:
    """The bytes that a table's counts may take in memory. Larger ones go to a scratch file."""
    return _COUNTS_WITHOUT_LIMIT if limit is None else int((limit - _OVERHEAD) * _COUNTS_SHARE)


def room_for_arrays(limit: int | None) -> int:
    """The bytes that are there for work that cannot spill."""
    return (_machine_memory() if limit is None else limit) - _OVERHEAD


def spelled_room(limit: int | None) -> str:
    """`room_for_arrays`, for a message."""
    bound = "this machine's memory" if limit is None else "memory_limit"
    return f"{bound} leaves {spelled_size(room_for_arrays(limit))}"


def bounded(limit: int | None) -> AbstractContextManager[None]:
    """Make the queries that run inside spill to disk in time to keep the process within a limit.

    With no limit, Polars spills when the machine's memory runs short. Where jobs overlap, the
    lowest limit holds for them all.
    """
    if limit is None:
        return nullcontext()
    budget = max(int((limit - _OVERHEAD) * _ENGINE_SHARE), 2**24)
    return settings.applied(settings.spilling_at(budget))


def _machine_memory() -> int:
    import psutil

    total = int(psutil.virtual_memory().total)
    # A container's share. The file is absent outside one, and reads "max" if there is no bound.
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
