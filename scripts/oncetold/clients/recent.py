"""The end of a transcript that is still being written, for what a client leaves out of a hook's input."""

from __future__ import annotations

import mmap
import os
import time

from oncetold.base import fastjson, files
from oncetold.base.errors import Problem
from oncetold.base.fastjson import Row, mapping

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_SEARCHED = 8 * 2**20


def wait_until(is_written: Callable[[], object], seconds: float) -> None:
    """A client may start a hook before it has written down what led to it."""
    deadline = time.monotonic() + seconds
    while not is_written() and time.monotonic() < deadline:
        time.sleep(0.01)


def last_record_with(path: str, *texts: str) -> Row:
    """The last line that holds all of the texts. Empty if there is none, or the file cannot be read."""
    try:
        first, *others = [text.encode() for text in texts]
        with open(files.open_regular(path, os.O_RDONLY), "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with data:
            end = len(data)
            while (found := data.rfind(first, max(0, len(data) - _MAX_SEARCHED), end)) >= 0:
                end = data.rfind(b"\n", 0, found) + 1
                data.seek(end)
                line = data.readline()
                if all(text in line for text in others):
                    return mapping(fastjson.loads(line))
    except (OSError, ValueError, Problem):
        pass
    return {}
