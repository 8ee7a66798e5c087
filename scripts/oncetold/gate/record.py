"""An accepted change's row in the history. What is private goes to a second history, which git ignores."""

from __future__ import annotations

import json

from oncetold.base import clock
from oncetold.base.fastjson import Row
from oncetold.base.ids import random_id
from oncetold.base.project import LEARNINGS, PERSONAL, Project
from oncetold.gate.changes.base import Change
from oncetold.gate.changes.entries import AddEntry
from oncetold.gate.changes.text import Append, Replace
from oncetold.gate.plan import Plan
from oncetold.gate.proposal import Proposal
from oncetold.masking import mask
from oncetold.masking.personal import details_in
from oncetold.parsers.entries import parse_entries
from oncetold.stores import committed, history, privacy, staging
from oncetold.stores.homes import is_lesson_file
from oncetold.stores.lessons import Library

PARTLY_PRIVATE = "a change whose other part is private"
_MERGED_AS_A_UNION = (history.FILE, "INDEX.md", "signals.jsonl", "corrections.md")


def record(plan: Plan, proposal: Proposal) -> Row:
    """Adds the row to the plan, as its last step, and returns it whole."""
    changes = plan.changes
    if proposal.kind == "lesson":  # the real names that go with a lesson are in no history
        changes = [change for change in changes if not privacy.is_in_private_folder(change.path)]
    row = _row(plan, proposal, changes)
    homes = [history.home_for(change.path) for change in changes or plan.changes]
    own_home = next((home for home in homes if home != PERSONAL), PERSONAL)
    shared = None
    if homes[0] != PERSONAL or any(_is_in_projects_lessons(change) for change in changes):
        shared = _shared_part(plan.project, row, changes)
    if PERSONAL in homes:
        plan.add(Append(f"{PERSONAL}/{history.FILE}", _line(row)))
    elif shared != row:
        plan.add(Append(f"{own_home}/private/.gitignore", staging.IGNORE_EVERYTHING, once=True))
        plan.add(Append(f"{own_home}/{history.PRIVATE_FILE}", _line(row)))
    if shared:
        plan.add(Append(f"{own_home}/.gitignore", "private/\n", once=True))
        for name in _MERGED_AS_A_UNION:
            plan.add(Append(f"{own_home}/.gitattributes", f"{name} merge=union\n", once=True))
        plan.add(Append(f"{own_home}/{history.FILE}", _line(shared)))
    return row


def _is_in_projects_lessons(change: Change) -> bool:
    return is_lesson_file(change.path) and history.home_for(change.path) != PERSONAL


def _row(plan: Plan, proposal: Proposal, changes: list[Change]) -> Row:
    evidence = proposal.evidence
    optional = {"quote": evidence.quote, "occurrence": evidence.occurrence, "link": proposal.link}
    now = clock.stamp()
    nth = sum(row["at"] == now for row in plan.desk.history.rows)
    return {
        "format": history.FORMAT,
        "id": random_id("h"),
        "at": now,
        "kind": proposal.kind,
        "summary": plan.named(proposal.summary),
        "proposal": proposal.id,
        "lessons": proposal.lessons,
        **{name: value for name, value in {**optional, "undoes": proposal.undoes, "nth": nth}.items() if value},
        "captured": evidence.captured,
        "changes": [change.to_row() for change in changes],
    }


def _shared_part(project: Project, row: Row, changes: list[Change]) -> Row | None:
    """What teammates may see of the row, if anything."""
    private = privacy.private_among(project, [change.path for change in changes])
    if row["kind"] in ("edit", "undo"):
        private.update(change.path for change in changes if _holds_an_unshared_address(project, change))
    shared = [change for change in changes if change.path not in private]
    if not shared:
        return None
    part = dict(row)
    if private or len(row["lessons"]) > 1:
        part["lessons"] = _shared_lessons(project, row["lessons"], shared)
    if private:
        part.update(summary=PARTLY_PRIVATE, changes=[change.to_row() for change in shared])
        for name in ("quote", "link", "occurrence"):
            part.pop(name, None)
    return part


def _holds_an_unshared_address(project: Project, change: Change) -> bool:
    """An edit may keep an address that its file holds, and that file may never have been committed."""
    if not isinstance(change, Replace) or f"{LEARNINGS}/" in change.path:
        return False
    text = "\n".join([change.lead, change.before, change.after, change.trail])
    details = details_in(text)
    return bool(details) and mask(text, known=committed.lines_holding(project, details)) != text


def _shared_lessons(project: Project, identities: list[str], shared: list[Change]) -> list[str]:
    """An identity holds its lesson's key, which is private if the lesson is."""
    lessons = [lesson for lesson in Library(project, partial=True).lessons if lesson.entry.identity in identities]
    private = privacy.private_among(project, [lesson.label for lesson in lessons])
    public = {lesson.entry.identity for lesson in lessons if lesson.label not in private}
    for change in shared:
        if isinstance(change, AddEntry):
            public.update(entry.identity for entry in parse_entries(change.text))
    return [identity for identity in identities if identity in public]


def _line(row: Row) -> str:
    line = json.dumps(row)
    for char in "<=>":  # a repair quotes conflict markers, which a search for real ones must not find
        line = line.replace(char * 7, f"\\u{ord(char):04x}" * 7)
    return line + "\n"
