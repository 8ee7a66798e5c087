"""Whether a check's fields match: its paths, its names of tools and branches, its commands, and its words and patterns.

Paths are as in .gitignore, except that the last match always decides. A pattern runs under a time limit.
"""

import os
import re
import sys
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, Optional

from oncetold.checks.model import ANYWHERE, HOME, INSIDE, Commands, CompiledCheck, Guarded, Place
from oncetold.checks.results import only_looks
from oncetold.checks.shell.command import Command, fits, from_subcommand
from oncetold.core import globs, jsondata, places
from oncetold.core.text import comparable, count_of

_THE_ROOT = (".", "./", "/")
_NOT_A_SLASH = "\ue000"  # a character for private use
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")

_MARKER_IN_A_COMMENT = (
    r"(?im)(?:#|//|/\*|<!--|--|;|%|\(\*|^\s*(?:\*|'|rem\b|\.\.)).*?\boncetold: ?allow +([\w.-]+(?:, *[\w.-]+)*)"
)
_SECONDS = 1  # for each pattern
_MAX_OVERRUNS = 3  # after these, no other pattern is tried on the same call
_MARGIN = 200  # characters on each side of a change
_STEPS = (20 * _MARGIN, 4 * _MARGIN, _MARGIN)  # in which two versions are compared
_REACHES_FAR = ("\\n", "\n", "[^", "(?s", "(?is", "(?ms", "\\A", "\\Z", "\\S]", "[\\S", "\\W", "\\D")
_COMPARE = (
    "import json, sys; sys.path[:0] = sys.argv[1:]; from oncetold.checks.matching import has_more_matches; "
    "sys.exit(10 * has_more_matches(*json.load(sys.stdin)))"
)


class Target(NamedTuple):
    """The file or folder that `paths` are matched against."""

    spellings: tuple[Place, ...]  # a link gives a path two
    is_folder: bool = False
    deletes: bool = False
    ignores_case: bool = False

    @property
    def is_inside(self) -> bool:
        return any(start == INSIDE for start, _ in self.spellings)

    def is_among(self, patterns: Sequence[str]) -> bool:
        return _covers(tuple(patterns), self)


def covers_path(patterns: Sequence[str], path: str) -> bool:
    """Whether the patterns match a file, given by its path from the project's root."""
    return Target(((INSIDE, path),)).is_among(patterns)


@lru_cache(maxsize=4096)  # many checks list the same paths
def _covers(patterns: tuple[str, ...], target: Target) -> bool:
    for pattern in reversed(patterns):
        excludes = pattern.startswith("!")
        start, glob = INSIDE, pattern.removeprefix("!")
        if glob.startswith((HOME, ANYWHERE)):
            start, glob = glob[:2], glob[1:]
        for path in [path for own_start, path in target.spellings if own_start == start]:
            if target.ignores_case:
                glob, path = glob.lower(), path.lower()
            if _matches(start, glob, path, target.is_folder):
                return not excludes
            is_beneath = target.is_folder and glob.removeprefix(".").lstrip("/").startswith(path + "/")
            if is_beneath and target.deletes and not excludes:  # to delete a folder is to delete what it holds
                return True
    return False


def _matches(start: str, glob: str, path: str, is_folder: bool) -> bool:
    if not path:
        return glob in _THE_ROOT or not glob.strip("*/")
    if glob in _THE_ROOT:
        return start != INSIDE
    plain_start = re.split(r"\W", glob.lstrip("*./"))[0]
    if glob.isascii() and plain_start not in path:  # which rules most globs out without parsing them
        return False
    return globs.matches(glob, path + "/" * is_folder)


def names_any(patterns: Sequence[str], names: Sequence[str]) -> bool:
    """Whether the patterns match a name of a tool, skill or branch. A slash is nothing special."""
    names = [name.replace("/", _NOT_A_SLASH) for name in names]
    for pattern in reversed(patterns):
        glob = pattern.removeprefix("!").replace("/", _NOT_A_SLASH)
        if any(globs.matches(glob, name) for name in names):
            return not pattern.startswith("!")
    return False


def is_listed(commands: Commands, command: Command, words: Optional[list[str]] = None) -> bool:
    """Whether the command, or its other spelling `words`, is listed and not excused."""
    wanted, excused = commands
    words = words or command.words
    for pattern in wanted:
        lacks_its_verb = len(pattern) > 1 and pattern[1] not in words and pattern[1].isalpha()
        if not lacks_its_verb and fits(pattern, words):
            return not _is_excused(excused, command)
    return False


def is_a_run_of(commands: Commands, command: Command) -> bool:
    """Whether it is a run that a check needs. `pnpm test` and `pnpm run test` are one, and `pytest --help` is none."""
    program = command.words[0]
    is_one = is_listed(commands, command)
    if not is_one and program in _SCRIPT_RUNNERS:
        script = from_subcommand(command.words)
        if script[:1] == ["run"]:
            script = script[1:]
        is_one = any(is_listed(commands, command, [program, *run, *script]) for run in ([], ["run"]))
    return is_one and not only_looks(command, [word for words in commands[0] for word in words])


def _is_excused(excused: Sequence[list[str]], command: Command) -> bool:
    """An excuse that names its program's folder holds only for a command that does so too."""
    for program, *arguments in excused:
        for layer in command.layers():
            names_the_folder = "/" in program and "".join(layer.typed[:1]).endswith(program)
            if fits([layer.words[0] if names_the_folder else program, *arguments], layer.words):
                return True
    return False


class TooSlow(Exception):
    """A pattern has run out of time."""


class Stopwatch:
    """Runs the patterns of one call, and gives each a second."""

    def __init__(self) -> None:
        self._overrun: set[str] = set()

    def has_more_matches(self, pattern: str, text: str, other: Optional[str]) -> bool:
        """Raises TooSlow."""
        if pattern in self._overrun or len(self._overrun) >= _MAX_OVERRUNS:
            raise TooSlow
        if _is_surely_quick(pattern, len(text) + len(other or "")):
            return has_more_matches(pattern, text, other)
        try:
            return _with_an_alarm(pattern, text, other)
        except TooSlow:
            self._overrun.add(pattern)
            raise


class Text:
    """What `words`, `pattern` and `unless` read. Of a file, only what it has gained since `before` counts."""

    def __init__(self, text: str, before: str = "", is_whole: bool = True) -> None:
        self.text = text
        self.before = before
        self.is_whole = is_whole  # if not, there may be more to it than can be seen
        start, end = _unchanged_ends(before, text)
        self.near_the_change = before[start : len(before) - end], text[start : len(text) - end]
        self._has_a_marker = "oncetold:" in text or "oncetold:" in self.near_the_change[0]

    def meets(self, compiled: CompiledCheck, stopwatch: Stopwatch) -> Optional[bool]:
        """Whether `words`, `pattern` and `unless` hold. None if unknown. Raises TooSlow."""
        check = compiled.check
        if check.words and not any(map(self.gains_word, check.words)):
            return False
        if check.pattern and not self.gains_match(check.pattern, stopwatch, compiled.literals):
            return False
        if not check.unless:
            return True
        if stopwatch.has_more_matches(check.unless, self.text, None):
            return False
        return self.is_whole or None

    def gains_word(self, word: str) -> bool:
        word = comparable(word)
        before, after = self._comparable
        return word in after and count_of(word, after) > count_of(word, before)

    def gains_match(self, pattern: str, stopwatch: Stopwatch, literals: Sequence[str] = ("",)) -> bool:
        before, after = (self.before, self.text) if reaches_far(pattern) else self.near_the_change
        for literal in literals:
            if literal in after:
                return stopwatch.has_more_matches(pattern, after, before or None)
        return False

    def without_allowed_lines(self, lesson: Guarded) -> "Text":
        if not self._has_a_marker:
            return self
        return Text(_blanked(self.text, lesson), _blanked(self.before, lesson), self.is_whole)

    @cached_property
    def _comparable(self) -> list[str]:
        return list(map(comparable, self.near_the_change))


@cache
def reaches_far(pattern: str) -> bool:
    """Whether a match may run over many lines, or turn on where the text begins or ends."""
    return any(sign in pattern for sign in _REACHES_FAR)


def _unchanged_ends(before: str, after: str) -> tuple[int, int]:
    """How many characters at the start and at the end are whole lines that are alike, and far from the change."""
    shortest = min(len(before), len(after))
    if shortest < _MARGIN:
        return 0, 0
    start = end = 0
    for step in _STEPS:
        while start + step <= shortest and after.startswith(before[start : start + step], start):
            start += step
    for step in _STEPS:
        while start + end + step <= shortest:
            if not after.endswith(before[-end - step : len(before) - end], 0, len(after) - end):
                break
            end += step
    line_start = after.rfind("\n", 0, max(0, start - _MARGIN)) + 1
    line_end = after.find("\n", len(after) - end + _MARGIN)
    return line_start, len(after) - line_end if line_end >= 0 else 0


def marks_for(lesson: Guarded, text: str) -> int:
    """How many lines of the text hold `oncetold: allow` with this lesson's key or id, in a comment."""
    names = {lesson.key.lower(), lesson.name.lower()} - {""}
    lines = [line for line in text.split("\n") if "oncetold:" in line]
    listed = [found[1] for line in lines if (found := re.search(_MARKER_IN_A_COMMENT, line[:2000]))]
    return sum(not names.isdisjoint(name.strip(" .-") for name in keys.lower().split(",")) for keys in listed)


def _blanked(text: str, lesson: Guarded) -> str:
    """Empties each marked line and the one below it, so the others keep their numbers."""
    lines = text.split("\n")
    marked = {at + below for at, line in enumerate(lines) if marks_for(lesson, line) for below in (0, 1)}
    return "\n".join("" if at in marked else line for at, line in enumerate(lines))


def has_more_matches(pattern: str, text: str, other: Optional[str]) -> bool:
    """Whether `text` has more matches than `other` or, with no other, any at all."""
    compiled = re.compile(pattern, re.MULTILINE)
    if not compiled.search(text):
        return False
    return other is None or len(compiled.findall(text)) > len(compiled.findall(other))


def _is_surely_quick(pattern: str, length: int) -> bool:
    """Whether there is too little to backtrack over for the pattern to be worth timing."""
    repeats = sum(map(pattern.count, "*+{"))
    repeats_a_group = any(f"){repeat}" in pattern for repeat in "*+{")
    return not repeats_a_group and length ** (repeats + 1) * 2 ** pattern.count("?") < 10**8


def _with_an_alarm(pattern: str, text: str, other: Optional[str]) -> bool:
    import signal

    try:
        timer, earlier = signal.ITIMER_VIRTUAL, signal.signal(signal.SIGVTALRM, _give_up)
    except (AttributeError, ValueError):  # Windows has no such alarm, and only the main thread can take one
        return _in_a_process(pattern, text, other)
    try:
        signal.setitimer(timer, _SECONDS)  # of this process's own time, so that a busy machine switches no check off
        return has_more_matches(pattern, text, other)
    finally:
        signal.setitimer(timer, 0)
        signal.signal(signal.SIGVTALRM, earlier or signal.SIG_DFL)


def _give_up(*_: object) -> None:
    raise TooSlow


def _in_a_process(pattern: str, text: str, other: Optional[str]) -> bool:
    if _is_surely_quick(pattern, max(map(len, f"{text}\n{other}".split("\n")))):
        return has_more_matches(pattern, text, other)
    import subprocess

    command = [sys.executable, "-S", "-I", "-c", _COMPARE, os.path.dirname(places.PACKAGE)]
    given = jsondata.dumps([pattern, text, other]).encode()
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=_SECONDS + 1).returncode == 10
    except subprocess.TimeoutExpired:
        raise TooSlow from None
