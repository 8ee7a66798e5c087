"""Whether a check's fields match: its paths, its names of tools and branches, its commands, and its words and patterns.

Paths are as in .gitignore, except that the last match always decides. A pattern runs under a time limit.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from oncetold.checks.model import ANYWHERE, HOME, INSIDE, Commands, CompiledCheck, Guarded, Place
from oncetold.checks.results import only_looks
from oncetold.checks.shell.commands import Command, fits, from_subcommand
from oncetold.core import globs, jsondata, places
from oncetold.core.text import comparable, count_of

_THE_ROOT = (".", "./", "/")

_NOT_A_SLASH = "\ue000"  # a character for private use
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")

SECONDS = 1

_MARKER_IN_A_COMMENT = (
    r"(?im)(?:#|//|/\*|<!--|--|;|%|\(\*|^\s*(?:\*|'|rem\b|\.\.)).*?\boncetold: ?allow +([\w.-]+(?:, *[\w.-]+)*)"
)
_MAX_OVERRUNS = 3  # after these, no other pattern is tried on the same call
_MARGIN = 200  # characters on each side of a change
_STEPS = (20 * _MARGIN, _MARGIN)  # in which two versions are compared
_REACHES_FAR = ("\\n", "\n", "[^", "(?s", "(?is", "(?ms", "\\A", "\\Z", "\\S]", "[\\S", "\\W", "\\D")
_COMPARE = (
    "import json, sys; sys.path[:0] = sys.argv[1:]; from oncetold.checks.matching import has_more_matches; "
    "sys.exit(10 * has_more_matches(*json.load(sys.stdin)))"
)


@lru_cache(maxsize=4096)  # many checks list the same paths, and a session comes back to its files
def covers(
    patterns: tuple[str, ...], spellings: tuple[Place, ...], is_folder: bool = False, deletes: bool = False
) -> bool:
    """`spellings` are those of one path. To delete a folder is to delete what lies beneath it."""
    for pattern in reversed(patterns):
        excludes = pattern.startswith("!")
        glob = pattern.removeprefix("!")
        for place in spellings:
            if _matches(glob, place, is_folder):
                return not excludes
            if is_folder and deletes and not excludes and _lies_beneath(glob, place):
                return True
    return False


def covers_path(patterns: Sequence[str], path: str) -> bool:
    """For a file's path from the project's root."""
    return covers(tuple(patterns), ((INSIDE, path),))


def _matches(pattern: str, place: Place, is_folder: bool) -> bool:
    start, glob = _split(pattern)
    if start != place[0]:
        return False
    if not place[1]:
        return glob in _THE_ROOT or not glob.strip("*/")
    if glob in _THE_ROOT:
        return start != INSIDE
    plain_start = re.split(r"\W", glob.lstrip("*./"))[0]
    if glob.isascii() and plain_start not in place[1]:  # which rules most globs out without parsing them
        return False
    return globs.matches(glob, place[1] + "/" * is_folder)


def _lies_beneath(pattern: str, folder: Place) -> bool:
    start, glob = _split(pattern)
    return start == folder[0] and glob.removeprefix(".").lstrip("/").startswith(folder[1] + "/")


def _split(pattern: str) -> Place:
    if pattern.startswith((HOME, ANYWHERE)):
        return pattern[:2], pattern[1:]
    return INSIDE, pattern


def names_any(patterns: Sequence[str], names: Sequence[str]) -> bool:
    """For tools, skills and branches, in whose names a slash is a character like any other."""
    names = [name.replace("/", _NOT_A_SLASH) for name in names]
    for pattern in reversed(patterns):
        glob = pattern.removeprefix("!").replace("/", _NOT_A_SLASH)
        if any(globs.matches(glob, name) for name in names):
            return not pattern.startswith("!")
    return False


def is_listed(commands: Commands, command: Command, in_any_spelling: bool = False) -> bool:
    wanted, excused = commands
    spellings = _spellings(command.words) if in_any_spelling else [command.words]
    if not _fits_any(wanted, spellings):
        return False
    return not any(fits(_as_run(pattern, layer), layer.words) for pattern in excused for layer in command.layers())


def _fits_any(patterns: Sequence[list[str]], spellings: list[list[str]]) -> bool:
    for words in spellings:
        for pattern in patterns:
            lacks_its_verb = len(pattern) > 1 and pattern[1].isalpha() and pattern[1] not in words
            if not lacks_its_verb and fits(pattern, words):
                return True
    return False


def is_a_commit(command: Command) -> bool:
    return command.words[0] == "git" and from_subcommand(command.words)[:1] == ["commit"] and not only_looks(command)


def _as_run(excuse: list[str], command: Command) -> list[str]:
    """An excuse that names its program's folder holds only for a command that does so too."""
    if "/" in excuse[0] and "".join(command.call.words[:1]).endswith(excuse[0]):
        return [command.words[0], *excuse[1:]]
    return excuse


def _spellings(words: list[str]) -> list[list[str]]:
    """`pnpm test` and `pnpm run test` are one run, so either will do where one is needed."""
    if words[0] not in _SCRIPT_RUNNERS:
        return [words]
    rest = from_subcommand(words)
    script = rest[1:] if rest[:1] == ["run"] else rest
    return [words, [words[0], *script], [words[0], "run", *script]]


class TooSlow(Exception):
    pass


class Text:
    """`before` is what a file held. Unless `is_whole`, there may be more to it than can be seen."""

    def __init__(self, text: str, before: str = "", is_whole: bool = True) -> None:
        self.text = text
        self.before = before
        self.is_whole = is_whole

    def meets(self, compiled: CompiledCheck, stopwatch: Stopwatch) -> bool | None:
        """Whether its `words`, `pattern` and `unless` hold. None if that cannot be known. Raises TooSlow."""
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
        before, after = self.near_the_change
        if reaches_far(pattern):
            before, after = self.before, self.text
        if not any(literal in after for literal in literals):
            return False
        return stopwatch.has_more_matches(pattern, after, before or None)

    def without_allowed_lines(self, lesson: Guarded) -> Text:
        if not self._has_a_marker:
            return self
        return Text(_blanked(self.text, lesson), _blanked(self.before, lesson), self.is_whole)

    @cached_property
    def _has_a_marker(self) -> bool:
        return "oncetold:" in self.text or "oncetold:" in self.before

    @cached_property
    def _comparable(self) -> list[str]:
        return list(map(comparable, self.near_the_change))

    @cached_property
    def near_the_change(self) -> list[str]:
        """Before and after."""
        start, end = _unchanged_ends(self.before, self.text)
        return [version[start : len(version) - end] for version in (self.before, self.text)]


@cache
def reaches_far(pattern: str) -> bool:
    """Whether a match may run over many lines, or turn on where the text begins or ends."""
    return any(sign in pattern for sign in _REACHES_FAR)


def _unchanged_ends(before: str, after: str) -> tuple[int, int]:
    """How many characters at the start and at the end are whole lines that are alike, and far from the change."""
    shortest = min(len(before), len(after))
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
    """Without each marked line and the one below it. The other lines keep their numbers."""
    lines = text.split("\n")
    marked = {at + below for at, line in enumerate(lines) if marks_for(lesson, line) for below in (0, 1)}
    return "\n".join("" if at in marked else line for at, line in enumerate(lines))


def has_more_matches(pattern: str, text: str, other: str | None) -> bool:
    compiled = re.compile(pattern, re.MULTILINE)
    if not compiled.search(text):
        return False
    return other is None or len(compiled.findall(text)) > len(compiled.findall(other))


class Stopwatch:
    """Gives each pattern a second."""

    def __init__(self) -> None:
        self._overrun: set[str] = set()

    def has_more_matches(self, pattern: str, text: str, other: str | None) -> bool:
        """Raises TooSlow."""
        if pattern in self._overrun or len(self._overrun) >= _MAX_OVERRUNS:
            raise TooSlow
        try:
            if _is_surely_quick(pattern, len(text) + len(other or "")):
                return has_more_matches(pattern, text, other)
            return _with_an_alarm(pattern, text, other)
        except TooSlow:
            self._overrun.add(pattern)
            raise


def _is_surely_quick(pattern: str, length: int) -> bool:
    """Too little to backtrack over to be worth timing."""
    repeats = sum(map(pattern.count, "*+{"))
    repeats_a_group = any(f"){repeat}" in pattern for repeat in "*+{")
    return not repeats_a_group and length ** (repeats + 1) * 2 ** pattern.count("?") < 10**8


def _with_an_alarm(pattern: str, text: str, other: str | None) -> bool:
    import signal

    try:
        timer, earlier = signal.ITIMER_VIRTUAL, signal.signal(signal.SIGVTALRM, _give_up)
    except (AttributeError, ValueError):  # Windows has no such alarm, and only the main thread can take one
        return _in_a_process(pattern, text, other)
    try:
        signal.setitimer(timer, SECONDS)  # of this process's own time, so that a busy machine switches no check off
        return has_more_matches(pattern, text, other)
    finally:
        signal.setitimer(timer, 0)
        signal.signal(signal.SIGVTALRM, earlier or signal.SIG_DFL)


def _give_up(*_: object) -> None:
    raise TooSlow


def _in_a_process(pattern: str, text: str, other: str | None) -> bool:
    if _is_surely_quick(pattern, max(map(len, f"{text}\n{other}".split("\n")))):
        return has_more_matches(pattern, text, other)
    import subprocess

    command = [sys.executable, "-S", "-I", "-c", _COMPARE, os.path.dirname(places.PACKAGE)]
    given = jsondata.dumps([pattern, text, other]).encode()
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=SECONDS + 1).returncode == 10
    except subprocess.TimeoutExpired:
        raise TooSlow from None
