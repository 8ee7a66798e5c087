"""Placeholders, and the rules that find candidates for them and test those.

While rules run, a placeholder is a mark of one control character, so that none takes it for a word or a value.
"""

import re
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

CREDENTIAL, CONTACT, SERVER_IP, HOST, USER, CLIENT = MARKS = "\x01", "\x02", "\x03", "\x04", "\x05", "\x06"
PLACEHOLDERS = dict(zip(MARKS, ("[CREDENTIAL]", "[CONTACT]", "[SERVER_IP]", "[HOST]", "[USER]", "[CLIENT]")))
_REACH = 120  # how far a test sees to either side, which keeps the whole linear

Span = tuple[int, int]


class Found(NamedTuple):
    """A candidate, with the text around it on its line."""

    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        return self.text[self.start : self.end]

    @property
    def before(self) -> str:
        return self.text[max(self.start - _REACH, 0) : self.start].rpartition("\n")[2]

    @property
    def after(self) -> str:
        return self.text[self.end : self.end + _REACH].partition("\n")[0]

    def follows(self, words: Container[str], within: int = 1) -> bool:
        """Whether one of `words` is among the last `within` words before the candidate."""
        lead = self.before.lower().rstrip("\"'`*( ")
        return any(word.strip("\"'`*:=(,") in words for word in lead.split()[-within:])


Test = Callable[[Found], bool]


class Rule:
    """Masks the last group of each match, in any case, if it passes the test.

    A pattern stays linear by opening with a literal or a look-behind, and by bounding what may fail
    later. Compiling one is dear, so it is tried only on a text that has as many `digits`, and one
    of the `cues`, which are in lower case and parted by `|`.
    """

    def __init__(
        self, pattern: str, test: Test = bool, cues: str = "", mark: str = CREDENTIAL, digits: int = 0
    ) -> None:
        self.pattern, self.test, self.mark = pattern, test, mark
        self.cues, self.digits = cues.split("|"), digits

    def find(self, text: str) -> list[Found]:
        lacks_digits = self.digits and sum(map(text.count, "0123456789")) < self.digits
        if lacks_digits or not holds_any(text.lower(), self.cues):
            return []
        matches = re.finditer(self.pattern, text, re.ASCII | re.IGNORECASE)
        candidates = (Found(text, *match.span(match.lastindex or 0)) for match in matches)
        return list(filter(self.test, candidates))

    def __call__(self, text: str) -> str:
        return cover_spans(text, [(found.start, found.end) for found in self.find(text)], self.mark)


def run_of(joiners: str, shortest: int, trim: str = "") -> str:
    """A pattern for a run of letters, digits and `joiners`, with no `trim` at either end."""
    run = rf"[0-9a-z{re.escape(joiners)}]{{{shortest},}}"
    return f"(?![{re.escape(trim)}]){run}(?<![{re.escape(trim)}])" if trim else run


def holds_any(text: str, parts: Iterable[str]) -> bool:
    return any(part in text for part in parts)


def listed(words: str) -> tuple[str, ...]:
    """A table of words. A plus stands for a space inside one."""
    return tuple(word.replace("+", " ") for word in words.split())


def cover_spans(text: str, spans: Iterable[Span], mark: str) -> str:
    """Puts a mark in place of each line of each span. Spans are sorted, and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], _cover(text[start:end], mark)]
        elif end > done:  # its first line is under the last mark already
            parts.append(_cover(mark + text[done:end], mark)[1:])
        done = max(done, end)
    return "".join(parts) + text[done:]


def _cover(value: str, mark: str) -> str:
    """Line breaks and indentation stay, and so does a mark that is there already."""
    lines = value.splitlines(keepends=True)
    return "".join(line if line.strip() in ("", *MARKS) else line.replace(line.strip(), mark, 1) for line in lines)
