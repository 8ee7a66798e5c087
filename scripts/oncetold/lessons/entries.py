"""Lesson files in every dialect that people keep: reading them, and changing one part and no other byte."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from oncetold.core.dates import YEAR_FIRST, YEAR_LAST, iso_date, possible_days, today
from oncetold.core.markdown import Line, content_end, escape_emphasis, lines_of, outside_code, unescape, unwrap
from oncetold.core.text import newline_of, readable, with_newline

LIVE = ("active", "promoted")
PRIORITIES = ("low", "medium", "high", "critical")
PREFIXES = {"learning": "LRN", "error": "ERR", "feature_request": "FR"}
STATUSES = {
    "learning": ("pending", "active", "archived", "promoted"),
    "error": ("pending", "active", "archived", "promoted", "resolved", "wont_fix"),
    "feature_request": ("pending", "active", "archived", "implemented", "wont_fix"),
}

CHECK_TITLES = ("Guard", "Guard checks")
HEAD_FIELDS = ("Logged", "Priority", "Status", "Area")
METADATA_FIELDS = (
    *("Source", "Pattern-Key", "Recurrence-Count", "First-Seen", "Last-Seen", "Keywords", "Tags", "Trigger"),
    *("Expires", "Promoted-To", "Supersedes", "Archived", "See Also"),
    *("Enforces", "Rule-Text", "Rule-Written", "Imported-From"),
)
SUMMARY_TITLES = ("Summary", "Requested Capability")
ACTION_TITLES = ("Suggested Action", "Suggested Fix", "Suggested Implementation", "Action", "Fix", "Solution")
_NOT_OTHER_WORDS = frozenset(
    title.replace(" ", "").lower()
    for title in (*SUMMARY_TITLES, *ACTION_TITLES, "Resolution", "Metadata", *CHECK_TITLES)
)
_BACKGROUND = frozenset(("", "details", "error", "context", "usercontext", "reproduction", "complexityestimate"))
_COMMENT = re.compile(r"<!--.*?(?:-->|$)")

_EXPIRY = r"Expir(?:es?|y|ation)(?:[-_ ]?(?:on|at|after|date))?|Valid[-_ ]?(?:until|through)|Until"
_NAMES = "|".join(
    [_EXPIRY, *(re.sub("[- ]", "(?:[-_]| *)", name) for name in (*HEAD_FIELDS, *METADATA_FIELDS, "Summary"))]
)
_LABEL = rf"(?P<bold>\*\*|__|\*)?(?P<name>{_NAMES})(?:(?P=bold) ?[:：]| ?[:：](?(bold)(?P=bold)))[ \t\u00a0\u3000]*"
_FIELD = re.compile(rf"(?: {{0,3}}|[ \t]*[-*+][ \t]+){_LABEL}", re.IGNORECASE)
_NEXT_FIELD = re.compile(rf"(?: ?[|·,;] ?| )(?=\*\*){_LABEL}", re.IGNORECASE)
_LABEL_IN_PROSE = re.compile(rf"(?<=\s)(?:{_NAMES}) ?(?=[:：])", re.IGNORECASE)  # a wrap could make it start a line
CHECK_OPENING = re.compile(r"\W*on[*_ ]*[:：]\W*(?:command|edit|read|tool|stop)\W*$", re.IGNORECASE)
CHECK_ADVICE = re.compile(r"\W*instead[*_ ]*[:：]", re.IGNORECASE)
_BLOCK_OPENING = re.compile(r"^\s*(?=#|```|~~~|<{7}|>|\+ |={3}|\|{7}|-{3})| (?=```|~~~|---)")

_BULLET = re.compile(r"\s*[-*+]\s")
_SHORT_VALUE = re.compile(r"[\w:+./,() \\-]*[\w,)]\s*")
_ONE_WORD_FIELDS = ("logged", "priority", "status", "source", "patternkey", "recurrencecount", "firstseen", "lastseen")
_LONGEST_WRAPPED = 5000
_ID = re.compile(
    r"""[^\w\[]{0,6}(?P<bracket>[\[【])?[ *`]{0,3}(?P<id>
        (?i:LRN|ERR|FR|FEAT|LEARN|LESSON)[-_](?=[A-Za-z-]{0,40}(?:\d|YYYY|XXX))[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*
      | [A-Z]{1,10}-(?:\d{8}|\d{4}-\d\d-\d\d)(?:-[A-Za-z0-9]+)*
      | (?(bracket)[A-Z]{1,10}-\d+|(?!))
      | (?i:[LEF])-?\d{3,4}
    )(?![A-Za-z0-9])[*`]{0,2}[\]】]?[*`]{0,2}""",
    re.VERBOSE,
)
PLACEHOLDER = re.compile("YYYY|XXX", re.IGNORECASE)
_DAY = rf"(?:(?=(?:19|20)\d\d){YEAR_FIRST}日?|{YEAR_LAST})"
_DATED = re.compile(rf"[\[*]{{0,3}}{_DAY}(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?(?!\d)[\]*]{{0,3}}")
_ACTIVE = re.compile(r"[^\w~❌]*(?:active|approved)[^\w(?|/]*(?:\(.*\))?")


class Field(NamedTuple):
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
        end = content_end(self.body)
        return "\n".join(line.text for line in self.body if line.start < end).strip()


@dataclass(eq=False)
class Entry:
    id: str | None
    title: str
    level: int
    lines: list[Line]  # from its heading on

    @property
    def heading(self) -> Line:
        return self.lines[0]

    @cached_property
    def fields(self) -> dict[str, Field]:
        fields: dict[str, Field] = {}
        for line in self._unwrapped_lines:
            for name, field in _fields_in(line):
                fields.setdefault(name, field)
        return fields

    @cached_property
    def _unwrapped_lines(self) -> list[Line]:
        """Those below the heading, with each wrapped field on one line. Spaces stand for the line ends."""
        lines: list[Line] = []
        for line in self.lines[1:]:
            if lines and _continues(lines[-1], line, has_summary="summary" in self.sections):
                above = lines.pop()
                lines.append(above._replace(text=above.text.ljust(line.start - above.start) + line.text))
            else:
                lines.append(line)
        return lines

    @cached_property
    def sections(self) -> dict[str, Section]:
        sections: dict[str, Section] = {}
        body: list[Line] = []
        for line in self.lines[1:]:
            if heading := line.heading:
                body = []
                sections.setdefault(canonical(heading[1]), Section(line, body))
            else:
                body.append(line)
        return sections

    def field(self, name: str) -> Field | None:
        return self.fields.get(canonical(name))

    def section(self, title: str) -> Section | None:
        return self.sections.get(canonical(title))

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
        return [word for part in re.split("[,;，、]", self.value(name)) if (word := part.strip(" `[]"))]

    def date(self, name: str) -> str:
        return iso_date(self.value(name))

    def prose(self, *titles: str) -> str:
        """The text of the first of these sections that has any, without the fields that may trail it."""
        return unescape(self._written(titles))

    def _written(self, titles: tuple[str, ...]) -> str:
        for section in filter(None, map(self.section, titles)):
            lines = [line for line in section.body if line.is_content]
            end = next((line.start for line in lines[1:] if not line.hidden and _FIELD.match(line.text)), None)
            if lines:
                body = [line for line in section.body if end is None or line.start < end]
                return readable(Section(section.heading, body).text)
        return ""

    @cached_property
    def status(self) -> str | None:
        """`Active ✅`, `active (since May)` and `approved` all mean active. `~~active~~` does not."""
        written = self._keyword("Status")
        return "active" if written and _ACTIVE.fullmatch(written) else written

    @property
    def expiry_text(self) -> str:
        return self.value("Expires") or self.prose("Expires", "Expiry")

    @cached_property
    def expires(self) -> str:
        """Its last day; the later one, if the date could be two. Empty if it has none that can be read."""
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

    @property
    def priority(self) -> str | None:
        return self._keyword("Priority")

    def _keyword(self, name: str) -> str | None:
        return self.value(name).partition("<!--")[0].strip("`* ").lower() or None

    @property
    def pattern_key(self) -> str | None:
        return self.value("Pattern-Key").strip("` ") or None

    @property
    def count(self) -> int | None:
        number = re.match(r"\D{0,3}(\d{1,9})", self.value("Recurrence-Count"))
        return int(number[1]) if number else None

    @cached_property
    def summary(self) -> str | None:
        written = unescape(unwrap(self._written(SUMMARY_TITLES)))
        return written or self.value("Summary") or readable(self.title) or None

    @cached_property
    def action(self) -> str:
        return unescape(unwrap(self._written(ACTION_TITLES)))

    @cached_property
    def other_words(self) -> str:
        """What an entry with no summary or no action says instead: under headings of its own, or under none."""
        has_summary = bool(self.prose(*SUMMARY_TITLES) or self.value("Summary"))
        if has_summary and self.action:
            return ""
        passed_over = _NOT_OTHER_WORDS | _BACKGROUND if has_summary else _NOT_OTHER_WORDS
        words = []
        title, label = "", ""
        for line in self._unwrapped_lines:
            if heading := line.heading:
                title, label = canonical(heading[1]), f"{heading[1].rstrip(':：')}: "
            elif title not in passed_over and _is_prose(line):
                words.append(label + line.text.strip())
                label = ""
        return unescape(readable(_COMMENT.sub("", " ".join(words)))).strip()

    @cached_property
    def identity(self) -> str:
        """Names a lesson in histories and counters. Unlike its id, this survives being renumbered after a merge."""
        return identity_of(self.pattern_key or f"{self.id or ''} {readable(self.title)}", self.value("Logged"))

    @property
    def text(self) -> str:
        return Section(self.heading, self.lines).text


def identity_of(key: str, logged: str) -> str:
    return f"{key}@{logged}"


def renamed(text: str, old_id: str, new_id: str) -> str:
    return re.sub(rf"(?<![\w-]){re.escape(old_id)}(?![\w-])", new_id, text)


@lru_cache(maxsize=256)
def canonical(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _is_prose(line: Line) -> bool:
    is_a_fence = line.text.lstrip().startswith(("```", "~~~"))
    return line.is_content and not is_a_fence and not _FIELD.match(line.text)


def escape_comments(text: str) -> str:
    return text.replace("<!--", r"<\!--")


def escape(text: str) -> str:
    """Keeps a user's text as text, even after a formatter: none of it reads as structure, a field or emphasis."""
    lines = "\n".join(map(_escape_line, escape_comments(text).split("\n")))
    return escape_emphasis(outside_code(lines, lambda piece: _LABEL_IN_PROSE.sub(r"\g<0>\\", piece)))


def _escape_line(line: str) -> str:
    if _FIELD.match(line) or CHECK_OPENING.match(line) or CHECK_ADVICE.match(line):
        line = _escape_colon(line)
    line = _NEXT_FIELD.sub(lambda label: _escape_colon(label[0]), line)
    return _BLOCK_OPENING.sub(r"\g<0>\\", line)


def _escape_colon(text: str) -> str:
    return re.sub("[:：]", r"\\\g<0>", text, count=1)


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


def _fields_in(line: Line) -> list[tuple[str, Field]]:
    """Each with its canonical name."""
    fields = []
    label = None if line.hidden else _FIELD.match(line.text)
    while label:
        following = _NEXT_FIELD.search(line.text, label.end())
        value = line.text[label.end() : following.start() if following else None].rstrip()
        name, start = canonical(label["name"]), line.start + label.end()
        field = Field(re.sub("  +", " ", value), line.start + label.start(), start, start + len(value), line)
        fields.append(("expires" if name.startswith(("expir", "valid", "until")) else name, field))
        label = following
    return fields


def _continues(above: Line, line: Line, has_summary: bool) -> bool:
    """Whether a formatter wrapped a field onto this line. People also start a lesson's words right below its fields."""
    if not (above.text and line.is_content) or _FIELD.match(line.text) or len(above.text) > _LONGEST_WRAPPED:
        return False
    if line.hidden or line.heading or _BULLET.match(line.text) or line.text.lstrip().startswith(("**", "<!--")):
        return False
    fields = _fields_in(above)
    if not fields:
        return above.text == "- See"  # the one label of two words
    name, last = fields[-1]
    is_a_phrase = name not in _ONE_WORD_FIELDS
    if _BULLET.match(above.text):
        return line.text[0].isspace() and (is_a_phrase or not last.value)
    if _NEXT_FIELD.search(line.text) or (is_a_phrase and has_summary):
        return True
    return not last.value and bool(_SHORT_VALUE.fullmatch(line.text))


def insert(text: str, at: int, addition: str) -> str:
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
    above = entry.lines[field.line.number - entry.heading.number - 1]
    return text[: above.end] + text[field.line.end :]


def with_section(text: str, entry: Entry, title: str, body: str | None) -> str:
    found = entry.section(title)
    if found:
        end = content_end([found.heading, *found.body])
        if body is None:
            return text[: _end_of_content_before(entry, found.heading.number)] + text[end:]
        start = next((line.start for line in found.body if line.is_content), None)
        return insert(text, end, f"\n{body}") if start is None else insert(text[:start] + text[end:], start, body)
    if body is None:
        return text
    metadata = entry.section("Metadata")
    at = _end_of_content_before(entry, metadata.heading.number) if metadata else content_end(entry.lines)
    return insert(text, at, f"\n\n{'#' * min(entry.level + 1, 6)} {title}\n{body}")


def with_entry(text: str, entry_text: str) -> str:
    gap = ""
    if text:
        gap = "\n" if text.endswith(("\n", "\r")) else "\n\n"
    return insert(text, len(text), f"{gap}{entry_text.strip()}\n\n---\n")


def without_entry(text: str, entry: Entry) -> str:
    start, newline = entry.heading.start, newline_of(text)
    rest = text[entry.lines[-1].end :].removeprefix(newline)
    return text[:start] + rest if rest else text[:start].removesuffix(newline)


def with_lines(text: str, changed: dict[int, str]) -> str:
    """`changed` maps line numbers to their new text."""
    pieces, done = [], 0
    for line in lines_of(text):
        if line.number in changed:
            pieces += [text[done : line.start], changed[line.number]]
            done = line.end
    return "".join([*pieces, text[done:]])


def _end_of_content_before(entry: Entry, number: int) -> int:
    return content_end([line for line in entry.lines if line.number < number])
