"""What tells who changed a file: when the agent's calls ran, and when each line of the file appeared.

Both are kept for a whole project, across its sessions. They hold times and fingerprints, never a name or a text.
"""

# Annotations are not postponed here: everyday hooks import this, and NamedTuple would compile each one.

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple, Optional
from zlib import crc32

from oncetold.checks.ledger import key_of
from oncetold.checks.open_calls import HOUR, SECOND
from oncetold.core import files, jsondata
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.core.text import text_unless_binary

# Folders of the local state. The last marks the files that the agent wrote, for the hint about edits by hand.
CALLS, HISTORIES, WRITTEN = "calls", "lines", "written"
KEPT_DAYS = 30
MAX_FILES_OF_OTHERS = 500  # uncommitted ones in a checkout, whose lines are noted
MAX_WRITTEN_BYTES = 256 * 1024
CLOCK_LAG = SECOND // 100  # by which a file's time can trail the clock

# How a call changes files: by an editing tool, by code typed into it, by a program called by name, or through git.
EDITOR, TYPED, PROGRAM, GIT = "editor", "typed", "program", "git"
BUILD = "build"  # a program that builds, checks or serves, and so leaves hand-written files alone
UNREAD = "unread"  # a shell call at a time when no check followed the disk

_HOOK_DELAY = 2 * SECOND  # from the end of a call to its hook, on a busy machine
_MAX_FILE_BYTES = 4 * 2**20
_MAX_REVISIONS = 200
_MAX_WRAPPED, _MAX_PARTS = 200, 20  # added lines of a revision that are tried, and the lines that one is wrapped into
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames")
_FIELDS_BEFORE_THE_PATH = {"1": 8, "u": 10, "?": 1}
_LAYOUT = b" \t\f\\'\",;()"  # what formatters add, drop or swap


class Call(NamedTuple):
    """One that can change files. Times are in nanoseconds."""

    tag: str
    session: str  # its digest
    means: str
    tool: str
    start: int
    # The ledger's times of the steps that write, which place an edit before or after a test run in the same call.
    wrote_at: int = 0
    typed_at: int = 0  # none if it has no typed code
    end: int = 0

    @property
    def row(self) -> str:
        """For the log, which adds the end."""
        return "\t".join(map(str, self[:-1]))


def call_of(row: str) -> Optional[Call]:
    """From the log; None if it is damaged. Its length leaves out the wait for permission, when the user may edit."""
    try:
        tag, session, means, tool, *times, milliseconds = row.split("\t")
        start, wrote_at, typed_at, end = map(int, times)
        if milliseconds:
            start = max(start, end - int(float(milliseconds) / 1000 * SECOND) - _HOOK_DELAY)
    except (ValueError, OverflowError):
        return None
    return Call(tag, session, means, tool, start, wrote_at, typed_at, end)


class CallLog:
    """The calls that have ended, in a file for each hour. open_calls.py writes it."""

    def __init__(self, project: Project) -> None:
        self._folder = project.state_file(CALLS)
        self._ended_in = cache(self._read)

    def at(self, when: int) -> Optional[Call]:
        """The call that was running. Of several, a short one is likelier to have written than a long one around it."""
        running = [call for call in self.between(when, when + CLOCK_LAG) if call.means != EDITOR or call.end == when]
        return min(running, key=lambda call: (call.start > when, call.end), default=None)

    def between(self, start: int, end: int) -> list[Call]:
        """A call that was logged before its end is there again, and its last row holds."""
        calls = [*self._ended_in(start // HOUR), *self._ended_in(start // HOUR + 1)]
        return list({call.tag: call for call in calls if call.start <= end and start <= call.end}.values())

    def _read(self, hour: int) -> list[Call]:
        rows = os.fsdecode(files.read(os.path.join(self._folder, str(hour))) or b"").split("\n")
        return list(filter(None, map(call_of, rows)))


class Revision(NamedTuple):
    """How a file differed from the last time that it was seen."""

    at: int
    added: list[int]
    removed: Optional[list[int]]  # None the first time
    exists: bool
    is_typed: bool = False  # code typed into the call names this file
    wrapped: Sequence[tuple[int, int]] = ()  # added lines that are only a part of a removed one, each with that


class FileHistory:
    """Of the file with this key. `checkout` is the key of the repository that holds it."""

    def __init__(self, project: Project, key: str) -> None:
        self._record = project.state_file(HISTORIES, key)
        try:
            self.checkout, self._version, self.lines, revisions = jsondata.loads(files.read(self._record) or b"")
            self.revisions = [Revision(*revision) for revision in revisions]
        except (ValueError, TypeError, Problem):
            self.checkout, self._version, self.lines, self.revisions = "", None, [], []

    def look(self, path: str, checkout: str) -> bool:
        """Notes how the file has changed, and says whether it has. `save` keeps that."""
        version = files.version_of(path)
        if version == self._version:
            return False
        text = _text_in(path) if version else None
        lines = fingerprints_of(text)
        old, new = Counter(self.lines), Counter(lines)
        added = list((new - old).elements())
        removed = list((old - new).elements()) if self.revisions else None
        wrapped = list(_wrapped(text, lines, set(added), removed)) if text and removed else []
        at = changed_at(path)
        if not version and _is_explained(path, at):
            at = 0
        self.revisions.append(Revision(at, added, removed, bool(version), wrapped=wrapped))
        self.checkout, self._version, self.lines = key_of(checkout), version, lines
        return True

    def save(self) -> None:
        record = [self.checkout, self._version, self.lines, self.revisions[-_MAX_REVISIONS:]]
        files.write_private(self._record, jsondata.dumps(record).encode())


def key_of_file(path: str) -> str:
    """Takes its real path."""
    return key_of(os.path.normcase(path))


def changed_at(path: str) -> int:
    """Not the time of its content, which a copy or a move keeps. For a file that is gone, its folder's."""
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    try:
        status = os.lstat(path)
    except OSError:
        return time.time_ns()
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


def _is_explained(gone: str, at: int) -> bool:
    """Whether its folder's time is that of another file's arrival, and so says nothing of when this one went."""
    folder = os.path.dirname(gone)
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return _has_an_entry_from(folder, at)


@lru_cache
def _has_an_entry_from(folder: str, at: int) -> bool:
    times = (changed_at(os.path.join(folder, name)) for name in files.names_if_readable(folder))
    return any(abs(when - at) < CLOCK_LAG for when in times)


def fingerprints_of(text: Optional[str]) -> list[int]:
    """One for each line. Those of two lines that differ only in layout have the same `wording`."""
    if text is None:
        return []
    data = text.encode(errors="replace")
    pairs = zip(map(crc32, data.translate(None, _LAYOUT).split(b"\n")), map(crc32, data.split(b"\n")))
    return [loose & ~0x3FF | exact & 0x3FF for loose, exact in pairs]


def wording(fingerprint: int) -> int:
    return fingerprint >> 10


def _wrapped(text: str, lines: list[int], added: set[int], removed: list[int]) -> Iterator[tuple[int, int]]:
    """Finds each run of added lines that has the wording of one removed line, as after a formatter."""
    by_wording = {wording(old): old for old in removed}
    bare = text.encode(errors="replace").translate(None, _LAYOUT).split(b"\n")
    starts = [at for at, line in enumerate(lines) if line in added and bare[at]]
    for start in starts[:_MAX_WRAPPED]:
        checksum = crc32(bare[start])
        for end in range(start + 1, min(start + _MAX_PARTS, len(lines))):
            checksum = crc32(bare[end], checksum)
            if old := by_wording.get(wording(checksum)):
                yield from ((part, old) for part in lines[start : end + 1])
                break


def _text_in(path: str) -> Optional[str]:
    try:
        return text_unless_binary(files.read(path, _MAX_FILE_BYTES) or b"")
    except (Problem, OSError):
        return None


def look_before(project: Project, paths: list[str], checkout_at: Callable[[str], str]) -> set[str]:
    """So that what these files hold already is not laid to the next call. Returns the checkouts that they are in."""
    checkouts = set()
    for path, checkout, history in _histories(project, paths, checkout_at):
        checkouts.add(checkout)
        if history.look(path, checkout):
            history.save()
    return checkouts


def look_at_changes(project: Project, checkout: str) -> str:
    """At all of its uncommitted files, likewise. Returns the commit that HEAD is at. Raises GitError."""
    from oncetold.core.git import run_git

    head, paths = "", []
    for line in os.fsdecode(run_git(checkout, *_STATUS)).split("\0"):
        if line.startswith("# branch.oid "):
            head = line.split()[-1]
        elif fields := _FIELDS_BEFORE_THE_PATH.get(line[:1]):
            paths.append(os.path.join(checkout, line.split(" ", fields)[-1]))
    look_before(project, paths[:MAX_FILES_OF_OTHERS], lambda path: checkout)
    return head


def look_after(project: Project, paths: list[str], checkout_at: Callable[[str], str], call: Call) -> list[str]:
    """At the files that an editing tool or typed code names, before anyone else can. Returns those that it changed."""
    changed = []
    gone: list[tuple[list[int], list[Revision]]] = []  # the lines and the past of each file that it took away
    for path, checkout, history in _histories(project, sorted(paths, key=os.path.lexists), checkout_at):
        is_gone = bool(history.lines) and not os.path.lexists(path)
        if is_gone:
            gone.append((history.lines, history.revisions.copy()))
        elif gone and not history.lines:
            own = set(fingerprints_of(_text_in(path)))
            lines, revisions = max(gone, key=lambda source: len(own.intersection(source[0])))
            if 2 * len(own.intersection(lines)) >= len(set(lines)):  # it was moved, and its lines keep their authors
                history.lines, history.revisions = lines, [*revisions, Revision(call.end, [], [], exists=False)]
        lag = CLOCK_LAG if history.look(path, checkout) else 0
        if is_gone or history.revisions[-1].at >= call.start - lag:
            history.revisions[-1] = history.revisions[-1]._replace(at=call.end, is_typed=True)
            changed.append(path)
        history.save()
    return changed


def _histories(
    project: Project, paths: list[str], checkout_at: Callable[[str], str]
) -> Iterator[tuple[str, str, FileHistory]]:
    """Of those that are or were files of the project, each with its checkout."""
    for path in map(os.path.realpath, paths):
        history = FileHistory(project, key_of_file(path))
        if (history.revisions or os.path.isfile(path)) and (checkout := checkout_at(path)):
            yield path, checkout, history
