"""Whether something other than the user's hand explains a file's last change."""

from __future__ import annotations

import os
import time

from oncetold.base import clock, files
from oncetold.base.project import Project, ask_git
from oncetold.base.textfile import TextFile, read_text
from oncetold.stores.history import History
from oncetold.stores.written import was_running_a_command, wording_of

_UNFINISHED = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_GIT_PATIENCE = 3  # seconds


def is_by_hand(project: Project, path: str) -> bool:
    status = os.stat(path)
    changed = max(status.st_mtime, status.st_ctime)  # a file that is moved into place keeps its old mtime
    if was_running_a_command(project, status.st_mtime) or was_running_a_command(project, changed):
        return False
    return not (_is_an_accepted_change(project, path, changed) or _is_from_git(project, path, changed))


def _is_an_accepted_change(project: Project, path: str, changed: float) -> bool:
    since = clock.stamp((time.time() - changed + 1) / clock.DAY)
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
