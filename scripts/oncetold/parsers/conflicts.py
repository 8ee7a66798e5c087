"""Reads a lesson file that holds git's conflict markers."""

from __future__ import annotations

import re

from oncetold.parsers.markdown import lines_of
from oncetold.parsers.merging import by_name, merge

_MARKER = re.compile(r"(<{7,}|\|{7,}|>{7,})(?: |$)|(={7,})$")
_BOTH, _OURS, _BASE, _THEIRS = ">", "<", "|", "="
_FOLLOWS = {_BOTH: _OURS, _OURS: _BASE + _THEIRS, _BASE: _THEIRS, _THEIRS: _BOTH}
_Side = dict[int, str]  # its lines, by their number in the conflicted file
_MAX_DEPTH = 2  # a conflict inside a conflict


def is_marker(line: str) -> bool:
    return bool(_MARKER.match(line))


def sides(text: str) -> tuple[str, str] | None:
    """The file as each branch had it. Git interleaves similar entries, so only whole sides can be parsed.

    A branch may have committed a conflict of its own, whose markers stay in its side.
    """
    split = _split(text)
    return split and ("".join(split[0].values()), "".join(split[1].values()))


def _split(text: str) -> tuple[_Side, _Side] | None:
    if "<<<<<<<" not in text:
        return None
    lines, state, conflicted, inner = lines_of(text), _BOTH, False, 0
    ours: _Side = {}
    theirs: _Side = {}
    for line, end in zip(lines, [*(line.start for line in lines[1:]), len(text)]):
        marker = line.text[0] if _MARKER.match(line.text) else None
        if marker and not inner and marker in _FOLLOWS[state]:
            state = marker
            conflicted = conflicted or not line.hidden  # markers that are all inside fences are a quotation
            continue
        inner = max(0, inner + (marker == _OURS) - (marker == _BOTH))
        for side, name in ((ours, _OURS), (theirs, _THEIRS)):
            if state in (_BOTH, name):
                side[line.number] = text[line.start : end]
    return (ours, theirs) if conflicted else None


def _without_borrowed_lines(side: _Side, other: _Side) -> str:
    """Git may align the end of an entry with the end of the other branch's new one, which lends it that one's lines."""
    here, there = _owners(side), _owners(other)
    versions = {(name, other[number].strip()) for number, name in there.items()}
    names = set(there.values())
    shared = (number for number, name in here.items() if name in names and there.get(number, name) != name)
    borrowed = {number for number in shared if (here[number], side[number].strip()) not in versions}
    return "".join(line for number, line in side.items() if number not in borrowed)


def _owners(side: _Side) -> dict[int, str]:
    """The name of the entry that each line is in, headings aside."""
    numbers, entries = dict(enumerate(side, 1)), by_name("".join(side.values()), "")
    return {numbers[line.number]: name for name, entry in entries.items() for line in entry.lines[1:]}


def is_tangled(text: str) -> bool:
    """Whether one conflict cuts across another, so that there is no telling whose lines are whose."""
    markers = "".join(line.text[0] for line in lines_of(text) if _MARKER.match(line.text))
    for _ in range(_MAX_DEPTH):
        markers = re.sub(r"<\|?=>", "", markers)
    return "<" in markers and ">" in markers and sides(text) is not None


def union(text: str) -> str:
    """For a log of independent lines: all of them, without the markers."""
    return "".join(line for line in text.splitlines(keepends=True) if not _MARKER.match(line.rstrip("\r\n")))


def resolved(text: str, depth: int = _MAX_DEPTH) -> str:
    split = _split(text) if depth else None
    if not split:
        return text
    return merge(*(resolved(_without_borrowed_lines(*pair), depth - 1) for pair in (split, split[::-1])))
