"""What a check does, in plain words. A person approves this text, so every field shows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from oncetold.checks import model
from oncetold.checks.model import ASK, COMMAND, DENY, EDIT, READ, REMIND, STOP, TOOL, Check

_DOES = {DENY: "Stops", ASK: "Asks you before", REMIND: "Reminds the agent of this lesson before"}
_MODEL_IS_CALLED = {
    COMMAND: "before each such command",
    EDIT: "at the next commit or end of turn after such a change",
    TOOL: "before each such call",
    STOP: "at the end of each such turn",
}
_ON_A_YES = {EDIT: "the agent must mend the change", STOP: "the agent is sent back"}
_TEXT_OF = {STOP: "its reply", COMMAND: "the command", EDIT: "the file"}


def in_plain_words(check: Check) -> str:
    """As in: Stops `git commit` when files in src/ have changed and `pnpm test` has not passed since."""
    occasion = "at the end of a turn" if check.on == STOP else _action(check)
    if check.branches:
        only_pushes = check.commands and all(name.lstrip("!").startswith("git push") for name in check.commands)
        preposition = "to" if only_pushes else "on"
        occasion += f" {preposition} the branch {_listed(check.branches)}"
    if conditions := [*_about_the_text(check), *_about_the_past(check)]:
        occasion += f" when {' and '.join(conditions)}"
    if check.asked:
        occasion += f", unless you asked for it by saying {_quoted(check.asked)}"
    if not check.judge:
        does = "Sends the agent back" if check.on == STOP else _DOES[check.then]
        return f"{does} {occasion}."

    if check.on == STOP:
        when = occasion.replace("at", "At", 1)
    else:
        when = f"After {occasion}" if check.on == EDIT else f"Before {occasion}"
    outcome = "you are asked" if check.then == ASK else _ON_A_YES.get(check.on, "the call is stopped")
    cost = f"This check calls a small model on your account, {_MODEL_IS_CALLED[check.on]}."
    return f'{when}, a model is asked: "{check.judge}" On a yes, {outcome}. {cost}'


def _action(check: Check) -> str:
    if check.on == TOOL and check.tools:
        return f"the tool {_listed(check.tools)}"
    if check.on == TOOL:
        return "any tool other than the shell and the file tools"
    if check.on == COMMAND:
        action = _listed(check.commands) or "any command"
        if check.paths:
            action += f" in {in_these_files(check.paths, are_folders=True)}"
    else:
        change = "creating" if check.new else "changing"
        verb = "reading" if check.on == READ else change
        action = f"{verb} {in_these_files(check.paths or ['*'])}"
    if check.tools:
        action += " by the shell" if list(check.tools) == ["Bash"] else f" by the tool {_listed(check.tools)}"
    return f"{action}, once committed" if check.new is False else action


def _about_the_text(check: Check) -> list[str]:
    text = "its message" if check.in_message else _TEXT_OF.get(check.on, "its input")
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
    if check.in_message and not conditions:
        conditions.append("it has a message")
    return conditions


def _about_the_past(check: Check) -> list[str]:
    conditions = []
    if check.after:
        files = in_these_files(check.after)
        last_named = files.partition(" (")[0].rpartition(" or ")[2]
        have = "have" if last_named.startswith("files") else "has"
        changed = "been created" if check.new and check.on != EDIT else "changed"
        conditions.append(f"{files} {have} {changed}")
    if check.need in (model.CHANGED, model.WAS_READ):
        files = in_these_files(check.needed)
        verb = "changed" if check.need == model.CHANGED else "been read"
        conditions.append(f"no {files} have {verb}" if files.startswith("files") else f"{files} has not {verb}")
    elif check.need:
        verb = {model.RAN: "passed", model.TRIED: "been run", model.USED: "been used"}[check.need]
        since = "since" if check.after else "first"
        conditions.append(f"{_listed(check.needed)} has not {verb} {since}")
    return conditions


def as_code(text: str) -> str:
    """A Markdown code span, which formatters leave alone."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    if "`" in text or (text.startswith(" ") and text.endswith(" ") and text.strip()):
        text = f" {text} "
    return fence + text + fence


def in_these_files(globs: Sequence[str], are_folders: bool = False) -> str:
    """Names the globs in their order, since a later one overrules an earlier one."""
    first = ""
    later = []
    for is_an_exception, run in groupby(globs, lambda glob: glob.startswith("!")):
        named = _either([_path(glob.removeprefix("!"), are_folders) for glob in run])
        if first:
            later.append(f"but not {named}" if is_an_exception else f"but {named}")
        elif not is_an_exception:
            first = named
    return f"{first} ({'; '.join(later)})" if later else first


def _path(glob: str, is_a_folder: bool) -> str:
    if glob in ("*", "**", "**/*"):
        return "any folder of the project" if is_a_folder else "any file of the project"
    if glob in (".", "./", "/"):
        return "the project's root"
    if glob.startswith("//"):
        glob = glob[1:]
    if glob.endswith(("/**", "/")):
        folder = glob.removesuffix("**")
        return folder if is_a_folder else f"files in {folder}"
    if glob.startswith("/") and glob.count("/") == 1:
        return f"{as_code(glob[1:])} in the project's root"
    return as_code(glob)


def _listed(items: Sequence[str]) -> str:
    wanted = _either([as_code(item) for item in items if not item.startswith("!")])
    excused = _either([as_code(item[1:]) for item in items if item.startswith("!")])
    return f"{wanted} (but not {excused})" if excused else wanted


def _quoted(words: Sequence[str]) -> str:
    return _either([f'"{word}"' for word in words])


def _either(items: list[str]) -> str:
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} or {items[-1]}"
