"""Changes to one entry of a lesson file. They name a field or a section, so proposals can be accepted in any order."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from oncetold.checks.wording import in_plain_words
from oncetold.core.errors import Stale
from oncetold.core.markdown import can_hide
from oncetold.core.project import PERSONAL
from oncetold.core.text import one_line, readable
from oncetold.lessons import merging, promotion
from oncetold.lessons.entries import (
    Entry,
    parse_entries,
    reads_as_written,
    with_entry,
    with_field,
    with_section,
    without_entry,
)
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.promotion import Tally, carried_by
from oncetold.proposals.changes import ApplyContext, Change, signed
from oncetold.proposals.text_changes import Replace

_BOOKKEEPING = re.compile(
    r"## \[[\w-]+\] [\w.-]+|\*\*Logged\*\*: [\dTZ:-]+|\*\*Status\*\*: active|\*\*Priority\*\*: medium|"
    r"\*\*Area\*\*: [\w ./,-]*|### Metadata|- (?:See Also|Supersedes):[\w ,-]*|- Recurrence-Count: \d+|"
    r"- Pattern-Key: [\w.-]+|- (?:First|Last)-Seen: [\d-]+|- Source: (?:conversation|error|user_feedback)|"
    r"- (?:Enforces|Rule-Text|Rule-Written): .*"
)
_LABEL = re.compile(r"^(?:### (.*)\n|\*\*([\w-]+)\*\*: |- ([A-Z][\w -]+): )", re.MULTILINE)
_IN_PLAIN_WORDS = {
    "Summary": "Lesson",
    "Suggested Action": "Do",
    "Details": "Why",
    "Trigger": "When",
    "Keywords": "Comes up with",
    "Priority": "Importance",
}

UNNUMBERED = "-XXX"


def entry_lines(text: str) -> list[str]:
    checks = []
    for entry in parse_entries(text)[:1]:
        for title, section in promotion.sections_of(entry).items():
            text = text.replace(f"### {title}\n{section}", "")
            checks += [line for line in guard_lines(title, section) if line != f"Instead: {entry.action}"]
    kept = "\n".join(line for line in text.splitlines() if line and not _BOOKKEEPING.fullmatch(line))
    lines = _LABEL.sub(_plain_label, kept).splitlines()
    lines.sort(key=lambda line: line.startswith("Importance: "))
    return lines + checks


def _plain_label(match: re.Match[str]) -> str:
    label = match[1] or match[2] or match[3]
    return f"{_IN_PLAIN_WORDS.get(label, label)}: "


def guard_lines(title: str, section: str) -> list[str]:
    stored = promotion.read_section(title, section)
    if stored.problems:
        return section.splitlines()
    return [*map(in_plain_words, stored.checks), *([f"Instead: {stored.instead}"] if stored.instead else [])]


def what_checks_do(title: str, section: str) -> list[str]:
    return [in_plain_words(check) for check in promotion.read_section(title, section).checks]


def pointer_to(entry: Entry) -> dict[str, str]:
    return {"id": entry.id or "", "identity": entry.identity, "summary": one_line(entry.summary or "", 100)}


@dataclass(frozen=True)
class AddEntry(Change):
    op = "add_entry"
    id: str  # ends in UNNUMBERED until it is applied
    text: str
    starter: str = ""  # the top of a file that does not exist yet

    def claim(self, desk: ApplyContext) -> tuple[str, str] | None:
        if not self.id.endswith(UNNUMBERED):
            return None
        return self.id, desk.next_id(self.id.removesuffix(UNNUMBERED), self.path.startswith(PERSONAL))

    def apply(self, text: str | None) -> str:
        result = with_entry(self.starter if text is None else text, self.text)
        old_text = text or ""
        new = _entries_from(result, len(old_text))
        if not is_lesson_file(self.path) or [entry.id for entry in new] != [self.id]:
            raise Stale("the entry would not read back as one entry; look for an open code fence or comment")
        if merging.sides(result) and all(entry.id != self.id for entry in parse_entries(merging.resolved(result))):
            raise Stale("an open code fence inside a conflict would hide the entry; close it, then propose a repair")
        key = new[0].pattern_key
        if key and (key in old_text or not reads_as_written(old_text)):
            for old in parse_entries(old_text):
                if old.may_say(key) and old.pattern_key == key and promotion.is_live(old):
                    raise Stale(f"{old.id} has the same key by now, so this is a recurrence")
        return result

    def describe(self) -> list[str]:
        return entry_lines(self._numbered_text)

    @property
    def _numbered_text(self) -> str:
        """With its stand-in id it would read as a template, not as an entry."""
        return self.text.replace(UNNUMBERED, "-000", 1) if self.id.endswith(UNNUMBERED) else self.text

    def headline(self) -> list[str]:
        sections = [
            section for entry in parse_entries(self._numbered_text) for section in promotion.sections_of(entry).items()
        ]
        return [line for section in sections for line in what_checks_do(*section)]

    def inverse(self) -> Change:
        return RemoveEntry(self.path, pointer_to(parse_entries(self.text)[0]), self.text)


def _entries_from(text: str, start: int) -> list[Entry]:
    """What comes before matters only if the rest could close a fence or comment that was left open there."""
    rest = text[start:]
    if can_hide(rest) or "-->" in rest:
        return [entry for entry in parse_entries(text) if entry.heading.start >= start]
    return parse_entries(rest)


@dataclass(frozen=True)
class NumberHeading(Replace):
    """Gives an id to an entry that has none. `after` holds a stand-in until it is applied."""

    op = "number_heading"

    def settled(self, text: str | None, desk: ApplyContext) -> Change:
        found = re.search(rf"\[([\w-]+){UNNUMBERED}\]", self.after)
        if not found:
            return self
        new_id = desk.next_id(found[1], self.path.startswith(PERSONAL))
        return replace(self, after=self.after.replace(found[0], f"[{new_id}]", 1))


@dataclass(frozen=True)
class EntryChange(Change):
    entry: dict[str, str]  # from pointer_to

    def locate(self, text: str | None) -> Entry:
        if text and merging.sides(text):
            raise Stale("the file has conflict markers; propose a repair first")
        wanted = (self.entry.get("id") or None, self.entry.get("identity"))
        found = [entry for entry in parse_entries(text or "") if entry.id == wanted[0] and entry.identity == wanted[1]]
        if len(found) > 1:
            found = [entry for entry in found if pointer_to(entry).items() <= self.entry.items()]
        if len(found) != 1:
            raise Stale(f"{self.entry.get('id') or 'the entry'} is not there exactly once")
        return found[0]

    def subheading(self) -> str:
        return f'{self.entry.get("id", "")} "{self.entry.get("summary", "")}"'.strip()


@dataclass(frozen=True)
class RemoveEntry(EntryChange):
    op = "remove_entry"
    text: str

    def apply(self, text: str | None) -> str:
        entry = self.locate(text)
        if readable(entry.text) != readable(self.text.strip()):
            raise Stale(f"{entry.id} has changed since it was added; archive it instead")
        return without_entry(text or "", entry)

    def describe(self) -> list[str]:
        return ["take the entry out"]

    def inverse(self) -> Change:
        return AddEntry(self.path, self.entry.get("id", ""), self.text)


@dataclass(frozen=True)
class SetField(EntryChange):
    """None stands for a field that is not there."""

    op = "set_field"
    name: str
    before: str | None
    after: str | None

    def apply(self, text: str | None) -> str:
        entry = self.locate(text)
        if self._current(entry) not in (self.before, self.after):
            raise Stale(f"{self.name} of {entry.id or 'the entry'} has changed")
        return self._write(text or "", entry)

    def _current(self, entry: Entry) -> str | None:
        return entry.field_text(self.name)

    def _write(self, text: str, entry: Entry) -> str:
        return with_field(text, entry, self.name, self.after)

    def describe(self) -> list[str]:
        if self.name == "Promoted-To" or (self.name, self.after) == ("Status", "promoted"):
            return []  # the rule's own change shows this
        was = f"{self.before} → " if self.before else ""
        return [f"{self.name}: {was}{self.after or '(none)'}"]

    def inverse(self) -> Change:
        return replace(self, before=self.after, after=self.before)


@dataclass(frozen=True)
class SetSection(SetField):
    op = "set_section"

    def _current(self, entry: Entry) -> str | None:
        return entry.section_text(self.name)

    def _write(self, text: str, entry: Entry) -> str:
        return with_section(text, entry, self.name, self.after)

    def describe(self) -> list[str]:
        if self.name in promotion.SECTIONS:
            was, now = (guard_lines(self.name, text or "") for text in (self.before, self.after))
            gone = [line for line in was if line not in now and not line.startswith("Instead: ")]
            return [*now, *(f"Guard removed: {line}" for line in gone)]
        before, after = (re.sub("(?m)^- ", "", text or "") for text in (self.before, self.after))
        return [f"{self.name}:", *signed("-", before), *signed("+", after)]

    def headline(self) -> list[str]:
        return what_checks_do(self.name, self.after or "") if self.name in promotion.SECTIONS else []


@dataclass(frozen=True)
class Confirm(EntryChange):
    """Writes nothing. It shows the words that are about to start loading, and refuses if they have changed."""

    op = "confirm"
    words: str

    def apply(self, text: str | None) -> str | None:
        if guiding_words(self.locate(text)) != self.words:
            raise Stale(f"the text of {self.entry.get('id') or 'the entry'} has changed")
        return text

    def describe(self) -> list[str]:
        return self.words.splitlines()


@dataclass(frozen=True)
class Count(EntryChange):
    """Adds `step` to the count. `count` and `known` are filled in under the lock: see History.true_count."""

    op = "count"
    step: int
    day: str  # the new Last-Seen, if any
    count: int = 0
    known: int = 0
    day_before: str = ""

    def settled(self, text: str | None, desk: ApplyContext) -> Change:
        entry = self.locate(text)
        if self.step > 0 and entry.status == "archived":
            raise Stale(f"{entry.id} has been archived")
        if self.step > 0 and self._is_counted(desk):
            raise Stale(f"a repeat of {entry.id} has been counted since")
        count = max(1, desk.history.true_count(entry.identity, entry.count or 1) + self.step)
        known = desk.history.recurrences(entry.identity) + self.step
        return replace(self, count=count, known=known, day_before=entry.field_text("Last-Seen") or "")

    def _is_counted(self, desk: ApplyContext) -> bool:
        tally = Tally(desk.project, desk.history.rows)
        return any(map(tally.is_in_the_file, carried_by(self.entry)))

    def apply(self, text: str | None) -> str:
        entry = self.locate(text)
        written = entry.field_text("Recurrence-Count") or ""
        value = re.sub(r"\d+", str(self.count), written, count=1) if entry.count is not None else str(self.count)
        text = with_field(text or "", entry, "Recurrence-Count", value)
        if not self.day and self.step >= 0:
            return text
        return with_field(text, self.locate(text), "Last-Seen", self.day or None)

    def describe(self) -> list[str]:
        was = f"{self.count - self.step} → " if self.step else ""
        return [f"Recurrence-Count: {was}{self.count}"]

    def inverse(self) -> Change | None:
        return Count(self.path, self.entry, -self.step, self.day_before) if self.step else None


def guiding_words(entry: Entry) -> str:
    return "\n".join(filter(None, (entry.summary, entry.action, *promotion.sections_of(entry).values())))
