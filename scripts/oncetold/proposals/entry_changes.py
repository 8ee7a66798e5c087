"""Changes to one entry of a lesson file. They name a field or a section, so proposals can be accepted in any order."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from oncetold.checks.storage import read_sections
from oncetold.checks.wording import in_plain_words
from oncetold.core.errors import Stale
from oncetold.core.markdown import unescape
from oncetold.core.text import one_line, readable
from oncetold.lessons import merging, placement
from oncetold.lessons.entries import CHECK_TITLES, Entry, parse_entries, with_field, with_section
from oncetold.lessons.history import is_committed
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.tally import Tally, carried_by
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
        for title, section in entry.check_sections.items():
            text = text.replace(f"### {title}\n{section}", "")
            checks += [line for line in guard_lines(title, section) if line != f"Instead: {entry.action}"]
    kept = "\n".join(line for line in text.splitlines() if line and not _BOOKKEEPING.fullmatch(line))
    lines = unescape(_LABEL.sub(_plain_label, kept)).splitlines()
    lines.sort(key=lambda line: line.startswith("Importance: "))
    return lines + checks


def _plain_label(match: re.Match[str]) -> str:
    label = match[1] or match[2] or match[3]
    return f"{_IN_PLAIN_WORDS.get(label, label)}: "


def guard_lines(title: str, section: str) -> list[str]:
    stored = read_sections({title: section})
    if stored.problems:
        return section.splitlines()
    return [*map(in_plain_words, stored.checks), *([f"Instead: {stored.instead}"] if stored.instead else [])]


def what_checks_do(title: str, section: str) -> list[str]:
    return [in_plain_words(check) for check in read_sections({title: section}).checks]


def pointer_to(entry: Entry) -> dict[str, str]:
    return {"id": entry.id or "", "identity": entry.identity, "summary": one_line(entry.summary or "", 100)}


@dataclass(frozen=True)
class AddEntry(Change):
    op = "add_entry"
    id: str  # ends in UNNUMBERED until it is applied
    text: str
    starter: str = ""  # the top of a file that does not exist yet

    def claim(self, context: ApplyContext) -> tuple[str, str] | None:
        if not self.id.endswith(UNNUMBERED):
            return None
        stem = self.id.removesuffix(UNNUMBERED)
        return self.id, placement.new_id(stem, self.text, context.project.read_text(self.path))

    def apply(self, text: str | None) -> str:
        if text is None:
            text = placement.with_slots(self.starter) if is_committed(self.path) else self.starter
        new = parse_entries(self.text)
        if not is_lesson_file(self.path) or [entry.id for entry in new] != [self.id]:
            raise Stale("this would not read back as one entry of a lesson file")
        for old in parse_entries(text):
            if new[0].pattern_key and old.pattern_key == new[0].pattern_key and old.is_live:
                raise Stale(f"{old.id} has the same key by now, so this is a recurrence")
        result = placement.with_entries(text, new)
        if _headings(result) != sorted([*_headings(text), new[0].heading.text]):
            raise Stale("the entry would not read back as one entry; look for an open code fence or comment")
        if merging.sides(result) and new[0].heading.text not in _headings(merging.resolved(result)):
            raise Stale("an open code fence inside a conflict would hide the entry; close it, then propose a repair")
        return result

    def describe(self) -> list[str]:
        return entry_lines(self._numbered_text)

    @property
    def _numbered_text(self) -> str:
        """With a placeholder for its id, it would read as a template, not as an entry."""
        return self.text.replace(UNNUMBERED, "-000", 1) if self.id.endswith(UNNUMBERED) else self.text

    def headline(self) -> list[str]:
        sections = [section for entry in parse_entries(self._numbered_text) for section in entry.check_sections.items()]
        return [line for section in sections for line in what_checks_do(*section)]

    def inverse(self) -> Change:
        return RemoveEntry(self.path, pointer_to(parse_entries(self.text)[0]), self.text)


def _headings(text: str) -> list[str]:
    return sorted(entry.heading.text for entry in parse_entries(text))


def _words(text: str | None) -> list[str] | None:
    """What stays the same when a formatter wraps the text."""
    return None if text is None else readable(text).split()


@dataclass(frozen=True)
class NumberHeading(Replace):
    """Gives an id to an entry that has none. `after` holds a placeholder until it is applied."""

    op = "number_heading"

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        found = re.search(rf"\[([\w-]+){UNNUMBERED}\]", self.after)
        if not found:
            return self
        new_id = placement.new_id(found[1], self.after, text or "")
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
        if _words(entry.text) != _words(self.text):
            raise Stale(f"{entry.id} has changed since it was added; archive it instead")
        return placement.without(text or "", entry)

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
        if _words(self._current(entry)) not in (_words(self.before), _words(self.after)):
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
        return [unescape(f"{self.name}: {was}{self.after or '(none)'}")]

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
        if self.name in CHECK_TITLES:
            was, now = (guard_lines(self.name, text or "") for text in (self.before, self.after))
            gone = [line for line in was if line not in now and not line.startswith("Instead: ")]
            return [*now, *(f"Guard removed: {line}" for line in gone)]
        before, after = (unescape(re.sub("(?m)^- ", "", text or "")) for text in (self.before, self.after))
        return [f"{self.name}:", *signed("-", before), *signed("+", after)]

    def headline(self) -> list[str]:
        return what_checks_do(self.name, self.after or "") if self.name in CHECK_TITLES else []


@dataclass(frozen=True)
class Confirm(EntryChange):
    """Writes nothing. It shows the words that are about to start loading, and refuses if they have changed."""

    op = "confirm"
    words: str

    def apply(self, text: str | None) -> str | None:
        if _words(guiding_words(self.locate(text))) != _words(self.words):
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

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        entry = self.locate(text)
        if self.step > 0 and entry.status == "archived":
            raise Stale(f"{entry.id} has been archived")
        if self.step > 0 and self._is_counted(context):
            raise Stale(f"a repeat of {entry.id} has been counted since")
        count = max(1, context.history.true_count(entry.identity, entry.count or 1) + self.step)
        known = context.history.recurrences(entry.identity) + self.step
        return replace(self, count=count, known=known, day_before=entry.field_text("Last-Seen") or "")

    def _is_counted(self, context: ApplyContext) -> bool:
        tally = Tally(context.project, context.history.rows)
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
    return "\n".join(filter(None, (entry.summary, entry.action, *entry.check_sections.values())))
