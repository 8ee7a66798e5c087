"""When each of the agent's calls ran, and by what means it could change files.

The disk says when a file changed, but not who changed it. This log supplies the rest: a change is the agent's if one
of its calls was running. A call that is under way has a small file of its own, and is added to its project's log when
it ends. That is all that most shell calls need at their end, so nothing slow is imported here, not even `json`.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cache

from oncetold.core import files, places
from oncetold.core.errors import Problem

# Folders of a project's local state: the log, the histories of files, and marks on the files that the agent wrote.
CALLS, HISTORIES, WRITTEN = "calls", "lines", "written"
KEPT_DAYS = 30
MAX_WRITTEN_BYTES = 256 * 1024  # of a file that is marked, to notice edits by hand

SECOND = 10**9  # times are in nanoseconds
HOUR = 3600 * SECOND
CLOCK_LAG = SECOND // 100  # by which a file's time can trail the clock
_HOOK_DELAY = 2 * SECOND  # from the end of a call to its hook, on a busy machine

# The means by which a call changes files.
EDITOR = "editor"  # an editing tool, whose change is known before it runs
TYPED = "typed"  # code that the agent typed, a patch, a copy or an MCP tool
PROGRAM = "program"  # a program called by name, such as a generator or a formatter
BUILD = "build"  # a program that builds, checks or serves, and so leaves hand-written files alone
GIT = "git"  # which brings other people's work
UNREAD = "unread"  # a shell call at a time when no check followed the disk

# What the end of an open call needs.
PLAIN = "plain"  # only its row in the log
AWAITED = "awaited"  # the hook's handler
IN_BACKGROUND = "background"  # its hook has come, but it goes on


class Call:
    """A tool call. `tag` is its name in the ledger. With no `means`, it changes no files."""

    means = ""
    end = 0
    # The ledger's times of its first step that writes, and of its first typed code, if it has any. They place an edit
    # before or after a test run in the same call.
    wrote_at = 0
    typed_at = 0

    def __init__(self, tag: str, session: str, tool: str, start: int) -> None:
        self.tag = tag
        self.session = session
        self.tool = tool
        self.start = start

    @property
    def row(self) -> str:
        fields = (self.tag, self.session, self.tool, self.start, self.means, self.end, self.wrote_at, self.typed_at)
        return "\t".join(map(str, fields))

    @staticmethod
    def from_row(row: str) -> Call:
        """Raises ValueError if it is damaged."""
        tag, session, tool, start, means, *times = row.split("\t")
        call = Call(tag, session, tool, int(start))
        call.means = means
        call.end, call.wrote_at, call.typed_at = map(int, times)
        return call

    def take_for_a_server(self) -> None:
        """Blames less on a program that was never seen to finish, and so may be a server."""
        if self.means == PROGRAM:
            self.means = BUILD


class OpenCall:
    """A call under way. `log` is its project's CALLS folder. Not every client gives an `id`."""

    def __init__(self, path: str, call: Call, log: str, id: str, fingerprint: str, state: str = PLAIN) -> None:
        self.path = path
        self.call = call
        self.log = log
        self.id = id
        self.fingerprint = fingerprint
        self.state = state

    @staticmethod
    def at(path: str) -> OpenCall | None:
        try:
            row, log, call_id, fingerprint, state = os.fsdecode(files.read(path) or b"").split("\0")
            return OpenCall(path, Call.from_row(row), log, call_id, fingerprint, state)
        except ValueError:
            return None

    def save(self) -> None:
        fields = (self.call.row, self.log, self.id, self.fingerprint, self.state)
        files.write_private(self.path, os.fsencode("\0".join(fields)))

    def add_to_the_log(self, end: int, seconds: float | None = None) -> None:
        """Logs the call. Any time beyond the `seconds` that it ran was a wait for permission."""
        call = self.call
        call.end = end
        if seconds is not None and seconds * SECOND + _HOOK_DELAY < end - call.start:
            call.start = end - int(max(seconds, 0) * SECOND) - _HOOK_DELAY
        if call.means:
            files.make_private_folder(self.log)
            path = os.path.join(self.log, str(end // HOUR))
            with open(files.open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), "wb", buffering=0) as log:
                log.write(os.fsencode(f"\n{call.row}"))


def open_calls(session_id: str) -> list[OpenCall]:
    paths = [os.path.join(places.running(), name) for name in files.names_in(places.running())]
    own = [path for path in paths if path.startswith(f"{places.running(session_id)}-")]
    return list(filter(None, map(OpenCall.at, own)))


def end_if_plain(session_id: str, call_id: str, milliseconds: str) -> bool:
    """Logs a call whose end needs nothing more. False if the hook's handler has to run."""
    try:
        opened = OpenCall.at(places.running(session_id, call_id))
        if opened and opened.state == PLAIN:
            opened.add_to_the_log(time.time_ns(), float(milliseconds) / 1000 if milliseconds else None)
            files.remove(opened.path)
    except (Problem, OSError, ValueError):  # the handler knows what to do about it
        return False
    return opened is None or opened.state == PLAIN


def changed_at(path: str) -> int:
    """When a file last changed, even by a copy or a move. If it is gone, its folder's time."""
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    try:
        status = os.lstat(path)
    except OSError:
        return time.time_ns()
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


class CallLog:
    """The calls that have ended, read from a project's state folder, a file for each hour."""

    def __init__(self, state: str) -> None:
        self._folder = os.path.join(state, CALLS)
        self._ended_in = cache(self._read)

    def at(self, when: int) -> Call | None:
        """The call that was running. Of several, a short one is likelier to have written than a long one around it.

        An editing tool changes only the files that it names, and their histories then bear the time of its end.
        """
        running = [call for call in self.between(when, when + CLOCK_LAG) if call.means != EDITOR or call.end == when]
        return min(running, key=lambda call: (call.start > when, call.end), default=None)

    def between(self, start: int, end: int) -> list[Call]:
        """The calls that overlap this span. Of a call that was logged twice, the last row holds."""
        calls = self._ended_in(start // HOUR) + self._ended_in(start // HOUR + 1)
        return list({call.tag: call for call in calls if call.start <= end and start <= call.end}.values())

    def _read(self, hour: int) -> list[Call]:
        calls = []
        for row in os.fsdecode(files.read(os.path.join(self._folder, str(hour))) or b"").split("\n"):
            with suppress(ValueError):
                calls.append(Call.from_row(row))
        return calls
