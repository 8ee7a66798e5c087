"""Prepares a project's checks ahead of any call.

The result is a list of alternatives, one of which must hold. Each is a list of parts, all of which must: a part is a
word in lower case, or such a result again. An alternative without parts always holds.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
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
    Guarded,
)
from oncetold.checks.shell.commands import ANY, fits, pattern_words
from oncetold.clients.actions import Edit, Read, Run, ToolCall
from oncetold.core import jsondata
from oncetold.core.jsondata import Row

_TOKEN = re.compile(
    r"""(?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])
      | (?P<open>\((?:\?(?:P<\w+>|<?[=!]|[a-zA-Z-]*:|>|))?)
      | (?P<repeat>(?:[*+?]|\{\d*,?\d*\})[?+]?)
      | \\(?:N\{[^}]*\}|x..|u.{4}|U.{8}|\d+|.)
      | .""",
    re.VERBOSE | re.DOTALL,
)
_HARD_TO_READ = re.compile(r"\(\?(?:[a-zA-Z]*x|[#(]|P=)")  # verbose mode, comments, conditions, named references
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")

# What a script must hold, in the form that `bare` gives it, if it writes or reads a file.
SIGNS_OF_WRITING = (">", " tee ", " rm ", " unlink ", " truncate ", " cp ", " mv ", " sed ", " perl ", "begin patch")
SIGNS_OF_READING = (" cat ", " less ", " more ", " head ", " tail ", " sed ", "grep ", " rg ")
_SIGNS_IN_POWERSHELL = ("pwsh", "powershell", "cmd")
_BARE = str.maketrans(dict.fromkeys("\\'\"") | dict.fromkeys("\t\n;&|(){}`/=", " "))

_ROUTES_OF_WATCHES = {AFTER: [EDIT], CHANGED: [EDIT], WAS_READ: [READ], USED: [TOOL, PROMPT], ASKED: [PROMPT, STOP]}


def literals_of(pattern: str) -> list[list[Any]]:
    if _HARD_TO_READ.search(pattern):
        return [[]]
    tokens = list(_TOKEN.finditer(pattern[flags.end() :] if (flags := _FLAGS.match(pattern)) else pattern))
    return _alternatives(tokens[::-1])


def _alternatives(tokens: list[re.Match[str]]) -> list[list[Any]]:
    """Takes tokens from the end of the list, up to the parenthesis that closes this group."""
    sequences: list[list[Any]] = [[]]
    while tokens and (token := tokens.pop())[0] != ")":
        atoms = sequences[-1]
        if token[0] == "|":
            sequences.append([])
        elif token["open"]:
            inner = _alternatives(tokens)
            atoms.append(" " if token[0].endswith(("!", "?")) else inner)
        elif token["repeat"]:
            if atoms and (token[0][0] in "*?" or token[0].startswith(("{0", "{,", "{}"))):
                atoms.pop()
            atoms.append(" ")
        else:
            atoms.append(_character(token[0]))
    return [_parts(atoms) for atoms in sequences]


def _character(token: str) -> str:
    """A space for whatever is not one known character."""
    if len(token) == 2 and token[0] == "\\" and not token[1].isalnum():
        return token[1]
    return token.casefold() if len(token) == 1 and token not in ".^$" else " "


def _parts(atoms: list[Any]) -> list[Any]:
    text = "".join(atom if isinstance(atom, str) else " " for atom in atoms)
    groups = [atom for atom in atoms if isinstance(atom, list) and all(atom)]
    return [*sorted(set(text.split()), key=lambda word: (-len(word), word)), *groups]


def bare(script: str) -> str:
    script = script.replace("\\\n", "").replace("2>&1", "").replace(">/dev/null", "").replace("> /dev/null", "")
    return f" {script.lower().translate(_BARE)} "


def may_matter(triggers: Row, call: ToolCall) -> bool:
    """`triggers` has the `kinds` of action that are followed, and `signs`: for each command, words that it needs."""
    for action in call.actions:
        if isinstance(action, Run):
            if _may_hold_a_command(triggers["signs"], action):
                return True
        elif {Edit: "edit", Read: "read"}.get(type(action), "tool") in triggers["kinds"]:
            return True
    return False


def _may_hold_a_command(signs: list[list[str]], run: Run) -> bool:
    script = bare(run.script)
    if run.is_powershell or any(sign in script for sign in _SIGNS_IN_POWERSHELL):  # where commands have aliases
        return bool(signs)
    return any(words[0] in script and all(word in script for word in words) for words in signs)


class Compiler:
    def __init__(self) -> None:
        self._lessons: list[Row] = []
        self._checks: list[Row] = []
        self._watches: dict[str, Row] = {}
        self._checks_on: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._watches_on: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._signs: list[list[str]] = []

    def add(self, checks: Sequence[Check], name: str, identity: str, summary: str, instead: str) -> None:
        for check in checks:
            row = self._compiled(check)
            routes = self._routes_of_commands(row["calls"]) if check.commands else _routes(check.on, check.paths)
            for route, sign in routes:
                self._checks_on[route].append((sign, len(self._checks)))
            if check.on == COMMAND and not check.commands:
                self._signs.append([""])
            self._checks.append(row)
        self._lessons.append({"name": name, "identity": identity, "summary": summary, "instead": instead})

    def checklist(self) -> Row:
        """What `Checklist` takes."""
        if STOP in self._checks_on:
            self._watches_on.setdefault(PROMPT, [])  # a prompt ends a turn that was sent back
        tables = {"checks_on": dict(self._checks_on), "watches_on": dict(self._watches_on)}
        return {"lessons": self._lessons, "checks": self._checks, "watches": self._watches, **tables}

    def triggers(self) -> Row:
        """What `may_matter` takes."""
        row = self.checklist()
        kinds = sorted({route.partition(" ")[0] for route in (*row["checks_on"], *row["watches_on"])})
        of_files = (SIGNS_OF_WRITING if EDIT in kinds else ()) + (SIGNS_OF_READING if READ in kinds else ())
        signs = {*map(tuple, self._signs), *((sign,) for sign in of_files)}
        return {"kinds": kinds, "signs": sorted(signs)}

    def _compiled(self, check: Check) -> Row:
        row = {**check.fields, "owner": len(self._lessons), "keys": self._keys(check)}
        if check.commands:
            row["calls"] = _calls(check.commands)
        if check.pattern:
            row["pattern_literals"] = literals_of(check.pattern)
        if check.unless:
            row["unless_literals"] = literals_of(check.unless)
        return row

    def _keys(self, check: Check) -> dict[str, str]:
        keys = {}
        runs = _calls(check.needed) if check.need in (RAN, TRIED) else []
        if check.asked:
            keys[ASKED] = self._watch(ASKED, names=check.asked)
        if check.after:
            created_only = bool(check.new) and check.on != EDIT
            keys[AFTER] = self._watch(AFTER, names=check.after, created_only=created_only, calls=runs)
        if check.need:
            keys[check.need] = self._watch(RAN, calls=runs) if runs else self._watch(check.need, names=check.needed)
        if check.commands and (check.after or check.need):
            keys[COMMAND] = self._watch(RAN, calls=_calls(check.commands))
        return keys

    def _watch(self, kind: str, **fields: object) -> str:
        row: Row = {"kind": kind, **fields}
        key = key_of(jsondata.dumps(row))
        if key not in self._watches:
            self._watches[key] = {**row, "key": key}
            routes = [pair for route in _ROUTES_OF_WATCHES.get(kind, ()) for pair in _routes(route, row["names"])]
            for route, sign in routes or self._routes_of_commands(row["calls"]):
                self._watches_on[route].append((sign, key))
        return key

    def _routes_of_commands(self, calls: list[list[list[str]]]) -> list[tuple[str, str]]:
        wanted = calls[0]
        self._signs += map(_signs_of, wanted)
        if any(ANY in words[0] for words in wanted):
            return [(COMMAND, "")]
        return [(f"{COMMAND} {words[0].lower()}", _signs_of(words)[-1]) for words in wanted]


def _routes(kind: str, globs: Sequence[str]) -> list[tuple[str, str]]:
    """With a sign for each glob: its longest run of plain characters."""
    if kind not in (EDIT, READ) or not globs:
        return [(kind, "")]
    plain = [re.sub(r"[\[{\\].*", "", glob.removeprefix("~/")) for glob in globs if not glob.startswith("!")]
    return [(kind, max(re.findall(r"[\w-]+", glob.lower()), key=len, default="")) for glob in plain]


def compile_checks(lessons: Iterable[tuple[Guarded, Sequence[Check]]]) -> Row:
    """What `Checklist` takes, as plain JSON data."""
    compiler = Compiler()
    for lesson, checks in lessons:
        compiler.add(checks, lesson.name, lesson.identity, lesson.summary, lesson.instead)
    return {**compiler.checklist(), "triggers": compiler.triggers()}


def checklist_of(checks: Sequence[Check]) -> Checklist:
    """For checks that belong to no saved lesson."""
    compiler = Compiler()
    compiler.add(checks, "", "", "", "")
    return Checklist(compiler.checklist())


def _calls(commands: Sequence[str]) -> list[list[list[str]]]:
    wanted = [pattern_words(command) for command in commands if not command.startswith("!")]
    excused = [_excuse(command[1:], wanted) for command in commands if command.startswith("!")]
    return [list(filter(None, wanted)), list(filter(None, excused))]


def _excuse(command: str, wanted: list[list[str]]) -> list[str]:
    """Beside `pytest`, `!.venv/bin/pytest` can only mean that the folder matters, so then it is kept."""
    words, written = pattern_words(command), "".join(command.split()[:1])
    if words and "/" in written and any(fits(words, pattern) for pattern in wanted if pattern):
        return [written.removeprefix("./") if written.count("/") > 1 else written, *words[1:]]
    return words


def _signs_of(words: list[str]) -> list[str]:
    """Options are left out, since they may come in a bundle. So is `run`, which a needed script can do without."""
    plain = [word for word in words[:3] if not word.startswith("-") and word != "run"]
    return bare(" ".join(plain).replace(ANY, " ")).split() or [""]
