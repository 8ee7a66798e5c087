"""The one place that runs git: within a time limit, with no prompt, and with no program of the repository's."""

from __future__ import annotations

import os
import select
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.core.text import TextFile

if TYPE_CHECKING:
    from subprocess import Popen

_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "LANGUAGE": "en",  # refusals are told apart by their words
}
_NO_PROGRAMS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "log.showSignature=false",
    "protocol.ext.allow=never",
)
_PLAIN_PATCH = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short")
_SKIP_SUBMODULES = "--ignore-submodules=dirty"  # each has settings, and so filters, of its own
_SAFE_FLAGS = {
    "blame": ("--no-textconv",),
    "diff": (*_PLAIN_PATCH, _SKIP_SUBMODULES),
    "diff-files": (_SKIP_SUBMODULES,),
    "diff-index": (_SKIP_SUBMODULES,),
    "log": _PLAIN_PATCH,
    "show": _PLAIN_PATCH,
    "status": (_SKIP_SUBMODULES,),
}
# These pass no file through a filter, which spares them the call that lists the filters.
_UNFILTERED = {
    *("branch", "cat-file", "check-attr", "check-ignore", "config", "diff-tree", "for-each-ref", "grep", "log"),
    *("ls-files", "ls-tree", "merge-base", "merge-file", "reflog", "remote", "rev-list", "rev-parse", "show"),
    *("show-ref", "symbolic-ref"),
}
_FILTERING_FLAGS = {"--filters", "--modified", "-m"}


class GitError(Problem):
    """git could not answer."""


class NoRepository(GitError):
    """The folder is in no repository, which for many callers is no failure."""


def run_git(folder: str, *arguments: str, given: bytes = b"", worst_status: int = 0, seconds: float = 5) -> bytes:
    """What git prints, when run in `folder` with `given` as its input."""
    at = _position_of_command(arguments)
    command = arguments[at]
    settings = list(_NO_PROGRAMS)
    if command not in _UNFILTERED or _FILTERING_FLAGS.intersection(arguments):
        settings += _without_filters(folder, seconds)
    words = [*_as_options(settings), *arguments[:at], command, *_SAFE_FLAGS.get(command, ()), *arguments[at + 1 :]]
    return _run(folder, words, given, worst_status, seconds)


def ask_git(
    folder: str, *arguments: str, given: bytes = b"", worst_status: int = 0, seconds: float = 5
) -> bytes | None:
    """As `run_git`, but None if git cannot say."""
    try:
        return run_git(folder, *arguments, given=given, worst_status=worst_status, seconds=seconds)
    except GitError:
        return None


def _position_of_command(arguments: tuple[str, ...]) -> int:
    at = 0
    while at < len(arguments) - 1 and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-c", "-C") else 1
    return at


def _as_options(settings: Iterable[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _without_filters(folder: str, seconds: float) -> list[str]:
    """Settings that switch off each clean and smudge filter. git has no switch for all of them."""
    listed = _run(folder, ["config", "-z", "--name-only", "--get-regexp", r"^filter\."], b"", 1, seconds)
    filters = {os.fsdecode(key).rpartition(".")[0] for key in listed.split(b"\0") if key}
    if any("=" in name for name in filters):
        raise GitError(f"a filter in git's settings for {folder} has '=' in its name; rename it")
    return [f"{name}.{off}" for name in filters for off in ("clean=", "smudge=", "process=", "required=false")]


def _run(folder: str, words: list[str], given: bytes, worst_status: int, seconds: float) -> bytes:
    import subprocess

    try:
        done = subprocess.run(
            [_program(), "-C", folder, *words],
            input=given,
            capture_output=True,
            timeout=seconds,
            env={**os.environ, **_ENVIRONMENT},
            start_new_session=True,  # with no terminal, ssh cannot ask for a password
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git timed out after {seconds:g} s in {folder}; try again when it is less busy") from None
    except (OSError, ValueError) as error:
        raise GitError(f"git could not be started ({error}); check that `git --version` works") from None
    if not 0 <= done.returncode <= worst_status:
        raise _refusal(folder, done.stderr.decode("utf-8", "replace"), done.returncode)
    return done.stdout


def _program() -> str:
    if program := files.find_program("git"):
        return program
    raise GitError("git is not installed; install it, or add its folder to PATH")


def _refusal(folder: str, said: str, status: int) -> GitError:
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    if cure := next((line for line in lines if "--add safe.directory" in line), None):
        return GitError(f"git refuses {folder}, which another user owns; if you trust it, run `{cure}`")
    if "not a git repository" in said.lower():
        return NoRepository(f"{folder} is not in a git repository; run this inside one, or run `git init`")
    errors = [line for line in lines if line.startswith(("fatal:", "error:"))]
    cause = next(iter(errors or lines), f"exit status {status}")
    return GitError(f"git failed in {folder} ({cause}); mend that and try again")


def lines_holding(project: Project, words: list[str]) -> str:
    """From the last commit, since a file that is only staged or edited has not been shared with anyone."""
    patterns = [part for word in words for part in ("-e", word)]
    found = ask_git(project.root, "grep", "-h", "-I", "-i", "-F", "--no-color", *patterns, "HEAD", "--")
    return (found or b"").decode("utf-8", "replace")


def before_the_merge(project: Project, labels: list[str]) -> dict[str, str] | None:
    """Our side's text of each file, if a merge is under way or was the last commit."""
    for other_side, ours in (("MERGE_HEAD", "HEAD"), ("HEAD^2", "HEAD^1")):
        if ask_git(project.root, "rev-parse", "--quiet", "--verify", other_side):
            versions = {label: ask_git(project.root, "cat-file", "blob", f"{ours}:./{label}") for label in labels}
            return {label: TextFile(data or b"").text for label, data in versions.items()}
    return None


def ignored(project: Project, paths: list[str]) -> set[str] | None:
    """Those that git ignores, whether or not they exist. None if it cannot say."""
    try:
        return check_ignore(project.root, paths)
    except GitError:
        return None


def check_ignore(root: str, paths: Iterable[str], *options: str) -> set[str]:
    asked = b"".join(os.fsencode(f"./{path}") + b"\0" for path in paths)
    found = run_git(root, "check-ignore", *options, "-z", "--stdin", given=asked, worst_status=1)
    return {os.fsdecode(path).removeprefix("./") for path in found.split(b"\0") if path}


def changes_on_other_branches(project: Project, path: str) -> str:
    """To this file, as patches."""
    plainly = ("--format=", "--patch", "--unified=0")
    found = ask_git(project.root, "log", *plainly, "--branches", "--remotes", "--not", "HEAD", "--", path)
    return (found or b"").decode("utf-8", "replace")


class IgnoreRules:
    """Says of one path after another whether git ignores it, through a single process. Use it in a `with`."""

    def __init__(self, root: str, seconds: float = 5) -> None:
        self._root, self._seconds = root, seconds
        self._answers: dict[str, bool] = {}
        self._git: Popen[bytes] | None = None
        self._starts_left = 20  # git gives up on a path that leads through a link, and is started again

    def __enter__(self) -> IgnoreRules:
        return self

    def __exit__(self, *_: object) -> None:
        if self._git:
            self._git.kill()
            with suppress(OSError), self._git:  # which closes its pipes and waits
                self._git = None

    def __call__(self, path: str) -> bool:
        """False where git cannot say."""
        if path not in self._answers:
            try:
                self._answers[path] = self._ask(path)
            except (GitError, OSError, ValueError):
                self.__exit__()
                self._answers[path] = False
        return self._answers[path]

    def _ask(self, path: str) -> bool:
        git = self._git = self._git or self._start()
        assert git.stdin and git.stdout
        git.stdin.write(os.fsencode(f"./{path}\0"))
        answer = b""
        while answer.count(b"\0") < 4:  # the source, its line, the pattern and the path
            part = self._read(git.stdout.fileno(), git.kill)
            if not part:
                raise GitError("git gave no answer")
            answer += part
        pattern = answer.split(b"\0")[2]
        return bool(pattern) and not pattern.startswith(b"!")

    def _read(self, pipe: int, kill: Callable[[], None]) -> bytes:
        """Empty once the time is up."""
        if os.name == "posix":
            is_ready = select.select([pipe], [], [], self._seconds)[0]
            return os.read(pipe, 2**16) if is_ready else b""
        from threading import Timer  # Windows cannot wait on a pipe

        timer = Timer(self._seconds, kill)
        timer.start()
        try:
            return os.read(pipe, 2**16)
        finally:
            timer.cancel()

    def _start(self) -> Popen[bytes]:
        from subprocess import DEVNULL, PIPE, Popen

        if not self._starts_left:
            raise GitError("git keeps giving up")
        self._starts_left -= 1
        command = [_program(), "-C", self._root, *_as_options(_NO_PROGRAMS), "check-ignore", "--stdin", "-zvn"]
        env = {**os.environ, **_ENVIRONMENT, "GIT_FLUSH": "1"}
        return Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=env)
