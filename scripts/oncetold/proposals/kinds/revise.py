"""Changes to a lesson that exists: reword it, move it, retire it or bring it in."""

from __future__ import annotations

import re

from oncetold.core import dates
from oncetold.core.errors import Problem
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, PERSONAL
from oncetold.core.text import one_line
from oncetold.lessons import entries, homes, rules
from oncetold.lessons.entries import ACTION_TITLES, CHECK_TITLES, PRIORITIES, SUMMARY_TITLES, escape, parse_entries
from oncetold.lessons.history import UNNAMED
from oncetold.lessons.library import Lesson, Library
from oncetold.lessons.rule_files import Rulebook
from oncetold.proposals.changes import Change
from oncetold.proposals.drafts import Draft
from oncetold.proposals.entry_changes import (
    UNNUMBERED,
    AddEntry,
    Confirm,
    NumberHeading,
    RemoveEntry,
    SetField,
    SetSection,
    guiding_words,
    pointer_to,
)
from oncetold.proposals.proposal import QUOTE_LEAD, Proposal
from oncetold.proposals.templates import render
from oncetold.proposals.text_changes import RemoveRule

SCOPES = ("project", "personal")
OLD_RULE_STAYS = "Its rule keeps the old wording; promote it again to reword that."
_SECTIONS = {"summary": SUMMARY_TITLES, "action": ACTION_TITLES}
_SECTIONS.update({name: (name.title(),) for name in ("details", "error", "reproduction")})
_REMOVABLE = ("guard", "rule", "expires")


def about(
    lesson: Lesson, kind: str, title: str, outcome: str, changes: list[Change], notes: list[str] | None = None
) -> Proposal:
    identity = lesson.entry.identity
    subject = f"{kind} {identity} "
    if kind == "revise":  # revisions of different parts can wait side by side
        subject += str(sorted({change.name for change in changes if isinstance(change, SetField)}))
    return Proposal(kind, title, f"{lesson.name} {outcome}", changes, subject, lessons=[identity], notes=notes or [])


def next_id_of(entry_type: str) -> str:
    """A provisional id, whose ending is filled in under the lock."""
    return f"{entries.PREFIXES[entry_type]}-{dates.today().replace('-', '')}{UNNUMBERED}"


def set_field(lesson: Lesson, name: str, value: str | None) -> list[Change]:
    before, after = lesson.entry.field_text(name), escape(value) if value else value
    return [] if before == after else [SetField(lesson.label, pointer_to(lesson.entry), name, before, after)]


def set_section(lesson: Lesson, title: str, body: str | None) -> list[Change]:
    before = lesson.entry.section_text(title)
    return [] if before == body else [SetSection(lesson.label, pointer_to(lesson.entry), title, before, body)]


def set_guard(lesson: Lesson, title: str = "", body: str | None = None) -> list[Change]:
    """Replaces the checks, in whichever form the lesson has them. With no body, takes them out."""
    bodies = {section: body if section == title else None for section in CHECK_TITLES}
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
    archived = set_field(lesson, "Archived", f"{dates.today()}, {reason}")
    return [*set_field(lesson, "Status", "archived"), *archived, *set_guard(lesson), *demotion], notes


def require_live(lesson: Lesson) -> Lesson:
    if not lesson.live:
        state = "expired" if "expired" in lesson.flags else lesson.entry.status or "without a status"
        raise Problem(f"lesson: {lesson.name} is {state}; adopt or revise it to active first")
    return lesson


def archive(draft: Draft) -> Proposal:
    lesson, reason = draft.lesson(), draft.line("reason")
    if lesson.entry.status == "archived":
        raise Problem(f"lesson: {lesson.name} is archived already")
    changes, notes = retire(draft.library, lesson, reason)
    return about(lesson, "archive", "Archive this lesson?", f"was archived: {reason}", changes, notes)


def revise(draft: Draft) -> Proposal:
    lesson = draft.lesson()
    scope = draft.choice("scope", SCOPES, "")
    if scope and (scope == "personal") != lesson.personal:
        return _move(draft, lesson)
    statuses = [status for status in entries.STATUSES[lesson.type] if status not in ("promoted", "archived")]
    status, removed = draft.choice("status", statuses, ""), draft.lines("remove")
    if not set(removed) <= set(_REMOVABLE):
        raise Problem(f"remove: may list only {', '.join(_REMOVABLE)}")
    changes, notes = _with_status(draft, lesson, status or ("active" if "rule" in removed else ""))
    if "guard" in removed:
        changes += set_guard(lesson)
    new_values = {"expires": ""} if "expires" in removed else {}
    changes += reworded(lesson, {**new_values, **_new_values(draft)})
    if scope and not changes:
        raise Problem(f"scope: {lesson.name} is a {scope} lesson already; there is nothing to propose")
    if not changes:
        raise Problem("summary: nothing would change; give a new summary, action, details, priority or status")
    if draft.has("summary") and lesson.entry.status == "promoted" and not status:
        notes.append(OLD_RULE_STAYS)
    if draft.has("summary") and lesson.checks and not (status or "guard" in removed):
        notes.append(f"Its checks stay as they are; `oncetold unguard {lesson.name}` switches them off.")
    outcome = "was revised"
    if status:
        outcome = f"is now {status}"
    elif "guard" in removed:
        outcome = "no longer has a check"
    return about(lesson, "revise", "Change this lesson?", outcome, changes, notes)


def _with_status(draft: Draft, lesson: Lesson, status: str) -> tuple[list[Change], list[str]]:
    if not status or status == lesson.entry.status:
        return [], []
    if status == "active" and lesson.entry.status != "promoted":
        for other in draft.library.lessons:
            if other.live and other.key == lesson.key != "" and other.personal == lesson.personal:
                raise Problem(f"status: {other.name} has this key now; archive that one first, or undo the change")
        return [*activate(lesson), *set_field(lesson, "Archived", None)], []
    demotion, notes = demote(draft.library, lesson)
    return [*set_field(lesson, "Status", status), *demotion], notes


def _new_values(draft: Draft) -> Row:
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
    return {name: value for name, value in values.items() if value}


def reworded(lesson: Lesson, values: Row) -> list[Change]:
    """An empty value takes its part out. Give the summary last, since it tells apart entries that share an id."""
    changes = []
    for name, value in values.items():
        if titles := _SECTIONS.get(name):
            changes += set_section(lesson, next(filter(lesson.entry.section, titles), titles[0]), escape(value) or None)
        else:
            text = value if isinstance(value, str) else ", ".join(value)
            changes += set_field(lesson, name.title().replace("_", "-"), text or None)
    return changes


def _move(draft: Draft, lesson: Lesson) -> Proposal:
    """To the other store. It keeps its key and its time, by which its counts and its history follow it."""
    if others := draft.fields.keys() - {"kind", "lesson", "scope", "quote", "keep"}:
        raise Problem(f"{one_line(min(others), 40)}: a move changes nothing else; propose that separately")
    if not lesson.entry.id or not lesson.live:
        raise Problem(f"lesson: {lesson.name} has no id or is not in use; adopt or revise it to active first")
    if written_in := lesson.entry.value("Enforces"):
        raise Problem(f"scope: {lesson.name} enforces a rule of {written_in}, and holds where that does; move the rule")
    for other in draft.library.lessons:
        has_its_key = other.live and other.key == lesson.key != ""
        if other.personal != lesson.personal and (has_its_key or other.name == lesson.name):
            raise Problem(f"scope: {other.name} has this key or id there; archive one of the two instead")
    removals, notes = rules_of(draft.library, lesson), []
    text = _with_fields(lesson.entry.text, {"Status": "active", "Promoted-To": None})
    if removals:
        notes.append("Its rule is taken out; promote it again if you want one there.")
    home, title, where = PERSONAL, "Make this lesson personal, for every project?", "the personal lessons"
    card = ["It leaves the project, so teammates lose it."]
    if lesson.personal:
        text = _fit_to_commit(draft, text)
        home, title, where = LEARNINGS, "Move this personal lesson into the project?", "the project"
        card = [f"All of it will be committed, as {lesson.key or lesson.name}. Your other projects lose it."]
    file = homes.FILES[lesson.type]
    changes = [
        *removals,
        RemoveEntry(lesson.label, pointer_to(lesson.entry), lesson.entry.text),
        AddEntry(f"{home}/{file}", lesson.name, text, render(f"starters/{file}")),
    ]
    proposal = about(lesson, "revise", title, f"moved to {where}", changes, notes)
    proposal.card = card
    return proposal


def _fit_to_commit(draft: Draft, text: str) -> str:
    """Masked for this project, and without the user's quoted words and the fields that no dialog shows."""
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
    return re.sub(rf'\s*{QUOTE_LEAD}: "(?:(?!\n\n).)*"\.?', "", details, flags=re.DOTALL)


def _with_fields(text: str, values: Row) -> str:
    for name, value in values.items():
        text = entries.with_field(text, parse_entries(text)[0], name, value)
    return text


def adopt(draft: Draft) -> Proposal:
    lessons = list(dict.fromkeys(draft.lesson_called("lessons", name) for name in draft.lines("lessons", True)))
    if loading := [lesson.name for lesson in lessons if lesson.entry.status in entries.LIVE]:
        raise Problem(f"lessons: {loading[0]} is in use already; leave it out")
    changes = [change for lesson in lessons for change in activate(lesson)]
    changes += [_numbered(lesson) for lesson in lessons if not lesson.entry.id]
    names = ", ".join(lesson.name for lesson in lessons)
    identities = [lesson.entry.identity for lesson in lessons]
    title = "Load these entries in later sessions?"
    return Proposal("adopt", title, f"adopted {names}", changes, f"adopt {names}", lessons=identities)


def _numbered(lesson: Lesson) -> Change:
    """An entry with only a date gets an id, by which it can be cited."""
    heading = lesson.entry.lines[0].text
    return NumberHeading(lesson.label, heading, heading.replace("##", f"## [{next_id_of(lesson.type)}]", 1))
