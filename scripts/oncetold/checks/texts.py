"""Words and regular expressions in a text, under a time limit."""

from __future__ import annotations

import sys

from oncetold.checks.model import Literals
from oncetold.core.text import comparable, count_of

SECONDS = 1
_MAX_OVERRUNS = 3  # after these, no other pattern is tried on the same call
_COMPARE = "import json, sys; sys.path[:0] = sys.argv[1:]; from oncetold.checks.texts import has_more_matches; "

_MARGIN = 1000
_LONG = 10_000
_SEARCHES_BEFORE_A_VOCABULARY = 16
_LETTERS_ONLY = bytes(code if chr(code).isalpha() or code > 127 else 32 for code in range(256))
_REACHES_FAR = ("\\n", "\n", "[^", "(?s", "(?is", "(?ms", "\\A", "\\Z", "\\S]", "[\\S", "\\W", "\\D")
_COMPARE += "sys.exit(10 * has_more_matches(*json.load(sys.stdin)))"


class TooSlow(Exception):
    pass


def has_more_matches(pattern: str, text: str, other: str | None) -> bool:
    import re

    compiled = re.compile(pattern, re.MULTILINE)
    needed = 1 if other is None else 1 + sum(1 for _ in compiled.finditer(other))
    return any(number >= needed for number, _ in enumerate(compiled.finditer(text), 1))


class Stopwatch:
    def __init__(self) -> None:
        self._overrun: set[str] = set()

    def has_more_matches(self, pattern: str, text: str, other: str | None) -> bool:
        """Raises TooSlow."""
        if pattern in self._overrun or len(self._overrun) >= _MAX_OVERRUNS:
            raise TooSlow
        try:
            return _with_an_alarm(pattern, text, other)
        except TooSlow:
            self._overrun.add(pattern)
            raise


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
    repeats = sum(map(pattern.count, "*+{"))
    repeats_a_group = any(f"){repeat}" in pattern for repeat in "*+{")
    longest_line = max(map(len, f"{text}\n{other}".split("\n")))
    if not repeats_a_group and longest_line**repeats < 10**8:  # too little to backtrack over to be worth a process
        return has_more_matches(pattern, text, other)
    import os
    import subprocess

    from oncetold.core import jsondata, places

    command = [sys.executable, "-S", "-I", "-c", _COMPARE, os.path.dirname(places.PACKAGE)]
    given = jsondata.dumps([pattern, text, other]).encode()
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=SECONDS + 1).returncode == 10
    except subprocess.TimeoutExpired:
        raise TooSlow from None


class Text:
    """`before` is what a file held. Unless `is_whole`, there may be more to it than can be seen."""

    def __init__(self, text: str, before: str = "", is_whole: bool = True) -> None:
        self.is_whole = is_whole
        self._whole = _Version(before), _Version(text)
        self._near_the_change = self._whole
        if before and len(text) > _LONG:
            start, end = _unchanged_ends(before, text)
            self._near_the_change = _Version(before[start : len(before) - end]), _Version(text[start : len(text) - end])

    def gains_word(self, word: str) -> bool:
        before, after = self._near_the_change
        word = comparable(word)
        if not all(map(after.holds, word.replace("'", " ").split())):
            return False
        return count_of(word, after.comparable) > count_of(word, before.comparable)

    def gains_match(self, pattern: str, literals: Literals, stopwatch: Stopwatch) -> bool:
        reaches_far = any(sign in pattern for sign in _REACHES_FAR)
        before, after = self._whole if reaches_far else self._near_the_change
        if not after.may_match(literals):
            return False
        return stopwatch.has_more_matches(pattern, after.text, before.text if before.may_match(literals) else None)

    def has_match(self, pattern: str, literals: Literals, stopwatch: Stopwatch) -> bool:
        after = self._whole[1]
        return after.may_match(literals) and stopwatch.has_more_matches(pattern, after.text, None)


class _Version:
    def __init__(self, text: str) -> None:
        self.text = text
        self._comparable: str | None = None
        self._folded: str | None = None
        self._vocabulary = b""
        self._found: dict[str, bool] = {}

    @property
    def comparable(self) -> str:
        if self._comparable is None:
            self._comparable = comparable(self.text)
        return self._comparable

    def may_match(self, literals: Literals) -> bool:
        return any(all(map(self._has_part, parts)) for parts in literals)

    def _has_part(self, part: str | Literals) -> bool:
        return self.holds(part) if isinstance(part, str) else self.may_match(part)

    def holds(self, piece: str) -> bool:
        """`piece` is in lower case and has no spaces."""
        if piece not in self._found:
            self._found[piece] = self._search(piece)
        return self._found[piece]

    def _search(self, piece: str) -> bool:
        if self._folded is None:
            self._folded = self.text.casefold()
        if not piece.isascii():  # an accent can be written in two ways
            return not self._folded.isascii() and (piece in self._folded or piece in self.comparable)
        if len(self._found) >= _SEARCHES_BEFORE_A_VOCABULARY and len(self._folded) > _LONG:
            self._vocabulary = self._vocabulary or b" ".join({b" ", *_runs_of_letters(self._folded)})
            if not all(run in self._vocabulary for run in _runs_of_letters(piece)):
                return False
        return piece in self._folded


def _runs_of_letters(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_LETTERS_ONLY).split()


def _unchanged_ends(before: str, after: str) -> tuple[int, int]:
    """How many characters at the start and at the end are whole lines that are alike, and far from the change."""
    shortest = min(len(before), len(after))
    start = 0
    while start + _MARGIN <= shortest and after.startswith(before[start : start + _MARGIN], start):
        start += _MARGIN
    end = 0
    while start + end + _MARGIN <= shortest:
        if not after.endswith(before[len(before) - end - _MARGIN : len(before) - end], 0, len(after) - end):
            break
        end += _MARGIN
    line_start = after.rfind("\n", 0, max(0, start - _MARGIN)) + 1
    line_end = after.find("\n", len(after) - end + _MARGIN)
    return line_start, len(after) - line_end if line_end >= 0 else 0
