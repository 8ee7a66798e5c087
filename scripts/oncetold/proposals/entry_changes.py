"""Changes to a lesson: to its entry, to its rule, and to whether its checks hold in a session.

They name a field, a section or a line, not a place, so proposals can be accepted in any order.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from oncetold.checks.allowances import grant
from oncetold.checks.storage import read_sections
from oncetold.checks.wording import in_plain_words, in_these_files
from oncetold.core.errors import Stale
from oncetold.core.markdown import unescape
from oncetold.core.project import Project
from oncetold.core.text import one_line, readable
from oncetold.lessons import merging, rules
from oncetold.lessons.entries import CHECK_TITLES, Entry, parse_entries, with_field, with_section
from oncetold.lessons.history import is_committed
from oncetold.lessons.homes import is_lesson_file
from oncetold.lessons.tally import Tally, carried_by
from oncetold.proposals.changes import ApplyContext, Change, LocalChange, Replace
from oncetold.proposals.tracked import signed

UNNUMBERED = "-XXX"  # ends a provisional id, until the change is applied

_NOT_SHOWN = re.compile(
    r"## \[[\w-]+\] [\w.-]+|\*\*Logged\*\*: [\dTZ:-]+|\*\*Status\*\*: active|\*\*Priority\*\*: medium|"
    r"\*\*Area\*\*: [\w ./,-]*|### Metadata|- (?:See Also|Supersedes):[\w ,-]*|- Recurrence-Count: \d+|"
    r"- Pattern-Key: [\w.-]+|- (?:First|Last)-Seen: [\d-]+|- Source: (?:conversation|error|user_feedback)|"
    r"- (?:Enforces|Rule-Text|Rule-Written): .*"
)
_LABEL = re.compile(r"^(?:### (.*)\n|\*\*([\w-]+)\*\*: |- ([A-Z][\w -]+): )", re.MULTILINE)
_PLAIN_LABELS = {
    "Summary": "Lesson",
    "Suggested Action": "Do",
    "Details": "Why",
    "Trigger": "When",
    "Keywords": "Comes up with",
    "Priority": "Importance",
}


def entry_lines(text: str) -> list[str]:
    """An entry as a dialog shows it: in plain words, and without its bookkeeping."""

    def plain_label(match: re.Match[str]) -> str:
        label = match[1] or match[2] or match[3]
        return f"{_PLAIN_LABELS.get(label, label)}: "

    checks = []
    for entry in parse_entries(text)[:1]:
        for title, section in entry.check_sections.items():
            text = text.replace(f"### {title}\n{section}", "")
            checks += [line for line in check_lines(title, section) if line != f"Instead: {entry.action}"]
    shown = "\n".join(line for line in text.splitlines() if line and not _NOT_SHOWN.fullmatch(line))
    lines = unescape(_LABEL.sub(plain_label, shown)).splitlines()
    lines.sort(key=lambda line: line.startswith("Importance: "))
    return lines + checks


def check_lines(title: str, section: str) -> list[str]:
    """A section of checks in plain words, or as it is written if it cannot be read."""
    stored = read_sections({title: section})
    if stored.problems:
        return section.splitlines()
    lines = list(map(in_plain_words, stored.checks))
    if stored.instead:
        lines.append(f"Instead: {stored.instead}")
    return lines


def _what_checks_do(sections: dict[str, str]) -> list[str]:
    return list(map(in_plain_words, read_sections(sections).checks))


def _words(text: str | None) -> list[str] | None:
    """What stays the same when a formatter wraps the text."""
    return None if text is None else readable(text).split()


def pointer_to(entry: Entry) -> dict[str, str]:
    """What a change stores to find its entry again."""
    return {"id": entry.id or "", "identity": entry.identity, "summary": one_line(entry.summary or "", 100)}


def guiding_words(entry: Entry) -> str:
    return "\n".join(filter(None, (entry.summary, entry.action, *entry.check_sections.values())))


@dataclass(frozen=True)
class AddEntry(Change):
    op = "add_entry"
    id: str
    text: str
    starter: str = ""  # the top of a file that does not exist yet

    def claim(self, context: ApplyContext) -> dict[str, str]:
        if not self.id.endswith(UNNUMBERED):
            return {}
        # Not the whole text, or saving without the quote would give another id than was shown.
        words = "".join(entry.identity + guiding_words(entry) for entry in parse_entries(self._numbered_text))
        stem = self.id.removesuffix(UNNUMBERED)
        return {self.id: merging.new_id(stem, words, context.project.read_text(self.path))}

    def apply(self, text: str | None) -> str:
        if text is None:
            text = merging.with_slots(self.starter) if is_committed(self.path) else self.starter
        entries = parse_entries(self.text)
        if not is_lesson_file(self.path) or [entry.id for entry in entries] != [self.id]:
            raise Stale("this would not read back as one entry of a lesson file")
        key, heading = entries[0].pattern_key, entries[0].heading.text
        for old in parse_entries(text):
            if key and old.pattern_key == key and old.is_live:
                raise Stale(f"{old.id} has the same key by now, so this is a recurrence")
        result = merging.with_entries(text, entries)
        if _headings(result) != sorted([*_headings(text), heading]):
            raise Stale("the entry would not read back as one entry; look for an open code fence or comment")
        if merging.sides(result) and heading not in _headings(merging.resolved(result)):
            raise Stale("an open code fence inside a conflict would hide the entry; close it, then propose a repair")
        return result

    @property
    def _numbered_text(self) -> str:
        """The text with a dummy id, since with the provisional one it would read as a template."""
        return self.text.replace(self.id, self.id.replace(UNNUMBERED, "-000"), 1)

    def describe(self) -> list[str]:
        return entry_lines(self._numbered_text)

    def headline(self) -> list[str]:
        entries = parse_entries(self._numbered_text)
        return [line for entry in entries for line in _what_checks_do(entry.check_sections)]

    def inverse(self) -> Change:
        return RemoveEntry(self.path, pointer_to(parse_entries(self.text)[0]), self.text)


def _headings(text: str) -> list[str]:
    return sorted(entry.heading.text for entry in parse_entries(text))


class NumberHeading(Replace):
    """Gives an id to an entry that has none. Until settled, `after` has a provisional one."""

    op = "number_heading"

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        found = re.search(rf"\[([\w-]+){UNNUMBERED}\]", self.after)
        if not found:
            return self
        new_id = merging.new_id(found[1], self.after, text or "")
        return replace(self, after=self.after.replace(found[0], f"[{new_id}]", 1))


@dataclass(frozen=True)
class EntryChange(Change):
    entry: dict[str, str]  # from pointer_to

    def locate(self, text: str | None) -> Entry:
        if text and merging.sides(text):
            raise Stale("the file has conflict markers; propose a repair first")
        entry_id, identity = self.entry.get("id") or None, self.entry.get("identity")
        found = [entry for entry in parse_entries(text or "") if entry.id == entry_id and entry.identity == identity]
        if len(found) > 1:  # then the summary tells them apart
            found = [entry for entry in found if pointer_to(entry).items() <= self.entry.items()]
        if len(found) != 1:
            raise Stale(f"{self.called} is not there exactly once")
        return found[0]

    @property
    def called(self) -> str:
        return self.entry.get("id") or "the entry"

    def subheading(self) -> str:
        return f'{self.entry.get("id", "")} "{self.entry.get("summary", "")}"'.strip()


@dataclass(frozen=True)
class RemoveEntry(EntryChange):
    op = "remove_entry"
    text: str

    def apply(self, text: str | None) -> str:
        entry = self.locate(text)
        if _words(entry.text) != _words(self.text):
            raise Stale(f"{self.called} has changed since it was added; archive it instead")
        return merging.without(text or "", entry)

    def describe(self) -> list[str]:
        return ["take the entry out"]

    def inverse(self) -> Change:
        return AddEntry(self.path, self.entry.get("id", ""), self.text)


@dataclass(frozen=True)
class SetField(EntryChange):
    op = "set_field"
    name: str
    before: str | None  # None for a field that is not there
    after: str | None

    def apply(self, text: str | None) -> str:
        entry = self.locate(text)
        self._require_unchanged(entry.field_text(self.name))
        return with_field(text or "", entry, self.name, self.after)

    def _require_unchanged(self, current: str | None) -> None:
        if _words(current) not in (_words(self.before), _words(self.after)):
            raise Stale(f"{self.name} of {self.called} has changed")

    def describe(self) -> list[str]:
        if self.name == "Promoted-To" or (self.name, self.after) == ("Status", "promoted"):
            return []  # the rule's own change shows this
        was = f"{self.before} → " if self.before else ""
        return [unescape(f"{self.name}: {was}{self.after or '(none)'}")]

    def inverse(self) -> Change:
        return replace(self, before=self.after, after=self.before)


class SetSection(SetField):
    op = "set_section"

    def apply(self, text: str | None) -> str:
        entry = self.locate(text)
        self._require_unchanged(entry.section_text(self.name))
        return with_section(text or "", entry, self.name, self.after)

    def describe(self) -> list[str]:
        versions = self.before or "", self.after or ""
        if self.name in CHECK_TITLES:
            was, now = (check_lines(self.name, text) for text in versions)
            gone = [line for line in was if line not in now and not line.startswith("Instead: ")]
            return now + signed("Guard removed:", gone)
        was, now = (unescape(re.sub("(?m)^- ", "", text)).splitlines() for text in versions)
        return [f"{self.name}:", *signed("-", was), *signed("+", now)]

    def headline(self) -> list[str]:
        return _what_checks_do({self.name: self.after or ""}) if self.name in CHECK_TITLES else []


@dataclass(frozen=True)
class Confirm(EntryChange):
    """Writes nothing. It shows the words that will load, and refuses if they have changed."""

    op = "confirm"
    words: str

    def apply(self, text: str | None) -> str | None:
        if _words(guiding_words(self.locate(text))) != _words(self.words):
            raise Stale(f"the text of {self.called} has changed")
        return text

    def describe(self) -> list[str]:
        return self.words.splitlines()


@dataclass(frozen=True)
class Count(EntryChange):
    """Adds `step` to the count. Settling fills in the last three fields: see History.true_count."""

    op = "count"
    step: int
    day: str  # the new Last-Seen, if any
    count: int = 0
    known: int = 0
    day_before: str = ""

    def settled(self, text: str | None, context: ApplyContext) -> Change:
        entry, history = self.locate(text), context.history
        if self.step > 0:
            if entry.status == "archived":
                raise Stale(f"{self.called} has been archived")
            if any(map(Tally(context.project, history.rows).is_in_the_file, carried_by(self.entry))):
                raise Stale(f"a repeat of {self.called} has been counted since")
        count = max(1, history.true_count(entry.identity, entry.count or 1) + self.step)
        known = history.recurrences(entry.identity) + self.step
        return replace(self, count=count, known=known, day_before=entry.field_text("Last-Seen") or "")

    def apply(self, text: str | None) -> str:
        entry, value = self.locate(text), str(self.count)
        if entry.count is not None:  # words around the number stay
            value = re.sub(r"\d+", value, entry.field_text("Recurrence-Count") or "", count=1)
        text = with_field(text or "", entry, "Recurrence-Count", value)
        if self.day or self.step < 0:
            text = with_field(text, self.locate(text), "Last-Seen", self.day or None)
        return text

    def describe(self) -> list[str]:
        was = f"{self.count - self.step} → " if self.step else ""
        return [f"Recurrence-Count: {was}{self.count}"]

    def inverse(self) -> Change | None:
        return Count(self.path, self.entry, -self.step, self.day_before) if self.step else None


@dataclass(frozen=True)
class AddRule(Change):
    op = "add_rule"
    line: str
    section: str = ""

    def apply(self, text: str | None) -> str:
        if text and rules.find_rule(text, self.line):
            raise Stale("the rule is there already")
        return rules.with_rule(text, self.line, self.section)

    def subheading(self) -> str:
        return f'under "{self.section}"' if self.section else ""

    def describe(self) -> list[str]:
        return signed("+", self.line.splitlines())

    def inverse(self) -> Change:
        return RemoveRule(self.path, self.line, self.section)


@dataclass(frozen=True)
class RemoveRule(Change):
    op = "remove_rule"
    line: str
    section: str = ""

    def apply(self, text: str | None) -> str | None:
        if text is None or not rules.find_rule(text, self.line):
            raise Stale("the rule is no longer there as it was")
        return rules.without_rule(text, self.line)

    def describe(self) -> list[str]:
        return signed("-", self.line.splitlines())

    def inverse(self) -> Change:
        return AddRule(self.path, self.line, self.section)


@dataclass(frozen=True)
class Allow(LocalChange):
    """Lifts a lesson's checks for one session."""

    op = "allow"
    session: str
    lesson: str  # its identity
    name: str
    paths: list[str]
    withdraws: bool = False

    def describe(self) -> list[str]:
        where = f" for {in_these_files(self.paths)}" if self.paths else ""
        if self.withdraws:
            return [f"The checks of {self.name} hold again{where}."]
        return [f"The checks of {self.name} are off{where} until this session ends. No shared file is changed."]

    def carry_out(self, project: Project) -> None:
        grant(project, self.session, self.lesson, self.name, self.paths, self.withdraws)

    def inverse(self) -> Change:
        return replace(self, withdraws=not self.withdraws)
