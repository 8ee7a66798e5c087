"""The agent's share of what git reports as changed, line by line and call by call.

A line is a call's if it appeared while that call ran. So what the user or another session wrote is left out, and so is
what git brought or what has been undone.
"""

# Annotations are not postponed here: each commit and stop imports this, and NamedTuple would compile each one.

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple, Optional

from oncetold.checks import diffs
from oncetold.checks.authorship import (
    BUILD,
    CLOCK_LAG,
    EDITOR,
    GIT,
    MAX_FILES_OF_OTHERS,
    TYPED,
    UNREAD,
    Call,
    CallLog,
    FileHistory,
    Revision,
    changed_at,
    fingerprints_of,
    key_of_file,
    wording,
)
from oncetold.checks.changed_files import is_watched
from oncetold.checks.diffs import MODIFIED, FileChange
from oncetold.checks.ledger import COMMITS, ENDING, FOLDER, NEVER, Entry, Fact, Ledger, key_of, ledger_path
from oncetold.checks.model import Watch
from oncetold.checks.open_calls import SECOND
from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.git import run_git
from oncetold.core.ids import digest
from oncetold.core.project import Project
from oncetold.core.text import counted, one_line

MAX_FILES = 2000  # of the agent's, in one checkout
_MAX_MOVES_OF_HEAD = 100
_LONG_CALL = 7 * SECOND  # in which the user may well have saved a file
_RECENTLY = 900 * SECOND
_GENERATED = r"(?i)generated|do not edit|\b(?:gen|dist|build|out|lock)\b[/.]|\.lock\b"

Authored = tuple[Revision, Optional[Call]]  # with no call unless the agent made it


class Move(NamedTuple):
    """Of HEAD, by the reflog."""

    commit: str
    at: int  # to the second
    is_a_commit: bool  # and no merge


class Share(NamedTuple):
    """What one call did to a file, as far as it is still there."""

    call: Call
    is_typed: bool
    added: Counter[str]
    removed: Counter[str]
    is_structural: bool  # it created, moved or deleted the file, or changed one that is no text


class ChangedFile(NamedTuple):
    change: FileChange
    shares: list[Share]
    edited_at: int  # by the agent, the last time

    def by(self, shares: Sequence[Share]) -> FileChange:
        """The change as if only these calls had made one, and everything else had been there before."""
        change = self.change
        if not any(share.is_structural for share in shares):
            change = change._replace(old_path=change.path, status=MODIFIED)
        if change.before is None or change.after is None:
            return change
        added = Counter(line for share in shares for line in share.added.elements())
        removed = Counter(line for share in shares for line in share.removed.elements())
        if (added, removed) == _difference(change):
            return change
        return change._replace(before=_undone(change.after, added, removed))


class AgentChanges:
    """Of one session in one checkout, and of the sessions before it. Raises GitError.

    With `with_commits`, what the session has committed since its last turn ended counts as changed too.
    """

    def __init__(self, project: Project, root: str, session_id: str, with_commits: bool) -> None:
        self.root = root
        self.session = digest(session_id)
        self.ledger = Ledger(ledger_path(project, self.session))
        self.head_seen: list[Fact] = []  # for the ledger, once the commits up to here have been dealt with
        self.committed_until = NEVER
        self._project = project
        self._calls = CallLog(project)
        self._histories: dict[str, list[Authored]] = {}
        self._others_committed_at = NEVER
        self._brought: list[FileChange] = []  # since the session's own commits, as by a pull or a switch
        self._past_the_limit: list[str] = []
        self._files_of_others = 0
        base = self._before_own_commits() if with_commits else ""
        diff = diffs.uncommitted(root, base, self._look_at)
        changes = _without(self._brought, diff.changes)
        self.files = [file for file in map(self._attributed, changes) if file.shares]
        self.left_out = [*self._past_the_limit, *(path for path in diff.unread if path in self._histories)]

    def last_edit(self, watch: Watch, with_earlier_sessions: bool) -> tuple[int, str]:
        """The time of the latest edit that the watch is for, and the session that made it."""
        latest = (NEVER, self.session)
        for file in self.files:
            shares = [share for share in file.shares if with_earlier_sessions or share.call.session == self.session]
            if shares and is_watched(file.by(shares), watch.names, watch.created_only):
                is_own = any(share.call.session == self.session for share in shares)
                latest = max(latest, (file.edited_at, self.session if is_own else shares[0].call.session))
        return latest

    def standing(self, edits: Iterable[Entry]) -> Iterator[Entry]:
        """Those edits from the ledger that the disk does not show to be undone, or ignored by git."""
        paths = {path for file in self.files for path in (file.change.path, file.change.old_path)}
        changed = {key_of_file(os.path.normpath(os.path.join(self.root, path))) for path in (*paths, *self.left_out)}
        seen_at: dict[str, int] = {}
        for edit in edits:
            if edit.subject not in seen_at:
                history = FileHistory(self._project, edit.subject)
                is_gone = edit.subject not in changed and history.checkout == key_of(self.root)
                seen_at[edit.subject] = history.revisions[-1].at if is_gone else NEVER
            if seen_at[edit.subject] < edit.at - CLOCK_LAG or edit.at < self._others_committed_at:
                yield edit

    def ledger_of(self, session: str, until: Optional[int] = None) -> Ledger:
        return Ledger(ledger_path(self._project, session), until)

    def ledgers_since(self, when: int) -> list[Ledger]:
        """Of every session that has been at work since then."""
        folder = self._project.state_file(FOLDER)
        paths = [os.path.join(folder, name) for name in files.names_in(folder) if name.endswith(ENDING)]
        return [Ledger(path) for path in paths if changed_at(path) > when - SECOND]

    @property
    def what_was_left_out(self) -> str:
        if not self.left_out:
            return ""
        limits = f"{MAX_FILES:,} files, {diffs.MAX_FILE_BYTES >> 20} MB each and {diffs.MAX_DIFF_BYTES >> 20} MB in all"
        left_out = f"{counted(len(self.left_out), 'file')}, such as {one_line(self.left_out[0], 100)}"
        return f"Checks did not read all that the agent changed ({left_out}). They read {limits}."

    def _before_own_commits(self) -> str:
        """The commit that HEAD was at before the first of them. Empty if there are none."""
        moves = _moves_of_head(self.root)
        self.head_seen = [Fact(key_of(self.root, move.commit)) for move in moves[:1]]
        commits = [move for move in moves if move.is_a_commit and not self._is_own(move)]
        self._others_committed_at = commits[0].at if commits else NEVER
        own = [number for number, move in enumerate(takewhile(self._is_new, moves)) if self._is_own(move)]
        if not own:
            return ""
        self.committed_until = moves[own[0]].at + SECOND
        for later, earlier in reversed(list(zip([-1, *own], own))):
            if later + 1 < earlier:
                self._brought += diffs.between(self.root, moves[earlier].commit, moves[later + 1].commit).changes
        if own[-1] + 1 < len(moves):
            return moves[own[-1] + 1].commit
        return run_git(self.root, "hash-object", "-t", "tree", "--stdin").decode().strip()  # the empty tree

    def _is_new(self, move: Move) -> bool:
        return move.at + SECOND > self.ledger.began and move.at > self.ledger.last(key_of(self.root, move.commit))

    def _is_own(self, move: Move) -> bool:
        """Its time is cut to the second, so a call that started within that second has to show that it commits."""
        calls = self._calls.between(move.at, move.at + SECOND) if move.is_a_commit else []
        own = [call for call in calls if call.session == self.session and call.means != EDITOR]
        return any(call.start <= move.at or self.ledger.last(key_of(COMMITS, call.tag)) > NEVER for call in own)

    def _look_at(self, path: str) -> bool:
        """Brings the file's history up to date, and says whether the agent has a part in it."""
        if path in self._histories:
            return True
        full_path = os.path.normpath(os.path.join(self.root, path))
        history = FileHistory(self._project, key_of_file(full_path))
        if not history.revisions and self._calls.at(changed_at(full_path)) is None:
            self._files_of_others += 1
            if self._files_of_others > MAX_FILES_OF_OTHERS:
                return False
        elif len(self._histories) >= MAX_FILES:
            self._past_the_limit.append(path)
            return False
        if history.look(full_path, self.root):
            history.save()
        authored = list(self._authored(path, history.revisions))
        if any(call for _, call in authored):
            self._histories[path] = authored
        return path in self._histories

    def _authored(self, path: str, revisions: list[Revision]) -> Iterator[Authored]:
        """The agent is this session, and those that were at work before it began.

        What git touched is passed over, so that the agent's own work is still its own after `git stash pop`.
        """
        by_hand_at = NEVER
        for revision in revisions:
            call = self._calls.at(revision.at)
            is_in_doubt = not revision.is_typed
            if call and is_in_doubt and call.means == GIT:
                continue
            if call is None or call.means == UNREAD or (is_in_doubt and self._is_by_hand(path, call, by_hand_at)):
                by_hand_at = revision.at
                yield revision, None
            else:
                yield revision, call if call.session == self.session or call.end < self.ledger.began else None

    def _is_by_hand(self, path: str, call: Call, last_time: int) -> bool:
        """Whether the user, and not the program that was running, is likelier to have saved the file."""
        if call.end - call.start < _LONG_CALL:
            return False
        folder, name = os.path.split(os.path.join(self.root, path))
        is_in_an_editor = any(os.path.lexists(os.path.join(folder, mark)) for mark in (f".{name}.swp", f".#{name}"))
        if not (is_in_an_editor or call.means == BUILD or last_time > call.start - _RECENTLY):
            return False
        with suppress(OSError, Problem), open(files.open_regular(os.path.join(folder, name)), "rb") as file:
            path += file.read(300).decode(errors="replace")
        return not re.search(_GENERATED, path)

    def _attributed(self, change: FileChange) -> ChangedFile:
        revisions, calls = zip(*self._histories[change.path])
        structural = _structural(change, revisions)
        shares, edited_at = [], NEVER
        for call, (revision, added, removed) in zip(reversed(calls), _blame(change, revisions)):
            if call and (added or removed or revision is structural):
                is_typed = revision.is_typed or call.means in (EDITOR, TYPED)
                shares.append(Share(call, is_typed, added, removed, revision is structural))
            if call and (revision.added or revision.removed or revision is structural):
                step_at = call.typed_at if revision.is_typed else call.wrote_at
                edited_at = max(edited_at, step_at or revision.at)
        return ChangedFile(change, shares, edited_at)


def _moves_of_head(root: str) -> list[Move]:
    """The latest first."""
    asked = ("log", "--walk-reflogs", f"-{_MAX_MOVES_OF_HEAD}", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
    said = run_git(root, *asked, worst_status=128).decode(errors="replace")  # 128: there is no commit yet
    found = re.findall(r"(?m)^(\w+) \S*\{(\d+)\} (commit(?! \(merge))?", said)
    return [Move(commit, int(seconds) * SECOND, bool(is_a_commit)) for commit, seconds, is_a_commit in found]


def _without(brought: list[FileChange], changes: list[FileChange]) -> list[FileChange]:
    """As if what git brought had been there before."""
    by_path = {change.path: change for change in changes}
    for theirs in brought:
        if not (change := by_path.pop(theirs.path, None)):
            continue
        if theirs.status == change.status:
            change = change._replace(old_path=change.path, status=MODIFIED)
        added, removed = _difference(change._replace(after=theirs.before))
        come, gone = _difference(theirs)
        change = change._replace(before=theirs.after and _undone(theirs.after, added - gone, removed - come))
        if change.before != change.after or change.status != MODIFIED:
            by_path[change.path] = change
    return list(by_path.values())


def _structural(change: FileChange, revisions: Sequence[Revision]) -> Optional[Revision]:
    """The one that gave the file its status."""
    if change.status == diffs.DELETED or change.before is None or change.after is None:
        return revisions[-1]
    if change.status == MODIFIED:
        return None
    since = max((at + 1 for at, revision in enumerate(revisions) if not revision.exists), default=0)
    return next(iter(revisions[since:]), None)


def _blame(change: FileChange, revisions: Sequence[Revision]) -> Iterator[tuple[Revision, Counter[str], Counter[str]]]:
    """Each revision, the latest first, with the lines of the change that it added and removed."""
    new, removed = map(_by_fingerprint, _difference(change))
    added = {fingerprint: [[line] for line in lines] for fingerprint, lines in new.items()}  # as they are now
    committed = set(removed)
    for revision in reversed(revisions):
        if not (any(added.values()) or any(removed.values())):  # each line has its author already
            yield revision, Counter(), Counter()
            continue
        # A line that was only laid out anew stays with whoever wrote it.
        reformatted = {wording(old): old for old in revision.removed or () if old not in committed}
        reformatted |= {wording(part): old for part, old in revision.wrapped if old not in committed}
        own_added: Counter[str] = Counter()
        earlier: dict[int, list[str]] = {}
        for fingerprint in filter(added.get, revision.added):
            if (old := reformatted.get(wording(fingerprint))) is None:
                own_added.update(added[fingerprint].pop())
            else:
                earlier.setdefault(old, []).extend(added[fingerprint].pop())
        for old, lines in earlier.items():
            added.setdefault(old, []).append(lines)
        if revision.removed is None:
            own_removed = Counter(line for lines in removed.values() for line in lines)
            removed.clear()
        else:
            own_removed = Counter(removed[fingerprint].pop() for fingerprint in filter(removed.get, revision.removed))
        yield revision, own_added, own_removed


@lru_cache(maxsize=64)
def _difference(change: FileChange) -> tuple[Counter[str], Counter[str]]:
    """The lines that were added, and those that were removed, wherever they stand."""
    if change.before is None or change.after is None:
        return Counter(), Counter()
    before, after = Counter(change.before.split("\n")), Counter(change.after.split("\n"))
    return after - before, before - after


def _by_fingerprint(lines: Counter[str]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for line, fingerprint in zip(lines, fingerprints_of("\n".join(lines))):
        found.setdefault(fingerprint, []).extend([line] * lines[line])
    return found


def _undone(text: str, added: Counter[str], removed: Counter[str]) -> str:
    """Without the added lines. The removed ones come back where the first of those stood."""
    kept: list[str] = []
    place = 0
    left = added.copy()
    for line in reversed(text.split("\n")):
        if left[line] > 0:
            left[line] -= 1
            place = len(kept)
        else:
            kept.append(line)
    kept[place:place] = list(removed.elements())[::-1]
    return "\n".join(reversed(kept))
