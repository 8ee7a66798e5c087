"""Whether a check's lists name a tool, a skill, a branch or a command."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.checks.model import Commands
from oncetold.checks.results import only_looks
from oncetold.checks.shell.commands import Command, fits, from_subcommand
from oncetold.core import globs

_NOT_A_SLASH = "\ue000"  # a character for private use
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")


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
    if not _fits_any(wanted, spellings):
        return False
    return not any(fits(_as_run(pattern, layer), layer.words) for pattern in excused for layer in command.layers())


def _fits_any(patterns: Sequence[list[str]], spellings: list[list[str]]) -> bool:
    for words in spellings:
        for pattern in patterns:
            lacks_its_verb = len(pattern) > 1 and pattern[1].isalpha() and pattern[1] not in words
            if not lacks_its_verb and fits(pattern, words):
                return True
    return False


def is_a_commit(command: Command) -> bool:
    return command.words[0] == "git" and from_subcommand(command.words)[:1] == ["commit"] and not only_looks(command)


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
