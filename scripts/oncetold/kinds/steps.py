"""Changes that several kinds of proposal make to an existing lesson."""

from __future__ import annotations

from oncetold.base import clock
from oncetold.base.errors import Problem
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.entries import (
    UNNUMBERED,
    Confirm,
    SetField,
    SetSection,
    guiding_words,
    pointer_to,
)
from oncetold.gate.changes.text import RemoveRule
from oncetold.gate.proposal import Proposal
from oncetold.parsers import rules
from oncetold.parsers.entries import escape
from oncetold.policy import guards, ladder
from oncetold.recall.rulebook import Rulebook
from oncetold.stores.lessons import Lesson, Library
from oncetold.stores.privacy import UNNAMED


def about(
    lesson: Lesson, kind: str, title: str, deed: str, changes: list[Change], notes: list[str] | None = None
) -> Proposal:
    identity = lesson.entry.identity
    parts = sorted({change.name for change in changes if isinstance(change, SetField)}) if kind == "revise" else ""
    return Proposal(
        kind,
        title,
        f"{lesson.name} {deed}",
        changes,
        f"{kind} {identity} {parts}",
        lessons=[identity],
        notes=notes or [],
    )


def next_id_of(entry_type: str) -> str:
    """A stand-in, whose number is filled in under the lock."""
    return f"{ladder.PREFIXES[entry_type]}-{clock.today().replace('-', '')}{UNNUMBERED}"


def set_field(lesson: Lesson, name: str, value: str | None) -> list[Change]:
    before, after = lesson.entry.field_text(name), escape(value) if value else value
    return [] if before == after else [SetField(lesson.label, pointer_to(lesson.entry), name, before, after)]


def set_section(lesson: Lesson, title: str, body: str | None) -> list[Change]:
    before = lesson.entry.section_text(title)
    return [] if before == body else [SetSection(lesson.label, pointer_to(lesson.entry), title, before, body)]


def set_guard(lesson: Lesson, title: str = "", body: str | None = None) -> list[Change]:
    """Replaces the guard, in whichever form the lesson has it. With no body, takes it out."""
    bodies = {section: body if section == title else None for section in guards.SECTIONS}
    return [change for section in bodies for change in set_section(lesson, section, bodies[section])]


def add_to_field(lesson: Lesson, name: str, *items: str) -> list[Change]:
    return set_field(lesson, name, ", ".join(dict.fromkeys([*lesson.entry.values(name), *items])))


def activate(lesson: Lesson) -> list[Change]:
    """The dialog shows the words that will start to load."""
    confirm = Confirm(lesson.label, pointer_to(lesson.entry), guiding_words(lesson.entry))
    return [confirm, *set_field(lesson, "Status", "active")]


def rules_of(library: Library, lesson: Lesson) -> list[RemoveRule]:
    """The lesson's rules as they stand in the user's files now, each as the change that would take it out."""
    book = Rulebook(library)
    return [RemoveRule(label, line, rules.section_of(book.texts[label], line)) for label, line in book.rules_of(lesson)]


def demote(library: Library, lesson: Lesson) -> tuple[list[Change], list[str]]:
    """Takes out the lesson's rules. The notes name what has to be left to the user."""
    removals = rules_of(library, lesson)
    found = [rule.path for rule in removals]
    unmarked = [name for name in lesson.entry.values("Promoted-To") if name not in found]
    if UNNAMED in unmarked and set(found).difference(lesson.entry.values("Promoted-To")):
        unmarked.remove(UNNAMED)
    notes = [f"{name} holds no line marked with {lesson.name}; check it by hand." for name in unmarked]
    return [*set_field(lesson, "Promoted-To", None), *removals], notes


def retire(library: Library, lesson: Lesson, reason: str) -> tuple[list[Change], list[str]]:
    demotion, notes = demote(library, lesson)
    unguarded = set_guard(lesson)
    archived = set_field(lesson, "Archived", f"{clock.today()}, {reason}")
    return [*set_field(lesson, "Status", "archived"), *archived, *unguarded, *demotion], notes


def require_live(lesson: Lesson) -> Lesson:
    if not lesson.live:
        state = "expired" if "expired" in lesson.flags else lesson.entry.status or "without a status"
        raise Problem(f"lesson: {lesson.name} is {state}; adopt or revise it to active first")
    return lesson
