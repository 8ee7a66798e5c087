"""Local state is named after its project's path. A note in it lets a renamed project find it again."""

from __future__ import annotations

import os

from oncetold.base import files
from oncetold.base.errors import Problem
from oncetold.base.places import WHEREABOUTS


def note_down(state: str, folder: str) -> None:
    note = f"{folder}\0{_birthmark(folder)}\0{_inode(folder)}"
    files.write_private(os.path.join(state, WHEREABOUTS), os.fsencode(note))


def take_over_state(state: str, folder: str) -> None:
    """From this repository under its earlier name. A copy takes nothing, since the original is still there."""
    mark = _birthmark(folder)
    if not mark:
        return
    for other in _orphans(os.path.dirname(state)):
        if _read(other)[1] == mark:
            try:
                os.rename(other, state)
                note_down(state, folder)
            except OSError:  # from a sandbox, or another process was quicker
                pass
            return


def likely_earlier_state(state: str, folder: str) -> str:
    """Without git there is only the inode to go by, and a new folder may get a deleted one's. So this is a guess."""
    if _birthmark(folder):
        return ""
    return next((other for other in _orphans(os.path.dirname(state)) if _read(other)[2] == _inode(folder)), "")


def is_orphan(state: str) -> bool:
    folder = _read(state)[0]
    return bool(folder) and not os.path.isdir(folder)


def _orphans(parent: str) -> list[str]:
    states = [os.path.join(parent, name) for name in files.names_if_readable(parent)]
    return list(filter(is_orphan, states))


def _birthmark(folder: str) -> str:
    """Git writes this file once, when it makes the repository."""
    try:
        status = os.stat(os.path.join(folder, ".git", "description"))
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}"


def _inode(folder: str) -> str:
    return str(os.stat(folder).st_ino) if os.path.isdir(folder) else ""


def _read(state: str) -> list[str]:
    try:
        parts = os.fsdecode(files.read(os.path.join(state, WHEREABOUTS)) or b"").split("\0")
    except (OSError, Problem):
        parts = []
    return parts if len(parts) == 3 else ["", "", ""]
