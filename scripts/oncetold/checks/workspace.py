"""The files that a session works on, as checks see them. None always stands for "cannot be known"."""

from __future__ import annotations

import os

from oncetold.core import files, places
from oncetold.core.errors import Problem
from oncetold.core.git import git_command
from oncetold.core.project import Project, is_repository

Place = tuple[str, str]  # where a name starts from, and the rest of it with forward slashes
INSIDE, HOME, ANYWHERE = "", "~/", "//"
_MAX_TEXT_BYTES = 4 * 2**20


class Workspace:
    """This one knows where the project is and nothing else, as with an example or a transcript."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = root  # where the agent is
        self.home = os.path.expanduser("~")

    def places_of(self, path: str) -> list[Place]:
        if files.is_within(path, self.root):
            return [inside(path, self.root)]
        return self._outside(path)

    def _outside(self, path: str) -> list[Place]:
        drive, rest = os.path.splitdrive(path)
        found = [(ANYWHERE, (drive.rstrip(":").lower() + rest).replace(os.sep, "/").strip("/"))]
        if files.is_within(path, self.home):
            found.append((HOME, inside(path, self.home)[1]))
        return found

    def ignores_case(self) -> bool:
        return False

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

    def is_ignored(self, path: str) -> bool:
        return False

    def branch_at(self, folder: str) -> str | None:
        """Empty if there is none."""
        return None


def inside(path: str, root: str) -> Place:
    return INSIDE, path[len(root) :].replace(os.sep, "/").strip("/")


class Disk(Workspace):
    """The files as they are now. Every worktree of the project counts as inside it."""

    def __init__(self, project: Project, folder: str = "") -> None:
        super().__init__(project.root)
        self.folder = files.absolute(folder, project.root)
        self._project = project
        self._ignores_case: bool | None = None
        self._places: dict[str, list[Place]] = {}
        self._answers: dict[tuple[str, ...], bool] = {}

    def places_of(self, path: str) -> list[Place]:
        if path not in self._places:
            self._places[path] = self._find_places(path)
        return self._places[path]

    def _find_places(self, path: str) -> list[Place]:
        spellings = dict.fromkeys((path, os.path.realpath(path)))
        found = [inside(spelling, root) for spelling in spellings if (root := self._checkout_of(spelling))]
        return found or [place for spelling in spellings for place in self._outside(spelling)]

    def _checkout_of(self, path: str) -> str:
        project, config = self._project, places.config()
        if files.is_within(path, config) and not files.is_within(project.root, config):
            return ""  # even when the project is the home folder
        nearest = _repository_of(path)
        if nearest and (nearest == project.root or Project(nearest).main == project.main):
            return nearest
        fold = str.lower if self.ignores_case() else str
        return next((root for root in (project.root, project.main) if files.is_within(fold(path), fold(root))), "")

    def ignores_case(self) -> bool:
        if self._ignores_case is None:
            self._ignores_case = any(os.path.lexists(os.path.join(self.root, n)) for n in (".GIT", ".LEARNINGS"))
        return self._ignores_case

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def names_in(self, folder: str) -> list[str]:
        return files.names_if_readable(folder)

    def text_of(self, path: str) -> str | None:
        from oncetold.core.text import read_text, with_newline

        try:
            return with_newline(read_text(path, _MAX_TEXT_BYTES) or "")
        except (Problem, OSError):
            return None

    def is_committed(self, path: str) -> bool:
        path = os.path.realpath(path)
        root = _repository_of(path)
        return self._git_agrees(root, "rev-parse", "--quiet", "--verify", f"HEAD:{inside(path, root)[1]}")

    def is_ignored(self, path: str) -> bool:
        path = os.path.realpath(path)
        root = _repository_of(path)
        return self._git_agrees(root, "check-ignore", "--quiet", "--", f"./{inside(path, root)[1]}")

    def branch_at(self, folder: str) -> str | None:
        marker = os.path.join(_repository_of(folder), ".git")
        if marker == ".git":
            return ""
        try:
            if not os.path.isdir(marker):
                pointer = os.fsdecode(files.read(marker, 8192) or b"").removeprefix("gitdir:").strip()
                marker = os.path.join(os.path.dirname(marker), pointer)
            head = os.fsdecode(files.read(os.path.join(marker, "HEAD"), 8192) or b"")
        except (Problem, OSError, ValueError):
            return None
        return head.partition("ref: refs/heads/")[2].strip()

    def _git_agrees(self, root: str, *arguments: str) -> bool:
        command = tuple(git_command(root, *arguments))
        if root and command not in self._answers:
            self._answers[command] = _succeeds(command)
        return self._answers.get(command, False)


def _repository_of(path: str) -> str:
    """Empty if there is none."""
    while not is_repository(path):
        path, below = os.path.dirname(path), path
        if path == below:
            return ""
    return path


def _succeeds(command: tuple[str, ...]) -> bool:
    try:
        if hasattr(os, "posix_spawnp"):  # importing subprocess takes longer than git does
            silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
            return os.waitpid(os.posix_spawnp(command[0], command, os.environ, file_actions=silenced), 0)[1] == 0
        import subprocess

        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    except OSError:
        return False
