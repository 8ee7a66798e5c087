"""Carries out a person's answer."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from oncetold.base.errors import Problem, Stale
from oncetold.base.project import Project
from oncetold.gate import catch_up, journal, worktrees
from oncetold.gate.changes.entries import AddEntry
from oncetold.gate.file_plans import FilePlan
from oncetold.gate.plan import Plan
from oncetold.gate.proposal import LATER, ONE_OFF, POSTPONED, REDO, SKIP, Proposal
from oncetold.gate.queue import Queue
from oncetold.gate.record import record
from oncetold.parsers.entries import Entry, parse_entries
from oncetold.recall.index import Index
from oncetold.stores import privacy, staging
from oncetold.stores.declined import Declined
from oncetold.stores.homes import is_lesson_file
from oncetold.stores.lessons import marks_of
from oncetold.stores.sessions import current_session_id, worktree_notes
from oncetold.stores.signals import REJECTED, SignalLog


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
    queue = Queue(project)
    if proposal.id not in staging.staged_files(project):
        return Announcement("", f"{proposal.id} was decided already, so nothing more was written.")
    if answer == proposal.accept:
        return _accept(queue, proposal)
    if answer in (SKIP, ONE_OFF):
        return _reject(project, proposal, answer)
    proposal.state = POSTPONED if answer == LATER else REDO
    proposal.session = current_session_id() or proposal.session
    queue.save(proposal)
    if answer == LATER:
        return Announcement(
            "", f"{proposal.id} stays waiting and nothing was written. Do not ask again in this session."
        )
    return Announcement(
        "", "Nothing was written. Revise the draft as the user's answer asks, propose it and ask again."
    )


def _reject(project: Project, proposal: Proposal, answer: str) -> Announcement:
    Declined(project).remember(answer, proposal.subject, proposal.evidence.quote)
    SignalLog(project).close(proposal.evidence.signals, REJECTED)
    staging.discard(project, proposal.id)
    return Announcement("", f"The user declined {proposal.id} and nothing was written. Do not propose it again.")


def _accept(queue: Queue, proposal: Proposal) -> Announcement:
    project = queue.checkout_of(proposal)
    try:
        plan = Plan(project, catch_up.with_counts(project, proposal))
        _refuse_a_repeat(plan, proposal)
    except Stale as error:
        proposal.state = REDO
        queue.save(proposal)
        again = "Draft it against the files as they are now, propose it and ask again."
        return Announcement(f"Not saved: {error}.", f"Nothing was written: {error}. {again}")
    written = ", ".join(project.display(file.label) for file in plan.files)
    marks = [mark for file in plan.files for mark in _new_marks(file)]
    row = record(plan, proposal)
    if project.main != project.root and (new_ids := plan.new_names):
        worktree_notes(project).add("ids", *new_ids)
    journal.commit(project, plan.files, proposal.id, proposal.evidence.signals, marks)
    catch_up.mark_as_written(project, plan.changes)
    if project.main != project.root:
        with suppress(OSError):  # the change is made, and must be reported so
            worktrees.keep_copy(project, row)
    saved = f"Saved: {row['summary']} ({written})"
    return Announcement(saved, " ".join([f"{saved}. The change is {row['id']}.", *_flags_raised(project, proposal)]))


def _refuse_a_repeat(plan: Plan, proposal: Proposal) -> None:
    past = plan.desk.history
    if any(row.get("proposal") == proposal.id for row in past.rows):
        raise Stale("it has been saved already")
    if proposal.undoes and proposal.undoes in past.undone:
        raise Stale("that change has been undone already")
    earlier = [row.get("occurrence") for identity in proposal.lessons for row in past.standing(identity)]
    if proposal.kind == "recur" and proposal.evidence.occurrence in earlier:
        raise Stale("this occurrence has been counted already")


def is_private(label: str) -> bool:
    return privacy.is_in_private_folder(label)


def _new_marks(file: FilePlan) -> set[str]:
    if not is_lesson_file(file.label):
        return set()
    after = parse_entries(file.after or "")
    if all(isinstance(change, AddEntry) for change in file.changes):
        return {mark for entry in after[-len(file.changes) :] for mark in marks_of(entry)}
    before = parse_entries(file.before or "")
    untouched = {entry.source for entry in before} & {entry.source for entry in after}

    def marks(entries: list[Entry]) -> set[str]:
        return {mark for entry in entries if entry.source not in untouched for mark in marks_of(entry)}

    return marks(after) - marks(before)


def _flags_raised(project: Project, proposal: Proposal) -> list[str]:
    if proposal.kind not in ("lesson", "recur"):
        return []
    identities = proposal.lessons if proposal.kind == "recur" else proposal.lessons[:1]
    try:
        index = Index(project)  # the next hook would have to rebuild it anyway, and then finds it fresh
        return [hint for identity in identities for hint in index.get(f"flags {identity}") or []]
    except (Problem, OSError):  # the change is made; advice is not worth an error
        return []


Outcome = Announcement  # its name in 0.1.0
