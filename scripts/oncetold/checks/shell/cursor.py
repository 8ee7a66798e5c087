"""A position in a script, and the limits that keep parsing linear."""

from __future__ import annotations

import re
from functools import cache

MAX_SCRIPT_LENGTH = 500_000
# Blocks, substitutions and wrappers inside one another. It also keeps the parser within Python's stack.
MAX_NESTING = 50
# Characters read or copied in all: nested scripts are read again, and variables and functions multiply text.
MAX_WORK = 10 * MAX_SCRIPT_LENGTH
# What a word, an expansion or a command costs on top of its characters.
STEP = 20

END = ""


class Unparsable(Exception):
    """The shell would report a syntax error."""


class OverLimit(Exception):
    """The script is too large or too deeply nested to be worth a hook's time."""


class Budget:
    """What has been spent on one script and on every script inside it. `with` goes one level deeper."""

    _work = 0
    _depth = 0

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > MAX_WORK:
            raise OverLimit

    def __enter__(self) -> None:
        self.spend(STEP)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise OverLimit

    def __exit__(self, *_: object) -> None:
        self._depth -= 1


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most scripts need few of the parser's patterns."""
    return re.compile(pattern, re.DOTALL)


class Cursor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def char(self) -> str:
        """The next character, or END."""
        return self.text[self.position : self.position + 1]

    def at(self, prefix: str | tuple[str, ...]) -> bool:
        return self.text.startswith(prefix, self.position)

    def take(self, prefix: str) -> bool:
        found = self.at(prefix)
        if found:
            self.position += len(prefix)
        return found

    def match(self, pattern: str) -> re.Match[str] | None:
        """Consumes the pattern if it is next."""
        found = _compiled(pattern).match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def require(self, pattern: str) -> re.Match[str]:
        found = self.match(pattern)
        if not found:
            raise Unparsable
        return found

    def scan(self, pattern: str) -> str:
        return self.require(pattern)[0]
