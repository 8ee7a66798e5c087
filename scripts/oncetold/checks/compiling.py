"""Prepares a project's checks ahead of any call: splits their commands, and names what the ledger must keep."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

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
    guarded, rows = [], []
    watches: dict[str, Watch] = {}
    for owner, (lesson, checks) in enumerate(lessons):
        guarded.append(lesson)
        for check in checks:
            own = _watches_of(check)
            watches.update({watch.key: watch for watch in own.values()})
            fields = {name: value for name, value in check._asdict().items() if value or value is False}
            commands = _split(check.commands)
            rows.append([fields, owner, commands, {role: own[role].key for role in own}, _programs(commands)])
    watch_rows = [
        [watch, _WATCHED_ACTIONS[watch.kind], _programs(watch.commands if watch.kind == RAN else ())]
        for watch in watches.values()
    ]
    return {"lessons": guarded, "checks": rows, "watches": watch_rows}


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
