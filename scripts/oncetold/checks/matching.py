"""Whether a path, a name or a command is among those that a check lists."""

from __future__ import annotations

from oncetold.base import globs
from oncetold.conversation.workspace import ANYWHERE, HOME, INSIDE, Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from oncetold.checks.model import Patterns
    from oncetold.checks.steps import Step
    from oncetold.parsers.shell.command import Command

_THE_ROOT = (".", "./", "/")
_NOT_A_SLASH = "\1"
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")


def covers(patterns: Sequence[str], step: Step) -> bool:
    """As in .gitignore, except that the last pattern to match always decides."""
    places = step.places
    for pattern in reversed(patterns):
        excludes = pattern.startswith("!")
        glob = pattern[excludes:].lower() if step.ignores_case else pattern[excludes:]
        for place in places:
            if _matches(glob, place, step.is_folder):
                return not excludes
            if step.is_folder and step.deletes and not excludes and _lies_beneath(glob, place):
                return True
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
    for start in (HOME, ANYWHERE):
        if pattern.startswith(start):
            return start, "/" + pattern[len(start) :]
    return INSIDE, pattern


def names_any(patterns: Sequence[str], names: Sequence[str]) -> bool:
    """For tools, skills and branches, in whose names a slash is a character like any other."""
    names = [name.replace("/", _NOT_A_SLASH) for name in names]
    for pattern in reversed(patterns):
        glob = pattern.removeprefix("!").replace("/", _NOT_A_SLASH)
        if any(globs.matches(glob, name) for name in names):
            return not pattern.startswith("!")
    return False


def is_listed(calls: Patterns, command: Command, in_any_spelling: bool = False) -> bool:
    from oncetold.parsers.shell.patterns import fits

    wanted, excused = calls
    spellings = _spellings(command.words) if in_any_spelling else [command.words]
    if not any(fits(pattern, words) for pattern in wanted for words in spellings):
        return False
    return not any(fits(_as_run(pattern, layer), layer.words) for pattern in excused for layer in command.layers())


def _as_run(excuse: list[str], command: Command) -> list[str]:
    """An excuse that names its program's folder holds only for a command that does so too."""
    if "/" in excuse[0] and "".join(command.call.words[:1]).endswith(excuse[0]):
        return [command.words[0], *excuse[1:]]
    return excuse


def _spellings(words: list[str]) -> list[list[str]]:
    """`pnpm test` and `pnpm run test` are one run, so either will do where one is needed."""
    if words[0] not in _SCRIPT_RUNNERS:
        return [words]
    from oncetold.parsers.shell.patterns import from_subcommand

    rest = from_subcommand(words)
    script = rest[1:] if rest[:1] == ["run"] else rest
    return [words, [words[0], *script], [words[0], "run", *script]]
