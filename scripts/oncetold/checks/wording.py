"""What a check does, in plain words. Every field shows, since this is the text that a person approves."""

from __future__ import annotations

import re
from collections.abc import Sequence

from oncetold.checks.model import (
    ASK,
    CHANGED,
    COMMAND,
    DENY,
    EDIT,
    RAN,
    READ,
    REMIND,
    STOP,
    TOOL,
    TRIED,
    WAS_READ,
    Check,
)

_DOES = {DENY: "Stops", ASK: "Asks you before", REMIND: "Reminds the agent of this lesson before"}
_MODEL_IS_CALLED = {
    COMMAND: "before each such command",
    EDIT: "at the next commit or end of turn after such a change",
    TOOL: "before each such call",
    STOP: "at the end of each such turn",
}
_ON_A_YES = {EDIT: "the agent must mend the change", STOP: "the agent is sent back"}
_EVERYTHING = ("*", "**", "**/*")


def in_plain_words(check: Check) -> str:
    """As in: Stops `git commit` when files in src/ have changed and `pnpm test` has not passed since."""
    if not check.judge:
        does = "Sends the agent back at the end of a turn" if check.on == STOP else _DOES[check.then]
        return f"{_when(does, check)}."
    time = {EDIT: "After", STOP: "At the end of a turn"}.get(check.on, "Before")
    outcome = "you are asked" if check.then == ASK else _ON_A_YES.get(check.on, "the call is stopped")
    cost = f"This check calls a small model on your account, {_MODEL_IS_CALLED[check.on]}."
    return f'{_when(time, check)}, a model is asked: "{check.judge}" On a yes, {outcome}. {cost}'


def _when(opening: str, check: Check) -> str:
    parts = [opening] if check.on == STOP else [opening, _subject(check)]
    if check.branches:
        only_pushes = check.commands and all(name.lstrip("!").startswith("git push") for name in check.commands)
        parts.append(f"{'to' if only_pushes else 'on'} the branch {_listed(check.branches)}")
    if conditions := [*_about_the_text(check), *_about_the_past(check)]:
        parts.append(f"when {' and '.join(conditions)}")
    sentence = " ".join(parts)
    if check.asked:
        sentence += f", unless you asked for it by saying {_quoted(check.asked)}"
    return sentence


def as_code(text: str) -> str:
    """A Markdown code span, which formatters leave alone."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 or (text.startswith(" ") and text.endswith(" ") and text.strip()) else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _subject(check: Check) -> str:
    by = ""
    if check.tools:
        by = " by the shell" if list(check.tools) == ["Bash"] else f" by the tool {_listed(check.tools)}"
    if check.on == COMMAND:
        what = _listed(check.commands) if check.commands else "any command"
        return what + (f" in {in_these_files(check.paths, are_folders=True)}" if check.paths else "") + by
    files = in_these_files(check.paths or ["*"])
    if check.on == READ:
        return f"reading {files}{by}"
    if check.on == EDIT and check.new:
        return f"creating {files}{by}"
    if check.on == EDIT:
        return f"changing {files}{by}" + (", once committed" if check.new is False else "")
    return f"the tool {_listed(check.tools)}" if check.tools else "any tool other than the shell and the file tools"


def _about_the_text(check: Check) -> list[str]:
    text = {STOP: "its reply", COMMAND: "the command", EDIT: "the file"}.get(check.on, "its input")
    if check.in_message:
        text = "its message"
    says, matches = f"{text} says", f"{text} matches"
    if check.on == EDIT:
        says, matches = "that adds", "that adds a match of"
    conditions = []
    if check.words:
        conditions.append(f"{says} {_quoted(check.words)}")
    if check.pattern:
        conditions.append(f"{matches} {as_code(check.pattern)}")
    if check.unless:
        conditions.append(f"{text} does not match {as_code(check.unless)}")
    return conditions or ["it has a message"] * check.in_message


def _about_the_past(check: Check) -> list[str]:
    conditions = []
    if check.after:
        files = in_these_files(check.after)
        verb = "have" if files.partition(" (")[0].rpartition(" or ")[2].startswith("files") else "has"
        conditions.append(f"{files} {verb} {'been created' if check.new and check.on != EDIT else 'changed'}")
    since = " since" if check.after else " first"
    if check.need in (RAN, TRIED):
        conditions.append(f"{_listed(check.needed)} has not {'passed' if check.need == RAN else 'been run'}{since}")
    elif check.need in (CHANGED, WAS_READ):
        files = in_these_files(check.needed)
        verb = "changed" if check.need == CHANGED else "been read"
        conditions.append(f"no {files} have {verb}" if files.startswith("files") else f"{files} has not {verb}")
    elif check.need:
        conditions.append(f"{_listed(check.needed)} has not been used{since}")
    return conditions


def _listed(items: Sequence[str]) -> str:
    wanted = _either([as_code(item) for item in items if not item.startswith("!")])
    excused = _either([as_code(item[1:]) for item in items if item.startswith("!")])
    return f"{wanted} (but not {excused})" if excused else wanted


def _quoted(words: Sequence[str]) -> str:
    return _either([f'"{word}"' for word in words])


def in_these_files(globs: Sequence[str], are_folders: bool = False) -> str:
    """In their order, since a later one overrules an earlier one."""
    runs: list[list[str]] = []
    for glob in globs:
        if not runs or runs[-1][0].startswith("!") != glob.startswith("!"):
            runs.append([])
        runs[-1].append(glob)
    named = [_either([_path(glob.removeprefix("!"), are_folders) for glob in run]) for run in runs]
    later = [f"{'but not' if run[0].startswith('!') else 'but'} {text}" for run, text in zip(runs, named)]
    if runs[0][0].startswith("!"):  # an exception to nothing
        named, later = named[1:], later[1:]
    return f"{named[0]} ({'; '.join(later[1:])})" if later[1:] else named[0]


def _path(glob: str, is_a_folder: bool) -> str:
    if glob in _EVERYTHING:
        return "any folder of the project" if is_a_folder else "any file of the project"
    if glob in (".", "./", "/"):
        return "the project's root"
    glob = glob[1:] if glob.startswith("//") else glob
    if glob.endswith(("/**", "/")):
        folder = glob.removesuffix("**")
        return folder if is_a_folder else f"files in {folder}"
    if glob.startswith("/") and glob.count("/") == 1:
        return f"{as_code(glob[1:])} in the project's root"
    return as_code(glob)


def _either(items: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(items[:-1]), "".join(items[-1:]))))
