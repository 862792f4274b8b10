"""Lock files, which the operating system releases however their process ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Hold a lock file, and remove it afterwards. Raises `BlockingIOError` if another run has it.

    Yields False on a file system that has no locks, where nothing can be known of other runs.
    """
    descriptor, is_held = _acquire(path)
    try:
        yield is_held
    finally:
        # Removal comes first, so that no one locks a file that is about to go.
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)
        if sys.platform == "win32":
            with suppress(OSError):
                path.unlink()


def _acquire(path: Path) -> tuple[int, bool]:
    if sys.platform == "win32":
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL), True
        except FileExistsError:
            with suppress(PermissionError):
                path.unlink(missing_ok=True)  # Windows cannot remove a file that is open.
                return _acquire(path)
            raise BlockingIOError from None
    import fcntl

    # NFS locks only a file that is open for writing, and another user's may not allow that.
    is_foreign = path.exists() and not os.access(path, os.W_OK)
    descriptor = os.open(path, os.O_RDONLY if is_foreign else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise
    except OSError:
        return descriptor, False
    with suppress(FileNotFoundError):
        if os.path.samestat(os.fstat(descriptor), path.stat()):
            return descriptor, True
    # Its last holder removed the file between the opening and the locking.
    os.close(descriptor)
    return _acquire(path)
