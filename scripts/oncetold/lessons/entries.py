"""Lesson files in every dialect that people keep: reading them, and changing one part and no other byte."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from oncetold.core.dates import YEAR_FIRST, YEAR_LAST, iso_date, today
from oncetold.core.markdown import Line, Page, can_hide, content_end, hidden_spans, lines_of, opener_of, unescape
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

_NAMES = "|".join(re.sub("[- ]", "[-_ ]?", name) for name in (*HEAD_FIELDS, *METADATA_FIELDS, "Summary"))
_LABEL = rf"(?P<bold>\*\*|__|\*)?(?P<name>{_NAMES})(?:(?P=bold) ?[:：]| ?[:：](?(bold)(?P=bold)))[ \t\u00a0\u3000]*"
_FIELD = re.compile(rf"(?: {{0,3}}|[ \t]*[-*+][ \t]+){_LABEL}", re.IGNORECASE)
_NEXT_FIELD = re.compile(rf"(?: ?[|·,;] ?| )(?=\*\*){_LABEL}", re.IGNORECASE)
_ID = re.compile(
    r"""[^\w\[]{0,6}(?P<bracket>[\[【])?[ *`]{0,3}(?P<id>
        (?i:LRN|ERR|FR|FEAT|LEARN|LESSON)[-_](?=[A-Za-z-]{0,40}(?:\d|YYYY|XXX))[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*
      | [A-Z]{1,10}-(?:\d{8}|\d{4}-\d\d-\d\d)(?:-[A-Za-z0-9]+)*
      | (?(bracket)[A-Z]{1,10}-\d+|(?!))
      | (?i:[LEF])-?\d{3,4}
    )(?![A-Za-z0-9])[*`]{0,2}[\]】]?[*`]{0,2}""",
    re.VERBOSE,
)
_DAY = rf"(?:(?=(?:19|20)\d\d){YEAR_FIRST}日?|{YEAR_LAST})"
_DATED = re.compile(rf"[\[*]{{0,3}}{_DAY}(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?(?!\d)[\]*]{{0,3}}")
_ACTIVE = re.compile(r"[^\w~❌]*(?:active|approved)[^\w(?|/]*(?:\(.*\))?")


class Field(NamedTuple):
    value: str
    start: int  # of the value
    end: int
    line: Line


class Section(NamedTuple):
    heading: Line
    body: list[Line]

    @property
    def text(self) -> str:
        end = content_end(self.body)
        return "\n".join(line.text for line in self.body if line.start < end).strip()


class Entry:
    """Its lines, fields and sections are read on first use, so that a change to one entry reads no other."""

    def __init__(self, entry_id: str | None, title: str, level: int, heading: Line, page: Page | None = None) -> None:
        self.id, self.title, self.level = entry_id, title, level
        self.heading = heading
        self.last_line = heading.number
        self._page = page

    @cached_property
    def lines(self) -> list[Line]:
        return self._page.lines(self.heading.number - 1, self.last_line) if self._page else [self.heading]

    @cached_property
    def fields(self) -> dict[str, Field]:
        fields: dict[str, Field] = {}
        for line in self.lines[1:]:
            if not line.hidden and (":" in line.text or "：" in line.text):
                _read_fields(fields, line)
        return fields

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

    @property
    def source(self) -> str:
        """Its lines as they stand. Unlike `text`, this takes no reading."""
        return "\n".join(self._page.texts[self.heading.number - 1 : self.last_line]) if self._page else self.text

    def may_say(self, words: str) -> bool:
        """False only if no field or section holds them."""
        source = self.source
        return words in source or not reads_as_written(source)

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
        for section in filter(None, map(self.section, titles)):
            lines = [line for line in section.body if line.is_content]
            end = next((line.start for line in lines[1:] if not line.hidden and _FIELD.match(line.text)), None)
            if lines:
                body = [line for line in section.body if end is None or line.start < end]
                return unescape(readable(Section(section.heading, body).text))
        return ""

    @cached_property
    def status(self) -> str | None:
        """`Active ✅`, `active (since May)` and `approved` all mean active. `~~active~~` does not."""
        written = self._keyword("Status")
        return "active" if written and _ACTIVE.fullmatch(written) else written

    @property
    def expires(self) -> str:
        """Its last day; empty if it has none that can be read."""
        return self.date("Expires")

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
        return self.prose(*SUMMARY_TITLES) or self.value("Summary") or readable(self.title) or None

    @cached_property
    def action(self) -> str:
        return self.prose(*ACTION_TITLES)

    @cached_property
    def other_words(self) -> str:
        """What an entry with no summary or no action says instead: under headings of its own, or under none."""
        has_summary = bool(self.prose(*SUMMARY_TITLES) or self.value("Summary"))
        if has_summary and self.action:
            return ""
        passed_over = _NOT_OTHER_WORDS | _BACKGROUND if has_summary else _NOT_OTHER_WORDS
        words = []
        title, label = "", ""
        for line in self.lines[1:]:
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
        return Section(self.lines[0], self.lines).text


def reads_as_written(source: str) -> bool:
    """Reading drops escapes and signs that cannot be printed, which may join two words into one."""
    return "\\" not in source and source.replace("\n", "").isprintable()


def identity_of(key: str, logged: str) -> str:
    return f"{key}@{logged}"


def id_stem(entry_id: str) -> str:
    """What a renumbered entry keeps of its id: LRN-20260115 of LRN-20260115-001."""
    return entry_id.rpartition("-")[0] or entry_id.rstrip("0123456789")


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
    """Makes a user's text inert: no line of it reads as a heading, field, fence, comment or conflict marker."""
    lines = []
    for line in escape_comments(text).split("\n"):
        if label := _FIELD.match(line):
            line = re.sub("[:：]", r"\\\g<0>", label[0]) + line[label.end() :]
        line = _NEXT_FIELD.sub(lambda later: re.sub("[:：]", r"\\\g<0>", later[0]), line)
        lines.append(re.sub(r"^\s*(?=#|(?:[-*+] +)?(?:```|~~~)|<{7}|>{7}|={3}|\|{7}|[-*_]{3})", r"\g<0>\\", line))
    return "\n".join(lines)


@lru_cache(maxsize=4)
def parse_entries(text: str) -> list[Entry]:
    """Cached, since one change reads the same text several times: treat the result as read-only."""
    page = Page(text)
    entries: list[Entry] = []
    current: Entry | None = None
    levels: dict[str, int] = {}  # of the headings that open no entry, since the same few come in every one
    for at in [at for at, line in enumerate(page.texts) if "#" in line and not page.hidden[at]]:
        opened, level = None, levels.get(page.texts[at])
        if level is None:
            line = page.line(at)
            if not (heading := line.heading):
                continue
            opened, level = _open_entry(page, line, *heading), heading[0]
            if not opened:
                levels[line.text] = level
        if current and (opened or level <= current.level):
            current.last_line, current = at, None
        if opened:
            entries.append(opened)
            current = opened
    if current:
        current.last_line = len(page.texts)
    return entries


def _open_entry(page: Page, line: Line, level: int, heading: str) -> Entry | None:
    if match := _ID.match(heading):
        if re.search("YYYY|XXX", match["id"], re.IGNORECASE):
            return None
    elif not (match := _DATED.match(heading) if level == 2 else None):
        return None
    title = heading[match.end() :].lstrip(" \t:：|—–-").strip()
    return Entry(match.groupdict().get("id"), title, level, line, page)


def _read_fields(fields: dict[str, Field], line: Line) -> None:
    label = _FIELD.match(line.text)
    while label:
        following = _NEXT_FIELD.search(line.text, label.end())
        value = line.text[label.end() : following.start() if following else None].rstrip()
        start = line.start + label.end()
        fields.setdefault(canonical(label["name"]), Field(value, start, start + len(value), line))
        label = following


def hidden_by_a_slip(text: str) -> list[tuple[int, list[str]]]:
    """The number of each line that opens such a block, and the names of the entries in it."""
    if not can_hide(text):
        return []
    texts = Page(text).texts
    spans, unclosed = hidden_spans(texts)
    # One missing end pairs the later fences up wrongly, until one is left over or opens inside a block.
    last_oddity = {opener_of(texts[at])[0]: at for at in unclosed}
    for start, end in spans:
        kind = opener_of(texts[start])[0]
        if _opens_again(texts[start], texts[start + 1 : end + 1]):
            last_oddity[kind] = max(start, last_oddity.get(kind, 0))
    found = []
    for start, end in spans:
        inside = texts[start + 1 : end]
        if not any(line.startswith("#") for line in inside):
            continue
        entries = [entry for entry in parse_entries.__wrapped__("\n".join(inside)) if entry.status]
        if not entries:
            continue
        before = inside[: entries[0].lines[0].number - 1]
        holds_an_entrys_end = any(line.startswith("### Metadata") for line in before)
        if holds_an_entrys_end or last_oddity.get(opener_of(texts[start])[0], -1) >= start:
            found.append((start + 1, [entry.id or entry.title for entry in entries]))
    return found


def _opens_again(first: str, rest: list[str]) -> bool:
    opener = opener_of(first)
    if opener == "<!--":
        return any(opener in line for line in rest)
    return any(opener_of(line).startswith(opener) for line in rest[:-1])


def insert(text: str, at: int, addition: str) -> str:
    return text[:at] + with_newline(addition, newline_of(text)) + text[at:]


def with_field(text: str, entry: Entry, name: str, value: str | None) -> str:
    found = entry.field(name)
    if found and value is None:
        above = next(line for line in reversed(entry.lines) if line.number < found.line.number)
        return text[: above.end] + text[found.line.end :]
    if found and value is not None:
        gap = " " if value and text[found.start - 1] in ":*" else ""
        lead = text[: found.start] if value else text[: found.start].removesuffix(" ")
        return lead + gap + value + text[found.end :]
    if value is None:
        return text
    metadata = entry.section("Metadata")
    if metadata and name not in HEAD_FIELDS:
        return insert(text, content_end([metadata.heading, *metadata.body]), f"\n- {name}: {value}")
    head = [found.line.end for found in map(entry.field, HEAD_FIELDS) if found]
    return insert(text, min(head, default=entry.lines[0].end), f"\n**{name}**: {value}")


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
    start, newline = entry.lines[0].start, newline_of(text)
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
