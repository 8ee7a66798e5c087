"""Tries checks on examples, finds some for a pattern, and keeps a check from stopping its own advice."""

from __future__ import annotations

import difflib
import importlib
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

from oncetold.checks.evaluation import EXAMPLE_ROOT, Violation, violation_by
from oncetold.checks.model import COMMAND, DENY, EDIT, READ, STOP, Check, check_of
from oncetold.checks.shell.commands import Command, fits, pattern_words
from oncetold.clients.actions import Edit, Read, Run, Stop, ToolCall, ToolUse

_MAX_MADE_UP = 80
_OF_THE_SESSION = ("new", "branches", "after", "needs", "asked", "judge")
_OF_THE_TEXT = ("words", "pattern", "unless")
_CLAUSE_END = re.compile(r"[;.!?] |\bbut\b|, (?=(?:and |then )?(?:run|use)\b)")
_ONLY_MENTIONED = re.compile(
    r"\b(?:not|never|no|avoid|instead of|in place of|than|before|replace|drop|remove)\b|n['’]t\b"
    r"|\b(?:user|ask|tell|leave|i|they)\b"  # it is for a person to run
)
_ORDERS_IT = re.compile(r"(?i)(?:^|\b(?:run|use) )$")
_ENDS_THE_ORDER = re.compile(r"[.,;!]|$| instead\b| first\b")
_UNMARKED = re.compile(r"(\b[Rr]un |^[Uu]se )[\"']?(\w[^,;\"']*?)(?=[\"',;]|\.(?: |$)| instead| first|$)")
_PLACEHOLDER = re.compile(r"\s+(?:<[^>]*>|\.\.\.|…|\[[^\]]*\]|[A-Z_]{3,}(?!\S))")


def fires_on(check: Check, example: str) -> Violation | None:
    """An example is a command, a path or a text, as the check needs. Fields about the session are taken to hold."""
    fields = {name: value for name, value in check.fields.items() if name not in _OF_THE_SESSION}
    reads_text = any(name in fields for name in _OF_THE_TEXT)
    path = os.path.abspath(os.path.join(EXAMPLE_ROOT, os.path.expanduser(example.replace("\0", ""))))
    action: ToolCall | Stop
    if check.on == COMMAND:
        action = ToolCall("Bash", {}, [Run(example, EXAMPLE_ROOT)])
    elif check.on == STOP:
        action = Stop(example)
    elif check.on == READ:
        action = ToolCall("Read", {}, [Read(path)])
    elif check.on == EDIT and not reads_text:
        action = ToolCall("Write", {}, [Edit(path)])
    elif check.on == EDIT:
        fields.pop("paths", None)
        action = ToolCall("Write", {}, [Edit(os.path.join(EXAMPLE_ROOT, "example"), example)])
    else:
        action = ToolCall(example, {}, [ToolUse(example)])
    if check.on != COMMAND and (reads_text or check.on in (EDIT, READ)):
        fields.pop("tools", None)
    return violation_by(check_of(fields), action)


def examples_for(check: Check, blocks: Sequence[str], allows: Sequence[str]) -> tuple[str, str]:
    """A line that a check's pattern stops and one that it lets through: the draft's own, or else made up."""
    matching, other = _made_up_lines(check.pattern or check.unless)
    if not check.pattern:
        matching, other = other, matching
    elif check.unless and re.search(check.unless, matching, re.MULTILINE):
        matching = ""
    stopped = next((example for example in blocks if fires_on(check, example)), matching)
    spared = [example for example in allows if not fires_on(check, example)]
    return stopped, next(iter(difflib.get_close_matches(stopped, spared, n=1, cutoff=0)), other)


def _made_up_lines(pattern: str) -> tuple[str, str]:
    """A short line that the pattern matches and a like one that it does not. Empty where none is found."""
    parser = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
    for choice in range(3):
        line = _line_for(parser.parse(pattern), choice)[:_MAX_MADE_UP]
        if line.strip() and re.search(pattern, line, re.MULTILINE):
            others = (f"{line}x", line.rstrip()[:-1], line[1:], line[: len(line) // 2], "any other line", "x")
            other = next((text for text in others if text.strip() and not re.search(pattern, text, re.MULTILINE)), "")
            return line, other
    return "", ""


def _line_for(parts: Any, choice: int) -> str:
    """Takes the same alternative of each group, and as few repeats as will do. Assertions are left to chance."""
    line = ""
    for operation, value in parts:
        if operation.name == "LITERAL":
            line += chr(value)
        elif operation.name in ("ANY", "NOT_LITERAL"):
            line += "x"
        elif operation.name == "IN":
            line += _one_of(value)
        elif operation.name == "BRANCH":
            line += _line_for(value[1][choice % len(value[1])], choice)
        elif operation.name == "SUBPATTERN":
            line += _line_for(value[-1], choice)
        elif operation.name.endswith("_REPEAT"):
            line += _line_for(value[2], choice) * min(value[0], _MAX_MADE_UP)
    return line[:_MAX_MADE_UP]


def _one_of(members: Any) -> str:
    operation, value = members[0]
    if operation.name == "CATEGORY":
        return {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": " "}.get(value.name, "x")
    if operation.name == "NEGATE":
        return "x"
    return chr(value[0] if operation.name == "RANGE" else value)


def stopped_remedies(check: Check, instead: str) -> list[tuple[str, Command]]:
    """The commands that `instead` recommends and the check would stop, whatever the session or the folder."""
    is_conditional = "paths" in check.fields or any(name in check.fields for name in _OF_THE_SESSION)
    if check.on != COMMAND or check.then != DENY or is_conditional:
        return []
    found = []
    for remedy in _remedies(instead, check.commands):
        firing = fires_on(check, remedy)
        command = firing.step.command if firing else None
        is_a_sample = check.in_message and "<" in instead
        if command and not is_a_sample and ("`" in instead or command.wrapper):  # else it may be mere prose
            found.append((remedy, command))
    return found


def _remedies(instead: str, commands: Sequence[str]) -> list[str]:
    if "`" not in instead:
        instead = _UNMARKED.sub(r"\1`\2`", instead)
    parts = instead.split("`")
    programs = [word.lower() for command in commands for word in pattern_words(command)[:1] if word.isprintable()]
    remedies = []
    for at in range(1, len(parts) - 1, 2):
        clause = _CLAUSE_END.split("X".join(parts[:at:2]).lower())[-1]
        may_match = len(programs) < len(commands) or not commands or any(p in parts[at].lower() for p in programs)
        is_a_name = parts[at] in commands or {" ", "/"}.isdisjoint(parts[at])
        is_ordered = _ORDERS_IT.search(clause) and _ENDS_THE_ORDER.match(parts[at + 1])
        if is_a_name and not is_ordered:  # as in "Add `-race` to `go test`."
            continue
        if may_match and not _ONLY_MENTIONED.search(clause):
            remedies.append(_PLACEHOLDER.sub("", parts[at]))
    return remedies


def sparing_its_remedy(check: Check, instead: str) -> Check:
    """With an exception for each such command, where one can be written that leaves the check something to stop."""
    patterns = [words for command in check.commands if command[0] != "!" and (words := pattern_words(command))]
    excuses = []
    for _, command in stopped_remedies(check, instead) if patterns else ():
        words = _as_an_excuse(command, patterns)
        if "/" in words[0] or not any(fits(words, pattern) for pattern in patterns):
            excuses.append("!" + " ".join(repr(word) if " " in word else word for word in words).replace("*", "\\*"))
    return check_of({**check.fields, "commands": [*check.commands, *dict.fromkeys(excuses)]}) if excuses else check


def _as_an_excuse(command: Command, patterns: list[list[str]]) -> list[str]:
    """Through a wrapper, it is the wrapper that makes it right: `uv run pytest`, whatever follows."""
    if command.wrapper is None or command.lead is not None:
        return command.call.words[:1] if "/" in command.call.words[0] else command.words
    outer = command.wrapper.words
    pattern = next((pattern for pattern in patterns if fits(pattern, command.words)), command.words)
    return [*outer[: max(1, len(outer) - len(command.words))], *command.words[: len(pattern)]]
