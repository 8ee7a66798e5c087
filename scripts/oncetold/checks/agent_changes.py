"""The agent's share of what git reports as changed. It works as `git blame` does, with calls in place of commits.

1. git says which files differ from HEAD or, at the end of a turn, from before the agent's own commits.
2. Each file's history (file_history.py) says when each of those lines appeared or went.
3. The log of calls (call_log.py) says which call was running then. If none was, the line is the user's.

So what the user or another session wrote is left out, and so is what git brought or what has been undone.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import dropwhile, takewhile
from typing import NamedTuple, Optional

from oncetold.checks.call_log import BUILD, CLOCK_LAG, EDITOR, GIT, SECOND, TYPED, UNREAD, Call, CallLog, changed_at
from oncetold.checks.diffs import DELETED, MAX_DIFF_BYTES, MODIFIED, Differ, FileChange
from oncetold.checks.file_history import (
    MAX_FILES_OF_OTHERS,
    FileHistory,
    Revision,
    fingerprints_of,
    key_of_file,
    wording,
)
from oncetold.checks.ledger import COMMITS, ENDING, FOLDER, NEVER, Entry, Ledger, key_of, ledger_path
from oncetold.checks.model import Check, Guarded, Watch
from oncetold.core import files, git
from oncetold.core.errors import Problem
from oncetold.core.ids import digest
from oncetold.core.project import Project
from oncetold.core.text import MAX_TEXT_BYTES, counted, one_line

MAX_FILES = 2000  # of the agent's, in one checkout
_MAX_MOVES_OF_HEAD = 100
_LONG_CALL = 7 * SECOND  # in which the user may well have saved a file
_RECENTLY = 900 * SECOND
_GENERATED = r"(?i)generated|do not edit|\b(?:gen|dist|build|out|lock)\b[/.]|\.lock\b"

Authored = tuple[Revision, Optional[Call]]  # with no call unless the agent made it


class Share(NamedTuple):
    """What one call did to a file, as far as it is still there."""

    call: Call
    is_typed: bool  # the agent made the change itself, and no program that it called by name
    added: Counter[str]
    removed: Counter[str]
    is_structural: bool  # it created, moved, deleted or only reordered the file, or changed a binary one


class ChangedFile(NamedTuple):
    change: FileChange  # the whole of it, whoever made it
    shares: list[Share]
    edited_at: int  # by the agent, the last time

    def by(self, shares: Sequence[Share]) -> FileChange:
        """The change as if these calls alone had made it, and the rest had been there before."""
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


class Case(NamedTuple):
    """A `judge` check whose other fields hold, with the changes that it asks about."""

    lesson: Guarded
    check: Check
    changes: list[FileChange]


class AgentChanges:
    """The agent's changes in one checkout: this session's, and those of sessions before it.

    With `with_commits`, what the session has committed since its last turn ended counts too. Raises GitError.
    """

    def __init__(self, project: Project, root: str, session_id: str, with_commits: bool) -> None:
        self.root = root
        self.session = digest(session_id)
        self._project = project
        self._with_commits = with_commits
        self.ledger_of = cache(self._ledger_of)
        self.ledger = self.ledger_of(self.session)
        self._calls = CallLog(project.state)
        self._histories: dict[str, list[Authored]] = {}  # of the files that the agent has a part in
        self._files_of_others = 0
        self.left_out: list[str] = []  # files that are past a limit
        self.head = ""
        self.committed_until = NEVER  # just after the last of its own commits
        self._others_committed_at = NEVER

        base, brought = self._read_own_commits() if with_commits else ("", [])
        differ = self._differ = Differ(root)
        changes = _without(brought, differ.uncommitted(base, self._look_at))
        self.files = [file for file in map(self._blame, changes) if file.shares]
        self.left_out += sorted(differ.unread.intersection(self._histories))

    def only_staged(self) -> list[ChangedFile]:
        """The staged versions of the agent's files that have changed again since."""
        paths = set(filter(self._look_at, self._differ.changed_since_staged))
        staged = self._differ.between("--cached") if paths else []
        return [self._blame(change) for change in staged if change.path in paths]

    def last_edit(self, watch: Watch, with_earlier_sessions: bool) -> tuple[int, str]:
        """The time of the latest edit that the watch is for, and the session that made it."""
        latest = (NEVER, self.session)
        for file in self.files:
            own = [share for share in file.shares if share.call.session == self.session]
            shares = file.shares if with_earlier_sessions else own
            if shares and file.by(shares).touches(watch.names, watch.created_only):
                latest = max(latest, (file.edited_at, (own or shares)[0].call.session))
        return latest

    def standing(self, edits: Iterable[Entry]) -> Iterator[Entry]:
        """The ledger's edits, without those that have been undone, that git ignores or that a commit cannot hold."""
        paths = {path for file in self.files for path in (file.change.path, file.change.old_path)}
        changed = {key_of_file(self.full_path(path)) for path in (*paths, *self.left_out)}
        gone_at = dict.fromkeys(changed, NEVER)  # by a file's key: when it was seen without a change of the agent's
        for edit in edits:
            if edit.subject not in gone_at:
                history = FileHistory(self._project, edit.subject)
                is_shown = history.checkout == key_of(self.root) or (history.checkout and not self._with_commits)
                gone_at[edit.subject] = history.revisions[-1].at if is_shown else NEVER
            if gone_at[edit.subject] < edit.at - CLOCK_LAG or edit.at < self._others_committed_at:
                yield edit

    def full_path(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def _ledger_of(self, session: str, until: Optional[int] = None) -> Ledger:
        return Ledger(ledger_path(self._project, session), until)

    def ledgers_since(self, when: int) -> list[Ledger]:
        """The ledgers of all sessions that have been at work since then."""
        folder = self._project.state_file(FOLDER)
        paths = [os.path.join(folder, name) for name in files.names_in(folder) if name.endswith(ENDING)]
        return [Ledger(path) for path in paths if changed_at(path) > when - SECOND]

    @property
    def what_was_left_out(self) -> str:
        limits = f"{MAX_FILES:,} files, {MAX_TEXT_BYTES >> 20} MB each and {MAX_DIFF_BYTES >> 20} MB in all"
        left_out = f"{counted(len(self.left_out), 'file')}, such as {one_line(self.left_out[0], 100)}"
        return f"Checks did not read all that the agent changed ({left_out}). They read {limits}."

    def _read_own_commits(self) -> tuple[str, list[FileChange]]:
        """Returns the base of the session's new commits, and what git has brought since them."""
        moves = git.moves_of_head(self.root, _MAX_MOVES_OF_HEAD)
        own: list[int] = []
        for number, move in enumerate(moves):
            at, self.head = move.seconds * SECOND, move.commit
            is_own = move.is_a_commit and self._has_committed(at)
            if move.is_a_commit and not is_own:
                self._others_committed_at = at
            if at + SECOND <= self.ledger.began or at <= self.ledger.last(key_of(self.root, move.commit)):
                own.clear()  # the start of the session or the end of a turn has seen HEAD get here
            elif is_own:
                own.append(number)
        if not own:
            return "", []
        self.committed_until = (moves[own[-1]].seconds + 1) * SECOND
        brought = []
        for number, next_own in zip(own, [*own[1:], len(moves)]):
            if next_own > number + 1:
                brought += Differ(self.root).between(moves[number].commit, moves[next_own - 1].commit)
        return moves[own[0] - 1].commit if own[0] else git.empty_tree(self.root), brought

    def _has_committed(self, second: int) -> bool:
        """Whether the commit of that second is ours. A call begun within it must hold a commit."""
        calls = self._calls.between(second, second + SECOND)
        own = [call for call in calls if call.session == self.session and call.means != EDITOR]
        return any(call.start <= second or self.ledger.last(key_of(COMMITS, call.tag)) > NEVER for call in own)

    def _look_at(self, path: str) -> bool:
        """Brings the file's history up to date, and says whether the agent has a part in it."""
        if path in self._histories:
            return True
        full_path = self.full_path(path)
        history = FileHistory(self._project, key_of_file(full_path))
        if not history.revisions and self._calls.at(changed_at(full_path)) is None:
            self._files_of_others += 1
            if self._files_of_others > MAX_FILES_OF_OTHERS:
                return False
        elif len(self._histories) >= MAX_FILES:
            self.left_out.append(path)
            return False
        if history.look(full_path, self.root):
            history.save()
        authored = list(self._with_authors(path, history.revisions))
        if any(call for _, call in authored):
            self._histories[path] = authored
        return path in self._histories

    def _with_authors(self, path: str, revisions: list[Revision]) -> Iterator[Authored]:
        """Pairs each revision with its call. Skips git's, so `git stash pop` changes no author."""
        by_hand_at = NEVER
        for revision in revisions:
            call = self._calls.at(revision.at)
            if call and not revision.is_typed:  # nothing but the time speaks for that call
                if call.means == GIT:
                    continue
                if self._was_saved_by_hand(path, call, by_hand_at):
                    call = None
            if call is None or call.means == UNREAD:
                by_hand_at = revision.at
                yield revision, None
            elif call.session == self.session or call.end < self.ledger.began:
                yield revision, call
            else:
                yield revision, None

    def _was_saved_by_hand(self, path: str, call: Call, last_by_hand: int) -> bool:
        """Whether the user is likelier to have saved the file than the running program."""
        if call.end - call.start < _LONG_CALL:
            return False
        folder, name = os.path.split(self.full_path(path))
        is_in_an_editor = any(os.path.lexists(os.path.join(folder, mark)) for mark in (f".{name}.swp", f".#{name}"))
        if not (is_in_an_editor or call.means == BUILD or last_by_hand > call.start - _RECENTLY):
            return False
        opening = ""
        with suppress(OSError, Problem), open(files.open_regular(self.full_path(path)), "rb") as file:
            opening = file.read(300).decode(errors="replace")
        return not re.search(_GENERATED, path + opening)

    def _blame(self, change: FileChange) -> ChangedFile:
        """Gives each changed line to the latest revision that added or removed it."""
        history = self._histories[change.path]
        structural = _structural(change, [revision for revision, _ in history])
        lines = _UnclaimedLines(change)
        shares, edited_at = [], NEVER
        for revision, call in reversed(history):
            added, removed = lines.added_by(revision), lines.removed_by(revision)
            is_structural = revision is structural
            if call and (added or removed or is_structural or revision.is_reordered):
                is_typed = revision.is_typed or call.means in (EDITOR, TYPED)
                shares.append(Share(call, is_typed, added, removed, is_structural))
            if call and (revision.changes_lines or is_structural):
                step_at = call.typed_at if revision.is_typed else call.wrote_at
                edited_at = max(edited_at, step_at or revision.at)
        return ChangedFile(change, shares, edited_at)


class _UnclaimedLines:
    """The lines of a change that no later revision has added or removed, by fingerprint."""

    def __init__(self, change: FileChange) -> None:
        added, self._removed = map(_by_fingerprint, _difference(change))
        self._committed = set(self._removed)
        # One earlier line can stand for several of today's, if a formatter has wrapped it.
        self._added = {fingerprint: [[line] for line in lines] for fingerprint, lines in added.items()}

    def added_by(self, revision: Revision) -> Counter[str]:
        """Claims the lines that it added. One that it only reformatted is left for its author."""
        pairs = [*((old, old) for old in revision.removed or ()), *revision.wrapped]
        earlier_form = {wording(new): old for new, old in pairs if old not in self._committed}
        claimed: Counter[str] = Counter()
        laid_out: dict[int, list[str]] = defaultdict(list)
        for fingerprint in filter(self._added.get, revision.added):
            lines = self._added[fingerprint].pop()
            if wording(fingerprint) in earlier_form:
                laid_out[earlier_form[wording(fingerprint)]] += lines
            else:
                claimed.update(lines)
        for old, lines in laid_out.items():
            self._added.setdefault(old, []).append(lines)
        return claimed

    def removed_by(self, revision: Revision) -> Counter[str]:
        """Claims the lines that it removed. A first revision claims all that are left."""
        removed = self._removed
        if revision.removed is None:
            self._removed = {}
            return Counter(line for lines in removed.values() for line in lines)
        return Counter(removed[fingerprint].pop() for fingerprint in filter(removed.get, revision.removed))


def _structural(change: FileChange, revisions: list[Revision]) -> Optional[Revision]:
    """The revision behind what no line shows: a new, moved or deleted file, binary data or order."""
    if change.status == DELETED or change.before is None or change.after is None:
        return revisions[-1]
    if change.status == MODIFIED:
        edits = [revision for revision in revisions if revision.changes_lines]
        return edits[-1] if edits and not any(_difference(change)) else None
    until_it_went = dropwhile(lambda revision: not revision.exists, reversed(revisions))  # it may still be staged
    since_it_appeared = list(takewhile(lambda revision: revision.exists, until_it_went))
    return since_it_appeared[-1] if since_it_appeared else None


def _without(brought: list[FileChange], changes: list[FileChange]) -> list[FileChange]:
    """The changes as if what git brought had been there before."""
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
    """The text without the added lines, and with the removed ones in their place."""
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
