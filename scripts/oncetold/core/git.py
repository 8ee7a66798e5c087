"""Runs git and reads its answers: with a time limit, no prompt and no repository's program."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, NamedTuple, Optional

from oncetold.core import files
from oncetold.core.errors import Problem
from oncetold.core.project import Project
from oncetold.core.text import TextFile

SECONDS = 5
TRACKED, UNTRACKED, SKIPPED = "tracked", "untracked", "skipped"  # the last by a sparse checkout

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
    *("-c", "core.fsmonitor="),
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "log.showSignature=false"),
    *("-c", "protocol.ext.allow=never"),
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
    *("branch", "cat-file", "check-attr", "check-ignore", "config", "diff-tree", "for-each-ref"),
    *("grep", "log", "ls-files", "ls-tree", "merge-base", "merge-file", "reflog", "remote"),
    *("rev-list", "rev-parse", "show", "show-ref", "symbolic-ref"),
}
_FILTERING_FLAGS = {"--filters", "--modified", "-m"}
_RAW = ("--raw", "-z", "--no-abbrev")


class GitError(Problem):
    """git could not answer."""


class NoRepository(GitError):
    """The folder is in no repository, which for many callers is no failure."""


class Changed(NamedTuple):
    """A changed file with the blob ids of its two versions. An absent version has no id."""

    path: str
    old_path: str  # differs from `path` only after a rename
    old_blob: str
    new_blob: str = ""


class Move(NamedTuple):
    """A move of HEAD."""

    commit: str
    seconds: int
    is_a_commit: bool  # and no merge


def run_git(folder: str, *arguments: str, given: bytes = b"", worst_status: int = 0, seconds: float = SECONDS) -> bytes:
    """What git prints, when run in `folder` with `given` as its input."""
    at = 0  # the position of the subcommand, after git's own options
    while at < len(arguments) - 1 and arguments[at].startswith("-"):
        at += 2 if arguments[at] in ("-c", "-C") else 1
    command = arguments[at]
    words = [*arguments[: at + 1], *_SAFE_FLAGS.get(command, ()), *arguments[at + 1 :]]
    if command not in _UNFILTERED or _FILTERING_FLAGS.intersection(arguments):
        words = _without_filters(folder, seconds) + words
    return _run(folder, words, given, worst_status, seconds)


def ask_git(
    folder: str, *arguments: str, given: bytes = b"", worst_status: int = 0, seconds: float = SECONDS
) -> Optional[bytes]:
    """As `run_git`, but None if git cannot say."""
    try:
        return run_git(folder, *arguments, given=given, worst_status=worst_status, seconds=seconds)
    except GitError:
        return None


def git_text(folder: str, *arguments: str, given: bytes = b"", worst_status: int = 0, seconds: float = SECONDS) -> str:
    """As `run_git`, but decoded as a file's name is, and without the last line end."""
    printed = run_git(folder, *arguments, given=given, worst_status=worst_status, seconds=seconds)
    return os.fsdecode(printed).removesuffix("\n")


def _without_filters(folder: str, seconds: float) -> list[str]:
    """Options that switch off each clean and smudge filter. git has no switch for all of them."""
    keys = _run(folder, ["config", "-z", "--name-only", "--get-regexp", r"^filter\."], b"", 1, seconds)
    options = []
    for name in {key.rpartition(".")[0] for key in _items(keys)}:
        if "=" in name:
            raise GitError(f"a filter in git's settings for {folder} has '=' in its name; rename it")
        for setting in ("clean=", "smudge=", "process=", "required=false"):
            options += ["-c", f"{name}.{setting}"]
    return options


def _command(folder: str, words: Sequence[str]) -> list[str]:
    program = files.find_program("git")
    if not program:
        raise GitError("git is not installed; install it, or add its folder to PATH")
    return [program, "-C", folder, *_NO_PROGRAMS, *words]


def _run(folder: str, words: list[str], given: bytes, worst_status: int, seconds: float) -> bytes:
    import subprocess

    try:
        done = subprocess.run(
            _command(folder, words),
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
    if 0 <= done.returncode <= worst_status:
        return done.stdout

    said = done.stderr.decode("utf-8", "replace").strip()
    if cure := re.search(r"git .*--add safe\.directory.*\S", said):
        raise GitError(f"git refuses {folder}, which another user owns; if you trust it, run `{cure[0]}`")
    if "not a git repository" in said.lower():
        raise NoRepository(f"{folder} is not in a git repository; run this inside one, or run `git init`")
    errors = re.findall(r"(?m)^(?:fatal|error):.*\S", said)
    causes = errors or said.splitlines() or [f"exit status {done.returncode}"]
    raise GitError(f"git failed in {folder} ({causes[0]}); mend that and try again")


def _items(printed: bytes) -> list[str]:
    """Splits what git prints with -z."""
    return os.fsdecode(printed).split("\0")[:-1]


def commit_of(root: str, ref: str) -> str:
    """The id of the commit that `ref` names. Empty if there is none."""
    found = ask_git(root, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return (found or b"").decode().strip()


def empty_tree(root: str) -> str:
    """What the first commit is compared with."""
    return git_text(root, "hash-object", "-t", "tree", "--stdin")


def listed_files(root: str, *pathspecs: str, untracked: bool = False) -> dict[str, str]:
    """Each path with TRACKED, UNTRACKED or SKIPPED. Empty unless `root` is a repository."""
    if not os.path.lexists(os.path.join(root, ".git")):
        return {}
    others = ("--others", "--exclude-standard") if untracked else ()
    try:
        rows = _items(run_git(root, "ls-files", "-z", "-t", "--cached", *others, "--", *pathspecs))
    except NoRepository:
        return {}
    states = {"?": UNTRACKED, "S": SKIPPED}
    return {row[2:]: states.get(row[0], TRACKED) for row in rows}


def status(root: str, seconds: float = SECONDS) -> tuple[str, dict[str, str], set[str]]:
    """The commit at HEAD, each uncommitted path with its blob there, and the paths changed since they were staged."""
    form = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind")
    scope = ("--untracked-files=all", "--no-renames", "--ignore-submodules=all")
    head, old_blobs, changed_since_staged = "", {}, set()
    for line in _items(run_git(root, "status", *form, *scope, seconds=seconds)):
        if line.startswith("# branch.oid "):
            head = line.split()[-1]
        elif line.startswith("1 "):
            fields = line.split(" ", 8)
            old_blobs[fields[8]] = _blob(fields[6])
            if "." not in fields[1]:
                changed_since_staged.add(fields[8])
        elif line.startswith("u "):  # in conflict: our side is what was there
            fields = line.split(" ", 10)
            old_blobs[fields[10]] = _blob(fields[8])
        elif line.startswith("? ") and not line.endswith("/"):  # a folder is a repository of its own
            old_blobs.setdefault(line[2:], "")  # after `git rm --cached` it is listed twice
    return head, old_blobs, changed_since_staged


def diff(root: str, *arguments: str, seconds: float = SECONDS) -> list[Changed]:
    """The files whose content or name differs. `arguments` are those of `git diff`."""
    options = (*_RAW, "--no-relative", "--ignore-submodules=all")
    return _changed_in(run_git(root, "diff", *options, *arguments, "--", seconds=seconds))


def recent_removals(root: str, commits: int) -> list[Changed]:
    """The files that the index or one of the last commits renamed or deleted, the latest first."""
    options = (*_RAW, "--find-renames", "--diff-filter=DR")
    staged = ask_git(root, "diff-index", "--cached", *options, "HEAD", "--") or b""
    recent = ask_git(root, "rev-list", f"-{commits}", "HEAD", "--") or b""
    committed = ask_git(root, "diff-tree", "--stdin", "-r", "--no-commit-id", *options, given=recent) or b""
    return _changed_in(staged + committed)


def _changed_in(raw_diff: bytes) -> list[Changed]:
    changed = []
    items = iter(_items(raw_diff))
    for heading in items:
        _, _, old_blob, new_blob, letters = heading.split()
        path = old_path = next(items)
        if letters.startswith("R"):
            path = next(items)
        if (old_path, old_blob) != (path, new_blob):  # otherwise only its mode changed
            changed.append(Changed(path, old_path, _blob(old_blob), _blob(new_blob)))
    return changed


def _blob(name: str) -> str:
    """git writes zeros for a version that is not there."""
    return name if name.strip("0") else ""


def blob_sizes(root: str, blobs: Iterable[str], seconds: float = SECONDS) -> dict[str, int]:
    """Leaves out those that a partial clone has not fetched."""
    rows = map(bytes.split, _cat_file(root, "--batch-check", blobs, seconds).splitlines())
    return {row[0].decode(): int(row[2]) for row in rows if row[1] != b"missing"}


def read_blobs(root: str, sizes: dict[str, int], seconds: float = SECONDS) -> Iterator[tuple[str, bytes]]:
    """Takes what `blob_sizes` gives, or a part of it."""
    printed = _cat_file(root, "--batch", sizes, seconds)
    end = -1
    for blob, size in sizes.items():
        start = printed.index(b"\n", end + 1) + 1  # past its heading
        end = start + size
        yield blob, printed[start:end]


def _cat_file(root: str, option: str, blobs: Iterable[str], seconds: float) -> bytes:
    asked = "".join(f"{blob}\n" for blob in blobs).encode()
    return asked and run_git(root, "cat-file", option, given=asked, seconds=seconds)


def moves_of_head(root: str, most: int) -> list[Move]:
    """The last entries of the reflog, the oldest first."""
    asked = ("log", "--walk-reflogs", f"-{most}", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
    said = git_text(root, *asked, worst_status=128)  # 128: there is no commit yet
    found = re.findall(r"(?m)^(\w+) \S*\{(\d+)\} (commit(?! \(merge)|am:)?", said)
    return [Move(commit, int(seconds), bool(is_a_commit)) for commit, seconds, is_a_commit in reversed(found)]


def lines_holding(project: Project, words: list[str]) -> str:
    """The lines of HEAD that hold these words. Only what is committed has been shared."""
    patterns = [part for word in words for part in ("-e", word)]
    found = ask_git(project.root, "grep", "-h", "-I", "-i", "-F", "--no-color", *patterns, "HEAD", "--")
    return (found or b"").decode("utf-8", "replace")


def before_the_merge(project: Project, labels: list[str]) -> Optional[dict[str, str]]:
    """Our side's text of each file, if a merge is under way or was the last commit."""
    for other_side, ours in (("MERGE_HEAD", "HEAD"), ("HEAD^2", "HEAD^1")):
        if commit_of(project.root, other_side):
            versions = {label: ask_git(project.root, "cat-file", "blob", f"{ours}:./{label}") for label in labels}
            return {label: TextFile(data or b"").text for label, data in versions.items()}
    return None


def changes_on_other_branches(project: Project, path: str) -> str:
    """The patches of the commits that changed this file and that HEAD lacks."""
    form = ("--format=", "--patch", "--unified=0")
    found = ask_git(project.root, "log", *form, "--branches", "--remotes", "--not", "HEAD", "--", path)
    return (found or b"").decode("utf-8", "replace")


def check_ignore(root: str, paths: Iterable[str], *options: str) -> set[str]:
    """The paths that git ignores, whether or not they exist."""
    asked = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    found = run_git(root, "check-ignore", *options, "-z", "--stdin", given=asked, worst_status=1)
    return {path.removeprefix("./") for path in _items(found)}


def ignored(project: Project, paths: list[str]) -> Optional[set[str]]:
    """As `check_ignore`, but None if git cannot say."""
    try:
        return check_ignore(project.root, paths)
    except GitError:
        return None


class IgnoreRules(ExitStack):
    """Asks one git process whether each path is ignored. Use it in a `with`."""

    def __init__(self, root: str, seconds: float = SECONDS) -> None:
        super().__init__()
        self._root = root
        self._seconds = seconds
        self._answers: dict[str, bool] = {}
        self._pipes: Optional[tuple[IO[bytes], IO[bytes]]] = None
        self._deadline = float("inf")
        self._starts_left = 20  # git gives up on a path that leads through a link, and is started again

    def __call__(self, path: str) -> bool:
        """False where git cannot say."""
        if path not in self._answers and self._starts_left:
            try:
                self._answers[path] = self._ask(path)
            except (GitError, OSError, ValueError):
                self.close()
                self._pipes = None
                self._starts_left -= 1
        return self._answers.setdefault(path, False)

    def _ask(self, path: str) -> bool:
        self._deadline = time.monotonic() + self._seconds
        questions, answers = self._pipes = self._pipes or self._start()
        questions.write(os.fsencode(f"./{path}\0"))
        answer = b""
        while answer.count(b"\0") < 4 and (part := answers.read(2**16)):
            answer += part
        self._deadline = float("inf")
        _source, _line, pattern, _path = _items(answer)  # a ValueError if git has ended
        return bool(pattern) and not pattern.startswith("!")

    def _start(self) -> tuple[IO[bytes], IO[bytes]]:
        from subprocess import DEVNULL, PIPE, Popen
        from threading import Event, Thread

        command = _command(self._root, ["check-ignore", "--stdin", "-z", "--verbose", "--non-matching"])
        env = {**os.environ, **_ENVIRONMENT, "GIT_FLUSH": "1"}
        git = self.enter_context(Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=env))
        closed = Event()
        self.callback(closed.set)

        def kill_when_late_or_closed() -> None:  # Windows cannot wait on a pipe with a time limit
            while time.monotonic() < self._deadline and not closed.wait(0.1):
                pass
            git.kill()

        Thread(target=kill_when_late_or_closed, daemon=True).start()
        assert git.stdin and git.stdout
        return git.stdin, git.stdout
