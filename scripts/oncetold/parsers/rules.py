"""Promoted rules inside a person's own file. Each is one marked line, and taking it out restores every byte."""

from __future__ import annotations

import re

from oncetold.base.textfile import newline_of
from oncetold.parsers.conflicts import sides
from oncetold.parsers.markdown import Line, body_lines, content_end, lines_of
from oncetold.parsers.splice import insert

_OWN_TITLE = "Learned rules <!-- oncetold -->"
_MARKED = re.compile(r" \(lesson ([\w-]+)\)")
_LIST_ITEM = re.compile(r"\s*[-*+] ")


def mark(lesson_id: str) -> str:
    return f"(lesson {lesson_id})"


def rule_line(rule: str, lesson_id: str) -> str:
    return f"- {rule} {mark(lesson_id)}"


def marked_lines(text: str) -> list[tuple[str, str]]:
    """Each rule's lesson id, and its line."""
    return [
        (found[1], line.text) for line in lines_of(text) if not line.hidden and (found := _MARKED.search(line.text))
    ]


def without_mark(line: str) -> str:
    return _MARKED.sub("", line)


def with_mark(line: str, lesson_id: str) -> str:
    return _MARKED.sub(f" {mark(lesson_id)}", line)


def section_titles(text: str) -> list[str]:
    return [heading[1] for line in body_lines(text) if (heading := line.heading)]


def section_of(text: str, rule: str) -> str:
    titles = [""]
    for line in body_lines(text):
        if line.text == rule:
            break
        if heading := line.heading:
            titles.append(heading[1])
    return "" if titles[-1] == _OWN_TITLE else titles[-1]


def with_rule(text: str | None, rule: str, title: str = "") -> str:
    """Puts the line at the end of the section, or under a heading of our own. Level 1 marks a file that we made."""
    if text is None:
        return f"# {_OWN_TITLE}\n\n{rule}\n"
    section = _section(text, title) or _section(text, _OWN_TITLE)
    if not section:
        return insert(text, len(text.rstrip("\r\n")), f"\n\n## {_OWN_TITLE}\n\n{rule}")
    last = next(line for line in reversed(section) if line.is_content)
    return insert(text, last.end, f"\n{rule}" if _LIST_ITEM.match(last.text) else f"\n\n{rule}")


def without_rule(text: str, rule: str) -> str | None:
    """None when the file was made for rules and holds nothing else."""
    text = _without_line(text, rule)
    own = _section(text, _OWN_TITLE)
    if not own or content_end(own) != own[0].end:
        return text
    return None if text.strip() == f"# {_OWN_TITLE}" else _without_line(text, own[0].text)


def with_both_sides_rules(text: str) -> str:
    """Settles a merge conflict if the sides differ in their rules alone. Any other is the user's to settle."""
    ours, theirs = sides(text) or (text, text)
    if _other_lines(ours) != _other_lines(theirs):
        return text
    for line in theirs.splitlines():
        if _MARKED.search(line) and line not in ours.splitlines():
            ours = with_rule(ours, line, section_of(theirs, line))
    return ours


def _other_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip() and not _MARKED.search(line) and _OWN_TITLE not in line]


def _section(text: str, title: str) -> list[Line]:
    """A heading and the lines up to the next one."""
    found: list[Line] = []
    for line in body_lines(text):
        if found and line.heading:
            break
        if found or (line.heading and line.heading[1] == title):
            found.append(line)
    return found


def _without_line(text: str, unwanted: str) -> str:
    lines = lines_of(text)
    at = next(at for at, line in enumerate(lines) if line.text == unwanted)
    if at == 0:
        return text[lines[0].end :].removeprefix(newline_of(text))
    list_goes_on = at + 1 < len(lines) and _LIST_ITEM.match(lines[at + 1].text)
    takes_the_gap = at >= 2 and not lines[at - 1].text and not list_goes_on
    return text[: lines[at - 2 if takes_the_gap else at - 1].end] + text[lines[at].end :]
