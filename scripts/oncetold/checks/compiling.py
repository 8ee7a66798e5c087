"""Prepares checks ahead of any call: splits their commands and patterns, and names what the ledger must keep."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from oncetold.checks.ledger import key_of
from oncetold.checks.model import (
    AFTER,
    ASKED,
    CHANGED,
    COMMAND,
    EDIT,
    PROMPT,
    RAN,
    READ,
    STOP,
    TOOL,
    TRIED,
    USED,
    WAS_READ,
    Check,
    Checklist,
    Commands,
    Guarded,
    Watch,
    place_in_index,
)
from oncetold.checks.shell.commands import ANY, fits, pattern_words
from oncetold.core import jsondata
from oncetold.core.jsondata import Row

_WATCHED_ACTIONS = {
    AFTER: [EDIT],
    CHANGED: [EDIT],
    WAS_READ: [READ],
    RAN: [COMMAND],
    USED: [TOOL, PROMPT],
    ASKED: [PROMPT, STOP],
}


def compile_checks(lessons: Iterable[tuple[Guarded, Sequence[Check]]]) -> Row:
    """What `Checklist` takes, as data that JSON can hold."""
    guarded: list[Guarded] = []
    rows: list[tuple[Row, int, Commands, dict[str, str], list[str]]] = []
    watches: dict[str, Watch] = {}
    checks_on: dict[str, list[int]] = {}
    for lesson, checks in lessons:
        for check in checks:
            commands, own = _split(check.commands), _watches_of(check)
            for program in _programs(commands):
                checks_on.setdefault(place_in_index(check.on, program), []).append(len(rows))
            fields = {
                name: value for name, value in check._asdict().items() if value != Check._field_defaults.get(name)
            }
            keys = {role: watch.key for role, watch in own.items()}
            rows.append((fields, len(guarded), commands, keys, literals_of(check.pattern)))
            watches.update({watch.key: watch for watch in own.values()})
        guarded.append(lesson)
    return {
        "lessons": guarded,
        "checks": rows,
        "checks_on": checks_on,
        "watches": watches,
        "watches_on": _index_of(watches.values()),
        "has_a_judge": any("judge" in fields for fields, *_ in rows),
    }


def _index_of(watches: Iterable[Watch]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for watch in watches:
        for kind in _WATCHED_ACTIONS[watch.kind]:
            for program in _programs(watch.commands if watch.kind == RAN else ()):
                index.setdefault(place_in_index(kind, program), []).append(watch.key)
    return index


def checklist_of(checks: Sequence[Check]) -> Checklist:
    """For checks that belong to no saved lesson."""
    return Checklist(compile_checks([(Guarded(""), checks)]))


def _watches_of(check: Check) -> dict[str, Watch]:
    watches = {}
    runs = _split(check.needed) if check.need in (RAN, TRIED) else ()
    if check.asked:
        watches[ASKED] = _watch(ASKED, check.asked)
    if check.after:
        watches[AFTER] = _watch(AFTER, check.after, runs, created_only=bool(check.new) and check.on != EDIT)
    if runs:
        watches[check.need] = _watch(RAN, (), runs)
    elif check.need:
        watches[check.need] = _watch(check.need, check.needed)
    if check.commands and (check.after or check.need):
        watches[COMMAND] = _watch(RAN, (), _split(check.commands))
    return watches


def _watch(kind: str, names: Sequence[str], commands: Commands = (), created_only: bool = False) -> Watch:
    key = key_of(jsondata.dumps([kind, names, commands, created_only]))
    return Watch(key, kind, names, commands, created_only)


def _split(commands: Sequence[str]) -> Commands:
    if not commands:
        return ()
    wanted = [pattern_words(command) for command in commands if not command.startswith("!")]
    excused = [_excuse(command[1:], wanted) for command in commands if command.startswith("!")]
    return [list(filter(None, wanted)), list(filter(None, excused))]


def _excuse(command: str, wanted: list[list[str]]) -> list[str]:
    """Beside `pytest`, `!.venv/bin/pytest` can only mean that the folder matters, so then it is kept."""
    words = pattern_words(command)
    written = command.split()[0]
    if not (words and "/" in written and any(fits(words, pattern) for pattern in wanted if pattern)):
        return words
    if written.count("/") > 1:
        written = written.removeprefix("./")
    return [written, *words[1:]]


def _programs(commands: Commands) -> list[str]:
    """An empty name stands for any program, or for an action that has none."""
    if not commands or any(ANY in words[0] for words in commands[0]):
        return [""]
    return sorted({words[0].lower() for words in commands[0]})


def literals_of(pattern: str) -> list[str]:
    """Texts of which each match holds one. To look for them is far quicker than to compile and run the pattern."""
    parsed = importlib.import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse").parse(pattern)
    return [""] if parsed.state.flags & re.IGNORECASE else _literals_in(parsed)


def _literals_in(parts: Any) -> list[str]:
    """Any run of plain characters would do, and so would any group. The best has the longest shortest text."""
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
