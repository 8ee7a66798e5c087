"""Follows a session that the user moves with `/cd`, and a project whose folder is renamed.

No event tells of a `/cd`, and the launch folder in the environment stays as it was. But the client records it in the
transcript, which a `cd` in the agent's shell never makes it do. Hooks note the place down for the agent's commands.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import NamedTuple

from oncetold.core import files, jsondata, places
from oncetold.core.errors import Problem
from oncetold.core.ids import digest

_MOVE_RECORD = b'{"type":"relocated"'
_RECENT_BYTES = 2**20  # of a transcript; the first hook after a move finds its record near the end
_LONGEST_NAME = 200  # the client cuts a longer one, and adds a hash


class _Move(NamedTuple):
    launch: str
    folder: str
    news: str  # empty once the session has been given that folder's lessons


class _Owner(NamedTuple):
    """The project that a state folder belongs to."""

    folder: str
    birthmark: str
    inode: str


def destination(session_id: str) -> str:
    """Empty unless the session has moved."""
    return _last_move(session_id).folder if session_id else ""


def follow(session_id: str, launch: str, cwd: str, transcript: str) -> str:
    """The folder that the session belongs to by now."""
    noted = _last_move(session_id)
    folder = noted.folder if noted.launch == launch else launch  # resumed elsewhere, it starts afresh
    if transcript:
        folder = _moved_to(transcript, launch, folder, cwd)
    if folder != (noted.folder or launch):
        _note_move(session_id, _Move(launch, folder, "new"))
    return folder


def take_news(session_id: str) -> bool:
    """True once after each move."""
    noted = _last_move(session_id)
    if noted.news:
        _note_move(session_id, noted._replace(news=""))
    return bool(noted.news)


def _moved_to(transcript: str, launch: str, last: str, cwd: str) -> str:
    candidates = [*_at_and_above(cwd), launch]
    if (recorded := _recorded_move(transcript)) in [last, *candidates]:
        return recorded
    # With no such record, the transcript still lies in a folder that is named after the session's.
    name = os.path.basename(os.path.dirname(transcript))
    if os.path.exists(transcript):
        candidates = [last, *candidates]
    elif name == os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME"):
        return cwd  # the agent has run nothing yet, so only the user can have gone there
    return next((folder for folder in candidates if _as_folder_name(folder) == name[:_LONGEST_NAME]), last)


def _recorded_move(transcript: str) -> str:
    with suppress(OSError, Problem, ValueError):
        recent = b"\n" + files.read_end(transcript, _RECENT_BYTES)
        record = recent[recent.rindex(b"\n" + _MOVE_RECORD) + 1 :].partition(b"\n")[0]
        return jsondata.string(jsondata.loads(record).get("relocatedCwd"))
    return ""


def _as_folder_name(folder: str) -> str:
    """The client writes a dash for each UTF-16 unit that is no ASCII letter or digit."""
    return re.sub("[^A-Za-z0-9]", lambda char: "--" if char[0] > "\uffff" else "-", folder)[:_LONGEST_NAME]


def _at_and_above(folder: str) -> list[str]:
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return folders


def _last_move(session_id: str) -> _Move:
    return _Move(*_read_note(places.moves(digest(session_id))))


def _note_move(session_id: str, move: _Move) -> None:
    with suppress(OSError):  # the hooks can still follow it by the transcript
        _write_note(places.moves(digest(session_id)), move)


def note_down(state: str, folder: str) -> None:
    _write_note(os.path.join(state, places.PROJECT_NOTE), _Owner(folder, _birthmark(folder), _inode(folder)))


def take_over_state(state: str, folder: str) -> None:
    """From this repository under its earlier name. A copy takes nothing, since the original is still there."""
    birthmark = _birthmark(folder)
    if not birthmark:
        return
    for other in _orphans_beside(state):
        if _owner(other).birthmark == birthmark:
            with suppress(OSError):  # from a sandbox, or another process was quicker
                os.rename(other, state)
                note_down(state, folder)
            return


def likely_earlier_state(state: str, folder: str) -> str:
    """Without git there is only the inode to go by, and a new folder may get a deleted one's. So this is a guess."""
    if _birthmark(folder):
        return ""
    return next((other for other in _orphans_beside(state) if _owner(other).inode == _inode(folder)), "")


def is_orphan(state: str) -> bool:
    folder = _owner(state).folder
    return bool(folder) and not os.path.isdir(folder)


def _orphans_beside(state: str) -> list[str]:
    parent = os.path.dirname(state)
    states = [os.path.join(parent, name) for name in files.names_if_readable(parent)]
    return list(filter(is_orphan, states))


def _owner(state: str) -> _Owner:
    return _Owner(*_read_note(os.path.join(state, places.PROJECT_NOTE)))


def _birthmark(folder: str) -> str:
    """Git writes this file once, when it makes the repository."""
    try:
        status = os.stat(os.path.join(folder, ".git", "description"))
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}"


def _inode(folder: str) -> str:
    return str(os.stat(folder).st_ino) if os.path.isdir(folder) else ""


def _read_note(path: str) -> list[str]:
    """Its three fields, which are empty if it is missing or damaged."""
    with suppress(OSError, Problem):
        fields = os.fsdecode(files.read(path) or b"").split("\0")
        if len(fields) == 3:
            return fields
    return ["", "", ""]


def _write_note(path: str, fields: tuple[str, str, str]) -> None:
    files.write_private(path, os.fsencode("\0".join(fields)))
