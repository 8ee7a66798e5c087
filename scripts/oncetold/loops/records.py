"""Reads a run's record or an agent's note, whichever tool wrote it, and completes a record."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from oncetold.core.ids import slug
from oncetold.core.jsondata import Row
from oncetold.core.markdown import Line, body_lines, content_end, lines_of, unescape
from oncetold.core.project import CONFIG
from oncetold.core.text import one_line, readable
from oncetold.lessons.entries import insert

FOLDER = CONFIG + "loops"
RECORD, AGENT = "loop-record-", "agent-type-"  # how the files' names begin
OUTCOMES = ("worked", "partial", "failed")
UNKNOWN, NOTHING_NOTED = "not recorded", "Nothing noted."
_TOPOLOGY, _OUTCOME, _LESSONS = "Loop topology", "Outcome", "Lessons"


class Label(NamedTuple):
    section: str
    title: str  # as oncetold writes it
    pattern: str  # how other tools begin it, after any "what"


DETAILS = {
    "flow": Label(_TOPOLOGY, "Flow", "flow"),
    "termination": Label(_TOPOLOGY, "Termination and circuit breaker", "termination|circuit|stop"),
    "state": Label(_TOPOLOGY, "Externalised state", "external|state"),
    "shipped": Label(_OUTCOME, "Shipped", "shipped"),
    "wall_clock": Label(_OUTCOME, "Wall-clock", "wall|time$|time taken|duration|elapsed"),
    "tokens": Label(_OUTCOME, "Tokens", "(?:total )?tokens(?: used)?$|token (?:cost|use|spend)"),
}
LESSONS = {
    "worked": Label(_LESSONS, "Worked", r"worked\b|went well"),
    "failed": Label(_LESSONS, "Failed or would change", "fail|would change|didn|did not"),
    "reusable": Label(_LESSONS, "Reusable", "(?:is )?reus"),
}
_LABELS = {**DETAILS, **LESSONS, "outcome": Label(_OUTCOME, "Outcome", "outcome|result")}

# TODO with the marks that wrap it, or a prompt such as <TODO: what shipped> that holds no figure.
_TODO = r"<(?:!-- *)?TODO[^<>\d]*>|[_*`(\[]{1,2}TODO[_*`)\]]{1,2}|TODO(?![^\W_])"
_GAP = re.compile(rf"[_*(\[<`]*?(?P<gap>{_TODO}|{UNKNOWN})")
_JUDGED = re.compile(r"(?P<gap>worked|partial|failed)(?=$|[.:,;]| [-—–(])")
_OUTCOME_IN_TITLE = re.compile(r"(?:[(\[:—–]| -)\s*(worked|partial|failed)(?=\W*$)|(<TODO>|_TODO_|\bTODO)(?=\W*$)")
_LABEL = r"[*_]*(?P<label>[^\W_][^:*·|]{1,40}?)[*_]*:[*_]*[ \t]*"
_NEXT_FIELD = r" [·|] [^:·|]{1,44}:|[,;] (?:[A-Z*][\w*-]*|time|tokens|wall-clock|shipped|termination|state):"
_FIELD = re.compile(rf"{_LABEL}(?P<value>(?:(?!{_NEXT_FIELD}).)*)", re.DOTALL)

# The titles of a roster's columns. The first that fits decides, so "Agent model" is a model.
_COLUMNS = {"tools": "tool", "model": "model", "role": "role|job|purpose", "name": "agent|name|type"}
_HOW_MANY = re.compile(r"^\d+ ?[x×] |\s*\(.*\)$|(?:\s+x|\s*×) ?\d+$")
_EMPTY_CELLS = ("-", "—", "–", "?", "n/a", "none", "todo")


@dataclass
class Agent:
    """A row of a roster."""

    name: str
    role: str
    model: str
    tools: list[str]


def agent_key(name: str) -> str:
    return slug(name.removeprefix(AGENT))


class Note:
    """A Markdown file in the user's folder of records."""

    def __init__(self, name: str, text: str, properties: Row) -> None:
        self.name = name  # the file's, without .md
        self.label = f"{FOLDER}/{name}.md"
        self.text = text
        self._properties = properties
        count = self.word("success_count")
        self.successes = int(count) if count.isdecimal() and len(count) < 10 else 0

    def word(self, name: str) -> str:
        return one_line(str(self._properties.get(name) or ""))

    def words(self, name: str) -> list[str]:
        """A list, or a single value, with any [[link]] brackets off. YAML reads an unquoted link as nested lists."""
        value = self._properties.get(name) or []
        items = value if isinstance(value, list) else str(value).split(",")
        return [one_line(str(item)).strip("[]'\" ").partition("|")[0] for item in items]

    def lines(self, section: str) -> list[str]:
        unwrapped = [re.sub(r"\r?\n\s*", " ", line.text) for line in _section(self.text, section)[1:]]
        return unescape(readable("\n".join(unwrapped))).strip().splitlines()

    def remarks(self, section: str) -> list[str]:
        """A section's lines as plain text. A subheading becomes the label of the lines under it."""
        found, label = [], ""
        for line in self.lines(section):
            words = one_line(re.sub(r"^\s*[-*+] ", "", line.replace("**", "")))
            if words.startswith("#"):
                label = words.lstrip("# ") + ": "
            elif words:
                found.append(label + words)
        return found


class PastRun(Note):
    """What its record leaves out is empty, as is its outcome until someone has judged it."""

    def __init__(self, name: str, text: str, properties: Row) -> None:
        super().__init__(name, text, properties)
        outcome = self.word("loop_outcome").lower()
        self.outcome = outcome if outcome in OUTCOMES else ""
        self.date = self.word("date")
        self.pattern = ", ".join(self.words("loop_pattern"))
        self.task_types = list(filter(None, map(slug, self.words("loop_task_type"))))
        self.task = one_line("\n".join(self.lines("Task")))

    @cached_property
    def roster(self) -> list[Agent]:
        """The table's rows, then any agent that only the front matter names."""
        agents = _agents_in([line for line in self.lines("Roster") if "|" in line and line.strip(" |:-")])
        listed = {agent_key(agent.name) for agent in agents}
        named = dict.fromkeys(map(agent_key, self.words("agents_used")))
        agents += [Agent(key, "", "", []) for key in named if key not in listed]
        return [agent for agent in agents if agent_key(agent.name)]

    @cached_property
    def details(self) -> dict[str, str]:
        """Each of DETAILS in the record's own words, such as "~410k" for tokens."""
        return _details(self.text)

    @property
    def flow(self) -> str:
        return self.details["flow"] or self.free_words(_TOPOLOGY)

    @property
    def lessons(self) -> list[str]:
        return [line for line in self.remarks(_LESSONS) if not line.endswith(NOTHING_NOTED)]

    def free_words(self, section: str) -> str:
        """What a section says beside its details."""
        said = []
        for line in _section(self.text, section)[1:]:
            rest = line.text
            for name, field in reversed(_fields(line, section)):
                if name in DETAILS:
                    rest = rest[: field.start()] + rest[field.end() :]
            rest = rest[_after_bullet(rest) :].replace("**", "").strip(" ·|,;")
            if any(map(str.isalnum, rest)) and not (line.heading or _GAP.fullmatch(rest) or _JUDGED.fullmatch(rest)):
                said.append(rest)
        return one_line(" ".join(said))


def _agents_in(table: list[str]) -> list[Agent]:
    if not table:
        return []
    columns = [_column(title.lower()) for title in _cells(table[0])]
    agents = []
    for line in table[1:]:
        cells = dict(reversed(list(zip(columns, _cells(line)))))
        name = _HOW_MANY.sub("", cells.get("name", ""))
        tools = [tool.strip(" `") for tool in re.split(r",(?![^(]*\))", cells.get("tools", "")) if tool.strip()]
        agents.append(Agent(name, cells.get("role", ""), cells.get("model", ""), tools))
    return agents


def _column(title: str) -> str:
    return next((name for name, pattern in _COLUMNS.items() if re.search(pattern, title)), "")


def _cells(line: str) -> list[str]:
    """A table row's cells, without links, bold and backticks."""
    line = re.sub(r"\[\[([^\]|\\]*)[^\]]*\]\]", r"\1", line).strip().removeprefix("|")
    cells = []
    for cell in re.split(r"(?<!\\)\|", line):
        bare = re.sub(r"(\*\*|`)(.+?)\1", r"\2", cell.replace("\\|", "|").strip())
        cells.append("" if bare.lower() in _EMPTY_CELLS else bare)
    return cells


def _details(text: str) -> dict[str, str]:
    found: dict[str, list[str]] = {name: [] for name in DETAILS}
    for section in (_TOPOLOGY, _OUTCOME):
        for line in _section(text, section)[1:]:
            for name, field in _fields(line, section):
                value = one_line(field["value"])
                if name in DETAILS and value and not _GAP.fullmatch(value):
                    found[name].append(value)
    return {name: "; ".join(values) for name, values in found.items()}


@dataclass
class Completion:
    """Writes what the user says of a run into its record, and keeps every other byte."""

    said: dict[str, str]  # the outcome, and each of DETAILS and LESSONS
    is_a_revision: bool  # the record was completed before

    def with_title(self, text: str) -> str:
        titles = [line for line in body_lines(text) if line.heading and line.heading[0] == 1]
        found = titles and _OUTCOME_IN_TITLE.search(text, titles[0].start, titles[0].end)
        if not found:
            return text
        start, end = found.span(found.lastindex or 0)
        return text[:start] + self.said["outcome"] + text[end:]

    def with_topology(self, text: str) -> str:
        return self._with_details(text, _TOPOLOGY, if_unsaid="")

    def with_outcome(self, text: str) -> str:
        return self._with_details(text, _OUTCOME, if_unsaid=UNKNOWN)

    def _with_details(self, text: str, section: str, if_unsaid: str) -> str:
        for line in reversed(_section(text, section)[1:]):
            places = [(name, field.start("value")) for name, field in _fields(line, section)]
            if section == _OUTCOME and self._gap(line.text, _after_bullet(line.text), "outcome"):
                places = [("outcome", _after_bullet(line.text))]
            for name, start in reversed(places):
                gap, value = self._gap(line.text, start, name), self.said.get(name) or if_unsaid
                if gap and value:
                    text = text[: line.start + gap.start("gap")] + value + text[line.start + gap.end() :]
        return self._with_added(text, section, [name for name, value in _details(text).items() if not value])

    def with_lessons(self, text: str) -> str:
        missing = []
        for name in LESSONS:
            if span := _place_of_lesson(text, name):
                head, recorded, tail = text[: span[0]], text[span[0] : span[1]], text[span[1] :]
                if not head[-1].isspace():
                    head += " "
                text = head + self._merged(recorded, self.said[name]) + tail
            else:
                missing.append(name)
        lines = _section(text, _LESSONS)
        for above, line in reversed(list(zip(lines, lines[1:]))):  # any TODO without a label goes
            start = _after_bullet(line.text)
            if gap := self._gap(line.text, start):
                rest = line.text[start : gap.start("gap")] + line.text[gap.end() :].lstrip(" :-—–")
                if any(map(str.isalnum, rest)):
                    text = text[: line.start + start] + rest + text[line.end :]
                else:
                    text = text[: above.end] + text[line.end :]
        return self._with_added(text, _LESSONS, missing)

    def _merged(self, recorded: str, lesson: str) -> str:
        """Only a lesson that the user has approved before gives way to their new words."""
        if gap := self._gap(recorded, 0):
            return recorded[: gap.start("gap")] + lesson + recorded[gap.end() :]
        if recorded.strip() in ("", NOTHING_NOTED):
            return lesson
        if lesson == NOTHING_NOTED:
            return recorded
        if self.is_a_revision or recorded in lesson:
            return lesson
        return recorded if lesson in recorded else f"{recorded.rstrip()}; {lesson}"

    def _gap(self, line: str, start: int, name: str = "") -> re.Match[str] | None:
        """In a record that was completed before, "TODO comments" are the user's words."""
        gap = _GAP.match(line, start)
        if gap and not (self.is_a_revision and re.match(r" \w", line[gap.end() :])):
            return gap
        return _JUDGED.match(line, start) if name == "outcome" else None

    def _with_added(self, text: str, section: str, names: list[str]) -> str:
        """Adds an item for each of these that was said and belongs in the section."""
        names = [name for name in names if _LABELS[name].section == section and self.said.get(name)]
        items = "".join(f"\n- **{_LABELS[name].title}:** {self.said[name]}" for name in names)
        if not items:
            return text
        if lines := _section(text, section):
            return insert(text, content_end(lines), items)
        return insert(text, content_end(lines_of(text)), f"\n\n## {section}{items}")


def _place_of_lesson(text: str, name: str) -> tuple[int, int] | None:
    """The rest of the line that has its label, or the line below the subheading that has it."""
    lines = [line for line in _section(text, _LESSONS)[1:] if line.is_content]
    for line, below in zip(lines, [*lines[1:], None]):
        if not line.heading:
            labelled = re.match(rf"\s*(?:[-*+] +)?{_LABEL}", line.text)
            if labelled and _name_of(labelled["label"], _LESSONS) == name:
                return line.start + labelled.end(), line.end
        elif _name_of(line.heading[1], _LESSONS) == name and below and not below.heading:
            return below.end - len(below.text.removeprefix("- ")), below.end
    return None


def _fields(line: Line, section: str) -> list[tuple[str, re.Match[str]]]:
    """The fields in a line such as `Time: 6 min · Tokens: 40k`, each with its name if known."""
    if line.heading:
        return []
    return [(_name_of(field["label"], section), field) for field in _FIELD.finditer(line.text)]


def _name_of(written: str, section: str) -> str:
    bare = re.sub(r"^\W*(?:what )?", "", one_line(written).lower())
    for name, label in _LABELS.items():
        if label.section == section and re.match(label.pattern, bare):
            return name
    return ""


def _after_bullet(line: str) -> int:
    return len(line) - len(re.sub(r"^\s*(?:[-*+>] +)?", "", line))


def _section(text: str, title: str) -> list[Line]:
    """The first heading below the file's title that starts so, and the lines under it. A wrapped item is one line."""
    pattern = rf"[\W\d]*(?:loop )?{title.lower().removeprefix('loop ')}"
    found: list[Line] = []
    level = 0
    for line in body_lines(text):
        depth, heading = line.heading or (0, "")
        if not found:
            if depth > 1 and re.match(pattern, heading.lower()):
                found, level = [line], depth
        elif 0 < depth <= level:
            break
        elif re.match(r"\s*[-*+] ", found[-1].text) and re.match(r"\s+(?![-*+] )\S", line.text):
            found[-1] = found[-1]._replace(text=text[found[-1].start : line.end])
        else:
            found.append(line)
    return found
