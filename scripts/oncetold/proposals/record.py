"""The history's row for an accepted change, and how much of it may be committed."""

from __future__ import annotations

import json

from oncetold.core import dates, git
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, MAIN, PERSONAL, Project
from oncetold.core.state import IGNORE_EVERYTHING
from oncetold.lessons import history
from oncetold.lessons.homes import is_lesson_file
from oncetold.masking.levels import mask
from oncetold.masking.personal import details_in
from oncetold.proposals.bookkeeping import shared_identities
from oncetold.proposals.changes import Change
from oncetold.proposals.plan import Plan, substituted
from oncetold.proposals.proposal import Evidence, Proposal
from oncetold.proposals.text_changes import Append, Replace

PARTLY_PRIVATE = "a change whose other part is private"
_MERGED_AS_A_UNION = (history.FILE, "INDEX.md", "signals.jsonl", "corrections.md")


def record(plan: Plan, proposal: Proposal) -> Row:
    """Adds the row to the plan, as its last step, and returns it whole."""
    row, shared = _rows(plan, proposal)
    homes = _homes(plan, proposal)
    own_home = next((home for home in homes if home != PERSONAL), PERSONAL)
    if PERSONAL in homes:
        if own_home != PERSONAL:  # every project reads the personal history, and only this one can undo the change
            row = {**row, "root": plan.project.main}
        plan.add(Append(f"{PERSONAL}/{history.FILE}", _line(row)))
    elif shared != row:
        plan.add(Append(f"{own_home}/private/.gitignore", IGNORE_EVERYTHING, once=True))
        plan.add(Append(f"{own_home}/{history.PRIVATE_FILE}", _line(row)))
    if shared:
        plan.add(Append(f"{own_home}/.gitignore", "private/\n", once=True))
        for name in _MERGED_AS_A_UNION:
            plan.add(Append(f"{own_home}/.gitattributes", f"{name} merge=union\n", once=True))
        plan.add(Append(history.shared_file_for(plan.project, own_home, shared), _line(shared)))
    return row


def commits_quote(plan: Plan, proposal: Proposal) -> bool:
    """Whether a yes would write the quoted words into a file that git shares."""
    quote = proposal.evidence.quote
    if not quote:
        return False
    holders = files_quoting(quote, plan.changes)
    if "quote" in (_rows(plan, proposal)[1] or {}):
        holders.add(history.PROJECT_FILE)
    holders -= history.private_among(plan.project, holders)
    paths = [label.removeprefix(MAIN) for label in holders]
    return bool(paths) and set(paths) != git.ignored(plan.project, paths)


def files_quoting(quote: str, changes: list[Change]) -> set[str]:
    """Labels of the files to which the changes would write these words."""
    words = quote.replace("\\", "")  # an entry escapes some of them
    return {change.path for change in changes if words in "\n".join(change.describe()).replace("\\", "")}


def _rows(plan: Plan, proposal: Proposal) -> tuple[Row, Row | None]:
    """The whole row, and what teammates may see of it."""
    changes = _recorded(plan, proposal)
    row = _row(plan, proposal, changes)
    if _homes(plan, proposal)[0] != PERSONAL or any(map(_is_in_projects_lessons, changes)):
        return row, _shared_part(plan.project, row, changes)
    return row, None


def _recorded(plan: Plan, proposal: Proposal) -> list[Change]:
    """No history holds an erased text, or the real names that go with a lesson."""
    if proposal.kind == "erase":
        return []
    if proposal.kind == "lesson":
        return [change for change in plan.changes if not history.is_in_private_folder(change.path)]
    return plan.changes


def _homes(plan: Plan, proposal: Proposal) -> list[str]:
    return [history.home_for(change.path) for change in _recorded(plan, proposal) or plan.changes]


def _is_in_projects_lessons(change: Change) -> bool:
    return is_lesson_file(change.path) and history.home_for(change.path) != PERSONAL


def _row(plan: Plan, proposal: Proposal, changes: list[Change]) -> Row:
    evidence = proposal.evidence
    if proposal.kind == "erase":  # the request for it is likely to hold the text
        evidence = Evidence()
    optional = {"quote": evidence.quote, "occurrence": evidence.occurrence, "link": proposal.link}
    now = dates.stamp()
    nth = sum(row["at"] == now for row in plan.context.history.rows)
    return {
        "format": history.FORMAT,
        "id": random_id("h"),
        "at": now,
        "kind": proposal.kind,
        "summary": substituted(proposal.summary, plan.names),
        "proposal": proposal.id,
        "lessons": proposal.lessons,
        **{name: value for name, value in {**optional, "undoes": proposal.undoes, "nth": nth}.items() if value},
        "captured": evidence.captured,
        "changes": [change.to_row() for change in changes],
    }


def _shared_part(project: Project, row: Row, changes: list[Change]) -> Row | None:
    """What teammates may see of the row, if anything."""
    private = history.private_among(project, [change.path for change in changes])
    if row["kind"] in ("edit", "undo"):
        private.update(change.path for change in changes if _holds_an_unshared_address(project, change))
    shared = [change for change in changes if change.path not in private]
    if not shared:
        return None
    part = dict(row)
    if private or len(row["lessons"]) > 1:
        part["lessons"] = shared_identities(project, row["lessons"], shared)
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
    return bool(details) and mask(text, known=git.lines_holding(project, details)) != text


def _line(row: Row) -> str:
    line = json.dumps(row)
    for char in "<=>":  # a repair quotes conflict markers, which a search for real ones must not find
        line = line.replace(char * 7, f"\\u{ord(char):04x}" * 7)
    return line + "\n"
