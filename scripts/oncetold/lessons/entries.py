"""Lesson files in every dialect that people keep: reading them, and changing one part and no other byte."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from oncetold.core import markdown
from oncetold.core.dates import YEAR_FIRST, YEAR_LAST, iso_date, possible_days, today
from oncetold.core.markdown import Line, content_end, lines_of, unescape, unwrap
from oncetold.core.text import newline_of, readable, with_newline

LIVE = ("active", "promoted")
PRIORITIES = ("low", "medium", "high", "critical")
PREFIXES = {"learning": "LRN", "error": "ERR", "feature_request": "FR"}
STATUSES = {
    "learning": ("pending", "active", "archived", "promoted"),
    "error": ("pending", "active", "archived", "promoted", "resolved", "wont_fix"),
    "feature_request": ("pending", "active", "archived", "implemented", "wont_fix"),
}

HEAD_FIELDS = ("Logged", "Priority", "Status", "Area")
FIELDS = (
    *HEAD_FIELDS,
    *("Source", "Pattern-Key", "Recurrence-Count", "First-Seen", "Last-Seen", "Keywords", "Tags"),
    *("Trigger", "Expires", "Promoted-To", "Supersedes", "Archived", "See Also"),
    *("Enforces", "Rule-Text", "Rule-Written", "Imported-From"),
)
CHECK_TITLES = ("Guard", "Guard checks")
SUMMARY_TITLES = ("Summary", "Requested Capability")
ACTION_TITLES = ("Suggested Action", "Suggested Fix", "Suggested Implementation", "Action", "Fix", "Solution")
_READ_TITLES = (*SUMMARY_TITLES, *ACTION_TITLES, *CHECK_TITLES, "Resolution", "Metadata")
_BACKGROUND_TITLES = ("", "Details", "Error", "Context", "User Context", "Reproduction", "Complexity Estimate")

# Headings
_ID = re.compile(
    r"""[^\w\[]{0,6}(?P<bracket>[\[【])?[ *`]{0,3}(?P<id>
        (?i:LRN|ERR|FR|FEAT|LEARN|LESSON)[-_](?=[A-Za-z-]{0,40}(?:\d|YYYY|XXX))[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*
      | [A-Z]{1,10}-(?:\d{8}|\d{4}-\d\d-\d\d)(?:-[A-Za-z0-9]+)*
      | (?(bracket)[A-Z]{1,10}-\d+|(?!))
      | (?i:[LEF])-?\d{3,4}
    )(?![A-Za-z0-9])[*`]{0,2}[\]】]?[*`]{0,2}""",
    re.VERBOSE,
)
PLACEHOLDER = re.compile("YYYY|XXX", re.IGNORECASE)  # in the id of a template
_DAY = rf"(?:(?=(?:19|20)\d\d){YEAR_FIRST}日?|{YEAR_LAST})"
_DATED = re.compile(rf"[\[*]{{0,3}}{_DAY}(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?(?!\d)[\]*]{{0,3}}")

# Fields
_EXPIRY = r"Expir(?:es?|y|ation)(?:[-_ ]?(?:on|at|after|date))?|Valid[-_ ]?(?:until|through)|Until"
_NAMES = _EXPIRY + "|" + re.sub("[- ]", "(?:[-_]| *)", "|".join([*FIELDS, "Summary"]))
_COLON = r"(?:(?P=bold) ?[:：]| ?[:：](?(bold)(?P=bold)))"  # after the bold, or inside it
_LABEL = rf"(?P<bold>\*\*|__|\*)?(?P<name>{_NAMES}){_COLON}[ \t\u00a0\u3000]*"
_FIELD = re.compile(rf"(?: {{0,3}}|[ \t]*[-*+][ \t]+){_LABEL}", re.IGNORECASE)
_NEXT_FIELD = re.compile(rf"(?: ?[|·,;] ?| )(?=\*\*){_LABEL}", re.IGNORECASE)  # on the same line
_ACTIVE = re.compile(r"[^\w~❌]*(?:active|approved)[^\w(?|/]*(?:\(.*\))?")
_BULLET = re.compile(r"\s*[-*+]\s")
_SHORT_VALUE = re.compile(r"[\w:+./,() \\-]*[\w,)]\s*")
_ONE_WORD = ("logged", "priority", "status", "source", "patternkey", "recurrencecount", "firstseen", "lastseen")
_LONGEST_WRAPPED = 5000

# What else a user's text must not be taken for
CHECK_OPENING = re.compile(r"\W*on[*_ ]*[:：]\W*(?:command|edit|read|tool|stop)\W*$", re.IGNORECASE)
CHECK_ADVICE = re.compile(r"\W*instead[*_ ]*[:：]", re.IGNORECASE)
_BLOCK_OPENING = re.compile(r"^\s*(?=#|```|~~~|<{7}|>|\+ |={3}|\|{7}|-{3})| (?=```|~~~|---)")
_LABEL_IN_PROSE = re.compile(rf"(?<=\s)(?:{_NAMES}) ?(?=[:：])", re.IGNORECASE)  # once it is wrapped


class Field(NamedTuple):
    name: str  # canonical
    value: str
    label_start: int
    start: int  # of the value
    end: int
    line: Line  # with the lines that it is wrapped onto


class Section(NamedTuple):
    heading: Line
    body: list[Line]

    @property
    def text(self) -> str:
        return _text_of(self.body)


@dataclass(eq=False)
class Entry:
    id: str | None
    title: str
    level: int
    lines: list[Line]  # from its heading on

    @property
    def heading(self) -> Line:
        return self.lines[0]

    @property
    def text(self) -> str:
        return _text_of(self.lines)

    @cached_property
    def sections(self) -> dict[str, Section]:
        sections: dict[str, Section] = {}
        body: list[Line] = []
        for line in self.lines[1:]:
            if heading := line.heading:
                body = []
                sections.setdefault(_canonical(heading[1]), Section(line, body))
            else:
                body.append(line)
        return sections

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Its fields by name. Of two with one name, the first counts."""
        found = [field for line in self._unwrapped_lines for field in _fields_in(line)]
        return {field.name: field for field in reversed(found)}

    @cached_property
    def _unwrapped_lines(self) -> list[Line]:
        """Those below the heading, with each wrapped field on one line. Spaces stand for line ends."""
        lines: list[Line] = []
        for line in self.lines[1:]:
            if lines and _continues(lines[-1], line, has_summary="summary" in self.sections):
                above = lines.pop()
                line = above._replace(text=above.text.ljust(line.start - above.start) + line.text)
            lines.append(line)
        return lines

    def field(self, name: str) -> Field | None:
        return self.fields.get(_canonical(name))

    def section(self, title: str) -> Section | None:
        return self.sections.get(_canonical(title))

    def field_text(self, name: str) -> str | None:
        """As it is written, and None if it is not there. The same goes for a section."""
        found = self.field(name)
        return found.value if found else None

    def section_text(self, title: str) -> str | None:
        found = self.section(title)
        return found.text if found else None

    def value(self, name: str) -> str:
        found = self.field(name)
        return unescape(readable(found.value)) if found else ""

    def values(self, name: str) -> list[str]:
        parts = [part.strip(" `[]") for part in re.split("[,;，、]", self.value(name))]
        return list(filter(None, parts))

    def date(self, name: str) -> str:
        return iso_date(self.value(name))

    def prose(self, *titles: str) -> str:
        """The text of the first of these sections that has any, without the fields that may trail it."""
        return unescape(self._escaped_prose(titles))

    def _escaped_prose(self, titles: tuple[str, ...]) -> str:
        for section in filter(None, map(self.section, titles)):
            if content := [line for line in section.body if line.is_content]:
                trailing = [line for line in content[1:] if _FIELD.match(line.text) and not line.hidden]
                end = section.body.index(trailing[0]) if trailing else None
                return readable(_text_of(section.body[:end]))
        return ""

    def _keyword(self, name: str) -> str | None:
        return self.value(name).partition("<!--")[0].strip("`* ").lower() or None

    @cached_property
    def status(self) -> str | None:
        """`Active ✅`, `active (since May)` and `approved` all mean active. `~~active~~` does not."""
        written = self._keyword("Status")
        return "active" if written and _ACTIVE.fullmatch(written) else written

    @property
    def priority(self) -> str | None:
        return self._keyword("Priority")

    @property
    def pattern_key(self) -> str | None:
        return self.value("Pattern-Key").strip("` ") or None

    @property
    def count(self) -> int | None:
        number = re.match(r"\D{0,3}(\d{1,9})", self.value("Recurrence-Count"))
        return int(number[1]) if number else None

    @property
    def expiry_text(self) -> str:
        return self.value("Expires") or self.prose("Expires", "Expiry")

    @cached_property
    def expires(self) -> str:
        """Its last day; the later one, if the date could be two. Empty if none can be read."""
        return max(possible_days(self.expiry_text), default="")

    @property
    def is_expired(self) -> bool:
        return "" < self.expires < today()

    @property
    def is_live(self) -> bool:
        return self.status in LIVE and not self.is_expired

    @property
    def check_sections(self) -> dict[str, str]:
        """The text of each section of checks that it has, by title."""
        return {title: section.text for title in CHECK_TITLES if (section := self.section(title))}

    @cached_property
    def summary(self) -> str | None:
        written = unescape(unwrap(self._escaped_prose(SUMMARY_TITLES)))
        return written or self.value("Summary") or readable(self.title) or None

    @cached_property
    def action(self) -> str:
        return unescape(unwrap(self._escaped_prose(ACTION_TITLES)))

    @cached_property
    def other_words(self) -> str:
        """What an entry that lacks a summary or an action says instead, under any heading or none."""
        has_summary = self.prose(*SUMMARY_TITLES) or self.value("Summary")
        if has_summary and self.action:
            return ""
        passed_over = set(map(_canonical, _READ_TITLES))
        if has_summary:
            passed_over.update(map(_canonical, _BACKGROUND_TITLES))
        words = []
        title, label = "", ""
        for line in self._unwrapped_lines:
            is_prose = not (line.text.lstrip().startswith(("```", "~~~")) or _FIELD.match(line.text))
            if heading := line.heading:
                title, label = _canonical(heading[1]), f"{heading[1].rstrip(':：')}: "
            elif line.is_content and is_prose and title not in passed_over:
                words.append(label + line.text.strip())
                label = ""
        return unescape(readable(markdown.COMMENT.sub("", " ".join(words)))).strip()

    @cached_property
    def identity(self) -> str:
        """Names a lesson in histories and counters. Unlike its id, this survives a renumbering."""
        key = self.pattern_key or f"{self.id or ''} {readable(self.title)}"
        return identity_of(key, self.value("Logged"))


def identity_of(key: str, logged: str) -> str:
    return f"{key}@{logged}"


@lru_cache(maxsize=4)
def parse_entries(text: str) -> list[Entry]:
    """Cached, since one change reads the same text several times: treat the result as read-only."""
    entries: list[Entry] = []
    current: Entry | None = None
    for line in lines_of(text):
        if heading := line.heading:
            if opened := _entry_opened_by(*heading):
                entries.append(opened)
                current = opened
            elif current and heading[0] <= current.level:
                current = None
        if current:
            current.lines.append(line)
    return entries


def _entry_opened_by(level: int, heading: str) -> Entry | None:
    match = _ID.match(heading)
    if match and PLACEHOLDER.search(match["id"]):
        return None
    if not match and level == 2:
        match = _DATED.match(heading)
    if not match:
        return None
    title = heading[match.end() :].lstrip(" \t:：|—–-").strip()
    return Entry(match.groupdict().get("id"), unescape(title), level, [])


@lru_cache(maxsize=256)
def _canonical(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _text_of(lines: list[Line]) -> str:
    end = content_end(lines)
    return "\n".join(line.text for line in lines if line.start < end).strip()


def _fields_in(line: Line) -> list[Field]:
    fields = []
    label = None if line.hidden else _FIELD.match(line.text)
    while label:
        following = _NEXT_FIELD.search(line.text, label.end())
        value = line.text[label.end() : following.start() if following else None].rstrip()
        name, start = _canonical(label["name"]), line.start + label.end()
        if name.startswith(("expir", "valid", "until")):
            name = "expires"
        unwrapped = re.sub("  +", " ", value)
        fields.append(Field(name, unwrapped, line.start + label.start(), start, start + len(value), line))
        label = following
    return fields


def _continues(above: Line, line: Line, has_summary: bool) -> bool:
    """Whether a formatter wrapped a field onto this line, rather than a person began the lesson's words."""
    if not (above.text and line.is_content) or line.hidden or len(above.text) > _LONGEST_WRAPPED:
        return False
    starts_afresh = _FIELD.match(line.text) or _BULLET.match(line.text) or line.heading
    if starts_afresh or line.text.lstrip().startswith(("**", "<!--")):
        return False
    fields = _fields_in(above)
    if not fields:
        return above.text == "- See"  # the one label of two words
    is_a_phrase, is_empty = fields[-1].name not in _ONE_WORD, not fields[-1].value
    if _BULLET.match(above.text):
        return line.text[0].isspace() and (is_a_phrase or is_empty)
    if _NEXT_FIELD.search(line.text) or (is_a_phrase and has_summary):
        return True
    return is_empty and bool(_SHORT_VALUE.fullmatch(line.text))


def escape(text: str) -> str:
    """Keeps a user's text from reading as structure, a field or emphasis, even after a formatter."""
    lines = []
    for line in text.replace("<!--", r"<\!--").split("\n"):
        if _FIELD.match(line) or CHECK_OPENING.match(line) or CHECK_ADVICE.match(line):
            line = _escape_colon(line)
        line = _NEXT_FIELD.sub(lambda label: _escape_colon(label[0]), line)
        lines.append(_BLOCK_OPENING.sub(r"\g<0>\\", line))
    text = markdown.outside_code("\n".join(lines), lambda part: _LABEL_IN_PROSE.sub(r"\g<0>\\", part))
    return markdown.escape_emphasis(text)


def _escape_colon(text: str) -> str:
    return re.sub("[:：]", r"\\\g<0>", text, count=1)


def insert(text: str, at: int, addition: str) -> str:
    """The addition gets the text's own line ends."""
    return text[:at] + with_newline(addition, newline_of(text)) + text[at:]


def with_field(text: str, entry: Entry, name: str, value: str | None) -> str:
    """A value of None takes the field out. The same goes for a section's body."""
    found = entry.field(name)
    if value is None:
        return _without_field(text, entry, found) if found else text
    if found:
        lead = text[: found.start]
        if not value:
            lead = lead.removesuffix(" ")
        elif lead.endswith((":", "*")):
            lead += " "
        return lead + value + text[found.end :]
    metadata = entry.section("Metadata")
    if metadata and name not in HEAD_FIELDS:
        return insert(text, content_end([metadata.heading, *metadata.body]), f"\n- {name}: {value}")
    head = [found.line.end for found in map(entry.field, HEAD_FIELDS) if found]
    return insert(text, min(head, default=entry.heading.end), f"\n**{name}**: {value}")


def _without_field(text: str, entry: Entry, field: Field) -> str:
    if field.label_start > field.line.start:
        return text[: field.label_start] + text[field.end :]
    if rest := text[field.end : field.line.end].lstrip(" \r\n|·,;"):
        return text[: field.line.start] + rest + text[field.line.end :]
    return text[: _lines_above(entry, field.line)[-1].end] + text[field.line.end :]


def with_section(text: str, entry: Entry, title: str, body: str | None) -> str:
    found = entry.section(title)
    if found:
        end = content_end([found.heading, *found.body])
        if body is None:
            return text[: content_end(_lines_above(entry, found.heading))] + text[end:]
        if content := [line for line in found.body if line.is_content]:
            return insert(text[: content[0].start] + text[end:], content[0].start, body)
        return insert(text, end, f"\n{body}")
    if body is None:
        return text
    metadata = entry.section("Metadata")
    above = _lines_above(entry, metadata.heading) if metadata else entry.lines
    return insert(text, content_end(above), f"\n\n{'#' * min(entry.level + 1, 6)} {title}\n{body}")


def _lines_above(entry: Entry, line: Line) -> list[Line]:
    return entry.lines[: line.number - entry.heading.number]


def with_lines(text: str, changed: dict[int, str]) -> str:
    """`changed` maps line numbers to their new text."""
    pieces, done = [], 0
    for line in lines_of(text):
        if line.number in changed:
            pieces += [text[done : line.start], changed[line.number]]
            done = line.end
    return "".join([*pieces, text[done:]])


def renamed(text: str, old_id: str, new_id: str) -> str:
    return re.sub(rf"(?<![\w-]){re.escape(old_id)}(?![\w-])", new_id, text)
