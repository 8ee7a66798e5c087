"""Reads and completes a run's record, whichever tool wrote it, and keeps every other byte."""

from __future__ import annotations

import re
from typing import NamedTuple

from oncetold.core.jsondata import Row
from oncetold.core.markdown import Line, body_lines, content_end, lines_of, unescape
from oncetold.core.text import one_line, readable
from oncetold.lessons.entries import insert

UNKNOWN = "not recorded"
LESSON_LABELS = {"worked": "Worked", "failed": "Failed or would change", "reusable": "Reusable"}
# By section, how each label begins once any "what" is off.
_LABELS = {
    "topology": {"flow": "flow", "termination": "termination|circuit|stop", "state": "external|state"},
    "outcome": {
        "shipped": "shipped",
        "wall_clock": r"wall|time$|time taken|duration|elapsed",
        "tokens": r"(?:total )?tokens(?: used)?$|token (?:cost|use|spend)",
        "outcome": "outcome|result",
    },
    "lessons": {
        "worked": r"worked\b|went well",
        "failed": "fail|would change|didn|did not",
        "reusable": "(?:is )?reus",
    },
}
DETAIL_LABELS = {
    "flow": "Flow",
    "termination": "Termination and circuit breaker",
    "state": "Externalised state",
    "shipped": "Shipped",
    "wall_clock": "Wall-clock",
    "tokens": "Tokens",
}
NOTHING_NOTED = "Nothing noted."
# TODO with the marks that wrap it, or a prompt such as <TODO: what shipped> that holds no figure.
_TODO = r"<(?:!-- *)?TODO[^<>\d]*>|[_*`(\[]{1,2}TODO[_*`)\]]{1,2}|TODO(?![^\W_])"
_GAP = re.compile(rf"[_*(\[<`]*?(?P<gap>{_TODO}|{UNKNOWN})")
_BULLET = re.compile(r"\s*(?:[-*+>] +)?")
_LABEL = r"[*_]*(?P<label>[^\W_][^:*·|]{1,40}?)[*_]*:[*_]*[ \t]*"
_LABELLED = re.compile(rf"\s*(?:[-*+] +)?{_LABEL}(?P<value>.*)", re.DOTALL)
_NEXT_FIELD = r" [·|] [^:·|]{1,44}:|[,;] (?:[A-Z*][\w*-]*|time|tokens|wall-clock|shipped|termination|state):"
_FIELD = re.compile(rf"{_LABEL}(?P<value>(?:(?!{_NEXT_FIELD}).)*)", re.DOTALL)
_ITEM = re.compile(r"\s*[-*+] ")
_JUDGED = re.compile(r"(?P<gap>worked|partial|failed)(?=$|[.:,;]| [-—–(])")

_COLUMNS = {"name": "agent|name|type", "role": "role|job|purpose", "model": "model", "tools": "tool"}
_LINK = re.compile(r"\[\[([^\]|\\]*)[^\]]*\]\]")
_HOW_MANY = re.compile(r"^\d+ ?[x×] |\s*\(.*\)$|(?:\s+x|\s*×) ?\d+$")
_NOTHING = ("", "-", "—", "–", "?", "n/a", "none", "todo")


class Seat(NamedTuple):
    name: str
    role: str
    model: str
    tools: list[str]


def section_text(text: str, word: str) -> str:
    lines = [re.sub(r"\r?\n\s*", " ", line.text) for line in _section(text, word)[1:]]
    return unescape(readable("\n".join(lines))).strip()


def seats_in(text: str) -> list[Seat]:
    table = [line for line in section_text(text, "roster").splitlines() if "|" in line]
    rows = [_cells(line) for line in table if line.strip(" |:-")]
    if not rows:
        return []
    columns = [_column(title) for title in rows[0]]
    seats = []
    for row in rows[1:]:
        cells = dict(reversed(list(zip(columns, row))))
        name = _HOW_MANY.sub("", cells.get("name", ""))
        tools = [tool.strip(" `") for tool in re.split(r",(?![^(]*\))", cells.get("tools", "")) if tool.strip()]
        seats.append(Seat(name, cells.get("role", ""), cells.get("model", ""), tools))
    return seats


def _cells(line: str) -> list[str]:
    inner = _LINK.sub(r"\1", line).strip().removeprefix("|")
    cells = [cell.replace("\\|", "|").strip() for cell in re.split(r"(?<!\\)\|", inner)]
    bare = [re.sub(r"(\*\*|`)(.+?)\1", r"\2", cell) for cell in cells]
    return ["" if cell.lower() in _NOTHING else cell for cell in bare]


def _column(title: str) -> str:
    return next((name for name, words in reversed(_COLUMNS.items()) if re.search(words, title.lower())), "")


def remarks(text: str, section: str) -> list[str]:
    """A section's lines as plain text. A subheading becomes the label of the lines under it."""
    found, label = [], ""
    for line in section_text(text, section).replace("**", "").splitlines():
        words = one_line(re.sub(r"^\s*[-*+] ", "", line))
        if words.startswith("#"):
            label = words.lstrip("# ") + ": "
        elif words:
            found.append(label + words)
    return found


def details(text: str) -> dict[str, str]:
    """What the record says under the labels of DETAIL_LABELS, however it spells them."""
    found: dict[str, str] = {}
    for section in ("outcome", "topology"):
        for line in _section(text, section)[1:]:
            for name, field in _fields(line, section):
                value = one_line(field["value"])
                if name in DETAIL_LABELS and value and not _GAP.fullmatch(value):
                    found[name] = f"{found[name]}; {value}" if name in found else value
    return found


def free_words(text: str, section: str) -> str:
    """What the Outcome or the topology says outside the labels that `details` reads."""
    said = []
    for line in _section(text, section)[1:]:
        rest = line.text
        for name, field in reversed(_fields(line, section)):
            if name in DETAIL_LABELS:
                rest = rest[: field.start()] + rest[field.end() :]
        rest = rest[_after_bullet(rest) :].replace("**", "").strip(" ·|,;")
        is_bare = _GAP.fullmatch(rest) or _JUDGED.fullmatch(rest)
        if any(char.isalnum() for char in rest) and not (is_bare or line.heading):
            said.append(rest)
    return one_line(" ".join(said))


def with_title_outcome(text: str, values: Row) -> str:
    title = next((line for line in body_lines(text) if line.heading and line.heading[0] == 1), None)
    pattern = r"(?:[(\[:—–]| -)\s*(worked|partial|failed)(?=\W*$)|(<TODO>|_TODO_|\bTODO)(?=\W*$)"
    found = re.search(pattern, title.text) if title else None
    if not (title and found):
        return text
    start, end = (title.start + at for at in found.span(found.lastindex or 0))
    return text[:start] + str(values["outcome"]) + text[end:]


def with_topology(text: str, values: Row) -> str:
    return _with_details(text, "Loop topology", values, "")


def with_outcome_section(text: str, values: Row) -> str:
    return _with_details(text, "Outcome", values, UNKNOWN)


def _with_details(text: str, title: str, values: Row, unknown: str) -> str:
    """Fills gaps, and adds what has no place yet. Whatever else was recorded stays as it is."""
    section = title.split()[-1].lower()
    for line in reversed(_section(text, section)[1:]):
        places = [(name, field.start("value")) for name, field in _fields(line, section)]
        if section == "outcome" and _gap(line.text, _after_bullet(line.text), "outcome", values):
            places = [("outcome", _after_bullet(line.text))]
        for name, start in reversed(places):
            if (gap := _gap(line.text, start, name, values)) and (value := values.get(name) or unknown):
                text = text[: line.start + gap.start("gap")] + value + text[line.start + gap.end() :]
    recorded = details(text)
    missing = [name for name in _LABELS[section] if name in DETAIL_LABELS and values.get(name) and name not in recorded]
    return _appended(text, title, [f"**{DETAIL_LABELS[name]}:** {values[name]}" for name in missing])


def _gap(line: str, start: int, name: str, values: Row) -> re.Match[str] | None:
    """In a record that was completed before, "TODO comments" are the user's words."""
    gap = _GAP.match(line, start)
    if gap and not (values.get("revising") and re.match(r" \w", line[gap.end() :])):
        return gap
    return _JUDGED.match(line, start) if name == "outcome" else None


def with_lessons(text: str, values: Row) -> str:
    """Each goes to the line or the subheading that has its label; those without one are added."""
    missing = []
    for name, label in LESSON_LABELS.items():
        lesson = values["lessons"][label]
        if span := _place_of(text, name):
            space = "" if text[span[0] - 1].isspace() else " "
            merged = _merged(text[span[0] : span[1]], lesson, values)
            text = text[: span[0]] + space + merged + text[span[1] :]
        else:
            missing.append(f"**{label}:** {lesson}")
    section = _section(text, "lessons")
    for above, line in reversed(list(zip(section, section[1:]))):
        start = _after_bullet(line.text)
        if gap := _gap(line.text, start, "", values):
            rest = line.text[start : gap.start("gap")] + line.text[gap.end() :].lstrip(" :-—–")
            if any(char.isalnum() for char in rest):
                text = text[: line.start + start] + rest + text[line.end :]
            else:
                text = text[: above.end] + text[line.end :]
    return _appended(text, "Lessons", missing)


def _merged(recorded: str, lesson: str, values: Row) -> str:
    """Only a lesson that the user has approved before gives way to their new words."""
    if gap := _gap(recorded, 0, "", values):
        return recorded[: gap.start("gap")] + lesson + recorded[gap.end() :]
    if recorded.strip() in ("", NOTHING_NOTED):
        return lesson
    if lesson == NOTHING_NOTED:
        return recorded
    if values.get("revising") or recorded in lesson:
        return lesson
    return recorded if lesson in recorded else f"{recorded.rstrip()}; {lesson}"


def _fields(line: Line, section: str) -> list[tuple[str, re.Match[str]]]:
    """Each with its name, if it is known. A line may hold several, as in `Time: 6 min · Tokens: 40k`."""
    return [] if line.heading else [(_name_of(field["label"], section), field) for field in _FIELD.finditer(line.text)]


def _after_bullet(line: str) -> int:
    return len(line) - len(_BULLET.sub("", line, count=1))


def _appended(text: str, title: str, items: list[str]) -> str:
    lines = "".join(f"\n- {item}" for item in items)
    if section := _section(text, title.split()[-1].lower()):
        return insert(text, content_end(section), lines)
    return insert(text, content_end(lines_of(text)), lines and f"\n\n## {title}{lines}")


def _place_of(text: str, name: str) -> tuple[int, int] | None:
    lines = [line for line in _section(text, "lessons")[1:] if line.is_content]
    for line, below in zip(lines, [*lines[1:], None]):
        if line.heading and _name_of(line.heading[1], "lessons") == name and below and not below.heading:
            return below.start + (2 if below.text.startswith("- ") else 0), below.end
        labelled = None if line.heading else _LABELLED.fullmatch(line.text)
        if labelled and _name_of(labelled["label"], "lessons") == name:
            return line.start + labelled.start("value"), line.end
    return None


def _name_of(label: str, section: str) -> str:
    bare = re.sub(r"^\W*(?:what )?", "", one_line(label).lower())
    return next((name for name, word in _LABELS[section].items() if re.match(word, bare)), "")


def _section(text: str, word: str) -> list[Line]:
    """The first heading below the title that starts with `word`, and the lines under it. A wrapped item is one."""
    found: list[Line] = []
    level = 0
    for line in body_lines(text):
        depth, title = line.heading or (0, "")
        if found and 0 < depth <= level:
            break
        if found and _ITEM.match(found[-1].text) and re.match(r"\s+(?![-*+] )\S", line.text):
            found[-1] = found[-1]._replace(text=text[found[-1].start : line.end])
        elif found or (depth > 1 and re.match(rf"[\W\d]*(?:loop )?{word}", title.lower())):
            found.append(line)
            level = level or depth
    return found
