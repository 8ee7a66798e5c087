"""Whether a check's lists name a file, a tool, a branch or a command."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.checks.model import Commands
from oncetold.checks.shell.commands import Command, fits, from_subcommand
from oncetold.checks.steps import Step
from oncetold.checks.workspace import ANYWHERE, HOME, INSIDE, Place
from oncetold.core import globs

_THE_ROOT = (".", "./", "/")
_NOT_A_SLASH = "\ue000"  # a character for private use
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")


def covers(patterns: Sequence[str], step: Step) -> bool:
    """As in .gitignore, except that the last pattern to match always decides."""
    for pattern in reversed(patterns):
        excludes = pattern.startswith("!")
        glob = pattern.removeprefix("!")
        if step.workspace.ignores_case:
            glob = glob.lower()
        for place in step.places:
            if _matches(glob, place, step.is_folder):
                return not excludes
            if step.is_folder and step.deletes and not excludes and _lies_beneath(glob, place):
                return True
    return False


def covers_path(patterns: Sequence[str], path: str) -> bool:
    """The same, for a file's path from the project's root."""
    for pattern in reversed(patterns):
        if _matches(pattern.removeprefix("!"), (INSIDE, path), is_folder=False):
            return not pattern.startswith("!")
    return False


def _matches(pattern: str, place: Place, is_folder: bool) -> bool:
    start, glob = _split(pattern)
    if start != place[0]:
        return False
    if not place[1]:
        return glob in _THE_ROOT or not glob.strip("*/")
    if glob in _THE_ROOT:
        return start != INSIDE
    return globs.matches(glob, place[1] + "/" * is_folder)


def _lies_beneath(pattern: str, folder: Place) -> bool:
    start, glob = _split(pattern)
    return start == folder[0] and glob.removeprefix(".").lstrip("/").startswith(folder[1] + "/")


def _split(pattern: str) -> Place:
    if pattern.startswith((HOME, ANYWHERE)):
        return pattern[:2], pattern[1:]
    return INSIDE, pattern


def names_any(patterns: Sequence[str], names: Sequence[str]) -> bool:
    """For tools, skills and branches, in whose names a slash is a character like any other."""
    names = [name.replace("/", _NOT_A_SLASH) for name in names]
    for pattern in reversed(patterns):
        glob = pattern.removeprefix("!").replace("/", _NOT_A_SLASH)
        if any(globs.matches(glob, name) for name in names):
            return not pattern.startswith("!")
    return False


def is_listed(commands: Commands, command: Command, in_any_spelling: bool = False) -> bool:
    wanted, excused = commands
    spellings = _spellings(command.words) if in_any_spelling else [command.words]
    if not any(fits(pattern, words) for pattern in wanted for words in spellings):
        return False
    return not any(fits(_as_run(pattern, layer), layer.words) for pattern in excused for layer in command.layers())


def is_a_commit(command: Command) -> bool:
    return command.words[0] == "git" and from_subcommand(command.words)[:1] == ["commit"]


def _as_run(excuse: list[str], command: Command) -> list[str]:
    """An excuse that names its program's folder holds only for a command that does so too."""
    if "/" in excuse[0] and "".join(command.call.words[:1]).endswith(excuse[0]):
        return [command.words[0], *excuse[1:]]
    return excuse


def _spellings(words: list[str]) -> list[list[str]]:
    """`pnpm test` and `pnpm run test` are one run, so either will do where one is needed."""
    if words[0] not in _SCRIPT_RUNNERS:
        return [words]
    rest = from_subcommand(words)
    script = rest[1:] if rest[:1] == ["run"] else rest
    return [words, [words[0], *script], [words[0], "run", *script]]
