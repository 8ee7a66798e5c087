"""The files that a session works on, as checks see them. None always stands for "cannot be known"."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Optional, TypeVar

from oncetold.checks.file_history import key_of_file, look_at_changes
from oncetold.checks.ledger import key_of
from oncetold.checks.matching import covers_path
from oncetold.checks.model import ANYWHERE, HOME, INSIDE, Place
from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.git import GitError, NoRepository, git_text
from oncetold.core.project import Project, is_repository
from oncetold.core.text import MAX_TEXT_BYTES, read_text, with_newline

if TYPE_CHECKING:  # only a commit or a stop may load it
    from oncetold.checks.agent_changes import AgentChanges

Changes = Optional["AgentChanges"]
_Answer = TypeVar("_Answer")


class Workspace:
    """Knows where the project is and nothing else, which is enough for an example."""

    ignores_case = False

    def __init__(self, root: str) -> None:
        self.root = root
        self.key = key_of(root)
        self.folder = root  # where the agent is
        self.home = os.path.expanduser("~")

    def places_of(self, path: str) -> tuple[Place, ...]:
        """The ways in which a check's `paths` could name it."""
        if files.is_within(path, self.root):
            return (inside(path, self.root),)
        return self._outside(path)

    def _outside(self, path: str) -> tuple[Place, ...]:
        drive, rest = os.path.splitdrive(path)
        anywhere = ANYWHERE, (drive.rstrip(":").lower() + rest).replace(os.sep, "/").strip("/")
        if files.is_within(path, self.home):
            return anywhere, (HOME, inside(path, self.home)[1])
        return (anywhere,)

    def key_of_file(self, path: str) -> str:
        """The ledger keeps this with an edit, so that the disk can show later whether that was undone."""
        return ""

    def key_of_checkout(self, folder: str) -> str:
        """The ledger keeps this with a commit, which settles nothing in another worktree."""
        return self.key

    def exists(self, path: str) -> bool | None:
        return None

    def is_folder(self, path: str) -> bool:
        return False

    def names_in(self, folder: str) -> list[str]:
        return []

    def text_of(self, path: str) -> str | None:
        """Empty if there is no such file."""
        return None

    def is_committed(self, path: str) -> bool | None:
        return None

    def last_commit_touches(self, folder: str, paths: Sequence[str]) -> bool | None:
        return None

    def is_ignored(self, path: str) -> bool:
        return False

    def branch_at(self, folder: str) -> str | None:
        """Empty if there is none."""
        return None

    def upstream_of(self, folder: str, branch: str) -> str:
        """The branch that git's settings push this one to, if any."""
        return ""

    def changes_at(self, folder: str, with_commits: bool) -> Changes:
        """What the agent has changed in the checkout that holds this folder."""
        return None


def inside(path: str, root: str) -> Place:
    return INSIDE, path[len(root) :].replace(os.sep, "/").strip("/")


class Disk(Workspace):
    """The files as they are now. Every worktree of the project counts as inside it.

    `warn` is told what git could not answer.
    """

    def __init__(
        self, project: Project, folder: str = "", session_id: str = "", warn: Callable[[str], None] | None = None
    ) -> None:
        super().__init__(project.root)
        self.folder = files.absolute(folder, project.root)
        self.ignores_case = any(os.path.lexists(os.path.join(self.root, name)) for name in (".GIT", ".LEARNINGS"))
        self._project = project
        self._session_id = session_id
        self._warn = warn or (lambda problem: None)
        self._git_failed = False
        self._places = cache(self._find_places)
        self._git = cache(self._run_git)
        self._changes = cache(self._find_changes)

    def places_of(self, path: str) -> tuple[Place, ...]:
        return self._places(path)

    def key_of_file(self, path: str) -> str:
        return key_of_file(os.path.realpath(path))

    def key_of_checkout(self, folder: str) -> str:
        return key_of(self.checkout_at(folder or self.root) or self.root)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def names_in(self, folder: str) -> list[str]:
        return files.names_if_readable(folder)

    def text_of(self, path: str) -> str | None:
        try:
            return with_newline(read_text(path, MAX_TEXT_BYTES) or "")
        except (Problem, OSError):
            return None

    def is_committed(self, path: str) -> bool | None:
        root, name = _in_its_repository(path)
        answer = self._git(root, "rev-parse", "--quiet", "--verify", f"HEAD:{name}")
        return None if answer is None else bool(answer)

    def last_commit_touches(self, folder: str, paths: Sequence[str]) -> bool | None:
        asked = ("diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", "HEAD", "--")
        names = self._git(_repository_of(folder), *asked, worst_status=128)  # 128: there is no commit yet
        return None if names is None else any(covers_path(paths, name) for name in names.split("\0")[:-1])

    def is_ignored(self, path: str) -> bool:
        root, name = _in_its_repository(path)
        return bool(self._git(root, "check-ignore", "--", f"./{name}", worst_status=128))  # 128: it is beyond a link

    def branch_at(self, folder: str) -> str | None:
        head = self._git(_repository_of(folder), "symbolic-ref", "--quiet", "HEAD")
        return head and head.removeprefix("refs/heads/")

    def upstream_of(self, folder: str, branch: str) -> str:
        asked = ("for-each-ref", "--format=%(push:remotename) %(push)", f"refs/heads/{branch}")
        remote, _, target = (self._git(_repository_of(folder), *asked) or "").partition(" ")
        return target.removeprefix(f"refs/remotes/{remote}/").removeprefix("refs/heads/")

    def checkout_at(self, path: str) -> str:
        """The root of the project's repository or worktree that holds it. Empty if it is in another, or in none."""
        root = _repository_of(os.path.realpath(path))
        return root if root and self._is_a_checkout(root) else ""

    def other_checkouts(self, keys: set[str]) -> list[str]:
        """The project's worktrees that have these keys."""
        own = self.checkout_at(self.root)
        others = keys - {key_of(own), key_of(""), ""}
        listed = (self._git(own, "worktree", "list", "--porcelain") or "") if others else ""
        roots = [os.path.realpath(line.removeprefix("worktree ")) for line in listed.split("\n")]
        return [root for root in roots if key_of(root) in others]

    def look_at_changes(self, checkout: str) -> None:
        if checkout:
            self._unless_git_fails(lambda: look_at_changes(self._project, checkout))

    def changes_at(self, folder: str, with_commits: bool) -> Changes:
        root = self.checkout_at(folder) if self._session_id and folder else ""
        return self._changes(root, with_commits) if root else None

    def _find_places(self, path: str) -> tuple[Place, ...]:
        spellings = dict.fromkeys((path, os.path.realpath(path)))
        found = [inside(spelling, root) for spelling in spellings if (root := self._root_above(spelling))]
        return tuple(found or [place for spelling in spellings for place in self._outside(spelling)])

    def _root_above(self, path: str) -> str:
        project, config = self._project, places.config()
        if files.is_within(path, config) and not files.is_within(project.root, config):
            return ""  # even when the project is the home folder
        nearest = _repository_of(path)
        if nearest and self._is_a_checkout(nearest):
            return nearest
        fold = str.lower if self.ignores_case else str
        return next((root for root in (project.root, project.main) if files.is_within(fold(path), fold(root))), "")

    def _is_a_checkout(self, repository: str) -> bool:
        return repository == self._project.root or Project(repository).main == self._project.main

    def _find_changes(self, root: str, with_commits: bool) -> Changes:
        from oncetold.checks.agent_changes import AgentChanges

        changes = self._unless_git_fails(lambda: AgentChanges(self._project, root, self._session_id, with_commits))
        if changes and changes.left_out:
            self._warn(changes.what_was_left_out)
        return changes

    def _run_git(self, root: str, *arguments: str, worst_status: int = 1) -> str | None:
        """What git prints: empty for a no or outside a repository, and None if git fails."""
        if not root:
            return ""
        return self._unless_git_fails(lambda: git_text(root, *arguments, worst_status=worst_status).strip())

    def _unless_git_fails(self, ask: Callable[[], _Answer]) -> _Answer | None:
        """After one failure git is not asked again, so that one which hangs is waited for once."""
        if self._git_failed:
            return None
        try:
            return ask()
        except NoRepository:
            return None
        except GitError as error:
            self._git_failed = True
            self._warn(f"Checks see only the agent's calls, not the files or the branch ({error})")
            return None


def _in_its_repository(path: str) -> tuple[str, str]:
    path = os.path.realpath(path)
    root = _repository_of(path)
    return root, inside(path, root)[1]


def _repository_of(path: str) -> str:
    """The root of the nearest repository around the path. Empty if there is none."""
    while not is_repository(path):
        path, below = os.path.dirname(path), path
        if path == below:
            return ""
    return path
