"""What today's project can tell about a past session: where its root was, and which files git ignores."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from oncetold.base import files
from oncetold.base.project import Project, git_command

_MAX_REMEMBERED = 50_000
_MAX_STARTS = 20
_WORKTREE_FOLDERS = (".worktrees", "worktrees")


class Roots:
    """`named` are the project's folders as the transcripts name them, if the user has said."""

    def __init__(self, project: Project, named: Sequence[str] = ()) -> None:
        self._project = project
        self._named = [files.absolute(root, os.getcwd()) for root in named]

    def of_a_session(self, first_folder: str) -> list[str]:
        """Unless told otherwise, a session is taken to have started in the project, wherever that was then."""
        start = files.absolute("", first_folder) if first_folder else self._project.root
        if self._named:
            return [*self._named, *self._worktree_around(start)]
        real = os.path.realpath(start)
        for checkout in (self._project.root, self._project.main):
            if files.is_within(real, checkout):
                below = real[len(checkout) :]  # the transcript may reach it through a link
                return [start.removesuffix(below), checkout, *self._worktree_around(start)]
        return [self._without_subfolder(start)]

    def _worktree_around(self, start: str) -> list[str]:
        """A worktree's name can have a slash, as its branch's has."""
        is_in_one = any(name in start.split(os.sep) for name in _WORKTREE_FOLDERS)
        is_ours = any(files.is_within(start, root) for root in self._named or [self._project.main])
        return [self._without_subfolder(start)] if is_in_one and is_ours else []

    def _without_subfolder(self, start: str) -> str:
        """A session can start below the root. One name in common could be chance, unless the rest fits too."""
        parts = start.split(os.sep)
        for at in range(2, len(parts)):
            is_telling = len(parts) - at > 1 or parts[at - 1] == os.path.basename(self._project.main)
            is_a_worktree = any(name in parts[at:] for name in _WORKTREE_FOLDERS)
            if is_telling and not is_a_worktree and os.path.isdir(os.path.join(self._project.root, *parts[at:])):
                return os.sep.join(parts[:at])
        return start


class Ignores:
    """By today's ignore rules. One git process answers for all paths; use this in a `with`."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._answers: dict[str, bool] = {}
        self._git: subprocess.Popen[bytes] | None = None
        self._starts = 0

    def __call__(self, path: str) -> bool:
        if path not in self._answers:
            if len(self._answers) > _MAX_REMEMBERED:
                self._answers.clear()
            self._answers[path] = self._ask(path)
        return self._answers[path]

    def __enter__(self) -> Ignores:
        return self

    def __exit__(self, *_: object) -> None:
        if self._git:
            with suppress(OSError):
                self._git.communicate()
            self._git = None

    def _ask(self, path: str) -> bool:
        """Git gives up on a path that leads through a link, and is started again for the next."""
        try:
            git = self._started()
            if not (git and git.stdin and git.stdout):
                return False
            git.stdin.write(os.fsencode(f"./{path}\0"))
            answer = b""
            while answer.count(b"\0") < 4:  # the source, its line, the pattern and the path
                part = git.stdout.read(2**16)
                if not part:
                    raise BrokenPipeError
                answer += part
        except (OSError, ValueError):
            self.__exit__()
            return False
        pattern = answer.split(b"\0")[2]
        return bool(pattern) and not pattern.startswith(b"!")

    def _started(self) -> subprocess.Popen[bytes] | None:
        if self._git is None and self._starts < _MAX_STARTS:
            self._starts += 1
            command = git_command(self._root, "check-ignore", "--stdin", "-zvn")
            pipe, environment = subprocess.PIPE, {**os.environ, "GIT_FLUSH": "1"}
            self._git = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
            )
        return self._git
