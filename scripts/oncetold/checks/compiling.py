"""Prepares checks ahead of any call: splits their commands and patterns, and names what the ledger must keep."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from oncetold.checks import model
from oncetold.checks.ledger import key_of
from oncetold.checks.model import AFTER, ASKED, COMMAND, RAN, Check, Checklist, Commands, Guarded, Watch
from oncetold.checks.shell.command import ANY, fits, pattern_words
from oncetold.core import jsondata
from oncetold.core.jsondata import Row

_WATCHED_ACTIONS = {
    AFTER: [model.EDIT],
    model.CHANGED: [model.EDIT],
    model.WAS_READ: [model.READ],
    RAN: [COMMAND],
    model.USED: [model.TOOL, model.PROMPT],
    ASKED: [model.PROMPT, model.STOP],
    model.ASKED_TO_EDIT: [model.PROMPT, model.STOP],
}


def compile_checks(lessons: Iterable[tuple[Guarded, Sequence[Check]]]) -> Row:
    """Returns what `Checklist` takes, as data that JSON can hold."""
    lessons = list(lessons)
    checks = [(owner, check) for owner, (_, own) in enumerate(lessons) for check in own]
    rows = []
    watches: dict[str, Watch] = {}
    checks_on: Row = {}
    for number, (owner, check) in enumerate(checks):
        commands = _split(check.commands)
        keys = {}
        for role, watch in _watches_of(check).items():
            watches[watch.key] = watch
            keys[role] = watch.key
        rows.append((check.fields, owner, commands, keys, literals_of(check.pattern)))
        _add_to_index(checks_on, check.on, commands, number)
    watches_on: Row = {}
    for key, watch in watches.items():
        for kind in _WATCHED_ACTIONS[watch.kind]:
            _add_to_index(watches_on, kind, watch.commands, key)
    return {
        "lessons": [lesson for lesson, _ in lessons],
        "checks": rows,
        "checks_on": checks_on,
        "watches": watches,
        "watches_on": watches_on,
        "has_a_judge": any(check.judge for _, check in checks),
    }


def checklist_of(checks: Sequence[Check]) -> Checklist:
    """Compiles checks that belong to no saved lesson."""
    return Checklist(compile_checks([(Guarded(""), checks)]))


def _add_to_index(index: Row, kind: str, commands: Commands, entry: int | str) -> None:
    """What is on a command is found by its program, since a script can hold thousands of commands."""
    programs = {""}
    if kind == COMMAND and commands and not any(ANY in words[0] for words in commands[0]):
        programs = {words[0].lower() for words in commands[0]}
    for program in sorted(programs):
        index.setdefault(kind, {}).setdefault(program, []).append(entry)


def _watches_of(check: Check) -> dict[str, Watch]:
    watches = {}
    runs: Commands = ()
    if check.need in (RAN, model.TRIED):
        runs = _split(check.needed)
        watches[check.need] = _watch(RAN, (), runs)
    elif check.need:
        watches[check.need] = _watch(check.need, check.needed)
    if check.asked:
        watches[ASKED] = _watch(model.ASKED_TO_EDIT if check.on == model.EDIT else ASKED, check.asked)
    if check.after:
        watches[AFTER] = _watch(AFTER, check.after, runs, created_only=bool(check.new) and check.on != model.EDIT)
    if check.commands and (check.after or check.need):
        watches[COMMAND] = _watch(RAN, (), _split(check.commands))
    return watches


def _watch(kind: str, names: Sequence[str], commands: Commands = (), created_only: bool = False) -> Watch:
    """Equal watches have the same key, so checks share them."""
    key = key_of(jsondata.dumps([kind, names, commands, created_only]))
    return Watch(key, kind, names, commands, created_only)


def _split(commands: Sequence[str]) -> Commands:
    if not commands:
        return ()
    wanted = [pattern_words(command) for command in commands if not command.startswith("!")]
    excused = [_excuse(command[1:], wanted) for command in commands if command.startswith("!")]
    return [list(filter(None, wanted)), list(filter(None, excused))]


def _excuse(command: str, wanted: list[list[str]]) -> list[str]:
    """An exception's words. Beside `pytest`, `!.venv/bin/pytest` keeps its folder."""
    words = pattern_words(command)
    written = command.split()[0]
    if not (words and "/" in written and any(fits(words, pattern) for pattern in wanted if pattern)):
        return words
    if written.count("/") > 1:
        written = written.removeprefix("./")
    return [written, *words[1:]]


def literals_of(pattern: str) -> list[str]:
    """Texts of which each match holds one. To look for them is far quicker than to compile and run the pattern."""
    parsed = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse").parse(pattern)
    return [""] if parsed.state.flags & re.IGNORECASE else _literals_in(parsed)


def _literals_in(parts: Any) -> list[str]:
    """Picks the run of plain characters, or the group, whose shortest text is the longest."""
    choices = [[""]]
    for kind, run in groupby(parts, key=lambda part: part[0].name):
        values = [value for _, value in run]
        if kind == "LITERAL":
            choices.append(["".join(map(chr, values))])
        elif kind == "BRANCH":
            choices += [[text for branch in branches for text in _literals_in(branch)] for _, branches in values]
        elif kind == "SUBPATTERN":
            choices += [_literals_in(inner) for _, flags, _, inner in values if not flags]
    return max(choices, key=lambda texts: min(map(len, texts)))
