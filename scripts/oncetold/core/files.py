"""Reads that never hang, writes that never tear, and a lock that is freed if its holder dies."""

from __future__ import annotations

import os
import stat
import sys
import time
from contextlib import suppress

from oncetold.core.errors import Problem

MAX_FILE_BYTES = 32 * 2**20
PRIVATE_FILE = 0o600
_BINARY = getattr(os, "O_BINARY", 0)
_NEVER_WAIT = getattr(os, "O_NONBLOCK", 0)  # opening a named pipe would wait for its other end
_WINDOWS_RETRIES = 20

_held: set[str] = set()


def open_regular(path: str, flags: int = os.O_RDONLY, mode: int = PRIVATE_FILE) -> int:
    descriptor = os.open(path, flags | _BINARY | _NEVER_WAIT, mode)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Problem(f"{path} is not a regular file; move it away")
    return descriptor


def read(path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
    """None only if there is no such file. One that is unreadable raises, and is never "empty"."""
    with suppress(FileNotFoundError, NotADirectoryError), open(open_regular(path), "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise Problem(f"{path} is over the limit of {limit // 1024:,} KB; split it or move it away")
        return file.readall()
    return None


def read_end(path: str, size: int) -> bytes:
    """The last `size` bytes. Empty if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError), open(open_regular(path), "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read()
    return b""


def make_private_folder(path: str) -> None:
    os.makedirs(path, 0o700, exist_ok=True)


def write_new(path: str, data: bytes, mode: int, durable: bool = False) -> None:
    """Fails if anything is at `path`, so a planted link is never followed."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode), "wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_private(path: str, data: bytes, mode: int = PRIVATE_FILE, durable: bool = False) -> None:
    """Replaces a file of local state in one step."""
    make_private_folder(os.path.dirname(path))
    aside = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        write_new(aside, data, mode, durable)
        rename(aside, path)
    except OSError as error:
        remove(aside)
        error.filename = path
        raise


def rename(source: str, target: str) -> None:
    for _ in range(_WINDOWS_RETRIES if os.name == "nt" else 0):  # Windows refuses while a reader has it open
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(0.05)
    return os.replace(source, target)


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.remove(path)


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def names_if_readable(folder: str) -> list[str]:
    try:
        return names_in(folder)
    except OSError:
        return []


def version_of(path: str) -> str:
    """Changes whenever the file does; empty when there is none."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}:{status.st_ino}"


def modified(path: str) -> float:
    """The file's modification time, or 0 if it is gone."""
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def is_within(path: str, folder: str) -> bool:
    """Compares names only: resolve links first."""
    path, folder = os.path.normcase(path), os.path.normcase(folder).rstrip(os.sep)
    return path == folder or path.startswith(folder + os.sep)


def absolute(path: str, folder: str) -> str:
    """Resolves a path that an agent gave against the folder that the agent was in."""
    path = os.path.join(folder, os.path.expanduser(path.replace("\0", "")))
    return os.path.abspath(path.encode(errors="replace").decode())  # no name can hold a lone surrogate


def relative(path: str, folder: str) -> str:
    """The result has forward slashes on any system."""
    return os.path.relpath(path, folder).replace(os.sep, "/")


def find_program(name: str) -> str | None:
    """Looks on PATH alone. `shutil.which` would also look in the project, which may be anyone's."""
    endings = (".exe", ".cmd") if os.name == "nt" else ("",)
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for ending in endings:
            path = os.path.join(folder, name + ending)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


class Lock:
    """Use with `with`. A process may take a lock that it already holds."""

    def __init__(self, path: str, patience: float = 5) -> None:
        self.path, self.patience = path, patience
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        if self.path in _held:
            return
        make_private_folder(os.path.dirname(self.path))
        descriptor = open_regular(self.path, os.O_RDWR | os.O_CREAT)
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
