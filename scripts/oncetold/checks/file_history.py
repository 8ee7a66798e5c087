"""When each line of a file appeared or went.

Hooks take a look at a file before and after a call that may change it. A look that finds a change adds a revision to
the file's history, with the time of the change. A history is shared by all sessions of a project, and holds only
times and fingerprints, never a name or a text.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Optional
from zlib import crc32

from oncetold.checks.call_log import CLOCK_LAG, HISTORIES, Call, changed_at
from oncetold.checks.ledger import key_of
from oncetold.core import files, git, jsondata
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.core.text import MAX_TEXT_BYTES, text_unless_binary

MAX_FILES_OF_OTHERS = 500  # uncommitted ones in a checkout, that are given a history
_MAX_REVISIONS = 200
_MAX_WRAPPED, _MAX_PARTS = 200, 20  # added lines of a revision that are tried, and the lines that one is wrapped into
_LAYOUT = b" \t\f\\'\",;()"  # what formatters add, drop or swap


class Revision(NamedTuple):
    """How a file differed from the look before. Lines are given as fingerprints."""

    at: int
    added: list[int]
    removed: Optional[list[int]]  # None at the first look
    exists: bool
    is_typed: bool = False  # the call that ended at `at` names this file, and has changed it
    wrapped: Sequence[tuple[int, int]] = ()  # added lines that are only a part of a removed one, each with that
    is_reordered: bool = False  # it has the same lines in another order

    @property
    def changes_lines(self) -> bool:
        return bool(self.added or self.removed or self.is_reordered)


class FileHistory:
    """The stored revisions of the file with this key. `checkout` is the key of its repository."""

    def __init__(self, project: Project, key: str) -> None:
        self._record = project.state_file(HISTORIES, key)
        try:
            self.checkout, self._version, self.lines, revisions = jsondata.loads(files.read(self._record) or b"")
            self.revisions = [Revision(*revision) for revision in revisions]
        except (ValueError, TypeError, Problem):
            self.checkout, self._version, self.lines, self.revisions = "", None, [], []

    def look(self, path: str, checkout: str) -> bool:
        """Adds a revision if the file has changed, and says whether it has. `save` keeps that."""
        version = files.version_of(path)
        if version == self._version:
            return False
        text = _text_in(path)
        lines = fingerprints_of(text)
        old, new = Counter(self.lines), Counter(lines)
        added = list((new - old).elements())
        removed = list((old - new).elements()) if self.revisions else None
        wrapped = list(_wrapped(text, lines, set(added), removed)) if text and removed else []
        at = changed_at(path) if version else _deleted_at(path)
        is_reordered = lines != self.lines and not (added or removed)
        self.revisions.append(Revision(at, added, removed, bool(version), wrapped=wrapped, is_reordered=is_reordered))
        self.checkout, self._version, self.lines = key_of(checkout), version, lines
        return True

    def save(self) -> None:
        record = [self.checkout, self._version, self.lines, self.revisions[-_MAX_REVISIONS:]]
        files.write_private(self._record, jsondata.dumps(record).encode())


def key_of_file(real_path: str) -> str:
    return key_of(os.path.normcase(real_path))


def look_at(project: Project, paths: list[str], checkout_at: Callable[[str], str]) -> set[str]:
    """Updates the histories of these files. Returns the checkouts that they are in."""
    checkouts = set()
    for path, checkout, history in _histories(project, paths, checkout_at):
        checkouts.add(checkout)
        if history.look(path, checkout):
            history.save()
    return checkouts


def look_at_changes(project: Project, checkout: str) -> str:
    """Looks at every uncommitted file, and returns the commit at HEAD. Raises GitError."""
    head, uncommitted, _ = git.status(checkout)
    paths = [os.path.join(checkout, path) for path in list(uncommitted)[:MAX_FILES_OF_OTHERS]]
    look_at(project, paths, lambda path: checkout)
    return head


def look_after(project: Project, paths: list[str], checkout_at: Callable[[str], str], call: Call) -> list[str]:
    """Looks at the files that a call named, marks its changes, and returns the changed paths."""
    changed = []
    gone: list[tuple[list[int], list[Revision]]] = []  # the lines and revisions of each file that it took away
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
    """The real path, checkout and history of each path that is or was a file of the project."""
    for path in map(os.path.realpath, paths):
        history = FileHistory(project, key_of_file(path))
        if (history.revisions or os.path.isfile(path)) and (checkout := checkout_at(path)):
            yield path, checkout, history


def _deleted_at(path: str) -> int:
    """When the file went, by its folder's time. 0 if another file's arrival set that time."""
    at, folder = changed_at(path), os.path.dirname(path)
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return 0 if _has_an_entry_from(folder, at) else at


@lru_cache
def _has_an_entry_from(folder: str, at: int) -> bool:
    times = (changed_at(os.path.join(folder, name)) for name in files.names_if_readable(folder))
    return any(abs(when - at) < CLOCK_LAG for when in times)


def _text_in(path: str) -> Optional[str]:
    try:
        data = files.read(path, MAX_TEXT_BYTES)
    except (Problem, OSError):
        return None
    return None if data is None else text_unless_binary(data)


def fingerprints_of(text: Optional[str]) -> list[int]:
    """A fingerprint for each line: 22 bits for its wording, and 10 for the line as it stands."""
    if text is None:
        return []
    data = text.encode(errors="replace")
    pairs = zip(map(crc32, data.translate(None, _LAYOUT).split(b"\n")), map(crc32, data.split(b"\n")))
    return [loose & ~0x3FF | exact & 0x3FF for loose, exact in pairs]


def wording(fingerprint: int) -> int:
    """The same for two lines that differ only in layout."""
    return fingerprint >> 10


def _wrapped(text: str, lines: list[int], added: set[int], removed: list[int]) -> Iterator[tuple[int, int]]:
    """Finds each run of added lines into which a formatter has wrapped one removed line."""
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
