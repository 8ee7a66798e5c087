"""Fills in the outcome and the lessons of a run's record, whichever tool wrote it, and keeps every other byte."""

from __future__ import annotations

import re

from oncetold.base.fastjson import Row
from oncetold.base.textfile import readable
from oncetold.parsers.markdown import Line, body_lines, content_end, lines_of
from oncetold.parsers.splice import insert

UNKNOWN = "not recorded"
LESSON_LABELS = {"worked": "Worked", "failed": "Failed or would change", "reusable": "Reusable"}
# How a label begins, once any "what" is off.
_LESSON_WORDS = {
    "worked": r"worked\b|went well",
    "failed": r"fail|would change|didn|did not",
    "reusable": r"(?:is )?reus",
}
_OUTCOME_WORDS = {
    "shipped": "shipped",
    "wall_clock": "wall|time$|duration",
    "tokens": "tokens$",
    "outcome": "outcome|result",
}
_TODO = r"(?:(?<![^\s:])[<_*(\[`]{1,2})?(?<![^\W_])TODO(?![^\W_])"
_LABEL = r"[*_]*(?P<label>[^\W_][^:*·|]{1,40}?)[*_]*:[*_]*[ \t]*"
_LABELLED = re.compile(rf"\s*(?:[-*+] +)?{_LABEL}(?P<value>.*)")
_UNFILLED = re.compile(rf"{_LABEL}(?P<value>(?:{_TODO}|{UNKNOWN})(?:(?! [·|] |[,;] [\w*-]+:).)*)")
_ONLY_TODO = re.compile(rf"\s*(?:[-*+>] +|<!-- *)?{_TODO}.*")


def section_text(text: str, word: str) -> str:
    return readable("\n".join(line.text for line in _section(text, word)[1:])).strip()


def with_outcome_property(line: str, outcome: str) -> str:
    return re.sub(r":.*?(?=\s+#|\Z)", f": {outcome}", line, count=1, flags=re.DOTALL)


def with_title_outcome(text: str, values: Row) -> str:
    title = next((line for line in body_lines(text) if line.heading and line.heading[0] == 1), None)
    pattern = r"(?:[(\[:—–]| -)\s*(worked|partial|failed)(?=\W*$)|(<TODO>|_TODO_|\bTODO)(?=\W*$)"
    found = re.search(pattern, title.text) if title else None
    if not (title and found):
        return text
    start, end = (title.start + at for at in found.span(found.lastindex or 0))
    return text[:start] + str(values["outcome"]) + text[end:]


def with_outcome_section(text: str, values: Row) -> str:
    """Fills gaps only: a figure that was recorded stays as it is."""

    def filled(gap: re.Match[str]) -> str:
        value = values.get(_name_of(gap["label"], _OUTCOME_WORDS)) or UNKNOWN
        return gap[0].removesuffix(gap["value"]) + str(value)

    said = f"{values['outcome']}{'. Shipped: ' + values['shipped'] if values['shipped'] else ''}"
    for line in reversed(_section(text, "outcome")[1:]):
        new = said if _ONLY_TODO.fullmatch(line.text) else _UNFILLED.sub(filled, line.text)
        text = text[: line.start] + new + text[line.end :]
    return text


def with_lessons(text: str, values: Row) -> str:
    """Each goes to the line or the subheading that has its label; those without one are added."""
    missing = []
    for name, label in LESSON_LABELS.items():
        lesson = values["lessons"][label]
        if span := _place_of(text, name):
            gap = "" if text[span[0] - 1].isspace() else " "
            text = text[: span[0]] + gap + lesson + text[span[1] :]
        else:
            missing.append(f"\n- **{label}:** {lesson}")
    section = _section(text, "lessons")
    for above, line in reversed(list(zip(section, section[1:]))):
        if _ONLY_TODO.fullmatch(line.text):
            text = text[: above.end] + text[line.end :]
    if not section:
        return insert(text, content_end(lines_of(text)), "\n\n## Lessons" + "".join(missing))
    return insert(text, content_end(_section(text, "lessons")), "".join(missing))


def _place_of(text: str, name: str) -> tuple[int, int] | None:
    lines = [line for line in _section(text, "lessons")[1:] if line.is_content]
    for line, below in zip(lines, [*lines[1:], None]):
        if line.heading and _name_of(line.heading[1], _LESSON_WORDS) == name and below and not below.heading:
            return below.start + (2 if below.text.startswith("- ") else 0), below.end
        labelled = None if line.heading else _LABELLED.fullmatch(line.text)
        if labelled and _name_of(labelled["label"], _LESSON_WORDS) == name:
            return line.start + labelled.start("value"), line.end
    return None


def _name_of(label: str, words: dict[str, str]) -> str:
    bare = re.sub(r"^\W*(?:what )?", "", label.strip().lower())
    return next((name for name, word in words.items() if re.match(word, bare)), "")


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
