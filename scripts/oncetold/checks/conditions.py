"""Whether a check's conditions hold: its paths and commands, and `after`, `needs` and `asked`."""

from __future__ import annotations

from collections.abc import Sequence

from oncetold.checks.ledger import (
    FAILED,
    KEY_LENGTH,
    NEVER,
    SHOWED_A_PASS,
    SHOWED_NO_FAILURE,
    SUCCEEDED,
    UNLESS_IT_FAILED,
    Fact,
    Ledger,
)
from oncetold.checks.model import (
    AFTER,
    ASKED,
    CHANGED,
    COMMAND,
    RAN,
    STOP,
    TRIED,
    USED,
    WAS_READ,
    Check,
    Patterns,
    Watch,
)
from oncetold.checks.shell.commands import Command
from oncetold.checks.steps import Step
from oncetold.checks.workspace import ANYWHERE, HOME, INSIDE, Place
from oncetold.core import globs

_THE_ROOT = (".", "./", "/")
_NOT_A_SLASH = "\1"
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")

PROMPTED, SPOKE, TURN_ENDED, SENT_BACK = (digit * KEY_LENGTH for digit in "1234")

_KEEPS_THE_END = ("tail", "tee")
_KEEPS_A_PART = ("head", "grep", "egrep", "fgrep", "rg")
# Each way of running a command, with why such a run may not count. Their order is part of the ledger's keys.
_PLAIN, _TO_THE_END, _IN_PART, _PIPED = "plain", "to the end", "in part", "|"
_WHY_NOT = {
    _PLAIN: "it failed, or did not finish",
    _TO_THE_END: "its output showed a failure",
    _IN_PART: "its output was cut by head or grep, and showed no pass",
    _PIPED: "a pipe hides its result; run it without one, or after `set -o pipefail`",
    ";": "`;` or a new line follows it, which hides its result; run it alone, or join the two with `&&`",
    "||": "`||` or `!` hides its result; run it alone",
    "&": "it ran in the background; run it in the foreground",
}
_RESULT_NEEDED = {_PLAIN: SUCCEEDED, _TO_THE_END: SHOWED_NO_FAILURE, _IN_PART: SHOWED_A_PASS}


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
    from oncetold.checks.shell.commands import fits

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
    from oncetold.checks.shell.commands import from_subcommand

    rest = from_subcommand(words)
    script = rest[1:] if rest[:1] == ["run"] else rest
    return [words, [words[0], *script], [words[0], "run", *script]]


class Past:
    def __init__(self, ledger: Ledger) -> None:
        self.facts: list[Fact] = []  # of this call, for the ledger
        self._ledger = ledger
        self._in_this_call: dict[str, list[tuple[int, int | None]]] = {}  # when each happened, and until which step
        self._noted = 0
        self._in_the_ledger: dict[str, int] = {}
        self._damage: int | None = None

    def notice(self, watch: Watch, step: Step) -> None:
        if watch.kind in (AFTER, CHANGED):
            if _is_a_watched_edit(watch, step):
                self._add(watch.key, FAILED if step.command else SUCCEEDED)
        elif watch.kind == WAS_READ:
            if not step.is_search and covers(watch.names, step):
                self._add(watch.key, FAILED if step.command else UNLESS_IT_FAILED)
        elif watch.kind == USED:
            if names_any(watch.names, step.names):
                self._add(watch.key, UNLESS_IT_FAILED)
        elif step.command and is_listed(watch.calls, step.command, in_any_spelling=True):
            self._notice_a_run(watch.key, step.command, step.in_background)

    def _notice_a_run(self, key: str, command: Command, in_background: bool) -> None:
        way = _way_of(command, in_background)
        self._add(_key_of_a_try(key, way), FAILED)
        if way in _RESULT_NEEDED:
            self.facts.append(Fact(key, _RESULT_NEEDED[way]))
        if not command.is_hidden_by_pipe:
            self._remember(key, command.certain_until)

    def _add(self, key: str, condition: int) -> None:
        self.facts.append(Fact(key, condition))
        self._remember(key, None)

    def _remember(self, key: str, until: int | None) -> None:
        self._noted += 1
        self._in_this_call.setdefault(key, []).append((self._noted, until))

    def _last(self, key: str, step: Step) -> int:
        for number, until in reversed(self._in_this_call.get(key, ())):
            if until is None or step.position < until:
                return len(self._ledger.data) + number
        if key not in self._in_the_ledger:
            self._in_the_ledger[key] = self._ledger.last(key)
        return self._in_the_ledger[key]

    def _last_or_lost(self, key: str, step: Step) -> int:
        """A damaged record may have been the one that excuses the agent, so it counts as that."""
        if self._damage is None:
            self._damage = self._ledger.last_damage()
        return max(self._last(key, step), self._damage)

    def holds(self, check: Check, step: Step) -> bool:
        if check.asked and self._last_or_lost(check.keys[ASKED], step) > self._last(PROMPTED, step):
            return False
        if check.after and self._last(check.keys[AFTER], step) <= self._last_or_lost(_start_key(check), step):
            return False
        return not check.need or self._last_met(check, step) <= self._needed_since(check, step)

    def _needed_since(self, check: Check, step: Step) -> int:
        if check.need == WAS_READ:
            return NEVER
        if check.after and check.need != CHANGED:
            return self._last(check.keys[AFTER], step)
        return self._last(_start_key(check), step)

    def _last_met(self, check: Check, step: Step) -> int:
        key = check.keys[check.need]
        keys = [_key_of_a_try(key, way) for way in _WHY_NOT] if check.need == TRIED else [key]
        return max(self._last_or_lost(key, step) for key in keys)

    def why_no_run_counts(self, check: Check, step: Step) -> str:
        """Empty if there was none."""
        if check.need != RAN:
            return ""
        tries = {way: self._last(_key_of_a_try(check.keys[RAN], way), step) for way in _WHY_NOT}
        way = max(tries, key=tries.__getitem__)
        if tries[way] <= self._last(_start_key(check), step):
            return ""
        if tries[way] < self._needed_since(check, step):
            return "files were edited after it"
        if tries[way] > len(self._ledger.data) and way in (_TO_THE_END, _IN_PART):  # its output is not there yet
            return _WHY_NOT[_PIPED]
        return _WHY_NOT[way]


def _start_key(check: Check) -> str:
    """Of the fact with which the check's stretch starts. No fact has an empty key, so then the session is meant."""
    return TURN_ENDED if check.on == STOP else check.keys.get(COMMAND, "")


def _key_of_a_try(key: str, way: str) -> str:
    return f"{list(_WHY_NOT).index(way)}{key[:-1]}"


def _way_of(command: Command, in_background: bool) -> str:
    if command.cut_by or in_background:
        return command.cut_by or "&"
    if not command.is_hidden_by_pipe:
        return _PLAIN
    programs = {_filter_in(call.words) if not call.writes else "" for call in command.pipeline}
    if programs.issubset(_KEEPS_THE_END):
        return _TO_THE_END
    return _IN_PART if programs.issubset(_KEEPS_THE_END + _KEEPS_A_PART) else _PIPED


def _filter_in(words: list[str]) -> str:
    program = "".join(words[:1]).rpartition("/")[2]
    return {"select-object": "head", "select-string": "grep", "tee-object": "tee"}.get(program, program)


def _is_a_watched_edit(watch: Watch, step: Step) -> bool:
    if not covers(watch.names, step):
        return False
    if watch.kind == CHANGED:
        return True
    if watch.created_only and not step.creates:
        return False
    if watch.calls and step.command and _is_the_log_of(watch, step.command):
        return False
    return not step.workspace.is_ignored(step.path + "/" * step.is_folder)


def _is_the_log_of(watch: Watch, writer: Command) -> bool:
    return any(is_listed(watch.calls, command, in_any_spelling=True) for command in writer.sources())
