"""Changes to a lesson that exists: reword it, move it, retire it or bring it in."""

from __future__ import annotations

import re

from oncetold.checks import storage
from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL
from oncetold.core.text import one_line
from oncetold.lessons import entries, homes, rules
from oncetold.lessons.entries import ACTION_TITLES, CHECK_TITLES, PRIORITIES, SUMMARY_TITLES, escape, parse_entries
from oncetold.lessons.history import UNNAMED
from oncetold.lessons.library import Lesson
from oncetold.proposals.changes import Change
from oncetold.proposals.drafts import Draft
from oncetold.proposals.entry_changes import (
    UNNUMBERED,
    AddEntry,
    Confirm,
    NumberHeading,
    RemoveEntry,
    RemoveRule,
    SetField,
    SetSection,
    guiding_words,
    pointer_to,
)
from oncetold.proposals.proposal import QUOTE_LEAD, Proposal
from oncetold.proposals.templates import render

SCOPES = ("project", "personal")
OLD_RULE_STAYS = "Its rule keeps the old wording; promote it again to reword that."
_SECTIONS = {"summary": SUMMARY_TITLES, "action": ACTION_TITLES}
_SECTIONS.update({name: (name.title(),) for name in ("details", "error", "reproduction")})
_REMOVABLE = ("guard", "rule", "expires")


class Revision:
    """Gathers the changes to one lesson, and notes for the dialog."""

    def __init__(self, draft: Draft, lesson: Lesson) -> None:
        self.draft, self.lesson, self.entry = draft, lesson, lesson.entry
        self.changes: list[Change] = []
        self.notes: list[str] = []

    def set_field(self, name: str, value: str | None) -> None:
        before, after = self.entry.field_text(name), value and escape(value)
        if before != after:
            self.changes.append(SetField(self.lesson.label, pointer_to(self.entry), name, before, after))

    def add_to_field(self, name: str, *items: str) -> None:
        self.set_field(name, ", ".join(dict.fromkeys([*self.entry.values(name), *items])))

    def set_section(self, title: str, body: str | None) -> None:
        before = self.entry.section_text(title)
        if before != body:
            self.changes.append(SetSection(self.lesson.label, pointer_to(self.entry), title, before, body))

    def set_checks(self, section: str | None) -> None:
        """Replaces the checks, in whichever form the lesson has them. None takes them out."""
        for title in CHECK_TITLES:
            self.set_section(title, section if title == storage.SECTION else None)

    def reword(self, values: Row) -> None:
        """An empty value removes its part. Give the summary last: it may identify the entry."""
        for name, value in values.items():
            if titles := _SECTIONS.get(name):
                self.set_section(next(filter(self.entry.section, titles), titles[0]), escape(value) or None)
            else:
                text = value if isinstance(value, str) else ", ".join(value)
                self.set_field(name.title().replace("_", "-"), text or None)

    def activate(self) -> None:
        self.changes.append(Confirm(self.lesson.label, pointer_to(self.entry), guiding_words(self.entry)))
        self.set_field("Status", "active")

    def rules(self) -> list[RemoveRule]:
        """The lesson's rules in the user's files, each as the change that would take it out."""
        book = rules.Rulebook(self.draft.library)
        found = book.rules_of(self.lesson)
        return [RemoveRule(label, line, rules.section_of(book.texts[label], line)) for label, line in found]

    def demote(self) -> None:
        """Takes out its rules, and notes any that have to be left to the user."""
        removals, listed = self.rules(), self.entry.values("Promoted-To")
        self.set_field("Promoted-To", None)
        self.changes += removals
        found = {rule.path for rule in removals}
        if found.difference(listed):
            found.add(UNNAMED)
        for name in listed:
            if name not in found:
                self.notes.append(f"{name} holds no line marked with {self.lesson.name}; check it by hand.")

    def archive(self, reason: str) -> None:
        self.set_field("Status", "archived")
        self.set_field("Archived", f"{dates.today()}, {reason}")
        self.set_checks(None)
        self.demote()

    def proposal(self, kind: str, title: str, outcome: str) -> Proposal:
        subject = f"{kind} {self.entry.identity} "
        if kind == "revise":  # revisions of different parts can wait side by side
            subject += str(sorted({change.name for change in self.changes if isinstance(change, SetField)}))
        summary = f"{self.lesson.name} {outcome}"
        return Proposal(kind, title, summary, self.changes, subject, lessons=[self.entry.identity], notes=self.notes)


def provisional_id(entry_type: str) -> str:
    return f"{entries.PREFIXES[entry_type]}-{dates.today().replace('-', '')}{UNNUMBERED}"


def live_lesson(draft: Draft) -> Lesson:
    lesson = draft.lesson()
    if "expired" in lesson.flags:
        raise Problem(f"lesson: {lesson.name} is expired; revise its `expires` first")
    if not lesson.live:
        state = lesson.entry.status or "without a status"
        raise Problem(f"lesson: {lesson.name} is {state}; adopt or revise it to active first")
    return lesson


def archive(draft: Draft) -> Proposal:
    lesson, reason = draft.lesson(), draft.line("reason")
    if lesson.entry.status == "archived":
        raise Problem(f"lesson: {lesson.name} is archived already")
    revision = Revision(draft, lesson)
    revision.archive(reason)
    return revision.proposal("archive", "Archive this lesson?", f"was archived: {reason}")


def revise(draft: Draft) -> Proposal:
    lesson, scope = draft.lesson(), draft.choice("scope", SCOPES, "")
    revision = Revision(draft, lesson)
    if scope and (scope == "personal") != lesson.personal:
        return _move(revision)
    statuses = [status for status in entries.STATUSES[lesson.type] if status not in ("promoted", "archived")]
    status, removed = draft.choice("status", statuses, ""), draft.lines("remove")
    if not set(removed) <= set(_REMOVABLE):
        raise Problem(f"remove: may list only {', '.join(_REMOVABLE)}")
    if status or "rule" in removed:
        _set_status(revision, status or "active")
    if "guard" in removed:
        revision.set_checks(None)
    values = {
        "priority": draft.choice("priority", PRIORITIES, ""),
        "area": draft.lines("area"),
        "keywords": draft.lines("keywords"),
        "trigger": draft.line("trigger", required=False),
        "expires": draft.date("expires"),
        "last_seen": draft.date("last_seen"),
        "details": draft.text("details", required=False),
        "action": draft.line("action", 2000, required=False),
        "summary": draft.line("summary", required=False),
    }
    revision.reword({name: value for name, value in values.items() if value or name in removed})
    if scope and not revision.changes:
        raise Problem(f"scope: {lesson.name} is a {scope} lesson already; there is nothing to propose")
    if not revision.changes:
        raise Problem("summary: nothing would change; give a new summary, action, details, priority or status")
    if draft.has("summary") and not status:
        if lesson.entry.status == "promoted":
            revision.notes.append(OLD_RULE_STAYS)
        if lesson.checks and "guard" not in removed:
            revision.notes.append(f"Its checks stay as they are; `oncetold unguard {lesson.name}` switches them off.")
    if values["expires"] and lesson.entry.status == "promoted" and not (status or "rule" in removed):
        revision.notes.append("Its rule does not expire with it; archive the lesson to take that out.")
    outcome = "was revised"
    if status:
        outcome = f"is now {status}"
    elif "guard" in removed:
        outcome = "no longer has a check"
    return revision.proposal("revise", "Change this lesson?", outcome)


def _set_status(revision: Revision, status: str) -> None:
    lesson = revision.lesson
    if status == lesson.entry.status:
        return
    if status == "active" and lesson.entry.status != "promoted":
        for other in revision.draft.library.lessons:
            if other.live and other.key == lesson.key != "" and other.personal == lesson.personal:
                raise Problem(f"status: {other.name} has this key now; archive that one first, or undo the change")
        revision.activate()
        revision.set_field("Archived", None)
    else:
        revision.set_field("Status", status)
        revision.demote()


def _move(revision: Revision) -> Proposal:
    """Moves a lesson to the other store. It keeps its identity, and so its counts and history."""
    draft, lesson = revision.draft, revision.lesson
    if others := draft.fields.keys() - {"kind", "lesson", "scope", "quote", "refs", "keep"}:
        raise Problem(f"{one_line(min(others), 40)}: a move changes nothing else; propose that separately")
    if not lesson.entry.id or not lesson.live:
        raise Problem(f"lesson: {lesson.name} has no id or is not in use; adopt or revise it to active first")
    if written_in := lesson.entry.value("Enforces"):
        raise Problem(f"scope: {lesson.name} enforces a rule of {written_in}, and holds where that does; move the rule")
    for other in draft.library.lessons:
        has_its_key = other.live and other.key == lesson.key != ""
        if other.personal != lesson.personal and (has_its_key or other.name == lesson.name):
            raise Problem(f"scope: {other.name} has this key or id there; archive one of the two instead")
    revision.changes += revision.rules()
    if revision.changes:
        revision.notes.append("Its rule is taken out; promote it again if you want one there.")
    text = _with_fields(lesson.entry.text, {"Status": "active", "Promoted-To": None})
    if lesson.personal:
        home, text = LEARNINGS, _fit_to_commit(draft, text)
        title, outcome = "Move this personal lesson into the project?", "moved to the project"
        card = f"All of it will be committed, as {lesson.key or lesson.name}. Your other projects lose it."
    else:
        home = PERSONAL
        title, outcome = "Make this lesson personal, for every project?", "moved to the personal lessons"
        card = "It leaves the project, so teammates lose it."
    revision.changes.append(RemoveEntry(lesson.label, pointer_to(lesson.entry), lesson.entry.text))
    revision.changes.append(added_entry(home, lesson.type, lesson.name, text))
    proposal = revision.proposal("revise", title, outcome)
    proposal.card.append(card)
    return proposal


def added_entry(home: str, entry_type: str, entry_id: str, text: str) -> AddEntry:
    file = homes.FILES[entry_type]
    return AddEntry(f"{home}/{file}", entry_id, text, starter=render(f"starters/{file}"))


def _fit_to_commit(draft: Draft, text: str) -> str:
    """A personal entry, masked, and less the quote and the fields that no dialog shows."""
    text = _with_fields(text, dict.fromkeys(("Area", "See Also", "Supersedes")))
    (entry,) = parse_entries(text)
    text = entries.with_section(text, entry, "Details", without_quotes(entry.section_text("Details") or "") or None)
    key = entry.pattern_key or ""
    if draft.is_private_key(key):
        raise Problem("scope: the lesson's key holds a private name; save it in the project as a new lesson")
    masked = draft.masked(text, known=key)
    if parse_entries(masked)[0].check_sections != entry.check_sections:
        raise Problem("scope: its checks hold a private value; list that in `keep`, or take the checks out first")
    return masked


def without_quotes(details: str) -> str:
    """A lesson's details, less the words that it was learnt from."""
    return re.sub(rf'\s*{QUOTE_LEAD}"(?:(?!\n\n).)*"\.?', "", details, flags=re.DOTALL)


def _with_fields(text: str, values: Row) -> str:
    for name, value in values.items():
        text = entries.with_field(text, parse_entries(text)[0], name, value)
    return text


def adopt(draft: Draft) -> Proposal:
    lessons = dict.fromkeys(draft.lesson_called("lessons", name) for name in draft.lines("lessons", required=True))
    changes: list[Change] = []
    for lesson in lessons:
        if lesson.entry.status in entries.LIVE:
            raise Problem(f"lessons: {lesson.name} is in use already; leave it out")
        revision = Revision(draft, lesson)
        revision.activate()
        changes += revision.changes
    for lesson in lessons:
        if not lesson.entry.id:  # an entry with only a date gets one, by which it can be cited
            heading = lesson.entry.heading.text
            numbered = heading.replace("##", f"## [{provisional_id(lesson.type)}]", 1)
            changes.append(NumberHeading(lesson.label, heading, numbered))
    names = ", ".join(lesson.name for lesson in lessons)
    identities = [lesson.entry.identity for lesson in lessons]
    title = "Load these entries in later sessions?"
    return Proposal("adopt", title, f"adopted {names}", changes, f"adopt {names}", lessons=identities)
