"""Reads lesson files in every dialect that people keep, noting where each part lies so that edits can splice."""

from __future__ import annotations

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from oncetold.base.textfile import readable
from oncetold.parsers.dates import YEAR_FIRST, YEAR_LAST, iso_date
from oncetold.parsers.markdown import Line, Page, content_end

HEAD_FIELDS = ("Logged", "Priority", "Status", "Area")
METADATA_FIELDS = (
    *("Source", "Pattern-Key", "Recurrence-Count", "First-Seen", "Last-Seen", "Keywords", "Tags", "Trigger"),
    *("Expires", "Promoted-To", "Supersedes", "Archived", "See Also"),
    *("Enforces", "Rule-Text", "Rule-Written"),
)
SUMMARY_TITLES = ("Summary", "Requested Capability")
ACTION_TITLES = ("Suggested Action", "Suggested Fix", "Suggested Implementation", "Action", "Fix", "Solution")
_NOT_OTHER_WORDS = frozenset(
    title.replace(" ", "").lower()
    for title in (*SUMMARY_TITLES, *ACTION_TITLES, "Resolution", "Metadata", "Guard", "Guard checks")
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
_ESCAPED = re.compile(
    r"^([^\S\n]*)\\(?=[#`~<>=|*_+-])|(?<=<)\\(?=!--)|(?<=[\w*] )\\(?=[:：])|(?<=[\w*])\\(?=[:：])", re.M
)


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


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: match[1] or "", text) if "\\" in text else text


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
