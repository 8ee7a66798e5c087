"""How the user has changed files since the agent wrote them."""

from __future__ import annotations

import difflib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from oncetold.checks.authorship import EDITOR, KEPT_DAYS, MAX_WRITTEN_BYTES, CallLog
from oncetold.checks.open_calls import SECOND
from oncetold.clients.actions import Edit, Read, ToolCall
from oncetold.clients.transcripts.claude import whole_file
from oncetold.clients.transcripts.events import CUT, TranscriptEvent
from oncetold.clients.transcripts.reading import transcripts_of
from oncetold.core import dates, files
from oncetold.core.errors import Problem
from oncetold.core.git import ask_git
from oncetold.core.project import Project
from oncetold.core.text import TextFile, read_text, readable, with_newline
from oncetold.lessons.history import History
from oncetold.masking.levels import mask
from oncetold.scanning.formatting import wording_of
from oncetold.scanning.sources import project_transcripts

_UNFINISHED = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_GIT_PATIENCE = 3  # seconds
_REMEMBERED_READS = 100


def is_by_hand(project: Project, path: str) -> bool:
    status = os.stat(path)
    changed = max(status.st_mtime, status.st_ctime)  # a file that is moved into place keeps its old mtime
    running = [CallLog(project).at(int(when * SECOND)) for when in (status.st_mtime, changed)]
    if any(call and call.means != EDITOR for call in running):
        return False
    return not (_is_an_accepted_change(project, path, changed) or _is_from_git(project, path, changed))


def _is_an_accepted_change(project: Project, path: str, changed: float) -> bool:
    since = dates.stamp((time.time() - changed + 1) / dates.DAY)
    recent = [row for row in History(project).rows if row["at"] >= since]
    return any(change.get("path") == project.label(path) for row in recent for change in row["changes"])


def _is_from_git(project: Project, path: str, changed: float) -> bool:
    """After a checkout or a merge the file is as HEAD has it. So it is, too, once a hand edit is committed."""
    folder = os.fsdecode(_git(project, "rev-parse", "--absolute-git-dir")).strip()
    if not folder:
        return False
    if any(os.path.exists(os.path.join(folder, name)) for name in _UNFINISHED):
        return True
    name = "./" + files.relative(path, project.root)
    committed = TextFile(_git(project, "cat-file", "blob", f"HEAD:{name}")).text
    if wording_of(path, committed) != wording_of(path, read_text(path) or ""):
        return False
    last_commit = os.path.join(folder, "COMMIT_EDITMSG")
    if not os.path.exists(last_commit) or os.stat(last_commit).st_mtime < changed:
        return True
    newest = _git(project, "rev-list", "-1", "--no-merges", "--timestamp", "HEAD", "--", name).split()
    return not newest or int(newest[0]) < int(changed)


def _git(project: Project, *arguments: str) -> bytes:
    """Plumbing only, which runs no filter or hook of the repository. Empty if git cannot say."""
    return ask_git(project.root, "--literal-pathspecs", *arguments, seconds=_GIT_PATIENCE) or b""


@dataclass
class Write:
    edit: Edit
    at: str
    call_id: str
    base: str | None  # the whole text that the edit starts from, or leaves; None where the transcript lacks it

    def applied_to(self, earlier: str | None) -> str | None:
        """The client matches a passage whatever its line ends are."""
        text = earlier if self.base is None else self.base
        passages = [(with_newline(old), with_newline(new), each) for old, new, each in self.edit.replacements]
        return self.edit._replace(replacements=passages).applied_to(text and with_newline(text))


@dataclass
class HandEdit:
    """Either two versions to compare, or a remark on why there are none."""

    label: str
    at: str
    left: str = ""
    now: str = ""
    remark: str = ""

    def diff(self, names: list[str]) -> list[str]:
        """Each version is masked whole, since a hunk may hold only the middle of a secret."""
        left, now = (mask(readable(text), names).split("\n") for text in (self.left, self.now))
        label = mask(self.label, names)
        written = f"{label} (as the agent left it{', ' + self.at[:10] if self.at else ''})"
        return list(difflib.unified_diff(left, now, written, f"{label} (now)", lineterm="", n=2))


def written_files(project: Project, only: str | None = None) -> dict[str, list[Write]]:
    """For each file, the writes that make up its last version, in order. `only` is a real path."""

    @lru_cache(maxsize=4096)
    def wanted(path: str) -> str | None:
        real = _real_path_inside(project, path)
        return real if only in (None, real) else None

    histories: defaultdict[str, list[Write]] = defaultdict(list)
    for transcript in transcripts_of(project_transcripts(project, time.time() - KEPT_DAYS * dates.DAY)):
        for path, write in _writes_in(transcript.events(), wanted):
            histories[path] = _with(histories[path], write)
    return histories


def changes(project: Project, histories: dict[str, list[Write]]) -> Iterator[HandEdit]:
    """The most recently written file first. A change of formatting alone is none."""
    for path, writes in sorted(histories.items(), key=lambda item: item[1][-1].at, reverse=True):
        change, left = HandEdit(project.label(path), writes[-1].at), None
        for write in writes:
            left = write.applied_to(left)
        try:
            now = read_text(path, MAX_WRITTEN_BYTES)
        except (Problem, OSError):
            yield replace(change, remark="is too large to compare, or cannot be read")
            continue
        if now is None:
            yield replace(change, remark="has been deleted or moved")
        elif left is None or CUT in left + now or len(left) > MAX_WRITTEN_BYTES:
            if not _still_holds(now, writes[-1]):
                yield replace(change, remark="may have changed, but cannot be compared")
        elif wording_of(path, _trimmed(left)) != wording_of(path, _trimmed(now)):
            yield replace(change, left=_trimmed(left), now=_trimmed(now))


def _writes_in(events: Iterable[TranscriptEvent], wanted: Callable[[str], str | None]) -> Iterator[tuple[str, Write]]:
    """`wanted` gives the name under which a path is followed, if it is.

    A subagent's edit comes with no copy of the file, but the subagent has to read the file first.
    """
    last_read: dict[str, str | None] = {}
    for event in events:
        call = event.action
        if (
            not (isinstance(call, ToolCall) and event.outcome and event.outcome.succeeded)
            or call.tool == "NotebookEdit"
        ):
            continue
        for action in call.actions:
            if isinstance(action, Read) and call.tool == "Read" and (path := wanted(action.path)):
                last_read[path] = whole_file(call, event.outcome)
            elif isinstance(action, Edit) and not action.deletes and (path := wanted(action.path)):
                read = last_read.pop(path, None)
                base = event.originals.get(action.path, read)
                yield path, Write(action, event.at, call.id, base if action.content is None else action.content)
        if len(last_read) > _REMEMBERED_READS:
            del last_read[next(iter(last_read))]


def _real_path_inside(project: Project, path: str) -> str | None:
    try:
        real = os.path.realpath(os.path.join(project.root, path))
    except (OSError, ValueError):
        return None
    is_inside = files.is_within(real, project.root) and real != project.root
    return real if is_inside and ".git" not in project.label(real).split("/") else None


def _with(writes: list[Write], write: Write) -> list[Write]:
    """Drops what came before the last whole copy of the file, and a call that a resumed session repeats."""
    if write.call_id and any((write.call_id, write.at) == (other.call_id, other.at) for other in writes):
        return writes
    ordered = sorted([*writes, write], key=lambda one: one.at)
    return ordered[max((index for index, one in enumerate(ordered) if one.base is not None), default=0) :]


def _still_holds(text: str, write: Write) -> bool:
    passages = [new for _, new, _ in write.edit.replacements] or [write.edit.addition or write.base or CUT]
    return all(with_newline(passage) in with_newline(text) for passage in passages)


def _trimmed(text: str) -> str:
    """Without what editors and the client change at the ends of lines."""
    return "\n".join(line.rstrip() for line in with_newline(text).lstrip("\ufeff").rstrip().split("\n"))
