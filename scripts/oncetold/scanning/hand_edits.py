"""How the user has changed files since the agent wrote them."""

from __future__ import annotations

import difflib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from oncetold.checks.call_log import EDITOR, KEPT_DAYS, MAX_WRITTEN_BYTES, SECOND, CallLog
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
    """False if a call of the agent's, an accepted change or git explains the file's last change."""
    status = os.stat(path)
    changed = max(status.st_mtime, status.st_ctime)  # a file that is moved into place keeps its old mtime
    running = [CallLog(project.state).at(int(when * SECOND)) for when in (status.st_mtime, changed)]
    if any(call and call.means != EDITOR for call in running):
        return False
    since = dates.stamp((time.time() - changed + 1) / dates.DAY)
    accepted = [change.get("path") for row in History(project).rows if row["at"] >= since for change in row["changes"]]
    return project.label(path) not in accepted and not _is_from_git(project, path, changed)


def _is_from_git(project: Project, path: str, changed: float) -> bool:
    """Whether a checkout or merge wrote it: it is as HEAD has it, but not by a commit made since."""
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
        day = f", {self.at[:10]}" if self.at else ""
        written = f"{label} (as the agent left it{day})"
        return list(difflib.unified_diff(left, now, written, f"{label} (now)", lineterm="", n=2))


def written_files(project: Project, only: str | None = None) -> dict[str, list[Write]]:
    """For each file, the writes that make up its last version, in order. `only` is a real path."""

    @lru_cache(maxsize=4096)
    def followed(path: str) -> str | None:
        """The real path, if it is one of the project's files."""
        with suppress(OSError, ValueError):
            real = os.path.realpath(os.path.join(project.root, path))
            is_inside = files.is_within(real, project.root) and real != project.root
            if is_inside and only in (None, real) and ".git" not in project.label(real).split("/"):
                return real
        return None

    histories: dict[str, list[Write]] = {}
    for transcript in transcripts_of(project_transcripts(project, time.time() - KEPT_DAYS * dates.DAY)):
        for path, write in _writes_in(transcript.events(), followed):
            writes = histories.setdefault(path, [])
            if write.call_id and (write.call_id, write.at) in [(one.call_id, one.at) for one in writes]:
                continue  # a resumed session repeats its calls
            writes.append(write)
            writes.sort(key=lambda one: one.at)
            whole_copies = [index for index, one in enumerate(writes) if one.base is not None]
            del writes[: max(whole_copies, default=0)]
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


def _writes_in(events: Iterable[TranscriptEvent], followed: Callable[[str], str | None]) -> Iterator[tuple[str, Write]]:
    """The writes to followed paths. A subagent's edit has no copy of the file, but its read has."""
    last_read: dict[str, str | None] = {}
    for event in events:
        call, outcome = event.action, event.outcome
        if not (isinstance(call, ToolCall) and outcome and outcome.succeeded) or call.tool == "NotebookEdit":
            continue
        for action in call.actions:
            if isinstance(action, Read) and call.tool == "Read" and (path := followed(action.path)):
                last_read[path] = whole_file(call, outcome)
            elif isinstance(action, Edit) and not action.deletes and (path := followed(action.path)):
                read = last_read.pop(path, None)
                base = event.originals.get(action.path, read)
                yield path, Write(action, event.at, call.id, base if action.content is None else action.content)
        if len(last_read) > _REMEMBERED_READS:
            del last_read[next(iter(last_read))]


def _still_holds(text: str, write: Write) -> bool:
    passages = [new for _, new, _ in write.edit.replacements] or [write.edit.addition or write.base or CUT]
    return all(with_newline(passage) in with_newline(text) for passage in passages)


def _trimmed(text: str) -> str:
    """Without what editors and the client change at the ends of lines."""
    return "\n".join(line.rstrip() for line in with_newline(text).lstrip("\ufeff").rstrip().split("\n"))
