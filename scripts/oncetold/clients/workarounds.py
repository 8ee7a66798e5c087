"""What Codex and Copilot CLI both need: the command on the shell's PATH, and the end of a live transcript."""

from __future__ import annotations

import mmap
import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress

from oncetold.core import files, jsondata, places
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row, mapping
from oncetold.core.project import ANCHOR_VARIABLE
from oncetold.core.text import read_text

_START, _END = f"export {ANCHOR_VARIABLE}=", ':"$PATH"; '
_MAX_SEARCHED = 8 * 2**20


def with_exports(script: str, project_root: str) -> str:
    folder = os.path.dirname(places.launcher())
    return f"{_START}{shlex.quote(project_root)} PATH={shlex.quote(folder)}{_END}{script}"


def without_exports(script: str) -> str:
    """An agent may imitate the exports. Only the exact form goes, so nothing can hide in it."""
    if script.startswith(_START):
        exports, _, rest = script.removeprefix(_START).partition(_END)
        with suppress(ValueError, IndexError):
            if with_exports(rest, shlex.split(exports)[0]) == script:
                return rest
    return script


def wait_until(is_written: Callable[[], object], seconds: float) -> None:
    """A client may start a hook before it has written down what led to it."""
    deadline = time.monotonic() + seconds
    while not is_written() and time.monotonic() < deadline:
        time.sleep(0.01)


def last_record_with(path: str, *texts: str) -> Row:
    """The last line that holds all of the texts. Empty if there is none, or the file cannot be read."""
    with suppress(OSError, ValueError, Problem):
        first, *others = [text.encode() for text in texts]
        with open(files.open_regular(path), "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with data:
            start, end = max(0, len(data) - _MAX_SEARCHED), len(data)
            while (found := data.rfind(first, start, end)) >= 0:
                end = data.rfind(b"\n", 0, found) + 1
                data.seek(end)
                line = data.readline()
                if all(text in line for text in others):
                    return mapping(jsondata.loads(line))
    return {}


def settings_text(path: str) -> str:
    """A settings file that cannot be read counts as empty, as it does for its client."""
    with suppress(Problem, OSError):
        return read_text(path) or ""
    return ""


def settings_in(path: str) -> Row:
    return jsondata.object_in(settings_text(path)) or {}
