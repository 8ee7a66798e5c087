"""Fills in the outcome and the lessons of a run's record, whichever tool wrote it, and keeps every other byte."""

from __future__ import annotations

import re

from oncetold.base.fastjson import Row
from oncetold.base.textfile import readable
from oncetold.parsers.markdown import Line, body_lines, content_end, lines_of
from oncetold.parsers.splice import insert

UNKNOWN = "not recorded"
LESSON_LABELS = {"worked": "Worked", "failed": "Failed or would change", "reusable": "Reusable"}
_LESSON_WORDS = {"reusable": "reus", "failed": "fail|change|didn|did not", "worked": "work|well"}
_OUTCOME_WORDS = {
    "shipped": "ship",
    "wall_clock": "clock|time|duration",
    "tokens": "token",
    "outcome": "outcome|result",
}
_LABELLED = re.compile(r"\s*(?:[-*+] +)?[*_]*([^:*]{2,40}?)[*_]*:[*_]*[ \t]*(.*)")
_ONLY_TODO = re.compile(r"\W*TODO\b.*")


def section_text(text: str, word: str) -> str:
    return readable("\n".join(line.text for line in _section(text, word)[1:])).strip()


def with_outcome_property(line: str, outcome: str) -> str:
    return re.sub(r":[ \t]*(?:(['\"]?)\w+\1)?", f": {outcome}", line, count=1)


def with_title_outcome(text: str, values: Row) -> str:
    title = next((line for line in body_lines(text) if line.heading and line.heading[0] == 1), None)
    pattern = r"(?<=[(\[:—–-])\s*(TODO|worked|partial|failed)(?=\W*$)|\b(TODO)(?=\W*$)"
    found = re.search(pattern, title.text) if title else None
    if not (title and found):
        return text
    start, end = (title.start + at for at in found.span(found.lastindex or 0))
    return text[:start] + str(values["outcome"]) + text[end:]


def with_outcome_section(text: str, values: Row) -> str:
    said = f"{values['outcome']}{'. Shipped: ' + values['shipped'] if values['shipped'] else ''}"
    for line in reversed(_section(text, "outcome")[1:]):
        name, value = _labelled(line, _OUTCOME_WORDS)
        if name and (values[name] or "TODO" in value):
            text = text[: line.end - len(value)] + str(values[name] or UNKNOWN) + text[line.end :]
        elif _ONLY_TODO.fullmatch(line.text):
            text = text[: line.start] + said + text[line.end :]
    return text


def with_lessons(text: str, values: Row) -> str:
    section, missing = _section(text, "lessons"), dict(LESSON_LABELS)
    names = [_labelled(line, _LESSON_WORDS)[0] for line in section]
    for at, line in reversed(list(enumerate(section))[1:]):
        name, value = _labelled(line, _LESSON_WORDS)
        if name and names.index(name) == at:
            gap = "" if text[line.end - len(value) - 1] in " \t" else " "
            text = text[: line.end - len(value)] + gap + values["lessons"][missing.pop(name)] + text[line.end :]
        elif _ONLY_TODO.fullmatch(line.text) or _ONLY_TODO.fullmatch(value):
            text = text[: section[at - 1].end] + text[line.end :]
    added = "".join(f"\n- **{label}:** {values['lessons'][label]}" for label in missing.values())
    if not section:
        return insert(text, content_end(lines_of(text)), f"\n\n## Lessons{added}")
    return insert(text, content_end(_section(text, "lessons")), added)


def _labelled(line: Line, words: dict[str, str]) -> tuple[str, str]:
    """Which of `words` the line's label holds, and the value after the label."""
    match = None if line.heading or _ONLY_TODO.fullmatch(line.text) else _LABELLED.fullmatch(line.text)
    if not match:
        return "", ""
    return next((name for name, word in words.items() if re.search(word, match[1], re.IGNORECASE)), ""), match[2]


def _section(text: str, word: str) -> list[Line]:
    """The first heading below the title that starts with `word`, and the lines under it."""
    found: list[Line] = []
    level = 0
    for line in body_lines(text):
        depth, title = line.heading or (0, "")
        if found and 0 < depth <= level:
            break
        if found or (depth > 1 and re.sub(r"^[\W\d]+", "", title).lower().startswith(word)):
            found.append(line)
            level = level or depth
    return found
