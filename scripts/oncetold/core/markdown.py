"""The little of Markdown that matters here: lines, headings, fences, comments and escapes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

_LINE = re.compile(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)")
_HEADING = re.compile(r"[ \ufeff]{0,3}(#{1,6})(?:[ \t\u00a0\u3000]+|(?=\[))(.*)")
_FENCE = re.compile(r"[ \t]*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})")
_RULE = re.compile(r" {0,3}(?:-{3,}|\*{3,}|_{3,})[ \t]*")
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
SLOT = re.compile(r"<!-- (slot \d+)[^\r\n>]*-->[ \t]*")  # keeps two branches' new lines apart, for git
_LONGEST_FENCE = 10
_BACKTICKED = re.compile(r"`[^`]*`")
_SOFT_BREAK = re.compile(r"(?<=\S)[ \t]*\n[ \t]*(?![-*+] |\d+[.)] )(?=\S)")

# An escaped character is matched too, so that a backtick after a backslash opens nothing.
_CODE_SPAN = re.compile(r"(?s:\\[\\`]|(?P<ticks>`+)(?!`)(?:(?:(?!\n\n).){0,2000}?(?<!`)(?P=ticks)(?!`))?)")
_EMPHASIS = re.compile(r"(?<!\\)(\\*)(\*|(?<![^\W_])_|_(?![^\W_]))")  # an underscore inside a word is none
_ESCAPED_EMPHASIS = re.compile(r"(?<!\\)((?:\\\\)*)\\([*_])")
_ESCAPED_SIGN = re.compile(r"^[^\S\n]*\\[#`~<>=|+-]|(?<= )\\(?:```|~~~|---)|<\\!--|[\w*] ?\\[:：]", re.M)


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
        """Its level and title, if the line is a heading."""
        match = _HEADING.match(self.text)
        if self.hidden or not match:
            return None
        title = match[2].strip()
        if title.rstrip("#").endswith(" "):
            title = title.rstrip("#").rstrip()
        return len(match[1]), title

    @property
    def is_rule(self) -> bool:
        return not self.hidden and bool(_RULE.fullmatch(self.text))

    @property
    def is_content(self) -> bool:
        return bool(self.text.strip()) and not self.is_rule and not SLOT.fullmatch(self.text)


def lines_of(text: str) -> list[Line]:
    matches = list(_LINE.finditer(text))
    texts = [match[1] for match in matches]
    hidden: set[int] = set()
    for first, last in hidden_spans(texts)[0]:
        if opener_of(texts[first]) == "<!--" and not texts[first].lstrip().startswith("<!--"):
            first += 1  # the words before the comment count
        hidden.update(range(first, last + 1))
    return [Line(at + 1, match.start(), match[1], at in hidden) for at, match in enumerate(matches)]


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
    """The marks with which this line opens a fence or a comment that goes on; mostly empty."""
    if fence := _FENCE.match(text):
        return fence[1][:_LONGEST_FENCE]
    if "<!--" in text:
        _, found, rest = _BACKTICKED.sub("", text).rpartition("<!--")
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


def unwrap(text: str) -> str:
    """Puts each paragraph and list item on one line. Text with a fence is left alone."""
    if "\n" not in text or any(line.hidden for line in lines_of(text)):
        return text
    return _SOFT_BREAK.sub(" ", text)


def outside_code(text: str, change: Callable[[str], str]) -> str:
    """Changes each piece of the text between its code spans."""
    pieces, done = [], 0
    for span in _CODE_SPAN.finditer(text):
        if span["ticks"]:
            pieces += [change(text[done : span.start()]), span[0]]
            done = span.end()
    return "".join([*pieces, change(text[done:])])


def escape_emphasis(text: str) -> str:
    """Keeps a formatter from turning `__init__.py` into `**init**.py`, or a glob's `*` into `_`."""
    return outside_code(text, lambda piece: _EMPHASIS.sub(r"\1\1\\\2", piece))


def unescape(text: str) -> str:
    """Drops the backslashes that oncetold or a formatter added, but not those of a path or regex."""
    if "\\" not in text:
        return text
    text = outside_code(text, lambda piece: _ESCAPED_EMPHASIS.sub(_unescaped, piece))
    return _ESCAPED_SIGN.sub(lambda found: found[0].replace("\\", ""), text)


def _unescaped(found: re.Match[str]) -> str:
    return found[1].replace("\\\\", "\\") + found[2]
