"""Follows a session that the user moves with `/cd`, and a project whose folder is renamed.

No event says so, and the launch folder in the environment stays as it was. But the transcript moves to a folder named
after the new place, which a `cd` in the agent's shell never does. Hooks note the place down for the agent's commands.
"""

from __future__ import annotations

import os

from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.places import PROJECT_NOTE

_LONGEST_NAME = 200  # the client cuts a longer one, and adds a hash
_NEWS = "new"


def destination(session_id: str) -> str:
    """Empty unless the session has moved."""
    return _load(session_id)[1] if session_id else ""


def follow(session_id: str, launch: str, cwd: str, transcript: str) -> str:
    """The folder that the session belongs to by now."""
    noted_launch, noted, _ = _load(session_id)
    last = noted if noted_launch == launch else launch  # resumed elsewhere, it starts afresh
    name = os.path.basename(os.path.dirname(transcript))
    folder = last
    if name and not _is_named_after(name, last):
        folder = next((place for place in [*_at_and_above(cwd), launch] if _is_named_after(name, place)), last)
    if folder != (noted or launch):
        _save(session_id, launch, folder, _NEWS)
    return folder


def take_news(session_id: str) -> bool:
    """True once after each move."""
    launch, folder, news = _load(session_id)
    if news:
        _save(session_id, launch, folder, "")
    return bool(news)


def _is_named_after(name: str, folder: str) -> bool:
    """The client writes a dash for each UTF-16 unit that is no ASCII letter or digit."""
    parts = [char if char.isascii() and char.isalnum() else "-" * (1 + (char > "\uffff")) for char in folder]
    return "".join(parts)[:_LONGEST_NAME] == name[:_LONGEST_NAME]


def _at_and_above(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _load(session_id: str) -> list[str]:
    try:
        parts = os.fsdecode(files.read(places.moves(digest(session_id))) or b"").split("\0")
    except (OSError, Problem):
        parts = []
    return parts if len(parts) == 3 else ["", "", ""]


def _save(session_id: str, *parts: str) -> None:
    try:
        files.write_private(places.moves(digest(session_id)), os.fsencode("\0".join(parts)))
    except OSError:  # the hooks can still follow it by the transcript
        pass


def note_down(state: str, folder: str) -> None:
    note = f"{folder}\0{_birthmark(folder)}\0{_inode(folder)}"
    files.write_private(os.path.join(state, PROJECT_NOTE), os.fsencode(note))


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
        parts = os.fsdecode(files.read(os.path.join(state, PROJECT_NOTE)) or b"").split("\0")
    except (OSError, Problem):
        parts = []
    return parts if len(parts) == 3 else ["", "", ""]
