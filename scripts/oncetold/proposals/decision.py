"""Carries out a person's answer. A yes also writes a row of history, of which only a part may be fit to commit."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace

from oncetold.clients.detection import current_session_id
from oncetold.core import dates, git
from oncetold.core.errors import Problem, Stale
from oncetold.core.ids import random_id
from oncetold.core.jsondata import Row
from oncetold.core.project import LEARNINGS, MAIN, PERSONAL, Project
from oncetold.core.state import IGNORE_EVERYTHING
from oncetold.lessons import history
from oncetold.lessons.homes import is_lesson_file
from oncetold.masking.levels import mask
from oncetold.masking.names import spans_of
from oncetold.masking.personal import details_in
from oncetold.proposals import bookkeeping, journal, staging
from oncetold.proposals.changes import Change
from oncetold.proposals.plan import Plan, substituted, with_substitutions
from oncetold.proposals.proposal import LATER, ONE_OFF, POSTPONED, REDO, SKIP, Evidence, Proposal
from oncetold.proposals.queue import Queue, keep_copy
from oncetold.proposals.text_changes import Append, Replace
from oncetold.scanning.signals import REJECTED, SignalLog

PARTLY_PRIVATE = "a change whose other part is private"
_MERGED_AS_A_UNION = (history.FILE, "INDEX.md", "signals.jsonl", "corrections.md")


@dataclass
class Announcement:
    for_user: str
    for_agent: str


def decide(project: Project, proposal: Proposal, answer: str) -> Announcement:
    """Any answer that is not one of the labels is a request to edit."""
    with journal.write_lock():
        earlier_trouble = ""
        try:
            journal.finish_interrupted()
        except Problem as error:  # it may be another project's, and is no reason to refuse this answer
            earlier_trouble = f"Also, {error}."
        outcome = _carry_out(project, proposal, answer)
    outcome.for_user = f"{outcome.for_user} {earlier_trouble}".strip()
    return outcome


def _carry_out(project: Project, proposal: Proposal, answer: str) -> Announcement:
    if proposal.id not in staging.staged_files(project):
        return Announcement("", f"{proposal.id} was decided already, so nothing more was written.")
    if answer in (SKIP, ONE_OFF):
        evidence = proposal.evidence
        staging.Declined(project).remember(answer, proposal.subject, evidence.quote or evidence.occurrence)
        SignalLog(project).close(evidence.signals, REJECTED)
        staging.discard(project, proposal.id)
        return Announcement("", f"The user declined {proposal.id} and nothing was written. Do not propose it again.")
    queue = Queue(project)
    again = "propose it and ask again."
    outcome = Announcement("", f"Nothing was written. Revise the draft as the user's answer asks, {again}")
    try:
        if answer == proposal.accept:
            return _accept(queue.checkout_of(proposal), proposal)
        if answer == proposal.accept_without_quote and can_drop_quote(proposal):
            return _accept(queue.checkout_of(proposal), _without_quote(proposal))
    except Stale as error:
        outcome.for_user = f"Not saved: {error}."
        outcome.for_agent = f"Nothing was written: {error}. Draft it against the files as they are now, {again}"
    proposal.state = REDO
    if answer == LATER:
        proposal.state = POSTPONED
        outcome.for_agent = f"{proposal.id} stays waiting and nothing was written. Do not ask again in this session."
    proposal.session = current_session_id() or proposal.session
    queue.save(proposal)
    return outcome


def _accept(project: Project, proposal: Proposal) -> Announcement:
    plan = bookkeeping.planned_for_saving(project, proposal)
    if any(row.get("proposal") == proposal.id for row in plan.context.history.rows):
        raise Stale("it has been saved already")
    if proposal.undoes in plan.context.history.undone:
        raise Stale("that change has been undone already")
    labels = [file.label for file in plan.files if not history.is_history(file.label)]
    written = ", ".join(project.display(label) for label in labels if not label.endswith("private/.gitignore"))
    row = _record(plan, proposal)
    failures = journal.commit(plan, proposal)
    with suppress(OSError):  # the change is made, and must be reported so
        keep_copy(project, row)
    saved = f"Saved: {row['summary']}"
    if written:
        saved += f" ({written})"
    if failures:
        saved += f". But not all of it could be done: {'; '.join(failures)}"
    flags = bookkeeping.flags_raised(project, proposal)
    return Announcement(saved, " ".join([f"{saved}. The change is {row['id']}.", *flags]))


def commits_quote(plan: Plan, proposal: Proposal) -> bool:
    """Whether a yes would write the quoted words into a file that git shares."""
    if not proposal.evidence.quote or proposal.kind == "erase":
        return False
    holders = _files_quoting(proposal.evidence, plan.changes)
    if "quote" in _rows(plan, proposal)[1]:
        holders.add(history.PROJECT_FILE)
    paths = {label.removeprefix(MAIN) for label in holders - history.private_among(plan.project, holders)}
    return bool(paths) and paths != git.ignored(plan.project, list(paths))


def can_drop_quote(proposal: Proposal) -> bool:
    """Not where the words are the change itself, such as a lesson that was typed with `add`."""
    return bool(proposal.evidence.quote) and not _files_quoting(proposal.evidence, _without_quote(proposal).changes)


def _without_quote(proposal: Proposal) -> Proposal:
    changes = [with_substitutions(change, proposal.unquoted) for change in proposal.changes]
    return replace(proposal, changes=changes, evidence=replace(proposal.evidence, quote=""))


def _files_quoting(evidence: Evidence, changes: list[Change]) -> set[str]:
    """Labels of the files to which the changes would write these words."""
    words = evidence.whole_words.replace("\\", "")  # an entry escapes some of them
    return {change.path for change in changes if spans_of(words, "\n".join(change.describe()).replace("\\", ""))}


def _record(plan: Plan, proposal: Proposal) -> Row:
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


def _rows(plan: Plan, proposal: Proposal) -> tuple[Row, Row]:
    """The whole row, and what teammates may see of it, which may be nothing."""
    changes = _recorded(plan, proposal)
    row = _row(plan, proposal, changes)
    lesson_files = [change.path for change in changes if is_lesson_file(change.path)]
    if _homes(plan, proposal)[0] == PERSONAL and all(history.home_for(label) == PERSONAL for label in lesson_files):
        return row, {}
    return row, _shared_part(plan.project, row, changes)


def _recorded(plan: Plan, proposal: Proposal) -> list[Change]:
    """No history holds an erased text, or the real names that go with a lesson."""
    if proposal.kind == "erase":
        return []
    if proposal.kind == "lesson":
        return [change for change in plan.changes if not history.is_in_private_folder(change.path)]
    return plan.changes


def _homes(plan: Plan, proposal: Proposal) -> list[str]:
    return [history.home_for(change.path) for change in _recorded(plan, proposal) or plan.changes]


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


def _shared_part(project: Project, row: Row, changes: list[Change]) -> Row:
    private = history.private_among(project, [change.path for change in changes])
    if row["kind"] in ("edit", "undo"):
        private.update(change.path for change in changes if _holds_an_unshared_address(project, change))
    shared = [change for change in changes if change.path not in private]
    if not shared:
        return {}
    part = dict(row)
    if private or len(row["lessons"]) > 1:
        part["lessons"] = bookkeeping.shared_identities(project, row["lessons"], shared)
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
