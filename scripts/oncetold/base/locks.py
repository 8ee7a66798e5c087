"""A lock between processes that the system frees when its holder dies."""

from __future__ import annotations

import os
import sys
import time

from oncetold.base import files
from oncetold.base.errors import Problem

_held: set[str] = set()


class Lock:
    """Use with `with`. A process may take a lock that it already holds."""

    def __init__(self, path: str, patience: float = 5) -> None:
        self.path, self.patience = path, patience
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        if self.path in _held:
            return
        files.make_private_folder(os.path.dirname(self.path))
        descriptor = files.open_regular(self.path, os.O_RDWR | os.O_CREAT)
        deadline = time.monotonic() + self.patience
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                os.close(descriptor)
                raise Problem(f"another process holds {self.path}; try again in a moment")
            time.sleep(0.005)
        self._descriptor = descriptor
        _held.add(self.path)

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            _held.discard(self.path)
            _unlock(self._descriptor)
            self._descriptor = None


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _unlock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)
    os.close(descriptor)
