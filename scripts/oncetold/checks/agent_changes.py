"""The agent's share of what git reports as changed, line by line and call by call.

A line is a call's if it appeared while that call ran. So what the user or another session wrote is left out, and so is
what git brought or what has been undone.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from oncetold.checks import diffs
from oncetold.checks.authorship import (
    CLOCK_LAG,
    EDITOR,
    GIT,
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
from oncetold.checks.diffs import MODIFIED, FileChange
from oncetold.checks.ledger import ENDING, FOLDER, NEVER, Entry, Fact, Ledger, key_of, ledger_path
from oncetold.checks.model import Watch
from oncetold.checks.open_calls import SECOND
from oncetold.core import files
from oncetold.core.git import run_git
from oncetold.core.ids import digest
from oncetold.core.project import Project
from oncetold.core.text import counted, one_line

MAX_FILES = 2000  # of the agent's, in one checkout
_MAX_FILES_OF_OTHERS = 500
_MAX_MOVES_OF_HEAD = 100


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
        added: Counter[str] = sum((share.added for share in shares), Counter())
        removed: Counter[str] = sum((share.removed for share in shares), Counter())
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
        self._histories: dict[str, FileHistory] = {}
        self._past_the_limit: list[str] = []
        self._files_of_others = 0
        base = self._before_own_commits() if with_commits else ""
        diff = diffs.uncommitted(root, base, self._look_at)
        self.files = [file for file in map(self._attributed, diff.changes) if file.shares]
        self.left_out = [*self._past_the_limit, *(path for path in diff.unread if path in self._histories)]

    def last_edit(self, watch: Watch, with_earlier_sessions: bool) -> tuple[int, str]:
        """The time of the latest edit that the watch is for, and the session that made it."""
        from oncetold.checks.changed_files import is_watched  # a first look at the checkout needs none of that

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
            if seen_at[edit.subject] < edit.at - CLOCK_LAG:
                yield edit

    def ledger_of(self, session: str, until: int | None = None) -> Ledger:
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
        asked = ("log", "--walk-reflogs", f"-{_MAX_MOVES_OF_HEAD}", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
        moves = run_git(self.root, *asked, worst_status=128).decode(errors="replace").split("\n")[:-1]
        self.head_seen = [Fact(key_of(self.root, move)) for move in moves[:1]]
        first_own = None
        for number, move in enumerate(moves):
            _, selector, subject = move.split(" ", 2)
            when = int(selector.partition("{")[2].rstrip("}")) * SECOND
            if when + SECOND < self.ledger.began or self.ledger.last(key_of(self.root, move)) > NEVER:
                break
            calls = self._calls.between(when, when + SECOND)
            is_own = any(call.session == self.session and call.means != EDITOR for call in calls)
            if is_own and subject.startswith("commit") and not subject.startswith("commit (merge)"):
                first_own = number
                self.committed_until = max(self.committed_until, when + SECOND)
        if first_own is None:
            return ""
        if first_own + 1 < len(moves):
            return moves[first_own + 1].split()[0]
        return run_git(self.root, "hash-object", "-t", "tree", "--stdin").decode().strip()  # the empty tree

    def _look_at(self, path: str) -> bool:
        """Brings the file's history up to date, and says whether the agent has a part in it."""
        if path in self._histories:
            return True
        full_path = os.path.normpath(os.path.join(self.root, path))
        history = FileHistory(self._project, key_of_file(full_path))
        if not history.revisions and self._calls.at(changed_at(full_path)) is None:
            self._files_of_others += 1
            if self._files_of_others > _MAX_FILES_OF_OTHERS:
                return False
        elif len(self._histories) >= MAX_FILES:
            self._past_the_limit.append(path)
            return False
        if history.look(full_path, key_of(self.root)):
            history.save()
        if not any(map(self._author_of, history.revisions)):
            return False
        self._histories[path] = history
        return True

    def _author_of(self, revision: Revision) -> Call | None:
        """None unless it is a call of this session's, or of one that was at work before this one began."""
        call = self._calls.at(revision.at)
        if call is None or call.means == UNREAD or (call.means == GIT and not revision.is_typed):
            return None
        return call if call.session == self.session or call.end < self.ledger.began else None

    def _is_from_git(self, revision: Revision) -> bool:
        call = self._calls.at(revision.at)
        return call is not None and call.means == GIT and not revision.is_typed

    def _attributed(self, change: FileChange) -> ChangedFile:
        """What git touched is passed over, so that the agent's own work is still its own after `git stash pop`."""
        revisions = [revision for revision in self._histories[change.path].revisions if not self._is_from_git(revision)]
        structural = _structural(change, revisions)
        shares, edited_at = [], NEVER
        for revision, added, removed in _blame(change, revisions):
            call = self._author_of(revision)
            if call and (added or removed or revision is structural):
                is_typed = revision.is_typed or call.means in (EDITOR, TYPED)
                shares.append(Share(call, is_typed, added, removed, revision is structural))
            if call and (revision.added or revision.removed or revision is structural):
                edited_at = max(edited_at, call.typed_at if revision.is_typed else call.wrote_at)
        return ChangedFile(change, shares, edited_at)


def _structural(change: FileChange, revisions: list[Revision]) -> Revision | None:
    """The one that gave the file its status."""
    if change.status == diffs.DELETED or change.before is None or change.after is None:
        return revisions[-1]
    if change.status == MODIFIED:
        return None
    since = max((at + 1 for at, revision in enumerate(revisions) if not revision.exists), default=0)
    return next(iter(revisions[since:]), None)


def _blame(change: FileChange, revisions: list[Revision]) -> Iterator[tuple[Revision, Counter[str], Counter[str]]]:
    """Each revision, the latest first, with the lines of the change that it added and removed."""
    added, removed = map(_by_fingerprint, _difference(change))
    committed = set(removed)
    for revision in reversed(revisions):
        # A line that was only laid out anew stays with whoever wrote it.
        reformatted = {wording(old): old for old in revision.removed or () if old not in committed}
        own_added: Counter[str] = Counter()
        for fingerprint in filter(added.get, revision.added):
            line = added[fingerprint].pop()
            if (old := reformatted.get(wording(fingerprint))) is not None:
                added.setdefault(old, []).append(line)
            else:
                own_added[line] += 1
        if revision.removed is None:
            own_removed = Counter(line for lines in removed.values() for line in lines)
            removed.clear()
        else:
            own_removed = Counter(removed[fingerprint].pop() for fingerprint in filter(removed.get, revision.removed))
        yield revision, own_added, own_removed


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
