"""What Codex and Copilot CLI both need: the command on the shell's PATH, and the end of a live transcript."""

from __future__ import annotations

import mmap
import os
import time
from collections.abc import Callable

from oncetold.core import files, jsondata, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping
from oncetold.core.project import ANCHOR_VARIABLE

_START, _END = f"export {ANCHOR_VARIABLE}=", ':"$PATH"; '

_MAX_SEARCHED = 8 * 2**20


def with_exports(script: str, project_root: str) -> str:
    from shlex import quote

    return f"{_START}{quote(project_root)} PATH={quote(os.path.dirname(places.launcher()))}{_END}{script}"


def without_exports(script: str) -> str:
    """An agent that has seen them may write them itself. Only the exact form goes, so nothing can hide in it."""
    if not script.startswith(_START):
        return script
    import shlex

    exports, _, rest = script.removeprefix(_START).partition(_END)
    try:
        project_root = shlex.split(exports)[0]
    except (ValueError, IndexError):
        return script
    return rest if with_exports(rest, project_root) == script else script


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
                    return mapping(jsondata.loads(line))
    except (OSError, ValueError, Problem):
        pass
    return {}
