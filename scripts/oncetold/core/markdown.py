"""The little of Markdown that matters here: lines, headings, and what fences and comments hide."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import NamedTuple

from oncetold.core.text import with_newline

_LINE_END = re.compile(r"\r\n|\r|\n")
_HEADING = re.compile(r"[ \ufeff]{0,3}(#{1,6})(?:[ \t\u00a0\u3000]+|(?=\[))(.*)")
_FENCE = re.compile(r"[ \t]*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})")
_RULE = re.compile(r" {0,3}(?:-{3,}|\*{3,}|_{3,})[ \t]*")
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_LONGEST_FENCE = 10
_CODE_SPAN = re.compile(r"`[^`]*`")

_ESCAPED = re.compile(
    r"^([^\S\n]*)\\(?=[#`~<>=|*_+-])|(?<=<)\\(?=!--)|(?<=[\w*] )\\(?=[:：])|(?<=[\w*])\\(?=[:：])", re.M
)


class Line(NamedTuple):
    number: int
    start: int
    text: str  # without its line end
    hidden: bool  # inside a code fence or an HTML comment

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def heading(self) -> tuple[int, str] | None:
        """Level and title."""
        match = None if self.hidden or "#" not in self.text[:4] else _HEADING.match(self.text)
        if not match:
            return None
        title = match[2].strip()
        return len(match[1]), title.rstrip("#").rstrip() if title.rstrip("#").endswith(" ") else title

    @property
    def is_rule(self) -> bool:
        return not self.hidden and bool(_RULE.fullmatch(self.text))

    @property
    def is_content(self) -> bool:
        return bool(self.text.strip()) and not self.is_rule


class Page:
    """A text cut into lines. A `Line` is made only when it is asked for, since most of a large file never is."""

    def __init__(self, text: str) -> None:
        self.texts = with_newline(text).split("\n")
        if not self.texts[-1]:
            self.texts.pop()
        if "\r\n" in text:
            self._starts = [0, *(found.end() for found in _LINE_END.finditer(text))]
        else:
            self._starts = [0, *accumulate([len(line) + 1 for line in self.texts])]
        self.hidden = _hidden(self.texts) if can_hide(text) else [False] * len(self.texts)

    def line(self, at: int) -> Line:
        return Line(at + 1, self._starts[at], self.texts[at], self.hidden[at])

    def lines(self, first: int, end: int) -> list[Line]:
        """Counted from 0, and without the line at `end`."""
        numbers = range(first + 1, end + 1)
        return list(map(Line, numbers, self._starts[first:end], self.texts[first:end], self.hidden[first:end]))


def lines_of(text: str) -> list[Line]:
    page = Page(text)
    return page.lines(0, len(page.texts))


def can_hide(text: str) -> bool:
    return "```" in text or "~~~" in text or "<!--" in text


def _hidden(texts: list[str]) -> list[bool]:
    hidden = [False] * len(texts)
    for start, end in hidden_spans(texts)[0]:
        first = start
        if opener_of(texts[start]) == "<!--" and not texts[start].lstrip().startswith("<!--"):
            first += 1  # the words before the comment count
        hidden[first : end + 1] = [True] * (end + 1 - first)
    return hidden


def hidden_spans(texts: list[str]) -> tuple[list[tuple[int, int]], list[int]]:
    """The first and last line of each fence or comment, and the lines that open one which never closes.

    Those hide nothing: one slip must not swallow every entry after it.
    """
    spans, left_open = [], []
    unclosed: dict[str, int] = {}  # the shortest opener of each kind known to have no end, which keeps this linear
    at = 0
    while at < len(texts):
        opener = opener_of(texts[at])
        if opener and len(opener) < unclosed.get(opener[0], len(opener) + 1):
            end = next((later for later in range(at + 1, len(texts)) if _closes(texts[later], opener)), None)
            if end is None:
                unclosed[opener[0]] = len(opener)
                left_open.append(at)
            else:
                spans.append((at, end))
                at = end
        at += 1
    return spans, left_open


def opener_of(text: str) -> str:
    if ("```" in text or "~~~" in text) and (fence := _FENCE.match(text)):
        return fence[1][:_LONGEST_FENCE]
    if "<!--" in text:
        _, found, rest = _CODE_SPAN.sub("", text).rpartition("<!--")
        return found if "-->" not in rest else ""
    return ""


def _closes(text: str, opener: str) -> bool:
    if opener == "<!--":
        return "-->" in text
    return text.lstrip().startswith(opener) and not text.strip().strip(opener[0])


def front_matter_end(text: str) -> int:
    """Where the body starts; 0 without YAML front matter."""
    match = re.match(r"---[ \t]*\r?\n(?:[^\n]*\n)*?(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", text)
    return match.end() if match else 0


def content_end(lines: list[Line]) -> int:
    """Where the last line with words on it ends, before its line end."""
    return next((line.end for line in reversed(lines) if line.is_content), 0)


def body_lines(text: str) -> list[Line]:
    start = front_matter_end(text)
    return [line for line in lines_of(text) if line.start >= start]


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: match[1] or "", text) if "\\" in text else text
