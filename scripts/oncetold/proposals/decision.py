"""Carries out a person's answer."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from oncetold.clients.detection import current_session_id
from oncetold.core.errors import Problem, Stale
from oncetold.core.project import Project
from oncetold.lessons.history import History, is_history
from oncetold.proposals import bookkeeping, journal, staging, worktrees
from oncetold.proposals.proposal import LATER, ONE_OFF, POSTPONED, REDO, SKIP, Proposal
from oncetold.proposals.question import can_drop_quote, without_quote
from oncetold.proposals.queue import Queue
from oncetold.proposals.record import record
from oncetold.proposals.staging import Declined
from oncetold.scanning.signals import REJECTED, SignalLog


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
    if answer in (SKIP, ONE_OFF):
        return _reject(project, proposal, answer)
    if answer == LATER:
        _keep_waiting(queue, proposal, POSTPONED)
        waits = f"{proposal.id} stays waiting and nothing was written. Do not ask again in this session."
        return Announcement("", waits)
    try:
        if answer == proposal.accept:
            return _accept(queue.checkout_of(proposal), proposal)
        if answer == proposal.accept_without_quote and can_drop_quote(proposal):
            return _accept(queue.checkout_of(proposal), without_quote(proposal))
    except Stale as error:
        _keep_waiting(queue, proposal, REDO)
        again = "Draft it against the files as they are now, propose it and ask again."
        return Announcement(f"Not saved: {error}.", f"Nothing was written: {error}. {again}")
    _keep_waiting(queue, proposal, REDO)
    revise = "Nothing was written. Revise the draft as the user's answer asks, propose it and ask again."
    return Announcement("", revise)


def _keep_waiting(queue: Queue, proposal: Proposal, state: str) -> None:
    proposal.state = state
    proposal.session = current_session_id() or proposal.session
    queue.save(proposal)


def _reject(project: Project, proposal: Proposal, answer: str) -> Announcement:
    Declined(project).remember(answer, proposal.subject, proposal.evidence.quote or proposal.evidence.occurrence)
    SignalLog(project).close(proposal.evidence.signals, REJECTED)
    staging.discard(project, proposal.id)
    return Announcement("", f"The user declined {proposal.id} and nothing was written. Do not propose it again.")


def _accept(project: Project, proposal: Proposal) -> Announcement:
    plan = bookkeeping.planned_for_saving(project, proposal)
    _refuse_a_second_yes(plan.context.history, proposal)
    written = ", ".join(project.display(file.label) for file in plan.files if not is_history(file.label))
    row = record(plan, proposal)
    failures = journal.commit(plan, proposal)
    with suppress(OSError):  # the change is made, and must be reported so
        worktrees.keep_copy(project, row)
    saved = f"Saved: {row['summary']}"
    if written:
        saved += f" ({written})"
    if failures:
        saved += f". But not all of it could be done: {'; '.join(failures)}"
    flags = bookkeeping.flags_raised(project, proposal)
    return Announcement(saved, " ".join([f"{saved}. The change is {row['id']}.", *flags]))


def _refuse_a_second_yes(history: History, proposal: Proposal) -> None:
    if any(row.get("proposal") == proposal.id for row in history.rows):
        raise Stale("it has been saved already")
    if proposal.undoes in history.undone:
        raise Stale("that change has been undone already")
