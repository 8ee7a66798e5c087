"""What git's and the forges' commands mean: the message that one gives, and the branches that a push lands on."""

from __future__ import annotations

import re
from collections.abc import Callable

from oncetold.checks.shell.calls import Call, all_options
from oncetold.checks.shell.commands import Command, from_subcommand

EVERY_BRANCH = "*"

ReadFile = Callable[[str], "str | None"]  # takes a file's name as the script has it; None if its text is unknown

# The options that give a subject, the text after it, and a file that holds that text.
_COMMITS = ((), ("-m", "--message", "--trailer"), ("-F", "--file"))
_MESSAGE_OPTIONS = {
    **dict.fromkeys(("git", "hg", "jj", "svn"), _COMMITS),
    "gh": (("-t", "--title", "--subject"), ("-b", "--body", "--notes"), ("-F", "--body-file", "--notes-file")),
    "glab": (("-t", "--title"), ("-d", "--description"), ()),
}
_PRINTS_A_FILE = r"""(?:\$\(|`)(?:cat +|< *)["']?([^\s"'`$()|<>;&]+)["']?[)`]"""

_PUSH_OPTIONS = ["-o", "--push-option", "--repo", "--receive-pack", "--exec"]
_NAMES_THE_CURRENT_BRANCH = (
    "HEAD",
    "@",
    "$(git branch --show-current)",
    "$(git rev-parse --abbrev-ref HEAD)",
    "$(git symbolic-ref --short HEAD)",
)


def message_of(command: Command, read: ReadFile) -> tuple[str, bool] | None:
    """The message, and whether it starts with its subject. None if there is none, or if it cannot be known."""
    if command.words[0] not in _MESSAGE_OPTIONS:
        return None
    of_subject, of_body, of_file = _MESSAGE_OPTIONS[command.words[0]]
    given, _ = all_options(from_subcommand(command.words), [*of_subject, *of_body, *of_file])
    subject = [_spelled_out(value, command, read) for name, value in given if name in of_subject]
    files = [_text_of(value, command, read) for name, value in given if name in of_file]
    body = [_spelled_out(value, command, read) for name, value in given if name in of_body]
    parts = [*subject, *files, *body]
    message = "\n\n".join(part.strip() for part in parts if part)
    if None in parts or not message:
        return None
    return message, bool(subject) or not of_subject


def _spelled_out(text: str, command: Command, read: ReadFile) -> str | None:
    """With each `$(cat FILE)` filled in. None if anything else is left to the shell."""
    for expansion in [expansion for expansion in command.expansions if expansion in text]:
        printed = re.fullmatch(_PRINTS_A_FILE, expansion)
        value = read(printed[1]) if printed else None
        if value is None:
            return None
        text = text.replace(expansion, value.rstrip("\n"))
    return text


def _text_of(name: str, command: Command, read: ReadFile) -> str | None:
    if name in ("-", "/dev/stdin"):
        if text := command.call.stdin.known_text():
            return _spelled_out(text, command, read)
        name = _input_file(command.call)
    return (read(name) or None) if name else None


def _input_file(call: Call) -> str:
    source = call.stdin.piped_from
    if source and len(source.words) == 2 and source.words[0] == "cat":
        return source.words[1]
    return dict(call.redirects).get("<", "")


def is_push(command: Command) -> bool:
    return command.words[0] == "git" and from_subcommand(command.words)[:1] == ["push"]


def pushed_branches(command: Command, current: str | None, upstream_of: Callable[[str], str]) -> list[str] | None:
    """The remote's branches that it changes; None if they cannot be known.

    `upstream_of` gives the name that git's settings push a local branch to, or nothing.
    """
    given, operands = all_options(from_subcommand(command.words)[1:], _PUSH_OPTIONS)
    options = dict(given)
    refspecs = [refspec.removeprefix("+") for refspec in operands[1:]]
    if options.keys() & {"--all", "--branches", "--mirror"} or ":" in refspecs:
        return [EVERY_BRANCH]
    if not refspecs and "--tags" not in options:
        return None if current is None else [upstream_of(current) or current]
    if "tag" in refspecs:
        del refspecs[refspecs.index("tag") : refspecs.index("tag") + 2]
    targets = [refspec.rpartition(":")[2] for refspec in refspecs]
    branches = [current if target in _NAMES_THE_CURRENT_BRANCH else target for target in targets]
    known = [branch for branch in branches if branch is not None and command.is_known(branch)]
    if branches and not known:
        return None
    names = [re.sub("^(?:refs/)?heads/", "", branch) for branch in known]
    return [name for name in names if not name.startswith(("refs/", "tags/"))]
