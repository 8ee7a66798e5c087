"""Changes to a lesson that exists: reword it, change its status, retire it, or bring it in."""

from __future__ import annotations

from oncetold.base.errors import Problem
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.entries import NumberHeading
from oncetold.gate.proposal import Proposal
from oncetold.kinds import steps
from oncetold.kinds.draft import Draft
from oncetold.parsers.entries import ACTION_TITLES, SUMMARY_TITLES, escape
from oncetold.policy import ladder
from oncetold.stores.lessons import Lesson

_SECTIONS = {"summary": SUMMARY_TITLES, "action": ACTION_TITLES, "details": ("Details",)}
_REMOVABLE = ("guard", "rule", "expires")


def archive(draft: Draft) -> Proposal:
    lesson, reason = draft.lesson(), draft.line("reason")
    if lesson.entry.status == "archived":
        raise Problem(f"lesson: {lesson.name} is archived already")
    return steps.about(
        lesson,
        "archive",
        "Archive this lesson?",
        f"was archived: {reason}",
        *steps.retire(draft.library, lesson, reason),
    )


def revise(draft: Draft) -> Proposal:
    lesson = draft.lesson()
    statuses = [status for status in ladder.STATUSES[lesson.type] if status not in ("promoted", "archived")]
    status, removed = draft.choice("status", statuses, ""), draft.lines("remove")
    if not set(removed) <= set(_REMOVABLE):
        raise Problem(f"remove: may list only {', '.join(_REMOVABLE)}")
    changes, notes = _with_status(draft, lesson, status or ("active" if "rule" in removed else ""), removed)
    changes += _reworded(draft, lesson, removed)
    if not changes:
        raise Problem(
            "summary: nothing would change; give a new summary, action, details, priority, status or the like"
        )
    if draft.has("summary") and lesson.entry.status == "promoted" and not status:
        notes.append("Its rule keeps the old wording; promote it again to reword that.")
    if draft.has("summary") and lesson.checks and not (status or "guard" in removed):
        notes.append(f"Its guard stays as it is; `oncetold unguard {lesson.name}` switches it off.")
    outcome = "was revised"
    if status:
        outcome = f"is now {status}"
    elif "guard" in removed:
        outcome = "no longer has a guard"
    return steps.about(lesson, "revise", "Change this lesson?", outcome, changes, notes)


def adopt(draft: Draft) -> Proposal:
    lessons = list(dict.fromkeys(draft.lesson_called("lessons", name) for name in draft.lines("lessons", True)))
    if loading := [lesson.name for lesson in lessons if lesson.entry.status in ladder.LIVE]:
        raise Problem(f"lessons: {loading[0]} is in use already; leave it out")
    changes = [change for lesson in lessons for change in steps.activate(lesson)]
    changes += [_numbered(lesson) for lesson in lessons if not lesson.entry.id]
    names = ", ".join(lesson.name for lesson in lessons)
    identities = [lesson.entry.identity for lesson in lessons]
    return Proposal(
        "adopt",
        "Load these entries in later sessions?",
        f"adopted {names}",
        changes,
        f"adopt {names}",
        lessons=identities,
    )


def _with_status(draft: Draft, lesson: Lesson, status: str, removed: list[str]) -> tuple[list[Change], list[str]]:
    without_guard = steps.set_guard(lesson) if "guard" in removed else []
    if not status or status == lesson.entry.status:
        return without_guard, []
    if status == "active" and lesson.entry.status != "promoted":
        rivals = [x for x in draft.library.in_force if x.key == lesson.key != "" and x.personal == lesson.personal]
        if rivals:
            raise Problem(f"status: {rivals[0].name} has this key now; archive that one first, or undo the change")
        return [*steps.activate(lesson), *steps.set_field(lesson, "Archived", None), *without_guard], []
    demotion, notes = steps.demote(draft.library, lesson)
    return [*steps.set_field(lesson, "Status", status), *demotion, *without_guard], notes


def _reworded(draft: Draft, lesson: Lesson, removed: list[str]) -> list[Change]:
    fields = {
        "Priority": draft.choice("priority", ladder.PRIORITIES, ""),
        "Area": ", ".join(draft.lines("area")),
        "Keywords": ", ".join(draft.lines("keywords")),
        "Trigger": draft.line("trigger", required=False),
        "Expires": draft.date("expires"),
        "Last-Seen": draft.date("last_seen"),
    }
    changes = steps.set_field(lesson, "Expires", None) if "expires" in removed else []
    changes += [change for name, value in fields.items() if value for change in steps.set_field(lesson, name, value)]
    for name, titles in reversed(_SECTIONS.items()):  # the summary last: it helps to tell entries with one id apart
        if text := (draft.text if name == "details" else draft.line)(name, required=False):
            changes += steps.set_section(lesson, next(filter(lesson.entry.section, titles), titles[0]), escape(text))
    return changes


def _numbered(lesson: Lesson) -> Change:
    """An entry with only a date gets an id, by which it can be cited."""
    heading = lesson.entry.lines[0].text
    return NumberHeading(lesson.label, heading, heading.replace("##", f"## [{steps.next_id_of(lesson.type)}]", 1))
