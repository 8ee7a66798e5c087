"""Runs regular expressions under a time limit, since one that backtracks could run for years."""

from __future__ import annotations

import sys

SECONDS = 1
_MAX_OVERRUNS = 3  # after these, no other pattern is tried on the same call
_COMPARE = "import json, sys; sys.path[:0] = sys.argv[1:]; from oncetold.checks.texts import has_more_matches; "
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

    from oncetold.base import fastjson, places

    command = [sys.executable, "-S", "-I", "-c", _COMPARE, os.path.dirname(places.PACKAGE)]
    given = fastjson.dumps([pattern, text, other]).encode()
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=SECONDS + 1).returncode == 10
    except subprocess.TimeoutExpired:
        raise TooSlow from None
